"""Interchange: copying features' values from one version of an item to another.

Copying feature i adds (f_i of the source - f_i here) d_i at a role's tokens. All of a plan's
copies act in one pass, so later sites encode activations that are already edited. No strength
is chosen, and every value is one that the model produced.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, normalize

from gardenpath.circuits.attribution import ERROR, NODE
from gardenpath.circuits.checks import require_columns, require_known, require_roles
from gardenpath.data.stimuli import version
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import (
    Batch,
    Prompt,
    batches,
    encode,
    known_roles,
    pad,
    prompts_key,
    with_keys,
)
from gardenpath.models.scoring import margin
from gardenpath.models.tracing import Edit
from gardenpath.runs.cache import Entry
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import layer_of


@dataclass(frozen=True)
class State:
    """A plan that needs no dictionary: the whole activation, or its part along a unit vector."""

    site: str
    role: str
    direction: tuple[float, ...] = ()


# A table has `site`, `role` and `feature`; feature -1 is the error.
Plan: TypeAlias = pd.DataFrame | State


def aligned(batch: Batch, sources: Sequence[Prompt], role: str) -> Tensor:
    """[4, n]: each token's row and place in the batch, and its source's number and place.

    Where a role's tokens differ in number, they are matched from its end.
    """
    number_of = {prompt.index: number for number, prompt in enumerate(batch.prompts)}
    places = []
    for row, owner in enumerate(batch.owners):
        number = number_of[owner]
        here = np.flatnonzero(batch.roles[row] == role)[::-1]
        there = np.flatnonzero(np.array(sources[number].roles) == role)[::-1]
        places += [(row, a, number, b) for a, b in zip(here, there, strict=False)]
    return torch.tensor(places, dtype=torch.long, device=batch.ids.device).view(-1, 4).T


def _feature_change(sae: Dictionary, features: Tensor, x: Tensor, source: Tensor) -> Tensor:
    """What copying `features` from source adds to x, both [n, width]."""
    moves = sae.encode(source) - sae.encode(x)
    real = features[features != ERROR]
    change = moves[:, real] @ sae.w_dec[real]
    if len(real) < len(features):
        change += source - x - moves @ sae.w_dec
    return change


class Copier:
    """Runs several plans side by side."""

    def __init__(self, lm: LanguageModel, saes: Dictionaries, plans: Sequence[Plan]) -> None:
        self.lm, self.saes, self.plans = lm, saes, len(plans)
        # By site: a plan's number, a role, and either features or a state.
        self._copies: dict[str, list[tuple[int, str, Tensor | State]]] = defaultdict(list)
        for number, plan in enumerate(plans):
            if isinstance(plan, State):
                require_known("site", [plan.site], lm.sites)
                self._copies[plan.site].append((number, plan.role, plan))
            else:
                self._add_features(number, plan)
        self.roles = {role for copies in self._copies.values() for _, role, _ in copies}

    def _add_features(self, number: int, plan: pd.DataFrame) -> None:
        require_columns(plan, NODE, "A plan")
        require_known("site with a dictionary named", plan["site"], self.saes.sites)
        for (site, role), rows in plan.groupby(["site", "role"], dropna=False):
            last = self.saes[str(site)].n_features - 1
            if not rows["feature"].isin(range(ERROR, last + 1)).all():
                raise InputError(
                    f"{site} has features 0 to {last} only, and {ERROR} for its error."
                )
            features = torch.tensor(rows["feature"].unique().astype(int), device=self.lm.device)
            self._copies[str(site)].append((number, str(role), features))

    def edits(self, batch: Batch, sources: Sequence[Prompt], shared: int = 0) -> dict[str, Edit]:
        """For a pass over one copy of the batch per plan. Each of its prompts has a source."""
        if not self._copies:
            return {}
        recorded = self.lm.record(pad([s.ids for s in sources]).to(self.lm.device), self._copies)
        places = {role: aligned(batch, sources, role) for role in self.roles}

        def edit(site: str, x: Tensor) -> Tensor:
            x = x.clone().unflatten(0, (self.plans, -1))  # [plans, rows, tokens, width]
            sae = None
            for plan, role, what in self._copies[site]:
                row, place, number, source_place = places[role]
                here, source = x[plan, row, place - shared], recorded[site][number, source_place]
                if not isinstance(what, State):
                    sae = sae or self.saes[site]  # a large one is read from disk each time
                    change = _feature_change(sae, what, here, source)
                elif what.direction:
                    direction = x.new_tensor(what.direction)
                    change = ((source - here) @ direction)[:, None] * direction
                else:
                    change = source - here
                x[plan, row, place - shared] = here + change
            return x.flatten(0, 1)

        return {site: partial(edit, site) for site in self._copies}

    def untouched(self, prompt: Prompt) -> int:
        """How many leading tokens no plan edits; the last token is always left to run."""
        places = (n for n, role in enumerate(prompt.roles) if role in self.roles)
        return next(places, len(prompt.ids) - 1)


def both_ways(
    lm: LanguageModel, items: pd.DataFrame, others: pd.DataFrame | None = None
) -> tuple[list[Prompt], list[Prompt]]:
    """Bases and their sources: the first versions and then the second, against the reverse."""
    if others is None:
        require_columns(items, ["sentence_gp", "sentence_post"], "With no `others`, the stimuli")
        items, others = version(items, "gp"), version(items, "post")
    elif items[["condition", "item"]].to_numpy().tolist() != (
        others[["condition", "item"]].to_numpy().tolist()
    ):
        raise InputError("The two versions should list the same items, in the same order.")
    first = encode(lm.vocabulary, items)
    second = encode(lm.vocabulary, others.assign(continuations=items["continuations"].to_list()))
    second = [replace(prompt, index=prompt.index + len(first)) for prompt in second]
    return first + second, second + first


def _margins(copier: Copier, bases: Sequence[Prompt], sources: Sequence[Prompt]) -> Tensor:
    """m [plans, prompts], each base taking its values from its source."""
    lm, by_start = copier.lm, defaultdict(list)
    for prompt in bases:
        by_start[copier.untouched(prompt)].append(prompt)
    budget = min(4 * lm.batch_tokens // copier.plans, 1024)
    work = [(n, b) for n, group in by_start.items() for b in batches(group, budget, lm.device)]
    m = torch.empty(copier.plans, len(bases))
    for shared, batch in progress(work, "Interchanging"):
        indices = [prompt.index for prompt in batch.prompts]
        edits = copier.edits(batch, [sources[index] for index in indices], shared)
        hidden = lm.run(batch.ids.repeat(copier.plans, 1), edits, shared=shared)
        whole = torch.nn.functional.pad(hidden, (0, 0, shared, 0))  # nothing is read that early
        m[:, indices] = margin(lm, batch, whole).cpu()
    return m


def interchange(
    lm: LanguageModel,
    saes: Dictionaries,
    items: pd.DataFrame,
    plans: Mapping[Any, Plan],
    others: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Per item and plan (`features`): the `gap` in m between two versions, and how far copying
    `moved` m across it, as a mean over both directions. Cached.

    The versions are the GP-only and non-GP-only prefixes, or `items` and `others` row for row.
    A plan's share of the gap is sum(moved) / sum(gap).
    """
    if not isinstance(plans, Mapping) or not plans:
        raise InputError('Give plans by name, such as {"syntactic": nodes}.')
    bases, sources = both_ways(lm, items, others)
    listed = list(plans.values())
    copier = Copier(lm, saes, [pd.DataFrame(columns=NODE), *listed])
    require_roles(copier.roles, known_roles(bases))

    def build() -> pd.DataFrame:
        first, second = _margins(copier, bases, sources).double().chunk(2, dim=1)
        moved = ((first[0] - first[1:]) + (second[1:] - second[0])) / 2  # [plans, items]
        columns = {
            "prompt": np.tile(range(len(items)), len(listed)),
            "features": np.repeat(range(len(listed)), len(items)),
            "moved": moved.flatten().numpy(),
            "gap": (first[0] - second[0]).repeat(len(listed)).numpy(),
        }
        return pd.DataFrame(columns)

    described = [vars(plan) if isinstance(plan, State) else plan[NODE] for plan in listed]
    used = None if all(isinstance(plan, State) for plan in listed) else saes.key
    key = {"model": lm.key, "saes": used, "prompts": prompts_key(bases), "plans": described}
    table = Entry("interchange", key, f"{lm.name}, {len(listed)} plans").table(build)
    return with_keys(table.assign(features=table["features"].map(dict(enumerate(plans)))), items)


