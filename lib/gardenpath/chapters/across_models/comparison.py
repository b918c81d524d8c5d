"""Runs of the same stimuli on several models or revisions, as one table and its figures.

Both the `across_models` page and a report show them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, nan
from os.path import commonprefix
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd

from gardenpath.chapters.across_models import estimates as measures
from gardenpath.chapters.across_models.estimates import KEYS, READERS, estimates
from gardenpath.claims.terms import Terms
from gardenpath.claims.wording import listed, literal
from gardenpath.runs.files import split_sheet
from gardenpath.runs.parameters import changed
from gardenpath.runs.run import Version
from gardenpath.runs.stored import StoredRun
from gardenpath.show.charts import lines
from gardenpath.show.theme import GREY
from gardenpath.stats.effects import ALPHA
from gardenpath.stats.intervals import Estimate

_STEP = re.compile(r"(?:step|checkpoint|ckpt)[-_]?(\d+)", re.IGNORECASE)
_OF_THE_MODEL = {"revision", "stimuli", "device", "dtype"}  # which do not set two runs apart
_MOST_NAMED, _MOST_MODELS_NAMED, _MOST_DRAWN = 8, 4, 12  # the table has all
_MEANINGS = {
    measures.EFFECT: "An effect is a factor's later level minus its first, averaged over the other "
    "factors, and a:b is the difference of those differences.",
    measures.SIMPLE_EFFECT: "A simple effect is a factor's effect at one setting of the others.",
    measures.CELL_MEAN: "A cell is one combination of the design's levels.",
    measures.ACCURACY: "Accuracy is the share of items that a model gets right.",
    measures.SHARE: "An item's two versions differ by a gap, and copying a part of the model's "
    "state from one into the other carries a share of it across: 0 is none and 1 is all. The parts "
    "were chosen on other items. A model with no reliable gap has no share.",
    measures.GAP: "The gap is how far an item's two versions differ in the log odds of their "
    "continuations.",
    measures.PREFERENCE: "Δp is p(GP) − p(non-GP) after the prefix.",
    measures.COST: "The extra surprisal is at the word that resolves the ambiguity.",
}


def stimuli_of(stored: StoredRun) -> tuple[str, str | None]:
    """Their contents' hash, and their sheet."""
    name = stored["stimuli"]
    return stored.record["inputs"].get(f"stimuli {Path(name).name}", name), split_sheet(name)[1]


def _settings(stored: StoredRun) -> dict[str, Any]:
    changes = changed(stored.record["parameters"])
    return {name: value for name, value in changes.items() if name not in _OF_THE_MODEL}


def _step(stored: StoredRun) -> float:
    """From a revision such as step1000, or a folder such as checkpoint-500."""
    found = _STEP.search(stored["revision"]) or _STEP.search(stored.model)
    return int(found[1]) if found else nan


def _name(stored: StoredRun) -> str:
    return stored.model if stored["revision"] == "main" else f"{stored.model} {stored['revision']}"


def _place(stored: StoredRun) -> tuple[float, str, float, str]:
    """By size and then by step. A finished model follows its checkpoints."""
    step, family = _step(stored), stored.model if not _STEP.search(stored.model) else ""
    size = stored.run.facts.get("model_size", inf)
    return size, family.lower(), inf if pd.isna(step) else step, _name(stored)


def _without_shared_words(names: Sequence[str]) -> list[str]:
    """For an axis: pythia-70m-deduped and pythia-160m-deduped are 70m and 160m."""
    words = [re.findall(r"[^- ]+[- ]*", f"{name}-") for name in names]
    start = len(commonprefix(words))
    end = len(commonprefix([own[start:][::-1] for own in words]))
    short = ["".join(own[start : len(own) - end]).rstrip("- ") for own in words]
    return short if all(short) and len(set(short)) == len(names) else list(names)


