"""Whole prompts in time: shifted, scaled, split into fractions, resampled and continued."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product

import numpy as np
import pandas as pd
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.runs.cache import Entry
from gardenpath.studies.continuity.signals import (
    Signal,
    divergence,
    embed,
    model_inputs,
    predict,
    predictions,
)

SHIFTS, SCALES = tuple(range(11)), (0.01, 0.1, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5)
SHIFT, HELD = "shift", "shift with the first token held"
_CURVES, _POINTS = {"step": 0, "linear": 1, "cubic": 3}, (2, 4)
_OPENING_WORDS = 6
STRETCHES = (0.25, 0.5, 1.0, 2.0, 4.0)
_NOUN_PHRASE = ("determiner", "modifier", "noun")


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


def shift_and_scale(
    lm: LanguageModel, texts: Sequence[str], hold_first: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`kl` and `same_top` per prompt, `change` and `amount`; and for the first prompt, the
    probability of every token that ever passes 0.05. `hold_first` adds shifts that leave the first
    token at position 0."""
    kinds = (SHIFT, HELD) if hold_first else (SHIFT,)
    index = pd.DataFrame(
        [*product(kinds, SHIFTS), *product(["scale"], SCALES)], columns=["change", "amount"]
    )

    def changed(text: str) -> Signal:
        x = _embedded(lm, text)
        plain = Signal.of(x)
        moves = {SHIFT: plain.positions >= 0, HELD: plain.positions > 0}  # which tokens do
        signals = [
            replace(plain, positions=plain.positions + shift * moves[kind])
            for kind, shift in product(kinds, SHIFTS)
        ]
        signals.append(Signal.of(x, torch.tensor(SCALES)[:, None].expand(-1, x.shape[1])))
        return Signal.joined(signals)

    tables, curves = [], []
    for number, log_probs in enumerate(predictions(lm, map(changed, texts), "Shifting")):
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
    signals = []
    for word in words:
        encoded = lm.vocabulary.encode(f"Yesterday I saw the {word} and")
        copies = torch.tensor([4 if place == 4 else 1 for place in encoded.words])
        x = embed(lm, encoded.ids)
        split = Signal.of(
            x.repeat_interleave(copies.to(x.device), 1),
            (1 / copies).repeat_interleave(copies)[None],
            timing,
        )
        signals += [Signal.of(x), split]
    found = predictions(lm, signals, "Splitting")
    kls = [divergence(next(found), next(found))[0] for _ in words]
    return pd.DataFrame({"cluster": range(len(words)), "word": words, "kl": kls})


def resampled(lm: LanguageModel, texts: Sequence[str]) -> pd.DataFrame:
    """`kl` from the ordinary prediction when a `curve` through the embeddings is read at several
    `points` a token. The first token stays whole, and each step holds the token that it ends at."""

    def signals(text: str) -> Iterator[Signal]:
        x = _embedded(lm, text)
        values, knots = x[0].float().cpu().numpy(), np.arange(x.shape[1])
        yield Signal.of(x)
        for points in _POINTS:
            times = np.arange(knots[-1] * points + 1) / points
            curves = [
                make_interp_spline(knots, values, k)(times if k else np.ceil(times))
                for k in _CURVES.values()
            ]
            durations = torch.tensor([[1.0] + [1 / points] * (len(times) - 1)])
            yield Signal.of(torch.tensor(np.stack(curves)).to(x), durations)

    found, rows = predictions(lm, chain.from_iterable(map(signals, texts)), "Resampling"), []
    for number in range(len(texts)):
        ordinary = next(found)
        rows += [(number, name, 1, 0.0) for name in _CURVES]  # every curve meets every token
        for points in _POINTS:
            kls = divergence(ordinary, next(found))
            rows += [(number, name, points, kl) for name, kl in zip(_CURVES, kls, strict=True)]
    return pd.DataFrame(rows, columns=["cluster", "curve", "points", "kl"])


def _after_cache(inputs: dict[str, Tensor], cached: int) -> dict[str, Tensor]:
    """`model_inputs` without the first tokens, whose keys and values the model already has."""
    return {name: x[:, :, cached:] if x.dim() == 4 else x[:, cached:] for name, x in inputs.items()}


def continued(
    lm: LanguageModel, ids: Tensor, durations: Tensor, new_tokens: int, timing: str
) -> Tensor:
    """Prompts [rows, tokens] with these durations, followed by greedy tokens of full length."""
    cache, cached = None, 0
    for _ in progress(range(new_tokens), "Generating"):
        inputs = model_inputs(lm, Signal.of(embed(lm, ids), durations, timing))
        output = lm.network.base_model(**_after_cache(inputs, cached), cache=cache, use_cache=True)
        cache, cached, states = output.cache, ids.shape[1], output.last_hidden_state[:, -1]
        require_finite(states, "the last layer")
        ids = torch.cat([ids, lm.logits(states).argmax(1, keepdim=True)], dim=1)
        durations = torch.nn.functional.pad(durations, (0, 1), value=1)
    return ids


def fluency(lm: LanguageModel, texts: Sequence[str], new_tokens: int, timing: str) -> pd.DataFrame:
    """The ordinary pass's `surprisal`, in nats a token, of greedy text after prompts of each `duration`."""
    encoded = [lm.vocabulary.encode(text).ids for text in texts]
    length = min(_OPENING_WORDS, *map(len, encoded))
    openings = [each[:length] for each in encoded]

    def measure() -> pd.DataFrame:
        prompt = torch.tensor([1.0, 0.5]).repeat_interleave(len(texts))
        ids = torch.tensor(openings, device=lm.device).repeat(2, 1)
        ids = continued(lm, ids, prompt[:, None].expand(-1, length), new_tokens, timing)
        hidden = lm.run(ids)[:, length - 1 : -1]
        losses = [
            float(torch.nn.functional.cross_entropy(lm.logits(h), own[length:]))
            for h, own in zip(hidden, ids, strict=True)
        ]
        return pd.DataFrame(
            {"cluster": [*range(len(texts))] * 2, "duration": prompt.tolist(), "surprisal": losses}
        )

    key = {"model": lm.key, "openings": openings, "new tokens": new_tokens, "timing": timing}
    return Entry("signals", key, f"Generating on {lm.name}").table(measure)
