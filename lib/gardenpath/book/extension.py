"""The book's Sphinx extension: offline charts, verdicts, glossary links and stale banners."""

import re
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.util.docutils import SphinxDirective
from sphinx.util.nodes import make_refnode

from gardenpath.book.downloads import SHARED
from gardenpath.book.front_page import VIEWS
from gardenpath.book.report import chart_element, chart_script
from gardenpath.book.runs import BookRun, find_runs, stale_runs
from gardenpath.claims.terms import Terms
from gardenpath.runs.declarations import CHAPTERS, CLAIMS, OWN
from gardenpath.show.theme import MIME
from gardenpath.show.verdicts import badge, claim_title, html_table, markup

GLOSSARY = "book/glossary"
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


_VERDICTS = "Verdicts"  # the section for a claim whose own the page lacks


def _shows_results(node: nodes.Node) -> bool:
    if isinstance(node, nodes.section):
        return False
    raws = (raw.astext() for raw in node.findall(nodes.raw))
    return any('class="gp-chart"' in html or 'class="gp-table"' in html for html in raws)


def _line(run: BookRun, claim: str) -> str:
    title = claim_title(claim, Terms.of(run.run))
    verdict = badge(run.verdict(claim))
    return f'<li id="claim-{escape(claim)}">{verdict} {escape(title)}</li>'


def add_anchors(doctree: nodes.document, run: BookRun) -> None:
    sections = {section[0].astext(): section for section in doctree.findall(nodes.section)}
    declared = CHAPTERS[run.notebook].evidence
    homes = {name: title for title in declared if title in sections for name in declared[title]}
    judged = [name for name in (*CLAIMS, OWN) if name in run.claims]
    for title, section in sections.items():
        if own := [name for name in judged if homes.get(name, _VERDICTS) == title]:
            html = f'<ul class="gp-evidence">{"".join(_line(run, name) for name in own)}</ul>'
            cells = (n for n, node in enumerate(section.children) if _shows_results(node))
            section.insert(next(cells, 1), nodes.raw("", html, format="html"))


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
