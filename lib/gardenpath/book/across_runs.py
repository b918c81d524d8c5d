"""The opening of a report whose runs are of several models: their comparison, as HTML."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from gardenpath.book.downloads import contents, meanings
from gardenpath.chapters.across_models.comparison import Comparison, comparisons
from gardenpath.runs.files import csv_text
from gardenpath.runs.stored import StoredRun
from gardenpath.show.page import finding_box
from gardenpath.show.theme import spec_of
from gardenpath.show.verdicts import download_link, html_table, markup
from gardenpath.show.words import example_html

Draw = Callable[[dict[str, Any]], str]  # from a chart's spec to its element
_PAGE, _TABLE = "across_models", "models"


def is_superseded(run: StoredRun, others: Sequence[StoredRun]) -> bool:
    """Whether it is a page that compares runs which the report itself has, and so compares."""
    names = {each.name for each in others if each.notebook != _PAGE}
    return "comparison" in run.run.design and bool(names) and set(run.record["runs_read"]) <= names


def comparisons_html(runs: Sequence[StoredRun], draw: Draw) -> str:
    sections = "".join(_section(each, draw) for each in comparisons(runs))
    return sections and f"{sections}<section><h2>Each run alone</h2></section>"


def _section(compared: Comparison, draw: Draw) -> str:
    overview, caption = compared.overview()
    cells = overview.fillna("").map(escape).to_numpy().tolist()
    figures = "".join(
        draw(spec_of(chart.properties(description=text)))
        + f'<p class="gp-caption gp-below">{markup(text)}</p>'
        for chart, text in compared.figures()
    )
    return (
        f"<section><h2>{escape(compared.title)}</h2>{finding_box(compared.findings())}"
        f'{example_html(compared.example)}<p class="gp-caption">{markup(caption)}</p>'
        f"{html_table(list(map(escape, overview.columns)), cells)}{figures}{_download(compared)}"
        "</section>"
    )


def _download(compared: Comparison) -> str:
    name = f"{_TABLE}.csv"
    link = download_link(name, csv_text(compared.table).encode(), saved_as=name)
    columns = list(compared.table.columns)
    page = StoredRun(compared.runs[0].folder, {"notebook": _PAGE, "name": "", "parameters": {}})
    key = zip(columns, map(markup, meanings(page, _TABLE, columns)), strict=True)
    return (
        f"<p>{link}: {markup(contents(_PAGE, _TABLE))}.</p>"
        "<details><summary>What its columns mean</summary>"
        f"{html_table(['Column', 'Meaning'], list(map(list, key)))}</details>"
    )
