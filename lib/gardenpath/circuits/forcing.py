"""Forcing a reading, along the direction that separates a prefix's two unambiguous versions.

At each layer but the last, the direction runs from the mean state of the non-GP-only versions to
that of the GP-only ones, at the prefix's last token. To force a prefix is to hold that token's
coordinate at a goal in all those layers, in one pass. It needs no dictionaries.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gardenpath.data.stimuli import version
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Prompt, encode, with_keys
from gardenpath.models.reruns import Change, CleanRun
from gardenpath.runs.cache import method_version

_PROMPTS_AT_ONCE, _JOBS_AT_ONCE = 48, 256


@dataclass(frozen=True, eq=False)
class Axis:
    directions: Tensor  # [layers, width], each of length one
    poles: Tensor  # [2, layers]: the mean coordinates of the non-GP-only and GP-only versions

    def coordinates(self, states: Tensor) -> Tensor:
        """[items, layers] from states [items, layers, width]."""
        return torch.linalg.vecdot(states, self.directions)

    def place(self, states: Tensor) -> np.ndarray:
        """[items]: in the deepest layer, 0 at the non-GP pole and 1 at the GP pole."""
        non_gp, gp = self.poles[:, -1]
        return ((self.coordinates(states)[:, -1] - non_gp) / (gp - non_gp)).cpu().numpy()


class Force(NamedTuple):
    """A layer whose direction is zero is left alone."""

    directions: Tensor  # [layers, width]
    goals: Tensor  # [items, layers]

    def only_in(self, layer: int) -> "Force":
        directions = torch.zeros_like(self.directions)
        directions[layer] = self.directions[layer]
        return Force(directions, self.goals)


def _forced_sites(lm: LanguageModel) -> list[str]:
    """The last layer writes straight to the output, where a direction could be the two words."""
    if lm.n_layers < 2:
        raise InputError(f"{lm.name} has one layer, so there is none before the last to force.")
    return [f"resid_{layer}" for layer in range(lm.n_layers - 1)]


def _clean_runs(lm: LanguageModel, prompts: Sequence[Prompt], what: str) -> Iterator[CleanRun]:
    lm.require_sites()
    method_version("forcing")
    for start in progress(range(0, len(prompts), _PROMPTS_AT_ONCE), what):
        yield CleanRun(lm, prompts[start : start + _PROMPTS_AT_ONCE], ())


def last_states(lm: LanguageModel, items: pd.DataFrame) -> Tensor:
    """[items, layers, width]: the residual stream at each prefix's last token."""
    plain = items.assign(continuations=[(" the",)] * len(items))  # which feeds no further token
    found = []
    for run in _clean_runs(lm, encode(lm.vocabulary, plain), "Reading states"):
        last = run.tokens[np.arange(len(run.prompts)), [len(p.ids) - 1 for p in run.prompts]]
        found.append(torch.stack([run.states[site][last] for site in _forced_sites(lm)], dim=1))
    return torch.cat(found)


def reading_axis(lm: LanguageModel, items: pd.DataFrame) -> Axis:
    """The direction between these items' unambiguous versions, at each layer but the last."""
    means = torch.stack([last_states(lm, version(items, name)).mean(0) for name in ("post", "gp")])
    directions = normalize(means[1] - means[0], dim=1)
    return Axis(directions, torch.linalg.vecdot(means, directions))


def random_directions(like: Tensor, count: int, seed: int) -> Tensor:
    """[count, layers, width]. A draw is the same in all layers, so its effects add up as an axis's do."""
    drawn = np.random.default_rng(seed).standard_normal((count, 1, like.shape[1]), np.float32)
    return normalize(like.new_tensor(drawn), dim=2).expand(-1, len(like), -1)


def random_forces(true: Force, states: Tensor, count: int, seed: int) -> list[Force]:
    """Each holds a random direction's coordinate as far from its natural value, layer by layer, as
    the `true` force holds its own. `states` are the items' `last_states`."""
    distances = true.goals - torch.linalg.vecdot(states, true.directions)
    return [
        Force(directions, torch.linalg.vecdot(states, directions) + distances)
        for directions in random_directions(true.directions, count, seed)
    ]


def _hold(x: Tensor, values: Tensor) -> Tensor:
    """`values` [n, width + 1] are each row's direction, and then its goal."""
    direction, goal = values[:, :-1], values[:, -1]
    return x + (goal - torch.linalg.vecdot(x, direction))[:, None] * direction


def _changes(run: CleanRun, forces: Sequence[Force | None]) -> Iterator[Change]:
    items = [prompt.index for prompt in run.prompts]
    places = np.array([len(prompt.ids) - 1 for prompt in run.prompts])
    for number, force in enumerate(forces):
        jobs = number * len(items) + np.arange(len(items))
        for layer, site in enumerate(_forced_sites(run.lm)):
            if force is not None and force.directions[layer].any():
                direction = force.directions[layer].expand(len(items), -1)
                values = torch.cat([direction, force.goals[items, layer, None]], dim=1)
                yield Change(site, jobs, places, values, _hold)


def force(
    lm: LanguageModel, items: pd.DataFrame, forces: Mapping[Any, Force | None]
) -> pd.DataFrame:
    """Under each named force (`forced`), the `surprisal` in bits of each item's `continuation`s,
    which are numbered from 0. `None` leaves the model as it is."""
    names, tables = list(forces), []
    for run in _clean_runs(lm, encode(lm.vocabulary, items), "Forcing"):
        step = max(_JOBS_AT_ONCE // len(run.prompts), 1)
        for chosen in (names[start : start + step] for start in range(0, len(names), step)):
            changes = list(_changes(run, [forces[name] for name in chosen]))
            bits = -run.log_probs(len(chosen), changes) / np.log(2)
            keys = [chosen, [prompt.index for prompt in run.prompts], range(bits.shape[2])]
            index = pd.MultiIndex.from_product(keys, names=["forced", "prompt", "continuation"])
            tables.append(pd.DataFrame({"surprisal": bits.flatten().tolist()}, index).reset_index())
    return with_keys(pd.concat(tables), items)
