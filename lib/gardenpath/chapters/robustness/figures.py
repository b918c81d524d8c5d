"""The chart that sets steering methods side by side."""

import altair as alt
import pandas as pd

from gardenpath.show.charts import DELTA_P, LOG_ODDS, panels
from gardenpath.show.theme import colors
from gardenpath.stats.intervals import summarize


def effect_against_disturbance(steered: pd.DataFrame, measure: str = "delta_p") -> alt.ConcatChart:
    by = ["condition", "method", "strength"]
    cost = steered.groupby(by, as_index=False)[["disturbance"]].mean()
    summary = summarize(steered, measure, by).merge(cost).round(4)
    color = alt.Color("method:N", scale=colors(summary["method"]), title=None)

    axis = DELTA_P if measure == "delta_p" else LOG_ODDS

    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        x = alt.X(
            "disturbance:Q",
            title="disturbance (nats)",
            scale=alt.Scale(type="sqrt"),
            axis=alt.Axis(tickCount=5),
        )
        base, up = alt.Chart(rows).encode(x, color), axis if first else None
        line = base.mark_line(point=True).encode(
            alt.Y("value:Q", title=up), order="strength", tooltip=[*by[1:], "value"]
        )
        return alt.LayerChart(
            layer=[line, base.mark_rule().encode(alt.Y("low:Q", title=up), y2="high")], height=220
        )

    return panels(summary, "condition", draw)
