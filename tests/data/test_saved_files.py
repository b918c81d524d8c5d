import csv
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from gardenpath.chapters.generalization.method import generate_prefixes
from gardenpath.cli.main import main
from gardenpath.data import tables
from gardenpath.data.cautions import InputWarning
from gardenpath.data.folds import swap_halves
from gardenpath.data.grammar import generate_conllu
from gardenpath.data.label_table import read_labels
from gardenpath.data.questions import load_questions, open_questions
from gardenpath.data.sentences import load_either, open_either
from gardenpath.data.stimuli import load_stimuli, stimulus_path
from gardenpath.data.treebank import parse_conllu
from gardenpath.data.verbs import graded_verbs
from gardenpath.messages import InputError
from gardenpath.runs.files import shipped, unquote_formula, write_csv
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("error::gardenpath.data.cautions.InputWarning")
HEADER = "item,condition,sentence,notes"


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "mine.csv").write_text("\n".join(lines) + "\n", "utf-8")
        return str(tmp_path / "mine.csv")

    return save


def test_an_unquoted_comma_before_an_empty_column_is_never_silent(saved):
    with pytest.raises(InputError, match="row 3, sentence: it stops at 'While he ate'"):
        load_either(saved(HEADER, "1,a,He ate.,", "2,a,While he ate, the soup cooled.,"))
    with pytest.raises(InputError, match="row 2, sentence: it stops at 'While he ate'"):
        load_either(saved(HEADER, "2,a,While he ate, the soup cooled."))
    with pytest.raises(InputError, match="row 3, all columns: more cells"):
        load_either(saved(HEADER, "1,a,He ate.,", "2,a,He ate 1,000 peas.,"))
    with pytest.warns(InputWarning, match="row 2, region_1: it stops at 'If so'"):
        assert load_either(saved("item,condition,region_1,region_2", "1,a,If so, go")).texts


@pytest.mark.parametrize(
    "rows",
    [
        ['1, a, "Well, he ate.", x', "2, a, He ate., y"],
        ['1, a,"Well, he ate.", x', "2, a, He ate., y"],
        ['1,a,"Well, he ate.",x,', "2,a,He ate.,y,"],
        ['1,a,"Well, he ate.",x', "2,a,He ate., y"],
        ['1,a,"Well, he\u200b ate.",x', "2,\ufeffa,He a\u00adte.,y", "\u200b,,,"],
        ['1,a,"Well, he ate.","one,\ntwo"', "2,a,He ate."],
    ],
)
def test_spaced_and_trailing_separators_and_long_notes_pass(saved, rows):
    assert load_either(saved(HEADER, *rows)).texts == ["Well, he ate.", "He ate."]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_a_quotation_mark_swallows_no_rows(saved, separator):
    lines = [HEADER, '1,a,"He ate.,x', "2,a,He ran.,x", '3,a,He sat.",x']
    with pytest.raises(InputError, match="row 2, sentence: a quotation mark opens here"):
        load_either(saved(*(line.replace(",", separator) for line in lines)))


def test_a_repeated_header_is_no_item(saved):
    joined = saved(HEADER, "1,a,He ate.,", "\ufeff" + HEADER.title(), "2,a,He ran.,")
    assert load_either(joined).texts == ["He ate.", "He ran."]
    with pytest.raises(InputError, match="row 3, all columns: a second header"):
        load_either(saved(HEADER, "1,a,He ate.,", "condition,item,sentence", "a,2,He ran."))


def test_whole_numbers_as_spreadsheets_write_them(saved):
    sentences = load_either(saved("item,condition,sentence,critical_word", "1.0,a,He ate it.,3.0"))
    assert (sentences.items, sentences.regions) == (["1"], [["before", "before", "critical"]])
    assert load_either(saved(HEADER, "1.0,a,He ate.", "1.1,a,He ran.")).items == ["1.0", "1.1"]
    header = "Feature,Category,Format"
    assert list(read_labels(saved(header, "embed/3,unclear,1.0"))["feature"]) == [3]
    with pytest.raises(InputError, match="later format"):
        read_labels(saved(header, "embed/3,unclear,2.0"))
    with pytest.raises(InputError, match="row 2, Format: 'bold'"):
        read_labels(saved(header, "embed/3,unclear,bold"))


def questions(conditions, **columns):
    sentences = [f"Sentence {n}." for n in range(len(conditions))]
    given = {"condition": conditions, "Sentence": sentences}
    given |= {"Comp_Question_Yes": "Yes?", "Comp_Question_No": "No?"}
    asked = load_questions(pd.DataFrame(given | columns)).query("gold == 'Yes'")
    return list(asked["condition"] + " " + asked["version"])


def test_questions_conditions_and_versions():
    assert questions(["Coord", "coord"]) == ["Coord ambiguous"] * 2
    assert questions(["NPZ_AMB", "NPZ_UAMB"]) == ["NPZ ambiguous", "NPZ control"]
    assert questions(["Mine amb", "mine-unamb"]) == ["Mine ambiguous", "Mine control"]
    assert questions(["NPZ_UAMB"] * 2, ambiguous=["1.0", "0.0"]) == ["NPZ ambiguous", "NPZ control"]


def test_check_takes_stimuli_with_a_labels_columns_for_stimuli(tmp_path, capsys):
    table = pd.read_csv(stimulus_path("builtin"))[:2].assign(feature="x", category="y")
    table.to_csv(tmp_path / "mine.csv")
    assert main(["check", str(tmp_path / "mine.csv")]) == 0
    assert "OK: 2 stimulus items." in capsys.readouterr().out


