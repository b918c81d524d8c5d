"""One set of local dictionaries settles nothing."""

import pytest
from gardenpath.claims.parts import Part, claims_table, missing, with_dictionaries
from gardenpath.claims.wording import describe_shortfalls, with_caution
from gardenpath.runs.run import Run
from gardenpath.show.verdicts import evidence_html
from invented import CANNOT, NO, UNSURE, YES

PARTS = [
    Part("C8", "a", YES),
    Part("C9", "b", NO),
    Part("I1", "c", UNSURE),
    missing("C10", "d", ""),
]


def judged(facts=None, **given):
    run = Run.of("causal", given)
    run.facts = {"clusters": 16} | (facts or {})
    return with_dictionaries(run, PARTS)


def test_one_local_set_gives_the_way_it_points_and_the_command_that_settles_it():
    parts = judged(model="gpt2")
    table = claims_table(parts)
    assert list(table["verdict"]) == ["provisional"] * 3 + [CANNOT]
    assert list(table["points_to"]) == [YES, NO, UNSURE, ""]
    command = "papermill notebooks/causal.ipynb out.ipynb -p model gpt2 -p repeats 5"
    caution, finding = with_caution(["It reverses."], parts)
    assert command in table["note"][0] and command in caution and finding == "It reverses."
    assert "points to: not supported" in evidence_html(table, [])[1]
    openings = [
        line.split(":")[0]
        for line in describe_shortfalls(Run.of("causal", {"stimuli": "paper"}), parts)
    ]
    assert openings == [
        "Provisionally did not reproduce with our substitutes",
        "Provisionally inconclusive",
        "Untestable",
    ]


@pytest.mark.parametrize(
    "given", [{"repeats": 3}, {"dictionaries": "published"}, {"dictionaries": "."}]
)
def test_several_sets_and_fixed_ones_give_verdicts_that_stand(given):
    parts = judged(**given)
    assert list(claims_table(parts)["verdict"]) == [YES, NO, UNSURE, CANNOT]
    assert with_caution(["It reverses."], parts) == ["It reverses."]


def test_a_file_that_names_features_is_not_told_to_train_other_sets():
    note = claims_table(judged({"names_features": True}))["note"][0]
    assert "cache export" in note and "repeats" not in note


def test_dictionaries_that_recover_under_half_of_the_loss_test_nothing():
    table = claims_table(judged({"loss_recovered": 0.4}, dictionaries="published"))
    assert set(table["verdict"]) == {CANNOT} and "only 40% of the loss" in table["note"][0]
