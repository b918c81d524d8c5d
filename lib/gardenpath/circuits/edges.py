"""Edges: how much of a node's effect passes directly through a later node.

From u to v the weight is -f_u (df_v/df_u) (d_v . g). The pass cuts the graph at every site, so
a derivative between two sites follows only the paths that meet no other.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.attribution import ERROR, NODE, CleanPass, clean_passes
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode, prompts_key
from gardenpath.runs.cache import Entry
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.store import Dictionaries

EDGE_THRESHOLD = 0.001
METRIC = "m"


def node_names(nodes: pd.DataFrame) -> pd.Series:
    """Such as `resid_4/1392 at noun`."""
    feature = nodes["feature"].astype("str").replace(str(ERROR), "error")
    return nodes["site"].astype("str") + "/" + feature + " at " + nodes["role"].astype("str")


def find_edges(
    lm: LanguageModel,
    saes: Dictionaries,
    items: pd.DataFrame,
    circuit: pd.DataFrame,
    steps: int = 10,
    threshold: float = EDGE_THRESHOLD,
) -> pd.DataFrame:
    """`source`, `target` and mean `weight` over all items, between a circuit's nodes. Cached."""
    nodes, prompts = circuit[NODE].reset_index(drop=True), encode(lm.vocabulary, items)
    at_site = {str(site): rows for site, rows in nodes.groupby("site")}

    def build() -> pd.DataFrame:
        weights = torch.zeros(len(nodes), len(nodes))  # [target, source]
        with progress(None, "Finding edges", len(prompts)) as bar:
            for chunk in clean_passes(lm, prompts, saes.sites, 4) if at_site else ():
                for clean in chunk:
                    _add_weights(weights, clean, saes, at_site, steps)
                    bar.update(len(clean.batch.prompts))
        weights /= len(prompts)
        target, source = (weights.abs() > threshold).nonzero().T.numpy()
        names = node_names(nodes).to_numpy()
        weight = weights.numpy()[target, source]
        return pd.DataFrame({"source": names[source], "target": names[target], "weight": weight})

    key = {"model": lm.key, "saes": saes.key, "prompts": prompts_key(prompts), "nodes": nodes}
    entry = Entry("edges", key | {"steps": steps, "threshold": threshold}, lm.name)
    last = circuit[circuit["site"] == f"resid_{lm.n_layers - 1}"]
    final = pd.DataFrame({"source": node_names(last), "target": METRIC, "weight": last["effect"]})
    return pd.concat([entry.table(build), final], ignore_index=True)


def _add_weights(
    weights: Tensor,
    clean: CleanPass,
    saes: Dictionaries,
    at_site: Mapping[str, pd.DataFrame],
    steps: int,
) -> None:
    computed: dict[str, Tensor] = {}
    leaves: dict[str, Tensor] = {}

    def cut(site: str, x: Tensor) -> Tensor:
        computed[site], leaves[site] = x, x.detach().requires_grad_()
        return leaves[site]

    clean.lm.run(clean.batch.ids, {site: partial(cut, site) for site in saes.sites}, stop=True)
    writes: dict[str, Tensor] = {}
    for site in (site for site in saes.sites if site in at_site):
        sae, targets = saes[site], at_site[site]
        g = clean.path_gradient(site, sae.b_dec, steps)
        written, reads = _node_vectors(sae, clean, targets, leaves[site].detach(), g)
        # Where attention and the MLP run side by side, the first MLP has no site upstream.
        sources: Sequence[str] = list(writes) if computed[site].requires_grad else []
        for target, read in zip(targets.index, reads, strict=True) if sources else ():
            gradients = torch.autograd.grad(
                computed[site],
                [leaves[s] for s in sources],
                read,
                retain_graph=True,
                allow_unused=True,
            )
            for source, gradient in zip(sources, gradients, strict=True):
                if gradient is not None:
                    flow = writes[source].flatten(1) @ gradient.flatten()
                    weights[target, at_site[source].index.tolist()] -= flow.cpu()
        writes[site] = written
        if site.startswith("resid"):  # nothing earlier reaches past the residual stream
            writes = {site: written}


def _node_vectors(
    sae: Dictionary, clean: CleanPass, nodes: pd.DataFrame, x: Tensor, g: Tensor
) -> tuple[Tensor, Tensor]:
    """Per node, [nodes, rows, tokens, width]: what it writes, and the gradient of
    (what it writes) . g with respect to the site's activation."""
    features = sae.encode(x)
    pull = (features > 0) * (g @ sae.w_dec.T)  # [rows, tokens, features]
    writes, reads = [], []
    for role, feature in nodes[["role", "feature"]].itertuples(index=False):
        here = clean.batch.at(role)[..., None]
        if feature == ERROR:
            writes.append(here * (x - sae.decode(features)))
            reads.append(here * (g - pull @ sae.w_enc))
        else:
            writes.append(here * features[..., feature, None] * sae.w_dec[feature])
            reads.append(here * pull[..., feature, None] * sae.w_enc[feature])
    return torch.stack(writes), torch.stack(reads)
