"""Splitting items so that what is found on one part is tested on another."""

import random
from dataclasses import dataclass

import pandas as pd

from gardenpath.data.stimuli import VERSIONS, verbs
from gardenpath.messages import InputError

MIN_CLUSTERS = 4
IN_SAMPLE = "paper (in sample)"  # names the fold that tests the authors' features on their items


@dataclass(frozen=True, eq=False)
class Fold:
    condition: str
    name: str
    discovery: pd.DataFrame
    held_out: pd.DataFrame

    @property
    def unseen_texts(self) -> list[str]:
        """Every version of the items that are tested, and not also searched."""
        unseen = self.held_out[~self.held_out["text"].isin(self.discovery["text"])]
        return [text for name in VERSIONS for text in unseen[f"sentence_{name}"]]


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
        random.Random(int(seed)).shuffle(clusters)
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


def by_unseen_verb(folds: list[Fold], others: pd.DataFrame, name: str) -> list[Fold]:
    """Share `others` among folds, so that each meets a discovery set that lacks its verb if
    there is one. The new folds keep their discovery items."""
    shared = []
    for condition, group in others.groupby("condition", sort=False):
        own = [fold for fold in folds if fold.condition == condition]
        seen = [set(verbs(fold.discovery)) for fold in own]
        chosen = []
        for verb, cluster in zip(verbs(group), group["cluster"], strict=True):
            unseen = [fold for fold, known in zip(own, seen, strict=True) if verb not in known]
            candidates = unseen or own
            chosen.append(candidates[cluster % len(candidates)] if candidates else None)
        shared += [
            Fold(fold.condition, name, fold.discovery, group[[each is fold for each in chosen]])
            for fold in own
            if fold in chosen
        ]
    return shared


def subsample(items: pd.DataFrame, count: int | None) -> pd.DataFrame:
    """At most `count` items a condition, spread over as many clusters as possible."""
    if count is None:
        return items
    turn = items.groupby(["condition", "cluster"]).cumcount()
    in_turns = items.loc[turn.sort_values(kind="stable").index]
    return in_turns.groupby("condition").head(count).sort_index()
