import csv
import io

import pandas as pd
import pytest
from gardenpath.chapters.generalization.method import generate_prefixes
from gardenpath.data import tables
from gardenpath.data.folds import by_unseen_verb, swap_halves
from gardenpath.data.questions import load_questions
from gardenpath.data.sentences import load_either
from gardenpath.data.stimuli import COLUMNS, load_stimuli, verbs
from gardenpath.data.verbs import unseen_verbs
from gardenpath.messages import InputError
from gardenpath.runs.files import shipped
from hypothesis import given
from hypothesis import strategies as st

ROWS = [
    [
        "007",
        "NPZ",
        "Well, as he ate the pie",
        "Well, as he took the pie",
        "Well, as he slept the pie",
    ],
    ["NA", "NPS", "Zoë knew the old song", "Zoë wrote the old song", "Zoë hoped the old song"],
]


def saved(folder, rows, header=COLUMNS):
    path = folder / "items.csv"
    pd.DataFrame(rows, columns=header).to_csv(path, index=False)
    return str(path)


def assert_reads_as_rows(path):
    items = load_stimuli(str(path))
    assert items[list(COLUMNS)].to_numpy().tolist() == ROWS
    assert items["roles"][1] == ("pre_verb", "verb", "determiner", "modifier", "noun")


@given(
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from([[], [["Experiment 1, final"], []]]),
    order=st.permutations(range(6)),
    case=st.sampled_from([str.lower, str.upper, lambda name: name.title().replace("_", " ")]),
    padding=st.sampled_from(["", " ", "\xa0"]),
    condition=st.sampled_from(["NPZ", "NP/Z", "npz"]),
)
def test_files_read_the_same_however_they_were_saved(
    tmp_path_factory, separator, encoding, ending, above, order, case, padding, condition
):
    rows = [
        [*map(case, COLUMNS), "notes"],
        [ROWS[0][0], condition, *ROWS[0][2:], "a; b"],
        [""] * 6,
        [*ROWS[1], ""],
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerows(above + [[padding + row[n] + padding for n in order] for row in rows])
    path = tmp_path_factory.mktemp("saved") / "items.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert_reads_as_rows(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_told_how_to_save(tmp_path, encoding):
    pd.DataFrame(ROWS, columns=COLUMNS).to_csv(tmp_path / "items.csv", encoding=encoding)
    with pytest.raises(InputError, match="CSV UTF-8"):
        load_stimuli(str(tmp_path / "items.csv"))


def test_problems_come_together_by_row_and_column(tmp_path):
    rows = [
        ROWS[0],
        ROWS[0],
        ["2", "NPS", "He knew the song", "", "He hoped the song"],
        ["3", "NPS", "He knew the tune", "She wrote the tune", "He hoped the tune"],
        ["4", "NPS", "He knew it was", "He wrote it was", "He hoped it was"],
        ["5", "mine", "He knew the air", "He wrote the air", "He hoped the air"],
    ]
    with pytest.raises(InputError) as error:
        load_stimuli(saved(tmp_path, rows))
    for problem in (
        "row 3, item and condition: the same as row 2",
        "row 4, sentence_gp: the cell is empty",
        "row 5, sentence_gp and sentence_post: the versions do not line up",
        "row 6, sentence_ambiguous: it already ends in a continuation",
        "row 7, condition: 'mine' needs both",
    ):
        assert problem in str(error.value)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,NPZ,Well, he ate it,He took it,He slept it", "row 2.*more cells"),
        ('1,NPZ,"He ate it,b,c', "row 2.*quotation"),
    ],
)
def test_no_row_is_cut_in_silence(tmp_path, line, message):
    (tmp_path / "items.csv").write_text(f"{','.join(COLUMNS)}\n{line}\n")
    with pytest.raises(InputError, match=message):
        load_stimuli(str(tmp_path / "items.csv"))


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="too few for a held-out split"):
        swap_halves(load_stimuli(saved(tmp_path, ROWS)))
    monkeypatch.setattr(tables, "MAX_ROWS", 1)
    with pytest.raises(InputError, match="over 1 rows"):
        load_stimuli(saved(tmp_path, ROWS))


def test_builtin_items_are_each_held_out_once_from_their_verb():
    items = load_stimuli()
    assert items.groupby("condition")["cluster"].agg(["size", "nunique"]).min().tolist() == [48, 16]
    folds = swap_halves(items)
    assert sorted(n for fold in folds for n in fold.held_out.index) == list(items.index)
    for fold in folds + by_unseen_verb(folds, items, "again"):
        assert not set(verbs(fold.discovery)) & set(verbs(fold.held_out))


def test_a_new_contrast_brings_its_own_continuations_and_critical_word():
    items = load_stimuli(str(shipped("data_csv") / "coordination.csv"))
    assert set(verbs(items)) == {"and"}
    assert set(items["continuations"]) == {(".", " was")}
    assert items["cluster"].is_unique


def test_generated_prefixes_are_distinct_varied_and_unseen():
    generated = generate_prefixes(2000, unseen_verbs(load_stimuli()))
    assert generated.groupby("condition")["text"].nunique().tolist() == [2000, 2000]
    assert generated["text"].str.split().str.len().nunique() > 4
    for condition, seen in load_stimuli().groupby("condition"):
        assert not set(verbs(generated[generated["condition"] == condition])) & set(verbs(seen))


@pytest.mark.parametrize(
    ("columns", "regions"),
    [
        (
            {"Sentence": "The dog ran, fast.", "Critical Word": "ran"},
            ["before", "before", "critical", "after"],
        ),
        (
            {"Sentence": "The dog ran, fast.", "critical_word": "2"},
            ["before", "critical", "after", "after"],
        ),
        ({"Sentence": "The dog | ran, | fast."}, ["1", "1", "2", "3"]),
        ({"Region 10": "fast.", "Region 1": "The dog", "Region 2": "ran,"}, ["1", "1", "2", "10"]),
    ],
)
def test_whole_sentences_and_their_regions(tmp_path, columns, regions):
    row = {"Item": "01", "Condition": "a", "List": "1.50"} | columns
    sentences = load_either(saved(tmp_path, [row], list(row)))
    assert (sentences.texts, sentences.regions) == (["The dog ran, fast."], [regions])
    assert sentences.own_columns.to_dict("records") == [row]


def test_a_repeated_critical_word_is_not_guessed(tmp_path):
    path = saved(
        tmp_path,
        [["1", "a", "The dog saw the cat.", "the"]],
        ["item", "condition", "sentence", "critical_word"],
    )
    with pytest.raises(InputError, match="row 2, critical_word: 'the' matches 2 words"):
        load_either(path)


def test_questions_pair_controls_with_their_items_and_know_their_prefixes():
    questions = load_questions("builtin")
    assert len(questions.drop_duplicates(["condition", "item"])) == 144 * 4
    assert questions.groupby(["condition", "number"])["cluster"].nunique().eq(1).all()
    assert questions["cluster"].nunique() == 48
    assert questions.query("version == 'ambiguous'")["prefix_roles"].str[-1].eq("noun").all()
