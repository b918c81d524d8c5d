"""Sheets that lack a column, have one too many, or hold a row that does not belong."""

import pandas as pd
import pytest
from gardenpath.data.cautions import InputWarning
from gardenpath.data.examples import load_examples
from gardenpath.data.pairs import one_side, without_a_side
from gardenpath.data.sentences import load_sentences
from gardenpath.data.stimuli import load_stimuli
from gardenpath.messages import InputError
from gardenpath.runs.files import shipped
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.filterwarnings("error::gardenpath.data.cautions.InputWarning")
EXAMPLES = shipped("data_csv") / "examples"
READING, PAIRS = (pd.read_csv(EXAMPLES / f"{name}.csv") for name in ("reading", "agreement"))
FACTORS = "verb,comma"
PLAIN = load_sentences(READING, FACTORS)
SWAP = {"prefix": "counterfactual", "counterfactual": "prefix", "good": "bad", "bad": "good"}


def stacked(*tables):
    return pd.concat(tables, ignore_index=True)


@pytest.mark.parametrize(
    "columns",
    [
        {"region_noun_length": 8},
        {"region_noun_frequency": ["-3.5", "NA"] * 32},
        {"region_of_interest": "critical"},
        {"region_noun_type": "mass", "region_count": 4, "sentence": PLAIN.texts},
    ],
)
def test_a_column_about_a_region_is_not_part_of_the_sentence(columns):
    read = load_sentences(READING.assign(**columns), FACTORS)
    assert (read.texts, read.regions) == (PLAIN.texts, PLAIN.regions)
    assert set(columns) < set(read.own_columns)


@pytest.mark.parametrize("columns", [{"region_noun_type": "mass"}, {"region_count": 4}])
def test_a_column_that_may_be_words_or_notes_is_refused(columns):
    with pytest.raises(InputError, match=f"has {next(iter(columns))}, which may hold words"):
        load_sentences(READING.assign(**columns), FACTORS)
    with pytest.raises(InputError, match="which may hold words"):
        load_stimuli(PAIRS.rename(columns={"prefix": "region_noun"}).assign(**columns))


def test_no_region_is_dropped():
    row = {"item": 1, "condition": "a", "region_1": "We paid", "region_2": 5}
    assert load_sentences(pd.DataFrame([row | {"region_1_length": 7}])).texts == ["We paid 5"]
    with pytest.raises(InputError, match="has region_end, which may hold words"):
        load_sentences(pd.DataFrame([row | {"region_end": "dollars"}]))
    named = {"item": 1, "condition": "a", "region_start": "We paid", "region_sum": 5}
    read = load_sentences(pd.DataFrame([named | {"sentence": "We paid 5", "region_sum_type": "x"}]))
    assert read.regions == [["start", "start", "sum"]]
    with pytest.raises(InputError, match="put together, they should be the sentence"):
        load_sentences(READING.assign(sentence="Something else."), FACTORS)


def test_merged_cells_that_were_saved_as_csv_are_not_empty_regions():
    sheet = READING.assign(region_noun=READING["region_noun"].mask(READING["item"].duplicated()))
    with pytest.raises(InputError, match="row 1, region_noun: only each item's first row has it"):
        load_sentences(sheet, FACTORS)
    with pytest.warns(InputWarning, match="row 1, region_noun: only each item's first row"):
        load_sentences(sheet[sheet["verb"] == "intransitive"], "comma")
    one_word = sheet.assign(region_noun=sheet["region_noun"].str.replace(".+", "it", regex=True))
    assert load_sentences(one_word, FACTORS).regions[1].count("noun") == 0


def test_a_column_about_the_sentences_is_no_condition():
    row = {"item": 1, "sentence_a": "We saw it", "sentence_b": "We see it"}
    read = load_sentences(pd.DataFrame([row | {"sentence_a_length": 3, "sentence_type": "x"}]))
    assert read.conditions == ["a", "b"]


def test_an_item_that_is_there_twice_never_counts_twice():
    with pytest.raises(InputError, match="row 64, item: item 17 has the same sentences as item 1;"):
        load_sentences(stacked(READING, READING[:4].assign(item=17)), FACTORS)
    with pytest.raises(InputError, match="row 24, prefix and .*: the same as row 0"):
        load_stimuli(stacked(PAIRS, PAIRS[:1].assign(item=25)))
    examples = pd.read_csv(EXAMPLES / "number_words.csv")
    assert len(load_examples(stacked(examples, examples[:1]))) == len(examples)
    other = READING[:4].assign(item=17, region_ending=["over the rim.", "over.", "dry.", "away."])
    with pytest.warns(InputWarning, match="row 64, sentence: it repeats row 0"):
        load_sentences(stacked(READING, other), FACTORS)


@pytest.mark.parametrize("level", ["Filler", "none"])
@pytest.mark.parametrize("count", [1, 40])
def test_rows_outside_the_design_are_named(level, count):
    names = [f"f{n}" for n in range(count)]
    fillers = READING[:count].assign(item=names, verb=level, comma=level, region_ending=names)
    with pytest.raises(InputError, match=f"row 0, verb: '{level}'.* so no term can use it"):
        load_sentences(stacked(fillers, READING), FACTORS)


