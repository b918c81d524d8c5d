"""Swapping one direction of the last token's residual stream: DAS and its rivals."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from gardenpath.models.language_model import LanguageModel
from gardenpath.studies.shared_syntax.patching import Patcher, single_token

DAS, LEFT_OUT, FULL = "DAS", "DAS, others only", "full vector"
_RELABELLED, _ARBITRARY = "DAS, relabelled", (" dog", " give")
_BATCH, _RATE = 4, 0.005


def _swapped(
    patcher: Patcher, sites: Sequence[str], directions: Tensor | None, rows: Tensor
) -> Tensor:
    """Final states [rows, sites, fits, width] under h + ((h_other - h) . a) a, for directions a
    [rows or 1, sites, fits, width]. With none, the whole vector is swapped."""
    fits = 1 if directions is None else directions.shape[2]

    def swap(n: int, x: Tensor) -> Tensor:
        own = patcher.branches.last(sites[n])
        change = (own[patcher.other[rows]] - own[rows])[:, None]  # [rows, 1, width]
        if directions is not None:
            change = (change * directions[:, n]).sum(-1, keepdim=True) * directions[:, n]
        before, after = n * fits, (len(sites) - n - 1) * fits
        return x + torch.nn.functional.pad(change, (0, 0, before, after))[:, :, None]

    edits = [(patcher.sites[site], partial(swap, n)) for n, site in enumerate(sites)]
    hidden = patcher.branches.rerun(sites[0], len(sites) * fits, edits, rows=rows)
    return hidden.unflatten(1, (len(sites), fits))


def _arbitrary_labels(patcher: Patcher) -> Tensor:
    tokens = [single_token(patcher.lm, label) for label in _ARBITRARY]
    return patcher.labels.new_tensor(tokens).expand_as(patcher.labels)


def train_das(
    patcher: Patcher, sites: Sequence[str], relabel: bool, steps: int, seed: int
) -> Tensor:
    """Directions [sites, fits, width] that make each side predict the other's label. All are
    independent fits, which share their passes. The second, if `relabel`, is for arbitrary labels."""
    lm, generator = patcher.lm, torch.Generator().manual_seed(seed)
    labels = torch.stack([patcher.labels, _arbitrary_labels(patcher)][: 1 + relabel], dim=1)
    on_base, on_source = labels.chunk(2)
    targets = torch.cat([on_base[..., 1], on_source[..., 0]])  # [rows, fits]
    start = torch.randn(len(sites), 1 + relabel, lm.width, generator=generator)
    raw = normalize(start, dim=-1).to(lm.device).requires_grad_()
    optimiser = torch.optim.Adam([raw], _RATE)
    passes = -(-steps * _BATCH // len(targets))
    order = torch.cat([torch.randperm(len(targets), generator=generator) for _ in range(passes)])
    for step, rows in enumerate(order.to(lm.device).split(_BATCH)[:steps]):
        warm_up, decay = (step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps)
        optimiser.param_groups[0]["lr"] = _RATE * min(warm_up, decay, 1)
        hidden = _swapped(patcher, sites, normalize(raw, dim=-1)[None], rows)
        wanted = targets[rows, None].expand(-1, len(sites), -1)
        optimiser.zero_grad()
        cross_entropy(lm.logits(hidden.flatten(0, 2)), wanted.flatten()).backward()
        optimiser.step()
    return normalize(raw.detach(), dim=-1)


def fit_directions(
    lm: LanguageModel,
    own: pd.DataFrame,
    others: pd.DataFrame,
    sites: Sequence[str],
    steps: int,
    seed: int,
) -> dict[str, Tensor]:
    """Each method's unit directions [sites, width], from training pairs."""
    mixed = others.sample(min(len(own), len(others)), random_state=seed)
    left_out = train_das(Patcher(lm, mixed), sites, False, steps, seed)[:, 0]
    patcher = Patcher(lm, own)
    das, relabelled = train_das(patcher, sites, True, steps, seed).unbind(1)
    states = torch.stack([patcher.branches.last(site) for site in sites])  # [sites, rows, width]
    probe = LogisticRegression(C=0.001 if lm.width <= 512 else 0.0001, max_iter=1_000)
    classes = [0] * len(own) + [1] * len(own)
    weights = [torch.tensor(probe.fit(x.cpu().numpy(), classes).coef_[0]) for x in states]
    bases, sources = states.chunk(2, dim=1)
    found = {
        DAS: das,
        _RELABELLED: relabelled,
        LEFT_OUT: left_out,
        "probe": torch.stack(weights),
        "mean difference": sources.mean(1) - bases.mean(1),
        "random": torch.randn(das.shape, generator=torch.Generator().manual_seed(seed + 1)),
    }
    return {name: normalize(vectors.to(das), dim=-1) for name, vectors in found.items()}


def evaluate(
    lm: LanguageModel, pairs: pd.DataFrame, sites: Sequence[str], directions: dict[str, Tensor]
) -> pd.DataFrame:
    """Per pair and `method`: `odds` and `selectivity`, as means over the sites and both directions."""
    patcher = Patcher(lm, pairs)
    rows, clean = patcher.branches.rows, patcher.branches.final[:, None]
    stacked = torch.stack(list(directions.values()), dim=1)[None]
    hidden = torch.cat([_swapped(patcher, sites, a, rows) for a in (stacked, None)], dim=2)

    def odds(labels: Tensor) -> pd.DataFrame:
        change = patcher.margin(hidden.flatten(1, 2), labels) - patcher.margin(clean, labels)
        by_site = patcher.across(change).reshape(len(pairs), len(sites), -1) / 2
        return pd.DataFrame(by_site.mean(1), pairs.index, [*directions, FULL])

    real, arbitrary = odds(patcher.labels), odds(_arbitrary_labels(patcher))
    arbitrary[DAS] = arbitrary[_RELABELLED]  # the other methods never see the labels' words
    keys = pairs[["construction", "family", "split", "cluster"]]
    return pd.concat(
        keys.assign(method=name, odds=real[name], selectivity=real[name] - arbitrary[name])
        for name in real.columns.drop(_RELABELLED)
    ).assign(selectivity=lambda table: table["selectivity"].mask(table["method"] == LEFT_OUT))
