"""Steering without a dictionary: along a difference of means, or a few of its neurons."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from gardenpath.circuits.attribution import CleanPass
from gardenpath.circuits.clamps import Clamper, clamp_prompts
from gardenpath.data.treebank import COMPARISONS, Sentence, word_classes
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Batch, batches, encode, with_keys
from gardenpath.models.streaming import word_states
from gardenpath.runs.cache import Entry
from gardenpath.saes.store import Dictionaries

Directions = dict[tuple[str, str], Tensor]  # a unit vector for each site and role


def class_differences(
    lm: LanguageModel, sentences: Sequence[Sentence], sites: Sequence[str]
) -> dict[str, Tensor]:
    """By "site label": the mean activation on the label's words minus that on its rivals."""

    def build(folder: Path) -> None:
        words, found = word_classes(sentences), {}
        for site, states in word_states(lm, sentences, sites):
            for label, classes in COMPARISONS.items():
                own, rival = (states[torch.tensor(words[c].to_numpy())].mean(0) for c in classes)
                found[f"{site} {label}"] = (own - rival).nan_to_num()
        save_file(found, folder / "means.safetensors")

    key = {"model": lm.key, "sites": list(sites), "sentences": [vars(each) for each in sentences]}
    folder = Entry("directions", key, lm.name).get(build)
    return {k: v.to(lm.device) for k, v in load_file(folder / "means.safetensors").items()}


def mean_directions(clamps: pd.DataFrame, differences: Mapping[str, Tensor]) -> Directions:
    """Wherever the clamps act, move towards each raised label and away from each zeroed one."""
    directions = {}
    for (site, role), rows in clamps.groupby(["site", "role"]):
        signs = (rows.groupby("label")["value"].max() > 0) * 2 - 1
        parts = [s * normalize(differences[f"{site} {label}"], dim=0) for label, s in signs.items()]
        directions[str(site), str(role)] = normalize(torch.stack(parts).sum(0), dim=0)
    return directions


def neuron_directions(
    lm: LanguageModel, discovery: pd.DataFrame, clamps: pd.DataFrame, means: Directions
) -> Directions:
    """Keep as many coordinates of each mean direction as the clamps have features there. As
    with features, the size of their effect picks them and the treebank alone gives their sign."""
    gradients = {place: torch.zeros_like(vector) for place, vector in means.items()}
    sites = list(clamps["site"].unique())
    for batch in (
        batches(encode(lm.vocabulary, discovery), lm.batch_tokens, lm.device) if sites else ()
    ):
        clean = CleanPass(lm, batch, sites)
        for site, role in means:
            g = clean.path_gradient(site, clean.activations[site], steps=1)
            gradients[site, role] += g[batch.at(role)].sum(0)
    directions, counts = {}, clamps.groupby(["site", "role"]).size()
    for place, vector in means.items():
        kept = (vector * gradients[place]).abs().topk(min(int(counts[place]), len(vector))).indices
        directions[place] = normalize(
            torch.zeros_like(vector).scatter(0, kept, vector[kept]), dim=0
        )
    return directions


class MatchedSteering(Clamper):
    """One copy is clamped. Each other moves along its own directions, token by token and site
    by site, exactly as far as the clamps moved the first."""

    def __init__(
        self, saes: Dictionaries, plan: pd.DataFrame, others: Sequence[Directions]
    ) -> None:
        super().__init__(saes, [plan])
        self.plans, self._others = 1 + len(others), others

    def _edit(self, site: str, batch: Batch, shared: int, x: Tensor) -> Tensor:
        first, *copies = x.split(len(batch.ids))
        clamped = super()._edit(site, batch, shared, first)
        distance = (clamped - first).norm(dim=-1, keepdim=True)  # [rows, tokens, 1]
        for n, directions in enumerate(self._others):
            for role in (role for place, role in directions if place == site):
                here = batch.at(role)[:, shared:, None]
                copies[n] = copies[n] + here * distance * directions[site, role]
        return torch.cat([clamped, *copies])


def steer(
    lm: LanguageModel,
    saes: Dictionaries,
    items: pd.DataFrame,
    clamps: pd.DataFrame,
    others: Mapping[str, Directions],
) -> pd.DataFrame:
    """Scores by `method`: the clamps ("features"), and others of exactly the same size."""
    steering = MatchedSteering(saes, clamps, list(others.values()))
    table = clamp_prompts(lm, encode(lm.vocabulary, items), steering)
    names = dict(enumerate(["features", *others]))
    table["method"] = table.pop("plan").map(names)
    return with_keys(table, items)
