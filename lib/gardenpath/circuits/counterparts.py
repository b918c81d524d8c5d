"""Finding one dictionary's features in another."""

import pandas as pd
import torch
from torch.nn.functional import normalize

from gardenpath.saes.store import Dictionaries

COLUMNS = ["site", "feature", "label", "counterpart", "cosine", "same_label"]


def counterparts(
    features: pd.DataFrame, own: Dictionaries, other: Dictionaries, other_labels: pd.DataFrame
) -> pd.DataFrame:
    """For each labelled feature, the other dictionary's nearest decoder direction at its site."""
    names = other_labels.set_index(["site", "feature"])["label"].to_dict()
    rows = []
    for site, group in features.drop_duplicates(["site", "feature"]).groupby("site"):
        directions = normalize(own[str(site)].w_dec[torch.tensor(group["feature"].to_numpy())])
        cosines, nearest = (directions @ normalize(other[str(site)].w_dec).T).max(1)
        found = zip(
            group["feature"], group["label"], nearest.tolist(), cosines.tolist(), strict=True
        )
        rows += [
            (site, f, label, n, cos, names.get((site, n)) == label) for f, label, n, cos in found
        ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"cosine": float, "same_label": float})
