"""What the chapter clamps, and what it copies between two versions of an item."""

from collections.abc import Sequence

import pandas as pd

from gardenpath.chapters.causal.claims import LABELLED, LABELLED_SHARED, SHARED
from gardenpath.circuits.activity import activity
from gardenpath.circuits.attribution import ERROR
from gardenpath.circuits.interchange import interchange
from gardenpath.circuits.label_files import as_coded
from gardenpath.circuits.patching import State
from gardenpath.circuits.plans import feature_plans, variations
from gardenpath.data.contrasts import is_telling
from gardenpath.data.folds import Fold
from gardenpath.data.pairs import are_pairs
from gardenpath.data.roles import changed_roles, last_role, roles_in_order
from gardenpath.data.stimuli import VERSIONS, version
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.parameters import is_path
from gardenpath.runs.run import Run
from gardenpath.saes.store import Dictionaries
from gardenpath.searching import Search
from gardenpath.sites import layer_of, select_sites

_MOST_LABELS = 6  # that are also copied one at a time


def clamp_plans(run: Run, found: Search, n_layers: int) -> dict[str, pd.DataFrame]:
    """No clamps, all of them and their parts and, for the authors' labels, their script's own."""
    plans = variations(found.clamps, found.contrast.rules, n_layers)
    if run["labels"] == "paper":
        plans["as coded"] = as_coded(found.circuit, found.fold.condition)
    return plans


def active_features(
    lm: LanguageModel, saes: Dictionaries, searches: Sequence[Search]
) -> pd.DataFrame:
    """What fires in each `version` of all the discovery items, from one pass over the dictionaries."""
    items = pd.concat(found.fold.discovery for found in searches)
    items = items.drop_duplicates(["condition", "item"])
    # `activity` passes on no other column of the items.
    every = pd.concat(version(items, name).assign(cluster=name) for name in VERSIONS)
    return activity(lm, saes, every).rename(columns={"cluster": "version"})


def active_in(active: pd.DataFrame, fold: Fold, *versions: str) -> pd.DataFrame:
    return active[active["version"].isin(versions)].merge(fold.discovery[["condition", "item"]])


def copy_plans(
    circuit: pd.DataFrame, n_layers: int, items: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The first plan is the one under test, which random features are matched to."""
    if are_pairs(items):
        return pair_plans(circuit, n_layers, items)
    return feature_plans(circuit, n_layers, last_role(items))


def pair_plans(
    circuit: pd.DataFrame, n_layers: int, pairs: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The circuit's features at every role, and parts of them. No label is needed."""
    nodes = circuit[circuit["feature"] != ERROR]
    roles = [role for role in roles_in_order(pairs) if role != "bos"]
    return {
        "circuit": nodes,
        "without last layer": nodes[nodes["site"].map(layer_of).astype(int) < n_layers - 1],
        SHARED: nodes[~nodes["role"].isin(changed_roles(pairs))],
        **{f"role {role}": nodes[nodes["role"] == role] for role in roles},
    }


def label_plans(run: Run, circuit: pd.DataFrame, items: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For minimal pairs with the user's labels: the circuit's features that have one, and parts of
    them. Other stimuli already test labelled features."""
    if not (are_pairs(items) and is_path("labels", run["labels"])):
        return {}
    nodes = circuit[circuit["label"].map(is_telling).astype(bool)]
    each = {
        f"label {name}": nodes[nodes["label"] == name] for name in run.facts.get("own_labels", [])
    }
    return {
        LABELLED: nodes,
        LABELLED_SHARED: nodes[~nodes["role"].isin(changed_roles(items))],
        **(each if 1 < len(each) <= _MOST_LABELS else {}),
    }


def state_plans(n_layers: int, role: str = "noun") -> dict[str, State]:
    """The whole residual stream, at six evenly spaced layers. `patching` has them all."""
    return {f"state at {site}": State(site, role) for site in select_sites("resid/6", n_layers)}


def where_it_arrives(lm: LanguageModel, saes: Dictionaries, discovery: pd.DataFrame) -> State:
    """The earliest whole state at the last role that carries over half the gap; the last carries all."""
    plans = state_plans(lm.n_layers, last_role(discovery))
    sums = (
        interchange(lm, saes, discovery, plans)
        .groupby("features", sort=False)[["moved", "gap"]]
        .sum()
    )
    names = sums.index[sums["moved"] / sums["gap"] > 0.5]
    return plans[names[0] if len(names) else sums.index[-1]]
