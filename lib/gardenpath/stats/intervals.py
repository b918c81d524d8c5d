"""95% intervals that cover both the choice of items and the choice of dictionaries.

Items share verbs, so the error over items comes from a jackknife that leaves out one cluster at a
time. Where a table has several values of `repeat`, they get Student's t interval, and the two
half-widths are added in quadrature (the method of variance estimates recovery).
"""

from collections.abc import Callable, Sequence
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr, betaincinv, stdtrit

FEWEST_CLUSTERS = 5  # with fewer, too much rests on their being normal
TAIL = 0.025

Limits = tuple[float, float]  # the least and the most that a quantity can be
ANY, POSITIVE, PROPORTION, SIGNED_UNIT = (-inf, inf), (0.0, inf), (0.0, 1.0), (-1.0, 1.0)
_COLUMNS_WITH_LIMITS = {
    PROPORTION: {"p", "p_gp", "p_non_gp", "p_yes", "p_no", "mass", "share", "correct"},
    SIGNED_UNIT: {"delta_p", "lean", "balance"},
    POSITIVE: {"surprisal", "activation", "count", "kl"},
}
_AUC = "auc"  # the column of `auc_values`, whose mean has limits although its rows have none


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        """A lone value, such as one set's count. It is judged as it stands, and reported with no
        interval. No estimated interval has equal bounds."""
        return cls(float(value), float(value), float(value))

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or "+.2f").replace("-", "−") for number in self)
        if np.isnan(self.value):
            return "undefined"
        if np.isnan(self.low) or np.isnan(self.high):
            return f"{value} (no interval)"
        if (self.low, self.high) == ANY:
            return f"{value} (unbounded)"
        high = "∞" if self.high == inf else high
        return value if self.low == self.high else f"{value} [{low}, {high}]"


def students_t(df: float) -> float:
    """How many standard errors an interval reaches to each side."""
    return float(stdtrit(df, 1 - TAIL))


def varies(value: float, error: float) -> bool:
    """Whether a standard error is more than rounding. Equal values give no estimate of it."""
    return bool(error > 1e-10 * abs(value) + 1e-15)


def _unseen(value: float, count: float, limits: Limits) -> Limits:
    """Where the mean may lie if `count` draws all gave one value: a share of others may have been
    missed, and those may lie at either limit."""
    if not np.isfinite(limits).all():
        return nan, nan
    missed = 1 - TAIL ** (1 / count)
    return value - missed * (value - limits[0]), value + missed * (limits[1] - value)


def _clopper_pearson(share: float, trials: float) -> Limits:
    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1
    return float(low), float(high)


def _widest(*intervals: Limits) -> Limits:
    lows, highs = zip(*intervals, strict=True)
    return float(np.min(lows)), float(np.max(highs))


def _estimate(value: float, bounds: Limits, limits: Limits) -> Estimate:
    return Estimate(float(value), *map(float, np.clip(bounds, *limits)))


# Over sets of dictionaries


