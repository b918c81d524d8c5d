"""Clamping: setting feature i to v adds (v - f_i) d_i at a role's tokens, and keeps the error.

A plan is a table of `site`, `role`, `feature` and `value`, with an optional `pull`: the share
of the way from f_i to v to go. Where an optional `raised` is true, a feature that is already above
a positive v is left alone. All of a plan's clamps act in one pass, so later sites encode
activations that are already edited.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.attribution import NODE
from gardenpath.circuits.checks import (
    require_columns,
    require_known,
    require_numbers,
    require_roles,
)
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.prompts import (
    Batch,
    Prompt,
    batches,
    encode,
    known_roles,
    prompts_key,
    with_keys,
)
from gardenpath.models.scoring import measures, read_out
from gardenpath.models.shortcuts import shortcuts, without_repeats
from gardenpath.models.tracing import Edit
from gardenpath.runs.cache import Entry
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import layer_of, stream_into

NO_CLAMPS = pd.DataFrame({"site": [""], "role": [""], "feature": [0], "value": [0.0]}).iloc[:0]
_PLANS_AT_ONCE = 128
_PASS_TOKENS = 2_048  # at least, over all plans: these passes keep nothing for a backward one


@dataclass(frozen=True)
class _Group:
    """Every plan's clamps at one site and role; unused slots have no pull."""

    role: str
    sae: Dictionary
    features: Tensor  # [plans, slots]
    values: Tensor
    pulls: Tensor
    raised: Tensor  # true where a feature may only go up


class Clamper:
    """Runs several plans side by side.

    If `matched`, the first plan is a true clamp and the others copy its edits: slot by slot and
    token by token, they move their own feature's direction by exactly the same distance.
    """

    def __init__(
        self, saes: Dictionaries, plans: Sequence[pd.DataFrame], matched: bool = False
    ) -> None:
        self.plans, self.matched = len(plans), matched
        self._groups: dict[str, list[_Group]] = defaultdict(list)
        table = _stack(plans)
        require_known("site with a dictionary named", table["site"], saes.sites)
        require_numbers(table)
        self.roles = set(table["role"])
        table["slot"] = table.groupby(["site", "role", "plan"]).cumcount()
        # Arrays from here on: the explorer builds a clamper each time that a slider moves.
        numbers = table[["plan", "slot", "feature", "value", "pull", "raised"]].to_numpy(float)
        roles = table["role"].to_numpy()
        for site, at_site in table.groupby("site").indices.items():
            features, count = numbers[at_site, 2], saes.n_features(str(site))
            if features.min() < 0 or features.max() >= count:
                raise InputError(f"{site} has features 0 to {count - 1} only.")
            for role in dict.fromkeys(roles[at_site]):
                rows = numbers[at_site[roles[at_site] == role]]
                self._groups[str(site)].append(self._group(saes, str(site), role, rows))
        self.first_layer = max(min(map(layer_of, self._groups), default=0), 0)

    def _group(self, saes: Dictionaries, site: str, role: str, rows: np.ndarray) -> _Group:
        """`rows` [clamps, 6] hold the plan, slot, feature, value, pull and whether it is raised."""
        plan, slot = rows[:, :2].astype(int).T
        grid = np.zeros((4, self.plans, slot.max() + 1), np.float32)
        grid[:, plan, slot] = rows[:, 2:].T
        features, values, pulls, raised = torch.from_numpy(grid).to(saes.device)
        return _Group(
            role, *saes.narrowed(site, features.long()), values, pulls, raised * values > 0
        )

    def edits(self, batch: Batch, shared: int = 0) -> dict[str, Edit]:
        """For a pass over one copy of the batch per plan."""
        return {site: partial(self._edit, site, batch, shared) for site in self._groups}

    def _edit(self, site: str, batch: Batch, shared: int, x: Tensor) -> Tensor:
        x = x.clone().unflatten(0, (-1, len(batch.ids)))  # [plans, rows, tokens, width]
        for group in self._groups[site]:
            here = batch.at(group.role)[:, shared:]
            if not here.any():
                continue
            source = slice(1 if self.matched else None)
            features = group.sae.encode(x[source, here])  # [plans or 1, n, features]
            current = features.take_along_dim(group.features[source, None], dim=2)
            moves = (group.values[source, None] - current) * group.pulls[source, None]
            moves = torch.where(group.raised[source, None], moves.clamp(min=0), moves)
            directions = group.sae.w_dec[group.features]  # [plans, slots, width]
            if self.matched:
                lengths = directions.norm(dim=2, keepdim=True).clamp(min=1e-12)
                directions = directions * (lengths[:1] / lengths)
            x[:, here] += moves @ directions
        require_finite(x, site)
        return x.flatten(0, 1)

    def untouched(self, prompt: Prompt) -> int:
        """How many leading tokens no plan edits; the last token is always left to run."""
        places = [n for n, role in enumerate(prompt.roles) if role in self.roles]
        return min([*places, len(prompt.ids) - 1])


