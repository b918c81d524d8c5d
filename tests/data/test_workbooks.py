import io
import zipfile
from datetime import date, time

import openpyxl
import pandas as pd
import pytest
from gardenpath.cli.main import main
from gardenpath.data import workbooks
from gardenpath.data.cautions import InputWarning
from gardenpath.data.examples import load_examples
from gardenpath.data.label_table import read_labels
from gardenpath.data.questions import load_questions
from gardenpath.data.rules import load_rules
from gardenpath.data.sentences import load_sentences
from gardenpath.data.stimuli import load_stimuli
from gardenpath.messages import InputError
from gardenpath.runs.files import shipped
from gardenpath.runs.parameters import resolve, variant

pytestmark = pytest.mark.filterwarnings("error::gardenpath.data.cautions.InputWarning")
DATA = shipped("data_csv")
# For each kind of file: its reader, a sample, and a column that it needs.
KINDS = {
    "stimuli": (load_stimuli, pd.read_csv(DATA / "coordination.csv")[:4], "sentence_gp"),
    "pairs": (load_stimuli, pd.read_csv(DATA / "examples/agreement.csv")[:4], "good"),
    "sentences": (
        lambda source: pd.Series(load_sentences(source, "verb,comma").texts),
        pd.read_csv(DATA / "examples/reading.csv")[:8],
        "region_noun",
    ),
    "wide": (
        lambda source: pd.Series(load_sentences(source).texts),
        pd.DataFrame(
            {"item": [1, 2, 3]}
            | {"now": [f"We see {n} cats" for n in range(3)]}
            | {"then": [f"We saw {n} cats" for n in range(3)]}
        ),
        "then",
    ),
    "questions": (load_questions, pd.read_csv(DATA / "easy_questions.csv")[:4], "Sentence"),
    "labels": (
        read_labels,
        pd.DataFrame({"Feature": ["embed/1", "embed/2"], "Category": "unclear"}),
        "Category",
    ),
    "examples": (load_examples, pd.read_csv(DATA / "examples/number_words.csv"), "label"),
    "rules": (load_rules, pd.read_csv(DATA / "examples/number_rules.csv"), "role"),
}
REGIONS = pd.DataFrame(
    [[1, "a", "It was", "late", "then.", "x"]],
    columns=["item", "condition", "region_1", "region_2", "region_3", "notes"],
)


def book_of(**tables):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, table in tables.items():
        sheet = book.create_sheet(title)
        for row in [list(table), *table.to_numpy().tolist()]:
            sheet.append(row)
    return book


@pytest.fixture
def saved(tmp_path):
    def save(book):
        book.save(tmp_path / "mine.xlsx")
        return tmp_path / "mine.xlsx"

    return save


