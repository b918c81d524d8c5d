"""How far two circuits share their features, and the clamps that answers are tested under."""

import numpy as np
import pandas as pd

from gardenpath.circuits.attribution import ERROR, NODE
from gardenpath.circuits.clamps import NO_CLAMPS
from gardenpath.circuits.plans import choose_clamps
from gardenpath.data.contrasts import OBJECT, SUBJECT, Rule
from gardenpath.models.asking import graded, with_auc

_FEATURE = ["site", "feature"]


def _members(nodes: pd.DataFrame, columns: list[str]) -> set[tuple]:
    return set(nodes.loc[nodes["feature"] != ERROR, columns].itertuples(index=False, name=None))


def past_first_token(nodes: pd.DataFrame, has_start_token: bool) -> pd.DataFrame:
    """Without a chat template's opening and a text's first token. The same huge features fire there
    whatever the text, so any two circuits would share them."""
    first = "bos" if has_start_token else "opener"
    return nodes[~nodes["role"].isin(["template", first])]


def overlap(circuit: pd.DataFrame, other: pd.DataFrame) -> dict[str, float]:
    """Intersection over union, and the share of `circuit`'s effect on the shared features."""
    result = {}
    for name, columns in (("IoU with positions", NODE), ("IoU without positions", _FEATURE)):
        ours, theirs = _members(circuit, columns), _members(other, columns)
        result[name] = len(ours & theirs) / len(ours | theirs) if ours and theirs else np.nan
    features = circuit[circuit["feature"] != ERROR]
    shared = features.merge(other[_FEATURE].drop_duplicates())["effect"].abs().sum()
    total = features["effect"].abs().sum()
    return result | {"share of effect": shared / total if total else np.nan}


def chance_overlap(
    circuit: pd.DataFrame, other: pd.DataFrame, active: pd.DataFrame, draws: int, seed: int
) -> dict[str, float]:
    """The mean overlap when `other` is replaced by as many of its `active` nodes, at random."""
    active = active[active["feature"] != ERROR]
    size = int((other["feature"] != ERROR).sum())
    generator = np.random.default_rng(seed)
    samples = (active.sample(size, random_state=generator) for _ in range(draws))
    means = pd.DataFrame(overlap(circuit, sample) for sample in samples).mean()
    return {str(name): float(value) for name, value in means.items()}


def reading_plans(circuit: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Push the noun to each reading, or zero the ten strongest features on each side."""
    plans = {"none": NO_CLAMPS}
    for name, gp in (("towards GP", True), ("towards non-GP", False)):
        plans[name] = choose_clamps(
            circuit, [Rule(OBJECT, "noun", gp), Rule(SUBJECT, "noun", not gp)]
        )
    features = circuit[circuit["feature"] != ERROR].assign(value=0.0)
    plans["zero ten pro-GP"] = features[features["effect"] < 0].nsmallest(10, "effect")
    plans["zero ten pro-non-GP"] = features[features["effect"] > 0].nlargest(10, "effect")
    return plans


def graded_under_clamps(scores: pd.DataFrame, prompts: pd.DataFrame) -> pd.DataFrame:
    """Clamped scores on questions, with the columns that `ask` gives."""
    answers = with_auc(graded(scores, prompts), ["condition", "plan", "repeat"])
    answers = answers.drop(columns=["half", "delta_p"])
    return answers.rename(columns={"p_gp": "p_yes", "p_non_gp": "p_no"})