def test_a_slip_in_a_factor_is_named():
    sheet = READING.assign(length=READING["item"].mod(2).map({0: "long", 1: "short"}))
    assert len(load_sentences(sheet, f"{FACTORS},length").texts) == 64
    for column, level, problem in (
        ("length", "short", "item 2 has both 'long' and 'short'"),
        ("length", "lnog", "'lnog' occurs in no other item"),
        ("comma", "absnet", "'absnet' occurs in no other item"),
    ):
        slipped = sheet.copy()
        slipped.loc[5, column] = level
        with pytest.raises(
            InputError, match=f"1 problem to correct:\n  row 5, {column}: {problem}"
        ):
            load_sentences(slipped, f"{FACTORS},length")


def test_other_spellings_of_a_name_are_that_name():
    sheet = READING.astype("str")
    sheet.loc[4, ["item", "verb", "comma"]] = "２", "Intransitive.", "ｐｒｅｓｅｎｔ"
    read = load_sentences(sheet, FACTORS)
    assert (read.items, read.conditions) == (PLAIN.items, PLAIN.conditions)


def test_missing_cells_are_no_slip():
    lacking = READING[(READING["item"] > 9) | (READING["comma"] == "absent")]
    assert len(load_sentences(lacking, FACTORS).texts) == 46


@pytest.mark.parametrize(
    ("column", "number"),
    [("disambPosition", 3), ("Target Position", 3), ("disambPosition_0idx", 2)],
)
def test_the_sap_benchmarks_long_files_give_their_critical_word(column, number):
    row = {"item": 1, "condition": "a", column: number, "Sentence": "The jars are torn."}
    assert load_sentences(pd.DataFrame([row])).regions == [["before"] * 2 + ["critical", "after"]]


def test_with_no_item_column_rows_are_numbered(tmp_path):
    for sheet in (PAIRS, pd.read_csv(shipped("data_csv") / "coordination.csv")):
        assert load_stimuli(sheet.drop(columns="item")).equals(load_stimuli(sheet))
    (tmp_path / "wide.csv").write_text("Sentence list\nsentence_a;sentence_b\nGo;Go on\nSit;Sit up")
    assert load_sentences(tmp_path / "wide.csv").items == ["1", "1", "2", "2"]


def test_with_no_item_column_sentences_are_paired_in_order_or_not_at_all():
    for order in (READING, READING.sort_values(["verb", "comma"])):
        read = load_sentences(order.drop(columns="item"), FACTORS)
        assert read.items == list(read.own_columns["item"]) == list(order["item"].astype("str"))
    shuffled = READING.sample(frac=1, random_state=0)
    for sheet, problem in ((shuffled, "little in common"), (READING[1:], "have 15 to 16 rows")):
        with pytest.raises(InputError, match=problem):
            load_sentences(sheet.drop(columns="item"), FACTORS)
    renamed = load_sentences(shuffled.rename(columns={"item": "Item No."}), FACTORS)
    assert renamed.items == list(shuffled["item"].astype("str"))


@settings(max_examples=10)
@given(st.sets(st.integers(0, 23), max_size=11))
def test_pairs_on_both_sides_are_turned_to_that_of_most(turned):
    mixed = PAIRS.copy()
    mixed.loc[list(turned)] = PAIRS.rename(columns=SWAP).loc[list(turned)]
    items, expected = one_side(load_stimuli(mixed)), load_stimuli(PAIRS)
    assert items[list(expected)].equals(expected)
    assert set(items.index[items["turned"]]) == turned and not without_a_side(items)


def test_pairs_are_lined_up_across_continuations_and_regions():
    sheet = PAIRS.mask(PAIRS["good"] == "was", PAIRS.rename(columns=SWAP))  # each verb on one side
    assert list(one_side(load_stimuli(sheet))["text"]) == list(PAIRS["prefix"])
    both_ways = stacked(PAIRS, PAIRS.rename(columns=SWAP).assign(item=PAIRS["item"] + 24))
    assert list(one_side(load_stimuli(both_ways))["text"]) == list(PAIRS["prefix"])
    rows = [
        ("A cat", "here", "is", "are", "Cats here"),
        ("Dogs", "there", "are", "is", "A dog there"),
    ]
    columns = ["region_noun", "region_place", "good", "bad", "counterfactual"]
    items = one_side(load_stimuli(pd.DataFrame(rows, columns=columns)))
    assert list(items["roles"]) == [("noun", "noun", "place")] * 2
    assert list(load_stimuli(items)["text"]) == ["A cat here", "A dog there"]


@pytest.mark.parametrize(
    "rows",
    [
        [("Cats", "purr", "bark", "Dogs"), ("Cows", "moo", "neigh", "Horses")],  # nothing shared
        [("The cat", "is", "are", "The cats"), ("The dog", "are", "is", "The dogs")],  # at odds
    ],
)
def test_pairs_whose_side_is_unknown_stay_as_they_are(rows):
    sheet = pd.DataFrame(rows, columns=["prefix", "good", "bad", "counterfactual"])
    items = one_side(load_stimuli(sheet))
    assert list(items["text"]) == list(sheet["prefix"]) and without_a_side(items) == ["pairs"]
