"""Tables that describe a clamping experiment."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gardenpath.data.contrasts import Contrast
from gardenpath.data.folds import Fold


def group_sizes(
    folds: Sequence[Fold], contrasts: Mapping[Fold, Contrast], clamps: Mapping[Fold, pd.DataFrame]
) -> pd.DataFrame:
    """A row for every rule, including those that found nothing."""
    rows = [
        (fold.condition, fold.name, name, int((clamps[fold]["group"] == name).sum()))
        for fold in folds
        for name in [rule.name for rule in contrasts[fold].rules]
        or ["no label tells the versions apart"]
    ]
    return pd.DataFrame(rows, columns=["condition", "half", "rule", "features"])


def clamped_features(folds: Sequence[Fold], clamps: Mapping[Fold, pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(clamps[f].assign(condition=f.condition, half=f.name) for f in folds)
    columns = ["site", "feature", "role", "effect", "label", "value", "group", "evidence"]
    return table[["condition", "half", *columns]]


def intervention_means(scores: pd.DataFrame) -> pd.DataFrame:
    groups = scores.groupby(["condition", "intervention"], sort=False)
    means = groups[["p_gp", "p_non_gp", "delta_p", "disturbance"]].mean().reset_index()
    return means.rename(columns={"p_gp": "p(GP)", "p_non_gp": "p(non-GP)", "delta_p": "Δp"})
