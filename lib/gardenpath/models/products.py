"""Matrix products and top-k searches, where nearly all of a CPU's time goes.

torch sends float32 products to MKL, which leaves much of an AMD core idle. On x86 they go to oneDNN
here, by the operator that torch.compile uses: the public route copies every input and output.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

Product = Callable[[Tensor, Tensor, Tensor | None], Tensor]  # such as `linear`

_ONEDNN = "AVX" in torch.backends.cpu.get_cpu_capability() and hasattr(
    torch.ops.mkldnn, "_linear_pointwise"
)
_FEW_ROWS = 32  # below this, oneDNN's set-up costs more than it saves
_FOLDS = 4


def has_fast_products(weight: Tensor) -> bool:
    return _ONEDNN and weight.is_cpu and weight.dtype == torch.float32


class _FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.weight = weight
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return linear(gradient, context.weight.T), None, None


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x [..., inputs] times weight [outputs, inputs], plus bias."""
    if has_fast_products(weight) and not weight.requires_grad and x.shape[:-1].numel() >= _FEW_ROWS:
        return _FrozenProduct.apply(x, weight, bias)
    return nn.functional.linear(x, weight, bias)


def dense_layers(network: nn.Module) -> Iterator[tuple[Any, Tensor]]:
    """Each dense layer, with its weight as [outputs, inputs]."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | Conv1D):
            yield layer, layer.weight.T if isinstance(layer, Conv1D) else layer.weight


def _through_product(layer: Any, weight: Tensor, x: Tensor) -> Tensor:
    return layer.product(x, weight, layer.bias)


@contextmanager
def swapped_products(products: Mapping[Any, Product]) -> Iterator[None]:
    """Have these layers use other functions than `linear`, if `speed_up` has taken them over.

    Replacing a layer's `forward` instead would hide it from the tracer.
    """
    before = {layer: layer.product for layer in products if hasattr(layer, "product")}
    try:
        for layer in before:
            layer.product = products[layer]
        yield
    finally:
        for layer, product in before.items():
            layer.product = product


def speed_up(network: nn.Module) -> None:
    """Send a frozen model's dense layers through `linear`. Its formulas stay as they are."""
    for layer in network.modules():
        if isinstance(layer, Conv1D) and has_fast_products(layer.weight):
            # oneDNN is up to twice as fast when each output's weights lie together.
            layer.weight.data = layer.weight.T.contiguous().T
    for layer, weight in dense_layers(network):
        if has_fast_products(weight):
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
