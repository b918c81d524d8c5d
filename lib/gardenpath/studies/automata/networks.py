"""The small networks, their training, and one network built by hand that holds the true state.

Each maps ids [rows, tokens] to the vectors that enter its output layer. The symbol after the
alphabet's last begins a string, ends it and pads it.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, gelu, linear, scaled_dot_product_attention

from gardenpath.runs.cache import Entry
from gardenpath.runs.files import fingerprint
from gardenpath.studies.automata.languages import LONGEST, Language

LSTM, TINY, NANO, WIDE = "LSTM", "GPT-tiny", "GPT-nano", "wide LSTM"
UNTRAINED, HAND_BUILT = "untrained", "hand-built"
PUBLISHED = (LSTM, TINY, NANO)
ADAMW, SGD = "AdamW", "SGD"
_RATES = {ADAMW: 0.003, SGD: 0.001}  # at the start of a cosine schedule
_HEADS = 3
_STEPS_A_PIECE = 50_000  # of SGD, cached together: some minutes' work


def as_ids(strings: list[str], symbols: str) -> Tensor:
    """[rows, 1 + longest]."""
    longest, end = max(map(len, strings)), len(symbols)
    return torch.tensor(
        [[end, *map(symbols.index, text), *[end] * (longest - len(text))] for text in strings]
    )


class Network(nn.Module):
    output: nn.Module


class Recurrent(Network):
    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.embed, self.output = nn.Embedding(size, width), nn.Linear(width, size)
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, ids: Tensor) -> Tensor:
        return self.lstm(self.embed(ids))[0]


def _distinct_prefixes(ids: Tensor, padding: int) -> tuple[Tensor, Tensor]:
    """The flat places [prefixes] where a row has parted from the row above, and for every place
    [rows * tokens], which of those holds its prefix. Sorted rows have the fewest."""
    new = (ids != ids.roll(1, 0)).cumsum(1) > 0
    new[0] = True
    new[:, 1:] &= ids[:, 1:] != padding
    numbers = (new.flatten().cumsum(0).view_as(ids) - 1) * new
    return new.flatten().nonzero()[:, 0], numbers.cummax(0).values.flatten()


class Transformer(Network):
    """Strings begin alike, so all but attention runs once for each distinct prefix."""

    def __init__(self, size: int, width: int, layers: int) -> None:
        super().__init__()
        self.embed, self.output = nn.Embedding(size, width), nn.Linear(width, size)
        self.positions = nn.Parameter(0.02 * torch.randn(LONGEST + 1, width))
        nn.init.normal_(self.embed.weight, std=0.02)
        self.blocks: Any = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, _HEADS, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, ids: Tensor) -> Tensor:
        rows, tokens = ids.shape
        places, prefix_at = _distinct_prefixes(ids, self.embed.num_embeddings - 1)
        x = self.embed(ids.take(places)) + self.positions.index_select(0, places % tokens)
        for block in self.blocks:  # x is [prefixes, width]
            attention = block.self_attn
            inputs = linear(block.norm1(x), attention.in_proj_weight, attention.in_proj_bias)
            inputs = inputs.index_select(0, prefix_at).view(rows, tokens, 3, _HEADS, -1)
            queries, keys, values = inputs.transpose(1, 3).unbind(2)  # [rows, heads, tokens, width]
            read = scaled_dot_product_attention(queries, keys, values, is_causal=True)
            read = read.transpose(1, 2).reshape(rows * tokens, -1).index_select(0, places)
            x = x + attention.out_proj(read)
            x = x + block.linear2(gelu(block.linear1(block.norm2(x))))
        return self.norm(x).index_select(0, prefix_at).view(rows, tokens, -1)


class TrueState(Network):
    """A linear recurrence on a one-hot state, which emits each allowed symbol equally often."""

    def __init__(self, language: Language) -> None:
        super().__init__()
        states, end = len(language.dfa.states), len(language.symbols)
        self.moves = torch.zeros(end + 1, states, states)  # the last is for padding
        for state, edges in language.dfa.transitions.items():
            for symbol, target in edges.items():
                self.moves[language.symbols.index(symbol), state, target] = 1
        accepting = torch.tensor([[state in language.dfa.final_states for state in range(states)]])
        self.output = nn.Linear(states, end + 1, bias=False)
        self.output.weight.data = 40 * torch.cat([self.moves[:end].sum(2), accepting])

    def forward(self, ids: Tensor) -> Tensor:
        states = [torch.eye(self.moves.shape[1])[0].expand(len(ids), -1)]
        for column in ids.T[1:]:
            states.append((states[-1][:, None] @ self.moves[column])[:, 0])
        return torch.stack(states, dim=1)


def untrained(kind: str, size: int, seed: int) -> Network:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        if kind in (LSTM, WIDE):
            return Recurrent(size, 6 if kind == LSTM else 32)
        return Transformer(size, 6, 1) if kind == TINY else Transformer(size, 48, 3)


class Examples:
    """Training strings. A batch runs each distinct one once, and weighs it by its count."""

    def __init__(self, strings: list[str], symbols: str) -> None:
        self.count = len(strings)
        self.batch_size = 64 if len(strings) > 64 else 10
        distinct, self._which = np.unique(strings, return_inverse=True)
        self._lengths = np.char.str_len(distinct)
        self._ids = as_ids(distinct.tolist(), symbols)
        self._next = self._ids.roll(-1, 1)  # the symbol that begins a row also ends it

    def nats(self, network: Network, batch: np.ndarray) -> tuple[Tensor, float]:
        """The summed loss on the strings with these numbers, and how many symbols it covers."""
        rows, counts = np.unique(self._which[batch], return_counts=True)
        lengths = self._lengths[rows, None]
        tokens = lengths.max() + 1
        weights = torch.from_numpy(counts[:, None] * (np.arange(tokens) <= lengths)).float()
        logits = network.output(network(self._ids[rows, :tokens]))
        losses = cross_entropy(logits.mT, self._next[rows, :tokens], reduction="none")
        return (losses * weights).sum(), float(weights.sum())


def _set_rate(optimiser: torch.optim.Optimizer, share_done: float) -> None:
    rate = optimiser.defaults["lr"] * (1 + math.cos(math.pi * share_done)) / 2
    optimiser.param_groups[0]["lr"] = rate


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def train_steps(network: Network, examples: Examples, steps: int, seed: int) -> None:
    """AdamW, on nats a symbol."""
    optimiser = torch.optim.AdamW(network.parameters(), _RATES[ADAMW], fused=True)
    generator = torch.Generator().manual_seed(seed)
    draws = torch.randint(examples.count, (steps, examples.batch_size), generator=generator)
    for step, batch in enumerate(draws.numpy()):
        _set_rate(optimiser, step / steps)
        nats, symbols = examples.nats(network, batch)
        _descend(optimiser, nats / symbols)


def train_epochs(network: Network, examples: Examples, these: range, total: int, seed: int) -> None:
    """The paper's SGD. We do not know its momentum or how its loss was averaged, and use none, and
    nats a string. An epoch's order and rate depend on its number alone, so it can resume at any."""
    optimiser = torch.optim.SGD(network.parameters(), _RATES[SGD], fused=True)
    for epoch in these:
        _set_rate(optimiser, epoch / total)
        order = np.random.default_rng([seed, epoch]).permutation(examples.count)
        for start in range(0, examples.count, examples.batch_size):
            batch = order[start : start + examples.batch_size]
            _descend(optimiser, examples.nats(network, batch)[0] / len(batch))


