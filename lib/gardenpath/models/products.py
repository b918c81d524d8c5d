"""Matrix products and top-k searches, where nearly all of a CPU's time goes.

torch sends float32 products to MKL, which leaves much of an AMD core idle. On x86 they go to oneDNN
here, by the operator that torch.compile uses: the public route copies every input and output.

A weight that is held in 16 bits is widened to float32 for each product, a few rows at a time.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from gardenpath.messages import OUT_OF_MEMORY

Product = Callable[[Tensor, Tensor, Tensor | None], Tensor]  # such as `linear`

_ONEDNN = "AVX" in torch.backends.cpu.get_cpu_capability() and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)
_FEW_ROWS = 32  # below this, oneDNN's set-up costs more than it saves
_WIDENED_ROWS = 256  # of a weight, which then stay in the processor's cache while they are used
_FOLDS = 4


def has_fast_products(weight: Tensor) -> bool:
    return _ONEDNN and weight.is_cpu and weight.dtype == torch.float32


def _product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if weight.dtype != x.dtype:
        pieces = weight.split(_WIDENED_ROWS if weight.is_cpu else len(weight))
        output = torch.cat([_product(x, piece.to(x.dtype), None) for piece in pieces], dim=-1)
        return output if bias is None else output.add_(bias)
    if not has_fast_products(weight) or x.shape[:-1].numel() < _FEW_ROWS:
        return nn.functional.linear(x, weight, bias)
    try:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    except RuntimeError as error:
        if "could not create a primitive" in str(error):  # oneDNN's words for a failed allocation
            raise MemoryError(OUT_OF_MEMORY) from None
        raise


class _FrozenProduct(torch.autograd.Function):
    """Its backward pass keeps neither the input nor a widened copy of the weight."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        return _product(x, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return linear(gradient, context.weight.T), None, None


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x [..., inputs] times weight [outputs, inputs], plus bias."""
    if weight.requires_grad:
        return nn.functional.linear(x, weight, bias)
    return (_FrozenProduct.apply if x.requires_grad else _product)(x, weight, bias)


def dense_layers(network: nn.Module) -> Iterator[tuple[Any, Tensor]]:
    """Each dense layer, with its weight as [outputs, inputs]."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | Conv1D):
            yield layer, layer.weight.T if isinstance(layer, Conv1D) else layer.weight


def _through_product(layer: Any, weight: Tensor, x: Tensor) -> Tensor:
    return layer.product(x, weight, layer.bias)


@contextmanager
def swapped_products(products: Mapping[Any, Product]) -> Iterator[None]:
    """Have these layers use other functions than `linear`, if they are on the CPU.

    Replacing a layer's `forward` instead would hide it from the tracer.
    """
    before = {layer: layer.product for layer in products if layer.weight.is_cpu}
    try:
        for layer in before:
            layer.product = products[layer]
        yield
    finally:
        for layer, product in before.items():
            layer.product = product


def widen_all_but_blocks(network: Any) -> None:
    """Leave in 16 bits only the large matrices that go through `linear`, so that every activation is
    float32. The library reads embeddings directly, and some models do so with small matrices."""
    embedding = network.get_input_embeddings()
    small = embedding.weight.shape[1] ** 2 / 4
    narrow = {
        id(layer.weight) for layer, w in dense_layers(network.base_model) if w.numel() >= small
    }
    for tensor in (*network.parameters(), *network.buffers()):
        if tensor.is_floating_point() and id(tensor) not in narrow:
            tensor.data = tensor.data.float()
    if hasattr(embedding, "scalar_embed_scale"):  # Gemma's, which was rounded as it was built
        embedding.embed_scale.fill_(embedding.scalar_embed_scale)


def speed_up(network: nn.Module) -> None:
    """Send a frozen model's dense layers through `linear`. Its formulas stay as they are."""
    for layer in network.modules():
        if isinstance(layer, Conv1D):
            # oneDNN is up to twice as fast when each output's weights lie together.
            layer.weight.data = layer.weight.T.contiguous().T
    for layer, weight in dense_layers(network):
        layer.product, layer.forward = linear, partial(_through_product, layer, weight)
    for layer in network.modules():
        if isinstance(layer, NewGELUActivation):  # GPT-2 spells this out in eight operations
            layer.forward = partial(nn.functional.gelu, approximate="tanh")  # type: ignore[method-assign]


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest values of each row [n, features] and their indices, unsorted.

    On a CPU, maxima cost far less than a search. So each row is folded into columns, and only the
    k columns with the largest maxima are searched, since no other can hold one of the k values.
    """
    features = scores.shape[1]
    if not scores.is_cpu or features < 2 * _FOLDS * k or features % _FOLDS:
        return scores.topk(k, sorted=False)
    folded = scores.unflatten(1, (_FOLDS, -1))  # [n, folds, columns]
    _, columns = top_k(folded.detach().amax(1), k)
    starts = torch.arange(0, features, features // _FOLDS)
    candidates = (starts[:, None] + columns[:, None]).flatten(1)  # [n, folds * k]
    values, places = scores.gather(1, candidates).topk(k, sorted=False)
    return values, candidates.gather(1, places)
