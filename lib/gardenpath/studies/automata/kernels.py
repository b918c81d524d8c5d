"""Compiled layers over a tree of prefixes, each with its backward pass.

`parents` [prefixes] holds each prefix's parent, which comes before it, or -1 for the root.
"""

import numpy as np

from gardenpath.models.kernels import kernel

_ONE = np.float32(1)
_EPSILON = np.float32(1e-5)  # torch's, in a layer norm


@kernel
def normalise(
    x: np.ndarray, gain: np.ndarray, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A layer norm of x [prefixes, width]: its output, the same before the gain and bias, and the
    factor [prefixes] that scaled each row."""
    count, width = x.shape
    outputs, unit, factors = np.empty_like(x), np.empty_like(x), np.empty(count, np.float32)
    for n in range(count):
        mean, variance = np.float32(0), np.float32(0)
        for i in range(width):
            mean += x[n, i]
        mean /= np.float32(width)
        for i in range(width):
            variance += (x[n, i] - mean) * (x[n, i] - mean)
        factor = factors[n] = _ONE / np.sqrt(variance / np.float32(width) + _EPSILON)
        for i in range(width):
            unit[n, i] = (x[n, i] - mean) * factor
        for i in range(width):
            outputs[n, i] = unit[n, i] * gain[i] + bias[i]
    return outputs, unit, factors


@kernel
def normalise_back(
    gradient: np.ndarray, unit: np.ndarray, factors: np.ndarray, gain: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients at `normalise`'s x, gain and bias, from that at its output."""
    count, width = unit.shape
    at_x, at_gain, at_bias = np.empty_like(unit), np.zeros_like(gain), np.zeros_like(gain)
    for n in range(count):
        total, along, factor = np.float32(0), np.float32(0), factors[n]
        for i in range(width):
            total += gradient[n, i] * gain[i]
            along += gradient[n, i] * gain[i] * unit[n, i]
        total, along = total / np.float32(width), along / np.float32(width)
        for i in range(width):
            at_x[n, i] = (gradient[n, i] * gain[i] - total - unit[n, i] * along) * factor
        for i in range(width):
            at_gain[i] += gradient[n, i] * unit[n, i]
            at_bias[i] += gradient[n, i]
    return at_x, at_gain, at_bias


@kernel
def attend(inputs: np.ndarray, parents: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """From queries, keys and values [prefixes, 3, heads, head width], the heads' outputs and the
    attention [prefixes, heads, longest] that each prefix pays to itself, its parent, and so on."""
    count, _, heads, width = inputs.shape
    outputs = np.zeros((count, heads, width), np.float32)
    attention = np.empty((count, heads, longest), np.float32)
    scale = np.float32(width**-0.5)
    for n in range(count):
        for h in range(heads):
            source, steps, top = n, 0, np.float32(-3e38)
            while source >= 0:
                score = np.float32(0)
                for i in range(width):
                    score += inputs[n, 0, h, i] * inputs[source, 1, h, i]
                attention[n, h, steps], top = score, max(top, score)
                source, steps = parents[source], steps + 1
            total = np.float32(0)
            for step in range(steps):
                attention[n, h, step] = np.exp((attention[n, h, step] - top) * scale)
                total += attention[n, h, step]
            source = n
            for step in range(steps):
                paid = attention[n, h, step] = attention[n, h, step] / total
                for i in range(width):
                    outputs[n, h, i] += paid * inputs[source, 2, h, i]
                source = parents[source]
    return outputs, attention


@kernel
def attend_back(
    gradient: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    attention: np.ndarray,
    parents: np.ndarray,
) -> np.ndarray:
    """The gradient at `attend`'s inputs, from that at its outputs."""
    count, _, heads, width = inputs.shape
    found = np.zeros_like(inputs)
    scale = np.float32(width**-0.5)
    for n in range(count):
        for h in range(heads):
            source, step = n, 0
            while source >= 0:
                paid, at_score = attention[n, h, step], np.float32(0)
                for i in range(width):
                    at_score += gradient[n, h, i] * (inputs[source, 2, h, i] - outputs[n, h, i])
                at_score *= paid * scale
                for i in range(width):
                    found[n, 0, h, i] += at_score * inputs[source, 1, h, i]
                    found[source, 1, h, i] += at_score * inputs[n, 0, h, i]
                    found[source, 2, h, i] += paid * gradient[n, h, i]
                source, step = parents[source], step + 1
    return found


@kernel
def recur(
    gates: np.ndarray, weight: np.ndarray, parents: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An LSTM's hidden states and cells [prefixes + 1, width]. The last row is the zero start.

    `gates` [prefixes, 4, width] comes with the input's share and leaves activated, in torch's order:
    input, forget, candidate, output. `weight` [4, width, width] reads the parent's hidden state.
    """
    count, _, width = gates.shape
    hidden = np.zeros((count + 1, width), np.float32)
    cells = np.zeros_like(hidden)
    for n in range(count):
        parent = parents[n]
        for gate in range(4):
            for i in range(width):
                total = gates[n, gate, i]
                for j in range(width):
                    total += weight[gate, i, j] * hidden[parent, j]
                gates[n, gate, i] = np.tanh(total) if gate == 2 else _ONE / (_ONE + np.exp(-total))
        for i in range(width):
            cells[n, i] = gates[n, 1, i] * cells[parent, i] + gates[n, 0, i] * gates[n, 2, i]
            hidden[n, i] = gates[n, 3, i] * np.tanh(cells[n, i])
    return hidden, cells


@kernel
def recur_back(
    gradient: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    weight: np.ndarray,
    parents: np.ndarray,
) -> np.ndarray:
    """The gradient at the gates before their activation, from that at the hidden states."""
    count, _, width = gates.shape
    found = np.empty_like(gates)
    from_children, at_cells = np.zeros_like(cells), np.zeros_like(cells)
    for n in range(count - 1, -1, -1):
        parent = parents[n]
        for i in range(width):
            let_in, keep = gates[n, 0, i], gates[n, 1, i]
            candidate, let_out = gates[n, 2, i], gates[n, 3, i]
            at_hidden, squashed = gradient[n, i] + from_children[n, i], np.tanh(cells[n, i])
            at_cell = at_cells[n, i] + at_hidden * let_out * (_ONE - squashed * squashed)
            at_cells[parent, i] += at_cell * keep
            found[n, 0, i] = at_cell * candidate * let_in * (_ONE - let_in)
            found[n, 1, i] = at_cell * cells[parent, i] * keep * (_ONE - keep)
            found[n, 2, i] = at_cell * let_in * (_ONE - candidate * candidate)
            found[n, 3, i] = at_hidden * squashed * let_out * (_ONE - let_out)
        for gate in range(4):
            for i in range(width):
                at_gate = found[n, gate, i]
                for j in range(width):
                    from_children[parent, j] += at_gate * weight[gate, i, j]
    return found
