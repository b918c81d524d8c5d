"""A circuit's diagram and graph, and the summaries of its faithfulness."""

import json
from collections.abc import Mapping

import altair as alt
import ipywidgets as widgets
import pandas as pd

from gardenpath.circuits.attribution import ERROR, NODE
from gardenpath.circuits.edges import node_names
from gardenpath.circuits.faithfulness import AT_THRESHOLD
from gardenpath.data.contrasts import LEXICAL, SYNTACTIC, is_own_label, is_telling, title
from gardenpath.data.pairs import SIDES, are_pairs
from gardenpath.data.roles import has_own_roles, roles_in_order, words_by_role
from gardenpath.data.stimuli import load_stimuli
from gardenpath.show.theme import GP, GREY, NON_GP
from gardenpath.sites import layer_of, site_order
from gardenpath.stats.intervals import summarize

MOST_EDGES = 1_200
_SHOWN = 3  # labels in a cell of the diagram


def _leans(items: pd.DataFrame) -> list[str]:
    """What a negative effect means, and a positive one."""
    return (
        ["carries the contrast", "works against it"]
        if are_pairs(items)
        else ["pro-GP", "pro-non-GP"]
    )


def _lean(effect: pd.Series, items: pd.DataFrame) -> pd.Series:
    return (effect < 0).map(dict(zip((True, False), _leans(items), strict=True)))


def _lean_color(items: pd.DataFrame) -> alt.Color:
    return alt.Color(
        "lean:N", scale=alt.Scale(domain=_leans(items), range=[GP, NON_GP]), title=None
    )


def strongest_in_each_cell(circuit: pd.DataFrame) -> pd.DataFrame:
    """The nodes of the features that a diagram has room for, whatever their labels."""
    nodes = circuit[circuit["feature"] != ERROR]
    shown = nodes.groupby([nodes["site"].map(layer_of), "role"]).head(_SHOWN)
    return nodes.merge(shown[["site", "feature"]].drop_duplicates())


def named_by_cards(nodes: pd.DataFrame, cards: pd.DataFrame) -> pd.DataFrame:
    """A feature whose label says little is named by its top token and the one that it promotes."""
    own = nodes.merge(cards[["site", "feature", "word", "promotes"]])
    promoted = own["promotes"].str.extract("^“(.*?)”", expand=False).fillna("")
    name = (own["word"].str[:9] + " → " + promoted.str[:9]).str.removesuffix(" → ")
    by_side = own["label"].isin([f"{side} feature" for side in SIDES.values()])
    says_much = own["label"].map(is_telling).astype(bool) & ~by_side
    return own.assign(label=own["label"].where(says_much, name.replace("", "no example")))


def drawable(circuit: pd.DataFrame) -> pd.DataFrame:
    """The nodes whose label says something."""
    own = circuit["label"].map(is_own_label).astype(bool)
    return circuit[circuit["label"].isin([*LEXICAL, *SYNTACTIC]) | own]


def _roles(circuit: pd.DataFrame, items: pd.DataFrame) -> list[str]:
    return [role for role in roles_in_order(items) if role in set(circuit["role"])]


def _example(items: pd.DataFrame, condition: str) -> dict[str, str]:
    """A word for each role: from a built-in item if one fits, since others' may not be printed."""
    known = items if has_own_roles(items) else pd.concat([load_stimuli(), items])
    item = known[known["condition"] == condition].iloc[0]
    return words_by_role(item["text"], item["roles"])