@dataclass(frozen=True)
class Comparison:
    runs: list[StoredRun]  # of one chapter, in order of size or step

    @property
    def notebook(self) -> str:
        return self.runs[0].notebook

    @property
    def title(self) -> str:
        stimuli = Path(self.runs[0]["stimuli"]).name
        return f"{self.notebook.capitalize()}: {stimuli}, across {len(self.runs)} {self._kind}s"

    @property
    def example(self) -> list[Version]:
        return [Version(*each) for each in self.runs[0].record.get("example", [])]

    @property
    def _kind(self) -> str:
        return "model" if len({run.model for run in self.runs}) > 1 else "revision"

    @property
    def _order(self) -> str:
        sizes = {run.run.facts.get("model_size") for run in self.runs}
        by_size = ["size"] if len(sizes) > 1 and None not in sizes else []
        by_step = ["training step"] if any(pd.notna(_step(run)) for run in self.runs) else []
        return listed(by_size + by_step or ["name"])

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every estimate of every `model`."""
        parts = []
        for run in self.runs:
            about = {"model": run.model, "revision": run["revision"]}
            about |= {"size": run.run.facts.get("model_size", nan), "step": _step(run)}
            own = estimates(run)
            parts.append(pd.DataFrame(about, own.index).join(own).assign(run=run.name))
        table = pd.concat(parts, ignore_index=True).astype({"size": "Int64", "step": "Int64"})
        return table.assign(chapter=self.notebook)

    def _measure(self, name: str, labels: Iterable[str]) -> pd.DataFrame:
        rows = self.table[self.table["measure"] == name]
        by_run = dict(zip((run.name for run in self.runs), labels, strict=True))
        return rows.assign(model=rows["run"].map(by_run))

    @property
    def _main(self) -> pd.DataFrame:
        return self._measure(self.table["measure"].iloc[0], map(_name, self.runs))

    def findings(self) -> list[str]:
        """The chapter's main measure in each model, and what a reader needs to understand it."""
        groups = [rows.to_dict("records") for _, rows in self._main.groupby(KEYS, sort=False)]
        found = [_in_each_model(rows) for rows in groups[:_MOST_NAMED]]
        if len(groups) > _MOST_NAMED:
            found = [f"The figure and the table have each model's {len(groups):,} estimates."]
        return [*found, *self._notes()]

    def _notes(self) -> Iterator[str]:
        first = self.runs[0].run
        meaning = self._meaning(self._main["measure"].iloc[0])
        if self.notebook == "behavior" and "factors" in first.design:
            contrasts = listed(
                f"{factor} is {' or '.join(later)} minus {baseline}"
                for factor, (baseline, *later) in first.facts["levels"].items()
            )
            meaning += literal(f" Here {contrasts}, and each is an effect on {self._score}.")
        yield meaning
        if "stimuli" in first.facts:
            yield literal(f"The stimuli were {first.facts['stimuli']}.")
        yield "Brackets hold 95% intervals over items. The models are not tested against each other."
        settings = pd.DataFrame(list(map(_settings, self.runs))).astype("str")
        if differing := list(settings.columns[settings.nunique(dropna=False) > 1]):
            yield f"These runs also differ in {listed(f'`{name}`' for name in differing)}."
        if first["scale"] == "smoke":
            yield "These are smoke runs: they test the code, and their numbers mean nothing."
        if self.notebook == "causal" and any(
            run["dictionaries"] == "local" and run["repeats"] == 1 for run in self.runs
        ):
            yield "This is provisional: a model has one set of dictionaries. Add `-p repeats 5`."

    def _meaning(self, measure: str) -> str:
        return Terms.of(self.runs[0].run).text(_MEANINGS[measure], literal)

    @property
    def _score(self) -> str:
        return "m = log p(good) − log p(bad)" if "pairs" in self.runs[0].run.design else "surprisal"

    def figures(self) -> Iterator[tuple[alt.ConcatChart, str]]:
        """For each measure, a chart and its caption."""
        names = list(map(_name, self.runs))
        across = f"{self._kind}, by {self._order}"
        for measure in self.table["measure"].unique():
            rows = self._measure(measure, _without_shared_words(names)).replace([inf, -inf], nan)
            rows = _in_panels(rows.dropna(subset="value")).rename(columns={"model": across})
            if rows.empty:
                continue
            is_cut = any(rows[column].nunique() > _MOST_DRAWN for column in ("panel", "series"))
            for column in ("panel", "series"):
                rows = rows[rows[column].isin(rows[column].unique()[:_MOST_DRAWN])]
            axis = _axis(measure, rows["unit"].iloc[0], self._score)
            rows = rows[[across, "panel", "series", *Estimate._fields]]
            drawn = lines(rows, across, "series", axis, "panel", "ordinal")
            yield (
                _with_bars(drawn, has_zero=measure != measures.ACCURACY),
                f"{axis[0].upper()}{axis[1:]} in {literal(listed(names))}, with 95% intervals. "
                f"{self._meaning(measure)}{' The table has more than fit here.' if is_cut else ''}",
            )

    def overview(self) -> tuple[pd.DataFrame, str]:
        """The main measure with a row for each model and a column for each term, and its caption."""
        rows = self._main.assign(estimate=list(map(_amount, self._main.to_dict("records"))))
        rows = rows[rows["term"].isin(rows["term"].unique()[:_MOST_DRAWN])]
        keys = [name for name in ("at", "region") if rows[name].ne("").any()]
        rows = pd.concat(own for _, own in rows.groupby(KEYS[:1] + keys, sort=False))
        wide = rows.pivot_table("estimate", [*keys, "model"], "term", "first", sort=False)
        axis = _axis(rows["measure"].iloc[0], rows["unit"].iloc[0], self._score)
        caption = f"{axis[0].upper()}{axis[1:]}, with 95% intervals."
        if rows["p_holm"].notna().any():
            caption += f" {_STARRED}"
        return wide.rename_axis(index={"at": "condition"}).reset_index(
            allow_duplicates=True
        ), caption


