"""Comparing constructions' head maps, and choosing heads from them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from gardenpath.stats.intervals import Estimate, resamples
from gardenpath.studies.shared_syntax.patching import Head

Maps = Mapping[str, np.ndarray]  # by construction: ODDS [pairs, layers * heads]
MIN_ACCURACY, MIN_CONSTRUCTIONS = 0.75, 4


def as_table(maps: Maps, n_heads: int) -> pd.DataFrame:
    rows = [
        (name, *divmod(n, n_heads), odds)
        for name, own in maps.items()
        for n, odds in enumerate(own.mean(0))
    ]
    return pd.DataFrame(rows, columns=["construction", "layer", "head", "odds"])


def _standardised(x: np.ndarray) -> np.ndarray:
    x = x - x.mean(-1, keepdims=True)
    return x / np.linalg.norm(x, axis=-1, keepdims=True).clip(1e-12)


def similarities(maps: Maps) -> pd.DataFrame:
    """Pearson's r for every two constructions. Against itself, r is between two halves of its pairs."""
    rows = []
    for first, second in product(maps, maps):
        a, b = (
            (maps[first][::2], maps[first][1::2])
            if first == second
            else (maps[first], maps[second])
        )
        rows.append((first, second, float(_standardised(a.mean(0)) @ _standardised(b.mean(0)))))
    return pd.DataFrame(rows, columns=["first", "second", "r"])


def mean_correlation(
    maps: Maps, group: Sequence[str], others: Sequence[str] | None = None
) -> np.ndarray:
    """The mean r within a group, or between it and `others`: on all pairs, then on each resample."""
    couples = list(combinations(group, 2) if others is None else product(group, others))
    drawn = {}
    for name in {name for couple in couples for name in couple}:
        count = len(maps[name])
        drawn[name] = _standardised(np.vstack([np.ones(count), resamples(count)]) @ maps[name])
    if not couples:
        return np.full(len(resamples(2)) + 1, np.nan)
    return np.mean([(drawn[a] * drawn[b]).sum(-1) for a, b in couples], axis=0)


def estimate(draws: np.ndarray) -> Estimate:
    return Estimate(float(draws[0]), *map(float, np.quantile(draws[1:], [0.025, 0.975])))


def top_heads(maps: Maps, names: Iterable[str], n_heads: int) -> list[Head]:
    """The three heads with the largest mean ODDS over the named constructions."""
    mean = np.mean([maps[name].mean(0) for name in names], axis=0)
    return [divmod(int(n), n_heads) for n in np.argsort(-mean, kind="stable")[:3]]


def random_triples(heads: Sequence[Head], n_heads: int, count: int, seed: int) -> list[list[Head]]:
    """Other heads from the same layers; a layer that has too few lends any of its own."""
    generator, triples = np.random.default_rng(seed), []
    for _ in range(count):
        triple = []
        for layer in sorted({layer for layer, _ in heads}):
            taken = [head for own, head in heads if own == layer]
            free = sorted(set(range(n_heads)) - set(taken))
            pool = free if len(free) >= len(taken) else range(n_heads)
            triple += [(layer, int(h)) for h in generator.choice(pool, len(taken), replace=False)]
        triples.append(triple)
    return triples
