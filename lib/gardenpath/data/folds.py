"""Splitting items so that what is found on one part is tested on another."""

import random
from dataclasses import dataclass

import pandas as pd

from gardenpath.runs.errors import InputError

MIN_CLUSTERS = 4


@dataclass(frozen=True, eq=False)
class Fold:
    condition: str
    name: str
    discovery: pd.DataFrame
    held_out: pd.DataFrame


def swap_halves(items: pd.DataFrame, seed: int = 0) -> list[Fold]:
    """Two folds a condition, whose halves share no verb; every item is held out once."""
    folds = []
    for condition, group in items.groupby("condition", sort=False):
        # Order by wording, so that the order of the file's rows changes nothing.
        clusters = list(group.sort_values("text")["cluster"].unique())
        if len(clusters) < MIN_CLUSTERS:
            raise InputError(
                f"{condition} has {len(clusters)} distinct critical words, too few for a held-out "
                f"split: give at least {MIN_CLUSTERS}. The behavior notebook needs no split."
            )
        random.Random(seed).shuffle(clusters)
        first = group["cluster"].isin(clusters[: len(clusters) // 2])
        folds.append(Fold(str(condition), "A", group[first], group[~first]))
        folds.append(Fold(str(condition), "B", group[~first], group[first]))
    return folds


def transfer(items: pd.DataFrame, others: pd.DataFrame, name: str) -> list[Fold]:
    """Discover on all of `items` and test on `others`, in the conditions that they share."""
    return [
        Fold(str(condition), name, group, others[others["condition"] == condition])
        for condition, group in items.groupby("condition", sort=False)
        if (others["condition"] == condition).any()
    ]


def subsample(items: pd.DataFrame, count: int | None) -> pd.DataFrame:
    """At most `count` items a condition, spread over as many clusters as possible."""
    if count is None:
        return items
    turn = items.groupby(["condition", "cluster"]).cumcount()
    in_turns = items.loc[turn.sort_values(kind="stable").index]
    return in_turns.groupby("condition").head(count).sort_index()
