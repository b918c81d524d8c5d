"""What a chapter shows: sentences, tables and captioned charts, between its finding at the top
and its verdicts at the end. Text stays text."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd
from IPython.display import DisplayHandle, display
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from gardenpath.claims.parts import Part, claims_table
from gardenpath.claims.terms import BOOK_TERMS, Terms
from gardenpath.claims.wording import finding, literal, named
from gardenpath.data.cautions import InputWarning
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.show.figures import figure_files
from gardenpath.show.theme import MIME, mime_bundle, spec_of
from gardenpath.show.verdicts import evidence_html, markup
from gardenpath.show.words import cards_html, example_html

_HEADINGS = {"p_gp": "p(GP)", "p_non_gp": "p(non-GP)", "delta_p": "Δp"}
_SOURCES = (
    "stimuli",
    "dictionaries",
    "corpus",
    "labels",
    "rules",
    "treebank",
    "questions",
    "probes",
)
_SMOKE = "This is a smoke run: it tests the code, and its numbers mean nothing."


@dataclass
class _Current:
    """The page that is being written."""

    run: Run | None = None
    shown: list[dict[str, Any]] = field(default_factory=list)  # so far, for its run to keep
    places: list["_Place"] = field(default_factory=list)  # that wait for claims' evidence

    @property
    def terms(self) -> Terms:
        return Terms.of(self.run) if self.run else BOOK_TERMS


class _Place(NamedTuple):
    claims: tuple[str, ...]
    shown: dict[str, Any]
    handle: DisplayHandle | None


_PAGE = _Current()


def _show(bundle: dict[str, Any]) -> None:
    _PAGE.shown.append({kind: content for kind, content in bundle.items() if kind != "image/png"})
    display(bundle, raw=True)


def html_bundle(content: str, plain: str) -> dict[str, str]:
    # The class stops MathJax from reading a user's dollar signs as mathematics.
    return {"text/html": f'<div class="tex2jax_ignore">{content}</div>', "text/plain": plain}


def _worded(text: str) -> str:
    return markup(_PAGE.terms.text(text, literal))


def _beside_the_paper(caption: str, paper: str) -> str:
    """A remark such as "The paper's Figure 4." means nothing for a user's own stimuli."""
    return caption if _PAGE.terms.own else f"{paper} {caption}".strip()


def say(*paragraphs: str) -> None:
    content = "".join(f"<p>{_worded(text)}</p>" for text in paragraphs if text)
    _show(html_bundle(content, "\n".join(paragraphs)))


def html(content: str) -> None:
    """For HTML that has already escaped its text."""
    _show(html_bundle(content, "An interactive view"))


def source(function: Callable) -> None:
    """A step that several chapters share, as the very code that they all run."""
    code = inspect.getsource(function)
    _show(html_bundle(highlight(code, PythonLexer(), HtmlFormatter()), code))


def table(rows: pd.DataFrame, caption: str, digits: int = 3, paper: str = "") -> None:
    """A table with no rows is left out."""
    if rows.empty:
        return
    terms, caption = _PAGE.terms, _beside_the_paper(caption, paper)
    if "condition" in rows:
        rows = rows.assign(condition=rows["condition"].map(title))
    if terms != BOOK_TERMS:
        rows = rows.apply(lambda own: own.map(terms.text, "ignore") if own.dtype == "str" else own)
    headings = _HEADINGS if terms.own else _HEADINGS | {"condition": "structure"}
    rows = rows.rename(columns=lambda c: terms.text(headings.get(c, str(c).replace("_", " "))))
    grid = rows.rename_axis(columns=None).to_html(
        index=False,
        border=0,
        na_rep="",
        float_format=lambda number: f"{number:z.{digits}f}".replace("-", "−"),
    )
    content = f'<p class="gp-caption">{_worded(caption)}</p><div class="gp-table">{grid}</div>'
    _show(html_bundle(content, caption))


def chart(drawn: alt.TopLevelMixin, caption: str, data: str, paper: str = "") -> None:
    """`data` names the run's tables that it draws, as in "items draws". The caption says what is
    plotted, and is also the chart's alternative text."""
    caption = _beside_the_paper(caption, paper)
    _show(mime_bundle(_PAGE.terms.chart(spec_of(drawn.properties(description=caption)))))
    links = (f'<a class="gp-data" href="{name}.csv">{name}.csv</a>' for name in data.split())
    below = f"{_worded(caption)} Data: {', '.join(links)}."
    _show(html_bundle(f'<p class="gp-caption gp-below">{below}</p>', caption))


def evidence(*claims: str) -> None:
    """A place for these claims' tests and verdicts, which is filled when the page is finished."""
    waiting = html_bundle("", "")
    _PAGE.shown.append(waiting)
    _PAGE.places.append(_Place(claims, waiting, display(waiting, raw=True, display_id=True)))


