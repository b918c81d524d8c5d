"""Charts that set methods, predictors or models side by side."""

import altair as alt
import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.report.charts.estimates import DELTA_P, panels
from gardenpath.report.charts.theme import GREY, colors
from gardenpath.stats.intervals import summarize


def intervals(
    summary: pd.DataFrame, row: str, axis: str, series: str | None = None, panel: str = "condition"
) -> alt.ConcatChart:
    """Ready-made estimates: `value`, `low` and `high` for each row and series."""
    order = list(summary[row].unique())
    by_series = {}
    if series:
        color = alt.Color(f"{series}:N", scale=colors(summary[series]), title=None)
        by_series = {"color": color, "yOffset": alt.YOffset(f"{series}:N", sort=None)}

    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        y = alt.Y(
            f"{row}:N", scale=alt.Scale(domain=order), title=None, axis=alt.Axis(labels=first)
        )
        base = alt.Chart(rows.round(4)).encode(y=y, **by_series)  # type: ignore[arg-type]
        zero = alt.Chart(pd.DataFrame({"one": [1]})).mark_rule(color=GREY).encode(x=alt.datum(0))
        bars = base.mark_rule(strokeWidth=2, color="#222").encode(
            alt.X("low:Q", title=axis), x2="high"
        )
        dots = base.mark_circle(size=60, opacity=1, color="#222").encode(
            alt.X("value:Q", title=axis), tooltip=[row, "value", "low", "high"]
        )
        each = 16 + 8 * (summary[series].nunique() if series else 1)
        return alt.LayerChart(layer=[zero, bars, dots], height=each * len(order))

    return panels(summary, panel, draw)


def before_and_after(scores: pd.DataFrame, row: str) -> alt.ConcatChart:
    main = scores[scores["intervention"].isin(["none", "targeted"])]
    summary = summarize(main, "delta_p", ["condition", row, "intervention"])
    return intervals(summary, row, DELTA_P, "intervention")


def effect_against_disturbance(steered: pd.DataFrame) -> alt.ConcatChart:
    by = ["condition", "method", "strength"]
    cost = steered.groupby(by, as_index=False)[["disturbance"]].mean()
    summary = summarize(steered, "delta_p", by).merge(cost).round(4)
    color = alt.Color("method:N", scale=colors(summary["method"]), title=None)

    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        x = alt.X(
            "disturbance:Q",
            title="disturbance (nats)",
            scale=alt.Scale(type="sqrt"),
            axis=alt.Axis(tickCount=5),
        )
        base, up = alt.Chart(rows).encode(x, color), DELTA_P if first else None
        line = base.mark_line(point=True).encode(
            alt.Y("value:Q", title=up), order="strength", tooltip=[*by[1:], "value"]
        )
        return alt.LayerChart(
            layer=[line, base.mark_rule().encode(alt.Y("low:Q", title=up), y2="high")], height=220
        )

    return panels(summary, "condition", draw)


def models_chart(scores: pd.DataFrame, depths: pd.DataFrame) -> alt.VConcatChart:
    """Behaviour and the held-out effect above, and where syntactic labels appear below."""
    shares = depths.assign(share=depths["syntactic"] / depths["features"]).round(3)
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
