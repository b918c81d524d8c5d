"""Heat maps of heads, regions and similarities, and a widget."""

import altair as alt
import ipywidgets as widgets
import pandas as pd

from gardenpath.show.theme import mime_bundle
from gardenpath.studies.shared_syntax.pairs import REGIONS


def _color(column: str, title: str, limit: float) -> alt.Color:
    # Purple and green, since orange and blue belong to the two readings.
    scale = alt.Scale(scheme="purplegreen", domain=[-limit, limit], clamp=True)
    return alt.Color(f"{column}:Q", title=title, scale=scale)


def _head_map() -> alt.Chart:
    color = _color("share", "ODDS, over the map's largest", 1)
    chart = alt.Chart(width=250, height=220).mark_rect()
    return chart.encode(
        alt.X("head:O", axis=alt.Axis(labelAngle=0, labelOverlap=True, labelSeparation=4)),
        alt.Y("layer:O", sort="descending", axis=alt.Axis(labelOverlap=True)),
        color,
        tooltip=["construction:N", "layer:O", "head:O", "odds:Q"],
    )


def head_maps(table: pd.DataFrame, first: str, second: str, menus: bool = True) -> alt.HConcatChart:
    """Two constructions side by side, with menus to choose them that work without a kernel."""
    charts = []
    for side, name in (("left", first), ("right", second)):
        menu = alt.binding_select(
            options=list(table["construction"].unique()), name=f"{side.capitalize()} "
        )
        choice = alt.param(side, name, bind=menu if menus else alt.Undefined)
        chart = _head_map().add_params(choice).transform_filter(alt.datum.construction == choice)
        charts.append(chart.properties(title=alt.Title(alt.expr(side))))  # type: ignore[arg-type]
    largest = table["odds"].abs().groupby(table["construction"]).transform("max")
    return alt.hconcat(*charts, data=table.assign(share=table["odds"] / largest).round(3))


def region_maps(table: pd.DataFrame) -> alt.FacetChart:
    means = (
        table.groupby(["family", "kind", "layer", "region"], as_index=False)[["odds"]]
        .mean()
        .round(3)
    )
    chart = alt.Chart(means, width=145, height=130).mark_rect()
    chart = chart.encode(
        alt.X("region:O", sort=list(REGIONS), axis=alt.Axis(labelAngle=0)),
        alt.Y("layer:O", sort="descending", axis=alt.Axis(labelOverlap=True)),
        _color("odds", "ODDS", float(means["odds"].abs().quantile(0.97))),
        tooltip=list(means),
    )
    return chart.facet(
        row=alt.Row("family:N", title=None, sort=list(table["family"].unique())),
        column=alt.Column("kind:N", title=None),
    )


def similarity_map(table: pd.DataFrame) -> alt.Chart:
    order = list(table["first"].unique())
    chart = alt.Chart(table.round(2), width=420, height=380).mark_rect()
    across, down = (
        alt.X("second:N", sort=order, title=None),
        alt.Y("first:N", sort=order, title=None),
    )
    return chart.encode(across, down, _color("r", "correlation", 1), tooltip=list(table))


def compare_heads(table: pd.DataFrame) -> widgets.VBox:
    names = list(table["construction"].unique())
    menus = [widgets.Dropdown(options=names, value=name) for name in (names[0], names[-1])]
    odds, result = table.pivot_table("odds", ["layer", "head"], "construction"), widgets.Label()
    output = widgets.Output()

    def update(_: object = None) -> None:
        first, second = (menu.value for menu in menus)
        result.value = f"r = {odds[first].corr(odds[second]):.2f}"
        # Capturing with `with output:` can leave papermill waiting for ever.
        data = mime_bundle(head_maps(table, first, second, menus=False), picture=False)
        output.outputs = ({"output_type": "display_data", "data": data, "metadata": {}},)

    for menu in menus:
        menu.observe(update, "value")
    update()
    return widgets.VBox([widgets.HBox([*menus, result]), output])
