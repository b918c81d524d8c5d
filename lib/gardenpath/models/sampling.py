"""Sampling text from a model."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.products import top_k
from gardenpath.models.rough import RoughModel

TOP_K, TEMPERATURE = 300, 0.9
_HEAD_ROWS = 128  # so that their logits stay in the processor's cache


def draw(logits: Tensor, generator: torch.Generator) -> Tensor:
    """One token [rows, 1] per row of logits [rows, vocabulary]."""
    values, tokens = top_k(logits, min(TOP_K, logits.shape[-1]))
    require_finite(values, "the logits")
    # In the vocabulary's order, so that a draw does not depend on how the search went.
    tokens, order = tokens.sort()
    totals = (values.gather(1, order) / TEMPERATURE).softmax(-1).cpu().cumsum(-1)
    points = torch.rand(len(totals), 1, generator=generator) * totals[:, -1:]
    return tokens.gather(1, torch.searchsorted(totals, points).to(logits.device))


def sample(
    lm: LanguageModel,
    ids: Tensor,
    length: int,
    generator: torch.Generator,
    cache: Any = None,
    rough: RoughModel | None = None,
) -> Tensor:
    """Extend ids [rows, tokens] to [rows, length]. A `cache` holds what came before them."""
    fresh = ids
    while ids.shape[1] < length:
        with rough.in_use(from_start=cache is None) if rough else nullcontext():
            output = lm.network.base_model(fresh, cache=cache, use_cache=True)
        cache = output.cache
        pieces = output.last_hidden_state[:, -1].split(_HEAD_ROWS)
        fresh = torch.cat([draw((rough or lm).logits(piece), generator) for piece in pieces])
        ids = torch.cat([ids, fresh], dim=1)
    return ids
