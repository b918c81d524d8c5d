"""Activation patching: running one version of an item with activations from the other.

A copy is made both ways. It has `moved` m by the mean of how far each version went towards the
other, and its share of the `gap` between them is sum(moved) / sum(gap). Where a role's tokens
differ in number between the versions, they are matched from its end.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.checks import require_columns, require_roles
from gardenpath.data.roles import merged_order, with_all_roles
from gardenpath.data.stimuli import version
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS, Prompt, encode, known_roles, require_table, with_keys
from gardenpath.models.reruns import Change, CleanRun, first_block, is_stream, prefixes
from gardenpath.runs.cache import method_version
from gardenpath.sites import KINDS, UNITS, kind_of, site_order

_PASS_TOKENS = 1_024  # on a CPU; more makes the products little faster
_GROUP_BYTES, _GROUP_TOKENS = 2e8, 2_048  # the clean activations of one group of items
_GROUPS_KEPT = 5  # further groups are run afresh whenever they are needed
_BUDGET = 6e12  # operations on a map's exact cells: about a minute on two cores
_FEWEST_EXACT = 3


@dataclass(frozen=True)
class State:
    """A site's activation at a role, or only its part along a `direction`."""

    site: str
    role: str
    direction: tuple[float, ...] = ()


States: TypeAlias = State | Sequence[State]  # several are copied together


class Copy(NamedTuple):
    """At a role, a whole site's activations [n, width] become edit(own, the source's)."""

    site: str
    role: str
    edit: Callable[[Tensor, Tensor], Tensor]


def _whole(own: Tensor, source: Tensor) -> Tensor:
    return source


def _in_columns(chosen: Tensor, own: Tensor, source: Tensor) -> Tensor:
    return torch.where(chosen, source, own)


def along(direction: Tensor, own: Tensor, source: Tensor) -> Tensor:
    """Take the source's coordinate on a unit vector, and keep the rest."""
    return own + ((source - own) @ direction)[:, None] * direction


def unit_direction(lm: LanguageModel, state: State) -> Tensor:
    """The state's direction, as a unit vector over the columns of its whole site."""
    site, columns = lm.locate(state.site)
    vector = torch.zeros(lm.patch_sites[site].width, device=lm.device)
    columns = columns or range(len(vector))
    given = vector.new_tensor(state.direction)
    if given.shape != (len(columns),) or not 0 < given.norm() < torch.inf:
        raise InputError(
            f"A direction at {state.site} needs {len(columns)} finite numbers, not all of them zero."
        )
    vector[columns] = given / given.norm()
    return vector


def copies_of(lm: LanguageModel, plan: States) -> list[Copy]:
    states = [plan] if isinstance(plan, State) else plan
    if not isinstance(states, Sequence) or not all(isinstance(each, State) for each in states):
        raise InputError(
            'A plan should be a State, such as State("head_3_5", "noun"), or a list of them.'
        )
    copies = []
    units: dict[tuple[str, str], list] = defaultdict(list)
    for state in states:
        site, columns = lm.locate(state.site)
        if len(state.direction):
            copies.append(Copy(site, state.role, partial(along, unit_direction(lm, state))))
        elif columns:
            units[site, state.role] += columns
        else:
            copies.append(Copy(site, state.role, _whole))
    for (site, role), listed in units.items():
        chosen = torch.zeros(lm.patch_sites[site].width, dtype=torch.bool, device=lm.device)
        chosen[listed] = True
        copies.append(Copy(site, role, partial(_in_columns, chosen)))
    return copies


def both_ways(
    lm: LanguageModel, items: pd.DataFrame, others: pd.DataFrame | None = None
) -> tuple[list[Prompt], list[Prompt]]:
    """Each item's first version and its second, with the first's continuations."""
    require_table(items, [*KEYS, "continuations"], "items", "load_stimuli")
    if others is None:
        require_columns(items, ["sentence_gp", "sentence_post"], "With no `others`, the stimuli")
        items, others = version(items, "gp"), version(items, "post")
    require_table(others, KEYS[:2], "other versions", "load_stimuli")
    if items[KEYS[:2]].to_numpy().tolist() != others[KEYS[:2]].to_numpy().tolist():
        raise InputError("The two versions should list the same items, in the same order.")
    first = encode(lm.vocabulary, items)
    second = encode(lm.vocabulary, others.assign(continuations=items["continuations"].to_list()))
    return first, [replace(prompt, index=prompt.index + len(first)) for prompt in second]