def _stack(plans: Sequence[pd.DataFrame]) -> pd.DataFrame:
    for plan in plans:
        require_columns(plan, [*NODE, "value"], "A plan")
    table = pd.concat(plans, keys=range(len(plans)), names=["plan", None]).reset_index(level=0)
    table = table.reindex(columns=["plan", *NODE, "value", "pull", "raised"])
    table = table.fillna({"pull": 1.0}).assign(raised=table["raised"].eq(True))
    return table.drop_duplicates(["plan", *NODE])


def disturbance(batch: Batch, before: Tensor, after: Tensor) -> Tensor:
    """KL divergence [plans, prompts], in nats, between next-token log-probabilities once the
    continuations' first tokens are set aside. Overwrites `after`."""
    firsts = [[tokens[0] for tokens in prompt.continuations] for prompt in batch.prompts]
    aside = torch.tensor(firsts, device=after.device)[None]
    before = before.scatter(2, aside, -1e9).log_softmax(-1)[0]  # [prompts, vocabulary]
    after.scatter_(2, aside.expand(len(after), -1, -1), -1e9)
    weights = before.exp()
    cross = torch.stack([after[:, n] @ row for n, row in enumerate(weights)], dim=1)
    cross -= after.exp_().sum(-1).log()  # log-probabilities, so exp cannot overflow
    return ((weights * before).sum(-1) - cross).clamp(min=0)


def clamp_prompts(lm: LanguageModel, prompts: Sequence[Prompt], clamper: Clamper) -> pd.DataFrame:
    require_roles(clamper.roles, known_roles(prompts))
    by_start, room = defaultdict(list), max(2 * lm.batch_tokens, _PASS_TOKENS)
    for prompt in prompts:
        by_start[clamper.untouched(prompt)].append(prompt)
    work = [
        (shared, batch)
        for shared, group in by_start.items()
        for batch in batches(group, min(room // clamper.plans, 1024), lm.device)
    ]
    tables, layer = [], clamper.first_layer  # the layers below it run once for all plans
    for shared, batch in progress(work, "Clamping"):
        entering: list[Tensor] = []
        _, before = read_out(lm, batch, lm.run(batch.ids, {stream_into(layer): entering.append}))
        resume = (layer, entering[0][:, shared:].repeat(clamper.plans, 1, 1)) if layer else None
        ids = batch.ids.repeat(clamper.plans, 1)
        with without_repeats(lm), shortcuts(lm, batch, clamper.plans, shared):
            hidden = lm.run(ids, clamper.edits(batch, shared), shared=shared, resume=resume)
        log_probs, after = read_out(lm, batch, hidden, shared)
        columns = {
            "prompt": np.tile([prompt.index for prompt in batch.prompts], clamper.plans),
            "plan": np.repeat(range(clamper.plans), len(batch.prompts)),
            **measures(log_probs),
            "disturbance": disturbance(batch, before, after).flatten().cpu().numpy(),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def clamp(
    lm: LanguageModel,
    saes: Dictionaries,
    items: pd.DataFrame,
    plans: Mapping[Any, pd.DataFrame],
    matched_to: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Score every item under every `plan`, with the `disturbance` to other tokens. Cached.

    With `matched_to`, each plan copies the size of that plan's edits, row for row.
    """
    if not isinstance(plans, Mapping) or not plans:
        raise InputError('Give plans by name, such as {"none": NO_CLAMPS, "mine": plan}.')
    prompts, listed = encode(lm.vocabulary, items), list(plans.values())
    lead = [] if matched_to is None else [matched_to]

    def build() -> pd.DataFrame:
        tables = []
        for start in range(0, len(listed), _PLANS_AT_ONCE):
            clamper = Clamper(saes, lead + listed[start : start + _PLANS_AT_ONCE], bool(lead))
            table = clamp_prompts(lm, prompts, clamper)
            table = table[table["plan"] >= len(lead)]
            tables.append(table.assign(plan=table["plan"] - len(lead) + start))
        return pd.concat(tables)

    key: dict = {"model": lm.key, "saes": saes.key, "prompts": prompts_key(prompts)}
    stacked = _stack(lead + listed)
    require_roles(stacked["role"], known_roles(prompts))
    key |= {"plans": [len(listed), stacked], "matched": [bool(lead)]}
    table = Entry("clamps", key, f"{lm.name}, {len(listed)} plans").table(build)
    return with_keys(table.assign(plan=table["plan"].map(dict(enumerate(plans)))), items)