_STARRED = f"A star marks p < {ALPHA} after Holm's adjustment within that model."


def _axis(measure: str, unit: str, score: str) -> str:
    score = score.split(" = ")[0]
    named = {measures.EFFECT: f"effect on {score}", measures.CELL_MEAN: f"mean {score}"}
    named[measures.SIMPLE_EFFECT] = f"simple effect on {score}"
    return named.get(measure, measure) + (f" ({unit})" if unit else "")


def _amount(row: dict[Any, Any]) -> str:
    estimate = Estimate(*(row[name] for name in Estimate._fields))
    is_share = row["measure"] in (measures.SHARE, measures.ACCURACY)
    spec = "z.0%" if is_share else ".2f" if row["measure"] == measures.CELL_MEAN else "+.2f"
    return f"{estimate:{spec}}{'*' if row['p_holm'] < ALPHA else ''}"


def _in_each_model(rows: list[dict[Any, Any]]) -> str:
    """Of many models, the first and the last."""
    first = rows[0]
    shown = rows if len(rows) <= _MOST_MODELS_NAMED else [first, rows[-1]]
    unit = f" {first['unit']}" if first["unit"] in ("bits", "nats") else ""
    amounts = listed(f"{_amount(row).rstrip('*')}{unit} in {row['model']}" for row in shown)
    where = "".join(
        f" in {word}{first[key]}" for key, word in (("region", "region "), ("at", "")) if first[key]
    )
    return literal(f"The {first['measure']} for {first['term']}{where} is {amounts}.")


def _in_panels(rows: pd.DataFrame) -> pd.DataFrame:
    """Terms have panels, since their sizes differ. Cells and shares are lines in the same one."""
    region = ("region " + rows["region"]).where(rows["region"] != "", "")
    if not rows["measure"].isin([measures.EFFECT, measures.SIMPLE_EFFECT]).any():
        return rows.assign(panel=rows["at"] + region, series=rows["term"])
    if region.eq("").all():
        return rows.assign(panel=rows["term"], series=rows["at"])
    return rows.assign(
        panel=rows["term"] + (" at " + rows["at"]).where(rows["at"] != "", ""), series=region
    )


def _with_bars(chart: alt.ConcatChart, has_zero: bool) -> alt.ConcatChart:
    """Nothing lies between two models, so each interval is a bar and not a band."""
    zero = alt.Chart(pd.DataFrame({"one": [1]})).mark_rule(color=GREY).encode(y=alt.datum(0))
    for panel in chart.concat:
        panel.layer[-1] = panel.layer[-1].mark_rule(strokeWidth=1.5)
        panel.layer = [zero] * has_zero + panel.layer
    return chart


def comparisons(runs: Iterable[StoredRun]) -> list[Comparison]:
    """One for each chapter and design that two or more models or revisions have run.

    Runs may differ in other settings, such as `sites`. But where a model has several, each
    setting has its own comparison.
    """
    designs: dict[tuple, list[StoredRun]] = {}
    for run in sorted(runs, key=lambda run: run.record["started"]):
        if run.notebook in READERS:
            design = stimuli_of(run), run["factors"], run["counterfactual"], run["scale"] == "smoke"
            version = run.record.get("methods", {}).get("chapter")
            designs.setdefault((run.notebook, version, *design), []).append(run)
    groups: dict[tuple, dict[str, StoredRun]] = {}
    for design, own in designs.items():
        is_repeated = len(set(map(_name, own))) < len(own)
        for run in own:
            settings = repr(_settings(run)) if is_repeated else ""
            groups.setdefault((*design, settings), {})[_name(run)] = run  # the latest stays
    found = [
        Comparison(sorted(own.values(), key=_place)) for own in groups.values() if len(own) > 1
    ]
    found = [each for each in found if len(each.table)]
    return sorted(found, key=lambda each: list(READERS).index(each.notebook))
