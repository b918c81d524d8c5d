"""A model in eight bits, for making training text and activations. Never for measuring."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from gardenpath.models.language_model import LanguageModel
from gardenpath.models.products import dense_layers, has_fast_products, rough_linear


def _fitted(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Callable[[Tensor], Tensor]:
    """A rough layer for x [..., width] that resembles `inputs` [n, width]."""
    # A few dimensions and tokens are huge in every model, and would use up all eight bits.
    centre, spread = inputs.mean(0), inputs.std(0)
    spread = spread.clamp(min=float(spread.median()) + 1e-6).pow(0.75)
    product, offset = (
        rough_linear(weight * spread),
        torch.nn.functional.linear(centre, weight, bias),
    )

    def layer(x: Tensor) -> Tensor:
        rows = (x.flatten(0, -2) - centre).div_(spread)
        sizes = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12)
        output = product(rows.div_(sizes), None)
        return torch.addcmul(offset, output, sizes, out=output).unflatten(0, x.shape[:-1])

    return layer


class RoughModel:
    """Fitted to what the layers receive on ids [rows, tokens]. Exact where eight bits are slow."""

    def __init__(self, lm: LanguageModel, ids: Tensor) -> None:
        self._lm = lm
        self._layers: dict[Any, Callable[[Tensor], Tensor]] = {}
        self._head: Callable[[Tensor], Tensor] | None = None
        weight = lm.network.get_output_embeddings().weight
        if not has_fast_products(weight):
            return

        def fit(own: Tensor, layer: Any, inputs: tuple[Tensor]) -> None:
            self._layers[layer] = _fitted(own, layer.bias, inputs[0][:, 1:].flatten(0, 1))

        with ExitStack() as hooks:
            for layer, own in dense_layers(lm.network.base_model):
                hooks.enter_context(layer.register_forward_pre_hook(partial(fit, own)))
            states = lm.network.base_model(ids).last_hidden_state
        # What all tokens' rows share changes no probability, unless the logits are capped.
        common = weight.mean(0) * (not lm.soft_cap)
        self._head = _fitted(weight - common, None, states[:, 1:].flatten(0, 1))

    def logits(self, hidden: Tensor) -> Tensor:
        return self._lm.capped(self._head(hidden)) if self._head else self._lm.logits(hidden)

    @contextmanager
    def in_use(self, from_start: bool) -> Iterator[None]:
        """Swap the model's layers. Passes `from_start` keep their first token exact, since all
        later tokens attend to it and it resembles none of them."""

        def forward(exact: Callable, rough: Callable, x: Tensor) -> Tensor:
            output = rough(x)
            if from_start:
                output[:, 0] = exact(x[:, 0])
            return output

        with ExitStack() as swaps:
            for layer, rough in self._layers.items():
                swaps.enter_context(
                    patch.object(layer, "forward", partial(forward, layer.forward, rough))
                )
            yield
