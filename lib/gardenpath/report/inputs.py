"""An experiment's inputs: the folds, circuits and clamps that follow from what a run loads."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import pandas as pd

from gardenpath.circuits.activity import activity
from gardenpath.circuits.attribution import attribute, find_circuit
from gardenpath.circuits.labels import labelled
from gardenpath.circuits.plans import choose_clamps, derive_contrast
from gardenpath.data.contrasts import CONTRASTS, ROLES, Contrast
from gardenpath.data.folds import Fold, swap_halves, transfer
from gardenpath.data.stimuli import version
from gardenpath.models.scoring import score
from gardenpath.report.loaded import Loaded
from gardenpath.runs.errors import InputError
from gardenpath.runs.parameters import NOTEBOOKS, resolve
from gardenpath.runs.run import Run

IN_SAMPLE = "paper (in sample)"


class Inputs(Loaded):
    def varied(self, **changes: Any) -> "Inputs":
        """The causal chapter's inputs under other settings, with this model and these folds."""
        shared = {k: v for k, v in self.run.parameters.items() if k in NOTEBOOKS["causal"]}
        local = {"dictionaries": "local", "labels": "auto"}
        other = Inputs(Run("causal", resolve("causal", shared | local | changes)))
        other.lm, other.folds = self.lm, self.folds
        return other

    @cached_property
    def folds(self) -> list[Fold]:
        """Every item, held out once."""
        if self.searches:
            return swap_halves(self.items, self.run["seed"])
        name = IN_SAMPLE if self.run["stimuli"] == "paper" else "all"
        folds = transfer(self._paper_items, self.items, name)
        if len(folds) < self.items["condition"].nunique():
            raise InputError("labels=paper covers NPZ and NPS only. Use -p labels auto.")
        return folds

    @cached_property
    def further_folds(self) -> list[Fold]:
        """Tests beside the main one, each named after its stimuli."""
        if not self.searches and self.run["stimuli"] != "paper":
            return transfer(self._paper_items, self._paper_items, IN_SAMPLE)
        if not self.second_set:
            return []
        return transfer(self.items, self.load_items(self.second_set), self.second_set)

    @cached_property
    def _paper_items(self) -> pd.DataFrame:
        return self.load_items("paper").query("condition != 'MVRR'")

    @cached_property
    def effects(self) -> pd.DataFrame:
        return attribute(self.lm, self.saes, self.items, self.run.scale.steps)

    def circuit(self, discovery: pd.DataFrame) -> pd.DataFrame:
        """The labelled nodes that one condition's discovery items give."""
        if self.searches:
            labels = self.labels
            return labelled(find_circuit(self.effects, discovery, self.run["threshold"]), labels)
        nodes = self.paper_nodes[self.paper_nodes["site"].isin(self.saes.sites)]
        return nodes[nodes["condition"] == discovery["condition"].iloc[0]]

    def contrast(self, fold: Fold, circuit: pd.DataFrame) -> Contrast:
        """The paper's rules for its own structures; derived ones for any other."""
        known = CONTRASTS.get(fold.condition)
        if known and self.searches:
            return known
        if known:  # the paper describes each category as clamped at one word, wherever it was found
            return replace(known, rules=tuple(replace(r, found_at=ROLES) for r in known.rules))
        # The direction opposes the unclamped preference, which involves no feature.
        own = self.items[self.items["condition"] == fold.condition]
        towards_gp = bool(score(self.lm, own)["delta_p"].mean() < 0)
        gp, post = (
            activity(self.lm, self.saes, version(fold.discovery, v)) for v in ("gp", "post")
        )
        return derive_contrast(fold.condition, circuit, gp, post, towards_gp)

    def clamps(self, fold: Fold) -> pd.DataFrame:
        circuit = self.circuit(fold.discovery)
        return choose_clamps(circuit, self.contrast(fold, circuit).rules)
