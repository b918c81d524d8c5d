"""How much of the model a circuit explains: running it with only some nodes left."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.attribution import ERROR, NODE, find_circuit
from gardenpath.circuits.clamps import NO_CLAMPS, clamp
from gardenpath.data.folds import Fold
from gardenpath.data.roles import has_own_roles, roles_in_order
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS, Batch, batches, encode, prompts_key, with_keys
from gardenpath.models.scoring import margin
from gardenpath.runs.cache import Entry
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import layer_of


@dataclass(frozen=True)
class Ablation:
    nodes: pd.DataFrame
    keep: bool  # keep only these nodes, or remove only these


def ablated_sites(lm: LanguageModel, saes: Dictionaries) -> list[str]:
    """As in the paper, the embedding and the lowest eighth of the layers stay intact."""
    return [site for site in saes.sites if layer_of(site) >= max(lm.n_layers // 8, 1)]


def _role_numbers(lm: LanguageModel, batch: Batch, names: list[str]) -> Tensor:
    """[rows, tokens]. The number after the last marks what stays intact: tokens with no role,
    and start tokens, which dictionaries are not trained on."""
    numbers = [[(*names, "").index(role) for role in row] for row in batch.roles]
    starts = torch.isin(batch.ids, batch.ids.new_tensor(lm.start_tokens))
    return batch.ids.new_tensor(numbers).masked_fill(starts, len(names))


def _role_means(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, names: list[str]
) -> dict[str, tuple[Tensor, Tensor]]:
    """Per site, mean features [roles, features] and mean error [roles, width]."""
    batch = Batch(encode(lm.vocabulary, items), lm.device)
    counted = batch.in_prompt & batch.first_rows
    roles = _role_numbers(lm, batch, names)[counted]
    members = torch.nn.functional.one_hot(roles, len(names) + 1).T.float()  # [roles, n]
    # A role that these items lack takes the mean of the words after the verb, or of all.
    start = 0 if has_own_roles(items) else names.index("verb")
    members[members.sum(1) == 0] = ((roles > start) & (roles < len(names))).float()
    members /= members.sum(1, keepdim=True)
    means = {}
    for site, x in lm.record(batch.ids, ablated_sites(lm, saes)).items():
        sae = saes[site]
        features = sae.encode(x[counted])
        means[site] = members @ features, members @ (x[counted] - sae.decode(features))
    return means


def ablate(
    lm: LanguageModel,
    saes: Dictionaries,
    items: pd.DataFrame,
    ablations: Sequence[Ablation],
    means_from: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """`m` for each item under each numbered `ablation`, at all sites in one pass. Cached.

    Removed nodes become zero, or their mean at that role over the items in `means_from`.
    """
    prompts, sites = encode(lm.vocabulary, items), ablated_sites(lm, saes)
    names = roles_in_order(items)
    listed = pd.concat(a.nodes[NODE].assign(ablation=n) for n, a in enumerate(ablations))
    keep = torch.tensor([ablation.keep for ablation in ablations], device=lm.device)

    def build() -> pd.DataFrame:
        means = {} if means_from is None else _role_means(lm, saes, means_from, names)
        numbered = listed.assign(role=listed["role"].map(names.index))
        places = {
            site: torch.tensor(
                numbered.loc[numbered["site"] == site, ["ablation", "role", "feature"]].to_numpy(
                    int
                )
            ).T
            for site in sites
        }

        def edit(site: str, roles: Tensor, x: Tensor) -> Tensor:
            sae, x = saes[site], x.unflatten(0, (len(ablations), -1))
            # The error is feature -1, so it takes the last column.
            named = keep.new_zeros(len(ablations), len(names) + 1, sae.n_features + 1)
            named[tuple(places[site])] = True
            kept = named == keep[:, None, None]
            kept[:, -1] = True
            kept = kept[:, roles]  # [ablations, rows, tokens, features + 1]
            mean_features, mean_error = (m[roles] for m in means[site]) if means else (0.0, 0.0)
            features, with_error = sae.encode(x), kept[..., -1:]
            remaining = torch.where(kept[..., :-1], features, mean_features)
            # x already holds the error and the features, so one decoding serves both cases.
            base = torch.where(with_error, x, sae.b_dec + mean_error)
            return (base + (remaining - features * with_error) @ sae.w_dec).flatten(0, 1)

        tables = []
        work = list(batches(prompts, lm.batch_tokens // len(ablations), lm.device))
        for batch in progress(work, "Ablating"):
            edits = {site: partial(edit, site, _role_numbers(lm, batch, names)) for site in sites}
            m = margin(lm, batch, lm.run(batch.ids.repeat(len(ablations), 1), edits))
            columns = {
                "prompt": np.tile([prompt.index for prompt in batch.prompts], len(ablations)),
                "ablation": np.repeat(range(len(ablations)), len(batch.prompts)),
                "m": m.flatten().cpu().double().numpy(),
            }
            tables.append(pd.DataFrame(columns))
        return pd.concat(tables)

    reference = None if means_from is None else prompts_key(encode(lm.vocabulary, means_from))
    key = {"model": lm.key, "saes": saes.key, "prompts": prompts_key(prompts), "means": reference}
    entry = Entry("ablation", {**key, "nodes": listed, "keep": keep.tolist()}, lm.name)
    return with_keys(entry.table(build), items)


SIZES = (10, 30, 100, 300, 1_000, 3_000, 10_000)
AT_THRESHOLD = 0  # the `size` that stands for the circuit itself, whose size varies by fold
_RANDOM_DRAWS = 2


def faithfulness(
    lm: LanguageModel,
    saes: Dictionaries,
    effects: pd.DataFrame,
    fold: Fold,
    threshold: float,
    sizes: Sequence[int] = SIZES,
    seed: int = 0,
) -> pd.DataFrame:
    """Per held-out item: `m` with the `circuit`, its `complement` or a `random` circuit left, by
    `size` and `ablation`, beside `m_model` and `m_empty`. Random circuits draw on active nodes."""
    ranked = find_circuit(effects, fold.discovery, 0)
    ranked = ranked[ranked["site"].isin(ablated_sites(lm, saes)) & (ranked["role"] != "bos")]
    counts = {AT_THRESHOLD: int((ranked["effect"].abs() > threshold).sum())}
    counts |= {size: min(size, len(ranked)) for size in sizes}
    ablations = [Ablation(ranked[:0], keep=False), Ablation(ranked[:0], keep=True)]
    names = []
    for size, count in counts.items():
        draws = range(_RANDOM_DRAWS * (4 if size == AT_THRESHOLD else 1))
        generator = np.random.default_rng([seed, size])
        random = [ranked.sample(count, random_state=generator) for _ in draws]
        ablations += [Ablation(ranked[:count], keep) for keep in (True, False)]
        ablations += [Ablation(nodes, keep=True) for nodes in random]
        names += [
            (size, count, kind) for kind in ["circuit", "complement", *["random"] * len(draws)]
        ]
    described = pd.DataFrame(names, range(2, len(ablations)), ["size", "nodes", "kept"])
    tables = []
    for name, means_from in (("zero", None), ("mean", fold.discovery)):
        table = ablate(lm, saes, fold.held_out, ablations, means_from)
        for number, column in enumerate(["m_model", "m_empty"]):
            reference = table.loc[table["ablation"] == number, [*KEYS, "m"]]
            table = table.merge(reference.rename(columns={"m": column}))
        tables.append(table.join(described, "ablation", how="inner").assign(ablation=name))
    by = [*KEYS, "ablation", "size", "nodes", "kept"]
    table = pd.concat(tables).groupby(by, sort=False).mean().reset_index()
    table = table.assign(
        gain=table["m"] - table["m_empty"], span=table["m_model"] - table["m_empty"]
    )
    return table.assign(f=table["gain"] / table["span"], half=fold.name)


def exact_effects(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, circuit: pd.DataFrame, top: int = 40
) -> pd.DataFrame:
    """The circuit's strongest features, with the `exact` mean change in m from zeroing each."""
    nodes = circuit[circuit["feature"] != ERROR].head(top).reset_index(drop=True)
    plans = {n: nodes.loc[[n], NODE].assign(value=0.0) for n in nodes.index}
    m = clamp(lm, saes, items, {-1: NO_CLAMPS, **plans}).groupby("plan")["m"].mean()
    return nodes.assign(exact=m.drop(-1) - m[-1])
