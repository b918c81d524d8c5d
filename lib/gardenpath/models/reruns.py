"""Running prompts again with some activations changed, and computing only what a change reaches.

Every token is a row of its own, which the model's blocks take as if they were generating it. In
place of a cache, they are handed the keys and values of the tokens before it. So prompts that
begin alike share those tokens, and a rerun leaves out each token until the first layer at which
a change can reach it: up to there, the clean run's keys and values stand for it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gardenpath.messages import InputError
from gardenpath.models.architectures import Site, architecture_of, window_of
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.prompts import Batch, Prompt, pad
from gardenpath.models.scoring import margin, read_out
from gardenpath.sites import kind_of, layer_of, stream_into

_NEVER = 10**9  # the layer at which a token enters a rerun that has no need of it
_WHOLE_VOCABULARY = 64  # jobs whose logits are held at once, for continuations of several tokens


class Change(NamedTuple):
    """At some tokens of some jobs, a site's activations x [n, width] become edit(x, values)."""

    site: str
    jobs: np.ndarray  # [n]
    places: np.ndarray  # [n], within the prompts
    values: Tensor  # [n, ...]
    edit: Callable[[Tensor, Tensor], Tensor]


class Shown(NamedTuple):
    """Residual streams from which some tokens' keys and values are worked out, at their own places."""

    prompts: np.ndarray  # [n]
    slots: np.ndarray  # [n]
    streams: Tensor  # [layers, n, width]: what enters each block


class _Enough(Exception):  # noqa: N818
    """Ends a block once what is wanted of it is known."""


class _Past:
    """What a block takes for its cache. `visible` [rows, span] numbers the tokens that each row
    sees, first among the `known` keys and values [tokens, heads, size] and then among the rows'."""

    def __init__(self, known: Sequence[Tensor], visible: Tensor | None) -> None:
        self.known, self._visible, self.used = list(known), visible, False

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> list[Tensor]:
        fresh, self.used = [keys[:, :, 0], values[:, :, 0]], True
        self.known = list(map(torch.cat, zip(self.known, fresh, strict=False))) or fresh
        if self._visible is None:
            raise _Enough
        rows, shape = self._visible.flatten(), self._visible.shape
        return [x.index_select(0, rows).unflatten(0, shape).transpose(1, 2) for x in self.known]


@contextmanager
def _editing(lm: LanguageModel, site: Site, edit: Callable[[Tensor], Tensor]) -> Iterator[None]:
    """`edit` takes and gives [rows, width]."""

    def edited(value: Any) -> Any:
        if isinstance(value, tuple):
            return edited(value[0]), *value[1:]
        return edit(value.flatten(0, -2)).view(value.shape)

    module = lm.network.base_model.get_submodule(site.module)
    if site.side == "input":
        hook = module.register_forward_pre_hook(lambda _, inputs: edited(inputs))
    else:
        hook = module.register_forward_hook(lambda _, __, output: edited(output))
    with hook:
        yield


def is_stream(site: str) -> bool:
    return kind_of(site) in ("embed", "resid")


def first_block(site: str) -> int:
    """The first block that has to run again after a change at this site."""
    return layer_of(site) + is_stream(site)


def prefixes(prompt: Prompt) -> list[tuple[int, ...]]:
    """One for each token that is fed: the prompt's own in order, and then its continuations'."""
    return list(dict.fromkeys(b[: n + 1] for b in prompt.branches for n in range(len(b))))


def _paths(listed: Sequence[tuple[int, ...]], span: int) -> np.ndarray:
    """[prefixes, span]: the numbers of each one's own prefixes, itself last, after enough -1s."""
    numbers = {prefix: number for number, prefix in enumerate(listed)}
    paths = np.full((len(listed), span), -1)
    for number, prefix in enumerate(listed):
        if len(prefix) > 1:
            paths[number, :-1] = paths[numbers[prefix[:-1]], 1:]
        paths[number, -1] = number
    return paths


