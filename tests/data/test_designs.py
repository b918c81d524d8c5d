import json

import pandas as pd
import pytest
from gardenpath.cli.main import main
from gardenpath.data.downloads import fetch
from gardenpath.data.folds import swap_halves
from gardenpath.data.formulas import compares_first_words, judge_predictions
from gardenpath.data.pairs import both_sides
from gardenpath.data.regions import words_of
from gardenpath.data.roles import align, carry_over, changed_roles, roles_in_order, words_by_role
from gardenpath.data.sentences import load_sentences
from gardenpath.data.stimuli import load_stimuli, version
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.models.surprisal import word_surprisal
from hypothesis import assume, given
from hypothesis import strategies as st
from running import ROOT

EXAMPLES = ROOT / "data_csv/examples"
WORDS = st.lists(st.sampled_from("abcd"), min_size=1, max_size=8)


def outside(path):
    try:
        return fetch(path)
    except InputError as error:
        pytest.skip(str(error))


def saved(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


def by_letters(sentences):
    """Words as scored by a model that is surprised by one bit a letter."""
    rows = [(n, len(w), 1) for n, text in enumerate(sentences.texts) for w in words_of(text)]
    return sentences.words(pd.DataFrame(rows, columns=["sentence_index", "surprisal", "n_tokens"]))


def suite(formulas, metric="sum"):
    def condition(name, *texts):
        regions = [{"region_number": n, "content": text} for n, text in enumerate(texts, 1)]
        return {"condition_name": name, "regions": regions}

    items = [
        [condition("a", "If we eat", "", " fish swim"), condition("b", "If we eat", ",", "cod go")],
        [condition("a", "As I ran", "", "it hid"), condition("b", "So I ran", ",", "cats hid")],
    ]
    listed = [{"item_number": n, "conditions": each} for n, each in enumerate(items, 1)]
    predictions = [{"type": "formula", "formula": text} for text in formulas]
    return json.dumps({"meta": {"metric": metric}, "predictions": predictions, "items": listed})


@given(WORDS, WORDS)
def test_alignment_gives_every_word_a_role_and_shared_roles_the_same_words(first, second):
    assume(first != second)
    roles = align(first, second)
    a, b = (words_by_role(" ".join(w), r) for w, r in zip((first, second), roles, strict=True))
    assert " ".join(a.values()).split() == first and " ".join(b.values()).split() == second
    differing = {role for role in a | b if a.get(role) != b.get(role)}
    assert differing and all(role.startswith("changed") for role in differing)


@given(
    WORDS, WORDS, st.lists(st.sampled_from("XYZ"), max_size=3), st.lists(st.just("Q"), max_size=3)
)
def test_a_change_within_one_region_is_carried_to_that_region(start, end, old, new):
    roles = ("1",) * len(start) + ("2",) * len(old) + ("3",) * len(end)
    carried = carry_over(start + old + end, roles, start + new + end, "123")
    assert carried == ("1",) * len(start) + ("2",) * len(new) + ("3",) * len(end)


@pytest.mark.parametrize(
    ("header", "cells", "roles", "others"),
    [
        ("prefix", "The key to it,The keys to it", "before changed after last", "before changed after last"),
        ("prefix", "The key|to it,The old keys|to it", "1 1 2 2", "1 1 1 2 2"),
        ("prefix", "The key|to it,The old keys to it", "1 1 2 2", "1 1 1 2 2"),
        ("region_np,region_pp", "The key,to it,The old keys to it", "np np pp pp", "np np np pp pp"),
        ("region_np,region_pp", "The key,to it,Keys | to all of them", "np np pp pp", "np pp pp pp pp"),
    ],
)  # fmt: skip
def test_a_pairs_roles_come_from_its_regions_or_its_words(tmp_path, header, cells, roles, others):
    items = load_stimuli(
        saved(tmp_path, "p.csv", f"item,{header},counterfactual,good,bad\n1,{cells},is,are")
    )
    own, mirrored = both_sides(items).to_dict("records")
    assert (own["text"], own["continuations"]) == ("The key to it", (" is", " are"))
    assert (own["roles"], mirrored["roles"]) == (tuple(roles.split()), tuple(others.split()))
    assert mirrored["continuations"] == (" are", " is") and "|" not in mirrored["text"]
    assert load_stimuli(items)["roles_post"].equals(items["roles_post"])


def test_a_word_that_could_be_in_either_region_is_not_guessed(tmp_path):
    text = "item,prefix,good,bad,counterfactual\n1,The key|to it,is,are,The key rings to it"
    with pytest.raises(InputError, match="row 2, counterfactual: divide it with . into the same 2"):
        load_stimuli(saved(tmp_path, "p.csv", text))


def test_a_region_that_starts_inside_a_word_cannot_be_a_role(tmp_path):
    text = "item,prefix,good,bad,counterfactual\n1,犬が|走,った,る,猫が|走"
    with pytest.raises(InputError, match="row 2, prefix: a role covers whole words"):
        load_stimuli(saved(tmp_path, "p.csv", text))


def test_a_pair_and_its_mirror_image_stay_in_one_half():
    sheet = pd.read_csv(EXAMPLES / "agreement.csv")
    swap = {"prefix": "counterfactual", "counterfactual": "prefix", "good": "bad", "bad": "good"}
    mirrored = sheet.rename(columns=swap).assign(item=sheet["item"] + 100)
    for fold in swap_halves(load_stimuli(pd.concat([sheet, mirrored], ignore_index=True))):
        assert len(fold.held_out) == 24
        assert set(fold.discovery["prefix"]).isdisjoint(fold.held_out["counterfactual"])


def test_three_versions_may_differ_in_several_regions_and_in_length():
    row = {"item": 1, "condition": "x", "continuation_gp": ".", "continuation_non_gp": "was"}
    row |= {"sentence_ambiguous": "We|saw||the old man", "sentence_gp": "They|hit||the old man"}
    items = load_stimuli(pd.DataFrame([row | {"sentence_post": "We|were told|that|the old man"}]))
    assert version(items, "post")["roles"][0] == ("1", "2", "2", "3", "4", "4", "4")
    assert roles_in_order(items) == ["bos", "1", "2", "3", "4"]
    assert changed_roles(items) == {"1", "2", "3"} and items["text"][0] == "We saw the old man"


def test_a_column_of_notes_is_not_taken_for_a_region():
    row = {"item": 1, "condition": "a", "sentence": "It|rained", "region_of_interest": "2"}
    assert load_sentences(pd.DataFrame([row])).regions == [["1", "2"]]


def test_factors_stand_in_for_conditions():
    read = load_sentences(EXAMPLES / "reading.csv", "verb,Comma")
    assert read.conditions[:2] == ["intransitive, present", "intransitive, absent"]
    assert list(dict.fromkeys(read.regions[0])) == ["opening", "noun", "critical", "ending"]
    for factors, message in (((), "-p factors"), ("verb", "same as row 2"), ("tense", "are: item")):
        with pytest.raises(InputError, match=message):
            load_sentences(EXAMPLES / "reading.csv", factors)


@pytest.mark.parametrize("prefix", ["", "sentence_"])
def test_a_wide_file_is_read_as_its_long_twin(tmp_path, prefix):
    wide = f"""item,{prefix}plain,{prefix}comma,critical_word,note
1,If we eat fish swim,"If we eat, fish swim",swim,a note of many words
2,As I ran it hid,,hid,another note as well
3,As I hid it ran,"As I hid, it ran",ran,and one more note"""
    read = load_sentences(saved(tmp_path, "wide.csv", wide))
    long = load_sentences(read.own_columns.reset_index(drop=True))
    assert (read.texts, read.regions, read.items) == (long.texts, long.regions, list("11233"))
    assert read.conditions == ["plain", "comma", "plain", "plain", "comma"]


def test_stimuli_that_lack_a_version_are_not_taken_for_a_wide_file(capsys, tmp_path):
    text = (
        "item,condition,sentence_ambiguous,sentence_gp\n1,NPZ,If we ate the pie,If we cut the pie"
    )
    assert main(["check", str(saved(tmp_path, "s.csv", text))]) == 2
    assert "lacks the columns sentence_post" in capsys.readouterr().err


def test_the_sap_benchmarks_file_is_read_as_it_is():
    read = load_sentences(outside("sapbenchmark/Surprisals/data/items_ClassicGP.csv"))
    assert read.wide_columns == ("unambiguous", "ambiguous") and len(read.texts) == 144
    critical = [
        words_of(t)[r.index("critical")] for t, r in zip(read.texts, read.regions, strict=True)
    ]
    assert sum(a == b for a, b in zip(critical[::2], critical[1::2], strict=True)) >= 70


def test_a_suite_is_joined_with_spaces_and_judged_item_by_item(tmp_path):
    formulas = ["(3;%a%) > (3;%b%)", "(2;%a%) = 0 & (*;%b%) - (1;%b%) = 6"]
    read = load_sentences(saved(tmp_path, "suite.json", suite(formulas)))
    assert read.texts[:2] == ["If we eat fish swim", "If we eat , cod go"]
    assert list(judge_predictions(read, by_letters(read))["holds"]) == [True, True, False, False]
    respelled = suite(formulas).replace('_number": 1,', '_number": "1",').replace(": 2,", ": 2.0,")
    assert load_sentences(saved(tmp_path, "other.json", respelled)).regions == read.regions
    read = load_sentences(
        saved(tmp_path, "suite.json", suite(["(3;%a%) = 4", "(1;%a%) < (1;%b%)"], "mean"))
    )
    assert list(judge_predictions(read, by_letters(read))["holds"]) == [True, False, False, False]
    assert compares_first_words(read)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (suite(["(3;%z%) > 0"]), "prediction 1 needs the condition 'z'"),
        (suite(["(9;%a%) > 0"]), "needs region 9"),
        (suite(["1 > 0", "(1;%a%) >"]), "prediction 2: The formula ends too soon"),
        (suite([], "median"), "Use sum or mean"),
        (suite([]).replace('"content"', '"text"'), "item 1, a, has no 'content'"),
        (suite([])[:-9], "not valid JSON"),
        ("[]", "has no 'items'"),
    ],
    ids=range(7),
)
def test_a_faulty_suite_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_sentences(saved(tmp_path, "suite.json", text))


