"""A chart at the width of a journal's column, which is also that of a phone, and its files."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

import vl_convert

from gardenpath.show.theme import can_draw

Spec = dict[str, Any]
COLUMN, BOTH_COLUMNS = 234, 486  # points: 3.25 and 6.75 inches
_PIXELS = 340  # of a chart in a column, which makes its smallest text 7.6 points
_PLOT, _BESIDE_NAMES, _HEAT_MAP = 265, 190, 250  # what each kind of y axis leaves of that
_NAME, _TITLE = 20, 42  # characters in a line
_WIDE_LEGEND = ("orient", "columns")
_SIZE = re.compile(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"')
# Vega draws a list of texts as lines.
_WRAPPED = (
    rf"split(trim(replace(datum.label, regexp('(.{{1,{_NAME}}})( +|$)', 'g'), '$1\n')), '\n')"
)


def _layers(view: Spec) -> Iterator[Spec]:
    yield view
    for layer in view.get("layer", []):
        yield from _layers(layer)


def _channels(view: Spec, name: str) -> list[Spec]:
    return [each["encoding"][name] for each in _layers(view) if name in each.get("encoding", {})]


def _marks(view: Spec) -> set[str]:
    marks = (layer["mark"] for layer in _layers(view) if "mark" in layer)
    return {mark if isinstance(mark, str) else mark["type"] for mark in marks}


def _wrap_title(holder: Spec, width: int = _TITLE) -> None:
    if isinstance(title := holder.get("title"), str) and len(title) > width:
        holder["title"] = textwrap.wrap(title, width)


def _narrow_plot(view: Spec) -> None:
    """Text that is drawn inside a plot would collide, so such a plot keeps its width."""
    _wrap_title(view)
    if _channels(view, "text"):
        return
    rows = [y for y in _channels(view, "y") if y.get("type") == "nominal"]
    for y in rows:
        if (axis := y.setdefault("axis", {})) is not None:
            axis |= {"labels": True, "labelExpr": axis.get("labelExpr", _WRAPPED)}
            axis |= {"labelLineHeight": 11, "labelBaseline": "middle"}
            axis["labelOffset"] = {"expr": f"-5.5 * (length({_WRAPPED}) - 1)"}
    for x in _channels(view, "x"):
        _wrap_title(x, 34)
        if "labelExpr" in (x.get("axis") or {}):  # names, none of which may be left out
            x["axis"] |= {"labelAngle": -40, "labelOverlap": False}
    for y in _channels(view, "y"):
        _wrap_title(y, 34)
    for color in _channels(view, "color"):
        if color.get("legend"):
            color["legend"] = {k: v for k, v in color["legend"].items() if k not in _WIDE_LEGEND}
    view["width"] = _BESIDE_NAMES if rows else _HEAT_MAP if "rect" in _marks(view) else _PLOT


def _narrow(view: Spec) -> None:
    if "hconcat" in view:
        view["vconcat"] = view.pop("hconcat")
    if "concat" in view:  # each panel now needs the title that only the first had
        view["columns"] = 1
        ys = [y for panel in view["concat"] for y in _channels(panel, "y")]
        title = next((y["title"] for y in ys if y.get("title")), None)
        for y in ys:
            y["title"] = y.get("title", title) or title
    if "facet" in view and "field" in view["facet"]:
        view["columns"] = 1
    elif "facet" in view:  # a grid of rows and columns cannot be stacked
        return
    inner = [*view.get("concat", []), *view.get("vconcat", []), *filter(None, [view.get("spec")])]
    for each in inner:
        _narrow(each)
    if not inner:
        _narrow_plot(view)


def in_a_column(spec: Spec) -> Spec:
    """The same chart with its panels one under another, and its long names on several lines."""
    spec = deepcopy(spec)
    _narrow(spec)
    config = spec.setdefault("config", {})
    stacked = {"direction": "vertical"}
    config["legend"] = (
        config.get("legend", {}) | stacked | {"layout": stacked, "gradientLength": 60}
    )
    config["aria"] = False  # a description of every mark would double the file
    return spec


def as_svg(spec: Spec) -> str:
    return _sized(vl_convert.vegalite_to_svg(spec), "pt")


def _sized(svg: str, unit: str) -> str:
    """Exactly one column wide, or two if one would make its text too small."""

    def size(found: re.Match[str]) -> str:
        width, height = float(found[1]), float(found[2])
        points = COLUMN if width < 1.25 * _PIXELS else BOTH_COLUMNS
        shown = max(width, _PIXELS * points / COLUMN)
        frame = f'viewBox="{(width - shown) / 2:g} 0 {shown:g} {height:g}"'
        return f'width="{points}{unit}" height="{height * points / shown:.1f}{unit}" {frame}'

    return _SIZE.sub(size, svg, 1)


def figure_files(specs: Sequence[Spec]) -> dict[str, bytes]:
    """By name, each chart's Vega-Lite spec, SVG and PDF, numbered as on its page."""
    files = {}
    for number, spec in enumerate(map(in_a_column, specs), 1):
        name = f"figures/figure-{number}"
        files[f"{name}.vl.json"] = json.dumps(spec, indent=1, ensure_ascii=False).encode()
        if can_draw():
            svg = vl_convert.vegalite_to_svg(spec)
            files[f"{name}.svg"] = _sized(svg, "pt").encode()
            files[f"{name}.pdf"] = vl_convert.svg_to_pdf(_sized(svg, ""))  # a pixel becomes a point
    return files
