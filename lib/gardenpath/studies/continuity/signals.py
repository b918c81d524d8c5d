"""An unmodified model's pass over tokens that have durations and need not be words.

A token of duration d counts d times in attention, through log d in the mask, and moves the
position on by d. The mask is always passed: without it, transformers can take uneven positions
for the boundaries of packed sequences.

Many signals run at once, and are cached. Sorted rows that begin alike are neighbours, so each
row's new tokens are laid end to end in one **pack**, where a mask lets a token see its own row's
earlier tokens and nothing else.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os.path import commonprefix
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from gardenpath.messages import progress
from gardenpath.models.architectures import architecture_of
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.runs.cache import Entry

Token = tuple[str, float, float]  # its embedding's hash, its weight and its position
Row = tuple[Token, ...]
Vectors = dict[str, np.ndarray]  # embeddings [width], by their hashes
_TOKENS_A_PIECE = 8_192  # cached together: a few minutes' work for the largest models


@dataclass(frozen=True)
class Signal:
    embeddings: Tensor  # [rows, tokens, width]
    weights: Tensor  # [rows, tokens]: what each token counts for in attention
    positions: Tensor  # [rows, tokens]

    @classmethod
    def of(
        cls, embeddings: Tensor, durations: Tensor | None = None, timing: str = "code"
    ) -> "Signal":
        """The authors' code moves on by a token's own duration, and their rebuttal by the
        previous token's. Either argument may have one row, which stands for all."""
        durations = torch.ones(embeddings.shape[:2]) if durations is None else durations
        rows = max(len(embeddings), len(durations))
        durations = durations.to(embeddings.device).expand(rows, -1)
        steps = durations[:, 1:] if timing == "code" else durations[:, :-1]
        positions = torch.nn.functional.pad(steps.cumsum(1), (1, 0))
        return cls(embeddings.expand(rows, -1, -1), durations, positions)

    @classmethod
    def joined(cls, signals: list["Signal"]) -> "Signal":
        return cls(
            *(torch.cat(parts) for parts in zip(*(vars(s).values() for s in signals), strict=True))
        )

    def only(self, channel: str) -> "Signal":
        """Let durations act through `positions`, the `mask` or `both`."""
        plain = Signal.of(self.embeddings)
        undone = {"positions": {"weights": plain.weights}, "mask": {"positions": plain.positions}}
        return replace(self, **undone.get(channel, {}))


def embed(lm: LanguageModel, ids: tuple[int, ...] | Tensor) -> Tensor:
    """[rows, tokens, width]; a tuple is one row."""
    return lm.network.get_input_embeddings()(
        torch.atleast_2d(torch.as_tensor(ids, device=lm.device))
    )


def path_between(
    lm: LanguageModel,
    first: tuple[int, ...],
    second: tuple[int, ...],
    mixes: Tensor,
    via: int | None = None,
) -> Tensor:
    """Embeddings [mixes, tokens, width]. Where the prompts differ, the path passes `via` a token."""
    start, end = embed(lm, first), embed(lm, second)
    mixes = mixes.to(start)[:, None, None]
    if via is None:
        return start.lerp(end, mixes)
    middle = embed(lm, tuple(a if a == b else via for a, b in zip(first, second, strict=True)))
    return torch.where(mixes < 0.5, start.lerp(middle, 2 * mixes), middle.lerp(end, 2 * mixes - 1))


def learns_positions(lm: LanguageModel) -> bool:
    """Whether they are rows of a table, and not rotary."""
    return bool(architecture_of(lm.network.config.model_type).positions)


def model_inputs(lm: LanguageModel, signal: Signal, visible: Tensor | int = 1) -> dict[str, Tensor]:
    """`visible` [queries, keys] can hide earlier tokens too."""
    base, (embeddings, weights, positions) = lm.network.base_model, vars(signal).values()
    mask = lm.causal_mask(weights[:, None] * visible)
    row = architecture_of(base.config.model_type)
    if row.positions:
        # Learned positions are rows of a table: add the interpolated one, and cancel row 0.
        table = base.get_submodule(row.positions).weight[row.first_position :]
        whole = positions.floor().long()
        between = table[whole].lerp(table[whole + 1], (positions - whole)[..., None].to(table))
        embeddings, positions = embeddings + between - table[0], torch.zeros_like(whole)
    return {"inputs_embeds": embeddings, "position_ids": positions, "attention_mask": mask}


def _states(lm: LanguageModel, inputs: dict[str, Tensor]) -> Tensor:
    states = lm.network.base_model(**inputs, use_cache=False).last_hidden_state
    require_finite(states, "the last layer")
    return states


