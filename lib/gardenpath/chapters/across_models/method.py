"""Which runs the page is about: the user's own, or each model's runs on the book's garden paths."""

from collections.abc import Callable, Iterable
from math import inf
from pathlib import Path

import pandas as pd

from gardenpath.chapters.across_models.comparison import Comparison, stimuli_of
from gardenpath.chapters.across_models.estimates import READERS
from gardenpath.claims import carriers
from gardenpath.claims.wording import listed, literal
from gardenpath.data.stimuli import stimulus_path
from gardenpath.messages import InputError
from gardenpath.runs.cache import USED_METHODS
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import file_hash, input_hash, shipped, split_sheet
from gardenpath.runs.parameters import changed, is_path
from gardenpath.runs.run import Run
from gardenpath.runs.stored import StoredRun
from gardenpath.sites import layer_of
from gardenpath.stats.intervals import summarize

CLAMPS = ("none", "targeted", "without last layer")
_HEADS = 3
_KEYS = ["condition", "item", "cluster"]
_COLUMNS = {
    "items": [*_KEYS, "split", "intervention", "delta_p", "p_gp", "p_non_gp", "repeat"],
    "depths": ["layer", "depth", "features", "syntactic", "repeat"],
    "tests": ["stimuli", "claim", "structure", "part", "verdict", "value", "low", "high", "above"],
    "restoring": ["condition", "shown", "value", "low", "high", "heads", "depth"],
    "stream": [*_KEYS, "site", "depth", "moved", "gap"],
    "heads": [*_KEYS, "site", "attention", "moved", "gap"],
    "sets": [*_KEYS, "kind", "choice", "size", "moved", "gap"],
    "features": [*_KEYS, "repeat", "features", "size", "moved", "gap"],
}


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


def _candidates(results: Path, notebook: str) -> list[StoredRun]:
    """Those on the built-in stimuli first, then the user's before the book's, then by fewest changes."""
    book = shipped("notebooks").parent / "book" / "runs"

    def preference(run: StoredRun) -> tuple[bool, bool, int]:
        changes = changed(run.record["parameters"]).keys() - {"repeats"}
        return run["stimuli"] != "builtin", run.folder.is_relative_to(book), len(changes)

    runs = StoredRun.under(results) + StoredRun.under(book)
    return sorted((run for run in runs if run.notebook == notebook), key=preference)


def _by_size(runs: Iterable[StoredRun]) -> list[StoredRun]:
    return sorted(runs, key=lambda run: (run.run.facts.get("model_size", inf), run.model.lower()))


def causal_runs(results: Path, smoke: bool = False) -> list[StoredRun]:
    """One for each model, on the built-in stimuli if it has such a run."""
    chosen: dict[str, StoredRun] = {}
    for run in _candidates(results, "causal"):
        if not _unfit(run, smoke):
            chosen.setdefault(run.model, run)
    return _by_size(chosen.values())


def left_out(results: Path, smoke: bool = False) -> dict[str, str]:
    """Each model that has a causal run but none to compare, and why."""
    chosen = {run.model for run in causal_runs(results, smoke)}
    others = (run for run in _candidates(results, "causal") if run.model not in chosen)
    return {run.model: _unfit(run, smoke) for run in others}


def finished(
    results: Path, smoke: bool, notebook: str, stimuli: str = "builtin"
) -> list[StoredRun]:
    """One run for each model, by today's version of the chapter."""
    chosen: dict[str, StoredRun] = {}
    for run in _candidates(results, notebook):
        is_alike = (run["scale"] == "smoke", run["stimuli"], run["revision"]) == (
            smoke,
            stimuli,
            "main",
        )
        if is_alike and run.record["methods"]["chapter"] == CHAPTERS[notebook].version:
            chosen.setdefault(run.model, run)
    return _by_size(chosen.values())


def note_sources(
    run: Run, causal: list[StoredRun], omitted: dict[str, str], others: list[StoredRun]
) -> None:
    """So that the page is stale whenever a source is, it takes on the versions of their methods. The
    `others` need no pages of their own, so it also says how to make them again."""
    for each in causal:
        run.runs_read[each.name] = file_hash(each.folder / "items.csv")
    run.facts["stimuli"] = [Path(each["stimuli"]).name for each in causal]
    run.facts["left_out"] = omitted
    run.facts["made_from"] = [[each.notebook, each.record["parameters"]] for each in others]
    for each in causal + others:
        for name, version in each.record["methods"].items():
            name = f"{each.notebook} chapter" if name == "chapter" else name
            USED_METHODS[name] = min(version, USED_METHODS.get(name, version))


def gather(runs: list[StoredRun], read: Callable[[StoredRun], pd.DataFrame]) -> pd.DataFrame:
    """One of the functions below, for every `model`. With no runs, the table has its columns alone."""
    parts = [read(run).assign(model=run.model) for run in runs]
    gathered = pd.concat(parts or [pd.DataFrame()], ignore_index=True)
    return gathered.reindex(columns=["model", *_COLUMNS[read.__name__]]).fillna({"repeat": 0})


def items(run: StoredRun) -> pd.DataFrame:
    """All that the test of a reversal needs."""
    scores = pd.concat([run.table("items"), run.table("variations")])
    return scores[(scores["split"] == "held_out") & scores["intervention"].isin(CLAMPS)]


def depths(run: StoredRun) -> pd.DataFrame:
    return run.table("depths")


def tests(run: StoredRun) -> pd.DataFrame:
    parts = run.table("claims").query("claim in ('K1', 'K2', 'RC8', 'RC9', 'RC10')")
    return parts.assign(stimuli=run["stimuli"])


def restoring(run: StoredRun) -> pd.DataFrame:
    rows = run.table("rereading").query("version == 'garden path'")
    own = rows.query("shown == 'nothing'")[["condition", "item", "surprisal"]]
    rows = rows.query("through == 'restoring'").merge(
        own, on=["condition", "item"], suffixes=("", "_own")
    )
    saved = summarize(
        rows.eval("saved = surprisal_own - surprisal"), "saved", ["condition", "shown"]
    )
    changes = (
        run.table("heads").query("shown == 'control'").groupby(["condition", "site"])["change"]
    )
    top = changes.mean().sort_values().groupby("condition").head(_HEADS).reset_index()
    where = top.groupby("condition")["site"].agg(
        heads=lambda sites: ", ".join(map(carriers.head_name, sites)),
        depth=lambda sites: (sites.map(layer_of).mean() + 1) / run.run.facts["n_layers"],
    )
    return saved.join(where, "condition")


def stream(run: StoredRun) -> pd.DataFrame:
    rows = carriers.of_kind(run.table("patches").query("role == 'noun'"), "embed", "resid")
    return rows.assign(depth=(rows["site"].map(layer_of) + 1) / run.run.facts["n_layers"])


def heads(run: StoredRun) -> pd.DataFrame:
    patches, to_verb = run.table("patches"), run.table("attention").query("role == 'verb'")
    tops = [
        own[(own["site"] == head) & (own["role"] == "noun")]
        for _, own in patches.groupby("condition", sort=False)
        for head in carriers.strongest_heads(own, "noun", _HEADS)
    ]
    return pd.concat(tops).merge(to_verb.drop(columns="role"))


def sets(run: StoredRun) -> pd.DataFrame:
    return run.table("sets")


def features(run: StoredRun) -> pd.DataFrame:
    copied = run.table("interchange").query("features in ('circuit', 'syntactic')")
    return (
        copied.merge(run.table("copies"), how="left")
        if (run.folder / "copies.csv").exists()
        else copied
    )
