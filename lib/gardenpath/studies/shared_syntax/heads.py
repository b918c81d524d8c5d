"""Comparing constructions' head maps, and choosing heads from them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from gardenpath.stats.intervals import Estimate, students_t
from gardenpath.studies.shared_syntax.pairs import CONTROL, FILLER_GAP, NPI
from gardenpath.studies.shared_syntax.patching import Head

Maps = Mapping[str, np.ndarray]  # by construction: ODDS [pairs, layers * heads]
MIN_ACCURACY, MIN_CONSTRUCTIONS = 0.75, 4


def known(behaviour: pd.DataFrame) -> dict[str, list[str]]:
    """Each family's constructions that pass the behavioural check."""
    kept = behaviour[behaviour["kept"]]
    return {f: list(kept.loc[kept["family"] == f, "construction"]) for f in (FILLER_GAP, NPI)}


def studied(behaviour: pd.DataFrame) -> dict[str, list[str]]:
    """Those, or all of a family that the model fails: it is still measured, but gets no verdict."""
    every = behaviour.groupby("family")["construction"]
    return {
        family: own if len(own) > 1 else list(every.get_group(family))
        for family, own in known(behaviour).items()
    }


def by_pair(maps: Maps) -> pd.DataFrame:
    """A row for each pair, and a column for each head."""
    tables = {name: pd.DataFrame(own).add_prefix("head ") for name, own in maps.items()}
    return pd.concat(tables, names=["construction", "cluster"]).reset_index()


def as_maps(table: pd.DataFrame) -> Maps:
    """The inverse of `by_pair`."""
    groups = table.groupby("construction", sort=False)
    return {str(name): rows.filter(like="head ").to_numpy() for name, rows in groups}


def as_table(maps: Maps, n_heads: int) -> pd.DataFrame:
    """Each head's mean over a construction's pairs."""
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
    """The mean r within a group, or between it and `others`: on all pairs, and then without each
    in turn. The constructions' nth pairs share words, so they are left out together."""
    couples = list(combinations(group, 2) if others is None else product(group, others))
    most = max(map(len, maps.values()))
    if not couples:
        return np.full(most + 1, np.nan)
    kept = 1 - np.eye(most + 1, most, k=-1)  # [1 + pairs, pairs]
    drawn = {name: _standardised(kept[:, : len(own)] @ own) for name, own in maps.items()}
    return np.mean([(drawn[a] * drawn[b]).sum(-1) for a, b in couples], axis=0)


def estimate(values: np.ndarray, limit: float = 1) -> Estimate:
    """The jackknife's interval within ±`limit`, from `mean_correlation` or a difference of two."""
    whole, without = values[0], values[1:]
    reach = students_t(len(without) - 1) * without.std() * np.sqrt(len(without) - 1)
    return Estimate(*map(float, np.clip([whole, whole - reach, whole + reach], -limit, limit)))


def sharing(maps: Maps, families: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The mean r within each family and between the two, where their maps were all made."""
    gaps, npis = families[FILLER_GAP], families[NPI]
    groups = {FILLER_GAP: (gaps, None), NPI: (npis, None), "between the families": (gaps, npis)}
    rows = [
        (name, *estimate(mean_correlation(maps, group, others)))
        for name, (group, others) in groups.items()
        if {*group, *(others or ())} <= set(maps)
    ]
    return pd.DataFrame(rows, columns=["constructions", *Estimate._fields])


def top_heads(maps: Maps, names: Iterable[str], n_heads: int) -> list[Head]:
    """The three heads with the largest mean ODDS over the named constructions."""
    mean = np.mean([maps[name].mean(0) for name in names], axis=0)
    return [divmod(int(n), n_heads) for n in np.argsort(-mean, kind="stable")[:3]]


def _resamples(pairs: int) -> np.ndarray:
    """[resamples, pairs]: how often each is drawn."""
    return np.random.default_rng(0).multinomial(pairs, [1 / pairs] * pairs, 4_000)


def stability(maps: Maps, names: Sequence[str], n_heads: int) -> pd.DataFrame:
    """Choose the three heads again on each resample of the pairs. For every head that is ever
    among them: whether it was `chosen` on all pairs, and its `share` of the resamples.
    `same_three` is the share of resamples that give exactly the chosen three."""
    means = np.mean([_resamples(len(maps[n])) @ maps[n] / len(maps[n]) for n in names], axis=0)
    triples = np.argsort(-means, axis=1, kind="stable")[:, :3]  # [resamples, 3]
    chosen = [layer * n_heads + head for layer, head in top_heads(maps, names, n_heads)]
    rows = [
        (*divmod(n, n_heads), n in chosen, (triples == n).any(1).mean())
        for n in dict.fromkeys([*chosen, *np.unique(triples).tolist()])
    ]
    table = pd.DataFrame(rows, columns=["layer", "head", "chosen", "share"])
    table = table.sort_values("share", ascending=False, kind="stable")
    return table.assign(same_three=np.isin(triples, chosen).all(1).mean())


def rival_sets(
    maps: Maps, heads: Sequence[Head], n_heads: int, count: int, seed: int
) -> dict[str, Sequence[Head]]:
    """The `other` family's heads and their baselines: random triples from the same layers and, if
    it was mapped, the `unrelated` control task's top heads."""
    triples = random_triples(heads, n_heads, count, seed)
    sets = {"other": heads} | {f"random {n}": triple for n, triple in enumerate(triples)}
    return sets | ({"unrelated": top_heads(maps, [CONTROL], n_heads)} if CONTROL in maps else {})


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
