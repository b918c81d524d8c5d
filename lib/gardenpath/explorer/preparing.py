"""Getting dictionaries and an atlas ready, while the rest of the explorer is in use."""

import threading
from collections.abc import Callable

import pandas as pd

from gardenpath import inputs
from gardenpath.circuits.attribution import attribution_operations
from gardenpath.circuits.labels import labelling_operations
from gardenpath.data.pairs import both_sides
from gardenpath.explorer.atlas import Atlas
from gardenpath.explorer.waiting import Work
from gardenpath.messages import InputError
from gardenpath.models.forecast import in_words, minutes_for
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.runs.run import Run
from gardenpath.saes.local import LocalSet, default_features
from gardenpath.sites import select_sites

_WORDS_A_SENTENCE = 12  # in a treebank
_PUBLISHED_FEATURES = 2**15  # at most, at a site
_ATTRIBUTIONS = 2  # finding a circuit's edges costs about as much as finding its nodes


class Preparation(Work):
    """`offer` is the work that waits for the user's word, if there is any, and `time` its length."""

    def __init__(
        self, run: Run, lm: LanguageModel, items: pd.DataFrame, changed: Callable[[], None]
    ) -> None:
        super().__init__(changed)
        self._run, self._items = run, items
        self.atlas: Atlas | None = None
        self.is_running, self.offer, self.time = False, "", ""
        try:
            self._make_offer(lm)
        except InputError as error:
            self.problem = str(error)

    def _make_offer(self, lm: LanguageModel) -> None:
        lm.require_sites()
        run, scale = self._run, self._run.scale
        sites = select_sites(run["sites"], lm.n_layers)
        operations, features = 0.0, _PUBLISHED_FEATURES
        if run["dictionaries"] == "local":
            features = run["features"] or default_features(lm, scale)
            local = LocalSet(lm, sites, run["corpus"], scale, run["seed"], features)
            operations = local.operations([0])
            self.offer = "Train dictionaries" if operations else ""
        elif run["dictionaries"] == "published":
            self.offer = "Load the published dictionaries"
        if self.offer:
            words = _WORDS_A_SENTENCE * scale.treebank_sentences
            operations += labelling_operations(lm, words, features * len(sites), sites)
            prompts = encode(lm.vocabulary, both_sides(self._items))
            searching = attribution_operations(lm, prompts, len(sites), scale.steps)
            minutes = minutes_for(lm, operations + _ATTRIBUTIONS * searching)
            self.time = in_words(minutes) if minutes >= 1.5 else "about a minute"

    def start(self) -> None:
        if not self.is_running and not self.atlas:
            self.is_running = True
            threading.Thread(target=self._work, daemon=True).start()  # Ctrl-C need not wait for it

    def _work(self) -> None:
        self.attempt(self._build)
        self.is_running = False
        self.changed()

    def _build(self) -> None:
        run = self._run
        self.report("Loading or training dictionaries")
        lm = inputs.model(run, self._items)  # a second one: passes through one cannot overlap
        (saes,) = inputs.dictionaries(run, lm)
        self.report("Labelling features and finding circuits")
        self.atlas = Atlas(run, lm, saes, self._items)
