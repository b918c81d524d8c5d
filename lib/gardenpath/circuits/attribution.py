"""Attribution patching with integrated gradients (AtP-IG), with no dictionary in the loop.

For one site at a time, shrink its activation x towards b_dec along x_s = b_dec + s(x - b_dec)
and average the metric's gradient g over s = 1, ..., 1/steps. The path and g live in the model's
space, so features enter once, at the end: feature i scores -f_i (d_i . g), and the error scores
what is left of -(x - b_dec) . g. A score estimates what zeroing does to m, so negative means
pro-GP.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.checks import require_columns
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.prompts import Batch, Prompt, batches, encode, prompts_key, with_keys
from gardenpath.models.scoring import margin
from gardenpath.models.shortcuts import shortcuts
from gardenpath.runs.cache import Entry
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import stream_into

ERROR = -1  # the feature number of a site's error node
NODE = ["site", "role", "feature"]
_CHUNK = 128  # prompts whose clean activations are held at once


class CleanPass:
    """A batch's ordinary pass, from which each site's path resumes."""

    def __init__(self, lm: LanguageModel, batch: Batch, sites: Sequence[str]) -> None:
        self.lm, self.batch = lm, batch
        live: dict[str, Tensor] = {}

        def keep(site: str, x: Tensor) -> Tensor:
            # A fresh node, so that the gradient at a writer is not confused with its reader's.
            live[site] = x.clone().requires_grad_()
            return live[site]

        needed = {*sites, *(self._stream(site) for site in sites)}
        hidden = lm.run(batch.ids, {site: partial(keep, site) for site in needed})
        # The step s = 1 is this same pass for every site.
        gradients = torch.autograd.grad(margin(lm, batch, hidden).sum(), [live[s] for s in sites])
        self._first_step = dict(zip(sites, gradients, strict=True))
        self.activations = {site: x.detach() for site, x in live.items()}
        for site, x in self.activations.items():
            require_finite(x, site)

    def _stream(self, name: str) -> str:
        """The residual site that a change at this site resumes from."""
        site = self.lm.sites[name]
        return stream_into(site.layer + site.direct)

    def margin_after(self, name: str, change: Tensor) -> Tensor:
        """m [copies, prompts] once change [copies, rows, tokens, width] is added at a site."""
        site, ids = self.lm.sites[name], self.batch.ids.repeat(len(change), 1)
        state = self.activations[self._stream(name)]
        if site.direct:
            hidden = self.lm.run(ids, resume=(site.layer + 1, (state + change).flatten(0, 1)))
        else:
            edits = {name: lambda x: x + change.flatten(0, 1)}
            hidden = self.lm.run(ids, edits, resume=(site.layer, state.repeat(len(change), 1, 1)))
        return margin(self.lm, self.batch, hidden)

    def path_gradient(self, site: str, origin: Tensor, steps: int) -> Tensor:
        """g [rows, tokens, width], zero outside the prompts. `origin` is one point, or one for each token."""
        inside = self.batch.in_prompt[..., None]
        span = (self.activations[site] - origin) * inside
        total = self._first_step[site]
        shrinks = torch.arange(1, steps, device=span.device) / steps  # 1 - s
        for group in shrinks.split(max(self.lm.batch_tokens // self.batch.ids.numel(), 1)):
            if len(group):
                change = (-group[:, None, None, None] * span).requires_grad_()
                with shortcuts(self.lm, self.batch, len(group), alike=origin.dim() == 1):
                    margins = self.margin_after(site, change)
                (gradient,) = torch.autograd.grad(margins.sum(), change)
                total = total + gradient.sum(0)
        require_finite(total, site)
        return total * inside / steps


def clean_passes(
    lm: LanguageModel, prompts: Sequence[Prompt], sites: Sequence[str], copies: int
) -> Iterator[list[CleanPass]]:
    """Passes in bounded chunks, each small enough to run `copies` times over in one batch."""
    for start in range(0, len(prompts), _CHUNK):
        group = batches(prompts[start : start + _CHUNK], lm.batch_tokens // copies, lm.device)
        yield [CleanPass(lm, batch, sites) for batch in group]


def node_scores(sae: Dictionary, batch: Batch, x: Tensor, g: Tensor) -> pd.DataFrame:
    """`effect` by prompt, role and feature, from x and g [rows, tokens, width]."""
    inside = batch.roles != ""
    x, g = x[batch.in_prompt], g[batch.in_prompt]  # [n, width]
    token, feature, activation = sae.active(x)
    # In pieces that stay in the processor's cache: a first token can fire thousands of features.
    slopes = [
        torch.linalg.vecdot(sae.w_dec.index_select(0, features), g.index_select(0, tokens))
        for features, tokens in zip(feature.split(256), token.split(256), strict=True)
    ]
    effects = -activation * torch.cat(slopes)
    errors = -torch.linalg.vecdot(x - sae.b_dec, g).index_add(0, token, effects)
    tokens = np.append(token.cpu().numpy(), np.arange(len(x)))
    table = pd.DataFrame(
        {
            "prompt": batch.owners[inside.nonzero()[0]][tokens],
            "role": batch.roles[inside][tokens],
            "feature": np.append(feature.cpu().numpy(), np.full(len(x), ERROR)),
            "effect": torch.cat([effects, errors]).cpu().numpy(),
        }
    )
    return table.groupby(["prompt", "role", "feature"], as_index=False).sum()


def attribute(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, steps: int = 10
) -> pd.DataFrame:
    """Each item's `effect` for every active node; a role's tokens are summed. Cached."""
    tables = []
    for _, group in items.groupby("condition", sort=False):
        prompts = encode(lm.vocabulary, group)
        key = {"model": lm.key, "saes": saes.key, "prompts": prompts_key(prompts), "steps": steps}
        entry = Entry("attribution", key, f"{lm.name}, {len(prompts)} prefixes")
        tables.append(
            with_keys(entry.table(partial(attribute_prompts, lm, saes, prompts, steps)), group)
        )
    return pd.concat(tables, ignore_index=True)


def attribute_prompts(
    lm: LanguageModel, saes: Dictionaries, prompts: Sequence[Prompt], steps: int
) -> pd.DataFrame:
    tables = []
    with progress(None, "Attributing", len(prompts) * len(saes.sites)) as bar:
        for chunk in clean_passes(lm, prompts, saes.sites, max(steps - 1, 1)):
            for site in saes.sites:
                sae = saes[site]
                for clean in chunk:
                    g = clean.path_gradient(site, sae.b_dec, steps)
                    scores = node_scores(sae, clean.batch, clean.activations[site], g)
                    tables.append(scores.assign(site=site))
                    bar.update(len(clean.batch.prompts))
    return pd.concat(tables)[["prompt", *NODE, "effect"]]


def item_mean(table: pd.DataFrame, items: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """The mean over `items` of a sparse per-item column, in which a missing row means zero."""
    rows = table.merge(items[["condition", "item"]])
    return (rows.groupby(by)[[column]].sum() / len(items)).reset_index()


def find_circuit(effects: pd.DataFrame, items: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """The nodes whose signed mean effect over `items` passes the threshold, largest first."""
    require_columns(effects, ["condition", "item", *NODE, "effect"], "The table of effects")
    keys = items[["condition", "item"]]
    if absent := len(keys) - len(keys.merge(effects[list(keys)].drop_duplicates())):
        raise InputError(
            f"{absent} of the {len(keys)} items were never attributed, and would dilute the mean. "
            "Give `attribute` the same items."
        )
    nodes = item_mean(effects, items, "effect", NODE)
    kept = nodes[nodes["effect"].abs() > threshold]
    return kept.sort_values("effect", key=abs, ascending=False, ignore_index=True, kind="stable")
