"""A minimal pair's circuit is what differs between its two sides.

Attribution follows the path from a prefix's activations to its counterfactual's, so feature i
scores (f_i there - f_i here) (d_i . g): an estimate of what its interchange would do. A node at
the opening words that both sides share scores nothing, however much the model needs it.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from os.path import commonprefix

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.attribution import (
    ERROR,
    NODE,
    clean_passes,
    find_circuit,
    node_scores,
)
from gardenpath.circuits.faithfulness import AT_THRESHOLD, SIZES
from gardenpath.circuits.interchange import aligned, interchange
from gardenpath.data.folds import Fold
from gardenpath.data.pairs import are_pairs, both_sides
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS, Batch, Prompt, encode, pad, prompts_key, with_keys
from gardenpath.models.scoring import score
from gardenpath.runs.cache import Entry
from gardenpath.saes.store import Dictionaries

_RANDOM_DRAWS = 2


def attribute_differences(
    lm: LanguageModel, saes: Dictionaries, pairs: pd.DataFrame, steps: int = 10
) -> pd.DataFrame:
    """Each pair's `effect` for every node that differs between its sides: the estimated change in
    the right continuation's log odds from giving the node its value on the other side, as a mean
    over both. A node that carries the contrast is negative. Cached."""
    if not are_pairs(pairs):
        raise InputError("These stimuli are not minimal pairs. Use `attribute`.")
    tables = []
    for _, group in pairs.groupby("condition", sort=False):
        prompts = encode(lm.vocabulary, both_sides(group))
        key = {"model": lm.key, "saes": saes.key, "prompts": prompts_key(prompts), "steps": steps}
        entry = Entry("differences", key, f"{lm.name}, {len(group)} pairs")
        tables.append(with_keys(entry.table(partial(_attribute, lm, saes, prompts, steps)), group))
    return pd.concat(tables, ignore_index=True)


def _attribute(
    lm: LanguageModel, saes: Dictionaries, prompts: Sequence[Prompt], steps: int
) -> pd.DataFrame:
    """`prompts` are the prefixes, and then their counterfactuals."""
    count, tables = len(prompts) // 2, []
    others = [*prompts[count:], *prompts[:count]]
    with progress(None, "Attributing", len(prompts) * len(saes.sites)) as bar:
        for chunk in clean_passes(lm, prompts, saes.sites, max(steps - 1, 1)):
            goals = [
                dict(_as_others(lm, c.batch, c.activations, others, saes.sites)) for c in chunk
            ]
            for site in saes.sites:
                sae = saes[site]
                for clean, goal in zip(chunk, goals, strict=True):
                    g = clean.path_gradient(site, goal[site], steps)
                    here = node_scores(sae, clean.batch, clean.activations[site], g)
                    there = node_scores(sae, clean.batch, goal[site], g)
                    both = pd.concat([here, there.assign(effect=-there["effect"])])
                    both = both.groupby(["prompt", "role", "feature"], as_index=False).sum()
                    tables.append(both[both["effect"] != 0].assign(site=site))
                    bar.update(len(clean.batch.prompts))
    table = pd.concat(tables).eval(f"prompt = prompt % {count}\neffect = effect / 2")
    return table.groupby(["prompt", *NODE], as_index=False).sum()


def _as_others(
    lm: LanguageModel,
    batch: Batch,
    activations: dict[str, Tensor],
    others: Sequence[Prompt],
    sites: Sequence[str],
) -> Iterator[tuple[str, Tensor]]:
    """Each site's activations [rows, tokens, width], with every role copied from the other side."""
    sources = [others[prompt.index] for prompt in batch.prompts]
    roles = {role for prompt in batch.prompts for role in prompt.roles}
    places = torch.cat([aligned(batch, sources, role) for role in roles], dim=1)
    # Where the two sides open alike, a copy would bring only rounding.
    pairs = zip(batch.prompts, sources, strict=True)
    shared = places.new_tensor([len(commonprefix([a.ids, b.ids])) for a, b in pairs])  # type: ignore[type-var]
    _, place, number, source_place = places
    row, place, number, source_place = places[
        :, (place != source_place) | (place >= shared[number])
    ]
    for site, x in lm.record(pad([source.ids for source in sources]).to(lm.device), sites).items():
        yield site, activations[site].index_put((row, place), x[number, source_place])


def exact_differences(
    lm: LanguageModel, saes: Dictionaries, pairs: pd.DataFrame, circuit: pd.DataFrame, top: int = 40
) -> pd.DataFrame:
    """The circuit's strongest features, with the `exact` effect of each one's interchange."""
    nodes = circuit[circuit["feature"] != ERROR].head(top).reset_index(drop=True)
    plans = {-1: nodes[:0]} | {n: nodes.loc[[n]] for n in nodes.index}
    moved = interchange(lm, saes, pairs, plans).groupby("features")["moved"].mean()
    return nodes.assign(exact=-moved.drop(-1))


def pair_faithfulness(
    lm: LanguageModel,
    saes: Dictionaries,
    effects: pd.DataFrame,
    fold: Fold,
    threshold: float,
    sizes: Sequence[int] = SIZES,
    seed: int = 0,
) -> pd.DataFrame:
    """As `faithfulness`, where what is not kept is the counterfactual's. F is then the share of
    the gap that an interchange carries. Random circuits draw on the features that differ."""
    ranked = find_circuit(effects, fold.discovery, 0).query(f"feature != {ERROR}")
    counts = {AT_THRESHOLD: int((ranked["effect"].abs() > threshold).sum())}
    counts |= {size: min(size, len(ranked)) for size in sizes}
    plans, names = [], []
    for size, count in counts.items():
        generator = np.random.default_rng([seed, size])
        random = [ranked.sample(count, random_state=generator) for _ in range(_RANDOM_DRAWS)]
        plans += [ranked[:count], ranked[count:], *random]
        kinds = ["circuit", "complement", *["random"] * _RANDOM_DRAWS]
        names += [(size, count, kind) for kind in kinds]
    described = pd.DataFrame(names, columns=["size", "nodes", "kept"])
    table = interchange(lm, saes, fold.held_out, dict(enumerate(plans))).join(described, "features")
    table = table.groupby([*KEYS, *described], sort=False)[["moved", "gap"]].mean().reset_index()
    table = table.merge(score(lm, fold.held_out)[[*KEYS, "m"]])
    table = table.rename(columns={"moved": "gain", "gap": "span", "m": "m_model"})
    table = table.eval("m_empty = m_model - span\nm = m_empty + gain\nf = gain / span")
    return table.assign(ablation="counterfactual", half=fold.name)
