"""Many signals at once, with each distinct prefix run once and the results cached.

Sorted rows that begin alike are neighbours. Each row's new tokens are laid end to end in one
**pack**, where a mask lets a token see its own row's earlier tokens and nothing else.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.runs.cache import Entry
from gardenpath.studies.continuity.forward import Signal, model_inputs

Token = tuple[str, float, float]  # its embedding's hash, its weight and its position
Row = tuple[Token, ...]
Vectors = dict[str, np.ndarray]  # embeddings [width], by their hashes
_TOKENS_A_PIECE = 8_192  # cached together: a few minutes' work for the largest models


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


def _shared(first: Row, second: Row) -> int:
    """How many leading tokens they have in common."""
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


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
        new = len(row) - _shared(packs[-1][-1], row) if packs else 0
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
        start = paths[-1][: _shared(pack[n - 1], row)] if n else []
        paths.append(start + list(range(len(tokens), len(tokens) + len(row) - len(start))))
        tokens += row[len(start) :]
    in_one_row = np.zeros((len(tokens), len(tokens)), bool)
    for path in paths:
        in_one_row[np.ix_(path, path)] = True

    names, weights, positions = zip(*tokens, strict=True)
    table = lm.network.get_input_embeddings().weight
    embeddings = torch.from_numpy(np.stack([vectors[name] for name in names])).to(table)
    times = (torch.tensor([each], device=lm.device) for each in (weights, positions))
    inputs = model_inputs(lm, Signal(embeddings[None], *times))
    mask = inputs["attention_mask"]  # [1, 1, tokens, tokens], and causal already
    mask.masked_fill_(torch.from_numpy(~in_one_row).to(lm.device), torch.finfo(mask.dtype).min)
    hidden = lm.network.base_model(**inputs, use_cache=False).last_hidden_state
    states = hidden[0, [path[-1] for path in paths]]
    require_finite(states, "the last layer")
    return states


def all_last_states(lm: LanguageModel, signals: Iterable[Signal], what: str) -> list[Tensor]:
    """For each signal, what `forward.last_states` gives. `what` names the work to the user."""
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
    """For each signal in turn, what `forward.predict` gives."""
    return (lm.logits(states).log_softmax(-1) for states in all_last_states(lm, signals, what))