def predict(lm: LanguageModel, signal: Signal) -> Tensor:
    """Next-token log-probabilities [rows, vocabulary]."""
    return lm.logits(_states(lm, model_inputs(lm, signal))[:, -1]).log_softmax(-1)


def divergence(reference: Tensor, log_probs: Tensor) -> list[float]:
    """KL in nats of each row of log-probabilities from a reference [1, vocabulary]."""
    return (reference.exp() * (reference - log_probs)).sum(-1).clamp(min=0).tolist()


def _rows_of(signal: Signal, vectors: Vectors) -> Iterator[Row]:
    """Also adds the signal's embeddings to `vectors`."""
    timed = zip(signal.embeddings, signal.weights.tolist(), signal.positions.tolist(), strict=True)
    for embeddings, weights, positions in timed:
        names = []
        for vector in embeddings.float().cpu().numpy():
            names.append(hashlib.sha256(vector.tobytes()).hexdigest()[:16])
            if names[-1] not in vectors:
                vectors[names[-1]] = vector.copy()
        yield tuple(zip(names, weights, positions, strict=True))


def _pack_size(lm: LanguageModel) -> int:
    """At half the width, attention over a whole pack adds about a twelfth to the dense layers."""
    # GPT-Neo masks by place in the pack, out to its window, whatever mask it is given.
    window = getattr(lm.network.config, "window_size", lm.vocabulary.context)
    return min(max(lm.width // 2, 256), window, lm.vocabulary.context)


def _packs(rows: Sequence[Row], most: int) -> list[list[Row]]:
    """Sorted rows, in groups with at most `most` distinct prefixes. A longer row stands alone."""
    packs: list[list[Row]] = []
    size = 0
    for row in rows:
        new = len(row) - len(commonprefix([packs[-1][-1], row])) if packs else 0
        if packs and size + new <= most:
            packs[-1].append(row)
            size += new
        else:
            packs.append([row])
            size = len(row)
    return packs


def _run(lm: LanguageModel, pack: Sequence[Row], vectors: Vectors) -> Tensor:
    """Each row's last state [rows, width]."""
    tokens: list[Token] = []
    paths: list[list[int]] = []  # for each row, its tokens' places in the pack
    for n, row in enumerate(pack):
        start = paths[-1][: len(commonprefix([pack[n - 1], row]))] if n else []
        paths.append(start + list(range(len(tokens), len(tokens) + len(row) - len(start))))
        tokens += row[len(start) :]
    in_one_row = np.zeros((len(tokens), len(tokens)), bool)
    for path in paths:
        in_one_row[np.ix_(path, path)] = True

    names, weights, positions = zip(*tokens, strict=True)
    table = lm.network.get_input_embeddings().weight
    embeddings = torch.from_numpy(np.stack([vectors[name] for name in names])).to(table)
    times = (torch.tensor([each], device=lm.device) for each in (weights, positions))
    visible = torch.from_numpy(in_one_row).to(lm.device)
    states = _states(lm, model_inputs(lm, Signal(embeddings[None], *times), visible))
    return states[0, [path[-1] for path in paths]]


def all_last_states(lm: LanguageModel, signals: Iterable[Signal], what: str) -> list[Tensor]:
    """Each signal's last states [rows, width]. `what` names the work to the user."""
    vectors: Vectors = {}
    by_signal = [list(_rows_of(signal, vectors)) for signal in signals]
    packs = _packs(sorted({row for rows in by_signal for row in rows}), _pack_size(lm))
    stride = max(_TOKENS_A_PIECE // _pack_size(lm), 1)

    def build(piece: list[list[Row]], folder: Path) -> None:
        states = torch.cat([_run(lm, pack, vectors) for pack in piece])
        save_file({"states": states.cpu()}, folder / "states.safetensors")

    found: dict[Row, Tensor] = {}
    for start in progress(range(0, len(packs), stride), what):
        piece = packs[start : start + stride]
        entry = Entry("signals", {"model": lm.key, "packs": piece}, f"{what} on {lm.name}")
        states = load_file(entry.get(partial(build, piece)) / "states.safetensors")["states"]
        found.update(zip((row for pack in piece for row in pack), states, strict=True))
    return [torch.stack([found[row] for row in rows]).to(lm.device) for rows in by_signal]


def predictions(lm: LanguageModel, signals: Iterable[Signal], what: str) -> Iterator[Tensor]:
    """For each signal in turn, what `predict` gives."""
    return (lm.logits(states).log_softmax(-1) for states in all_last_states(lm, signals, what))
