"""What the page takes from each model's `patching` and `causal` runs, and how it shows them."""

from collections.abc import Callable, Mapping
from pathlib import Path

import altair as alt
import pandas as pd

from gardenpath.claims import carriers
from gardenpath.claims.carriers import TOP, percent, share
from gardenpath.runs.cache import USED_METHODS
from gardenpath.runs.files import file_hash, shipped
from gardenpath.runs.parameters import changed
from gardenpath.runs.run import Run
from gardenpath.runs.stored import StoredRun
from gardenpath.show.charts import lines
from gardenpath.sites import layer_of
from gardenpath.stats.intervals import summarize

_SHARE = "share of the gap"
_KEYS = ["model", "condition", "item", "cluster"]
_COLUMNS = {
    "stream": ["site", "depth"],
    "heads": ["site", "attention"],
    "sets": ["kind", "choice", "size"],
    "features": ["repeat", "features", "size"],
}
_HEADS = 3


def finished(run: Run, notebook: str) -> dict[str, StoredRun]:
    """By model, its run on the built-in items with the fewest other changes: from the results
    folder, or else from the checkout's book."""
    found: dict[str, StoredRun] = {}
    for folder in (Path(run["results"]).expanduser(), shipped("notebooks").parent / "book/runs"):
        stored = [each for each in StoredRun.under(folder) if each.notebook == notebook]
        for each in sorted(stored, key=lambda each: len(changed(each.record["parameters"]))):
            is_alike = (each["scale"] == "smoke") == (run["scale"] == "smoke")
            if is_alike and each["stimuli"] == "builtin" and each["revision"] == "main":
                found.setdefault(each.model, each)
    return dict(
        sorted(found.items(), key=lambda pair: (pair[1].run.facts.get("model_size", 0), pair[0]))
    )


def note_sources(
    run: Run, patched: Mapping[str, StoredRun], causal: Mapping[str, StoredRun]
) -> None:
    """The patching runs need no pages of their own. This run takes on the versions of their
    methods, so that it goes stale as they would, and says how to make them again."""
    run.facts["made_from"] = [
        [each.notebook, each.record["parameters"]] for each in patched.values()
    ]
    for each in patched.values():
        for name, version in each.record["methods"].items():
            name = "patching chapter" if name == "chapter" else name
            USED_METHODS[name] = min(version, USED_METHODS.get(name, version))
    for each in causal.values():
        run.runs_read[each.name] = file_hash(each.folder / "items.csv")


def stream(stored: StoredRun) -> pd.DataFrame:
    rows = carriers.of_kind(stored.table("patches").query("role == 'noun'"), "embed", "resid")
    return rows.assign(depth=(rows["site"].map(layer_of) + 1) / stored.run.facts["n_layers"])


def heads(stored: StoredRun) -> pd.DataFrame:
    patches, to_verb = stored.table("patches"), stored.table("attention").query("role == 'verb'")
    tops = [
        own[(own["site"] == head) & (own["role"] == "noun")]
        for _, own in patches.groupby("condition", sort=False)
        for head in carriers.strongest_heads(own, "noun", _HEADS)
    ]
    return pd.concat(tops).merge(to_verb.drop(columns="role"))


def sets(stored: StoredRun) -> pd.DataFrame:
    return stored.table("sets")


def features(stored: StoredRun) -> pd.DataFrame:
    copied = stored.table("interchange").query("features in ('circuit', 'syntactic')")
    sizes = stored.tables().get("copies")
    return copied if sizes is None else copied.merge(sizes, how="left")


def gather(
    runs: Mapping[str, StoredRun], read: Callable[[StoredRun], pd.DataFrame]
) -> pd.DataFrame:
    parts = [read(stored).assign(model=model) for model, stored in runs.items()]
    columns = [*_KEYS, *_COLUMNS[read.__name__], "moved", "gap"]
    return pd.concat(parts or [pd.DataFrame()], ignore_index=True).reindex(columns=columns)


def depth_chart(table: pd.DataFrame) -> alt.ConcatChart:
    summary = summarize(table, "moved", ["condition", "model", "depth"], over="gap")
    return lines(summary, "depth", "model", _SHARE, y_domain=(-0.1, 1.1))


def sets_chart(table: pd.DataFrame, kind: str) -> alt.ConcatChart:
    chosen, axis = table[(table["kind"] == kind) & (table["choice"] == TOP)], f"number of {kind}s"
    summary = summarize(chosen, "moved", ["condition", "model", "size"], over="gap")
    return lines(summary.rename(columns={"size": axis}), axis, "model", _SHARE, x_type="log")


def head_table(table: pd.DataFrame) -> pd.DataFrame:
    groups = table.groupby(["condition", "model", "site"], sort=False)
    rows = [
        (
            condition,
            model,
            carriers.head_name(str(site)),
            percent(share(own)),
            f"{own['attention'].mean():.0%}",
        )
        for (condition, model, site), own in groups
    ]
    columns = ["condition", "model", "layer.head", _SHARE, "attention to the verb"]
    return pd.DataFrame(rows, columns=columns).sort_values(
        "condition", ascending=False, kind="stable"
    )


def units_table(neurons: pd.DataFrame, copied: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (condition, model), own in neurons.groupby(["condition", "model"], sort=False):
        size = carriers.enough_units(own, "neuron")
        row = {"condition": condition, "model": model}
        row["neurons for half the gap"] = f"{size:,}" if size else "more than we tried"
        row["100 neurons"] = percent(share(carriers.set_rows(own, "neuron")))
        theirs = copied[(copied["condition"] == condition) & (copied["model"] == model)]
        for name, plan in theirs.groupby("features"):
            count = f" with {plan['size'].mean():.0f}" if plan["size"].notna().all() else ""
            row[f"{name} features"] = percent(share(plan)) + count
        rows.append(row)
    return pd.DataFrame(rows).sort_values("condition", ascending=False, kind="stable")
