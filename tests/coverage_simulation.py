"""How often the 95% intervals miss the truth. Run this file for the guide's tables.

A case takes a random generator and each row's cluster. It draws one experiment whose true value is
known, and says whether the interval missed it. Those that go through `summarize` or
`factorial_effects` draw a batch of experiments, as the groups or regions of one table.
"""

import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from gardenpath.stats.effects import factorial_effects
from gardenpath.stats.intervals import (
    PROPORTION,
    auc_values,
    correlation,
    gap,
    jackknife,
    mean,
    median,
    ratio,
    summarize,
)
from scipy.special import ndtr, ndtri

RUNS = Path(__file__).parents[1] / "book" / "runs"
BATCH = 100
# Items in each cluster.
DESIGNS = {
    "6 of 1": [1] * 6,
    "6 of 1 to 8": [1, 2, 3, 5, 6, 8],
    "12 of 1 to 8": [1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 8],
    "24 of 1 to 8": [*range(1, 9)] * 3,
}


@cache
def real_surprisals():
    """[items, 2]: every published model's surprisal in garden paths and their controls."""
    paths = sorted(RUNS.glob("*/behavior/default/surprisal.csv"))
    tables = [pd.read_csv(path) for path in paths]
    wide = [t.pivot_table("surprisal", ["condition", "item"], "version") for t in tables]
    return pd.concat(wide)[["ambiguous", "control"]].to_numpy()


def normal(random, cluster, shared=0.5):
    """Standard normal values, of whose variance a cluster's items share some."""
    own, common = random.normal(size=len(cluster)), random.normal(size=cluster[-1] + 1)
    return np.sqrt(shared) * common[cluster] + np.sqrt(1 - shared) * own


def normal_pairs(random, cluster):
    return np.column_stack([normal(random, cluster), normal(random, cluster)])


def shuffled_surprisals(random, cluster):
    """[rows, 2]: real pairs, whose labels are swapped at random for a whole cluster at a time."""
    pairs = random.choice(real_surprisals(), len(cluster))
    swapped = random.random(cluster[-1] + 1) < 0.5
    return np.where(swapped[cluster, None], pairs[:, ::-1], pairs)


def table_of(cluster, **columns):
    return pd.DataFrame({"cluster": cluster, **columns})


def misses(estimate, truth):
    assert not np.isnan(estimate.low), "a missing interval must not count as a hit"
    return not estimate.low <= truth <= estimate.high


def mean_misses(cluster, values, truth):
    return misses(mean(table_of(cluster, x=values), "x"), truth)


def summarized(cluster, experiments):
    groups = np.arange(BATCH).repeat(len(cluster))
    table = table_of(np.tile(cluster, BATCH), x=np.concatenate(experiments), group=groups)
    return [misses(row, 0) for row in summarize(table, "x", ["group"]).itertuples()]


def normal_mean(random, cluster, shared):
    return summarized(cluster, [normal(random, cluster, shared) for _ in range(BATCH)])


def surprisal_mean(random, cluster):
    pairs = (shuffled_surprisals(random, cluster) for _ in range(BATCH))
    return summarized(cluster, [np.subtract(*own.T) for own in pairs])


def effect_misses(cluster, levels, experiments):
    regions = table_of(
        np.tile(cluster, BATCH),
        sentence_index=np.tile(range(len(cluster)), BATCH),
        region=np.arange(BATCH).repeat(len(cluster)),
        surprisal=np.concatenate(experiments),
    )
    effects = factorial_effects(regions, pd.DataFrame({"factor": levels}))
    return [misses(row, 0) for row in effects.itertuples()]


def within_items(random, cluster, pairs):
    experiments = [pairs(random, cluster).flatten() for _ in range(BATCH)]
    return effect_misses(cluster.repeat(2), ["a", "b"] * len(cluster), experiments)


def between_items(random, cluster, pairs):
    """The design's clusters, against six others of one item each."""
    both = np.r_[cluster, cluster[-1] + 1 + np.arange(6)]
    levels = np.where(both > cluster[-1], "b", "a")
    return effect_misses(both, levels, [pairs(random, both)[:, 0] for _ in range(BATCH)])


def normal_ratio(random, cluster):
    whole = 3 + normal(random, cluster)
    table = table_of(cluster, whole=whole, part=0.7 * whole + normal(random, cluster))
    return misses(ratio(table, "part", "whole"), 0.7)


def surprisal_ratio(random, cluster):
    a, b = shuffled_surprisals(random, cluster).T
    return misses(ratio(table_of(cluster, a=a, b=b), "a", "b"), 1)


def difference_of_ratios(random, cluster):
    table = table_of(cluster, **{name: 5 + normal(random, cluster) for name in "abcd"})
    return misses(jackknife(table, list("abcd"), lambda a, b, c, d: a / b - c / d), 0)


def accuracy(random, cluster, truth):
    return mean_misses(cluster, normal(random, cluster) < ndtri(truth), truth)


