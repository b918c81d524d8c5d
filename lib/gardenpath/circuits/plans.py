"""Choosing what to clamp: the targeted plan, its variations and its controls."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gardenpath.circuits.attribution import ERROR, NODE
from gardenpath.circuits.checks import require_columns, require_known
from gardenpath.circuits.clamps import NO_CLAMPS
from gardenpath.data.contrasts import (
    LABELS,
    ROLES,
    UNCLEAR,
    Contrast,
    Rule,
    is_telling,
)
from gardenpath.messages import InputError
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import layer_of

STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0)
MIN_IMBALANCE = 0.2  # of a label's activation between the two unambiguous versions


def choose_clamps(
    circuit: pd.DataFrame, rules: Sequence[Rule], labels: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Apply rules to a labelled circuit. `group` names the rule, and `found_at` the node's role.

    A `raised` feature that is already above its `value` stays there.

    Given the table of all `labels`, rules may go beyond the circuit: to any feature, or to a label
    or role that the circuit lacks, which leaves that group empty.
    """
    require_columns(circuit, [*NODE, "label", "high"], "The circuit, which `labelled` completes,")
    known = circuit if labels is None else labels
    if labels is None:
        wanted = (rule.label for rule in rules if not rule.feature)
        require_known("label", wanted, [*LABELS, *circuit["label"]])
        named = (role for rule in rules for role in (rule.role, *rule.found_at))
        require_known("role", named, [*ROLES, *circuit["role"]])
    parts = [circuit.iloc[:0].assign(found_at="", group="", value=0.0, raised=False)]
    for rule in rules:
        roles = rule.found_at or (rule.role,)
        nodes = circuit[(circuit["label"] == rule.label) & circuit["role"].isin(roles)]
        if rule.feature:
            nodes = _named_node(rule, known)
        value = nodes["high"] if rule.raised else 0.0
        part = nodes.assign(found_at=nodes["role"], role=rule.role, group=rule.name, value=value)
        part["raised"] = rule.raised
        parts.append(part if rule.strength == 1 else at_strength(part, rule.strength))
    clamps = pd.concat(parts).drop_duplicates(NODE, ignore_index=True)
    return clamps.fillna({"pull": 1.0}) if "pull" in clamps else clamps


def _named_node(rule: Rule, labels: pd.DataFrame) -> pd.DataFrame:
    """A feature that never fired on the labelling text is raised as high as its site's others."""
    site, number = rule.feature.split("/")
    at_site = labels[labels["site"] == site].filter(
        ["site", "feature", "label", "evidence", "high"]
    )
    node = pd.DataFrame({"site": [site], "role": [rule.role], "feature": [int(number)]})
    node = node.merge(at_site.drop_duplicates("feature"), how="left")
    node = node.fillna({"label": UNCLEAR, "high": at_site["high"].median()})
    if rule.raised and node["high"].isna().any():
        raise InputError(f"Nothing says how high to raise {rule.feature}. Give all the `labels`.")
    return node


def derive_contrast(
    name: str, circuit: pd.DataFrame, gp: pd.DataFrame, non_gp: pd.DataFrame, towards_gp: bool
) -> Contrast:
    """Rules for a new ambiguity, from the `activity` of its two unambiguous versions.

    A label at a role is raised if it is clearly more active in the version that we push
    towards, and zeroed if it is clearly more active in the other.
    """
    early = circuit["role"].isin(ROLES[: ROLES.index("verb")])
    telling = circuit["label"].map(is_telling).astype(bool)
    nodes = circuit[telling & ~early]
    wanted, unwanted = (
        nodes.merge(version, on=NODE).groupby(["label", "role"])["activation"].sum()
        for version in ((gp, non_gp) if towards_gp else (non_gp, gp))
    )
    imbalance = wanted.sub(unwanted, fill_value=0) / wanted.add(unwanted, fill_value=0)
    clear = imbalance[imbalance.abs() > MIN_IMBALANCE].reset_index().to_numpy()
    rules = tuple(Rule(label, role, raised=lean > 0) for label, role, lean in clear)
    return Contrast(name, ("", ""), towards_gp, rules)


def at_strength(clamps: pd.DataFrame, strength: float) -> pd.DataFrame:
    """Below 1, go part of the way to each value; above it, raise further while zero stays zero."""
    pull = clamps.get("pull", 1.0) * min(strength, 1.0)
    return clamps.assign(pull=pull, value=clamps["value"] * max(strength, 1.0))


