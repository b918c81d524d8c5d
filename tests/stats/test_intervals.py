import numpy as np
import pandas as pd
import pytest
from coverage_simulation import coverage
from gardenpath.claims.parts import between, combine
from gardenpath.stats.intervals import Estimate, correlation, gap, mean, median


def test_copies_within_a_cluster_add_no_certainty():
    table = pd.DataFrame({"cluster": range(12), "x": np.random.default_rng(0).normal(size=12)})
    assert mean(pd.concat([table] * 50), "x") == pytest.approx(mean(table, "x"))


def test_intervals_cover_the_true_mean_about_as_often_as_they_say():
    samples = np.random.default_rng(0).normal(size=(200, 30))
    estimates = [mean(pd.DataFrame({"cluster": range(30), "x": x}), "x") for x in samples]
    assert 0.89 <= np.mean([e.low < 0 < e.high for e in estimates]) <= 0.98


def test_gaps_are_paired():
    table = pd.DataFrame({"cluster": range(5), "a": [0, 10, 20, 30, 40]}).eval("b = a - 1")
    assert gap(table, "a", "b") == pytest.approx((1, 1, 1))


def test_verdicts():
    estimates = [(2, 1, 3), (0, -1, 1), (-2, -3, -1), (2, np.nan, np.nan)]
    verdicts = [between(Estimate(*numbers), low=0) for numbers in estimates]
    assert verdicts == ["supported", "inconclusive", "not supported", "untestable"]
    assert [combine(verdicts[:n]) for n in range(5)] == [
        "untestable",
        *verdicts[:3],
        "not supported",
    ]
    assert between(mean(pd.DataFrame({"cluster": [1, 1], "x": [1, 2]}), "x"), low=0) == "untestable"


def test_correlations_and_medians_match_their_definitions():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 60))
    table = pd.DataFrame({"x": x, "y": x + noise, "z": x + other, "cluster": range(60)})
    plain = correlation(table, "y", "z")
    assert plain.value == pytest.approx(table["y"].corr(table["z"])) and plain.low > 0
    rests = [table[c] - np.polyval(np.polyfit(x, table[c], 1), x) for c in "yz"]
    partial = correlation(table, "y", "z", given="x")
    assert (
        partial.value == pytest.approx(rests[0].corr(rests[1])) and partial.low < 0 < partial.high
    )
    assert (
        median(table, "x").low < np.median(x) == median(table, "x").value < median(table, "x").high
    )


def test_sets_add_their_own_variation_and_identical_sets_add_none():
    table = pd.DataFrame({"cluster": range(12), "x": np.random.default_rng(0).normal(size=12)})
    alone = mean(table, "x")
    assert mean(pd.concat(table.assign(repeat=n) for n in range(3)), "x") == pytest.approx(alone)
    shifted = mean(pd.concat(table.assign(repeat=n, x=table["x"] + n - 1) for n in range(3)), "x")
    students = 4.302653 / np.sqrt(3)  # the three shifts have a standard deviation of 1
    assert shifted.high - alone.value == pytest.approx(np.hypot(alone.high - alone.value, students))


@pytest.mark.parametrize(("sets", "set_spread"), [(3, 1), (5, 0.3)])
def test_intervals_over_verbs_and_sets_cover_the_true_mean(sets, set_spread):
    assert 0.92 <= coverage(16, sets, set_spread, trials=200) <= 0.995
