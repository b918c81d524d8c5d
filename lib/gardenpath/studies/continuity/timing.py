"""Whole prompts in time: shifted, scaled, split into fractions, resampled and continued."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.progress import progress
from gardenpath.studies.continuity.forward import Signal, divergence, embed, predict

SHIFTS, SCALES = tuple(range(11)), (0.01, 0.1, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5)
_CURVES = {"step": 0, "linear": 1, "cubic": 3}
_OPENING_WORDS = 6


def _embedded(lm: LanguageModel, text: str) -> Tensor:
    return embed(lm, lm.vocabulary.encode(text).ids)


def unit_error(lm: LanguageModel, texts: Sequence[str]) -> float:
    """The largest gap in log-probability between unit durations and the ordinary pass."""
    gaps = []
    for text in texts:
        ids = torch.tensor([lm.vocabulary.encode(text).ids], device=lm.device)
        ordinary = lm.logits(lm.run(ids)[:, -1]).log_softmax(-1)
        gaps.append(float((predict(lm, Signal.of(embed(lm, ids))) - ordinary).abs().max()))
    return max(gaps)


def shift_and_scale(lm: LanguageModel, texts: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`kl` and `same_top` per prompt, `change` and `amount`; and for the first prompt, the
    probability of every token that ever passes 0.05."""
    index = pd.DataFrame(
        [("shift", s) for s in SHIFTS] + [("scale", s) for s in SCALES],
        columns=["change", "amount"],
    )
    tables, curves = [], []
    for number, text in enumerate(progress(texts, "Shifting")):
        x = _embedded(lm, text)
        plain = Signal.of(x)
        signals = [replace(plain, positions=plain.positions + shift) for shift in SHIFTS]
        signals.append(Signal.of(x, torch.tensor(SCALES)[:, None].expand(-1, x.shape[1])))
        log_probs = predict(lm, Signal.joined(signals))
        same = (log_probs.argmax(1) == log_probs[0].argmax()).tolist()
        tables.append(
            index.assign(cluster=number, kl=divergence(log_probs[:1], log_probs), same_top=same)
        )
        if number == 0:
            best = log_probs.amax(0).exp().topk(6)
            shown = best.indices[best.values >= min(0.05, float(best.values[0]))].tolist()
            for token, piece in zip(shown, lm.vocabulary.pieces(shown), strict=True):
                curves.append(
                    index.assign(token=repr(piece), value=log_probs[:, token].exp().tolist())
                )
    return pd.concat(tables), pd.concat(curves)


def quarters(lm: LanguageModel, words: Sequence[str], timing: str) -> pd.DataFrame:
    """`kl` between a word and four quarter-length copies of each of its tokens."""
    found = []
    for word in words:
        encoded = lm.vocabulary.encode(f"Yesterday I saw the {word} and")
        copies = torch.tensor([4 if place == 4 else 1 for place in encoded.words])
        x = embed(lm, encoded.ids)
        split = Signal.of(
            x.repeat_interleave(copies.to(x.device), 1),
            (1 / copies).repeat_interleave(copies)[None],
            timing,
        )
        found += divergence(predict(lm, Signal.of(x)), predict(lm, split))
    return pd.DataFrame({"cluster": range(len(words)), "word": words, "kl": found})


def resampled(lm: LanguageModel, texts: Sequence[str]) -> pd.DataFrame:
    """`kl` from the ordinary prediction when a `curve` through the embeddings is read at several
    `points` a token. The first token stays whole, and each step holds the token that it ends at."""
    rows = []
    for number, text in enumerate(progress(texts, "Resampling")):
        x = _embedded(lm, text)
        values, knots = x[0].float().cpu().numpy(), np.arange(x.shape[1])
        ordinary = predict(lm, Signal.of(x))
        rows += [(number, name, 1, 0.0) for name in _CURVES]  # every curve meets every token
        for points in (2, 4):
            times = np.arange(knots[-1] * points + 1) / points
            curves = [
                make_interp_spline(knots, values, k)(times if k else np.ceil(times))
                for k in _CURVES.values()
            ]
            durations = torch.tensor([[1.0] + [1 / points] * (len(times) - 1)])
            kls = divergence(
                ordinary, predict(lm, Signal.of(torch.tensor(np.stack(curves)).to(x), durations))
            )
            rows += [(number, name, points, kl) for name, kl in zip(_CURVES, kls, strict=True)]
    return pd.DataFrame(rows, columns=["cluster", "curve", "points", "kl"])


def fluency(lm: LanguageModel, texts: Sequence[str], new_tokens: int, timing: str) -> pd.DataFrame:
    """The ordinary pass's `surprisal`, in nats a token, of greedy text after prompts of each `duration`."""
    encoded = [lm.vocabulary.encode(text).ids for text in texts]
    length = min(_OPENING_WORDS, *map(len, encoded))
    ids = torch.tensor([each[:length] for each in encoded], device=lm.device).repeat(2, 1)
    prompt = torch.tensor([1.0, 0.5]).repeat_interleave(len(texts))
    for done in progress(range(new_tokens), "Generating"):
        durations = torch.cat(
            [prompt[:, None].expand(-1, length), torch.ones(len(ids), done)], dim=1
        )
        following = predict(lm, Signal.of(embed(lm, ids), durations, timing)).argmax(
            1, keepdim=True
        )
        ids = torch.cat([ids, following], dim=1)
    hidden = lm.run(ids)[:, length - 1 : -1]
    losses = [
        float(torch.nn.functional.cross_entropy(lm.logits(h), own[length:]))
        for h, own in zip(hidden, ids, strict=True)
    ]
    return pd.DataFrame(
        {"cluster": [*range(len(texts))] * 2, "duration": prompt.tolist(), "surprisal": losses}
    )