class CleanRun:
    """The prompts' unedited pass. A token is one distinct prefix among them, and a slot is a
    token's place in one prompt's `prefixes`."""

    def __init__(self, lm: LanguageModel, prompts: Sequence[Prompt], sites: Iterable[str]) -> None:
        """The residual stream is recorded, and any other `sites`. The slots that are read are
        those that score the continuations."""
        self.lm, self.prompts = lm, prompts
        self._base = lm.network.base_model
        self._row = architecture_of(self._base.config.model_type)
        own = [prefixes(prompt) for prompt in prompts]
        distinct = list(dict.fromkeys(prefix for each in own for prefix in each))
        numbers = {prefix: number for number, prefix in enumerate(distinct)}
        self.tokens = pad([[numbers[p] for p in each] for each in own], -1).numpy()  # by slot
        self.span = max(map(len, distinct))
        self._paths = _paths(distinct, self.span)  # [tokens, span]
        self._places = self._on_device([len(prefix) - 1 for prefix in distinct])
        self._slot_paths = np.full((*self.tokens.shape, self.span), -1)
        for number, each in enumerate(own):
            self._slot_paths[number, : len(each)] = _paths(each, self.span)
        self._branch_slots = [
            [self._slot_paths[n, own[n].index(b), -len(b) :].tolist() for b in prompt.branches]
            for n, prompt in enumerate(prompts)
        ]
        first_read = np.array([len(prompt.ids) - 1 for prompt in prompts])
        self._read = (np.arange(self.tokens.shape[1]) >= first_read[:, None]) & (self.tokens >= 0)

        self.states = {"embed": self._embedded(distinct)}  # [tokens, width] by site
        self._keys_and_values: list[list[Tensor]] = []
        self._run(set(sites))

    def _on_device(self, numbers: Any) -> Tensor:
        return torch.as_tensor(numbers, device=self.lm.device)

    def _embedded(self, distinct: Sequence[tuple[int, ...]]) -> Tensor:
        ids = self._on_device([prefix[-1:] for prefix in distinct])
        embedded = self.lm.record(ids, ["embed"], position_ids=self._places[:, None])["embed"]
        return embedded[:, 0]

    def _run(self, sites: set[str]) -> None:
        x, everything = self.states["embed"], np.arange(len(self._paths))

        def keep(site: str, activations: Tensor) -> Tensor:
            self.states[site] = activations
            return activations

        for layer in range(self.lm.n_layers):
            inside = [site for site in sites if layer_of(site) == layer and not is_stream(site)]
            past = _Past([], self._on_device(self._paths.clip(0)))
            x = self._block(layer, x, everything, past, {s: partial(keep, s) for s in inside})
            require_finite(x, f"resid_{layer}")
            self.states[f"resid_{layer}"] = x
            self._keys_and_values.append([each.contiguous() for each in past.known])
        self.final = self._base.get_submodule(self._row.final_norm)(x)  # [tokens, width]

    def _block(
        self,
        layer: int,
        x: Tensor,  # [rows, width]
        tokens: np.ndarray,  # [rows]: the clean token that each row stands for
        past: _Past,
        edits: Mapping[str, Callable[[Tensor], Tensor]],
    ) -> Tensor:
        config, places = self._base.config, self._places[self._on_device(tokens), None]
        back = torch.arange(self.span - 1, -1, -1, device=x.device)
        unseen = (back > places) | (back >= (window_of(config, layer) or self.span))
        mask = unseen[:, None, None].to(x.dtype) * torch.finfo(x.dtype).min
        inputs: dict[str, Any] = {"attention_mask": mask, self._row.cache: past}
        if not self._row.positions:
            kind = [config.layer_types[layer]] if self._row.rotary_by_layer else []
            inputs["position_embeddings"] = self._base.rotary_emb(x, places, *kind)
        with ExitStack() as hooks:
            for site, edit in edits.items():
                hooks.enter_context(_editing(self.lm, self.lm.patch_sites[site], edit))
            output = self._base.get_submodule(f"{self._row.blocks}.{layer}")(x[:, None], **inputs)
        if not past.used:
            raise InputError(
                f"The blocks of {self.lm.name} ignore the argument {self._row.cache!r}. Correct "
                "`cache` in its row in gardenpath/models/architectures.py."
            )
        return (output[0] if self._row.block_tuple else output)[:, 0]

    def _entries(self, owners: np.ndarray, changes: Sequence[Change]) -> np.ndarray:
        """[jobs, slots]: the first block that each token has to go through again."""
        own = np.full(self.tokens[owners].shape, _NEVER)
        passed_on = own.copy()  # a change within a block reaches later tokens only in the next
        for site, jobs, places, *_ in changes:
            np.minimum.at(own, (jobs, places), first_block(site))
            np.minimum.at(passed_on, (jobs, places), layer_of(site) + 1)
        passed_on[passed_on >= self.lm.n_layers] = _NEVER
        entries = np.minimum(own, np.minimum.accumulate(passed_on, axis=1))
        return np.where(self.tokens[owners] >= 0, entries, _NEVER)

    def _felt(self, owners: np.ndarray, change: Change) -> Change:
        """In the last layer, a change matters only at a token that is read."""
        if layer_of(change.site) < self.lm.n_layers - 1:
            return change
        site, jobs, places, values, edit = change
        kept = self._read[owners[jobs], places]
        return Change(site, jobs[kept], places[kept], values[self._on_device(kept)], edit)

    def rerun(self, owners: np.ndarray, changes: Sequence[Change]) -> Tensor:
        """Final states [jobs, slots, width], where job n is the prompt `owners[n]` under its
        changes. They are right at the slots that are read, and have the changes' gradients."""
        changes = [self._felt(owners, change) for change in changes]
        by_site = defaultdict(list)
        for change in changes:
            if len(change.jobs):
                by_site[change.site].append(change)
        entries = self._entries(owners, changes)
        # Rows are in the order that they enter, so at any layer the first so many are running.
        job, slot = np.nonzero(entries < _NEVER)
        order = np.argsort(entries[job, slot], kind="stable")
        job, slot = job[order], slot[order]
        rows = np.full(entries.shape, _NEVER)
        rows[job, slot] = np.arange(len(job))
        entry, tokens = entries[job, slot], self.tokens[owners[job], slot]
        read = np.flatnonzero(self._read[owners[job], slot])
        # Where a path is -1 these point anywhere, and the mask hides them.
        row_paths = rows[job[:, None], self._slot_paths[owners[job], slot]]
        clean_paths = self._paths[tokens].clip(0)

        def changed(site: str, x: Tensor, position: np.ndarray | None = None) -> Tensor:
            """x holds every running row, or those whose `position` in it is given."""
            edited = x.clone()
            for _, jobs, places, values, edit in by_site[site]:
                at = rows[jobs, places]
                index = self._on_device(at if position is None else position[at])
                edited.index_copy_(0, index, edit(edited[index], values))
            return edited

        x, last = self.states["embed"][:0], self.lm.n_layers - 1
        for layer in range(entry.min(initial=last + 1), last + 1):
            stream, running = stream_into(layer), int((entry <= layer).sum())
            x = torch.cat([x, self.states[stream][self._on_device(tokens[len(x) : running])]])
            x = changed(stream, x) if stream in by_site else x
            known, going, position = self._keys_and_values[layer], np.arange(running), None
            numbers = going + len(self._paths)  # of the rows' keys and values, after the clean ones
            if layer == last:  # tokens that are not read give their keys and values, and no more
                going = read[read < running]
                idle = np.setdiff1d(np.arange(running), going)
                numbers[np.concatenate([idle, going])] = numbers.copy()
                position = numbers - len(self._paths) - len(idle)
                known = self._with_keys_of(layer, x[self._on_device(idle)], tokens[idle], known)
                x = x[self._on_device(going)]
            if len(going):
                paths = row_paths[going]
                fresh = numbers[paths.clip(max=running - 1)]
                visible = self._on_device(np.where(paths < running, fresh, clean_paths[going]))
                inside = [s for s in by_site if layer_of(s) == layer and not is_stream(s)]
                edits = {site: partial(changed, site, position=position) for site in inside}
                x = self._block(layer, x, tokens[going], _Past(known, visible), edits)

        stream = stream_into(last + 1)
        x = torch.cat([x, self.states[stream][self._on_device(tokens[read[len(x) :]])]])
        if stream in by_site:
            x = changed(stream, x, np.searchsorted(read, np.arange(len(job))))
        final = self.final[self._on_device(self.tokens[owners])]
        where = self._on_device(job[read]), self._on_device(slot[read])
        return final.index_put_(where, self._base.get_submodule(self._row.final_norm)(x))

    def _with_keys_of(
        self, layer: int, x: Tensor, tokens: np.ndarray, known: list[Tensor]
    ) -> list[Tensor]:
        """A layer's `known` keys and values, and then those of the rows x."""
        past = _Past(known, None)
        if len(x):
            with suppress(_Enough):
                self._block(layer, x, tokens, past, {})
        return past.known

    def margins(self, owners: np.ndarray, changes: Sequence[Change] = ()) -> Tensor:
        """m [jobs], for the jobs of `rerun`."""
        final = self.rerun(owners, changes)
        lengths = np.array([max(map(len, self.prompts[owner].continuations)) for owner in owners])
        short, long = np.flatnonzero(lengths == 1), np.flatnonzero(lengths > 1)
        m = torch.zeros(len(owners), device=self.lm.device)
        for jobs in (short, *np.array_split(long, 1 + len(long) // _WHOLE_VOCABULARY)):
            if len(jobs):
                branches = [self._branch_slots[owner] for owner in owners[jobs]]
                job = self._on_device(np.repeat(jobs, list(map(len, branches))))
                slots = pad([slots for each in branches for slots in each]).to(m.device)
                batch = Batch([self.prompts[owner] for owner in owners[jobs]], m.device)
                m[self._on_device(jobs)] = margin(self.lm, batch, final[job[:, None], slots])[0]
        return m

    def log_probs(self, copies: int, changes: Sequence[Change]) -> Tensor:
        """The continuations' [copies, prompts, continuations], where each copy of the prompts in
        turn is so many of `rerun`'s jobs."""
        count = len(self.prompts)
        final = self.rerun(np.tile(np.arange(count), copies), changes).unflatten(0, (copies, count))
        prompt = self._on_device(np.repeat(range(count), list(map(len, self._branch_slots))))
        slots = pad([slots for each in self._branch_slots for slots in each]).to(final.device)
        hidden = final[:, prompt[:, None], slots].flatten(0, 1)
        return read_out(self.lm, Batch(self.prompts, final.device), hidden)[0]

    def reread(self, first: np.ndarray, shown: Shown, heads: Tensor | None = None) -> Tensor:
        """Final states [prompts, slots, width], when each prompt's tokens from the slot `first` on
        find other keys and values at some earlier ones. Nothing else about those changes.

        With `heads` [layers, heads], a head's output goes only that share of the way to
        what it would be with the other keys and values.
        """
        is_later = (np.arange(self.tokens.shape[1]) >= first[:, None]) & (self.tokens >= 0)
        prompt, slot = is_later.nonzero()
        tokens, seen = self.tokens[prompt, slot], self.tokens[shown.prompts, shown.slots]
        # Keys and values are numbered: the clean run's, those shown, and then the later tokens'.
        own = self.tokens.clip(0)
        own[prompt, slot] = len(self._paths) + len(seen) + np.arange(len(tokens))
        other = own.copy()
        other[shown.prompts, shown.slots] = len(self._paths) + np.arange(len(seen))
        paths = prompt[:, None], self._slot_paths[prompt, slot]
        as_it_is, as_shown = self._on_device(own[paths]), self._on_device(other[paths])
        x = self.states["embed"][tokens]
        for layer, clean in enumerate(self._keys_and_values):
            known = self._with_keys_of(layer, shown.streams[layer], seen, clean)
            if heads is None:
                x = self._block(layer, x, tokens, _Past(known, as_shown), {})
                continue
            goal = self._heads_of(layer, x.detach(), tokens, _Past(known, as_shown))
            shares = heads[layer].repeat_interleave(goal.shape[1] // heads.shape[1])
            edits = {f"heads_{layer}": partial(torch.lerp, end=goal, weight=shares)}
            x = self._block(layer, x, tokens, _Past(known, as_it_is), edits)
        final = self.final[self._on_device(self.tokens)]
        where = self._on_device(prompt), self._on_device(slot)
        return final.index_put_(where, self._base.get_submodule(self._row.final_norm)(x))

    def _heads_of(self, layer: int, x: Tensor, tokens: np.ndarray, past: _Past) -> Tensor:
        """The attention heads' outputs, side by side. The rest of the block is not run."""
        found: list[Tensor] = []

        def stop(outputs: Tensor) -> Tensor:
            found.append(outputs)
            raise _Enough

        with suppress(_Enough):
            self._block(layer, x, tokens, past, {f"heads_{layer}": stop})
        return found[0]

    def attention(self, layer: int, tokens: np.ndarray) -> Tensor:
        """[tokens, heads, span]: each one's attention weights, with that on itself last."""
        config, found = self._base.config, []
        known = self._keys_and_values[layer]
        past = _Past(known, self._on_device(self._paths[tokens].clip(0)))
        path = f"{self._row.blocks}.{layer}.{self._row.heads.rpartition('.')[0]}"
        module = self._base.get_submodule(path)
        usual, config._attn_implementation = config._attn_implementation, "eager"  # has weights
        try:
            with module.register_forward_hook(lambda _, __, output: found.append(output[1])):
                x = self.states[stream_into(layer)][self._on_device(tokens)]
                self._block(layer, x, tokens, past, {})
        finally:
            config._attn_implementation = usual
        return found[0][:, :, 0]
