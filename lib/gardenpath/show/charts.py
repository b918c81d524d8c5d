"""The chart forms that most chapters share. Each draws one panel per group, side by side."""

from collections.abc import Callable
from typing import Any, Literal

import altair as alt
import numpy as np
import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.show.theme import GREY, INK, colors
from gardenpath.stats.intervals import summarize

VERBS = {"gp": "GP-only verb", "ambiguous": "ambiguous verb", "post": "non-GP-only verb"}
DELTA_P = "Δp = p(GP) − p(non-GP)"
LOG_ODDS = "m = log p(GP) − log p(non-GP), in nats"
REPEAT = "one repeat, with its own dictionaries or probe"
INTERVENTIONS = ["none", "targeted", "without last layer", "paper's random", "random", "permuted"]
_WIDTH, _LEGEND_LETTERS = 540, 90
# Columns whose own name would not tell a reader what an axis measures.
_AXES = {
    "m": LOG_ODDS,
    "strength": "strength (1 is the full clamp)",
    "size": "number of nodes",
    "words": "length of the prefix (words)",
    "role": "word",
    "mix": "share of the second word",
    "duration": "duration (1 is normal)",
    "estimated_effect": "estimated change in m (nats)",
    "exact_effect": "exact change in m (nats)",
    "bias_towards_an_object": "bias towards an object (nats)",
    "place": "place: 0 is the non-GP pole, 1 the GP pole",
    "features": "features in a dictionary",
}
_NUMBERS = [
    alt.Tooltip(name, type="quantitative", format=".3f") for name in ("value", "low", "high")
]


def _axis_title(column: str) -> str:
    return _AXES.get(column, column.replace("_", " "))


