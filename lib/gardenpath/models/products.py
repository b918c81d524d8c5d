"""Faster matrix products on x86 CPUs, where nearly all the time goes. Elsewhere they are torch's.

torch sends float32 products to MKL, which leaves much of an AMD core idle; oneDNN gives the same
numbers sooner. Eight-bit products are faster again and about 1% off, so they only sample text
and train dictionaries. Nothing that is measured passes through them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

_X86 = torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
_FEW_ROWS = 32  # below this, oneDNN's set-up costs more than it saves


def has_fast_products(weight: Tensor) -> bool:
    return _X86 and weight.is_cpu and weight.dtype == torch.float32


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


def speed_up(network: nn.Module) -> None:
    """Send a frozen model's dense layers through `linear`. Its formulas stay as they are."""
    for layer, weight in dense_layers(network):
        if has_fast_products(weight):
            layer.forward = partial(linear, weight=weight, bias=layer.bias)
    for layer in network.modules():
        if isinstance(layer, NewGELUActivation):  # GPT-2 spells this out in eight operations
            layer.forward = partial(nn.functional.gelu, approximate="tanh")  # type: ignore[method-assign]


def rough_linear(weight: Tensor, once: bool = False) -> Callable[[Tensor, Tensor | None], Tensor]:
    """An approximate `linear` of x [rows, inputs] and a bias, best when x is centred."""
    if not has_fast_products(weight):
        return lambda x, bias: nn.functional.linear(x, weight, bias)
    # Seven bits, because AVX2 adds pairs of products in sixteen and would overflow with eight.
    steps = torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-12) / 63
    whole = (weight / steps[:, None]).round_().to(torch.int8).contiguous()
    # Packing costs more than a product, so it pays only for weights that are used again.
    packed = (
        whole.T.contiguous().to_mkldnn() if once else torch.ops.onednn.qlinear_prepack(whole, None)
    )
    zeros = torch.zeros(len(weight), dtype=torch.long)

    def product(x: Tensor, bias: Tensor | None) -> Tensor:
        low, high = x.aminmax()
        step = max(float(high), -float(low), 1e-12) / 127
        unsigned = x.div(step).add_(128.5).to(torch.uint8)
        return torch.ops.onednn.qlinear_pointwise(
            unsigned, step, 128, packed, steps, zeros, bias, 1.0, 0, torch.float32, "none", [], ""
        )

    return product
