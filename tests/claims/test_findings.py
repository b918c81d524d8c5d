import pytest
from gardenpath.chapters.across_models.claims import models_finding
from gardenpath.chapters.robustness.claims import against_rivals, against_simpler_tools
from gardenpath.claims.reversal import crossings, describe_reversals
from invented import DIRECTIONS, table, with_mass


def test_the_headline_names_losses_as_well_as_wins():
    means = {"NPZ features": -0.2, "NPZ neurons": 0.1, "NPZ mean_direction": 0.1}
    means |= {"NPS features": 0.2, "NPS neurons": 0.3, "NPS mean_direction": 0.2}
    steered = table(["condition", "method"], "delta_p", means)
    assert against_simpler_tools(against_rivals("R3", steered, DIRECTIONS, "delta_p")) == (
        "For edits of the same size, features beat raw neurons and a difference of means on NP/Z; "
        "they lose to raw neurons on NP/S; they cannot be told from a difference of means on NP/S."
    )


def test_the_headline_says_when_nothing_could_be_compared():
    means = {"NPZ features": -0.2, "NPZ neurons": 0.1, "NPZ mean_direction": 0.1}
    one_item = table(["condition", "method"], "delta_p", means).query("item == 0")
    parts = against_rivals("R3", one_item, DIRECTIONS, "delta_p")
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


def test_the_headline_tells_a_failed_clamp_from_a_missing_preference():
    cases = {
        "turns": (-0.2, 0.2, 0.1),
        "agrees": (0.1, 0.3, 0.2),
        "resists": (-0.2, -0.1, -0.1),
        "late": (-0.2, 0.2, -0.1),
    }
    plans = ("none", "targeted", "without_last_layer")
    means = {
        f"{model} NPS {plan}": value
        for model, values in cases.items()
        for plan, value in zip(plans, values, strict=True)
    }
    scores = with_mass(table(["model", "condition", "intervention"], "delta_p", means))
    assert models_finding(crossings(scores, DIRECTIONS, "model"), ["builtin"] * 4) == (
        "On the `builtin` items, clamping reverses NP/S in 1 of 4 models. In 1, NP/S ends on the "
        "intended side, but there was no reliable opposite preference to reverse. In 1 more, NP/S "
        "changes sign, but not reliably without the last layer's clamps, or other words may take "
        "most of the probability."
    )
