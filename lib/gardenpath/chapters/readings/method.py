"""Model-written verbs that range from needing an object to refusing one, in neutral frames,
and the features' course through a whole sentence."""

import pandas as pd

from gardenpath.circuits.activity import group_activity
from gardenpath.data.contrasts import TURN
from gardenpath.data.stimuli import as_items, spaced
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS
from gardenpath.runs.files import shipped
from gardenpath.saes.store import Dictionaries

TIMELINE = ("verb", "determiner", "noun", *TURN)


def graded_verbs() -> pd.DataFrame:
    """Each verb in each of its structure's frames, as items. A verb's items form a cluster."""
    folder = shipped("data_csv") / "readings"
    table = pd.read_csv(folder / "verbs.csv").merge(pd.read_csv(folder / "frames.csv"))
    table["item"] = (table.groupby("condition").cumcount() + 1).astype("str")
    text = table["before"] + " " + table["verb"] + " " + table["after"]
    return as_items(table.assign(sentence_ambiguous=text, after_verb=2))


def at_the_verb(items: pd.DataFrame) -> pd.DataFrame:
    """The same items cut after the verb, where m is the model's own bias towards an object."""
    endings = zip(
        items["with_object"].map(spaced), items["without_object"].map(spaced), strict=True
    )
    return items.assign(
        text=items["before"] + " " + items["verb"],
        roles=[roles[:-2] for roles in items["roles"]],
        continuations=list(endings),
    )


def word_by_word(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, nodes: pd.DataFrame
) -> pd.DataFrame:
    """Follow the nodes' features through each full sentence, wherever they were found."""
    full = items["sentence_full"]
    roles = [
        (*prefix, *TURN, *["rest"] * len(text))
        for prefix, text in zip(items["roles"], full, strict=True)
    ]
    sentences = items.assign(text=full, roles=roles, continuations=[(" A", " The")] * len(items))
    features = nodes.drop(columns="role").drop_duplicates()
    everywhere = pd.DataFrame({"role": TIMELINE}).merge(features, how="cross")
    table = group_activity(lm, saes, sentences, everywhere, ["reading", "role"])
    present = sentences.assign(
        role=[own[: len(text.split())] for own, text in zip(roles, full, strict=True)]
    )
    return table.merge(present[[*KEYS, "role"]].explode("role").drop_duplicates())
