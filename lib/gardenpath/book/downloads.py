"""A run's tables as the book offers them: small, and of use without the page."""

import json
import shutil
from pathlib import Path

import pandas as pd

from gardenpath.book.columns import COLUMNS_FILE, explained, filled_tables
from gardenpath.book.item_texts import with_texts
from gardenpath.book.runs import StoredRun
from gardenpath.runs.files import file_hash, write_csv

_SCORES = ["p_gp", "p_non_gp", "delta_p", "m", "disturbance"]


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Each item's random draws as one row, their mean. All cells are text."""
    if "draw" not in table or (table["draw"] == "").all():
        return table
    drawn = table[table["draw"] != ""].assign(draw="")
    scores = drawn.filter(_SCORES).apply(pd.to_numeric)
    groups = scores.groupby([drawn[key] for key in drawn.columns.drop(scores.columns)], sort=False)
    means = groups.mean().map("{:.6g}".format, na_action="ignore")
    means["draws"] = groups.size().astype("str")
    return pd.concat([table[table["draw"] == ""], means.reset_index()], ignore_index=True)


def write_downloads(run: StoredRun, target: Path) -> list[str]:
    """Copy the run's files to `target`, and return the names of those worth offering."""
    for path in run.folder.glob("*.csv"):
        shutil.copy(path, target)
    tables, hashes = filled_tables(target), {}
    for path in tables:
        hashes[path.name] = file_hash(path)
        # Read and written as text, so that numbers and quoted formulas stay as they were.
        table = pd.read_csv(path, dtype="str", keep_default_na=False)
        with_texts(run, path.stem, pooled(table)).to_csv(path, index=False, lineterminator="\n")
    write_csv(explained(run.notebook, tables), target / COLUMNS_FILE)
    # A page that read this run knows it by these hashes, so publishing it again keeps them.
    record = run.record | {"as_run": run.record.get("as_run", hashes)}
    (target / "run.json").write_text(json.dumps(record, indent=2) + "\n", "utf-8")
    return [*(path.name for path in tables), COLUMNS_FILE, "run.json"]
