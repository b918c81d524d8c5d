"""Leaving out the tokens at which a dense layer's product is unread, or a repeat of another's.

The shortcuts are exact. They apply on the CPU.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gardenpath.models.architectures import architecture_of
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.products import Product, dense_layers, linear, swapped_products
from gardenpath.models.prompts import Batch

_WORTH_SHARING = 0.9  # with more distinct inputs than this share, copying costs what it saves
_COMPARED_FIRST = 16  # columns, which almost always tell two rows apart
_FEWEST_WEIGHTS = 2**16  # a smaller layer multiplies a row sooner than we can compare it


def once_per_row(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`linear`, which multiplies each distinct row of x [..., inputs] once."""
    # Equal rows may still need different gradients.
    if x.requires_grad or weight.numel() < _FEWEST_WEIGHTS:
        return linear(x, weight, bias)
    flat = x.flatten(0, -2)
    starts = flat[:, :_COMPARED_FIRST].contiguous().numpy()
    as_bytes = starts.view(f"V{starts[0].nbytes}")[:, 0]
    _, firsts, source = np.unique(as_bytes, return_index=True, return_inverse=True)
    if len(firsts) < _WORTH_SHARING * len(flat):
        distinct, back = flat.index_select(0, torch.from_numpy(firsts)), torch.from_numpy(source)
        if torch.equal(distinct.index_select(0, back), flat):
            return linear(distinct, weight, bias).index_select(0, back).unflatten(0, x.shape[:-1])
    return linear(x, weight, bias)


def without_repeats(lm: LanguageModel) -> AbstractContextManager[None]:
    """For a pass over copies of a batch, whose tokens are alike until an edit reaches them."""
    layers = dense_layers(lm.network.base_model)
    return swapped_products({layer: once_per_row for layer, _ in layers})


def _only_at(read: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`linear` at the positions `read` of x [..., inputs], flattened, and zero elsewhere."""
    flat = x.flatten(0, -2)
    found = once_per_row(flat.index_select(0, read), weight, bias)
    output = found.new_zeros(len(flat), len(weight)).index_copy_(0, read, found)
    return output.unflatten(0, x.shape[:-1])


class _OncePerPrefix(torch.autograd.Function):
    """Tokens with the same prefix share an output, but each has a gradient of its own."""

    @staticmethod
    def forward(
        context: Any, firsts: Tensor, source: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        context.weight = weight
        found = linear(x.flatten(0, -2).index_select(0, firsts), weight, bias)
        output = found.new_empty(*x.shape[:-1], len(weight))
        torch.index_select(found, 0, source, out=output.flatten(0, -2))
        return output

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor, None, None]:
        return None, None, linear(gradient, context.weight.T), None, None


def _prefixes(batch: Batch, copies: int) -> tuple[Tensor, Tensor]:
    """Over the flattened [copies, rows, tokens]: one position for each distinct prefix in a copy,
    and for every position the number of its prefix among those."""
    numbers: dict[tuple, int] = {}
    firsts: list[int] = []
    source: list[int] = []
    for ids, inside in zip(batch.ids.tolist(), batch.in_prompt.tolist(), strict=True):
        number = -1
        for token in zip(ids, inside, strict=True):
            number = numbers.setdefault((number, *token), len(numbers))
            if number == len(firsts):
                firsts.append(len(source))
            source.append(number)
    copy = torch.arange(copies)[:, None]
    return (
        (torch.tensor(firsts) + copy * len(source)).flatten(),
        (torch.tensor(source) + copy * len(firsts)).flatten(),
    )


@contextmanager
def shortcuts(
    lm: LanguageModel, batch: Batch, copies: int, shared: int = 0, alike: bool = False
) -> Iterator[None]:
    """For a pass over `copies` of the batch, less its `shared` tokens, of which only the
    continuations' scores are used. The last block's outputs are wrong everywhere else.

    `alike` promises that within a copy, edits treat equal prefixes of prompts equally.
    """
    base = lm.network.base_model
    architecture = architecture_of(base.config.model_type)
    last = base.get_submodule(f"{architecture.blocks}.{lm.n_layers - 1}")
    rows, tokens = batch.ids.shape
    is_read = torch.zeros(copies, rows, tokens - shared, dtype=torch.bool)
    row, place = batch.targets[:2].cpu()
    is_read[:, row, place - shared] = True
    read = is_read.flatten().nonzero()[:, 0]

    def unless_shared(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        # The shared tokens have a pass of their own, which is run for its keys and values alone.
        if x.shape[:-1].numel() != is_read.numel():
            return linear(x, weight, bias)
        return _only_at(read, x, weight, bias)

    products: dict[Any, Product] = {}
    if alike and not shared:
        firsts, source = _prefixes(batch, copies)
        if len(firsts) < _WORTH_SHARING * len(source):
            once = partial(_OncePerPrefix.apply, firsts, source)
            products = {layer: once for layer, _ in dense_layers(base)}
    # After the last attention, nothing passes from one token to another.
    heads = last.get_submodule(architecture.heads)
    attention = set(last.get_submodule(architecture.heads.rpartition(".")[0]).modules())
    for layer, _ in dense_layers(last):
        if layer is heads or layer not in attention:
            products[layer] = unless_shared
    with swapped_products(products):
        yield