def diagram(circuit: pd.DataFrame, condition: str, items: pd.DataFrame) -> alt.LayerChart:
    """Role by layer; one box per label, coloured by the sign of its summed effect."""
    example = _example(items, condition)
    named = drawable(circuit)
    named = named.assign(layer=named["site"].map(layer_of), name=node_names(named))
    boxes = named.groupby(["layer", "role", "label"], as_index=False).agg(
        features=("effect", "size"),
        effect=("effect", "sum"),
        strongest=("name", "first"),
        evidence=("evidence", "first"),
    )
    boxes = (
        boxes.sort_values("effect", key=abs, ascending=False)
        .groupby(["layer", "role"])
        .head(_SHOWN)
    )
    roles, layers = _roles(boxes, items), sorted(boxes["layer"].unique())
    # Each layer is as tall as its fullest cell.
    slot = boxes.groupby(["layer", "role"]).cumcount()
    heights = slot.groupby(boxes["layer"]).max() + 1.5
    tops = heights.cumsum()
    boxes = boxes.assign(
        x=boxes["role"].map(roles.index),
        y=boxes["layer"].map(tops) - slot - 0.75,
        text=boxes["label"].str.replace(" detector", "")
        + (" ×" + boxes["features"].astype("str")).replace(" ×1", ""),
        lean=_lean(boxes["effect"], items),
        size=boxes["effect"].abs(),
    ).round(2)
    x_scale, y_scale = (
        alt.Scale(domain=[-0.9, len(roles) - 0.5], nice=False),
        alt.Scale(domain=[-2, heights.sum()], nice=False),
    )

    def at(x: str, y: str) -> tuple[alt.X, alt.Y]:
        return alt.X(f"{x}:Q", scale=x_scale, axis=None), alt.Y(f"{y}:Q", scale=y_scale, axis=None)

    tooltip = ["label", "features", "effect", "strongest", "evidence"]
    base = alt.Chart(
        boxes.eval("left = x - 0.48\nright = x + 0.48\nlow = y - 0.45\nhigh = y + 0.45")
    )
    rectangles = base.mark_rect(cornerRadius=4).encode(
        *at("left", "low"),
        x2="right",
        y2="high",
        color=_lean_color(items),
        opacity=alt.Opacity("size:Q", scale=alt.Scale(type="sqrt", range=[0.1, 0.7]), legend=None),
        tooltip=tooltip,
    )
    texts = base.mark_text(fontSize=11).encode(*at("x", "y"), text="text", tooltip=tooltip)
    margin = [
        (-0.72, tops[n] - heights[n] / 2, f"layer {n}" if n >= 0 else "embed") for n in layers
    ]
    margin += [(n, -0.6, role.replace("_", " ")) for n, role in enumerate(roles)]
    margin += [(n, -1.5, f"“{example[role]}”") for n, role in enumerate(roles) if role in example]
    captions = alt.Chart(pd.DataFrame(margin, columns=["x", "y", "text"]))
    rules = alt.Chart(pd.DataFrame({"y": [0, *tops]})).mark_rule(color="#DDDDDD")
    drawn = [
        rules.encode(at("x", "y")[1]),
        rectangles,
        texts,
        captions.mark_text(fontWeight="bold").encode(*at("x", "y"), text="text"),
    ]
    return alt.LayerChart(
        layer=drawn,
        width=min(700, 45 + 112 * len(roles)),
        height=int(19 * (heights.sum() + 2)),
        title=title(condition),
    )