def _load_or_train(network: Network, entry: Entry, train: Callable[[], None]) -> None:
    def build(folder: Path) -> None:
        train()
        save_file(network.state_dict(), folder / "weights.safetensors")

    network.load_state_dict(load_file(entry.get(build) / "weights.safetensors"))


def load_network(
    kind: str, language: Language, strings: list[str], optimiser: str, length: int, seed: int
) -> Network:
    """Trained on first use, for `length` steps of AdamW or epochs of SGD, and cached. SGD's weights
    are cached along the way, so a stopped run resumes. The untrained control is a GPT-nano."""
    size = len(language.symbols) + 1
    network = TrueState(language) if kind == HAND_BUILT else untrained(kind, size, seed)
    if kind in (HAND_BUILT, UNTRAINED):
        return network.requires_grad_(False)
    examples, about = Examples(strings, language.symbols), f"{kind} on {language.name}"
    key = {"kind": kind, "symbols": language.symbols, "strings": fingerprint(strings), "seed": seed}
    if optimiser == ADAMW:
        entry = Entry("network", key | {"steps": length}, about)
        _load_or_train(network, entry, partial(train_steps, network, examples, length, seed))
    else:
        stride = max(_STEPS_A_PIECE * examples.batch_size // len(strings), 1)
        for start in range(0, length, stride):
            these = range(start, min(start + stride, length))
            done = f"{about}, after {these.stop} epochs of SGD"
            entry = Entry("network", key | {"epochs": [these.stop, length]}, done)
            train = partial(train_epochs, network, examples, these, length, seed)
            _load_or_train(network, entry, train)
    return network.requires_grad_(False)
