"""Main effects and interactions of a factorial design, with intervals over items."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gardenpath.stats.intervals import FEWEST_CLUSTERS, Estimate, students_t, varies

Cell = tuple[str, ...]  # a level of each factor


def factorial_effects(
    regions: pd.DataFrame, levels: pd.DataFrame, column: str = "surprisal"
) -> pd.DataFrame:
    """Each `term`'s `value` in each `region`, its t test, and how many `items` it rests on.

    `regions` is from `labelled_regions`, and `levels` is the sentences'. An effect is a later
    level minus the first, averaged over the other factors; an interaction is a difference of such
    differences. An item that lacks one of a term's cells is left out of that term.

    The 95% interval from `low` to `high` leaves out zero when `p` is below 0.05. `p_holm` is
    adjusted by Holm's method for all the tests in the table. A term has no test if it has fewer
    than five items in a group, or is the same in every item.
    """
    order = [list(levels[factor].unique()) for factor in levels]
    cells = list(levels.itertuples(index=False, name=None))
    table = regions.assign(cell=[cells[n] for n in regions["sentence_index"]])
    # A factor that no item varies in divides the items into groups.
    by_item = table.groupby("cluster")["cell"].agg(set)
    between = [
        n for n in range(len(order)) if all(len({c[n] for c in own}) == 1 for own in by_item)
    ]
    rows = []
    means = table.groupby(["region", "cluster", "cell"])[column].mean().unstack()
    by_region = dict(list(means.groupby("region")))
    for region in table["region"].unique():
        wide = by_region[region].dropna(axis=1, how="all")  # [items, cells]
        for name, chosen in _terms(list(map(str, levels)), order):
            weights = _weights(chosen, order, set(wide.columns))
            groups = _by_item(wide, weights, between)
            estimate, p = _t_test(groups)
            rows.append((region, name, *estimate, sum(map(len, groups)), p))
    effects = pd.DataFrame(rows, columns=["region", "term", *Estimate._fields, "items", "p"])
    return effects.assign(p_holm=_holm(effects["p"]))


def _terms(factors: list[str], order: list[list[str]]) -> Iterator[tuple[str, dict[int, str]]]:
    """Each term's name, and the level that it sets against the first in each of its factors."""
    for size in range(1, len(factors) + 1):
        for places in combinations(range(len(factors)), size):
            for later in product(*(order[n][1:] for n in places)):
                chosen = dict(zip(places, later, strict=True))
                names = (
                    factors[n] if len(order[n]) == 2 else f"{factors[n]}[{level}]"
                    for n, level in chosen.items()
                )
                yield ":".join(names), chosen


def _weights(chosen: Mapping[int, str], order: list[list[str]], present: set) -> dict[Cell, float]:
    """A term as a weighted sum of cells, over the other factors' settings that have all of it."""
    settings = [[None] if n in chosen else levels for n, levels in enumerate(order)]
    strata = []
    for setting in product(*settings):
        options = [
            [(order[n][0], -1), (chosen[n], 1)] if level is None else [(level, 1)]
            for n, level in enumerate(setting)
        ]
        signs = {
            tuple(level for level, _ in cell): np.prod([sign for _, sign in cell])
            for cell in product(*options)
        }
        if set(signs) <= present:
            strata.append(signs)
    return {cell: float(sign) / len(strata) for signs in strata for cell, sign in signs.items()}


def _by_item(
    wide: pd.DataFrame, weights: Mapping[Cell, float], between: list[int]
) -> list[np.ndarray]:
    """For each group of items, each complete item's part of a term. None if a group is empty."""
    groups: dict[Cell, list[int]] = {}
    for cell in weights:
        groups.setdefault(tuple(cell[n] for n in between), []).append(list(wide).index(cell))
    column_weights = np.array([weights.get(cell, 0) for cell in wide.columns])  # type: ignore[call-overload]
    sums = [wide.to_numpy(float)[:, own] @ column_weights[own] for own in groups.values()]
    sums = [each[~np.isnan(each)] for each in sums]
    return sums if all(map(len, sums)) else []


def _t_test(groups: list[np.ndarray]) -> tuple[Estimate, float]:
    """The sum of the groups' means, and its p value: Student's for one group, else Welch's."""
    value = float(sum(each.mean() for each in groups)) if groups else np.nan
    untested = Estimate(value, np.nan, np.nan), np.nan
    sizes = np.array([len(each) for each in groups])
    if min(sizes, default=0) < FEWEST_CLUSTERS:
        return untested
    variances = np.array([each.var(ddof=1) for each in groups]) / sizes
    error = float(np.sqrt(variances.sum()))
    if not varies(value, error):
        return untested
    df = error**4 / np.sum(variances**2 / (sizes - 1))
    reach = students_t(df) * error
    return Estimate(value, value - reach, value + reach), float(2 * stdtr(df, -abs(value) / error))


def _holm(p: pd.Series) -> pd.Series:
    """The smallest of n values times n, the next times n − 1, and so on, kept in order."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