def cards(features: pd.DataFrame, caption: str = "The strongest features.") -> None:
    """From `gp.feature_cards`, under their `condition` if there are several."""
    caption += (
        " A feature promotes the tokens whose probability it raises directly, which means most in "
        "late layers. Highlights show where it fires."
    )
    groups = list(features.groupby(features.get("condition", np.zeros(len(features))), sort=False))
    for name, own in groups:
        text = f"{named(str(name))}: {caption}" if len(groups) > 1 else caption
        _show(html_bundle(f'<p class="gp-caption">{_worded(text)}</p>{cards_html(own)}', text))


def label_audit(audit: pd.DataFrame) -> None:
    caption = (
        "The audit of your labels: the share of each one's features that meet its rule again on "
        "example words kept out of the labelling, and how often any feature at the same sites does."
    )
    table(audit, caption, 2)


def finding_box(summary: Sequence[str]) -> str:
    lines = "".join(f"<li>{markup(line)}</li>" for line in summary)
    return f'<div class="gp-finding"><b>Finding</b><ul>{lines}</ul></div>'


class Page:
    def __init__(self, run: Run) -> None:
        self.run = run
        # The run lists these on the page, without the file path that Python would add.
        warnings.simplefilter("ignore", InputWarning)
        _PAGE.run, _PAGE.shown, _PAGE.places = run, [], []
        waiting = html_bundle("<p>The finding will appear here.</p>", "")
        self._top = display(waiting, raw=True, display_id=True)

    def finish(self, summary: list[str], parts: Sequence[Part], tables: Tables) -> None:
        """Write the results, show the verdicts, and put the finding at the top of the page."""
        claims, summary = claims_table(parts, self.run), finding(self.run, summary, parts)
        smoke = [_SMOKE] if self.run["scale"] == "smoke" else []
        notes = dict.fromkeys(smoke + self._coverage() + self.run.remarks)
        remarks = "".join(f"<br>{_worded(remark)}" for remark in notes)
        cautions = "".join(
            f'<p class="gp-warning"><b>Warning:</b> {escape(line)}</p>'
            for line in dict.fromkeys(self.run.warnings)
        )
        top = (
            f"{finding_box(summary)}{cautions}{example_html(self.run.example)}"
            f"<p><small>{markup(self._provenance())}{remarks}</small></p>"
            '<div class="gp-command"><p class="gp-caption">To make this page again:</p>'
            f'<div class="highlight"><pre>{escape(self.run.command)}</pre></div></div>'
        )
        head, foot = html_bundle(top, "\n".join(summary)), self._fill_places(claims)
        shown = [head, *_PAGE.shown, foot]
        figures = figure_files([bundle[MIME] for bundle in shown if MIME in bundle])
        record = self.run.write({**tables, "claims": claims}, smoke + summary, shown, figures)
        if self._top:
            self._top.update(head, raw=True)
        # `gardenpath publish` pairs an executed notebook with its tables by this stamp.
        stamp = {"gardenpath": {"name": record["name"], "started": record["started"]}}
        display(foot, raw=True, metadata=stamp)

    def _fill_places(self, claims: pd.DataFrame) -> dict[str, str]:
        """Returns the page's foot."""
        blocks, foot = evidence_html(claims, [place.claims for place in _PAGE.places], _PAGE.terms)
        for place, block in zip(_PAGE.places, blocks, strict=True):
            place.shown.update(html_bundle(block, "Evidence"))
            if place.handle:  # `gardenpath judge` finds the place again by these names
                place.handle.update(place.shown, raw=True, metadata={"claims": place.claims})
        return html_bundle(foot, "Verdicts")

    def _coverage(self) -> list[str]:
        if (sets := self.run["repeats"]) == 1:
            return []
        unit = "verbs" if "prefixes" in self.run.design else "items"
        return [
            f"Intervals over {unit} also cover {sets} sets of dictionaries, wherever those are used."
        ]

    def _provenance(self) -> str:
        run = self.run
        if "model" not in run.facts:
            return ""
        used = {name: run[name] for name in _SOURCES if name in run.parameters}
        if run["dictionaries"] != "local":
            used.pop("corpus", None)
        if run["dictionaries"] == "none":
            used = {"stimuli": run["stimuli"]}
        sources = ", ".join(f"{name} `{literal(Path(value).name)}`" for name, value in used.items())
        at = "" if run["revision"] == "main" else f" at revision `{literal(run['revision'])}`"
        model = f"Model `{literal(run.facts['model'])}`{at} {run.facts['model_used']}"
        return f"{model}; {sources}." if sources else f"{model}."
