"""The charts and tables that set models side by side on the book's garden paths."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from gardenpath.claims import carriers
from gardenpath.claims.carriers import TOP, percent, share
from gardenpath.claims.parts import combine
from gardenpath.show.charts import DELTA_P, intervals, lines
from gardenpath.stats.intervals import summarize

_SHARE = "share of the gap"


def clamps_chart(scores: pd.DataFrame) -> alt.ConcatChart:
    summary = summarize(scores, "delta_p", ["condition", "model", "intervention"])
    return intervals(summary, "model", DELTA_P, "intervention")


def labels_chart(depths: pd.DataFrame) -> alt.ConcatChart:
    counts = depths.groupby(["model", "depth"], sort=False, as_index=False)[
        ["features", "syntactic"]
    ]
    shares = counts.mean().eval("value = syntactic / features").assign(condition="Syntactic labels")
    return lines(shares, "depth", "model", "share of circuit features")


def tests_chart(tests: pd.DataFrame, names: Mapping[str, str], axis: str) -> alt.ConcatChart:
    """`names` gives a few words from each part that is to be drawn, and what to call it."""
    rows = pd.concat(
        tests[tests["part"].str.contains(words)].assign(measure=name)
        for words, name in names.items()
    )
    return intervals(
        rows[["model", "measure", "structure", "value", "low", "high"]],
        "model",
        axis,
        "measure",
        "structure",
    )


def verdicts_table(tests: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    verdicts = tests.groupby(["structure", "model", *columns], sort=False)["verdict"].agg(combine)
    wide = verdicts.reset_index().pivot_table(
        "verdict", ["structure", "model"], columns, "first", sort=False
    )
    return wide.reset_index().sort_values("structure", ascending=False, kind="stable")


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
