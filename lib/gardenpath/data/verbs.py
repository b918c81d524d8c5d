"""Further model-written verbs, from those that need an object to those that refuse one.

A verb's bias is measured in two frames, and it is tested in others.
"""

import numpy as np
import pandas as pd

from gardenpath.data.stimuli import as_items
from gardenpath.data.stimuli import verbs as verbs_of
from gardenpath.runs.files import shipped

AMBIGUOUS = ("usually", "either", "rarely")  # the values of `takes_object` that allow both readings
_TEST_FRAMES = 2  # for each verb
# Straight after the verb: what begins an object, and what rules one out.
_AFTER_THE_VERB = {"NPZ": (" the", ","), "NPS": (" the", " that")}


def graded_verbs() -> pd.DataFrame:
    """Each `verb` of NP/Z and NP/S, with how readily it `takes_object`."""
    return pd.read_csv(shipped("data_csv") / "verbs.csv")


def _frames(use: str) -> pd.DataFrame:
    frames = pd.read_csv(shipped("data_csv") / "frames.csv")
    return frames[frames["use"] == use].drop(columns="use")


def _as_prefixes(table: pd.DataFrame, **verbs: str) -> pd.DataFrame:
    """`verbs` names, for each version, the column that holds its verb."""
    texts = {
        f"sentence_{name}": table["before"] + " " + table[column] + " " + table["after"]
        for name, column in verbs.items()
    }
    names = "v" + (table.groupby("condition").cumcount() + 1).astype("str")
    return as_items(table.assign(item=names, after_verb=2, **texts))


def up_to_the_verb(verbs: pd.DataFrame) -> pd.DataFrame:
    """Items that end at the verb, where m is the model's bias towards an object."""
    items = _as_prefixes(verbs.merge(_frames("bias")), ambiguous="verb")
    return items.assign(
        text=items["before"] + " " + items["verb"],
        roles=[roles[:-2] for roles in items["roles"]],
        continuations=items["condition"].map(_AFTER_THE_VERB),
    )


def _in_test_frames(verbs: pd.DataFrame) -> pd.DataFrame:
    """The verbs take the frames in turn."""
    tables = []
    for condition, own in verbs.groupby("condition", sort=False):
        frames = _frames("test").set_index("condition").loc[[condition]]
        rows = own.iloc[np.repeat(range(len(own)), _TEST_FRAMES)].reset_index(drop=True)
        tables.append(rows.join(frames.iloc[rows.index % len(frames)].set_axis(rows.index)))
    return pd.concat(tables, ignore_index=True)


def in_frames(verbs: pd.DataFrame) -> pd.DataFrame:
    """Prefixes with these verbs. A verb's items form a cluster."""
    return _as_prefixes(_in_test_frames(verbs), ambiguous="verb")


def in_three_versions(ambiguous: pd.DataFrame, beside: pd.DataFrame) -> pd.DataFrame:
    """Stimuli with these verbs, each with one that always takes an object and one that never does.
    Their clusters are numbered on from those of the items that they stand `beside`."""
    every, tables = graded_verbs(), []
    for condition, own in ambiguous.groupby("condition", sort=False):
        kinds = every[every["condition"] == condition].groupby("takes_object")["verb"]
        others = {name: np.resize(kinds.get_group(name), len(own)) for name in ("always", "never")}
        tables.append(own.assign(**others))
    table = _in_test_frames(pd.concat(tables))
    items = _as_prefixes(table, ambiguous="verb", gp="always", post="never")
    return items.assign(cluster=items["cluster"] + beside["cluster"].max() + 1)


def unseen_verbs(items: pd.DataFrame) -> pd.DataFrame:
    """The graded verbs that allow both readings of these items' structures, and that they lack."""
    every = graded_verbs()
    known = set(zip(items["condition"], verbs_of(items), strict=True))
    is_new = [pair not in known for pair in zip(every["condition"], every["verb"], strict=True)]
    fits = every["takes_object"].isin(AMBIGUOUS) & every["condition"].isin(items["condition"])
    return every[fits & np.array(is_new)]
