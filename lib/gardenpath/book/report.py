"""A report: some runs' findings, charts, tables, methods and commands in one offline file."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
import vl_convert
from markdown_it import MarkdownIt

from gardenpath.book.across_runs import comparisons_html, is_superseded
from gardenpath.book.downloads import contents, explained, filled_tables
from gardenpath.book.methods import methods_paragraph
from gardenpath.book.pages import PUBLISHED, find_execution, heading, reader_cells
from gardenpath.messages import InputError
from gardenpath.runs.files import file_hash, shipped, split_sheet
from gardenpath.runs.run import EXECUTED, OUTPUTS
from gardenpath.runs.stored import StoredRun
from gardenpath.show.figures import as_svg, in_a_column
from gardenpath.show.theme import MIME, can_draw
from gardenpath.show.verdicts import download_link, html_table, markup


def chart_element(spec: dict[str, Any], picture: bool = False) -> str:
    """With a narrow layout for phones and, if asked, a `picture` that shows until a script runs."""
    narrow = in_a_column(spec)
    layouts = {"chart": spec, "narrow": {k: v for k, v in narrow.items() if k != "datasets"}}
    data = (
        f'data-{k}="{escape(json.dumps(v, separators=(",", ":")))}"' for k, v in layouts.items()
    )
    image = ""
    if picture and can_draw():
        svg = base64.b64encode(as_svg(narrow).encode()).decode()
        alt = escape(spec.get("description", "A chart"))
        image = f'<img alt="{alt}" src="data:image/svg+xml;base64,{svg}">'
    return f'<div class="gp-chart" {" ".join(data)}>{image}</div>'


def chart_script() -> str:
    """Draws every `chart_element` on a page."""
    bundle = vl_convert.javascript_bundle(vl_version="6.4")  # type: ignore[call-arg]
    own = files(__package__).joinpath("page.js").read_text("utf-8")
    return "".join("(()=>{" + script + "\n})();" for script in (bundle, own))


_LARGEST_TABLE = 5_000_000  # bytes; a report should still fit in an email
_BOOK_ONLY = re.compile(r"## (Try it|Downloads)\b")  # a chapter's closing sections


@dataclass(frozen=True)
class Section:
    stored: StoredRun
    body: str
    code: str = ""  # of the steps that the page shows


def _prose(text: str) -> str:
    """Links lead into the book, which a report's reader lacks, so only their words stay."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    for rule in ("link_open", "link_close"):
        parser.add_render_rule(rule, lambda *_: "")
    return parser.render(re.sub(r"^##? ", "### ", text, flags=re.MULTILINE))


def _output(bundle: dict[str, Any]) -> str:
    if MIME in bundle:
        return chart_element(bundle[MIME], picture=True)
    if "image/png" in bundle:
        return f'<img alt="A chart" src="data:image/png;base64,{escape(bundle["image/png"])}">'
    # A report's tables are further down the page, and not beside it.
    return re.sub(
        r'<a class="gp-data"[^>]*>(.*?)</a>', r"<code>\1</code>", bundle.get("text/html", "")
    )


def _from_cells(cells: list[Any]) -> Iterator[str]:
    for cell in cells:
        if cell.cell_type == "markdown":
            yield "" if _BOOK_ONLY.match(cell.source) else _prose(cell.source)
            continue
        yield from (_output(each.get("data", {})) for each in cell.get("outputs", []))


def _definitions(stored: StoredRun) -> str:
    """The paragraphs in which the chapter's prose defines a term, which it does in bold."""
    notebook = nbformat.read(shipped("notebooks") / f"{stored.notebook}.ipynb", 4)
    cells = (c for c in reader_cells(notebook, stored.record) if c.cell_type == "markdown")
    defining = [text for cell in cells for text in cell.source.split("\n\n") if "**" in text]
    return "<h3>Definitions</h3>" + "".join(map(_prose, defining)) if defining else ""


def read_section(path: Path) -> Section:
    """From a run's folder or its executed notebook. Plain papermill leaves the notebook elsewhere,
    so its folder gives what the page showed, with the definitions after its finding."""
    if path.is_dir() and not (path / "run.json").is_file():
        inside = sorted(each.parent for each in path.rglob("[!.]*/run.json"))
        hint = f", such as {inside[0]}" if inside else ""
        raise InputError(f"{path} has no run.json. Give the folder of one run{hint}.")
    if (path / OUTPUTS).is_file() and not any((path / n).is_file() for n in (EXECUTED, PUBLISHED)):
        stored = StoredRun.read(path)
        stored.require_whole()
        try:
            bundles = json.loads((path / OUTPUTS).read_text("utf-8"))
        except ValueError:
            raise InputError(f"{path / OUTPUTS} is damaged. Run it again.") from None
        finding, *rest = map(_output, bundles)
        return Section(stored, f"{finding}{_definitions(stored)}<h3>Results</h3>{''.join(rest)}")
    notebook, stored = find_execution(path)
    cells = reader_cells(notebook, stored.record)
    steps = (c for c in cells if c.cell_type == "code" and "hide-input" not in c.metadata["tags"])
    return Section(stored, "".join(_from_cells(cells)), "\n\n".join(cell.source for cell in steps))


