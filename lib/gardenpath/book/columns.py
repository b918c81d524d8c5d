"""What each result file holds, and what its columns mean."""

import tomllib
from pathlib import Path

import pandas as pd

from gardenpath.runs.declarations import CHAPTERS

COLUMNS_FILE = "columns.csv"
SHARED: dict[str, str] = tomllib.loads(Path(__file__).with_name("columns.toml").read_text("utf-8"))
_IN_EVERY_RUN = {
    "claims": "Each comparison and its verdict",
    "columns": "What each column of these tables means",
    "run": "How this run was made",
}


def contents(notebook: str, file: str) -> str:
    tables = CHAPTERS[notebook].tables if notebook in CHAPTERS else {}
    return (tables | _IN_EVERY_RUN).get(Path(file).stem, "")


def meaning(notebook: str, table: str, column: str) -> str:
    """Empty for a column that came from the user's own file."""
    own = CHAPTERS[notebook].columns if notebook in CHAPTERS and table != "claims" else {}
    unnumbered = column.rstrip("0123456789") + "N"  # "random N" stands for "random 7"
    names = (f"{table}.{column}", column, unnumbered)
    return next((own[name] for name in names if name in own), SHARED.get(column, ""))


def explained(notebook: str, files: list[Path]) -> pd.DataFrame:
    """A row for each column of these tables."""
    rows = [
        (path.name, column, meaning(notebook, path.stem, column))
        for path in files
        for column in pd.read_csv(path, nrows=0)
    ]
    return pd.DataFrame(rows, columns=["file", "column", "meaning"])


def filled_tables(folder: Path) -> list[Path]:
    """A run's tables, but for those that are a header alone."""
    tables = sorted(path for path in folder.glob("*.csv") if path.name != COLUMNS_FILE)
    return [path for path in tables if path.read_bytes().count(b"\n") > 1]
