"""Finished runs on disk, and the part of the book that each belongs to."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.runs.errors import InputError
from gardenpath.runs.model_names import PYTHIA
from gardenpath.runs.parameters import NOTEBOOKS

REPLICATION, BEYOND = "The replication", "Beyond the paper"
OTHERS, RELATED = "Other models and runs", "Related mechanisms"
_STUDIES = ("shared_syntax", "continuity", "automata")
_REPLICATING = {"stimuli-paper", "questions-paper", "treebank-ewt", "outside-True"}


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    record: dict[str, Any]

    def __getitem__(self, parameter: str) -> Any:
        return self.record["parameters"][parameter]

    @property
    def model(self) -> str:
        return self.record["name"].split("/")[0]

    @property
    def notebook(self) -> str:
        return self.record["notebook"]

    @property
    def variant(self) -> str:
        return self.record["name"].split("/")[2]

    @property
    def page(self) -> str:
        """Relative to `book/`, without a suffix."""
        return f"runs/{self.record['name']}/index"

    @property
    def part(self) -> str:
        if self.notebook in _STUDIES:
            return RELATED
        settings = set(self.variant.replace("outside_data", "outside").split("_"))
        replicates = "outside-True" in settings and settings - {"grid-full"} <= _REPLICATING
        if self.notebook == "across_models":
            return BEYOND
        if self.model != PYTHIA or not (replicates or self.variant == "default"):
            return OTHERS
        return REPLICATION if replicates and self.notebook != "robustness" else BEYOND

    @property
    def title(self) -> str:
        name = self.notebook.replace("_", " ").capitalize()
        if self.part == REPLICATION or self.notebook in ("across_models", "automata"):
            return name
        if self.part == BEYOND:
            return name if self.notebook in ("robustness", "explore") else f"{name}: new sentences"
        own = (
            f" ({self.variant.split('_')[0]})"
            if self.model == PYTHIA and self.part == OTHERS
            else ""
        )
        return f"{name}: {self.model}{own}"

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / f"{name}.csv")


def stored_runs(folder: Path) -> list[StoredRun]:
    """The runs under a results folder or `book/runs/`, in the book's order."""
    paths = folder.glob("*/*/[!.]*/run.json")
    runs = [StoredRun(path.parent, json.loads(path.read_text("utf-8"))) for path in paths]
    order = list(NOTEBOOKS)
    return sorted(runs, key=lambda run: (order.index(run.notebook), run.model.lower(), run.variant))


def book_root(folder: Path) -> Path:
    if not (folder / "_toc.yml").exists():
        raise InputError("There is no _toc.yml here. Run this in the checkout, or give --book.")
    return folder


def find_runs(root: Path) -> list[StoredRun]:
    return stored_runs(root / "book" / "runs")