def _by_series(names: pd.Series) -> alt.Color:
    """With a legend that wraps within the chart's width, unless the one series has no name."""
    color = alt.Color("series:N", scale=colors(names), title=None)
    lengths = names.drop_duplicates().astype("str").str.len()
    if not lengths.any():
        return color.legend(None)
    if lengths.sum() > _LEGEND_LETTERS:
        return color.legend(columns=max(_LEGEND_LETTERS // int(lengths.max()), 1))
    return color


def plain_names(table: pd.DataFrame, **names: str) -> pd.DataFrame:
    """Copies of columns under other names: Vega-Lite reads dots, colons and brackets as syntax."""
    return table.assign(**{plain: table[name] for plain, name in names.items()})


def set_marks(summary: pd.DataFrame, clip: bool = False) -> alt.Chart:
    """A small diamond for each set's own `value`, to be placed like the summary's."""
    rows = summary.explode("sets").assign(value=lambda table: table["sets"].astype(float))
    chart = alt.Chart(rows.drop(columns="sets").round(4).assign(mark=REPEAT))
    key = alt.Shape("mark:N", scale=alt.Scale(range=["diamond"]), title=None)
    return chart.mark_point(size=90, strokeWidth=1.2, color=INK, clip=clip).encode(shape=key)


def panels(table: pd.DataFrame, by: str, draw: Callable[..., alt.LayerChart]) -> alt.ConcatChart:
    """`draw` gets a group's rows and whether its panel begins a line."""
    groups = list(table.groupby(by, sort=False))
    columns = 2 if len(groups) == 4 else max(min(len(groups), 3), 1)
    charts = [
        draw(rows, n % columns == 0).properties(title=title(str(name)), width=_WIDTH // columns)
        for n, (name, rows) in enumerate(groups)
    ]
    return alt.concat(*charts, columns=columns, spacing=14).resolve_scale(x="shared", y="shared")


def dots(
    table: pd.DataFrame,
    column: str,
    row: str,
    axis: str,
    panel: str = "condition",
    points: pd.DataFrame | None = None,
    against_chance: bool = False,
) -> alt.ConcatChart:
    """Each row's mean and interval, over faint `points` if there are any. The line is at zero or,
    `against_chance`, at the middle of an axis from 0 to 1."""
    names = {"row": row, "score": column, "panel": panel}
    table = plain_names(table, **names)
    order, scale = list(table["row"].unique()), colors(table["row"])
    color = alt.Color("row:N", scale=scale, legend=None) if len(order) <= 5 else alt.value("#222")

    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        y = alt.Y("row:N", scale=alt.Scale(domain=order), title=None, axis=alt.Axis(labels=first))
        summary = summarize(rows, column, ["row"])
        base = alt.Chart(summary.round(4)).encode(y=y, color=color)
        guide = alt.Chart(pd.DataFrame({"one": [1]})).encode(x=alt.datum(0.5 * against_chance))
        span = alt.Scale(domain=[0, 1]) if against_chance else alt.Scale()
        layers = [
            guide.mark_rule(color=GREY),
            base.mark_rule(strokeWidth=2.5).encode(
                alt.X("low:Q", title=axis, scale=span), x2="high"
            ),
            base.mark_point(filled=True, size=80, opacity=1, stroke="white").encode(
                alt.X("value:Q", title=axis), tooltip=[alt.Tooltip("row:N", title=row), *_NUMBERS]
            ),
        ]
        if against_chance:
            label = guide.mark_text(text="chance", y=-6, color=INK, fontSize=11)
            layers.append(label)
        if "sets" in summary:
            layers.insert(2, set_marks(summary).encode(alt.X("value:Q", title=axis), y))
        if points is not None:
            own = plain_names(points[points[panel] == rows["panel"].iloc[0]], **names)
            own = own[["row", "score"]].round(4).sample(min(len(own), 1_000), random_state=0)
            own["jitter"] = np.random.default_rng(0).integers(6, 29, len(own))
            offset = alt.YOffset("jitter:Q", scale=None)
            faint = alt.Chart(own).mark_circle(size=14, opacity=0.3, yOffset=-17)
            layers.insert(1, faint.encode(alt.X("score:Q", title=axis), y, offset, color=color))
        return alt.LayerChart(layer=layers, height=34 * len(order))

    return panels(table, "panel", draw)


def lines(
    summary: pd.DataFrame,
    x: str,
    series: str,
    axis: str,
    panel: str = "condition",
    x_type: Literal["linear", "log", "ordinal"] = "linear",
    y_domain: tuple[float, float] | None = None,
) -> alt.ConcatChart:
    """`value` against x for each series, with a band if there are `low` and `high` values."""
    has_band = "low" in summary and summary["low"].notna().any()
    color = _by_series(summary[series])
    if x_type == "ordinal":
        angle = -40 if (summary[x].astype("str").str.len() > 2).any() else 0
        across = alt.X("x:O", sort=list(summary[x].unique()), axis=alt.Axis(labelAngle=angle))
    else:
        across = alt.X(
            "x:Q", scale=alt.Scale(type=x_type), axis=alt.Axis(tickCount=4, format=",.5~g")
        )
    across = across.title(_axis_title(x))
    scale = alt.Scale(domain=list(y_domain)) if y_domain else alt.Scale()

    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        def y(name: str) -> alt.Y:
            return alt.Y(f"{name}:Q", title=axis if first else None, scale=scale)

        rows = plain_names(rows, x=x, series=series)
        base = alt.Chart(rows.round(4)).encode(across, color=color)
        tooltip = [alt.Tooltip("series:N", title=series), alt.Tooltip("x:N", title=x)]
        tooltip += _NUMBERS if has_band else _NUMBERS[:1]
        layers = [
            base.mark_line(clip=True).encode(y("value")),
            base.mark_circle(clip=bool(y_domain), opacity=1).encode(y("value"), tooltip=tooltip),
        ]
        if "sets" in rows:
            marks = set_marks(rows, clip=bool(y_domain))
            layers.append(marks.encode(across, y("value"), color=color))
        if has_band:
            layers.append(base.mark_area(opacity=0.15, clip=True).encode(y("low"), y2="high"))
        return alt.LayerChart(layer=layers, height=190)

    return panels(summary, panel, draw)


def scatter(
    table: pd.DataFrame, x: str, y: str, series: str, tooltip: list[str], diagonal: bool = False
) -> alt.ConcatChart:
    color = _by_series(table[series])
    tips = {f"tip_{n}": name for n, name in enumerate(tooltip)} | {"x": x, "y": y}

    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        base = alt.Chart(plain_names(rows, series=series, **tips)[["series", *tips]].round(4))
        across = alt.X("x:Q", title=_axis_title(x))
        up = _axis_title(y) if first else None
        shown = [alt.Tooltip(f"{plain}:N", title=name) for plain, name in tips.items()]
        points = base.mark_circle(size=36, opacity=0.7)
        layers = [points.encode(across, alt.Y("y:Q", title=up), color=color, tooltip=shown)]
        if diagonal:
            guide = base.mark_line(color=GREY, strokeDash=[3, 3], strokeWidth=1)
            layers.append(guide.encode(across, alt.Y("x:Q", title=up)))
        return alt.LayerChart(layer=layers, height=190)

    return panels(table, "condition", draw)


def intervals(
    summary: pd.DataFrame, row: str, axis: str, series: str | None = None, panel: str = "condition"
) -> alt.ConcatChart:
    """Ready-made estimates: `value`, `low` and `high` for each row and series."""
    order = list(summary[row].unique())
    by_series: dict[str, Any] = {}
    if series:
        offset = alt.YOffset("series:N", sort=None)
        by_series = {"color": _by_series(summary[series]), "yOffset": offset}

    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        y = alt.Y("row:N", scale=alt.Scale(domain=order), title=None, axis=alt.Axis(labels=first))
        rows = plain_names(rows, row=row, series=series or row)
        base = alt.Chart(rows.round(4)).encode(y=y, **by_series)
        zero = alt.Chart(pd.DataFrame({"one": [1]})).mark_rule(color=GREY).encode(x=alt.datum(0))
        bars = base.mark_rule(strokeWidth=2, color="#222").encode(
            alt.X("low:Q", title=axis), x2="high"
        )
        dots = base.mark_circle(size=60, opacity=1, color="#222").encode(
            alt.X("value:Q", title=axis),
            tooltip=[alt.Tooltip("row:N", title=row), "value", "low", "high"],
        )
        each = 16 + 8 * (summary[series].nunique() if series else 1)
        layers = [zero, bars, dots]
        if "sets" in rows:
            marks = set_marks(rows).encode(alt.X("value:Q", title=axis), y, **by_series)
            layers.insert(2, marks)
        return alt.LayerChart(layer=layers, height=each * len(order))

    return panels(summary, panel, draw)


def against_controls(scores: pd.DataFrame) -> alt.ConcatChart:
    """Δp under each intervention, over faint items or, for a random control, its draws."""
    rows = pd.concat(scores[scores["intervention"] == name] for name in INTERVENTIONS)
    draws = rows.groupby(["condition", "intervention", "draw"], as_index=False)[["delta_p"]].mean()
    items = rows[rows["draw"].isna()].groupby(["condition", "intervention", "item"], as_index=False)
    points = pd.concat([items[["delta_p"]].mean(), draws])
    return dots(rows, "delta_p", "intervention", DELTA_P, points=points)
