"""The ladder of dictionaries, what is measured on each rung, and finding one set's features in another."""

import pandas as pd
import torch
from torch.nn.functional import normalize

from gardenpath import inputs
from gardenpath.circuits.carriers import learn_direction, rank_units
from gardenpath.circuits.labels import HIGH_LAYERS, LOW_LAYERS, label_shares
from gardenpath.circuits.patching import Patcher, State, States
from gardenpath.claims.carriers import arrival
from gardenpath.data.folds import Fold
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS
from gardenpath.probes.readout import INTEGRATED
from gardenpath.runs.model_names import PYTHIA
from gardenpath.runs.parameters import PAPER_THRESHOLD
from gardenpath.runs.run import Run
from gardenpath.saes.loading import load_dictionary_sets
from gardenpath.saes.store import Dictionaries
from gardenpath.searching import Search
from gardenpath.sites import layer_of

COLUMNS = ["site", "feature", "label", "counterpart", "cosine", "same_label"]


CLAMPS, VARIANCE = "clamps", "variance explained"
WORDS, SYNTAX, UNCLEAR = "words, low layers", "syntax, high layers", "unclear, high layers"
EMBEDDING, UPPER = "recall at the embedding", "recall in the upper middle"
SHARE, CLAMPED = "syntactic features", "Δp once clamped"
ACTIVE = {"GP": "GP features", "non-GP": "non-GP features"}  # by their reading
_NEURONS = 100


def rungs(run: Run, lm: LanguageModel) -> dict[tuple[int, int], list[Dictionaries]]:
    """By its features and tokens, each rung's sets. Only the lowest has several."""
    sites, found = ",".join(inputs.residual_sites(run, lm)), {}
    for number, (features, tokens, passes) in enumerate(run.scale.ladder(run["grid"], lm.width)):
        settings = {"scale": run["scale"], "seed": run["seed"], "features": features}
        repeats = 1 if number else run["repeats"]
        found[features, tokens] = load_dictionary_sets(
            lm, "local", sites, **settings, repeats=repeats, tokens=tokens, passes=passes
        )
    return found


def circuit_measures(lm: LanguageModel, found: Search, recall: pd.DataFrame) -> dict[str, float]:
    """`recall` is that of the circuit's strongest nodes, among those within the probes' reach."""
    shares = label_shares(strongest(found), lm.n_layers).set_index(["band", "kind"])["share"]
    recall = recall[recall["method"] == INTEGRATED]
    layers = recall["site"].map(layer_of).astype(int)
    upper = layers.between(lm.n_layers / 2, lm.n_layers * 3 / 4)
    return {
        CLAMPS: len(found.clamps),
        WORDS: shares[LOW_LAYERS, "words"],
        SYNTAX: shares[HIGH_LAYERS, "syntax"],
        UNCLEAR: shares[HIGH_LAYERS, "unclear"],
        EMBEDDING: recall.loc[layers < 0, "recall"].mean(),
        UPPER: recall.loc[upper, "recall"].mean(),
    }


def strongest(found: Search) -> pd.DataFrame:
    """The circuit at the paper's threshold, which its claims about labels and probes use."""
    return found.circuit[found.circuit["effect"].abs() > PAPER_THRESHOLD[PYTHIA]]


def as_measure(table: pd.DataFrame, measure: object, part: str, whole: str = "") -> pd.DataFrame:
    return table[KEYS].assign(measure=measure, part=table[part], whole=table[whole] if whole else 1)


def without_dictionaries(patcher: Patcher, fold: Fold, steps: int, seed: int) -> pd.DataFrame:
    """The interchange of the top neurons, and of DAS at the layer where the reading arrives."""
    neurons = rank_units(patcher, "neuron", "noun", fold.discovery)["site"][:_NEURONS]
    stream = patcher.map("resid", "noun", among=fold.discovery)
    state = State(arrival(stream) or stream["site"].iloc[-1], "noun")
    plans: dict[str, States] = {f"{_NEURONS} neurons": [State(site, "noun") for site in neurons]}
    plans["DAS"] = learn_direction(patcher.lm, fold.discovery, state, steps, seed)
    copied = patcher.sets(plans, fold.held_out)
    return as_measure(copied, copied["plan"], "moved", "gap")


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
