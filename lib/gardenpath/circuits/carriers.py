"""Finding what carries a contrast, on some items: heads, neurons or one direction."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, normalize

from gardenpath.circuits.checks import require_known
from gardenpath.circuits.patching import Copy, Patcher, State, along, copies_of, unit_direction
from gardenpath.data.pairs import are_pairs
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import prompts_key, with_keys
from gardenpath.runs.cache import Entry
from gardenpath.sites import UNITS, kind_of, layer_of, unit_of

_BATCH, _RATE = 8, 0.005  # of DAS
_OPPOSED = -0.5  # the cosine below which two pairs' continuations are taken for mirror images


def rank_units(
    patcher: Patcher, kind: str, role: str, among: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Every `head` or every `neuron` as a `site`, by the `estimate` that gradients give of its
    share of the gap at a role, largest first."""
    require_known("kind of unit", [kind], UNITS)
    lm, positions = patcher.lm, patcher.positions(among)
    sites = [lm.patch_sites[f"{UNITS[kind]}_{layer}"] for layer in range(lm.n_layers)]
    copies = copies_of(lm, [State(site.name, role) for site in sites])
    patcher.require(copies)
    moved, gap = torch.zeros(sum(site.units for site in sites), dtype=torch.double), 0.0
    for group, wanted in patcher.groups(positions):
        signs = group.m.new_tensor(wanted * np.resize([-1.0, 1.0], len(wanted)))
        layers = zip(sites, copies, strict=True)
        parts = [(signs @ group.estimate(copy)).view(s.units, -1).sum(1) for s, copy in layers]
        moved += torch.cat(parts).cpu().double() / 2
        gap -= float(signs @ group.m)
    names = [f"{kind}_{site.layer}_{unit}" for site in sites for unit in range(site.units)]
    table = pd.DataFrame({"site": names, "estimate": (moved / gap).numpy()})
    return table.sort_values("estimate", ascending=False, kind="stable", ignore_index=True)


