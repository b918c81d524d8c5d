import tracemalloc

import coverage_simulation as simulation
import numpy as np
import pandas as pd
import pytest
from gardenpath.claims.parts import at_least, between, bounded, claims_table, combine
from gardenpath.stats.intervals import (
    POSITIVE,
    PROPORTION,
    Estimate,
    across_sets,
    auc_values,
    correlation,
    gap,
    jackknife,
    mean,
    median,
    ratio,
    share_per_set,
    side_by_side,
    summarize,
)
from scipy import stats


def one_each(**columns):
    return pd.DataFrame(columns).rename_axis("cluster").reset_index()


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def students(values):
    return (np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval())


def binomial(hits, trials):
    return (hits / trials, *stats.binomtest(hits, trials).proportion_ci())


def test_equal_clusters_get_students_interval_and_copies_add_no_certainty():
    table = one_each(x=normal(12))
    assert mean(table, "x") == pytest.approx(students(table["x"]))
    assert mean(pd.concat([table] * 50), "x") == pytest.approx(students(table["x"]))


def test_a_statistic_gets_the_plain_jackknifes_interval():
    table = one_each(a=5 + normal(2, 9)[0], b=5 + normal(2, 9)[1])
    without = [table.drop(n)["a"].mean() * table.drop(n)["b"].mean() for n in range(9)]
    reach = stats.t.ppf(0.975, 8) * np.sqrt(8) * np.std(without)
    value = table["a"].mean() * table["b"].mean()
    expected = (value, value - reach, value + reach)
    assert jackknife(table, ["a", "b"], np.multiply) == pytest.approx(expected)


def test_gaps_are_paired():
    table = one_each(b=10.0 * np.arange(6))
    assert gap(table.assign(a=table["b"] + normal(6)), "a", "b") == pytest.approx(
        students(normal(6))
    )


def test_a_ratios_bounds_are_where_a_paired_t_test_begins_to_reject():
    table = one_each(part=4 + normal(2, 8)[0], whole=3 + normal(2, 8)[1], zero=0.0)
    found = ratio(table, "part", "whole")
    assert found.low < found.value and found.high > 1  # a share of a gap is not clipped
    for bound in found[1:]:
        assert stats.ttest_rel(table["part"], bound * table["whole"]).pvalue == pytest.approx(0.05)
    assert ratio(table, ("part", "zero"), ("zero", "whole")) == pytest.approx(
        (-found.value, -found.high, -found.low)
    )


def test_a_ratio_is_unbounded_if_its_denominator_may_be_zero():
    table = one_each(part=5 + normal(6) / 10, whole=[0.1, 0.1, 0.1, 0.1, 0.1, 3])
    assert f"{ratio(table, 'part', 'whole'):.1f}" == "8.6 (unbounded)"
    assert between(ratio(table, "part", "whole"), low=1) == "inconclusive"
    positive = ratio(table, "part", "whole", POSITIVE)
    assert f"{positive:.1f}" == "8.6 [2.8, ∞]" and between(positive, low=1) == "supported"


@pytest.mark.parametrize("kind", [bool, int])
@pytest.mark.parametrize("hits", [0, 12])
def test_twelve_of_twelve_is_not_certain(hits, kind):
    table = one_each(right=(np.arange(12) < hits).astype(kind))
    limits = PROPORTION if (hits, kind) == (0, int) else None  # zeros could be of any unit
    assert mean(table, "right", limits) == pytest.approx(binomial(hits, 12))
    assert mean(pd.concat([table] * 5), "right", limits) == pytest.approx(binomial(hits, 12))


def test_a_proportion_is_about_clopper_and_pearsons():
    found = mean(one_each(right=np.arange(100) < 97), "right")
    assert found == pytest.approx(binomial(97, 100), abs=1e-3)


def test_no_change_in_twelve_answers_leaves_room_for_some():
    table = one_each(before=np.arange(12) < 8, after=np.arange(12) < 8)
    most = binomial(0, 12)[2]
    assert gap(table, "after", "before") == pytest.approx((0, -most, most))
    assert gap(table.assign(after=np.arange(12) < 9), "after", "before").high > most


def test_equal_values_with_no_limits_have_no_interval():
    table = one_each(a=0.1 * np.arange(1, 8), zero=0.0).eval("b = a - 0.3").eval("c = 3 * a")
    estimates = [
        mean(table, "zero"),
        gap(table, "a", "b"),
        ratio(table, "c", "a"),
        median(table, "zero"),
        across_sets([200, 200, 200]),
    ]
    assert np.isnan([estimate[1:] for estimate in estimates]).all()
    assert "equal" in bounded("C1", "", estimates[1], low=0).note


def test_our_measures_stay_in_range_under_any_layout():
    near_one = np.array([1, 1, 1, 1, 0.99, 0.3])
    table = one_each(delta_p=near_one, p_gp=1 - near_one, other=near_one, plan="clamped")
    assert mean(table, "other").high > 1 == mean(table, "delta_p").high
    assert 0 < mean(table, "p_gp").low < mean(table, "p_gp").value
    assert summarize(table, "delta_p", ["plan"]).loc[0, "high"] == 1
    wide = side_by_side(table, "plan", "delta_p")
    assert mean(wide[wide["cluster"] >= 0], "clamped").high == 1
    sets = pd.concat(table.assign(repeat=n, p_gp=table["p_gp"] * n) for n in range(2))
    assert mean(sets, "p_gp").low == 0
    assert mean(table.assign(delta_p=near_one * 9), "delta_p").high > 9  # then it is not ours


