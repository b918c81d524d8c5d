"""The book's Sphinx extension: charts that work offline, verdicts, and banners on stale pages."""

from functools import cache
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.util.docutils import SphinxDirective

from gardenpath.book.columns import SHARED
from gardenpath.book.evidence import add_anchors
from gardenpath.book.front_page import VIEWS
from gardenpath.book.runs import find_runs
from gardenpath.book.scripts import chart_element, chart_script
from gardenpath.book.staleness import stale_runs
from gardenpath.book.terms import link_first_uses
from gardenpath.display.theme import MIME
from gardenpath.display.verdicts import html_table, markup
from gardenpath.runs.declarations import CHAPTERS

_stale, _runs = cache(stale_runs), cache(find_runs)


class ChartPlugin:
    mime_priority_overrides = (("html", MIME, 1),)

    @staticmethod
    def handle_mime(renderer: Any, data: Any, inline: bool) -> list[nodes.Element] | None:
        if data.mime_type != MIME:
            return None
        return [nodes.raw("", chart_element(data.content), format="html")]


class Verdicts(SphinxDirective):
    """`{verdicts} VIEW`, on a page directly under `book/`."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        self.env.note_reread()  # runs can be published without this page changing
        table = VIEWS[self.arguments[0]]
        return [nodes.raw("", table(find_runs(Path(self.env.srcdir))), format="html")]


class Tables(SphinxDirective):
    """`{tables}`: what each chapter writes."""

    def run(self) -> list[nodes.Node]:
        rows = [
            [markup(f"`{name}/{table}.csv`"), markup(about)]
            for name, chapter in CHAPTERS.items()
            for table, about in chapter.tables.items()
        ]
        return [nodes.raw("", html_table(["File", "Contents"], rows), format="html")]


class Columns(SphinxDirective):
    """`{columns}`: the columns that several chapters write."""

    def run(self) -> list[nodes.Node]:
        rows = [[markup(f"`{name}`"), markup(about)] for name, about in SHARED.items()]
        return [nodes.raw("", html_table(["Column", "Meaning"], rows), format="html")]


def _mark_stale(app: Any, doctree: nodes.document, page: str) -> None:
    stale, name = _stale(Path(app.srcdir)), page.removeprefix("book/runs/").removesuffix("/index")
    if name in stale:
        text = "This page is stale: code or data changed after it was run, so its results may differ now."
    elif stale and page == app.config.root_doc:
        text = (
            f"{len(stale)} of the runs behind this page are stale, so their results may differ now."
        )
    else:
        return
    banner = nodes.warning("", nodes.paragraph(text=text), classes=["gp-stale"])
    next(doctree.findall(nodes.section)).insert(1, banner)


def _anchor_claims(app: Any, doctree: nodes.document, page: str) -> None:
    for run in _runs(Path(app.srcdir)):
        if page == f"book/{run.page}":
            add_anchors(doctree, run)


def _drop_unused_thebe(app: Any, _page: str, _template: str, context: dict, _doctree: Any) -> None:
    """Jupyter Book declares Thebe's settings twice on every page, which is a script error."""
    if not app.config.html_theme_options.get("launch_buttons", {}).get("thebe"):
        scripts = context["script_files"]
        scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename}{s.attributes}".lower()]


def _write_script(app: Any) -> None:
    script = Path(app.outdir, "_static", "charts.js")
    script.parent.mkdir(parents=True, exist_ok=True)
    script.write_text(chart_script(), "utf-8")


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", _write_script)
    app.connect("doctree-resolved", _mark_stale)
    app.connect("doctree-resolved", _anchor_claims)
    app.connect("doctree-resolved", link_first_uses)
    app.connect("html-page-context", _drop_unused_thebe, priority=900)
    app.add_js_file("charts.js", loading_method="defer")
    app.add_directive("verdicts", Verdicts)
    app.add_directive("tables", Tables)
    app.add_directive("columns", Columns)
    return {"parallel_read_safe": True}