def test_doubtful_text_is_named_by_row_and_never_rewritten(saved, capsys):
    texts = ["He didn’t go.", "He w\u200dent.", "<s> He went.", "He went. <stop>"]
    path = saved(HEADER, *(f"{n},a,{text},it’s a note" for n, text in enumerate(texts)))
    with pytest.warns(InputWarning, match=r"(?s)row 2.*curly.*row 3.*U\+200D.*row 4.*<s>"):
        assert load_either(path).texts == texts
    assert [each.row for each in open_either(path).cautions(())] == [2, 3, 4]
    assert [each.row for each in open_either(path).cautions(["<stop>"])] == [2, 3, 4, 5]
    assert main(["check", path]) == 0
    assert capsys.readouterr().out.count("Warning: row") == 3
    path = saved("Sentence,Comp_Question_Yes,Comp_Question_No", "He went.,Did he?,Didn’t he?")
    assert open_questions(path).cautions(())[0][:2] == (2, "comp_question_no")
    assert not open_either("builtin").cautions(())


def test_formulas_are_guarded_everywhere_and_numbers_nowhere(tmp_path):
    formulas = ["+1+1", "-2+A1", "\t=1", "-A1", "=x", "'+1+1"]
    harmless = ["-2", "-0.5", "-1e-05", "+3", "-", "-that", "+ to −"]
    texts = formulas + harmless
    table = pd.DataFrame({"=head": texts, "kind": pd.Categorical(texts), "number": -1.5})
    write_csv(table, tmp_path / "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines())
    assert header == ["'=head", "kind", "number"]
    expected = [f"'{text}" for text in formulas] + harmless
    assert rows == [[text, text, "-1.5"] for text in expected]
    assert [unquote_formula(text) for text in expected] == texts


@given(st.lists(st.text("ab ,;\"'=+-1\t", max_size=8).map("A{}z".format), min_size=1, max_size=4))
def test_properly_quoted_text_is_read_whole_and_without_warning(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("quoted") / "mine.csv"
    table = pd.DataFrame({"item": 1, "condition": range(len(texts)), "sentence": texts})
    table.assign(notes="").to_csv(path, index=False)
    assert load_either(path).texts == [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize(
    "path", [stimulus_path("builtin"), shipped("data_csv") / "coordination.csv"]
)
def test_a_dataframe_reads_like_its_file_and_so_does_the_result(path):
    items = load_stimuli(path)
    for frame in (pd.read_csv(path).astype({"item": float}), items, items.set_index("item")):
        again = load_stimuli(frame)
        pd.testing.assert_frame_equal(again.drop(columns="row"), items.drop(columns="row"))


def test_a_dataframe_gets_a_files_checks(monkeypatch):
    frame = pd.read_csv(stimulus_path("builtin"))[10:13]
    with pytest.raises(InputError, match="row 11, sentence_gp: the cell is empty"):
        load_stimuli(frame.assign(sentence_gp=frame["sentence_gp"].mask(frame.index == 11)))
    with pytest.raises(InputError, match="The table lacks the columns condition"):
        load_stimuli(frame.drop(columns="condition"))
    with pytest.raises(InputError, match="no rows"):
        load_stimuli(frame[:0])
    with pytest.raises(InputError, match="path or a pandas DataFrame, not a list"):
        load_stimuli(["The dog"])
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="over 2 rows"):
        load_stimuli(frame)


def test_a_dataframes_own_columns_and_labels_come_back_as_they_were():
    frame = pd.DataFrame(
        {"item": [1, 2], "condition": "a", "sentence": ["Go.", "No."], "rt": [1.5, None]}
    )
    pd.testing.assert_frame_equal(load_either(frame).own_columns, frame)
    labels = read_labels(pd.DataFrame({"Feature": ["resid_1/7"], "Category": ["subject"]}))
    again = read_labels(labels)[["site", "feature", "label"]]
    assert again.to_numpy().tolist() == [["resid_1", 7, "subject detector"]]


def test_a_numpy_integer_is_a_seed():
    seed, items = np.int64(3), load_stimuli()
    assert swap_halves(items, seed)[0].held_out.equals(swap_halves(items, 3)[0].held_out)
    verbs = graded_verbs()
    assert generate_prefixes(3, verbs, seed).equals(generate_prefixes(3, verbs, 3))
    assert generate_conllu(3, seed) == generate_conllu(3, 3)


def test_conllu_with_seven_columns_is_refused():
    with pytest.raises(InputError, match="sentence 1 has 7 columns"):
        parse_conllu("1\tGo\tgo\tVERB\t_\t_\t0\n\n", "mine.conllu", Counter())


@pytest.mark.parametrize(
    ("load", "columns"),
    [
        (load_questions, "condition sentence comp_question_yes comp_question_no"),
        (load_either, "sentence item condition"),
        (load_stimuli, "item condition sentence_ambiguous sentence_gp sentence_post"),
        (read_labels, "feature category format"),
    ],
)
def test_a_table_with_no_whole_row_lists_its_gaps(load, columns):
    first, *others = columns.split()
    with pytest.raises(InputError, match=f"row 0, {first}: the cell is empty"):
        load(pd.DataFrame([{first: None} | dict.fromkeys(others, "x")]))
