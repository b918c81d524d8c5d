"""The parse probe, which chooses an arc-standard parser's next action.

Words count from 1, 0 is the root, and s1 is the top of the stack.
"""

from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from gardenpath.data.treebank import Sentence
from gardenpath.messages import InputError

SHIFT, S1_HEADS_S2, S2_HEADS_S1 = 0, 1, 2
ASTRAY = 3  # no action: the state cannot occur on the way to the right tree


def oracle(heads: Sequence[int]) -> list[tuple[int, int, int]] | None:
    """(s1, s2, action) for each state with two stack entries; None if arcs cross."""
    head = (-1, *heads)
    waiting = [head.count(word) for word in range(len(head))]
    stack, following, steps = [0, 1], 2, []
    while len(stack) > 1:
        s2, s1 = stack[-2:]
        if head[s2] == s1:
            action = S1_HEADS_S2
            waiting[head[stack.pop(-2)]] -= 1
        elif head[s1] == s2 and not waiting[s1] and (s2 or following == len(head)):
            action = S2_HEADS_S1
            waiting[head[stack.pop()]] -= 1
        elif following < len(head):
            action = SHIFT
            stack.append(following)
            following += 1
        else:
            return None
        steps.append((s1, s2, action))
    return steps


def stray_states(steps: Sequence[tuple[int, int, int]], words: int) -> list[tuple[int, int, int]]:
    """(s1, s2, ASTRAY) for the pairs that one wrong action reaches and the oracle never does."""
    stack, read, reached = [0, 1], 1, set()
    for s1, s2, action in steps:
        after = {SHIFT: [*stack, read + 1], S1_HEADS_S2: [*stack[:-2], s1], S2_HEADS_S1: stack[:-1]}
        legal = {SHIFT: read < words, S1_HEADS_S2: s2 > 0, S2_HEADS_S1: s2 > 0}
        reached |= {(new[-1], new[-2]) for move, new in after.items() if legal[move]}
        stack, read = after[action], read + (action == SHIFT)
    return [(*pair, ASTRAY) for pair in sorted(reached - {step[:2] for step in steps})]


_BATCH, _RATE, _MOST_EPOCHS = 256, 0.002, 4


class Probe(nn.Module):
    """Parameter names follow the authors' files, so that their probes load as they are.

    `on_track` is ours: the log odds that a state lies on the way to the right tree. Only beam
    search uses it, since a probe trained on right states alone is confident in wrong ones too.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, hidden: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.root = nn.Parameter(torch.zeros(width))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        between = nn.Sequential(nn.ReLU(), nn.Dropout(dropout))
        first, second = nn.Linear(2 * width, hidden), nn.Linear(hidden, hidden)
        self.transform = nn.Sequential(first, between, second, between, nn.Linear(hidden, 3))
        # At zero it scores all states alike, which suits files that lack it.
        self.on_track = nn.Parameter(torch.zeros(hidden))

    def standardise(self, states: Tensor) -> Tensor:
        return (states - self.mean) / self.scale

    def forward(self, s1: Tensor, s2: Tensor, s2_is_root: Tensor | None = None) -> Tensor:
        """Action logits [n, 3] from word states [n, width]."""
        return self.transform[-1](self.hidden(s1, s2, s2_is_root))

    def hidden(self, s1: Tensor, s2: Tensor, s2_is_root: Tensor | None) -> Tensor:
        s1, s2 = self.standardise(s1), self.standardise(s2)
        if s2_is_root is not None:
            s2 = torch.where(s2_is_root[:, None], self.root, s2)
        return self.transform[:-1](torch.cat([s1, s2], dim=-1))

    @classmethod
    def load(cls, path: Path, width: int) -> "Probe":
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
            probe = cls(len(state["root"]), len(state["transform.0.bias"]))
            ours = {name: getattr(probe, name) for name in ("mean", "scale", "on_track")}
            probe.load_state_dict(ours | state)
        except (KeyError, RuntimeError, EOFError, UnpicklingError):
            raise InputError(
                f"{path} is not a probe: it should hold only the tensors root and transform.0, "
                "transform.2 and transform.4."
            ) from None
        if len(probe.root) != width:
            raise InputError(f"{path} is {len(probe.root)} wide, and this model {width}.")
        return probe.eval().requires_grad_(False)


def training_examples(sentences: Sequence[Sentence]) -> Tensor:
    """[n, 3]: s1 and s2 as places among all the words (-1 for the root), and the action."""
    examples, offset = [], -1
    for sentence in sentences:
        steps = oracle(sentence.heads) or []
        steps += stray_states(steps, len(sentence.heads))
        examples += [(offset + s1, offset + s2 if s2 else -1, action) for s1, s2, action in steps]
        offset += len(sentence.heads)
    if not examples:
        raise InputError("The treebank has no projective sentence to train a probe on.")
    return torch.tensor(examples)


def train_probe(states: Tensor, examples: Tensor, size: str, steps: int, seed: int) -> Probe:
    """`size` is small (512 hidden units) or paper (twice the model's width, with dropout)."""
    width, device = states.shape[1], states.device
    steps = min(steps, -(-_MOST_EPOCHS * len(examples) // _BATCH))
    with torch.random.fork_rng():
        torch.manual_seed(int(seed))
        probe = (Probe(width, 2 * width, 0.2) if size == "paper" else Probe(width, 512)).to(device)
        probe.mean, probe.scale = states.mean(0), states.std(0) + 1e-6
        optimiser = torch.optim.AdamW(probe.parameters(), _RATE, weight_decay=0.1, fused=True)
        epochs = -(-steps * _BATCH // len(examples))
        order = torch.cat([torch.randperm(len(examples)) for _ in range(epochs)])
        for step, chosen in enumerate(order.split(_BATCH)[:steps]):
            s1, s2, action = examples[chosen].to(device).T
            optimiser.param_groups[0]["lr"] = _RATE * min(20 * (step + 1) / steps, 1 - step / steps)
            optimiser.zero_grad()
            hidden = probe.hidden(states[s1], states[s2], s2 < 0)
            loss = cross_entropy(probe.transform[-1](hidden), action, ignore_index=ASTRAY)
            right = (action != ASTRAY).float()
            (loss + binary_cross_entropy_with_logits(hidden @ probe.on_track, right)).backward()
            optimiser.step()
    return probe.eval().requires_grad_(False)
