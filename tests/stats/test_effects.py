from itertools import product

import numpy as np
import pandas as pd
import pytest
from gardenpath.stats.effects import factorial_effects
from gardenpath.stats.intervals import mean
from scipy import stats


def design(cell_mean, noise=0.0, items=12, **levels):
    """Items differ widely, so only a comparison within them can find small effects."""
    generator = np.random.default_rng(0)
    table = pd.DataFrame(product(range(items), *levels.values()), columns=["cluster", *levels])
    means = [cell_mean(*cell) for cell in table[list(levels)].to_numpy()]
    return table.assign(
        surprisal=10.0 * table["cluster"] + generator.normal(means, noise), region="1"
    )


def effects(table, *factors):
    regions = table.assign(sentence_index=range(len(table)))
    return factorial_effects(regions, table[list(factors)]).set_index("term")


def two_by_two(a, b):
    return {"zy": 0, "zx": 1, "wy": 2, "wx": 7}[a + b]


def test_an_effect_is_the_second_level_minus_the_first_with_a_paired_interval():
    table = design(two_by_two, noise=0.3, a="zw", b="yx")
    wide = table.assign(cell=table["a"] + table["b"]).pivot(
        index="cluster", columns="cell", values="surprisal"
    )
    plain = {
        "a": "(wy + wx - zy - zx) / 2",
        "b": "(zx + wx - zy - wy) / 2",
        "a:b": "wx - wy - zx + zy",
    }
    found = effects(table, "a", "b")
    assert list(found.index) == list(plain)
    for term, formula in plain.items():
        expected = mean(wide.eval(f"term = {formula}").reset_index(), "term")
        assert list(found.loc[term, ["value", "low", "high"]]) == pytest.approx(expected)


def test_three_factors_and_three_levels():
    def cell_mean(a, b, c):
        return "lmh".index(a) ** 2 + 8 * (a + b + c == "hqs")

    found = effects(design(cell_mean, a="lmh", b="pq", c="rs"), "a", "b", "c")["value"]
    assert len(found) == 11
    assert list(found[["a[m]", "a[h]", "b", "a[h]:b", "a[m]:b:c", "a[h]:b:c"]]) == pytest.approx(
        [1, 6, 4 / 3, 4, 0, 8]
    )


def test_an_item_with_a_missing_cell_is_left_out_and_biases_nothing():
    found = effects(design(two_by_two, a="zw", b="yx").iloc[:-1], "a", "b")
    assert list(found["value"]) == pytest.approx([4, 3, 4]) and set(found["items"]) == {11}


def test_a_cell_that_the_design_lacks_leaves_the_terms_that_do_not_need_it():
    found = effects(design(two_by_two, a="zw", b="yx").query("a + b != 'wx'"), "a", "b")
    assert list(found["value"]) == pytest.approx([2, 1, np.nan], nan_ok=True)


def test_a_factor_may_vary_between_items():
    table = design(two_by_two, a="zw", b="yx").query("(cluster < 5) == (a == 'z')")
    found = effects(table, "a", "b")
    assert list(found["value"]) == pytest.approx([64, 3, 4])
    by_item = table.groupby(["a", "cluster"])["surprisal"].mean()
    welch = stats.ttest_ind(by_item["w"], by_item["z"], equal_var=False)
    expected = [*welch.confidence_interval(), welch.pvalue]
    assert list(found.loc["a", ["low", "high", "p"]]) == pytest.approx(expected)


def test_p_is_a_paired_t_tests_and_holm_adjusts_it_over_all_terms_and_regions():
    table = design(lambda a, b: 0.0, a="zw", b="yx").assign(sentence_index=range(48))
    noise = np.random.default_rng(0).normal(size=(4, 48))
    regions = pd.concat(
        table.assign(region=str(n), m=n * (noise[n] + 0.6 * n * (table["a"] == "w")))
        for n in range(4)
    )
    found = factorial_effects(regions, table[["a", "b"]], "m")
    by_item = regions.query("region == '3'").pivot_table("m", "cluster", "a")
    last = found.query("region == '3' and term == 'a'").iloc[0]
    assert last["p"] == pytest.approx(stats.ttest_rel(by_item["w"], by_item["z"]).pvalue)
    # The first region is the same under every condition, so it has no test and costs the rest none.
    assert found[["low", "high", "p", "p_holm"]][:3].isna().all(axis=None)
    tested = found[3:]
    assert list(tested["p"] < 0.05) == list((tested["low"] > 0) | (tested["high"] < 0))
    p = sorted(tested["p"])
    holm = [min(max((9 - n) * p[n] for n in range(p.index(own) + 1)), 1) for own in tested["p"]]
    assert list(tested["p_holm"]) == pytest.approx(holm) and min(holm) < 0.05


def test_too_few_items_give_no_interval():
    found = effects(design(lambda a: a == "w", items=4, a="zw"), "a")
    assert found.loc["a", "value"] == pytest.approx(1) and np.isnan(found.loc["a", "low"])
