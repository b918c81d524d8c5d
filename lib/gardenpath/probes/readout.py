"""What probes make of a garden-path prefix: is the noun the verb's dependant, or not yet placed?"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.attribution import ERROR, find_circuit, node_scores
from gardenpath.circuits.clamps import Clamper
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Batch, batches, encode, with_keys
from gardenpath.probes.probe import S2_HEADS_S1, SHIFT, Probe
from gardenpath.probes.store import open_probe
from gardenpath.saes.store import Dictionaries

INTEGRATED = "AtP-IG on probabilities"  # the paper's method, of the two in a recall table
_READ = ("noun", "verb")


def _recorded(
    lm: LanguageModel,
    probes: Mapping[str, Path],
    items: pd.DataFrame,
    clamper: Clamper | None = None,
) -> Iterator[tuple[str, Probe, Batch, Tensor]]:
    # Only the prefix matters here, so one plain continuation keeps each item to one row.
    plain = items.assign(continuations=[(" the",)] * len(items))
    for batch in batches(
        encode(lm.vocabulary.with_start_token(), plain), lm.batch_tokens, lm.device
    ):
        for site, x in lm.record(
            batch.ids, probes, clamper.edits(batch) if clamper else None
        ).items():
            yield site, open_probe(lm, probes[site]), batch, x


def _logits(probe: Probe, batch: Batch, x: Tensor) -> Tensor:
    """[rows, 3], with the noun on top of the stack and the verb beneath it."""
    masks = (batch.at(role)[..., None] for role in _READ)
    return probe(*((x * mask).sum(1) / mask.sum(1) for mask in masks))


def action_probabilities(
    lm: LanguageModel,
    probes: Mapping[str, Path],
    items: pd.DataFrame,
    clamper: Clamper | None = None,
) -> pd.DataFrame:
    """Per item and `site`: `GP` (the verb heads the noun), `non-GP` (shift) and `other`."""
    tables = []
    for site, probe, batch, x in _recorded(lm, probes, items, clamper):
        p = _logits(probe, batch, x).softmax(-1).cpu().numpy()
        columns = {"GP": p[:, S2_HEADS_S1], "non-GP": p[:, SHIFT], "other": p[:, 1]}
        tables.append(pd.DataFrame({"prompt": batch.owners, "site": site, **columns}))
    return with_keys(pd.concat(tables), items)


def circuit_recall(
    lm: LanguageModel,
    saes: Dictionaries,
    probes: Mapping[str, Path],
    items: pd.DataFrame,
    circuit: pd.DataFrame,
    steps: int = 10,
) -> pd.DataFrame:
    """At each site with k circuit features, the share of them among the probe's k strongest.

    `chance` is the share expected if the probe picked k active features at random. A probe reads
    only the verb and the noun, so it can find no more than the `reachable` ones there.
    """
    tables = []
    covered = {site: path for site, path in probes.items() if site in saes.sites}
    for site, probe, batch, x in _recorded(lm, covered, items):
        sae = saes[site]
        for method, count, on_probabilities in (
            (INTEGRATED, steps, True),
            ("one gradient on logits", 1, False),
        ):
            g = torch.zeros_like(x)
            for step in range(1, count + 1):
                shrunk = (sae.b_dec + step / count * (x - sae.b_dec)).requires_grad_()
                scores = _logits(probe, batch, shrunk)
                if on_probabilities:
                    scores = scores.softmax(-1)
                lean = scores[:, S2_HEADS_S1] - scores[:, SHIFT]
                g += torch.autograd.grad(lean.sum(), shrunk)[0] / count
            tables.append(node_scores(sae, batch, x, g).assign(site=site, method=method))
    rows = []
    for (site, method), own in pd.concat(tables).groupby(["site", "method"]) if tables else ():
        own = with_keys(own, items)
        wanted = circuit[(circuit["site"] == site) & (circuit["feature"] != ERROR)]
        if k := len(wanted):
            ranked = find_circuit(own, items, 0).query(f"feature != {ERROR}")
            found = ranked.head(k).merge(wanted, on=["role", "feature"])
            active = own.loc[own["feature"] != ERROR, ["role", "feature"]].drop_duplicates()
            chance, reachable = len(active.merge(wanted)) / len(active), wanted["role"].isin(_READ)
            rows.append((site, method, k, len(found) / k, chance, int(reachable.sum())))
    return pd.DataFrame(rows, columns=["site", "method", "k", "recall", "chance", "reachable"])


def within_reach(recall: pd.DataFrame) -> pd.DataFrame:
    """A table from `circuit_recall`, with its shares taken of the reachable features alone."""
    rows = recall[recall["reachable"] > 0]
    shares = rows[["recall", "chance"]].mul(rows["k"] / rows["reachable"], axis=0)
    return rows.assign(**shares.clip(upper=1))