def rewritten(path, old, new):
    """The workbook with other XML, for what other programs write and openpyxl does not."""
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source:
        parts = {name: source.read(name) for name in source.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as target:
        for name, part in parts.items():
            target.writestr(name, part.replace(old, new))
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_a_named_sheet_with_merged_cells_reads_like_its_csv(kind, saved, tmp_path):
    load, table, _ = KINDS[kind]
    book = book_of(other=REGIONS, **{"Exp. #2": table})
    for column, (_, cells) in enumerate(table.items(), 1):
        for _, run in cells.groupby(cells.ne(cells.shift()).cumsum()):
            book["Exp. #2"].merge_cells(None, run.index[0] + 2, column, run.index[-1] + 2, column)
    table.to_csv(tmp_path / "mine.csv", index=False)
    assert load(f"{saved(book)}#exp. #2").equals(load(tmp_path / "mine.csv"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("value", "problem"),
    [("#REF!", "error #REF!"), ("=A1", "never computed"), (date(2026, 5, 5), "date or time")],
)
def test_a_needed_cell_is_never_guessed(kind, value, problem, saved):
    load, table, column = KINDS[kind]
    book = book_of(items=table)
    book.active.cell(3, list(table).index(column) + 1, value)
    with pytest.raises(InputError, match=f"row 3, {column.lower()}: .*{problem}"):
        load(saved(book))


@pytest.mark.parametrize(
    ("value", "look", "shown"),
    [
        (5, "General", "5"),
        (0.1 + 0.2, "General", "0.3"),
        (1984, "0", "1984"),
        (True, "General", "TRUE"),
        ("50%", "0%", "50%"),
        ("so_x000D_ late", "General", "so late"),
        (0.5, "0%", None),
        (5, '"$"#,##0.00', None),
        (1000, "#,##0", None),
        (2.5, "0", None),
        (1 / 3, "General", None),
        (time(5, 30), "h:mm", None),
    ],
)
def test_a_value_is_read_as_it_is_shown_or_refused(value, look, shown, saved):
    book = book_of(items=REGIONS)
    book.active["F2"] = value
    book.active["F2"].number_format = look
    assert load_sentences(saved(book)).texts == ["It was late then."]  # notes may hold anything
    book.active["D2"] = value
    book.active["D2"].number_format = look
    if shown:
        assert load_sentences(saved(book)).texts == [f"It was {shown} then."]
    else:
        with pytest.raises(InputError, match="row 2, region_2: cell D2 .* as Text"):
            load_sentences(saved(book))


def test_a_number_that_no_model_reads_may_have_decimals(saved):
    book = book_of(items=REGIONS)
    book.active["A2"].number_format = "#,##0.00"
    assert load_sentences(saved(book)).items == ["1"]


def test_a_formula_is_read_by_its_stored_result(saved):
    book = book_of(items=REGIONS)
    book.active["D2"] = "=F2"
    bare = b'<c r="D2"><f>F2</f><v /></c>'
    for result, text in ((b"x", "It was x then."), (b"", "It was then.")):
        computed = b'<c r="D2" t="str"><f>F2</f><v>%s</v></c>' % result
        assert load_sentences(rewritten(saved(book), bare, computed)).texts == [text]
    zero = rewritten(saved(book), b"<v />", b"<v>0</v>")  # XlsxWriter's stand-in for a result
    with pytest.raises(InputError, match="cell D2 has a formula that was never computed"):
        load_sentences(zero)
    assert load_sentences(rewritten(zero, b' fullCalcOnLoad="1"', b"")).texts == ["It was 0 then."]


def test_an_error_that_was_saved_as_text_is_refused():
    with pytest.raises(InputError, match="row 0, region_2: it holds the spreadsheet error #N/A"):
        load_sentences(REGIONS.assign(region_2="#N/A"))


def test_cells_merged_across_columns(saved):
    book = book_of(items=REGIONS)
    book.active.insert_rows(1)
    book.active["A1"] = "Experiment 1"
    book.active.merge_cells("A1:F1")
    assert load_sentences(saved(book)).texts == ["It was late then."]
    book.active.merge_cells("C3:D3")
    with pytest.raises(InputError, match="row 3, region_1: C3:D3 is merged across columns"):
        load_sentences(saved(book))


def test_a_sheet_is_chosen_only_if_no_other_holds_a_table(saved, capsys):
    misspelled = REGIONS.rename(columns={"condition": "cond"})
    book = book_of(about=pd.DataFrame({"Read me": ["first"]}), main=misspelled, practice=REGIONS)
    with pytest.raises(InputError, match="tables in the sheets 'main', 'practice'.*mine.xlsx#main"):
        load_sentences(saved(book))
    with pytest.raises(InputError, match="no sheet 'mian'. Its sheets are 'about', 'main', 'pra"):
        load_sentences(f"{saved(book)}#mian")
    assert main(["check", f"{saved(book)}#main"]) == 2
    assert "mine.xlsx#main lacks the columns condition." in capsys.readouterr().err
    book["main"].sheet_state = "hidden"
    assert load_sentences(saved(book)).texts == ["It was late then."]


def test_each_sheet_has_a_run_folder_of_its_own(saved):
    path = saved(book_of(**{"a b": REGIONS, "a-b": REGIONS}))
    for parameter in ("stimuli", "labels", "rules"):
        given = ({parameter: f"{path}{sheet}"} for sheet in ("", "#a b", "#a-b"))
        assert len({variant(resolve("causal", each)) for each in given}) == 3


def test_hidden_rows_are_read_and_pointed_out(saved):
    book = book_of(items=REGIONS)
    book.active.row_dimensions[2].hidden = True
    with pytest.warns(InputWarning, match="row 2, all columns: hidden rows are read"):
        assert load_sentences(saved(book)).items == ["1"]


def test_stray_cells_cost_no_memory(saved, monkeypatch):
    book = book_of(items=REGIONS)
    book.active["XFD900000"].number_format = "0.00"  # formatted, but empty
    book.active["XFD2"] = "far"
    assert load_sentences(saved(book)).texts == ["It was late then."]
    book.active["C1000000"] = "x"
    with pytest.raises(InputError, match="row 1000000, item: the cell is empty"):
        load_sentences(saved(book))
    book.active["C3"] = "x"
    monkeypatch.setattr(workbooks, "_MAX_CELLS", 40_000)
    with pytest.raises(InputError, match="reaches row 3 and column XFD"):
        load_sentences(saved(book))


def test_what_cannot_be_read_says_how_to_save_it(saved, tmp_path, monkeypatch):
    for name in ("old.xls", "other.ods", "cut.xlsx"):
        (tmp_path / name).write_bytes(saved(book_of(items=REGIONS)).read_bytes()[:-99])
        with pytest.raises(InputError, match='as "Excel Workbook'):
            load_sentences(tmp_path / name)
    monkeypatch.setattr(workbooks, "_MAX_UNPACKED_BYTES", 1_000)
    with pytest.raises(InputError, match="unpacks to"):
        load_sentences(saved(book_of(big=REGIONS)))
