"""Seeded 95% bootstrap intervals that resample clusters, since items share verbs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

RESAMPLES = 4_000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        """A count or another quantity with no sampling error to report."""
        return cls(float(value), float(value), float(value))

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or "+.2f") for number in self)
        return value if self.low == self.high else f"{value} [{low}, {high}]"


@lru_cache(maxsize=8)
def _resamples(clusters: int) -> np.ndarray:
    """How often each resample draws each cluster: [resamples, clusters]."""
    return np.random.default_rng(0).multinomial(clusters, [1 / clusters] * clusters, RESAMPLES)


def bootstrap(table: pd.DataFrame, columns: Sequence[str], statistic: Callable) -> Estimate:
    """A statistic of the columns' means, paired by row. One cluster gives no interval."""
    if table.empty:
        return Estimate.exact(np.nan)
    grouped = table.groupby("cluster")[list(columns)]
    sums, sizes = grouped.sum(skipna=False).to_numpy(float), grouped.size().to_numpy()
    weights = _resamples(len(sums))
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(*(sums.sum(0) / sizes.sum())))
        if len(sums) < 2:
            return Estimate(value, np.nan, np.nan)
        means = weights @ sums / (weights @ sizes)[:, None]  # [resamples, columns]
        low, high = np.quantile(statistic(*means.T), [0.025, 0.975])
    return Estimate(value, float(low), float(high))


def mean(table: pd.DataFrame, column: str) -> Estimate:
    return bootstrap(table, [column], lambda average: average)


def gap(table: pd.DataFrame, first: str, second: str) -> Estimate:
    return bootstrap(table, [first, second], np.subtract)


def ratio(table: pd.DataFrame, numerator: str, denominator: str) -> Estimate:
    return bootstrap(table, [numerator, denominator], np.divide)


def summarize(table: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """The mean of a column with its interval, for each group."""
    groups = table.groupby(by, sort=False)
    rows: list[tuple[Any, ...]] = [(*key, *mean(group, column)) for key, group in groups]
    return pd.DataFrame(rows, columns=[*by, *Estimate._fields])


def side_by_side(table: pd.DataFrame, across: str, column: str) -> pd.DataFrame:
    """One row an item and one column per value of `across`, for paired comparisons."""
    keys = ["condition", "item", "cluster"]
    wide = table.pivot_table(column, keys, across, sort=False)
    return wide.rename_axis(columns=None).reset_index()