def test_sets_that_agree_are_not_certain_and_stay_in_range():
    draws = pd.DataFrame({"repeat": np.arange(60) % 3, "won": True})
    assert share_per_set(draws, lambda rows: rows["won"]) == pytest.approx(binomial(60, 60))
    draws.loc[:15:3, "won"] = False  # six of the first set's twenty
    found = share_per_set(draws, lambda rows: rows["won"])
    assert found == pytest.approx((0.9, students([0.7, 1, 1])[1], 1))
    assert across_sets([0, 0, 0], PROPORTION) == pytest.approx(binomial(0, 3))
    assert across_sets([0, 0, 0.1], PROPORTION).low == 0


def test_one_sets_value_is_judged_but_has_no_interval():
    value = across_sets([0.057], PROPORTION)
    parts = [bounded("C19", "", value, high=0.05), at_least("C19", "", value, 0.05)]
    table = claims_table(parts)
    assert list(table["verdict"]) == ["not supported", "supported"]
    assert table[["low", "high"]].isna().all(axis=None)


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


def test_correlations_match_their_definitions():
    x, noise, other = normal(3, 60)
    table = one_each(x=x, y=x + noise, z=x + other, same=0.1)
    plain, fishers = correlation(table, "y", "z"), stats.pearsonr(table["y"], table["z"])
    assert plain == pytest.approx((fishers.statistic, *fishers.confidence_interval()), abs=0.05)
    assert correlation(table.eval("y = y + 1e9"), "y", "z") == pytest.approx(plain, abs=1e-5)
    rests = [table[c] - np.polyval(np.polyfit(x, table[c], 1), x) for c in "yz"]
    partial = correlation(table, "y", "z", given="x")
    assert partial.value == pytest.approx(rests[0].corr(rests[1]))
    assert partial.low < 0 < partial.high
    assert np.isnan(correlation(table, "y", "same").value)
    assert np.isnan(correlation(table.eval("y = 3 * x + 0.1"), "x", "y").low)


def test_a_medians_bounds_are_a_sign_tests():
    values = normal(30)
    expected = (np.median(values), *stats.quantile_test(values).confidence_interval())
    assert median(one_each(x=values), "x") == pytest.approx(expected)


def test_auc_values_are_delongs_components():
    scores, positive = normal(40).round(), np.arange(40) % 4 == 0
    wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2  # [positives, negatives]
    found = auc_values(pd.Series(scores), pd.Series(positive))
    assert list(found[positive]) == pytest.approx(wins.mean() + (wins.mean(1) - wins.mean()) * 4)
    assert list(found[~positive]) == pytest.approx(
        wins.mean() + (wins.mean(0) - wins.mean()) * 4 / 3
    )


def test_a_perfect_ranking_of_three_against_three_may_be_chance():
    values = auc_values(pd.Series(range(6)), pd.Series(range(6)) > 2)
    assert mean(one_each(auc=values), "auc") == pytest.approx(binomial(3, 3))


def test_sets_add_their_own_variation_and_identical_sets_add_none():
    table = one_each(x=normal(12))
    alone = mean(table, "x")
    assert mean(pd.concat(table.assign(repeat=n) for n in range(3)), "x") == pytest.approx(alone)
    shifted = mean(pd.concat(table.assign(repeat=n, x=table["x"] + n - 1) for n in range(3)), "x")
    over_sets = students([-1, 0, 1])[2]
    assert shifted.high - alone.value == pytest.approx(
        np.hypot(alone.high - alone.value, over_sets)
    )


def test_memory_is_small_for_100_000_clusters():
    table = one_each(x=normal(2, 100_000)[0], y=5 + normal(2, 100_000)[1])
    tracemalloc.start()
    table["auc"] = auc_values(table["x"], table["y"] > 5)
    found = [mean(table, "auc"), ratio(table, "x", "y"), correlation(table, "x", "y")]
    found += [median(table, "x"), gap(table, "x", "y")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6 and all(estimate.low < estimate.high for estimate in found)


@pytest.mark.parametrize(
    "case",
    [
        "Mean, all of it between clusters",
        "Mean, real surprisals",
        "Mean, 5 sets that vary three times as much",
        "Effect within items, real surprisals",
        "Effect between items, real surprisals",
        "Ratio",
        "Accuracy of 0.9",
        "Correlation of 0",
        "AUC of 0.9",
    ],
)
def test_intervals_hold_their_level_on_six_unequal_clusters(case):
    # With 300 trials, a true rate of 5% passes 8% for one seed in a hundred.
    sizes = simulation.DESIGNS["6 of 1 to 8"]
    assert simulation.miss_rate(simulation.CASES[case], sizes, 300) <= 0.08
