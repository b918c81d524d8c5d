"""95% intervals that cover both the choice of items and the choice of dictionaries.

Items share verbs, so a seeded bootstrap resamples whole clusters. Where a table has several
values of `repeat`, there are too few to resample: they get Student's t interval, and the two
half-widths are added in quadrature (the method of variance estimates recovery).
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

RESAMPLES = 4_000
FEWEST_CLUSTERS = 5  # with fewer, resampling cannot tell chance from an effect


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        """A count or another quantity with no sampling error to report."""
        return cls(float(value), float(value), float(value))

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or "+.2f").replace("-", "−") for number in self)
        if np.isnan(self.value):
            return "undefined"
        if np.isnan(self.low) or np.isnan(self.high):
            return f"{value} (no interval)"
        return value if self.low == self.high else f"{value} [{low}, {high}]"


@lru_cache(maxsize=8)
def resamples(clusters: int) -> np.ndarray:
    """How often each resample draws each cluster: [resamples, clusters]."""
    return np.random.default_rng(0).multinomial(clusters, [1 / clusters] * clusters, RESAMPLES)


def by_set(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each set of dictionaries, or of each probe seed."""
    if "repeat" not in table or table.empty:
        return [table]
    return [rows for _, rows in table.groupby("repeat", dropna=False)]


def across_sets(values: Sequence[float]) -> Estimate:
    """The mean of one number from each set, with Student's interval if there are several."""
    value = float(np.mean(values))
    if len(values) < 2:
        return Estimate.exact(value)
    reach = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / np.sqrt(len(values))
    return Estimate(value, float(value - reach), float(value + reach))


def per_set(table: pd.DataFrame, statistic: Callable[[pd.DataFrame], float]) -> Estimate:
    """For counts and shares, which have no interval over items."""
    return across_sets([statistic(rows) for rows in by_set(table)])


def bootstrap(table: pd.DataFrame, columns: Sequence[str], statistic: Callable) -> Estimate:
    """A statistic of the columns' means, paired by row, and averaged over sets.

    Too few clusters give no interval.
    """
    if table.empty:
        return Estimate.exact(np.nan)
    clusters = table.groupby("cluster").size().index
    weights, values, resampled = resamples(len(clusters)), [], []
    with np.errstate(divide="ignore", invalid="ignore"):
        for rows in by_set(table):
            grouped = rows.groupby("cluster")[list(columns)]
            sums = grouped.sum(skipna=False).reindex(clusters, fill_value=0).to_numpy(float)
            sizes = grouped.size().reindex(clusters, fill_value=0).to_numpy()
            values.append(statistic(*(sums.sum(0) / sizes.sum())))
            means = weights @ sums / (weights @ sizes)[:, None]  # [resamples, columns]
            resampled.append(statistic(*means.T))
        value, _, top = across_sets(values)
        if len(clusters) < FEWEST_CLUSTERS:
            return Estimate(value, np.nan, np.nan)
        low, high = np.quantile(np.mean(resampled, axis=0), [0.025, 0.975])
    if len(values) > 1:
        low = value - np.hypot(value - low, top - value)
        high = value + np.hypot(high - value, top - value)
    return Estimate(value, float(low), float(high))


def mean(table: pd.DataFrame, column: str) -> Estimate:
    """A column's mean, with a 95% interval over `cluster` and any `repeat`."""
    return bootstrap(table, [column], lambda average: average)


def median(table: pd.DataFrame, column: str) -> Estimate:
    """For a table with one row a cluster."""
    values = np.sort(table[column].to_numpy(float))
    if len(values) < FEWEST_CLUSTERS:
        return Estimate(float(table[column].median()), np.nan, np.nan)
    middles = (resamples(len(values)).cumsum(1) >= len(values) / 2).argmax(1)
    return Estimate(
        float(np.median(values)), *map(float, np.quantile(values[middles], [0.025, 0.975]))
    )


def gap(table: pd.DataFrame, first: str, second: str) -> Estimate:
    return bootstrap(table, [first, second], np.subtract)


def ratio(table: pd.DataFrame, numerator: str, denominator: str) -> Estimate:
    return bootstrap(table, [numerator, denominator], np.divide)


def correlation(table: pd.DataFrame, x: str, y: str, given: str | None = None) -> Estimate:
    """Pearson's r, or the partial correlation once a third column is `given`."""
    values = table[[x, y, given or y]].to_numpy(float)
    products = (values[:, :, None] * values[:, None]).reshape(len(values), 9)
    moments = pd.DataFrame(np.hstack([values, products])).rename(columns=str)

    def statistic(*means: np.ndarray) -> np.ndarray:
        def covariance(i: int, j: int) -> np.ndarray:
            return means[3 + 3 * i + j] - means[i] * means[j]

        def r(i: int, j: int) -> np.ndarray:
            return covariance(i, j) / np.sqrt(covariance(i, i) * covariance(j, j))

        if given is None:
            return r(0, 1)
        return (r(0, 1) - r(0, 2) * r(1, 2)) / np.sqrt((1 - r(0, 2) ** 2) * (1 - r(1, 2) ** 2))

    keys = table.filter(["cluster", "repeat"]).reset_index(drop=True)
    return bootstrap(moments.join(keys), list(moments), statistic)


def summarize(
    table: pd.DataFrame, column: str, by: list[str], over: str | None = None
) -> pd.DataFrame:
    """For each group, a column's mean with its interval, or its ratio `over` another's.

    With several sets, `sets` lists each one's own value.
    """
    rows: list[tuple[Any, ...]] = []
    for key, group in table.groupby(by, sort=False):
        estimate = ratio(group, column, over) if over else mean(group, column)
        sets = [own[column].mean() / (own[over].mean() if over else 1) for own in by_set(group)]
        rows.append((*key, *estimate, list(map(float, sets))))
    summary = pd.DataFrame(rows, columns=[*by, *Estimate._fields, "sets"])
    return summary if len(by_set(table)) > 1 else summary.drop(columns="sets")


def side_by_side(table: pd.DataFrame, across: str, column: str) -> pd.DataFrame:
    """One row an item and set, and one column per value of `across`, for paired comparisons."""
    keys = list(table.filter(["condition", "item", "cluster", "repeat"]))
    wide = table.pivot_table(column, keys, across, sort=False)
    return wide.rename_axis(columns=None).reset_index()


def auc_values(scores: pd.Series, positive: pd.Series) -> pd.Series:
    """One number a case. Their mean is the AUC, and resampling them gives its interval.

    These are DeLong's components: the AUC, plus how far the case's own share of wins pulls on it.
    Ties count half. With only one class they are missing.
    """
    values, is_positive = scores.to_numpy(float), positive.to_numpy(bool)
    result = np.full(len(values), np.nan)
    if is_positive.any() and not is_positive.all():
        leads = values[is_positive, None] - values[~is_positive]  # [positives, negatives]
        wins = (np.sign(leads) + 1) / 2
        auc = wins.mean()
        for members, shares in ((is_positive, wins.mean(1)), (~is_positive, wins.mean(0))):
            result[members] = auc + (shares - auc) / members.mean()
    return pd.Series(result, scores.index)
