"""Sampling text from a model."""

from typing import Any

import torch
from torch import Tensor

from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.products import top_k

TOP_K, TEMPERATURE = 300, 0.9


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
    lm: LanguageModel, ids: Tensor, length: int, generator: torch.Generator, cache: Any = None
) -> Tensor:
    """Extend ids [rows, tokens] to [rows, length]. A `cache` holds what came before them."""
    fresh = ids
    while ids.shape[1] < length:
        output = lm.network.base_model(fresh, cache=cache, use_cache=True)
        cache = output.cache
        fresh = draw(lm.logits(output.last_hidden_state[:, -1]), generator)
        ids = torch.cat([ids, fresh], dim=1)
    return ids
