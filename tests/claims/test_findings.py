import pandas as pd
import pytest
from gardenpath.chapters.across_models.claims import answers
from gardenpath.chapters.robustness.claims import against_simpler_tools, method_claims
from gardenpath.claims.reversal import describe_reversals
from invented import DIRECTIONS, NO, UNSURE, YES, table, with_mass


def test_the_headline_names_losses_as_well_as_wins():
    means = {"NPZ features": -0.2, "NPZ neurons": 0.1, "NPZ mean_direction": 0.1}
    means |= {"NPS features": 0.2, "NPS neurons": 0.3, "NPS mean_direction": 0.2}
    steered = table(["condition", "method"], "delta_p", means)
    assert against_simpler_tools(method_claims(steered.assign(strength=1), DIRECTIONS)) == (
        "For edits of the same size, features beat raw neurons and a difference of means on NP/Z; "
        "they lose to raw neurons on NP/S; they cannot be told from a difference of means on NP/S."
    )


def test_the_headline_says_when_nothing_could_be_compared():
    means = {"NPZ features": -0.2, "NPZ neurons": 0.1, "NPZ mean_direction": 0.1}
    one_item = table(["condition", "method"], "delta_p", means).query("item == 0")
    parts = method_claims(one_item.assign(strength=1), DIRECTIONS)
    assert len(parts) == 2
    assert "could not be compared" in against_simpler_tools(parts)


@pytest.mark.parametrize(
    ("before", "after", "early", "outcome"),
    [
        (0.2, -0.2, -0.1, "reverses"),
        (-0.2, 0.2, 0.1, "reverses"),
        (0.2, -0.2, 0.1, "changes sign, but not reliably without the last layer's clamps"),
        (0.2, 0.1, -0.1, "does not reliably reverse"),
        (0, -0.2, -0.1, "has no reliable preference to reverse"),
    ],
)
def test_a_reversal_is_described_with_what_it_depends_on(before, after, early, outcome):
    means = {"NPZ none": before, "NPZ targeted": after, "NPZ without_last_layer": early}
    (line,) = describe_reversals(with_mass(table(["condition", "intervention"], "delta_p", means)))
    assert line.startswith(f"NP/Z {outcome}: on 12 items")


def test_the_headline_across_models_names_each_one():
    tests = pd.DataFrame({"model": list("aabbcc"), "verdict": [YES, YES, YES, NO, YES, UNSURE]})
    tests = tests.assign(claim="K1", stimuli="builtin", structure="NP/S")
    assert answers(tests, "K1") == "On NP/S, yes in a; no in b; unclear in c."
    assert answers(tests.assign(verdict=NO), "K1") == "On NP/S, no in all 3 models."
    assert answers(tests, "K1", "paper") == ""