def attention_from(
    patcher: Patcher, heads: Sequence[str], role: str, among: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Per item and head (`site`): the `attention` that the last token of `role` pays to each
    `role`, as a mean over the two versions. The first token, where idle heads rest, is `start`
    unless the versions differ there."""
    for head in heads:
        if patcher.lm.locate(head) and kind_of(head) != "head":
            raise InputError(f"{head} is not a head. Name heads as in head_3_5.")
    patcher.require(copies_of(patcher.lm, [State(head, role) for head in heads]))
    rows = []
    for group, wanted in patcher.groups(patcher.positions(among)):
        prompts, tokens = group.run.prompts, group.at(role)
        numbers, last = np.unique(tokens.prompt, return_index=True)  # they are listed from the end
        numbers, last = numbers[wanted[numbers]], last[wanted[numbers]]
        layers = {layer_of(head) for head in heads} if len(last) else set()
        weights = {layer: group.run.attention(layer, tokens.own[last]).cpu() for layer in layers}
        for row, (n, place) in enumerate(zip(numbers, tokens.place[last], strict=True)):
            roles = list(prompts[n].roles[: place + 1])
            if prompts[n].ids[0] == prompts[n ^ 1].ids[0]:
                roles[0] = "start"
            for head in heads:
                own = weights[layer_of(head)][row, unit_of(head), -len(roles) :].tolist()
                rows += [
                    (group.items[n // 2], head, r, w / 2) for r, w in zip(roles, own, strict=True)
                ]
    table = pd.DataFrame(rows, columns=["prompt", "site", "role", "attention"])
    wide = table.pivot_table("attention", ["prompt", "site"], "role", "sum", 0.0, sort=False)
    return with_keys(wide.stack().rename("attention").reset_index(), patcher.items)  # type: ignore[call-overload]


def _orientation(patcher: Patcher, positions: np.ndarray) -> Tensor:
    """[items]: -1 for a pair that is written the other way round from most, as are/is among
    is/are and was/were, since its difference would cancel theirs; 1 for the others."""
    signs = torch.ones(len(patcher.items), device=patcher.lm.device)
    if are_pairs(patcher.items):
        words = patcher.lm.network.get_output_embeddings().weight
        endings = (patcher.first[n].continuations for n in positions)
        contrasts = [words[list(a)].sum(0) - words[list(b)].sum(0) for a, b in endings]
        units = normalize(torch.stack(contrasts), dim=1)
        cosines = units @ torch.linalg.svd(units, full_matrices=False).Vh[0]
        cosines *= 1 if cosines.sum() >= 0 else -1
        signs[positions] = torch.where(cosines < _OPPOSED, -1.0, 1.0)
    return signs


def mean_differences(
    patcher: Patcher, sites: Sequence[str], role: str, among: pd.DataFrame | None = None
) -> list[State]:
    """For each site, the direction from the first versions' mean at a role to the second's.
    A site at which the versions do not differ is left out."""
    lm, positions = patcher.lm, patcher.positions(among)
    patcher.require(copies_of(lm, [State(site, role) for site in sites]))
    signs, sums = _orientation(patcher, positions), [torch.zeros(())] * len(sites)
    for group, wanted in patcher.groups(positions):
        prompts = group.at(role).prompt
        weights = signs[group.items[prompts // 2]] * signs.new_tensor(
            wanted[prompts] & (prompts % 2 == 0)
        )
        for number, name in enumerate(sites):
            site, columns = lm.locate(name)
            own, source = group.sides(site, role)
            sums[number] = sums[number] + (weights @ (source - own))[columns or slice(None)].cpu()
    return [
        State(site, role, tuple(normalize(total, dim=0).tolist()))
        for site, total in zip(sites, sums, strict=True)
        if total.any()
    ]


def learn_direction(
    lm: LanguageModel,
    items: pd.DataFrame,
    state: State,
    steps: int = 60,
    seed: int = 0,
    others: pd.DataFrame | None = None,
) -> State:
    """Distributed alignment search (DAS): the one direction of a `state` whose interchange best
    makes each version of `items` behave like the other. It starts from the state's own direction,
    or else from the difference of means. Cached."""
    site, columns = lm.locate(state.site)
    patcher = Patcher(lm, items, others, [site])
    patcher.require(copies_of(lm, state))

    def build() -> pd.DataFrame:
        starts = (
            [state] if len(state.direction) else mean_differences(patcher, [state.site], state.role)
        )
        if not starts:
            raise InputError(
                f"The two versions do not differ at {state.site} and {state.role!r}, so there is "
                "no direction to learn. Choose a later site or role."
            )
        raw = unit_direction(lm, starts[0]).requires_grad_()
        inside = torch.zeros_like(raw)
        inside[columns or slice(None)] = 1
        groups = [group for group, _ in patcher.groups(patcher.positions(None))]
        optimiser = torch.optim.Adam([raw], _RATE)
        generator = torch.Generator().manual_seed(int(seed))
        for step in progress(range(steps), "Learning a direction"):
            # The first versions are numbered before the second.
            chosen = torch.randperm(2 * len(items), generator=generator)[:_BATCH].numpy()
            plan = [Copy(site, state.role, partial(along, normalize(raw * inside, dim=0)))]
            found, goals = [], []
            for group in groups:
                wanted = np.isin(group.items[:, None] + [0, len(items)], chosen).flatten()
                found.append(group.margins([plan], wanted)[0, torch.from_numpy(wanted)])
                goals.append(group.m[np.flatnonzero(wanted) ^ 1])
            loss = mse_loss(torch.cat(found), torch.cat(goals))
            if loss.requires_grad:  # unless none of the chosen has the role
                optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        direction = normalize(raw.detach(), dim=0)[columns or slice(None)]
        return pd.DataFrame({"weight": direction.cpu().numpy()})

    prompts = prompts_key(patcher.first + patcher.second)
    key = {"model": lm.key, "prompts": prompts, "state": vars(state)}
    table = Entry("das", key | {"steps": steps, "seed": int(seed)}, lm.name).table(build)
    return State(state.site, state.role, tuple(table["weight"].tolist()))