def change_in_accuracy(random, cluster):
    ease = normal(random, cluster)
    after = 0.9 * ease + np.sqrt(1 - 0.9**2) * normal(random, cluster)
    table = table_of(cluster, before=ease < ndtri(0.7), after=after < ndtri(0.8))
    return misses(gap(table, "after", "before"), 0.1)


def probability(random, cluster, centre):
    values = ndtr(centre + normal(random, cluster))
    return misses(mean(table_of(cluster, x=values), "x", PROPORTION), ndtr(centre / np.sqrt(2)))


def correlated(random, cluster, truth, given=None):
    x, noise, z = (normal(random, cluster) for _ in range(3))
    y = truth * x + np.sqrt(1 - truth**2) * noise
    confound = z if given else 0
    table = table_of(cluster, x=x + confound, y=y + confound, z=z)
    return misses(correlation(table, "x", "y", given), truth)


def surprisal_correlation(random, cluster):
    x, y = (shuffled_surprisals(random, cluster)[:, 0] for _ in range(2))
    return misses(correlation(table_of(cluster, x=x, y=y), "x", "y"), 0)


def auc(random, cluster, truth):
    """Each item has a Yes and a No question."""
    lead = np.sqrt(2) * ndtri(truth)
    scores = pd.Series((normal_pairs(random, cluster) + np.array([lead, 0])).flatten())
    values = auc_values(scores, pd.Series([True, False] * len(cluster)))
    return misses(mean(table_of(cluster.repeat(2), auc=values), "auc"), truth)


def auc_of_single_questions(random, cluster):
    values = auc_values(pd.Series(normal(random, cluster)), pd.Series(range(len(cluster))) % 2 == 0)
    return misses(mean(table_of(cluster, auc=values), "auc"), 0.5)


def skewed_mean(random, cluster):
    return mean_misses(cluster, np.exp(normal(random, cluster)), np.exp(0.5))


def real_mean(random, cluster):
    controls = real_surprisals()[:, 1]
    return mean_misses(cluster, random.choice(controls, len(cluster)), controls.mean())


def skewed_median(random, cluster):
    one_each = np.unique(cluster)
    return misses(median(table_of(one_each, x=np.exp(normal(random, one_each))), "x"), 1)


def with_sets(random, cluster, sets, spread):
    """Items have a standard deviation of 1, sets `spread`, and each pairing 0.5."""
    values = normal(random, cluster)[:, None] + random.normal(0, spread, sets)
    values += random.normal(0, 0.5, values.shape)
    repeat = np.tile(range(sets), len(cluster))
    return misses(mean(table_of(cluster.repeat(sets), x=values.flatten(), repeat=repeat), "x"), 0)


CASES = {
    "Mean, independent items": partial(normal_mean, shared=0),
    "Mean, half the variance between clusters": partial(normal_mean, shared=0.5),
    "Mean, all of it between clusters": partial(normal_mean, shared=1),
    "Mean, real surprisals": surprisal_mean,
    "Mean, 3 sets that vary as items do": partial(with_sets, sets=3, spread=1),
    "Mean, 5 sets that vary three times as much": partial(with_sets, sets=5, spread=3),
    "Effect within items": partial(within_items, pairs=normal_pairs),
    "Effect within items, real surprisals": partial(within_items, pairs=shuffled_surprisals),
    "Effect between items": partial(between_items, pairs=normal_pairs),
    "Effect between items, real surprisals": partial(between_items, pairs=shuffled_surprisals),
    "Ratio": normal_ratio,
    "Ratio, real surprisals": surprisal_ratio,
    "Difference of ratios": difference_of_ratios,
    "Accuracy of 0.5": partial(accuracy, truth=0.5),
    "Accuracy of 0.9": partial(accuracy, truth=0.9),
    "Change in accuracy, 0.7 to 0.8": change_in_accuracy,
    "Probability around 0.5": partial(probability, centre=0),
    "Correlation of 0": partial(correlated, truth=0),
    "Correlation of 0.7": partial(correlated, truth=0.7),
    "Correlation, real surprisals": surprisal_correlation,
    "Partial correlation of 0": partial(correlated, truth=0, given="z"),
    "AUC of 0.5": partial(auc, truth=0.5),
    "AUC of 0.5, one question an item": auc_of_single_questions,
    "AUC of 0.9": partial(auc, truth=0.9),
}
SKEWED = {
    "Mean of real surprisals, unshuffled": real_mean,
    "Probability around 0.08": partial(probability, centre=-2),
    "Lognormal mean": skewed_mean,
    "Lognormal median": skewed_median,
}


def miss_rate(case, sizes, trials):
    random, cluster = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    missed = []
    while len(missed) < trials:
        missed.extend(np.atleast_1d(case(random, cluster)))
    return np.mean(missed)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 2_000
    for cases in (CASES, SKEWED):
        print("\n| Clusters, and items in each |", " | ".join(DESIGNS), "|")
        print("|---" * (len(DESIGNS) + 1) + "|")
        for name, case in cases.items():
            rates = [f"{100 * miss_rate(case, sizes, trials):.1f}" for sizes in DESIGNS.values()]
            print(f"| {name} |", " | ".join(rates), "|", flush=True)
