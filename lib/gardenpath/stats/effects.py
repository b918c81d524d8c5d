"""A factorial design's cell means, terms and simple effects, with intervals over items.

Each function takes `scores`, with a `cluster` for each row, and `levels`, with a column for each
factor. The scores are either `labelled_regions`, whose results are by `region`, or have one row
for each row of `levels`, as those of minimal pairs do.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gardenpath.runs.own_columns import beside_own
from gardenpath.stats.intervals import (
    FEWEST_CLUSTERS,
    Estimate,
    students_t,
    summarize,
    varies,
)

ALPHA = 0.05  # for a p value that is adjusted over all terms and regions

Cell = tuple[str, ...]  # a level of each factor
Levels = list[list[str]]  # each factor's, in order of first appearance
# What names a test, the level that it sets against the first in some factors, and the levels of
# the others that it averages over.
Contrast = tuple[dict[str, str], dict[int, str], Levels]


def cell_name(factors: Iterable[str], levels: Iterable[str]) -> str:
    return ", ".join(f"{factor} = {level}" for factor, level in zip(factors, levels, strict=True))


def cell_means(
    scores: pd.DataFrame, levels: pd.DataFrame, column: str = "surprisal"
) -> pd.DataFrame:
    """Each `cell`'s levels, and in each `region` its mean `value`, 95% interval and `items`."""
    table = _with_cells(scores, levels).dropna(subset=column)
    keys = list(table.filter(["region", "cell"]))
    counts = table.groupby(keys, sort=False)["item" if "item" in table else "cluster"].nunique()
    means = summarize(table, column, keys)
    own = pd.DataFrame(list(means["cell"]), columns=levels.columns)
    names = [cell_name(levels.columns, cell) for cell in means["cell"]]
    return beside_own(own, means.assign(cell=names, items=counts.to_numpy()))


def factorial_effects(
    regions: pd.DataFrame, levels: pd.DataFrame, column: str = "surprisal"
) -> pd.DataFrame:
    """Each `term`'s `value` in each `region`, its t test, and how many `items` it rests on.

    `regions` is from `labelled_regions`, and `levels` is the sentences'. For minimal pairs, give
    their scores, `levels_of` them and the column "m". An effect is a later level minus the first,
    averaged over the other factors; an interaction is a difference of such differences. An item
    that lacks one of a term's cells is left out of that term.

    The 95% interval from `low` to `high` leaves out zero when `p` is below 0.05. `p_holm` is
    adjusted by Holm's method for all the tests in the table. A term has no test if it has fewer
    than five items in a group, or is the same in every item.
    """
    return _tested(regions, levels, column, _terms)


def simple_effects(
    scores: pd.DataFrame, levels: pd.DataFrame, column: str = "surprisal"
) -> pd.DataFrame:
    """Each factor's effect `at` each setting of the others, tested as in `factorial_effects`."""
    return _tested(scores, levels, column, _simple_terms)


def _with_cells(scores: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    cells = list(levels.itertuples(index=False, name=None))
    if "sentence_index" in scores:
        cells = [cells[n] for n in scores["sentence_index"]]
    return scores.assign(cell=cells)


def _tested(
    scores: pd.DataFrame,
    levels: pd.DataFrame,
    column: str,
    contrasts: Callable[[list[str], Levels], Iterator[Contrast]],
) -> pd.DataFrame:
    order = [list(levels[factor].unique()) for factor in levels]
    table = _with_cells(scores, levels).assign(region=scores.get("region", ""))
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
        for names, chosen, over in contrasts(list(map(str, levels)), order):
            groups = _by_item(wide, _weights(chosen, over, set(wide.columns)), between)
            estimate, p = _t_test(groups)
            tested = estimate._asdict() | {"items": sum(map(len, groups)), "p": p}
            rows.append({"region": region} | names | tested)
    effects = pd.DataFrame(rows).drop(columns=[] if "region" in scores else "region")
    return effects.assign(p_holm=_holm(effects["p"]))


def _terms(factors: list[str], order: Levels) -> Iterator[Contrast]:
    for size in range(1, len(factors) + 1):
        for places in combinations(range(len(factors)), size):
            for later in product(*(order[n][1:] for n in places)):
                chosen = dict(zip(places, later, strict=True))
                names = (
                    factors[n] if len(order[n]) == 2 else f"{factors[n]}[{level}]"
                    for n, level in chosen.items()
                )
                yield {"term": ":".join(names)}, chosen, order


def _simple_terms(factors: list[str], order: Levels) -> Iterator[Contrast]:
    for names, chosen, _ in _terms(factors, order):
        if len(chosen) == 1:
            others = [n for n in range(len(factors)) if n not in chosen]
            for setting in product(*(order[n] for n in others)):
                fixed = dict(zip(others, setting, strict=True))
                over = [[fixed[n]] if n in fixed else own for n, own in enumerate(order)]
                yield names | {"at": cell_name((factors[n] for n in others), setting)}, chosen, over


def _weights(chosen: Mapping[int, str], order: Levels, present: set) -> dict[Cell, float]:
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
