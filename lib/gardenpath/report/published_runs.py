"""The executed runs under `book/runs/`, and the contents page that lists them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from gardenpath.runs.model_names import PYTHIA
from gardenpath.runs.parameters import NOTEBOOKS

REPLICATION, DEFAULTS, OTHERS = "The replication", "With no outside data", "Other models and runs"


@dataclass(frozen=True)
class PublishedRun:
    folder: Path
    record: dict[str, Any]

    @property
    def page(self) -> str:
        """Relative to `book/`, without a suffix."""
        return f"runs/{self.record['name']}/index"

    @property
    def part(self) -> str:
        model, _, variant = self.record["name"].split("/")
        settings = set(variant.replace("outside_data", "outside").split("_"))
        replication = {"stimuli-paper", "questions-paper", "treebank-ewt", "outside-True"}
        if model == PYTHIA and "outside-True" in settings and settings <= replication:
            return REPLICATION
        return DEFAULTS if (model, variant) == (PYTHIA, "default") else OTHERS

    @property
    def title(self) -> str:
        model, notebook, variant = self.record["name"].split("/")
        if self.part != OTHERS:
            return notebook.capitalize()
        own = "" if model != PYTHIA else f" ({variant.split('_')[0]})"
        return f"{model}: {notebook}{own}"

    @property
    def claims(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "claims.csv")


def find_runs(root: Path) -> list[PublishedRun]:
    paths = root.glob("book/runs/*/*/[!.]*/run.json")
    runs = [PublishedRun(path.parent, json.loads(path.read_text("utf-8"))) for path in paths]

    def order(run: PublishedRun) -> tuple:
        model, notebook, variant = run.record["name"].split("/")
        return model.lower(), list(NOTEBOOKS).index(notebook), variant

    return sorted(runs, key=order)


def write_contents(root: Path) -> None:
    """Rewrite the parts of `_toc.yml` that list runs, and keep the others after them."""
    path = root / "_toc.yml"
    contents, runs = yaml.safe_load(path.read_text("utf-8")), find_runs(root)
    captions = (REPLICATION, DEFAULTS, OTHERS)
    parts = [
        {
            "caption": caption,
            "chapters": [
                {"file": f"book/{run.page}", "title": run.title}
                for run in runs
                if run.part == caption
            ],
        }
        for caption in captions
    ]
    prose = [part for part in contents["parts"] if part["caption"] not in captions]
    contents["parts"] = [part for part in parts if part["chapters"]] + prose
    path.write_text(yaml.safe_dump(contents, sort_keys=False), "utf-8")
