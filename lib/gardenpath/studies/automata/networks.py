"""The small networks, and one built by hand that holds the true state.

Each maps ids [rows, tokens] to the vectors that enter its output layer. The symbol after the
alphabet's last means both "begin" and "end".
"""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from gardenpath.runs.cache import Entry
from gardenpath.runs.files import fingerprint
from gardenpath.studies.automata.examples import Examples
from gardenpath.studies.automata.gradients import Learner
from gardenpath.studies.automata.languages import Language
from gardenpath.studies.automata.strings import LONGEST

LSTM, TINY, NANO, WIDE = "LSTM", "GPT-tiny", "GPT-nano", "wide LSTM"
UNTRAINED, HAND_BUILT = "untrained", "hand-built"
PUBLISHED = (LSTM, TINY, NANO)
_RATE = 0.003


class Network(nn.Module):
    output: nn.Module


class Recurrent(Network):
    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.embed, self.output = nn.Embedding(size, width), nn.Linear(width, size)
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, ids: Tensor) -> Tensor:
        return self.lstm(self.embed(ids))[0]


class Transformer(Network):
    def __init__(self, size: int, width: int, layers: int) -> None:
        super().__init__()
        self.embed, self.output = nn.Embedding(size, width), nn.Linear(width, size)
        self.positions = nn.Parameter(0.02 * torch.randn(LONGEST + 1, width))
        nn.init.normal_(self.embed.weight, std=0.02)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, 3, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
            )
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.embed(ids) + self.positions[: ids.shape[1]]
        mask = nn.Transformer.generate_square_subsequent_mask(ids.shape[1])
        for block in self.blocks:
            x = block(x, mask, is_causal=True)
        return self.norm(x)


class TrueState(Network):
    """A linear recurrence on a one-hot state, which emits each allowed symbol equally often."""

    def __init__(self, language: Language) -> None:
        super().__init__()
        states, end = len(language.dfa.states), len(language.symbols)
        self.moves = torch.zeros(end, states, states)
        for state, edges in language.dfa.transitions.items():
            for symbol, target in edges.items():
                self.moves[language.symbols.index(symbol), state, target] = 1
        accepting = torch.tensor([[state in language.dfa.final_states for state in range(states)]])
        self.output = nn.Linear(states, end + 1, bias=False)
        self.output.weight.data = 40 * torch.cat([self.moves.sum(2), accepting])

    def forward(self, ids: Tensor) -> Tensor:
        states = [torch.eye(self.moves.shape[1])[0].expand(len(ids), -1)]
        for column in ids.T[1:]:
            states.append((states[-1][:, None] @ self.moves[column])[:, 0])
        return torch.stack(states, dim=1)


def as_ids(strings: list[str], symbols: str, fill: int = 0) -> Tensor:
    """[rows, 1 + longest], beginning with the start symbol."""
    longest = max(map(len, strings))
    return torch.tensor(
        [[len(symbols), *map(symbols.index, s), *[fill] * (longest - len(s))] for s in strings]
    )


def untrained(kind: str, size: int, seed: int) -> Network:
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        if kind in (LSTM, WIDE):
            return Recurrent(size, 6 if kind == LSTM else 32)
        return Transformer(size, 6, 1) if kind == TINY else Transformer(size, 48, 3)


def _train(network: Network, strings: list[str], symbols: str, steps: int, seed: int) -> None:
    examples, learner = Examples(strings, symbols), Learner(network)
    learner.weights.grad = learner.gradient
    optimiser = torch.optim.AdamW([learner.weights], _RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    generator = torch.Generator().manual_seed(seed)
    draws = torch.randint(len(strings), (steps, examples.batch_size), generator=generator)
    for rows in draws.numpy():
        batch = examples.batch(rows)
        learner.differentiate(batch, float(batch.counts.sum()))
        optimiser.step()
        schedule.step()


def load_network(
    kind: str, language: Language, strings: list[str], steps: int, seed: int
) -> Network:
    """Trained on first use, and cached. The untrained control is a GPT-nano."""
    size = len(language.symbols) + 1
    network = TrueState(language) if kind == HAND_BUILT else untrained(kind, size, seed)

    def build(folder: Path) -> None:
        _train(network, strings, language.symbols, steps, seed)
        save_file(network.state_dict(), folder / "weights.safetensors")

    if kind not in (HAND_BUILT, UNTRAINED):
        key = {
            "kind": kind,
            "symbols": language.symbols,
            "strings": fingerprint(strings),
            "steps": steps,
            "seed": seed,
        }
        folder = Entry("network", key, f"{kind} on {language.name}").get(build)
        network.load_state_dict(load_file(folder / "weights.safetensors"))
    return network.eval().requires_grad_(False)