_BATCH, _RATE = 8, 0.005


def learn_direction(
    lm: LanguageModel,
    items: pd.DataFrame,
    state: State,
    steps: int = 60,
    seed: int = 0,
    others: pd.DataFrame | None = None,
) -> State:
    """Distributed alignment search (DAS): the one direction of a residual-stream `state` whose
    interchange best makes each version of `items` behave like the other. Cached."""
    bases, sources = both_ways(lm, items, others)

    def build() -> pd.DataFrame:
        everything = Batch(bases, lm.device)
        wanted = margin(lm, everything, lm.run(everything.ids))[0].roll(len(items))  # the source's
        ids = pad([source.ids for source in sources]).to(lm.device)
        recorded = lm.record(ids, [state.site])[state.site]  # [prompts, tokens, width]
        own = lm.record(everything.ids, [state.site])[state.site]  # [rows, tokens, width]
        row, place, number, source_place = aligned(everything, sources, state.role)
        changes = torch.zeros_like(own)
        changes[row, place] = recorded[number, source_place] - own[row, place]

        # Start from the mean difference between the versions.
        is_first = torch.from_numpy(everything.owners < len(items)).to(lm.device)
        raw = normalize(changes[is_first].sum((0, 1)), dim=0).requires_grad_()
        optimiser = torch.optim.Adam([raw], _RATE)
        generator = torch.Generator().manual_seed(int(seed))
        for step in progress(range(steps), "Learning a direction"):
            chosen = sorted(torch.randperm(len(bases), generator=generator)[:_BATCH].tolist())
            batch = Batch([bases[index] for index in chosen], lm.device)
            rows = [n for n, owner in enumerate(everything.owners) if owner in chosen]
            x, change = (each[rows, : batch.ids.shape[1]] for each in (own, changes))
            direction = normalize(raw, dim=0)
            swapped = x + (change @ direction)[..., None] * direction
            hidden = lm.run(batch.ids, resume=(layer_of(state.site) + 1, swapped))
            optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
            optimiser.zero_grad()
            mse_loss(margin(lm, batch, hidden)[0], wanted[chosen]).backward()
            optimiser.step()
        return pd.DataFrame({"weight": normalize(raw.detach(), dim=0).cpu().numpy()})

    key = {"model": lm.key, "prompts": prompts_key(bases), "state": vars(state)}
    table = Entry("das", key | {"steps": steps, "seed": int(seed)}, lm.name).table(build)
    return State(state.site, state.role, tuple(table["weight"].tolist()))


def with_draws_averaged(copied: pd.DataFrame) -> pd.DataFrame:
    """Numbered plans are draws of the `random` control, which gets one row an item."""
    names = copied["features"].map(lambda name: name if isinstance(name, str) else "random")
    by = list(copied.filter(["condition", "item", "cluster", "features", "where"]))
    return copied.assign(features=names).groupby(by, sort=False, as_index=False).mean()