def variations(
    clamps: pd.DataFrame, rules: Sequence[Rule], n_layers: int
) -> dict[str, pd.DataFrame]:
    """No clamps, all of them, all but the last layer's, and each rule alone, empty or not."""
    early = clamps[clamps["site"].map(layer_of).astype(int) < n_layers - 1]
    alone = {rule.name: clamps[clamps["group"] == rule.name] for rule in rules}
    return {"none": NO_CLAMPS, "targeted": clamps, "without last layer": early, **alone}


def random_controls(
    clamps: pd.DataFrame, active: pd.DataFrame, draws: int, seed: int
) -> dict[int, pd.DataFrame]:
    """Swap each clamp's feature for a distinct, untargeted one that is `active` at its site and
    role. Run these with `matched_to=clamps`, which also matches the size of each edit."""
    generator = np.random.default_rng(seed)
    pools = active.drop_duplicates(NODE).groupby(["site", "role"])["feature"].agg(set).to_dict()
    features = np.tile(clamps["feature"].to_numpy(), (draws, 1))
    for place, rows in clamps.groupby(["site", "role"]).indices.items():
        targeted = set(features[0, rows])
        pool = pools.get(place, set()) - targeted
        if len(pool) < len(rows):  # too few fire at this role: take those that fire at any
            pool = set(active.loc[active["site"] == place[0], "feature"]) - targeted
        if len(pool) < len(rows):
            raise InputError(f"Too few features fire at {place[0]} for controls. Add more items.")
        shuffled = generator.permuted(np.tile(sorted(pool), (draws, 1)), axis=1)
        features[:, rows] = shuffled[:, : len(rows)]
    return _with_features(clamps, features)


def dictionary_controls(
    clamps: pd.DataFrame, saes: Dictionaries, draws: int, seed: int
) -> dict[int, pd.DataFrame]:
    """The paper's control: the same values, on distinct features from anywhere in each site's
    dictionary. Most of those are silent, so zeroing them does nothing."""
    generator = np.random.default_rng(seed)
    features = np.tile(clamps["feature"].to_numpy(), (draws, 1))
    for site, rows in clamps.groupby("site").indices.items():
        targeted, slots = np.unique(features[0, rows], return_inverse=True)
        pool = np.setdiff1d(np.arange(saes.n_features(str(site))), targeted)
        for draw in range(draws):
            features[draw, rows] = generator.choice(pool, len(targeted), replace=False)[slots]
    return _with_features(clamps, features)


def permuted_controls(
    clamps: pd.DataFrame, circuit: pd.DataFrame, draws: int, seed: int
) -> dict[int, pd.DataFrame]:
    """Shuffle labels, and with them clamp values, among the circuit's own nodes at each site and
    role. A node that is alone there keeps its clamp, which makes this control strict."""
    generator = np.random.default_rng(seed)
    # A rule may name a feature that is outside the circuit.
    nodes = pd.concat([circuit[NODE], clamps.assign(role=clamps["found_at"])[NODE]])
    nodes = nodes[nodes["feature"] != ERROR].groupby(["site", "role"])["feature"].unique()
    features = np.tile(clamps["feature"].to_numpy(), (draws, 1))
    for place, rows in clamps.groupby(["site", "found_at"]).indices.items():
        pool = np.sort(nodes[place])
        shuffled = generator.permuted(np.tile(pool, (draws, 1)), axis=1)
        features[:, rows] = shuffled[:, np.searchsorted(pool, features[0, rows])]
    return _with_features(clamps, features)


def _with_features(clamps: pd.DataFrame, features: np.ndarray) -> dict[int, pd.DataFrame]:
    plan = clamps.filter([*NODE, "value", "pull", "raised"])
    return {draw: plan.assign(feature=row) for draw, row in enumerate(features)}


def feature_plans(
    circuit: pd.DataFrame, n_layers: int, role: str = "noun"
) -> dict[str, pd.DataFrame]:
    """The circuit's features at the noun, and parts of them. A user's labels count as syntactic."""
    nodes = circuit[(circuit["role"] == role) & (circuit["feature"] != ERROR)]
    nodes = nodes.drop_duplicates(["site", "feature"])
    syntactic = nodes["label"].map(is_telling).astype(bool)
    early = nodes["site"].map(layer_of).astype(int) < n_layers - 1
    return {
        "syntactic": nodes[syntactic],
        "without last layer": nodes[syntactic & early],
        "circuit": nodes,
        "other": nodes[~syntactic],
    }