def test_blimps_lines_predict_that_the_good_sentence_is_likelier(tmp_path):
    both = [("A cat naps here.", "A cat nap here."), ("Cats nap.", "Cats naps.")]
    lines = [
        json.dumps({"sentence_good": a, "sentence_bad": b, "pairID": n})
        for n, (a, b) in enumerate(both)
    ]
    read = load_sentences(saved(tmp_path, "pairs.jsonl", "\n".join(lines) + "\n\n"))
    assert read.regions[0] == ["before", "before", "changed", "after"]
    judged = judge_predictions(read, by_letters(read))
    assert judged[["item", "holds"]].to_numpy().tolist() == [["0", False], ["1", True]]


def test_gpt2_gets_its_published_score_on_a_syntaxgym_suite():
    read = load_sentences(outside("syntaxgym/test_suites/json/npz_ambig.json"))
    judged = judge_predictions(read, read.words(word_surprisal(load_model("gpt2"), read.texts)))
    assert (judged["holds"].sum(), len(judged)) == (22, 24)


def test_check_understands_every_format(tmp_path, capsys):
    expected = {
        (
            EXAMPLES / "agreement.csv",
        ): "counterfactual before[The] changed[keys] after[to the] last[cabinet]",
        (EXAMPLES / "reading.csv", "-p", "factors", "verb,comma"): "Factor comma: present, absent",
        (EXAMPLES / "number_words.csv",): "plural noun: Yesterday the [cats]",
        (EXAMPLES / "number_rules.csv",): "zero the circuit's 'singular noun' features at changed",
        (saved(tmp_path, "suite.json", suite(["1 > 0"])),): "Prediction 1: 1 > 0",
        (
            saved(tmp_path, "b.jsonl", '{"sentence_good": "I am", "sentence_bad": "I is"}'),
        ): "changed[is]",
        (
            saved(tmp_path, "w.csv", "item,x,y\n1,we saw it go,we saw it went"),
        ): "as conditions: x, y",
    }
    for arguments, line in expected.items():
        assert main(["check", *map(str, arguments)]) == 0
        assert line in capsys.readouterr().out
