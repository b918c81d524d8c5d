"""The book's Sphinx extension: offline charts, verdicts, links to terms and data, and stale banners."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.util.docutils import SphinxDirective
from sphinx.util.nodes import make_refnode

from gardenpath.book.downloads import SHARED
from gardenpath.book.front_page import VIEWS
from gardenpath.book.report import chart_element, chart_script
from gardenpath.book.runs import find_runs, main_runs, stale_runs
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.show.theme import MIME
from gardenpath.show.verdicts import html_table, markup

GLOSSARY = "book/glossary"
_DATA = re.compile(r'(class="gp-data" href=")([^"]+)')
_NOT_PROSE = (nodes.reference, nodes.literal, nodes.raw)


def _pattern(term: str) -> re.Pattern[str]:
    """The term or its plural."""
    forms = [term, f"{term}s", re.sub("y$", "ies", term)]
    either = "|".join(re.escape(form) for form in forms)
    return re.compile(rf"(?<![\w/-])({either})(?![\w/-])", 0 if term.isupper() else re.IGNORECASE)


def _is_prose(text: nodes.Text) -> bool:
    parent = text.parent
    while isinstance(parent, nodes.Inline) and not isinstance(parent, _NOT_PROSE):
        parent = parent.parent
    return type(parent) is nodes.paragraph


def link_first_uses(app: Any, doctree: nodes.document, page: str) -> None:
    if page == GLOSSARY:
        return
    anchors = {
        name: anchor
        for name, _, kind, home, anchor, _ in app.env.get_domain("std").get_objects()
        if (kind, home) == ("term", GLOSSARY) and len(name) > 1  # one letter would match too much
    }
    for term in sorted(anchors, key=len, reverse=True):  # "set of dictionaries" before "dictionary"
        pattern = _pattern(term)
        for text in filter(_is_prose, doctree.findall(nodes.Text)):
            if match := pattern.search(text):
                link = make_refnode(
                    app.builder, page, GLOSSARY, anchors[term], nodes.Text(match[0])
                )
                link["classes"].append("gp-term")
                before, after = nodes.Text(text[: match.start()]), nodes.Text(text[match.end() :])
                siblings = text.parent.children
                place = next(n for n, node in enumerate(siblings) if node is text)
                text.parent[place : place + 1] = [before, link, after]
                break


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
        text = "This page is stale: a method or an input changed after it was run, so its results may differ now."
    elif stale and page == app.config.root_doc:
        text = (
            f"{len(stale)} of the runs behind this page are stale, so their results may differ now."
        )
    else:
        return
    banner = nodes.warning("", nodes.paragraph(text=text), classes=["gp-stale"])
    next(doctree.findall(nodes.section)).insert(1, banner)


def _title_appendix(app: Any, doctree: nodes.document) -> None:
    """A chapter's other runs have its title, so each also names its model and items."""
    runs = _runs(Path(app.srcdir))
    for run in (run for run in runs if run not in main_runs(runs).values()):
        if app.env.docname == f"book/{run.page}":
            next(doctree.findall(nodes.title)).append(nodes.Text(f" ({run.about})"))


def _link_data(app: Any, doctree: nodes.document, page: str) -> None:
    """A caption links to a table beside its page, which Sphinx has moved to its downloads."""
    folder = "../" * page.count("/") + "_downloads/"
    links = doctree.findall(addnodes.download_reference)
    moved = {link["reftarget"]: folder + link["filename"] for link in links if "filename" in link}
    for raw in doctree.findall(nodes.raw):
        if "gp-data" in raw.astext():
            html = _DATA.sub(
                lambda found: found[1] + moved.get(found[2], "#downloads"), raw.astext()
            )
            raw[:] = [nodes.Text(html)]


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
    app.connect("doctree-read", _title_appendix, priority=400)  # before titles are collected
    app.connect("doctree-resolved", _link_data)
    app.connect("doctree-resolved", link_first_uses)
    app.connect("html-page-context", _drop_unused_thebe, priority=900)
    app.add_js_file("charts.js", loading_method="defer")
    app.add_directive("verdicts", Verdicts)
    app.add_directive("tables", Tables)
    app.add_directive("columns", Columns)
    return {"parallel_read_safe": True}
