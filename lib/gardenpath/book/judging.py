"""Judging a stored run again from its tables, with no model, so that a new rule needs no rerun."""

import json
import re
from importlib import import_module

import pandas as pd

from gardenpath.book.downloads import COLUMNS_FILE, explained, filled_tables
from gardenpath.book.pages import PUBLISHED, write_page
from gardenpath.claims.parts import claims_table
from gardenpath.claims.terms import Terms
from gardenpath.claims.wording import finding
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import write_csv
from gardenpath.runs.run import write_record
from gardenpath.runs.stored import StoredRun
from gardenpath.show.page import finding_box, html_bundle
from gardenpath.show.verdicts import evidence_html

_FINDING = re.compile(r'<div class="gp-finding">.*?</div>', re.DOTALL)


def judged(stored: StoredRun) -> tuple[pd.DataFrame, list[str]]:
    """The claims and the finding that today's rules give."""
    chapter = import_module(f"{CHAPTERS[stored.notebook].package}.claims")
    tables = stored.tables()
    parts = chapter.judge(stored.run, tables)
    summary = finding(stored.run, chapter.findings(stored.run, tables, parts), parts)
    return claims_table(parts, stored.run), summary


def rejudge(stored: StoredRun) -> None:
    """Rewrite a published run's verdicts and finding: in its files, and on its page."""
    claims, summary = judged(stored)
    page = json.loads((stored.folder / PUBLISHED).read_text("utf-8"))
    outputs = [output for cell in page["cells"] for output in cell.get("outputs", [])]
    places = [output for output in outputs if "claims" in output["metadata"]]
    names = [place["metadata"]["claims"] for place in places]
    blocks, foot = evidence_html(claims, names, Terms.of(stored.run))
    for place, block in zip(places, blocks, strict=True):
        place["data"] = html_bundle(block, "Evidence")
    for output in outputs:
        shown = "".join(output["data"].get("text/html", ""))
        if "gardenpath" in output["metadata"]:
            output["data"] = html_bundle(foot, "Verdicts")
        elif found := _FINDING.search(shown):
            output["data"]["text/html"] = shown.replace(found[0], finding_box(summary))
            output["data"]["text/plain"] = "\n".join(summary)
    write_page(page, stored.folder)
    write_csv(claims, stored.folder / "claims.csv")
    tables = filled_tables(stored.notebook, stored.folder)
    write_csv(explained(stored, tables), stored.folder / COLUMNS_FILE)
    write_record(stored.record | {"summary": summary}, stored.folder)
