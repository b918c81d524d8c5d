"""Minimal pairs in a factorial design, and the factor that gives their counterfactual."""

import gardenpath as gp
import numpy as np
import pandas as pd
import pytest
from running import ROOT
from scipy import stats

SHEET = ROOT / "data_csv/examples/attraction.csv"
FACTORS = "head,attractor"


@pytest.fixture
def rows():
    return pd.read_csv(SHEET)


def test_the_factor_that_swaps_the_continuations_gives_the_counterfactual(rows):
    paired = gp.with_counterfactual(gp.load_stimuli(rows, FACTORS))
    singular, plural = (rows[rows["head"] == level] for level in ("singular", "plural"))
    assert list(paired["prefix"]) == list(singular["prefix"])
    assert list(paired["counterfactual"]) == list(plural["prefix"])
    assert list(paired["condition"]) == list("attractor = " + singular["attractor"])
    assert paired["roles"][0] == ("before", "changed", "after", "after", "last")


def test_the_order_of_the_rows_does_not_change_the_pairs(rows):
    shuffled = pd.concat([rows[:1], rows[1:].sample(frac=1, random_state=0)])
    first, second = (gp.with_counterfactual(gp.load_stimuli(r, FACTORS)) for r in (rows, shuffled))
    columns = ["condition", "item", "prefix", "counterfactual"]
    assert sorted(first[columns].to_numpy().tolist()) == sorted(second[columns].to_numpy().tolist())


@pytest.mark.parametrize(
    ("edit", "factor", "message"),
    [
        (lambda rows: rows, "attractor", "good and bad should change places"),
        (lambda rows: rows, "number", "should be one of the factors"),
        (lambda rows: rows.drop(2), "head", "item 1 needs one row at each level"),
        (lambda rows: rows.assign(good="is", bad="are"), "auto", "Add a `counterfactual` column"),
    ],
)
def test_a_counterfactual_that_cannot_be_made_is_refused(rows, edit, factor, message):
    with pytest.raises(gp.InputError, match=message):
        gp.with_counterfactual(gp.load_stimuli(edit(rows), FACTORS), factor)


def test_a_design_without_its_factors_is_told_which_they_are():
    with pytest.raises(gp.InputError, match=f"-p factors {FACTORS}"):
        gp.load_stimuli(SHEET)


def test_cells_and_simple_effects_are_those_of_plain_t_tests(rows):
    pairs, rows["m"] = gp.load_stimuli(rows, FACTORS), np.random.default_rng(0).normal(size=96)
    scores, levels = rows[["item", "m"]].assign(cluster=rows["item"]), gp.levels_of(pairs)
    wide = rows.pivot(index="item", columns=["head", "attractor"], values="m")
    cells = gp.cell_means(scores, levels, "m").set_index(["head", "attractor"])
    assert cells["value"].to_dict() == pytest.approx(wide.mean().to_dict())
    simple = gp.simple_effects(scores, levels, "m").set_index(["term", "at"])
    for head in ("singular", "plural"):
        test = stats.ttest_rel(wide[head, "plural"], wide[head, "singular"])
        found = simple.loc[("attractor", f"head = {head}"), ["low", "high", "p"]]
        assert list(found) == pytest.approx([*test.confidence_interval(), test.pvalue])