def by_set(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each set of dictionaries, or of each probe seed."""
    if "repeat" not in table or table.empty:
        return [table]
    return [rows for _, rows in table.groupby("repeat", dropna=False)]


def _reach(values: Sequence[float] | np.ndarray) -> float:
    """The half-width of Student's interval for one number from each set."""
    if len(values) < 2:
        return 0
    return students_t(len(values) - 1) * np.std(values, ddof=1) / np.sqrt(len(values))


def across_sets(values: Sequence[float], limits: Limits = ANY) -> Estimate:
    """The mean of one number from each set, with Student's interval if there are several."""
    value, reach = float(np.mean(values)), _reach(values)
    if len(values) < 2:
        return Estimate.exact(value)
    if not varies(value, reach):
        return Estimate(value, *_unseen(value, len(values), limits))
    return _estimate(value, (value - reach, value + reach), limits)


def per_set(
    table: pd.DataFrame, statistic: Callable[[pd.DataFrame], float], limits: Limits = ANY
) -> Estimate:
    """For what has no interval over items, such as a circuit's size."""
    return across_sets([statistic(rows) for rows in by_set(table)], limits)


def share_per_set(table: pd.DataFrame, meets: Callable[[pd.DataFrame], pd.Series]) -> Estimate:
    """The share of each set's cases, such as draws or features, for which `meets` is true.

    A few sets often agree by chance, so the interval is at least the binomial one of all cases.
    """
    met = [meets(rows).astype(float) for rows in by_set(table)]
    shares = [own.mean() for own in met]
    value, reach = float(np.mean(shares)), _reach(shares)
    if len(met) < 2 or np.isnan(value):
        return Estimate.exact(value)
    binomial = _clopper_pearson(value, sum(map(len, met)))
    return _estimate(value, _widest(binomial, (value - reach, value + reach)), PROPORTION)


# Over clusters of items, and sets


class _Means:
    """Some columns' means in each set, with every cluster and without each in turn."""

    def __init__(self, table: pd.DataFrame, *columns: np.ndarray) -> None:
        keys = table["cluster"], table.get("repeat", np.zeros(len(table)))
        cluster, repeat = (pd.factorize(key, use_na_sentinel=False)[0] for key in keys)
        sets, self.clusters = repeat.max() + 1, cluster.max() + 1

        def summed(column: np.ndarray | None) -> np.ndarray:  # [sets, clusters]
            places = repeat * self.clusters + cluster
            return np.bincount(places, column, sets * self.clusters).reshape(sets, -1)

        sizes, sums = summed(None), np.array([summed(column) for column in columns])
        rows, totals = sizes.sum(-1, keepdims=True), sums.sum(-1, keepdims=True)
        self.whole = totals / rows  # [columns, sets, 1]
        self.without = (totals - sums) / (rows - sizes)  # [columns, sets, clusters]
        self.rows = float(rows.mean())
        self.weights = (sizes / rows).mean(0)  # [clusters]
        # Unequal clusters are worth fewer equal ones (Kish's effective number).
        self.effective = float(1 / np.sum(self.weights**2))
        self.df = self.clusters - 1

    def errors(self, shifts: np.ndarray) -> np.ndarray:
        """From how far leaving out each cluster moves a statistic, terms whose squares sum to its
        variance. For the mean of equal clusters, that is Student's.

        Each cluster's own value counts as equally noisy, as if its items were copies. Weighing them
        by size, as the usual jackknife does, fails when the few large ones agree by chance.
        """
        own = shifts * (1 - self.weights) / self.weights
        return (own - own.mean()) / np.sqrt(self.effective * self.df)

    def spread(self, statistic: Callable) -> tuple[np.ndarray, float]:
        """A statistic's value in each set, and the standard error over items of their mean."""
        values = statistic(*self.whole)  # [sets, 1]
        shifts = (statistic(*self.without) - values).mean(0)
        return values[:, 0], float(np.linalg.norm(self.errors(shifts)))

    def estimate(self, values: np.ndarray, over_items: Limits, limits: Limits) -> Estimate:
        """The mean of each set's value, with the sets' error added to that over items."""
        value = float(values.mean())
        if self.clusters < FEWEST_CLUSTERS or not np.isfinite(value):
            return Estimate(value, nan, nan)
        below, above = np.hypot(np.subtract(over_items, value), _reach(values))
        return _estimate(value, (value - below, value + above), limits)


_NOTHING = Estimate.exact(nan)
_quietly = np.errstate(divide="ignore", invalid="ignore")  # what is undefined comes out as nan


def _numbers(table: pd.DataFrame, column: str | tuple[str, str]) -> np.ndarray:
    if isinstance(column, tuple):
        return _numbers(table, column[0]) - _numbers(table, column[1])
    return table[column].to_numpy(float, na_value=nan)


def _is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _measure(table: pd.DataFrame, column: str) -> str:
    """What a column holds. `side_by_side` renames it, and notes what it was."""
    return table.attrs.get("measures", {}).get(column, column)


def limits_of(table: pd.DataFrame, column: str) -> Limits:
    """What a column's mean must lie within, if it is one of our measures or holds yes and no."""
    if (measure := _measure(table, column)) == _AUC:
        return PROPORTION
    values = _numbers(table, column)
    values = values[~np.isnan(values)]
    for (low, high), names in _COLUMNS_WITH_LIMITS.items():
        if measure in names and ((low <= values) & (values <= high)).all():
            return low, high
    is_zero_of_any_unit = table[column].dtype.kind != "b" and not values.any()
    return PROPORTION if _is_binary(values) and not is_zero_of_any_unit else ANY


def _students(means: _Means, value: float, error: float, limits: Limits) -> Limits:
    if not varies(value, error):
        return _unseen(value, means.effective, limits)
    if error > 1e10 * (1 + abs(value)):  # without one cluster, it divides by rounding alone
        return ANY
    reach = students_t(means.df) * error
    return value - reach, value + reach


def _proportion(means: _Means, share: float, error: float, trials: float) -> Limits:
    """Korn and Graubard's interval: Clopper and Pearson's, for as many independent trials as would
    give this standard error. `trials` is the most that the data could be worth."""
    share = float(np.clip(share, 0, 1))
    if not varies(share, error):
        return _unseen(share, means.effective, PROPORTION)
    few_clusters = students_t(trials - 1) / students_t(means.df)
    bounds = _clopper_pearson(share, min(share * (1 - share) * (few_clusters / error) ** 2, trials))
    # With few outcomes to a cluster, the clusters may agree by chance.
    return _widest(bounds, _unseen(share, means.effective, PROPORTION)) if trials < inf else bounds


@_quietly
def jackknife(
    table: pd.DataFrame, columns: Sequence[str], statistic: Callable, limits: Limits = ANY
) -> Estimate:
    """A smooth statistic of the columns' means, paired by row, and averaged over sets.

    For one mean over another, `ratio` is more exact.
    """
    if table.empty:
        return _NOTHING
    means = _Means(table, *(_numbers(table, column) for column in columns))
    values, error = means.spread(statistic)
    return means.estimate(values, _students(means, values.mean(), error, limits), limits)


@_quietly
def mean(table: pd.DataFrame, column: str, limits: Limits | None = None) -> Estimate:
    """A column's mean, with a 95% interval over `cluster` and any `repeat`.

    The interval stays within `limits`. They are known for the library's own columns, such as
    `delta_p`, and for a column of yes and no. There is no interval for fewer than five clusters,
    nor for equal values with no limits.
    """
    if table.empty:
        return _NOTHING
    limits = limits or limits_of(table, column)
    if limits != PROPORTION:
        return jackknife(table, [column], np.positive, limits)
    numbers = _numbers(table, column)
    means = _Means(table, numbers)
    values, error = means.spread(np.positive)
    is_auc = _measure(table, column) == _AUC
    trials = means.rows if is_auc or _is_binary(numbers) else inf
    bounds = _proportion(means, values.mean(), error, trials)
    if is_auc:  # a comparison takes two cases, so there are half as many to agree by chance
        bounds = _widest(bounds, _unseen(values.mean(), means.rows / 2, limits))
    return means.estimate(values, bounds, limits)


@_quietly
def gap(table: pd.DataFrame, first: str, second: str, limits: Limits | None = None) -> Estimate:
    """The mean of `first` minus `second`, paired by row. `limits` are those of either column."""
    if table.empty:
        return _NOTHING
    low, high = limits or _widest(limits_of(table, first), limits_of(table, second))
    limits = (low - high, high - low)
    a, b = _numbers(table, first), _numbers(table, second)
    means = _Means(table, a - b, a > b, a < b)
    values, error = means.spread(lambda difference, *_: difference)
    value = values.mean()
    if (low, high) != PROPORTION or not (_is_binary(a) and _is_binary(b)):
        return means.estimate(values, _students(means, value, error, limits), limits)
    # Few answers may change, so gains and losses each get the interval of a proportion.
    gains, gain_error = means.spread(lambda _, gained, lost: gained)
    losses, loss_error = means.spread(lambda _, gained, lost: lost)
    up = np.abs(_proportion(means, gains.mean(), gain_error, means.rows) - gains.mean())
    down = np.abs(_proportion(means, losses.mean(), loss_error, means.rows) - losses.mean())[::-1]
    covariance = (gain_error**2 + loss_error**2 - error**2) / 2
    both_vary = varies(1, gain_error) and varies(1, loss_error)
    r = min(covariance / (gain_error * loss_error), 0) if both_vary else 0
    below, above = np.sqrt(up**2 + down**2 - 2 * r * up * down)
    return means.estimate(values, (value - below, value + above), limits)


@_quietly
def ratio(
    table: pd.DataFrame,
    numerator: str | tuple[str, str],
    denominator: str | tuple[str, str],
    limits: Limits | None = None,
) -> Estimate:
    """One column's mean over another's. A pair of columns stands for the first minus the second.

    The interval is Fieller's: the ratios r for which numerator − r × denominator may have a mean of
    zero. It is unbounded if the denominator's may. `limits` are the ratio's own, and are known
    for a ratio of two of the library's probabilities or surprisals.
    """
    if table.empty:
        return _NOTHING
    if limits is None:
        columns = (numerator, denominator)
        is_positive = all(isinstance(c, str) and limits_of(table, c)[0] == 0 for c in columns)
        limits = POSITIVE if is_positive else ANY
    means = _Means(table, _numbers(table, numerator), _numbers(table, denominator))
    values = np.divide(*means.whole)[:, 0]
    value = values.mean()
    # In units of each set's denominator, what each cluster adds to the error of the denominator,
    # and of the numerator beyond what the denominator explains.
    shifts = (means.without - means.whole) / means.whole[1]
    rest, scale = (
        means.errors(own.mean(0)) for own in (shifts[0] - values[:, None] * shifts[1], shifts[1])
    )
    if not varies(value, float(np.linalg.norm(rest))):
        return means.estimate(values, _unseen(value, means.effective, limits), limits)
    # value + x is in the interval if a x² + 2 b x − c ≤ 0.
    t_squared = students_t(means.df) ** 2
    a, b, c = 1 - t_squared * scale @ scale, t_squared * rest @ scale, t_squared * rest @ rest
    low, high = value + np.sort((-b + np.array([-1, 1]) * np.sqrt(b**2 + a * c)) / a)
    if a <= 0:  # the interval is then all but what lies between the roots, if there are any
        low, high = (high if low < limits[0] < high <= value else -inf), inf
    return means.estimate(values, (low, high), limits)


@_quietly
def correlation(table: pd.DataFrame, x: str, y: str, given: str | None = None) -> Estimate:
    """Pearson's r, or the partial correlation once a third column is `given`.

    The interval is taken on Fisher's z, and is at least that of independent, normal rows.
    """
    if table.empty:
        return _NOTHING
    sets = by_set(table)
    a, b = (np.concatenate([_residuals(rows, name, given) for rows in sets]) for name in (x, y))
    means = _Means(pd.concat(sets), a, b, a * a, b * b, a * b)

    def r(a: Any, b: Any, aa: Any, bb: Any, ab: Any) -> np.ndarray:
        return np.clip((ab - a * b) / np.sqrt((aa - a * a) * (bb - b * b)), -1, 1)

    values = r(*means.whole)[:, 0]
    z, covariates = np.arctanh(values.mean()), int(given is not None)
    error = np.linalg.norm(means.errors(np.arctanh(r(*means.without).mean(0)) - z))
    least = students_t(inf) / np.sqrt(means.rows - 3 - covariates)
    reach = np.maximum(students_t(means.df - covariates) * error, least)
    if not np.isfinite(z):  # points on a line, which is as if all values were equal
        return means.estimate(values, (nan, nan), SIGNED_UNIT)
    reach = np.nan_to_num(reach, nan=inf, posinf=inf)  # r may rest on one cluster alone
    return means.estimate(values, (np.tanh(z - reach), np.tanh(z + reach)), SIGNED_UNIT)


def _residuals(table: pd.DataFrame, column: str, given: str | None) -> np.ndarray:
    """What a column's mean, and a line through `given`, leave of it."""
    values = _numbers(table, column)
    rest = values - values.mean()
    if given is not None:
        covariate = _residuals(table, given, None)
        rest = rest - covariate * (covariate @ rest) / (covariate @ covariate)
    return rest if varies(np.abs(values).mean(), rest.std()) else rest * nan


def median(table: pd.DataFrame, column: str) -> Estimate:
    """For a table with one row a cluster. The bounds are the values that a sign test allows."""
    values, middle = np.sort(_numbers(table, column)), float(table[column].median())
    if len(values) < FEWEST_CLUSTERS:
        return Estimate(middle, nan, nan)
    outside = int(np.sum(bdtr(np.arange(len(values)), len(values), 0.5) <= TAIL))
    ends = np.r_[-inf, values, inf]
    low, high = ends[outside], ends[-1 - outside]
    return _estimate(middle, (low, high) if low < high else (nan, nan), limits_of(table, column))


def summarize(
    table: pd.DataFrame,
    column: str,
    by: list[str],
    over: str | None = None,
    limits: Limits | None = None,
) -> pd.DataFrame:
    """For each group, a column's mean with its interval, or its ratio `over` another's.

    `limits` are as for `mean`. With several sets, `sets` lists each one's own value.
    """
    if not over:  # one group's values may look like yes and no by chance
        limits = limits or limits_of(table, column)
    rows: list[tuple[Any, ...]] = []
    for key, group in table.groupby(by, sort=False):
        estimate = ratio(group, column, over, limits) if over else mean(group, column, limits)
        sets = [own[column].mean() / (own[over].mean() if over else 1) for own in by_set(group)]
        rows.append((*key, *estimate, list(map(float, sets))))
    summary = pd.DataFrame(rows, columns=[*by, *Estimate._fields, "sets"])
    return summary if len(by_set(table)) > 1 else summary.drop(columns="sets")


def summarize_sets(
    table: pd.DataFrame, column: str, by: list[str], limits: Limits = ANY
) -> pd.DataFrame:
    """As `summarize`, for what has no interval over items, such as a circuit's size."""
    rows = []
    for key, group in table.groupby(by, sort=False):
        sets = [float(own[column].mean()) for own in by_set(group)]
        rows.append((*key, *across_sets(sets, limits), sets))
    summary = pd.DataFrame(rows, columns=[*by, *Estimate._fields, "sets"])
    return summary if len(by_set(table)) > 1 else summary.drop(columns="sets")


def side_by_side(table: pd.DataFrame, across: str, column: str) -> pd.DataFrame:
    """One row an item and set, and one column per value of `across`, for paired comparisons."""
    keys = list(table.filter(["condition", "item", "cluster", "repeat"]))
    wide = table.pivot_table(column, keys, across, sort=False)
    wide.attrs = {"measures": dict.fromkeys(wide.columns.tolist(), column)}
    return wide.rename_axis(columns=None).reset_index()


def auc_values(scores: pd.Series, positive: pd.Series) -> pd.Series:
    """One number a case, for a column named `auc`. Their mean is the AUC, and their spread gives
    its standard error.

    These are DeLong's components: the AUC, plus how far the case's own share of wins pulls on it.
    Ties count half. With only one class they are missing.
    """
    values, is_positive = pd.Series(scores.to_numpy(float)), positive.to_numpy(bool)
    if is_positive.all() or not is_positive.any() or values.isna().any():
        return pd.Series(nan, scores.index)
    # A case's rank among all, minus its rank in its class, counts the other class's below it.
    below = (values.rank() - values.groupby(is_positive).rank()).to_numpy()
    wins = np.where(is_positive, below / (~is_positive).sum(), 1 - below / is_positive.sum())
    auc = wins[is_positive].mean()
    class_share = np.where(is_positive, is_positive.mean(), 1 - is_positive.mean())
    return pd.Series(auc + (wins - auc) / class_share, scores.index)
