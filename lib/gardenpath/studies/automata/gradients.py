"""The small networks' gradients, without autograd.

The paper's schedule takes 235,000 steps a network, and at these sizes autograd's bookkeeping costs
several times the arithmetic. Each layer here maps [prefixes, width] to its output and notes how to
go back. The tests compare every gradient with autograd's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from gardenpath.studies.automata import kernels
from gardenpath.studies.automata.examples import Batch

Back = Callable[[np.ndarray], np.ndarray]  # from the gradient at an output to that at the input


class Learner:
    """Holds a network's weights as one vector, `weights`, which an optimiser changes in place."""

    def __init__(self, network: Any) -> None:
        self.weights = nn.utils.parameters_to_vector(network.parameters()).detach()
        nn.utils.vector_to_parameters(self.weights, network.parameters())  # now views of it
        self.gradient = torch.zeros_like(self.weights)
        named = dict(network.named_parameters())
        pieces = self.gradient.split([own.numel() for own in named.values()])
        self._values = {name: own.detach().numpy() for name, own in named.items()}
        self._slopes = {
            name: piece.numpy().reshape(own.shape)
            for (name, own), piece in zip(named.items(), pieces, strict=True)
        }
        self._heads = [block.self_attn.num_heads for block in getattr(network, "blocks", ())]
        self._tape: list[Back] = []

    def differentiate(self, batch: Batch, divisor: float) -> None:
        """Set `gradient` to that of the batch's summed nats over `divisor`."""
        x = self._values["embed.weight"][batch.symbols]
        vectors = self._transformer(x, batch) if self._heads else self._lstm(x, batch)
        logits = self._dense(vectors, "output.weight", "output.bias")
        probabilities = torch.from_numpy(logits).softmax(1).numpy()
        gradient = (probabilities * batch.counts.sum(1, keepdims=True) - batch.counts) / divisor
        while self._tape:
            gradient = self._tape.pop()(gradient)
        self._gather("embed.weight", batch.symbols, gradient)
        if self._heads:
            self._gather("positions", batch.lengths, gradient)

    def _gather(self, table: str, rows: np.ndarray, gradient: np.ndarray) -> None:
        used = np.arange(rows.max() + 1)[:, None] == rows  # [table's rows, prefixes]
        self._slopes[table][: len(used)] = used.astype(np.float32) @ gradient
        self._slopes[table][len(used) :] = 0

    def _lstm(self, x: np.ndarray, batch: Batch) -> np.ndarray:
        count, width = x.shape
        inputs = self._dense(x, "lstm.weight_ih_l0", "lstm.bias_ih_l0")
        gates = (inputs + self._values["lstm.bias_hh_l0"]).reshape(count, 4, width)
        weight = self._values["lstm.weight_hh_l0"].reshape(4, width, width)
        hidden, cells = kernels.recur(gates, weight, batch.parents)

        def back(gradient: np.ndarray) -> np.ndarray:
            at_gates = kernels.recur_back(gradient, gates, cells, weight, batch.parents)
            at_gates = at_gates.reshape(count, -1)
            self._slopes["lstm.weight_hh_l0"][:] = at_gates.T @ hidden[batch.parents]
            self._slopes["lstm.bias_hh_l0"][:] = at_gates.sum(0)
            return at_gates

        self._tape.append(back)
        return hidden[:-1]

    def _transformer(self, x: np.ndarray, batch: Batch) -> np.ndarray:
        x = x + self._values["positions"][batch.lengths]
        for n, heads in enumerate(self._heads):
            x = self._block(x, f"blocks.{n}", heads, batch)
        return self._norm(x, "norm")

    def _block(self, x: np.ndarray, name: str, heads: int, batch: Batch) -> np.ndarray:
        start, own = len(self._tape), f"{name}.self_attn"
        y = self._norm(x, f"{name}.norm1")
        y = self._dense(y, f"{own}.in_proj_weight", f"{own}.in_proj_bias")
        y = self._attention(y, heads, batch)
        y = self._dense(y, f"{own}.out_proj.weight", f"{own}.out_proj.bias")
        x = self._residual(x, y, start)

        start = len(self._tape)
        y = self._norm(x, f"{name}.norm2")
        y = self._gelu(self._dense(y, f"{name}.linear1.weight", f"{name}.linear1.bias"))
        y = self._dense(y, f"{name}.linear2.weight", f"{name}.linear2.bias")
        return self._residual(x, y, start)

    def _residual(self, x: np.ndarray, y: np.ndarray, start: int) -> np.ndarray:
        """x + y, where the layers on the tape from `start` onwards made y from x."""
        branch = self._tape[start:]

        def back(gradient: np.ndarray) -> np.ndarray:
            through = gradient
            for step in reversed(branch):
                through = step(through)
            return gradient + through

        self._tape[start:] = [back]
        return x + y

    def _dense(self, x: np.ndarray, weight: str, bias: str) -> np.ndarray:
        def back(gradient: np.ndarray) -> np.ndarray:
            np.dot(gradient.T, x, out=self._slopes[weight])
            np.dot(np.ones(len(x), np.float32), gradient, out=self._slopes[bias])
            return gradient @ self._values[weight]

        self._tape.append(back)
        y = x @ self._values[weight].T
        y += self._values[bias]
        return y

    def _norm(self, x: np.ndarray, name: str) -> np.ndarray:
        gain, bias = f"{name}.weight", f"{name}.bias"
        y, unit, factors = kernels.normalise(x, self._values[gain], self._values[bias])

        def back(gradient: np.ndarray) -> np.ndarray:
            at_x, self._slopes[gain][:], self._slopes[bias][:] = kernels.normalise_back(
                gradient, unit, factors, self._values[gain]
            )
            return at_x

        self._tape.append(back)
        return y

    def _gelu(self, x: np.ndarray) -> np.ndarray:
        tensor = torch.from_numpy(x)

        def back(gradient: np.ndarray) -> np.ndarray:
            return torch.ops.aten.gelu_backward.default(torch.from_numpy(gradient), tensor).numpy()

        self._tape.append(back)
        return nn.functional.gelu(tensor).numpy()

    def _attention(self, x: np.ndarray, heads: int, batch: Batch) -> np.ndarray:
        inputs = x.reshape(len(x), 3, heads, -1)
        outputs, attention = kernels.attend(inputs, batch.parents, batch.lengths.max() + 1)

        def back(gradient: np.ndarray) -> np.ndarray:
            by_head = gradient.reshape(outputs.shape)
            at_inputs = kernels.attend_back(by_head, inputs, outputs, attention, batch.parents)
            return at_inputs.reshape(x.shape)

        self._tape.append(back)
        return outputs.reshape(len(x), -1)
