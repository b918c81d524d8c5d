"""Getting dictionaries and an atlas ready, while the rest of the explorer is in use."""

import threading
from collections.abc import Callable

import pandas as pd

from gardenpath import inputs
from gardenpath.explorer.atlas import Atlas
from gardenpath.explorer.waiting import Work
from gardenpath.forecast import forecast
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.run import Run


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
        run, expected = self._run, forecast(self._run, self._items)
        if run["dictionaries"] == "published":
            self.offer = "Load the published dictionaries"
        elif any(step.disk for step in expected.steps):
            self.offer = "Train dictionaries"
        self.time = expected.time if self.offer else ""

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
        # A second copy, since passes through one cannot overlap.
        lm = inputs.model(run, self._items, forecast=False)
        (saes,) = inputs.dictionaries(run, lm)
        self.report("Labelling features and finding circuits")
        self.atlas = Atlas(run, lm, saes, self._items)
