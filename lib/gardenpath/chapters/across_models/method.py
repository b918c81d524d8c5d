"""Which runs the page is about: the user's own, or one causal run on garden paths per model."""

from collections.abc import Iterator
from pathlib import Path

import altair as alt
import pandas as pd

from gardenpath.chapters.across_models.comparison import Comparison, stimuli_of
from gardenpath.chapters.across_models.estimates import READERS
from gardenpath.claims.wording import listed, literal
from gardenpath.data.contrasts import title
from gardenpath.data.stimuli import stimulus_path
from gardenpath.messages import InputError
from gardenpath.runs.files import file_hash, input_hash, shipped, split_sheet
from gardenpath.runs.parameters import changed, is_path
from gardenpath.runs.run import Run
from gardenpath.runs.stored import StoredRun
from gardenpath.show.charts import before_and_after
from gardenpath.show.theme import colors


def own_runs(run: Run) -> list[StoredRun]:
    """The current runs of `stimuli` or, by default, of those that were run last. There are none if
    the page is to be the book's, which is so after a `causal` run on our garden paths."""
    results = Path(run["results"]).expanduser()
    stored = [each for each in StoredRun.under(results) if each.notebook in READERS]
    if run["stimuli"] != "builtin":
        path = stimulus_path(run["stimuli"])
        wanted = input_hash(path), split_sheet(path)[1]
        if not (found := [each for each in stored if stimuli_of(each) == wanted]):
            raise InputError(
                f"{results} has no run of {run['stimuli']} as it is now. Run it first: gardenpath "
                f"run behavior --models gpt2 distilgpt2 -p stimuli {run['stimuli']}"
            )
        return found
    if run["compare"] == "latest" and stored:
        latest = max(stored, key=lambda each: each.record["started"])
        found = [each for each in stored if stimuli_of(each) == stimuli_of(latest)]
        has_causal = any(each.notebook == "causal" for each in found)
        if is_path("stimuli", latest["stimuli"]) or not has_causal:
            return found
    run.parameters["compare"] = "book"  # so that it is made again as the same page
    return []


def note_comparisons(run: Run, own: list[StoredRun], compared: list[Comparison]) -> None:
    """The finding needs more of each run than its estimates, so the record keeps it."""
    run.design, stimuli = ["comparison"], Path(own[0]["stimuli"]).name
    if run["stimuli"] == "builtin":
        run.parameters["stimuli"] = own[0]["stimuli"]
        for name in own[0].edited_inputs():
            run.warn(f"{name} has been edited since these runs.")
    run.inputs[f"stimuli {stimuli}"], _ = stimuli_of(own[0])
    for stored in (stored for each in compared for stored in each.runs):
        items = stored.folder / "items.csv"
        run.runs_read[stored.name] = file_hash(items) if items.exists() else ""
    run.example = compared[0].example if compared else []
    found = [
        f"{literal(each.title)}. {line}" if len(compared) > 1 and not number else line
        for each in compared
        for number, line in enumerate(each.findings())
    ]
    if alone := [each for each in own if each.name not in run.runs_read]:
        names = listed(
            dict.fromkeys(f"`{each.notebook}` on {literal(each.model)}" for each in alone)
        )
        found.append(
            f"Of the runs of {literal(stimuli)}, nothing compares with {names}. That takes "
            "`behavior`, `patching` or `causal` on two or more `--models` or `--revisions`, with "
            "the same `factors`."
        )
    run.facts["comparisons"] = found


def _unfit(run: StoredRun, smoke: bool) -> str:
    """Why a run cannot be compared, if it cannot."""
    if (run["scale"] == "smoke") != smoke:
        return f"its run is at scale {run['scale']}"
    if run["rules"] != "builtin":
        return "its run has rules of its own"
    if not (run.folder / "depths.csv").exists():
        return "its run has no `depths.csv`"
    if run.table("items").query("split == 'held_out' and condition == 'NPZ'").empty:
        return "its run has no held-out NP/Z items"
    return ""


def _departures(run: StoredRun) -> tuple[bool, int]:
    return run["stimuli"] != "builtin", len(changed(run.record["parameters"]).keys() - {"repeats"})


def _candidates(results: Path) -> Iterator[StoredRun]:
    for folder in (results, shipped("notebooks").parent / "book" / "runs"):
        runs = [run for run in StoredRun.under(folder) if run.notebook == "causal"]
        yield from sorted(runs, key=_departures)


def causal_runs(results: Path, smoke: bool = False) -> dict[str, StoredRun]:
    """From the results folder, and from the checkout's book for any model that it lacks.

    Of a model's runs, the one on the built-in stimuli with the fewest other changes is taken.
    """
    chosen: dict[str, StoredRun] = {}
    for run in _candidates(results):
        if run.model not in chosen and not _unfit(run, smoke):
            chosen[run.model] = run
    return dict(sorted(chosen.items(), key=lambda pair: pair[0].lower()))


def left_out(results: Path, smoke: bool = False) -> dict[str, str]:
    """Each model that has a causal run but none to compare, and why."""
    chosen = causal_runs(results, smoke)
    return {
        run.model: _unfit(run, smoke) for run in _candidates(results) if run.model not in chosen
    }


def note_sources(run: Run, compared: dict[str, StoredRun], omitted: dict[str, str]) -> None:
    """In the run's record, so that it goes stale when one of them changes."""
    for each in compared.values():
        run.runs_read[each.name] = file_hash(each.folder / "items.csv")
    run.facts["stimuli"] = [Path(each["stimuli"]).name for each in compared.values()]
    run.facts["left_out"] = omitted
    results = Path(run["results"]).expanduser()
    if borrowed := [m for m, each in compared.items() if not each.folder.is_relative_to(results)]:
        run.remarks.append(
            f"The runs of {literal(listed(borrowed))} are the book's published ones."
        )


def gather(runs: dict[str, StoredRun], table: str, columns: list[str]) -> pd.DataFrame:
    """A table of every model. `items` comes with all that the test of a reversal needs."""
    parts = [run.table(table).assign(model=model) for model, run in runs.items()]
    if table == "items":
        early = "intervention == 'without last layer'"
        parts += [run.table("variations").query(early).assign(model=m) for m, run in runs.items()]
        columns = list(dict.fromkeys([*columns, "p_gp", "p_non_gp"]))
    gathered = pd.concat(parts or [pd.DataFrame()], ignore_index=True)
    return gathered.reindex(columns=["model", *columns, "repeat"]).fillna({"repeat": 0})


def models_chart(scores: pd.DataFrame, depths: pd.DataFrame) -> alt.VConcatChart:
    """Behaviour and the held-out effect above, and where syntactic labels appear below."""
    counts = depths.groupby(["model", "layer", "depth"], as_index=False)[["features", "syntactic"]]
    shares = counts.mean().eval("share = syntactic / features").round(3)
    below = (
        alt.Chart(shares, width=554, height=170, title="Where syntactic labels appear")
        .mark_line(point=True)
        .encode(
            alt.X("depth:Q", title="depth: 0 is the embedding, 1 the last layer"),
            alt.Y("share:Q", title="share of circuit features"),
            alt.Color("model:N", scale=colors(shares["model"]), title=None),
            tooltip=["model", "layer", "features", "syntactic"],
        )
    )
    above = before_and_after(scores.assign(condition=scores["condition"].map(title)), "model")
    return alt.vconcat(above, below).resolve_scale(color="independent")