def matched(own: Sequence[str], source: Sequence[str], role: str) -> list[tuple[int, int]]:
    """The places of a role's tokens in two lists of roles, paired from the end."""
    here, there = ([n for n, name in enumerate(each) if name == role] for each in (own, source))
    return list(zip(here[::-1], there[::-1], strict=False))


def _room(lm: LanguageModel) -> float:
    """Bytes for one group's activations: for a large model, a tenth of its own size."""
    return max(_GROUP_BYTES, 0.4 * lm.network.num_parameters())


class _Tokens(NamedTuple):
    """A role's tokens in a group's prompts, each [n]."""

    prompt: np.ndarray
    place: np.ndarray
    own: np.ndarray  # as the clean run numbers them
    source: np.ndarray


_PAST = "\npast "  # before a role, it names all the tokens that follow that role's


class Group:
    """Some items that are run together. Prompts 2n and 2n + 1 are the versions of `items[n]`."""

    def __init__(
        self, lm: LanguageModel, items: Sequence[int], prompts: list[Prompt], sites: Sequence[str]
    ) -> None:
        self.lm, self.items, self.sites = lm, np.array(items), sites
        self.run = CleanRun(lm, prompts, sites)
        self.m = self.run.margins(np.arange(len(prompts)))
        self._lengths = (self.run.tokens >= 0).sum(1)
        self._by_role: dict[str, _Tokens] = {}
        self._differing: dict[tuple[str, str], np.ndarray] = {}

    def _places(self, prompt: int, role: str) -> list[tuple[int, int]]:
        own, source = (self.run.prompts[n].roles for n in (prompt, prompt ^ 1))
        places = matched(own, source, role.removeprefix(_PAST))
        if not role.startswith(_PAST):
            return places
        end = self._lengths[[prompt, prompt ^ 1]].min()
        return [(n, n) for n in range(places[0][0] + 1, end)] if places else []

    def _becomes_source(self, plan: Sequence[Copy]) -> np.ndarray:
        """[prompts]: whether the plan gives every token up to the end of its role the source's own
        stream. The run is then the source's with the later tokens copied in, which is less work."""
        found = np.zeros(len(self.m), bool)
        if len(plan) != 1 or plan[0].edit is not _whole or not is_stream(plan[0].site):
            return found
        for n in range(0, len(found), 2):
            first, second = self.run.prompts[n : n + 2]
            places = [place for place, role in enumerate(first.roles) if role == plan[0].role]
            if places and (first.roles, first.continuations) == (
                second.roles,
                second.continuations,
            ):
                same = self.run.tokens[n] == self.run.tokens[n + 1]  # until the versions part
                is_rest_same = np.delete(same[: places[-1] + 1], places).all()
                found[n : n + 2] = is_rest_same and not same[places[-1]]
        return found & (first_block(plan[0].site) < self.lm.n_layers)

    def at(self, role: str) -> _Tokens:
        if role not in self._by_role:
            tokens = self.run.tokens
            found = [
                (n, here, tokens[n, here], tokens[n ^ 1, there])
                for n in range(len(tokens))
                for here, there in self._places(n, role)
            ]
            self._by_role[role] = _Tokens(*np.array(found, int).reshape(-1, 4).T)
        return self._by_role[role]

    def sides(self, site: str, role: str) -> tuple[Tensor, Tensor]:
        """The activations [n, width] at a role's tokens, and their sources'."""
        states, tokens = self.run.states[site], self.at(role)
        return states[tokens.own], states[tokens.source]

    def starts(self, plan: Sequence[Copy]) -> np.ndarray:
        """[prompts]: the first place at which a plan changes anything, or else the prompt's end."""
        starts = self._lengths.copy()
        for site, role, _ in plan:
            if (site, role) not in self._differing:
                self._differing[site, role] = torch.ne(*self.sides(site, role)).any(1).cpu().numpy()
            tokens, differs = self.at(role), self._differing[site, role]
            np.minimum.at(starts, tokens.prompt[differs], tokens.place[differs])
        return starts

    def rerun_tokens(self, plan: Sequence[Copy]) -> np.ndarray:
        """[prompts]: how many tokens have to run again."""
        return self._lengths - self.starts(plan)

    def changes(
        self, plans: Sequence[Sequence[Copy]], wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[Change]]:
        """Each job's plan and prompt, and the jobs' changes, for `CleanRun.rerun`. There is a job
        wherever a plan changes a prompt that is `wanted` [prompts] or [plans, prompts]."""
        starts = np.stack([self.starts(plan) for plan in plans])
        needed = wanted & (starts < self._lengths)  # [plans, prompts]
        jobs, changes = needed.cumsum().reshape(needed.shape) - 1, []
        for number, plan in enumerate(plans):
            for site, role, edit in plan:
                prompt, place, _, source = self.at(role)
                kept = needed[number, prompt] & (place >= starts[number, prompt])
                values = self.run.states[site][source[kept]]
                changes.append(Change(site, jobs[number, prompt[kept]], place[kept], values, edit))
        plan_of, prompt_of = needed.nonzero()
        return plan_of, prompt_of, changes

    def margins(self, plans: Sequence[Sequence[Copy]], wanted: np.ndarray) -> Tensor:
        """m [plans, prompts], in one pass."""
        other = np.arange(len(self.m)) ^ 1
        swaps = np.stack([self._becomes_source(plan) for plan in plans]) & wanted
        rests = [
            [Copy(plan[0].site, _PAST + plan[0].role, _whole)] if swapped.any() else []
            for plan, swapped in zip(plans, swaps, strict=True)
        ]
        plan, prompt, changes = self.changes(
            [*plans, *rests], np.vstack([wanted & ~swaps, swaps[:, other]])
        )
        m = self.m.repeat(2 * len(plans), 1)
        if len(prompt):
            m[plan, prompt] = self.run.margins(prompt, changes)
        direct, through_source = m.chunk(2)
        return torch.where(
            torch.as_tensor(swaps, device=m.device), through_source[:, other], direct
        )

    def finals(self, plans: Sequence[Sequence[Copy]], wanted: np.ndarray) -> Tensor:
        """Final states [plans, prompts, width] at each prompt's last token, in one pass, for
        measures other than m. Prompts that are not `wanted` are left unedited."""
        ends = np.array([len(prompt.ids) - 1 for prompt in self.run.prompts])
        plan, prompt, changes = self.changes(plans, wanted)
        finals = self.run.final[self.run.tokens[np.arange(len(ends)), ends]].repeat(
            len(plans), 1, 1
        )
        if len(prompt):
            finals[plan, prompt] = self.run.rerun(prompt, changes)[
                np.arange(len(prompt)), ends[prompt]
            ]
        return finals

    def passes(self, plans: Sequence[Sequence[Copy]], wanted: np.ndarray) -> Iterator[list[int]]:
        """The plans' numbers, as many at a time as fill a pass."""
        starts = [min((first_block(copy.site) for copy in plan), default=0) for plan in plans]
        room = _PASS_TOKENS if self.lm.device.type == "cpu" else self.lm.batch_tokens
        numbers, tokens = [], 0
        for number in np.argsort(starts, kind="stable").tolist():
            numbers.append(number)
            tokens += self.rerun_tokens(plans[number])[wanted].sum()
            if tokens >= room:
                yield numbers
                numbers, tokens = [], 0
        if numbers:
            yield numbers

    @cached_property
    def _slopes(self) -> tuple[np.ndarray, dict[str, Tensor]]:
        """The gradient of m [rows, width] by site, and each prompt and place's row. Up to where
        the versions part there is nothing to copy, and the row is a last one of zeros."""
        tokens, prompts = self.run.tokens, np.arange(len(self.m))
        lengths = np.array([len(prompt.ids) for prompt in self.run.prompts])
        needed = (tokens != tokens[prompts ^ 1]) & (np.arange(tokens.shape[1]) < lengths[:, None])
        for role in known_roles(self.run.prompts):
            prompt, place, own, source = self.at(role)
            needed[prompt, place] |= own != source
        widths = [self.lm.patch_sites[site].width for site in self.sites]
        found = [torch.zeros(needed.sum() + 1, width, device=self.lm.device) for width in widths]
        rows = np.where(needed, needed.cumsum().reshape(needed.shape) - 1, -1)
        # For each token and layer, a backward pass holds some forty states and every key it saw.
        held = 4 * needed.sum() * self.lm.n_layers * self.lm.width * (40 + 2 * self.run.span)
        for piece in np.array_split(prompts, 1 + int(held / _room(self.lm) / 1.5)):
            jobs, places = needed[piece].nonzero()
            if len(jobs):
                zeros = [
                    each.new_zeros(len(jobs), each.shape[1]).requires_grad_() for each in found
                ]
                changes = [
                    Change(site, jobs, places, zero, torch.add)
                    for site, zero in zip(self.sites, zeros, strict=True)
                ]
                m = self.run.margins(piece, changes).sum()
                gradients = torch.autograd.grad(m, zeros, materialize_grads=True)
                for whole, gradient in zip(found, gradients, strict=True):
                    whole[rows[piece[jobs], places]] = gradient
        return rows, dict(zip(self.sites, found, strict=True))

    def estimate(self, copy: Copy) -> Tensor:
        """[prompts, width]: each column's part in the change in m, to first order."""
        (rows, slopes), tokens = self._slopes, self.at(copy.role)
        own, source = self.sides(copy.site, copy.role)
        parts = (copy.edit(own, source) - own) * slopes[copy.site][
            rows[tokens.prompt, tokens.place]
        ]
        prompts = torch.as_tensor(tokens.prompt, device=own.device)
        return own.new_zeros(len(self.m), own.shape[1]).index_add_(0, prompts, parts)


