"""The chapter's measurements, each cached a construction at a time so that a stopped run resumes."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.cache import Entry
from gardenpath.studies.shared_syntax.judgements import judge
from gardenpath.studies.shared_syntax.patching import Head, Patcher, prefers_cue
from gardenpath.studies.shared_syntax.repeats import without_repeats
from gardenpath.studies.shared_syntax.subspaces import evaluate, fit_directions

_JUDGED_TOGETHER = 80  # pairs of sentences


def _cached(measure: Callable[..., pd.DataFrame]) -> Callable[..., pd.DataFrame]:
    """The key is the model and all the arguments, which must be tables or plain data."""

    @wraps(measure)
    def remembering(lm: LanguageModel, *inputs: Any) -> pd.DataFrame:
        name = measure.__name__.strip("_")
        entry = Entry("patching", {"model": lm.key, name: inputs}, f"{name} on {lm.name}")
        with without_repeats(lm):
            return entry.table(lambda: measure(lm, *inputs))

    return remembering


@_cached
def _preferences(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    return prefers_cue(lm, pairs).to_frame("right")


def accuracy(lm: LanguageModel, pairs: pd.DataFrame) -> float:
    """The share of pairs in which the cue moves the model the right way."""
    return float(_preferences(lm, pairs)["right"].mean())


@_cached
def region_map(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    """Mean ODDS by `kind`, `layer` and `region`."""
    return Patcher(lm, pairs, ["attn", "mlp"]).region_map()


@_cached
def _single_heads(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(Patcher(lm, pairs, ["heads"]).head_map()).rename(columns=str)


def head_map(lm: LanguageModel, pairs: pd.DataFrame) -> np.ndarray:
    """ODDS [pairs, layers * heads] of each head alone."""
    return _single_heads(lm, pairs).to_numpy()


@_cached
def _joint_heads(
    lm: LanguageModel, pairs: pd.DataFrame, sets: list[Sequence[Head]]
) -> pd.DataFrame:
    patcher = Patcher(lm, pairs, ["heads"])
    odds = np.column_stack([patcher.head_sets(sets), patcher.whole_stream()])
    return pd.DataFrame(odds).rename(columns=str)


def head_sets(
    lm: LanguageModel, pairs: pd.DataFrame, sets: Mapping[str, Sequence[Head]]
) -> pd.DataFrame:
    """For each pair: the ODDS of each named set of heads, and of the `whole` last residual stream."""
    odds = _joint_heads(lm, pairs, list(sets.values())).set_axis([*sets, "whole"], axis=1)
    return pairs[["construction", "family", "split", "cluster"]].reset_index(drop=True).join(odds)


@_cached
def direction_swaps(
    lm: LanguageModel,
    own: pd.DataFrame,
    others: pd.DataFrame,
    tests: pd.DataFrame,
    sites: Sequence[str],
    steps: int,
    seed: int,
) -> pd.DataFrame:
    """Fit each method's directions on a construction's `own` pairs, or on `others`, and test them."""
    return evaluate(lm, tests, sites, fit_directions(lm, own, others, sites, steps, seed))


@_cached
def _judged(
    lm: LanguageModel,
    sentences: pd.DataFrame,
    plans: list[tuple[str, tuple[Sequence[Head], float]]],
) -> pd.DataFrame:
    return judge(lm, sentences.set_index("cluster"), dict(plans))


def judgements(
    lm: LanguageModel, sentences: pd.DataFrame, plans: Mapping[str, tuple[Sequence[Head], float]]
) -> pd.DataFrame:
    """What `judge` gives."""
    numbered = sentences.assign(cluster=sentences.index)  # a cache key leaves out the index
    starts = progress(range(0, len(numbered), _JUDGED_TOGETHER), "Steering")
    pieces = (numbered.iloc[start : start + _JUDGED_TOGETHER] for start in starts)
    return pd.concat(
        (_judged(lm, piece, list(plans.items())) for piece in pieces), ignore_index=True
    )
