"""Faster matrix products on x86 CPUs, where nearly all the time goes. Elsewhere they are torch's.

torch sends float32 products to MKL, which leaves much of an AMD core idle; oneDNN gives the same
numbers sooner. Eight-bit products are faster again and about 1% off, so they only sample text
and train dictionaries. Nothing that is measured passes through them.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from gardenpath.messages import InputError

Product = Callable[[Tensor, Tensor, Tensor | None], Tensor]  # such as `linear`

_X86 = torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
_FEW_ROWS = 32  # below this, oneDNN's set-up costs more than it saves


def has_fast_products(weight: Tensor) -> bool:
    return _X86 and weight.is_cpu and weight.dtype == torch.float32


def uses_eight_bits(weight: Tensor) -> bool:
    """Whether rough products with this weight are in eight bits. Cache keys must carry it."""
    setting = os.environ.get("GARDENPATH_EIGHT_BIT") or "1"
    if setting not in ("0", "1"):
        raise InputError(f"GARDENPATH_EIGHT_BIT={setting} is not valid. Use 1 for on or 0 for off.")
    return setting == "1" and has_fast_products(weight)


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


def seven_bits(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers [outputs, inputs], and the size of a unit in each of their rows."""
    # Seven bits, because AVX2 adds pairs of products in sixteen and would overflow with eight.
    steps = torch.maximum(weight.amax(1), -weight.amin(1)).clamp(min=1e-12) / 63
    return (weight / steps[:, None]).round_().to(torch.int8).contiguous(), steps


def to_bytes(x: Tensor) -> tuple[Tensor, float]:
    """Bytes and a step, such that x is about (bytes - 128) * step."""
    low, high = x.aminmax()
    step = max(float(high), -float(low), 1e-12) / 127
    # torch converts floats to bytes one at a time, but to wider integers and on from them quickly.
    return x.mul(1 / step).add_(128.5).int().to(torch.uint8), step


def byte_product(
    unsigned: Tensor, step: float, packed: Tensor, steps: Tensor, bias: Tensor | None
) -> Tensor:
    """`linear`, from the results of `to_bytes` and of `seven_bits` in oneDNN's layout."""
    zeros = torch.zeros(len(steps), dtype=torch.long)
    return torch.ops.onednn.qlinear_pointwise(
        unsigned, step, 128, packed, steps, zeros, bias, 1.0, 0, torch.float32, "none", [], ""
    )


def packed_weight(weight: Tensor, once: bool = False) -> tuple[Tensor, Tensor]:
    """A weight as `byte_product` takes it."""
    whole, steps = seven_bits(weight)
    if once:  # packing costs more than a product, so it pays only for weights that are used again
        return whole.T.contiguous().to_mkldnn(), steps
    return torch.ops.onednn.qlinear_prepack(whole, None), steps


def rough_linear(weight: Tensor, once: bool = False) -> Callable[[Tensor, Tensor | None], Tensor]:
    """An approximate `linear` of x [rows, inputs] and a bias, best when x is centred."""
    if not uses_eight_bits(weight):
        return lambda x, bias: linear(x, weight, bias)
    packed = packed_weight(weight, once)
    return lambda x, bias: byte_product(*to_bytes(x), *packed, bias)


_FEW_SCORES = 2**17  # below this, loading the compiled search costs more than it could save


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k largest values of each row [n, features] and their indices, unsorted."""
    compiled = scores.is_cpu and scores.dtype == torch.float32 and not scores.requires_grad
    if not compiled or scores.numel() < _FEW_SCORES or scores.shape[1] < 8 * k:
        return scores.topk(k, sorted=False)
    from gardenpath.models.kernels import fill_top_k

    # A row of NaNs fills no slot, and so stays NaN.
    values = torch.full((len(scores), k), torch.nan)
    indices = torch.zeros(len(scores), k, dtype=torch.long)
    fill_top_k(scores.contiguous().numpy(), values.numpy(), indices.numpy())
    return values, indices