def _towards_other(change: Tensor) -> Tensor:
    """[items, 2, ...] from changes in m [prompts, ...], signed so that the gap's sign is progress."""
    first, second = change.unflatten(0, (-1, 2)).cpu().double().unbind(1)
    return torch.stack([0 - first, second], dim=1)


class Patcher:
    """Keeps the items' unedited runs, for many patches in turn. `patch` explains the arguments.

    Each method takes `among`, a part of the items such as a fold's half, and by default uses all.
    """

    def __init__(
        self,
        lm: LanguageModel,
        items: pd.DataFrame,
        others: pd.DataFrame | None = None,
        sites: Iterable[str] | None = None,
    ) -> None:
        """Only the whole `sites` that are listed can be patched; by default, all."""
        method_version("patch")
        self.lm, self.items = lm, items
        self.sites = sorted(set(lm.patch_sites if sites is None else sites), key=site_order)
        self.first, self.second = both_ways(lm, items, others)
        self._kept: dict[int, Group] = {}

    @cached_property
    def _members(self) -> list[list[int]]:
        lm = self.lm
        recorded = sum(lm.patch_sites[s].width for s in self.sites if kind_of(s) != "resid")
        per_token = 4 * (recorded + 3 * lm.width * lm.n_layers)
        room = _room(lm)
        members: list[list[int]] = [[]]
        tokens = 0
        for number, (first, second) in enumerate(zip(self.first, self.second, strict=True)):
            if tokens >= min(room / per_token, _GROUP_TOKENS):
                members.append([])
                tokens = 0
            members[-1].append(number)
            tokens += len({*prefixes(first), *prefixes(second)})
        return members

    def positions(self, among: pd.DataFrame | None) -> np.ndarray:
        if among is None:
            return np.arange(len(self.items))
        require_table(among, KEYS[:2], "items", "load_stimuli")
        own, asked = (pd.MultiIndex.from_frame(each[KEYS[:2]]) for each in (self.items, among))
        if not asked.isin(own).all():
            raise InputError("`among` has items that this Patcher was not given.")
        return np.flatnonzero(own.isin(asked))

    def groups(self, positions: np.ndarray) -> Iterator[tuple[Group, np.ndarray]]:
        """Those that hold any of these items, each with a mask of their prompts."""
        for number, members in enumerate(self._members):
            if (wanted := np.isin(members, positions)).any():
                prompts = [side[n] for n in members for side in (self.first, self.second)]
                group = self._kept.get(number) or Group(self.lm, members, prompts, self.sites)
                if number < _GROUPS_KEPT:
                    self._kept[number] = group
                yield group, wanted.repeat(2)

    def require(self, copies: Sequence[Copy]) -> None:
        require_roles({copy.role for copy in copies}, known_roles(self.first + self.second))
        if lacking := {copy.site for copy in copies} - set(self.sites):
            raise InputError(f"This Patcher was not asked to record {min(lacking)}.")

    def has(self, role: str) -> np.ndarray:
        """[items]: whether both versions have the role."""
        pairs = zip(self.first, self.second, strict=True)
        return np.array([role in first.roles and role in second.roles for first, second in pairs])

    def roles(self, among: pd.DataFrame | None = None) -> list[str]:
        """In order, those that some item has in both its versions."""
        positions = self.positions(among)
        order = merged_order(side[n].roles for side in (self.first, self.second) for n in positions)
        return [role for role in order if self.has(role)[positions].any()]

    def moves(
        self, plans: Sequence[Sequence[Copy]], positions: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """How far each plan moves each version [items, 2, plans], and the gaps [items]."""
        self.require([copy for plan in plans for copy in plan])
        moves, gaps = [], []
        with progress(None, "Patching", len(plans) * len(positions)) as bar:
            for group, wanted in self.groups(positions):
                m = group.m.repeat(len(plans), 1)
                for numbers in group.passes(plans, wanted):
                    m[numbers] = group.margins([plans[n] for n in numbers], wanted)
                    bar.update(len(numbers) * int(wanted.sum()) // 2)
                moves.append(_towards_other((m - group.m).T[wanted]))
                gaps.append(-_towards_other(group.m[wanted]).sum(1))
        return torch.cat(moves), torch.cat(gaps)

    def estimates(self, states: Sequence[State], positions: np.ndarray) -> Tensor:
        """[items, 2, states]: each state's `moves` alone, to first order, from one backward pass."""
        by_copy, found = defaultdict(list), []
        for number, state in enumerate(states):  # a layer's heads or neurons are estimated at once
            site, columns = self.lm.locate(state.site)
            whole = state if len(state.direction) else State(site, state.role)
            by_copy[whole].append((number, columns or range(self.lm.patch_sites[site].width)))
        copies = [copies_of(self.lm, whole)[0] for whole in by_copy]
        self.require(copies)
        for group, wanted in self.groups(positions):
            changes = group.m.new_zeros(len(group.m), len(states))
            for copy, members in zip(copies, by_copy.values(), strict=True):
                parts = group.estimate(copy)
                sums = [parts[:, columns.start : columns.stop].sum(1) for _, columns in members]
                changes[:, [number for number, _ in members]] = torch.stack(sums, dim=1)
            found.append(_towards_other(changes[wanted]))
        return torch.cat(found)

    def _table(
        self, names: pd.DataFrame, moves: Tensor, gaps: Tensor, positions: np.ndarray
    ) -> pd.DataFrame:
        first, second = moves.transpose(0, 1).flatten(1).numpy()
        return names.iloc[np.tile(np.arange(len(names)), len(positions))].assign(
            prompt=positions.repeat(len(names)),
            moved=(first + second) / 2,
            gap=gaps.numpy().repeat(len(names)),
            moved_first=first,
            moved_second=second,
        )

    def sets(self, plans: Mapping[Any, States], among: pd.DataFrame | None = None) -> pd.DataFrame:
        """A row for each item and `plan`, whose states are copied together."""
        if not plans:
            raise InputError('Give plans by name, such as {"mine": State("head_3_5", "noun")}.')
        positions = self.positions(among)
        moves, gaps = self.moves([copies_of(self.lm, plan) for plan in plans.values()], positions)
        table = self._table(pd.DataFrame({"plan": list(plans)}), moves, gaps, positions)
        return with_keys(table, self.items)

    def map(
        self,
        sites: str | Sequence[str] = "resid",
        roles: str | Sequence[str] | None = None,
        exact: int | bool | None = None,
        among: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """A row for each item, `site` and `role`, each patched alone."""
        if exact is not None and not (isinstance(exact, int | np.integer) and exact >= 0):
            raise InputError(f"exact={exact!r} is not valid. Use True, None or a number of cells.")
        names, positions = expand(self.lm, sites), self.positions(among)
        conditions = self.items["condition"].to_numpy()[positions]
        tables = []
        for condition in dict.fromkeys(conditions):
            own = positions[conditions == condition]
            asked = self.roles(self.items.iloc[own]) if roles is None else _listed(roles)
            if not asked:
                raise InputError(f"There is no role to patch in {condition}. Name one in `roles`.")
            cells = [State(site, role) for site in names for role in asked]
            table = self._screened(cells, own, exact, _BUDGET * len(own) / len(positions))
            present = [(role, n) for role in asked for n in np.flatnonzero(self.has(role))]
            tables.append(table[pd.MultiIndex.from_frame(table[["role", "prompt"]]).isin(present)])
        return with_keys(pd.concat(tables), self.items)

    def _screened(
        self, cells: list[State], positions: np.ndarray, exact: int | None, budget: float
    ) -> pd.DataFrame:
        plans = [copies_of(self.lm, cell) for cell in cells]
        self.require([copy for plan in plans for copy in plan])
        tokens = np.zeros(len(cells))
        for group, wanted in self.groups(positions):
            tokens += [group.rerun_tokens(plan)[wanted].sum() for plan in plans]
        depths = np.array([1 - first_block(cell.site) / self.lm.n_layers for cell in cells])
        costs = tokens * depths * self.lm.pass_cost
        moves = torch.zeros(len(positions), 2, len(cells), dtype=torch.double)
        is_exact = np.ones(len(cells), bool)
        too_many = costs.sum() > budget if exact is None else np.count_nonzero(costs) > exact
        if too_many and exact is not True:
            moves = self.estimates(cells, positions)
            order = np.argsort(-moves.sum((0, 1)).abs().numpy(), kind="stable")
            order = order[costs[order] > 0]
            affordable = max((costs[order].cumsum() <= budget).sum(), _FEWEST_EXACT)
            is_exact[order[affordable if exact is None else int(exact) :]] = False
        chosen = np.flatnonzero(is_exact)
        moves[:, :, chosen], gaps = self.moves([plans[n] for n in chosen], positions)
        names = pd.DataFrame([(cell.site, cell.role) for cell in cells], columns=["site", "role"])
        table = self._table(names, moves, gaps, positions)
        return table.assign(exact=np.tile(is_exact, len(positions)))


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def expand(lm: LanguageModel, sites: str | Sequence[str]) -> list[str]:
    """Single sites, from names that may also be a kind (`mlp`, `head`) or a layer's (`head_3`)."""
    names = []
    for name in (name.strip() for each in _listed(sites) for name in str(each).split(",")):
        by_layer = [f"{name}_{layer}" for layer in range(lm.n_layers)]
        for each in by_layer if name in (*KINDS, *UNITS, *UNITS.values()) else [name]:
            kind, _, layer = each.partition("_")
            if kind in UNITS and (whole := lm.patch_sites.get(f"{UNITS[kind]}_{layer}")):
                names += [f"{each}_{unit}" for unit in range(whole.units)]
            else:
                lm.locate(each)
                names.append(each)
    if not names:
        raise InputError('Name at least one site, such as "resid" or "head".')
    return list(dict.fromkeys(names))


def patch(
    lm: LanguageModel,
    items: pd.DataFrame,
    sites: str | Sequence[str] | Mapping[Any, States] = "resid",
    roles: str | Sequence[str] | None = None,
    *,
    exact: int | bool | None = None,
    others: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Per item, `site` and `role`: how far copying that cell `moved` m across the `gap` between
    the item's two versions. `moved` is the mean of `moved_first`, for the copy into the first
    version, and `moved_second`. A share of the gap is sum(moved) / sum(gap).

    The versions are a minimal pair's prefix and counterfactual, a garden path's GP-only and
    non-GP-only prefixes, or `items` and `others` row for row.

    `sites` are kinds (`resid`, `attn`, `mlp`, `head`), a layer's (`head_3`, `neuron_3`) or single
    ones (`embed`, `resid_3`, `head_3_5`, `neuron_3_100`). `roles` are by default all, and an item
    has no row for one that it lacks. A mapping of names to a `State`, or to a list of them that
    are copied together, gives a row for each item and `plan` instead.

    A map that would take over about a minute on two cores is screened: gradients estimate every
    cell, the largest are then patched, and the column `exact` says which those are. The argument
    `exact` sets how many they are in each condition, and True patches them all.
    """
    if isinstance(sites, Mapping):
        if roles is not None or exact is not None:
            raise InputError("Plans name their own roles and are always exact. Drop those options.")
        used = {copy.site for plan in sites.values() for copy in copies_of(lm, plan)}
        return Patcher(lm, items, others, used).sets(sites)
    used = {lm.locate(name)[0] for name in expand(lm, sites)}
    return Patcher(lm, items, others, used).map(sites, roles, exact)


def by_word(items: pd.DataFrame) -> pd.DataFrame:
    """The items with a role for each word: `after 1`, `after 2` and so on, where a role has several."""
    require_columns(items, ["sentence_gp", "sentence_post"], "The stimuli")
    sides = {name: version(items, name)["roles"] for name in ("ambiguous", "gp", "post")}
    longest: dict[str, int] = defaultdict(int)
    for roles in (roles for side in sides.values() for roles in side):
        for role in roles:
            longest[role] = max(longest[role], roles.count(role))

    def numbered(roles: tuple[str, ...]) -> tuple[str, ...]:
        """Counted so that a role's last words go together, as its tokens do."""
        return tuple(
            f"{role} {longest[role] - roles[n + 1 :].count(role)}" if longest[role] > 1 else role
            for n, role in enumerate(roles)
        )

    columns = {f"roles_{name}": side.map(numbered) for name, side in sides.items()}
    return with_all_roles(items.assign(roles=columns["roles_ambiguous"], **columns))
