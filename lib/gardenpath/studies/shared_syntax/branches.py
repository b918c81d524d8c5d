"""Rerunning the ends of sentences under many edits, without rerunning or copying their starts.

The copies are laid end to end as extra tokens. A mask lets each see its sentence's cached start
and itself, and nothing else.
"""

import copy
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from transformers import DynamicCache

from gardenpath.models.architectures import Site
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import pad

BranchEdit = Callable[[Tensor], Tensor]  # on [rows, copies, tokens, width]


class Branches:
    def __init__(
        self, lm: LanguageModel, ids: Sequence[Sequence[int]], sites: Sequence[Site]
    ) -> None:
        """`sites` are recorded, in execution order, and hold the streams that reruns start from."""
        self.lm = lm
        self.lengths = torch.tensor([len(each) for each in ids], device=lm.device)
        self.rows = torch.arange(len(ids), device=lm.device)
        self.clean: dict[str, Tensor] = {}  # [rows, tokens, width]
        self._cache = DynamicCache()
        edits = [(site, partial(self.clean.__setitem__, site.name)) for site in sites]
        hidden = lm.tracer.run(pad(ids).to(lm.device), edits, cache=self._cache)
        self.final = hidden[self.rows, self.lengths - 1]  # [rows, width]

    def last(self, site: str) -> Tensor:
        return self.clean[site][self.rows, self.lengths - 1]

    def rerun(
        self,
        after: str,
        copies: int,
        edits: Sequence[tuple[Site, BranchEdit]],
        tokens: int = 1,
        rows: Tensor | None = None,
    ) -> Tensor:
        """Final states [rows, copies, width] from running each row's last `tokens` again, from
        the stream at `after`. An edit at `after` itself applies before the first block."""
        lm, rows = self.lm, self.rows if rows is None else rows
        steps = torch.arange(tokens, device=lm.device)
        places = (self.lengths[rows, None] - tokens + steps).repeat(1, copies)  # [rows, n]
        state = self.clean[after][rows[:, None], places.clamp(min=0)]

        def flat(edit: BranchEdit, x: Tensor) -> Tensor:
            return edit(x.unflatten(1, (copies, tokens))).flatten(1, 2)

        for edit in (edit for site, edit in edits if site.name == after):
            state = flat(edit, state)
        cache = copy.copy(self._cache)
        cache.layers = [copy.copy(layer) for layer in cache.layers]
        cache.batch_select_indices(rows)
        hidden = lm.tracer.run(
            torch.zeros_like(places),
            [(site, partial(flat, edit)) for site, edit in edits if site.name != after],
            resume=(lm.sites[after].layer + 1, state),
            cache=cache,
            position_ids=places.clamp(min=0),
            attention_mask=self._mask(places, tokens),
        )
        return hidden[:, tokens - 1 :: tokens]

    def _mask(self, places: Tensor, tokens: int) -> Tensor:
        """[rows, 1, n, cached + n]. Places before a short row's start are seen only by themselves."""
        cached = torch.arange(self._cache.get_seq_length(), device=places.device)
        fresh = torch.arange(places.shape[1], device=places.device)
        sees_cache = (cached < places[:, :1])[:, None].expand(-1, len(fresh), -1)
        earlier = (fresh[:, None] // tokens == fresh // tokens) & (fresh[:, None] >= fresh)
        sees_own = earlier & ((places >= 0)[:, None] | (fresh[:, None] == fresh))
        hidden = ~torch.cat([sees_cache, sees_own], dim=2)[:, None]
        dtype = self.lm.network.dtype
        return hidden.to(dtype) * torch.finfo(dtype).min
