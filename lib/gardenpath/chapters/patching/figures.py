"""Maps of the share of the gap, and the tables beside them."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from gardenpath.chapters.patching.claims import DAS
from gardenpath.claims.carriers import EARLY, head_name, of_kind, percent, share, shares
from gardenpath.data.contrasts import title
from gardenpath.data.pairs import SIDES
from gardenpath.data.roles import words_by_role
from gardenpath.data.stimuli import version
from gardenpath.runs.run import Run
from gardenpath.show.charts import lines
from gardenpath.show.theme import INK
from gardenpath.sites import kind_of, layer_of, unit_of
from gardenpath.stats.intervals import summarize

SHARE = "share of the gap"
_KINDS = {"embed": "residual stream", "resid": "residual stream", "attn": "attention", "mlp": "MLP"}
_WIDTH = 500


def _cells(patches: pd.DataFrame, column: str = "moved") -> pd.DataFrame:
    cells = shares(patches, ["site", "role", "exact"], column).rename("share").reset_index()
    return cells.assign(layer=cells["site"].map(layer_of)).round(3)


def _maps(
    cells: pd.DataFrame, x: alt.X, heading: str, columns: int, reach: float
) -> alt.FacetChart:
    """A heat map of layer against x for each `panel`, with a dot on every estimated cell."""
    layers = sorted(set(cells["layer"].tolist()), reverse=True)
    y = alt.Y("layer:O", sort=layers, axis=alt.Axis(labelOverlap=True, ticks=False))
    scale = alt.Scale(scheme="purpleorange", domain=[-reach, reach], clamp=True)
    color = alt.Color("share:Q", scale=scale, title=SHARE, legend=alt.Legend(orient="right"))
    base = alt.Chart().encode(x, y, tooltip=["site:N", "role:N", "share:Q", "exact:N"])
    dots = base.mark_circle(size=4, color=INK, opacity=0.45).transform_filter("!datum.exact")
    drawn = alt.layer(base.mark_rect().encode(color), dots, data=cells).properties(
        width=min(_WIDTH // columns - 20, 220), height=min(max(13 * len(layers), 110), 280)
    )
    header = alt.Header(labelFontSize=12, labelPadding=4)
    panel = alt.Facet("panel:N", sort=list(cells["panel"].unique()), title=None, header=header)
    return drawn.facet(panel, columns=columns, spacing=12, title=heading)


def _roles(order: list[str]) -> alt.X:
    return alt.X("role:N", sort=order, title=None, axis=alt.Axis(labelAngle=-40, ticks=False))


def _in_order(patches: pd.DataFrame, order: list[str]) -> pd.DataFrame:
    return patches.sort_values("role", key=lambda roles: roles.map(order.index), kind="stable")


def layer_maps(patches: pd.DataFrame, condition: str, order: list[str]) -> alt.FacetChart:
    cells = _cells(of_kind(patches[patches["condition"] == condition], *_KINDS))
    cells["panel"] = cells["site"].map(kind_of).map(_KINDS)
    return _maps(cells, _roles(order), title(condition), 3, 1)


def _sides(run: Run) -> list[str]:
    """What the user calls an item's two versions."""
    usual = (
        list(SIDES.values())
        if "pairs" in run.design
        else ["GP-only version", "non-GP-only version"]
    )
    return run.facts.get("sides", usual)


def direction_maps(
    run: Run, patches: pd.DataFrame, condition: str, order: list[str]
) -> alt.FacetChart:
    stream = of_kind(patches[patches["condition"] == condition], "embed", "resid")
    directions = zip(("moved_first", "moved_second"), _sides(run), strict=True)
    cells = pd.concat(_cells(stream, c).assign(panel=f"into {side}") for c, side in directions)
    return _maps(cells, _roles(order), title(condition), 2, 1)