def graph(
    circuit: pd.DataFrame,
    edges: pd.DataFrame,
    condition: str,
    threshold: float,
    items: pd.DataFrame,
) -> alt.LayerChart:
    """Every node and the strongest edges, with a slider that hides the weaker nodes."""
    sites, roles = sorted(circuit["site"].unique(), key=site_order), _roles(circuit, items)
    cell = circuit.groupby(["site", "role"])["effect"]
    offset = (cell.rank(method="first") - 0.5) / cell.transform("size") - 0.5
    nodes = circuit[["site", "label", "effect"]].assign(
        name=node_names(circuit),
        x=circuit["role"].map(roles.index) + 0.85 * offset,
        size=circuit["effect"].abs(),
        lean=_lean(circuit["effect"], items),
        kind=(circuit["label"] == "error").map({True: "error", False: "feature"}),
    )
    ends = nodes.set_index("name")[["x", "site", "size"]]
    lines = edges.join(ends, "source", how="inner").join(
        ends.add_suffix("2"), "target", how="inner"
    )
    lines = lines.sort_values("weight", key=abs).tail(MOST_EDGES)
    lines = lines.assign(size=lines[["size", "size2"]].min(axis=1), strength=lines["weight"].abs())
    largest = round(max([threshold, *nodes["size"].nlargest(5)[-1:]]) + 0.01, 2)
    slider = alt.binding_range(min=threshold, max=largest, step=0.01, name="Node threshold ")
    cut = alt.param("cut", value=round(min(3 * threshold, largest), 2), bind=slider)
    axis = alt.Axis(
        values=list(range(len(roles))),
        tickCount=len(roles),
        labelExpr=f"{json.dumps([role.replace('_', ' ') for role in roles])}[datum.value]",
        grid=False,
        labelFlush=False,
    )
    x = alt.X(
        "x:Q", title="word", axis=axis, scale=alt.Scale(domain=[-0.5, len(roles) - 0.5], nice=False)
    )
    y = alt.Y("site:N", scale=alt.Scale(domain=sites[::-1]), title="site")
    links = alt.Chart(lines[["x", "site", "x2", "site2", "size", "weight", "strength"]].round(3))
    links = links.mark_rule(color=GREY).encode(
        x,
        y,
        x2="x2",
        y2="site2",
        stroke=alt.condition(alt.datum.weight < 0, alt.value(GP), alt.value(NON_GP)),
        opacity=alt.Opacity(
            "strength:Q", scale=alt.Scale(type="sqrt", range=[0.12, 0.9]), legend=None
        ),
    )
    points = alt.Chart(nodes.round(3)).mark_point(filled=True, opacity=0.9)
    points = points.encode(
        x,
        y,
        color=_lean_color(items),
        size=alt.Size("size:Q", scale=alt.Scale(range=[12, 260]), legend=None),
        shape=alt.Shape(
            "kind:N",
            scale=alt.Scale(domain=["feature", "error"], range=["circle", "triangle"]),
            title=None,
        ),
        tooltip=["name", "label", "effect"],
    )
    shown = [layer.transform_filter(alt.datum.size >= cut) for layer in (links, points)]
    size = {"width": 620, "height": max(20 * len(sites), 60), "title": title(condition)}
    return alt.layer(*shown).add_params(cut).properties(**size)  # type: ignore[return-value]


def f_by_size(curves: pd.DataFrame) -> pd.DataFrame:
    """The ratio of means, which one item's near-zero denominator cannot upset."""
    sized = curves[curves["size"] != AT_THRESHOLD]
    return summarize(sized, "gain", ["condition", "kept", "size"], over="span")


def m_by_size(curves: pd.DataFrame) -> pd.DataFrame:
    """m itself, beside the whole model's."""
    sized = curves[curves["size"] != AT_THRESHOLD]
    whole = sized.assign(kept="whole model", m=sized["m_model"])
    return summarize(pd.concat([sized, whole]), "m", ["condition", "kept", "size"])


def node_browser(circuits: Mapping[str, pd.DataFrame]) -> widgets.VBox:
    condition = widgets.Dropdown(options=list(circuits), description="Condition")
    label = widgets.Dropdown(description="Label")
    result = widgets.HTML()

    def list_labels(_: object = None) -> None:
        label.options = list(circuits[condition.value]["label"].unique())
        label.value = next(iter(label.options), None)
        update()

    def update(_: object = None) -> None:
        nodes = circuits[condition.value]
        nodes = nodes.loc[
            nodes["label"] == label.value, ["site", "role", "feature", "effect", "evidence"]
        ]
        result.value = nodes.head(12).round(2).to_html(index=False, border=0)

    condition.observe(list_labels, "value")
    label.observe(update, "value")
    list_labels()
    return widgets.VBox([condition, label, result])


def circuit_sizes(
    circuit: pd.DataFrame, condition: str, authors: pd.DataFrame | None, kinds: bool = True
) -> dict[str, int]:
    found = circuit[circuit["feature"] != ERROR]
    sizes = {
        "feature nodes": len(found),
        "distinct features": len(found.drop_duplicates(["site", "feature"])),
        "error nodes": len(circuit) - len(found),
    }
    if kinds:
        sizes["lexical"] = found["label"].isin(LEXICAL).sum()
        sizes["syntactic"] = found["label"].isin(SYNTACTIC).sum()
    if authors is not None:
        theirs = authors.loc[authors["condition"] == condition, NODE].drop_duplicates()
        sizes["also in the authors' files"] = len(found.merge(theirs))
    return sizes
