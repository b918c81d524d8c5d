"""The model's answers to the tasks: as a span shrinks, as one word slides to another, and
undistorted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.models.language_model import LanguageModel
from gardenpath.studies.continuity.prompts import ANSWERS, Tasks, marked
from gardenpath.studies.continuity.signals import (
    Signal,
    all_last_states,
    embed,
    path_between,
    predictions,
)

DIGITS = [str(digit) for digit in range(10)]
BOTH, CONTROL = "both", "control"
DIRECT, DETOUR = "direct", "detour"
OVERSHOOT, MIN_ACCURACY = 0.05, 0.6
_KEYS = ["task", "cluster", "channel"]
_MEASURES = ["correct", "auc", "counterfactual", "gain", "iou", "ranked_first", "slope"]


def answer_tokens(lm: LanguageModel, answers: list[str]) -> tuple[str, list[list[int]]]:
    """What a prompt must end in, and each answer's exact tokens with and without a space.

    A tokenizer that keeps the space apart from an answer needs it in the prompt.
    """
    spelled = [[lm.vocabulary.continuation("So:\nA", s + a) for s in (" ", "\n")] for a in answers]
    apart = any(len(spaced) > 1 for spaced, _ in spelled)
    tokens = [{bare[-1]} if apart else {spaced[0], bare[-1]} for spaced, bare in spelled]
    return " " if apart else "", [sorted(each) for each in tokens]


def answer_probabilities(log_probs: Tensor, tokens: list[list[int]]) -> np.ndarray:
    """[rows, answers]."""
    return (
        torch.stack([log_probs[:, own].exp().sum(1) for own in tokens], dim=1)
        .cpu()
        .double()
        .numpy()
    )


def splits_digits(lm: LanguageModel) -> bool:
    return len(lm.vocabulary.continuation("So:\n", "47")) > 1


def shrink(
    lm: LanguageModel,
    items: pd.DataFrame,
    values: np.ndarray,
    timing: str,
    channels: tuple[str, ...] = (BOTH,),
) -> pd.DataFrame:
    """The probability of each digit, per item, `channel` and `duration`. The control channel
    shrinks as many tokens of an irrelevant sentence."""
    ending, tokens = answer_tokens(lm, DIGITS)
    shrunk = torch.tensor(values, dtype=torch.float32)[:, None]

    def signals(marked_text: str) -> Iterator[Signal]:
        text, marks = marked(marked_text + ending)
        encoded = lm.vocabulary.encode(text, [0, *marks])
        part, embeddings = torch.tensor(encoded.words), embed(lm, encoded.ids)
        span, aside = part == 3, part == 1
        aside &= aside.cumsum(0) <= span.sum()
        for channel in channels:
            durations = torch.where(aside if channel == CONTROL else span, shrunk, 1)
            yield Signal.of(embeddings, durations, timing).only(channel)

    found = predictions(lm, (each for text in items["text"] for each in signals(text)), "Shrinking")
    p = np.array([answer_probabilities(log_probs, tokens) for log_probs in found])
    steps = pd.MultiIndex.from_product([channels, values], names=["channel", "duration"])
    keys = items[["task", "cluster", "n"]].merge(steps.to_frame(index=False), how="cross")
    digits = pd.DataFrame(p.reshape(-1, len(DIGITS)), columns=DIGITS)
    table = keys.join(digits)[["channel", "duration", *DIGITS, "task", "cluster", "n"]]
    return table.assign(count=table[DIGITS] @ np.arange(10) / table[DIGITS].sum(axis=1))


def _measures(rows: pd.DataFrame) -> dict[str, float]:
    p, n = rows.sort_values("duration")[DIGITS].to_numpy(), int(rows["n"].iloc[0])
    peaks, wanted = p.max(0), (np.arange(10) >= 1) & (np.arange(10) <= n)
    peaking = peaks >= np.linspace(0, 1, 101)[:, None]  # [thresholds, digits]
    return {
        "correct": float(p[-1].argmax() == n),
        "auc": peaks[wanted].mean(),
        "counterfactual": p[-1, wanted].mean(),
        "gain": (peaks - p[-1])[wanted].mean(),
        "iou": ((peaking & wanted).sum(1) / (peaking | wanted).sum(1)).mean(),
        "ranked_first": len(set(p.argmax(1))),
        "slope": np.polyfit(n * rows["duration"], rows["count"], 1)[0],
    }


def sensitivity(curves: pd.DataFrame) -> pd.DataFrame:
    """The paper's measures, and the slope of the expected count on the total duration."""
    groups = curves.groupby(_KEYS, sort=False)
    return pd.DataFrame(
        [dict(zip(_KEYS, key, strict=True)) | _measures(rows) for key, rows in groups],
        columns=[*_KEYS, *_MEASURES],
    )


def switches(curves: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Per sum and channel: whether it is `correct` undistorted, and ever `switches` to what one
    digit of the shrunk operand would give."""
    table = curves.merge(items[["cluster", "as_one_digit"]]).sort_values("duration", kind="stable")
    said = table[DIGITS].to_numpy().argmax(1)
    hit = [digit in own for digit, own in zip(said, table["as_one_digit"], strict=True)]
    groups = table.assign(correct=said == table["n"], switches=hit).groupby(_KEYS, as_index=False)
    return groups.agg(correct=("correct", "last"), switches=("switches", "any")).astype(
        {"correct": float, "switches": float}
    )


def _share(lm: LanguageModel, states: Tensor, answers: list[list[int]]) -> list[float]:
    """The first answer's share of the two answers' probability, for each row."""
    first, second = (
        lm.logits(states[:, None], torch.tensor(own, device=lm.device)).logsumexp(-1)
        for own in answers
    )
    return (first - second).sigmoid().tolist()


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


def _correct(lm: LanguageModel, task: str, items: pd.DataFrame) -> pd.Series:
    """For each item that the model's tokenizer allows. These are the experiments themselves, run
    only at their undistorted ends."""
    if task in ANSWERS:
        return graded(interpolate(lm, items, ANSWERS[task], 2), items)["correct"]
    if task == "sums" and not splits_digits(lm):
        return pd.Series(dtype=float)
    whole = shrink(lm, items, np.ones(1), "code")
    return whole["n"] == whole[DIGITS].to_numpy().argmax(1)


def accuracies(lm: LanguageModel, tasks: Tasks) -> pd.DataFrame:
    """For each `task`: the `items` used, the undistorted `accuracy` on them, and whether that
    `passes` the gate. If it does not, distorting the task shows nothing."""
    found = {task: _correct(lm, task, items) for task, items in tasks.items()}
    table = pd.DataFrame(
        [(task, len(own), own.astype(float).mean()) for task, own in found.items()],
        columns=["task", "items", "accuracy"],
    )
    return table.assign(passes=table["accuracy"] >= MIN_ACCURACY)


def distorted(gates: pd.DataFrame, distort: str) -> list[str]:
    """The tasks that this value of `distort` goes on with."""
    counts = ~gates["task"].isin(["sums", *ANSWERS])
    kept = {"all": gates.index, "passed": gates["passes"], "counting": gates["passes"] & counts}
    return list(gates.loc[kept[distort], "task"])
