"""One colour-blind-safe theme, and a way of showing charts that needs no network."""

import base64
import sys
from collections.abc import Iterable
from typing import Any

import altair as alt
import vl_convert

# JupyterLab knows Vega-Lite up to version 5, so charts keep to its features.
MIME = "application/vnd.vegalite.v5+json"
GP, NON_GP, GREY, INK = "#D55E00", "#0072B2", "#8A8A8A", "#222222"
PALETTE: tuple[str, ...] = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK, "#6A3D9A")
# Paul Tol's, for a design with more cells.
PALETTE += ("#882255", "#999933", "#332288", "#44AA99", "#CC6677", "#117733", "#DDCC77", "#663333")
_FIXED = {
    **dict.fromkeys(["GP", "p(GP)", "GP-only verb", "pro-GP", "garden path"], GP),
    **dict.fromkeys(["non-GP", "p(non-GP)", "non-GP-only verb", "pro-non-GP"], NON_GP),
    **dict.fromkeys(["neither", "random", "chance", "error", "control", "not reliable"], GREY),
    **dict.fromkeys(["none", "ambiguous verb", "ambiguous", "whole model"], INK),
    "paper's random": "#B0B0B0",
    "targeted": PALETTE[0],
    "permuted": PALETTE[1],
}
_CONTROL_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}
_CONTROL_PICTURES |= dict.fromkeys([0xFFFE, 0xFFFF], 0xFFFD)


def colors(names: Iterable[str]) -> alt.Scale:
    """No two names share a colour. A reading always has its own, and nothing else takes it."""
    domain = list(dict.fromkeys(names))
    owners = {_FIXED[name]: name for name in reversed(domain) if name in _FIXED}
    fixed = {name: color for color, name in owners.items()}
    hues = (f"hsl({360 * n / len(domain):.1f}, 60%, 45%)" for n in range(len(domain)))
    spare = (color for color in (*PALETTE, *hues) if color not in owners)
    return alt.Scale(domain=domain, range=[fixed.get(name) or next(spare) for name in domain])


@alt.theme.register("gardenpath", enable=True)
def _theme() -> alt.theme.ThemeConfig:
    labels: Any = {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal"}
    labels |= {
        "labelColor": INK,
        "titleColor": INK,
    }  # JupyterLab's dark theme would make them white
    return {
        "config": {
            "background": "white",
            "font": "sans-serif",
            "view": {"stroke": None},
            "title": {"fontSize": 13, "color": INK},
            "axis": {"gridColor": "#EEEEEE", "labelLimit": 220, **labels},
            "axisQuantitative": {"labelSeparation": 4},
            "axisXQuantitative": {"tickCount": 5},
            "legend": {"orient": "top", "labelLimit": 260, **labels},
        }
    }


def can_draw() -> bool:
    """Not under `ulimit -v`: the renderer reserves far more than it uses, and would abort the run."""
    if sys.platform == "win32":
        return True
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY


def spec_of(chart: alt.TopLevelMixin) -> dict[str, Any]:
    with alt.data_transformers.enable("default", max_rows=None):
        return _drawable(chart.to_dict(validate=False))


def _drawable(spec: Any) -> Any:
    """SVG cannot hold control characters, which tokens and sheets may. One aborts the renderer."""
    if isinstance(spec, dict):
        return {_drawable(key): _drawable(value) for key, value in spec.items()}
    if isinstance(spec, list):
        return [_drawable(each) for each in spec]
    return spec.translate(_CONTROL_PICTURES) if isinstance(spec, str) else spec


def mime_bundle(chart: alt.TopLevelMixin | dict[str, Any], picture: bool = True) -> dict[str, Any]:
    """The live chart, and a picture for viewers that cannot draw it."""
    spec = chart if isinstance(chart, dict) else spec_of(chart)
    bundle = {MIME: spec, "text/plain": spec.get("description", "A chart")}
    if picture and can_draw():
        bundle["image/png"] = base64.b64encode(vl_convert.vegalite_to_png(spec)).decode()
    return bundle
