"""The book's runs: the part that each belongs to, its verdicts, and which are stale."""

from collections.abc import Iterable
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.claims.parts import UNTESTABLE, combine
from gardenpath.messages import InputError
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import shipped
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.runs.parameters import PAPER_THRESHOLD, changed
from gardenpath.runs.stored import StoredRun, on_other_dictionaries, why_stale
from gardenpath.show.verdicts import by_claim

REPLICATION, BEYOND = "The replication", "Beyond the paper"
OTHERS, RELATED = "Appendix: other models and items", "Related mechanisms"
# What a replication may take from the paper, the most telling first, and what else it may change.
_PAPERS = {"stimuli": "paper", "questions": "paper", "dictionaries": "published", "treebank": "ewt"}
_HARMLESS = {"outside_data", "device", "dtype", "labels", "probes", "probe_size", "grid", "repeats"}


class BookRun(StoredRun):
    @property
    def page(self) -> str:
        """Relative to `book/`, without a suffix."""
        return f"runs/{self.name}/index"

    @property
    def closeness(self) -> list[bool]:
        """Which of the paper's materials it used. A larger list is a closer replication."""
        return [self.record["parameters"].get(name) == value for name, value in _PAPERS.items()]

    @property
    def departures(self) -> dict[str, Any]:
        """The parameters that are neither the defaults nor the paper's."""
        papers = _PAPERS | {"node_threshold": PAPER_THRESHOLD.get(self.model), "scale": "large"}
        changes = changed(self.record["parameters"]).items()
        return {k: v for k, v in changes if k not in _HARMLESS and v != papers.get(k)}

    @property
    def part(self) -> str:
        chapter = CHAPTERS[self.notebook]
        if chapter.part == "related":
            return RELATED
        if self.departures or self.model not in (PYTHIA, GEMMA, chapter.folder):
            return OTHERS
        if chapter.part == "replication" and any(self.closeness):
            return REPLICATION
        return OTHERS if self.model == GEMMA else BEYOND

    @property
    def question(self) -> str:
        """What its chapter asks: the first heading of the notebook."""
        script = (shipped("notebooks") / f"{self.notebook}.py").read_text("utf-8")
        return next(line[4:] for line in script.splitlines() if line.startswith("# # "))

    @property
    def about(self) -> str:
        """Its model and its items, and any setting that is not the book's."""
        given = self.record["parameters"]
        items = [Path(given[name]).name for name in ("stimuli", "questions") if name in given][:1]
        named = [{"builtin": "our items", "paper": "the paper's items"}.get(n, n) for n in items]
        settings = [f"{name} {Path(str(v)).name}" for name, v in self.departures.items()]
        settings += ["published dictionaries"] * (given.get("dictionaries") == "published")
        return ", ".join([self.model, *named, *(settings if self.model == PYTHIA else [])])

    @property
    def title(self) -> str:
        return f"{self.notebook.replace('_', ' ').capitalize()}: {self.about}"

    @cached_property
    def claims(self) -> dict[str, pd.DataFrame]:
        """Each claim's comparisons, but for any claim that has since been dropped."""
        return by_claim(self.table("claims"))

    def verdict(self, claim: str) -> str:
        return combine(self.claims[claim]["verdict"])

    @cached_property
    def tested(self) -> set[str]:
        """The claims that it could test, whatever came of them."""
        return {name for name in self.claims if self.verdict(name) != UNTESTABLE}

    def link(self, html: str, claim: str = "") -> str:
        """To its page, or to a claim's evidence there, from a page directly under `book/`."""
        anchor = f"#claim-{escape(claim)}" if claim else ""
        return f'<a href="{escape(self.page)}.html{anchor}">{html}</a>'


def main_runs(runs: Iterable[BookRun]) -> dict[str, BookRun]:
    """Each chapter's run for the book's main path: the closest to the paper's or, as a related study
    has no model of its own, the one that tests most of it. The others go in the appendix."""

    def precedence(run: BookRun) -> tuple:
        tested = len(run.tested) if run.part == RELATED else 0
        part = -(REPLICATION, BEYOND, RELATED, OTHERS).index(run.part)
        return part, tested, run.closeness, run["grid"] == "full", run["repeats"]

    chosen = {run.notebook: run for run in sorted(runs, key=precedence)}
    return {name: chosen[name] for name in CHAPTERS if name in chosen}


def book_root(folder: Path) -> Path:
    if not (folder / "_toc.yml").exists():
        raise InputError("There is no _toc.yml here. Run this in the checkout, or give --book.")
    return folder


def find_runs(root: Path) -> list[BookRun]:
    return BookRun.under(root / "book" / "runs")


def stale_runs(root: Path) -> dict[str, list[str]]:
    """What has changed for each run that needs regenerating."""
    runs = find_runs(root)
    reasons = {run.name: why_stale(run) for run in runs}
    for name, other in on_other_dictionaries(runs).items():
        reasons[name].append(f"the dictionaries that it shares with {other}")
    return {name: why for name, why in reasons.items() if why}
