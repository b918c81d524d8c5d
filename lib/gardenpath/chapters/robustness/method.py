"""The settings that the chapter varies, and finding one set's features in another."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gardenpath.circuits.attribution import ERROR
from gardenpath.messages import notice
from gardenpath.models.forecast import minutes_for
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.run import Run
from gardenpath.saes.local import LocalSet, default_features
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import select_sites

BASE = "base"
COLUMNS = ["site", "feature", "label", "counterpart", "cosine", "same_label"]
_SPAN_DRAWS = 20


def settings(run: Run, lm: LanguageModel) -> dict[str, Run]:
    """The base first. The other corpus and treebank are EWT's, and so need outside data."""
    seeds = range(run["seed"] + 1, run["seed"] + (5 if run["grid"] == "full" else 2))
    changes: dict[str, dict] = {f"seed {seed}": {"seed": seed} for seed in seeds}
    if run["grid"] == "full":
        changes["half the width"] = {"features": default_features(lm, run.scale) // 2}
        if run["outside_data"]:
            changes["EWT corpus"] = {"corpus": "ewt"}
    if run["treebank"] != "builtin":
        changes["built-in treebank"] = {"treebank": "builtin"}
    elif run["outside_data"]:
        changes["EWT treebank"] = {"treebank": "ewt"}
    # Only the base has several sets.
    return {BASE: run} | {name: run.varied(**change, repeats=1) for name, change in changes.items()}


def announce_cost(lm: LanguageModel, grid: dict[str, Run]) -> None:
    costs = {}
    for run in grid.values():
        sites, recipe = select_sites(run["sites"], lm.n_layers), (run["seed"], run["features"])
        local = LocalSet(lm, sites, run["corpus"], run.scale, *recipe)
        for repeat in range(run["repeats"]):
            costs[run["corpus"], *recipe, repeat] = local.operations([repeat])
    if absent := sum(cost > 0 for cost in costs.values()):
        minutes = minutes_for(lm, sum(costs.values()))
        notice(f"Training {absent} sets of dictionaries takes up to {minutes:.0f} minutes, once.")


def shuffled_labels(circuit: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
    """The circuit, with its labels dealt out afresh among all its features."""
    features = circuit[circuit["feature"] != ERROR]
    return features.assign(label=generator.permutation(features["label"].to_numpy()))


def at_equal_disturbance(steered: pd.DataFrame) -> pd.DataFrame:
    """Each method's scores, interpolated at the strength where its mean disturbance equals that
    of the gentlest method at full strength."""
    tables = []
    for _, rows in steered[steered["strength"] <= 1].groupby(["condition", "repeat"], sort=False):
        costs = rows.pivot_table("disturbance", "strength", "method").cummax()
        level = costs.loc[1].min()
        for method, own in rows.groupby("method", sort=False):
            # Each strength's weight in the interpolation: at most two are not zero.
            weights = [np.interp(level, costs[method], unit) for unit in np.eye(len(costs))]
            weight = own["strength"].map(dict(zip(costs.index, weights, strict=True)))
            scaled = own[["delta_p", "m", "disturbance", "strength"]].mul(weight, axis=0)
            keys = [own[name] for name in ("condition", "item", "cluster", "repeat", "method")]
            tables.append(scaled.groupby(keys).sum().reset_index())
    return pd.concat(tables, ignore_index=True)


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


def _share_within(directions: Tensor, spanning: Tensor) -> np.ndarray:
    """[n]: how much of each unit direction [n, width] lies in the span of others [k, width]."""
    if not len(spanning):
        return np.zeros(len(directions))
    spanning = spanning.cpu().double()
    projected = directions.cpu().double() @ torch.linalg.pinv(spanning) @ spanning
    return projected.square().sum(1).numpy()


def span_overlap(
    features: pd.DataFrame,
    own: Dictionaries,
    other_features: pd.DataFrame,
    other: Dictionaries,
    other_active: pd.DataFrame,
    seed: int = 0,
) -> pd.DataFrame:
    """For each feature, the share of its direction `within` the span of the other set's chosen
    features at its site, and within that of as many `random` ones that are active there."""
    generator, rows = np.random.default_rng(seed), []
    for site, group in features.drop_duplicates(["site", "feature"]).groupby("site"):
        directions = normalize(own[str(site)].w_dec[group["feature"].tolist()])
        theirs = other[str(site)].w_dec
        chosen, pool = (
            np.unique(table.loc[table["site"] == site, "feature"])
            for table in (other_features, other_active)
        )
        draws = (generator.permutation(pool)[: len(chosen)] for _ in range(_SPAN_DRAWS))
        random = np.mean(
            [_share_within(directions, theirs[draw.tolist()]) for draw in draws], axis=0
        )
        within = _share_within(directions, theirs[chosen.tolist()])
        rows += [(site, *each) for each in zip(group["feature"], within, random, strict=True)]
    return pd.DataFrame(rows, columns=["site", "feature", "within", "random"])
