"""Points between two prompts' embeddings."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.models.language_model import LanguageModel
from gardenpath.studies.continuity.counting import answer_tokens
from gardenpath.studies.continuity.forward import Signal, embed, last_states
from gardenpath.studies.continuity.packing import all_last_states

OVERSHOOT = 0.05
DIRECT, DETOUR = "direct", "detour"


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


def _share(lm: LanguageModel, states: Tensor, answers: list[list[int]]) -> list[float]:
    first, second = (
        lm.logits(states[:, None], torch.tensor(own, device=lm.device)).logsumexp(-1)
        for own in answers
    )
    return (first - second).sigmoid().tolist()


def share_of_first(lm: LanguageModel, embeddings: Tensor, answers: list[list[int]]) -> list[float]:
    """The first answer's share of the two answers' probability, for each row."""
    return _share(lm, last_states(lm, Signal.of(embeddings)), answers)


def interpolate(
    lm: LanguageModel,
    items: pd.DataFrame,
    answers: list[str],
    count: int,
    detour_seed: int | None = None,
) -> pd.DataFrame:
    """`p` along each item's `path`. Items whose two prompts differ in length are left out."""
    ending, tokens = answer_tokens(lm, answers)
    mixes, generator = torch.linspace(0, 1, count), np.random.default_rng(detour_seed)
    keys, routes = [], []
    for item in items.to_dict("records"):
        first, second = (
            lm.vocabulary.encode(item[side] + ending).ids for side in ("first", "second")
        )
        if len(first) != len(second):
            continue
        paths: dict[str, int | None] = {DIRECT: None}
        if detour_seed is not None:
            paths[DETOUR] = int(generator.integers(len(lm.vocabulary.tokenizer)))
        keys += [(item["cluster"], item["case"], path) for path in paths]
        routes += [(first, second, via) for via in paths.values()]
    signals = (Signal.of(path_between(lm, a, b, mixes, via)) for a, b, via in routes)
    rows = [
        (*key, mix, p)
        for key, states in zip(keys, all_last_states(lm, signals, "Mixing"), strict=True)
        for mix, p in zip(mixes.tolist(), _share(lm, states, tokens), strict=True)
    ]
    return pd.DataFrame(rows, columns=["cluster", "case", "path", "mix", "p"])


def shapes(curves: pd.DataFrame, by: list[str], column: str = "p") -> pd.DataFrame:
    """Per curve: its two ends, `steepness` (1 for a straight line) and `overshoot`."""
    rows = []
    for key, curve in curves.groupby(by, sort=False):
        p, mix = curve[column].to_numpy(), curve["mix"].to_numpy()
        steepness = np.abs(np.diff(p) / np.diff(mix)).max() / max(np.ptp(p), 1e-9)
        overshoot = max(p.max() - max(p[0], p[-1]), min(p[0], p[-1]) - p.min())
        rows.append((*key, p[0], p[-1], steepness, overshoot, float(overshoot >= OVERSHOOT)))
    return pd.DataFrame(rows, columns=[*by, "start", "end", "steepness", "overshoot", "overshoots"])


def graded(curves: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Shapes, with the share of the two unmixed prompts that are answered `correct`ly."""
    table = shapes(curves, ["cluster", "case", "path"]).merge(items)
    right = [
        (table[end] > 0.5) == table[f"{side}_true"]
        for end, side in (("start", "first"), ("end", "second"))
    ]
    return table.assign(correct=np.mean(right, axis=0))
