"""What a chapter shows: sentences, tables and captioned charts, between its finding at the top
and its verdicts at the end. Text stays text."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd
from IPython.display import display
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from gardenpath.claims.parts import Part, claims_table
from gardenpath.claims.wording import literal, with_caution
from gardenpath.data.cautions import InputWarning
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.show.theme import mime_bundle
from gardenpath.show.verdicts import chapter_verdicts, markup

_HEADINGS = {"condition": "structure", "p_gp": "p(GP)", "p_non_gp": "p(non-GP)", "delta_p": "Δp"}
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
_SHOWN: list[dict[str, Any]] = []  # on this page so far, for its run to keep


def _show(bundle: dict[str, Any]) -> None:
    _SHOWN.append({kind: content for kind, content in bundle.items() if kind != "image/png"})
    display(bundle, raw=True)


def _html_bundle(content: str, plain: str) -> dict[str, str]:
    # The class stops MathJax from reading a user's dollar signs as mathematics.
    return {"text/html": f'<div class="tex2jax_ignore">{content}</div>', "text/plain": plain}


def say(*paragraphs: str) -> None:
    content = "".join(f"<p>{markup(text)}</p>" for text in paragraphs if text)
    _show(_html_bundle(content, "\n".join(paragraphs)))


def html(content: str) -> None:
    """For HTML that has already escaped its text."""
    _show(_html_bundle(content, "An interactive view"))


def source(function: Callable) -> None:
    """A step that several chapters share, as the very code that they all run."""
    code = inspect.getsource(function)
    _show(_html_bundle(highlight(code, PythonLexer(), HtmlFormatter()), code))


def table(rows: pd.DataFrame, caption: str, digits: int = 3) -> None:
    if "condition" in rows:
        rows = rows.assign(condition=rows["condition"].map(title))
    rows = rows.rename(columns=lambda name: _HEADINGS.get(name, str(name).replace("_", " ")))
    grid = rows.rename_axis(columns=None).to_html(
        index=False,
        border=0,
        na_rep="",
        float_format=lambda number: f"{number:z.{digits}f}".replace("-", "−"),
    )
    content = f'<p class="gp-caption">{markup(caption)}</p><div class="gp-table">{grid}</div>'
    _show(_html_bundle(content, caption))


def chart(drawn: alt.TopLevelMixin, caption: str) -> None:
    """The caption is also the chart's alternative text."""
    _show(mime_bundle(drawn.properties(description=caption)))
    _show(_html_bundle(f'<p class="gp-caption gp-below">{markup(caption)}</p>', caption))


def label_audit(audit: pd.DataFrame) -> None:
    caption = (
        "The audit of your labels: the share of each one's features that meet its rule again on "
        "example words kept out of the labelling, and how often any feature at the same sites does."
    )
    table(audit, caption, 2)


def finding_box(summary: Sequence[str]) -> str:
    lines = "".join(f"<li>{markup(line)}</li>" for line in summary)
    return f'<div class="gp-finding"><b>Finding</b><ul>{lines}</ul></div>'


def verdicts_bundle(claims: pd.DataFrame) -> dict[str, str]:
    return _html_bundle(chapter_verdicts(claims), "Verdicts")


class Page:
    def __init__(self, run: Run) -> None:
        self.run = run
        # The run lists these on the page, without the file path that Python would add.
        warnings.simplefilter("ignore", InputWarning)
        _SHOWN.clear()
        waiting = _html_bundle("<p>The finding will appear here.</p>", "")
        self._top = display(waiting, raw=True, display_id=True)

    def finish(self, summary: list[str], parts: Sequence[Part], tables: Tables) -> None:
        """Write the results, show the verdicts, and put the finding at the top of the page."""
        claims, summary = claims_table(parts), with_caution(summary, parts)
        smoke = [_SMOKE] if self.run["scale"] == "smoke" else []
        notes = dict.fromkeys(smoke + self._coverage() + self.run.remarks)
        remarks = "".join(f"<br>{markup(remark)}" for remark in notes)
        cautions = "".join(
            f'<p class="gp-warning"><b>Warning:</b> {escape(line)}</p>'
            for line in dict.fromkeys(self.run.warnings)
        )
        top = (
            f"{finding_box(summary)}{cautions}"
            f"<p><small>{markup(self._provenance())}{remarks}</small></p>"
            f"<pre>{escape(self.run.command)}</pre>"
        )
        head, foot = _html_bundle(top, "\n".join(summary)), verdicts_bundle(claims)
        shown = [head, *_SHOWN, foot]
        record = self.run.write({**tables, "claims": claims}, smoke + summary, shown)
        if self._top:
            self._top.update(head, raw=True)
        # `gardenpath publish` pairs an executed notebook with its tables by this stamp.
        stamp = {"gardenpath": {"name": record["name"], "started": record["started"]}}
        display(foot, raw=True, metadata=stamp)

    def _coverage(self) -> list[str]:
        if (sets := self.run["repeats"]) == 1:
            return []
        unit = "verbs" if "prefixes" in self.run.design else "items"
        return [f"Intervals cover both the choice of {unit} and {sets} sets of dictionaries."]

    def _provenance(self) -> str:
        run = self.run
        if "model" not in run.facts:
            return ""
        used = {name: run[name] for name in _SOURCES if name in run.parameters}
        if run["dictionaries"] != "local":
            used.pop("corpus", None)
        sources = ", ".join(f"{name} `{literal(Path(value).name)}`" for name, value in used.items())
        at = "" if run["revision"] == "main" else f" at revision `{literal(run['revision'])}`"
        return f"Model `{literal(run.facts['model'])}`{at} {run.facts['model_used']}; {sources}."
