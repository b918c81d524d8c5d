"""Other ways to go on after a prefix than the two tokens that the paper scores."""

import pandas as pd

from gardenpath.data.stimuli import spaced
from gardenpath.runs.paths import shipped


def continuation_sets() -> pd.DataFrame:
    """Model-written. Each `set` and `condition` lists its GP continuations and then as many others."""
    return pd.read_csv(shipped("data_csv") / "robustness" / "continuations.csv")


def with_continuations(items: pd.DataFrame, name: str) -> pd.DataFrame:
    """The items whose condition has the named set. Scores then sum over each reading's share."""
    table = continuation_sets()
    texts = table[table["set"] == name].groupby("condition")["continuation"]
    own = items["condition"].map(texts.agg(lambda each: tuple(map(spaced, each))).to_dict())
    return items.assign(continuations=own).dropna(subset="continuations")
