"""Judging a stored run again from its tables, with no model, so that a new rule needs no rerun."""

import json
import re
from importlib import import_module

import pandas as pd

from gardenpath.book.downloads import COLUMNS_FILE, explained, filled_tables
from gardenpath.book.pages import PUBLISHED, write_page
from gardenpath.claims.parts import Part, claims_table
from gardenpath.claims.terms import Terms
from gardenpath.claims.wording import finding
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import write_csv
from gardenpath.runs.run import write_record
from gardenpath.runs.stored import StoredRun
from gardenpath.show.page import finding_box, verdicts_bundle
from gardenpath.stats.intervals import Estimate

_FINDING = re.compile(r'<div class="gp-finding">.*?</div>', re.DOTALL)


def judged(stored: StoredRun) -> tuple[pd.DataFrame, list[str]]:
    """The claims and the finding that today's rules give."""
    chapter = import_module(f"{CHAPTERS[stored.notebook].package}.claims")
    tables = stored.tables()
    parts = chapter.judge(stored.run, tables)
    # A claim keeps its verdict if an earlier version did not store the table that it needs.
    lacking = set(CHAPTERS[stored.notebook].claims) - {part.claim for part in parts}
    kept = stored.table("claims").astype({"note": "str", "analogue": "str"})
    kept = kept[kept["claim"].isin(lacking)].fillna({"note": "", "analogue": ""})
    parts += [
        Part(c.claim, c.part, c.verdict, Estimate(c.value, c.low, c.high), c.note, c.analogue)
        for c in kept.itertuples()
    ]
    return claims_table(parts), finding(
        stored.run, chapter.findings(stored.run, tables, parts), parts
    )


def rejudge(stored: StoredRun) -> None:
    """Rewrite a published run's verdicts and finding: in its files, and on its page."""
    claims, summary = judged(stored)
    page = json.loads((stored.folder / PUBLISHED).read_text("utf-8"))
    for output in (output for cell in page["cells"] for output in cell.get("outputs", [])):
        shown = "".join(output["data"].get("text/html", ""))
        if "gardenpath" in output["metadata"]:
            output["data"] = verdicts_bundle(claims, Terms.of(stored.run))
        elif found := _FINDING.search(shown):
            output["data"]["text/html"] = shown.replace(found[0], finding_box(summary))
            output["data"]["text/plain"] = "\n".join(summary)
    write_page(page, stored.folder)
    write_csv(claims, stored.folder / "claims.csv")
    tables = filled_tables(stored.notebook, stored.folder)
    write_csv(explained(stored, tables), stored.folder / COLUMNS_FILE)
    write_record(stored.record | {"summary": summary}, stored.folder)
