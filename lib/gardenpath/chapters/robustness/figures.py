"""The ladder's charts, and the one that sets steering methods side by side."""

import altair as alt
import pandas as pd

from gardenpath.show.charts import DELTA_P, lines, panels
from gardenpath.show.theme import colors
from gardenpath.stats.intervals import summarize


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


def ladder_chart(
    summary: pd.DataFrame,
    measures: list[str],
    axis: str,
) -> alt.ConcatChart:
    """What needs no dictionary is a level line across the rungs."""
    rows = pd.concat(summary[summary["measure"] == name] for name in measures)
    sizes = summary.loc[summary["features"] > 0, ["features"]].drop_duplicates()
    level = rows[rows["features"] == 0].drop(columns=["features", "sets"], errors="ignore")
    rows = pd.concat([rows[rows["features"] > 0], level.merge(sizes, how="cross")])
    rows = rows.assign(features=rows["features"].map("{:,}".format))
    return lines(rows, "features", "measure", axis, x_type="ordinal")
