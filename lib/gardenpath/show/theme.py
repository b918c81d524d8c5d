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
PALETTE = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK, "#6A3D9A")
_FIXED = {
    **dict.fromkeys(["GP", "p(GP)", "GP-only verb", "pro-GP", "garden path"], GP),
    **dict.fromkeys(["non-GP", "p(non-GP)", "non-GP-only verb", "pro-non-GP"], NON_GP),
    **dict.fromkeys(["neither", "random", "paper's random", "chance", "error", "control"], GREY),
    **dict.fromkeys(["none", "ambiguous verb", "ambiguous", "whole model"], INK),
    "targeted": PALETTE[0],
    "permuted": PALETTE[1],
}


def colors(names: Iterable[str]) -> alt.Scale:
    """A reading always has its own colour, and nothing else takes it."""
    domain = list(dict.fromkeys(names))
    free = [color for color in PALETTE if color not in {_FIXED.get(name) for name in domain}]
    spare = iter(free * len(domain))
    return alt.Scale(domain=domain, range=[_FIXED.get(name) or next(spare) for name in domain])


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


def _address_space_is_capped() -> bool:
    """As by `ulimit -v`. The renderer reserves far more than it uses, and would abort the run."""
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def mime_bundle(chart: alt.TopLevelMixin, picture: bool = True) -> dict[str, Any]:
    """The live chart, and a picture for viewers that cannot draw it."""
    with alt.data_transformers.enable("default", max_rows=None):
        spec = chart.to_dict(validate=False)
    bundle = {MIME: spec, "text/plain": spec.get("description", "A chart")}
    if picture and not _address_space_is_capped():
        bundle["image/png"] = base64.b64encode(vl_convert.vegalite_to_png(spec)).decode()
    return bundle
