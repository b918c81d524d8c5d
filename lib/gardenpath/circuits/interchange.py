"""Interchange: patching a dictionary's features from one version of an item to another.

Copying feature i adds (f_i of the source - f_i here) d_i at a role's tokens. All of a plan's
copies act in one pass, so later sites encode activations that are already edited. No strength
is chosen, and every value is one that the model produced.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.attribution import ERROR, NODE
from gardenpath.circuits.checks import require_columns, require_known
from gardenpath.circuits.patching import Copy, Patcher, State, States, copies_of, matched
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Batch, Prompt, pad, prompts_key, with_keys
from gardenpath.models.tracing import Edit
from gardenpath.runs.cache import Entry
from gardenpath.saes.store import Dictionaries

# A table has `site`, `role` and `feature`; feature -1 is the error.
Plan: TypeAlias = pd.DataFrame | States


def _with_features(
    saes: Dictionaries, site: str, features: Tensor, own: Tensor, source: Tensor
) -> Tensor:
    real = features[features != ERROR]
    has_error = len(real) < len(features)  # which is what all the features leave
    sae, real = (saes[site], real) if has_error else saes.narrowed(site, real)
    moves = sae.encode(source) - sae.encode(own)
    change = moves[:, real] @ sae.w_dec[real]
    if has_error:
        change += source - own - moves @ sae.w_dec
    return own + change


def _copies(
    lm: LanguageModel, saes: Dictionaries | None, plans: Sequence[Plan]
) -> list[list[Copy]]:
    if saes is None:
        if any(isinstance(plan, pd.DataFrame) for plan in plans):
            raise InputError("A plan of features needs dictionaries. Without any, give states.")
        return [copies_of(lm, plan) for plan in plans]  # type: ignore[arg-type]

    def of_features(plan: pd.DataFrame) -> list[Copy]:
        require_columns(plan, NODE, "A plan")
        require_known("site with a dictionary named", plan["site"], saes.sites)
        copies = []
        for (site, role), rows in plan.groupby(["site", "role"], dropna=False):
            last = saes.n_features(str(site)) - 1
            if not rows["feature"].isin(range(ERROR, last + 1)).all():
                raise InputError(
                    f"{site} has features 0 to {last} only, and {ERROR} for its error."
                )
            features = torch.tensor(rows["feature"].unique().astype(int), device=lm.device)
            edit = partial(_with_features, saes, str(site), features)
            copies.append(Copy(str(site), str(role), edit))
        return copies

    return [of_features(p) if isinstance(p, pd.DataFrame) else copies_of(lm, p) for p in plans]


def interchange(
    lm: LanguageModel,
    saes: Dictionaries | None,
    items: pd.DataFrame,
    plans: Mapping[Any, Plan],
    others: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Per item and plan (`features`): the `gap` in m between two versions, and how far copying
    `moved` m across it, as a mean over both directions. Cached.

    The versions are the GP-only and non-GP-only prefixes, or `items` and `others` row for row.
    A plan's share of the gap is sum(moved) / sum(gap). Plans of states need no dictionaries.
    """
    if not isinstance(plans, Mapping) or not plans:
        raise InputError('Give plans by name, such as {"syntactic": nodes}.')
    listed = list(plans.values())
    copies = _copies(lm, saes, listed)
    patcher = Patcher(lm, items, others, {copy.site for plan in copies for copy in plan})
    patcher.require([copy for plan in copies for copy in plan])

    def build() -> pd.DataFrame:
        moves, gaps = patcher.moves(copies, patcher.positions(None))
        columns = {
            "prompt": np.repeat(range(len(items)), len(listed)),
            "features": np.tile(range(len(listed)), len(items)),
            "moved": moves.mean(1).flatten().numpy(),
            "gap": gaps.numpy().repeat(len(listed)),
        }
        return pd.DataFrame(columns)

    has_features = any(isinstance(plan, pd.DataFrame) for plan in listed)
    key = {
        "model": lm.key,
        "saes": saes.key if saes is not None and has_features else None,
        "prompts": prompts_key(patcher.first + patcher.second),
        "plans": [_described(plan) for plan in listed],
    }
    table = Entry("interchange", key, f"{lm.name}, {len(listed)} plans").table(build)
    return with_keys(table.assign(features=table["features"].map(dict(enumerate(plans)))), items)


def _described(plan: Plan) -> Any:
    if isinstance(plan, pd.DataFrame):
        return plan[NODE]
    return vars(plan) if isinstance(plan, State) else [vars(state) for state in plan]


def with_draws_averaged(copied: pd.DataFrame) -> pd.DataFrame:
    """Numbered plans are draws of the `random` control, which gets one row an item."""
    names = copied["features"].map(lambda name: name if isinstance(name, str) else "random")
    by = list(copied.filter(["condition", "item", "cluster", "features", "where"]))
    return copied.assign(features=names).groupby(by, sort=False, as_index=False).mean()


def aligned(batch: Batch, sources: Sequence[Prompt], role: str) -> Tensor:
    """[4, n]: each token's row and place in the batch, and its source's number and place."""
    number_of = {prompt.index: number for number, prompt in enumerate(batch.prompts)}
    places = [
        (row, here, number_of[owner], there)
        for row, owner in enumerate(batch.owners)
        for here, there in matched(batch.roles[row], sources[number_of[owner]].roles, role)
    ]
    return torch.tensor(places, dtype=torch.long, device=batch.ids.device).view(-1, 4).T


class Copier:
    """The same copies as edits of an ordinary pass, for those who sample from it or read it whole."""

    def __init__(self, lm: LanguageModel, saes: Dictionaries | None, plans: Sequence[Plan]) -> None:
        self.lm = lm
        self._copies = [copy for plan in _copies(lm, saes, plans) for copy in plan]
        self.roles = {copy.role for copy in self._copies}

    def edits(self, batch: Batch, sources: Sequence[Prompt]) -> dict[str, Edit]:
        """Each of the batch's prompts has a source."""
        if not (sites := {copy.site for copy in self._copies}):
            return {}
        recorded = self.lm.record(pad([s.ids for s in sources]).to(self.lm.device), sites)
        places = {role: aligned(batch, sources, role) for role in self.roles}

        def edit(site: str, x: Tensor) -> Tensor:
            x = x.clone()
            for copy in (copy for copy in self._copies if copy.site == site):
                row, place, number, source_place = places[copy.role]
                x[row, place] = copy.edit(x[row, place], recorded[site][number, source_place])
            return x

        return {site: partial(edit, site) for site in sites}
