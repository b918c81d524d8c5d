"""One finished causal run per model, and the chart that sets them side by side."""

from collections.abc import Iterator
from pathlib import Path

import altair as alt
import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.runs.files import file_hash, shipped
from gardenpath.runs.parameters import changed
from gardenpath.runs.run import Run
from gardenpath.runs.stored import StoredRun
from gardenpath.show.charts import before_and_after
from gardenpath.show.theme import colors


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