def current_runs(stimuli: Path, results: Path) -> list[Path]:
    """The folders of the runs that read a stimuli file as it is now, the earliest first."""
    path, sheet = split_sheet(stimuli)
    read = [
        run
        for run in StoredRun.under(results)
        if (its := split_sheet(run["stimuli"]))[0].name == path.name and sheet in (None, its[1])
    ]
    digest = file_hash(path)
    current = [r for r in read if digest in r.record["inputs"].values() and not r.edited_inputs()]
    if not current:
        why = "has changed since its last run" if read else f"has no run in {results}"
        raise InputError(f"{stimuli} {why}. Run it: gardenpath run behavior -p stimuli {stimuli}")
    return [run.folder for run in sorted(current, key=lambda run: run.record["started"])]


def _download(path: Path, number: int) -> str:
    if path.stat().st_size > _LARGEST_TABLE:
        return f"{escape(path.name)} (too large to include)"
    return download_link(path.name, path.read_bytes(), saved_as=f"{number}-{path.name}")


def _methods(section: Section, number: int) -> str:
    record, folder = section.stored.record, section.stored.folder

    def listed(values: dict[str, Any]) -> str:
        return ", ".join(f"{escape(k)} <code>{escape(str(v))}</code>" for k, v in values.items())

    made_with = [
        ["Parameters", listed(record["parameters"])],
        ["Model commit", escape(record["model_revision"])],
        ["Inputs, by hash", listed({name: text[:12] for name, text in record["inputs"].items()})],
        ["Libraries", listed(record["libraries"])],
    ]
    notebook, tables = record["notebook"], filled_tables(record["notebook"], folder)
    downloads = [
        [_download(path, number), markup(contents(notebook, path.name))]
        for path in [*tables, folder / "run.json"]
    ]
    meanings = (
        explained(section.stored, tables).query("meaning != ''").map(markup).to_numpy().tolist()
    )
    command = re.sub(r"^papermill notebooks/(\w+)\S+ \S+", r"gardenpath run \1", record["command"])
    return (
        f"<h3>Methods</h3><p>{escape(methods_paragraph(section.stored))}</p>"
        + "<details><summary>Parameters, versions and code</summary>"
        + html_table(["", "This run"], [row for row in made_with if row[1]])
        + (f"<pre>{escape(section.code)}</pre>" if section.code else "")
        + f"</details><p>To repeat it:</p><pre>{escape(command)}</pre><h3>Result files</h3>"
        + html_table(["File", "Contents"], downloads)
        + "<details><summary>What their columns mean</summary>"
        + html_table(["File", "Column", "Meaning"], meanings)
        + "</details>"
    )


def _dated(stored: StoredRun) -> str:
    started = datetime.fromtimestamp(stored.record["started"], UTC)
    edited = "".join(f" {name} has been edited since." for name in stored.edited_inputs())
    return escape(f"Run on {started:%Y-%m-%d at %H:%M:%S} UTC.{edited}")


def _differences(sections: Sequence[Section]) -> str:
    """A table of the parameters, inputs and versions in which the runs differ."""
    settings = pd.DataFrame(
        {"chapter": record["notebook"], **record["parameters"]}
        | {f"contents of {name}": digest[:8] for name, digest in record["inputs"].items()}
        | {"gardenpath": record["libraries"]["gardenpath"]}
        for record in (section.stored.record for section in sections)
    ).astype("str")
    differing = settings.loc[:, settings.nunique() > 1].fillna("").map(escape)
    rows = [[escape(str(name)), *values] for name, values in differing.items()]
    header = ["What differs", *(f"Run {number}" for number in range(1, len(sections) + 1))]
    return html_table(header, rows) if rows else ""


def report_html(sections: Sequence[Section], title: str) -> str:
    runs = [section.stored for section in sections]
    compared = comparisons_html(runs, lambda spec: chart_element(spec, picture=True))
    sections = [section for section in sections if not is_superseded(section.stored, runs)]
    overview, bodies = [], []
    for number, section in enumerate(sections, 1):
        record, dated = section.stored.record, f"<small>{_dated(section.stored)}</small>"
        name = f"{number}. {escape(heading(record))}"
        overview.append(f'<p><a href="#run-{number}">{name}</a><br>{dated}</p>')
        if not compared:  # which has already summed them up
            findings = "".join(f"<li>{markup(line)}</li>" for line in record["summary"])
            overview.append(f"<ul>{findings}</ul>")
        bodies.append(
            f'<section id="run-{number}"><h2>{name}</h2><p>{dated}</p>{section.body}'
            f"{_methods(section, number)}</section>"
        )
    overview.append(_differences(sections))
    navigation = f'<nav class="gp-finding">{"".join(overview)}</nav>' if len(sections) > 1 else ""
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    # As a data address, nothing in the script can be mistaken for the end of its element.
    script = base64.b64encode(chart_script().encode()).decode()
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style>"
        f"<body><h1>{escape(title)}</h1>{compared}{navigation}{''.join(bodies)}"
        f'<script src="data:text/javascript;charset=utf-8;base64,{script}"></script></body></html>\n'
    )
