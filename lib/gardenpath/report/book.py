"""The book's Sphinx extension: charts that work offline, and verdicts gathered from the runs."""

import json
from html import escape
from pathlib import Path
from typing import Any

import vl_convert
from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from gardenpath.report.charts.theme import MIME
from gardenpath.report.front_page import VIEWS
from gardenpath.report.published_runs import find_runs

_DRAW = """addEventListener("DOMContentLoaded", () =>
  document.querySelectorAll("[data-chart]").forEach(element =>
    vegaEmbed(element, JSON.parse(element.dataset.chart), {renderer: "svg", actions: false})));"""


class ChartPlugin:
    mime_priority_overrides = (("html", MIME, 1),)

    @staticmethod
    def handle_mime(renderer: Any, data: Any, inline: bool) -> list[nodes.Element] | None:
        if data.mime_type != MIME:
            return None
        spec = escape(json.dumps(data.content, separators=(",", ":")))
        return [nodes.raw("", f'<div class="gp-chart" data-chart="{spec}"></div>', format="html")]


class Verdicts(SphinxDirective):
    """`{verdicts} VIEW`, on a page directly under `book/`."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        self.env.note_reread()  # runs can be published without this page changing
        table = VIEWS[self.arguments[0]]
        return [nodes.raw("", table(find_runs(Path(self.env.srcdir))), format="html")]


def _write_script(app: Any) -> None:
    script = Path(app.outdir, "_static", "charts.js")
    script.parent.mkdir(parents=True, exist_ok=True)
    bundle = vl_convert.javascript_bundle(vl_version="6.4")  # type: ignore[call-arg]
    script.write_text("(()=>{" + bundle + "\n})();" + _DRAW, "utf-8")


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", _write_script)
    app.add_js_file("charts.js", loading_method="defer")
    app.add_directive("verdicts", Verdicts)
    return {"parallel_read_safe": True}