def head_maps(patches: pd.DataFrame, condition: str, order: list[str]) -> alt.FacetChart:
    """A panel for each role at which any head differs between the versions."""
    cells = _in_order(_cells(of_kind(patches[patches["condition"] == condition], "head")), order)
    cells = cells[cells["role"].isin(cells.loc[cells["share"] != 0, "role"])]
    cells = cells.assign(panel=cells["role"], head=cells["site"].map(unit_of))
    x = alt.X("head:O", axis=alt.Axis(labelAngle=0, labelOverlap=True, ticks=False))
    reach = float(cells["share"].abs().max()) if len(cells) else 1
    return _maps(cells, x, title(condition), 3 if cells["role"].nunique() == 3 else 2, reach)


def stream_chart(patches: pd.DataFrame) -> alt.ConcatChart:
    """The cells of the residual stream that were patched, at the roles that carry anything."""
    stream = of_kind(patches[patches["exact"]], "embed", "resid")
    moves = stream["moved"].ne(0).groupby([stream["condition"], stream["role"]]).transform("any")
    stream = stream[moves].assign(layer=lambda rows: rows["site"].map(layer_of))
    summary = summarize(stream, "moved", ["condition", "role", "layer"], over="gap")
    return lines(summary, "layer", "role", SHARE, y_domain=(-0.25, 1.25))


def head_table(
    patches: pd.DataFrame, attention: pd.DataFrame, roles: Mapping[str, str]
) -> pd.DataFrame:
    rows = []
    for (condition, site), own in attention.groupby(["condition", "site"], sort=False):
        cell = (patches["condition"] == condition) & (patches["site"] == site)
        carried = share(patches[cell & (patches["role"] == roles[str(condition)])])
        weights = own.groupby("role")["attention"].mean().nlargest(3)
        read = ", ".join(f"{role} {weight:.0%}" for role, weight in weights.items())
        rows.append((condition, head_name(str(site)), percent(carried), read))
    return pd.DataFrame(rows, columns=["condition", "layer.head", SHARE, "attends to"])


def _with_bars(chart: alt.ConcatChart) -> alt.ConcatChart:
    """A series of one point has no band, so each interval is drawn as a bar as well."""
    for panel in chart.concat:
        panel.layer.append(panel.layer[-1].mark_rule())
    return chart


def sets_chart(sets: pd.DataFrame, kind: str) -> alt.ConcatChart:
    summary = summarize(sets[sets["kind"] == kind], "moved", ["condition", "choice", "size"], "gap")
    summary = summary.sort_values("choice", key=lambda choice: choice == EARLY, kind="stable")
    axis = f"number of {kind}s"
    return _with_bars(
        lines(summary.rename(columns={"size": axis}), axis, "choice", SHARE, x_type="log")
    )


def neuron_table(strongest: pd.DataFrame, contexts: pd.DataFrame) -> pd.DataFrame:
    texts = contexts.groupby(["site", "end"])["text"].agg(" · ".join).unstack()
    return strongest.join(texts, "site").rename(columns={"site": "neuron"})


def directions_chart(directions: pd.DataFrame) -> alt.ConcatChart:
    """Halves may choose different layers for DAS, which is drawn once, at their mean."""
    layers = directions["site"].map(layer_of)
    middle = layers.groupby([directions["condition"], directions["method"]]).transform("mean")
    rows = directions.assign(layer=layers.where(directions["method"] != DAS, middle))
    summary = summarize(rows, "moved", ["condition", "method", "layer"], over="gap")
    return _with_bars(lines(summary, "layer", "method", SHARE))


def examples(run: Run, items: pd.DataFrame) -> pd.DataFrame:
    firsts = items.drop_duplicates("condition")
    table = firsts[["condition"]].copy()
    for name, heading in zip(SIDES, _sides(run), strict=True):
        own = version(firsts, name)
        table[heading] = [
            " ".join(f"{words} ({role})" for role, words in words_by_role(text, roles).items())
            for text, roles in zip(own["text"], own["roles"], strict=True)
        ]
    return table.assign(
        continuations=[" / ".join(map(str.strip, c)) for c in firsts["continuations"]]
    )
