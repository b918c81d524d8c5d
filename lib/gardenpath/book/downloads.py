"""A run's tables as a book or a report offers them: explained, small, and of use without the page.

Rows about the project's own items gain their words. Other people's items never do, since a
published table may be shared.
"""

import shutil
import tomllib
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.chapters.comprehension.method import multiple_choice
from gardenpath.chapters.recovery.texts import CONTROL
from gardenpath.data.questions import easy_questions, load_questions
from gardenpath.data.stimuli import load_stimuli
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import file_hash, unquote_formula, write_csv
from gardenpath.runs.own_columns import usual_names
from gardenpath.runs.parameters import is_path
from gardenpath.runs.run import own_files, own_files_in, write_record
from gardenpath.runs.stored import StoredRun

COLUMNS_FILE = "columns.csv"
SHARED: dict[str, str] = tomllib.loads(Path(__file__).with_name("columns.toml").read_text("utf-8"))
_BY_DESIGN: dict[str, Any] = {name: SHARED.pop(name) for name in ("own", "pairs")}
_THEIRS = "From the stimuli file"
_IN_EVERY_RUN = {
    "claims": "Each comparison and its verdict",
    "columns": "What each column of these tables means",
    "run": "How this run was made",
}


def contents(notebook: str, file: str) -> str:
    tables = CHAPTERS[notebook].tables if notebook in CHAPTERS else {}
    return (tables | _IN_EVERY_RUN).get(Path(file).stem, "")


def _own_columns(run: StoredRun, table: str) -> list[str]:
    return run.run.facts.get("own_columns", {}).get(table, [])


def meanings(run: StoredRun, table: str, columns: Sequence[str]) -> list[str]:
    """A column from the user's file never has our meaning, whatever it is called."""
    ours = usual_names(columns, _own_columns(run, table))
    return [_meaning(run, table, ours[name]) if name in ours else _THEIRS for name in columns]


def _meaning(run: StoredRun, table: str, column: str) -> str:
    chapter = CHAPTERS.get(run.notebook)
    own = chapter.columns if chapter and table != "claims" else {}
    shared = SHARED
    if is_path("stimuli", run["stimuli"]):
        shared = SHARED | _BY_DESIGN["own"] | _BY_DESIGN.get(run.run.design[0], {})
    unnumbered = column.rstrip("0123456789") + "N"  # "random N" stands for "random 7"
    names = (f"{table}.{column}", column, unnumbered)
    return next((own[name] for name in names if name in own), shared.get(column, ""))


def explained(run: StoredRun, files: list[Path]) -> pd.DataFrame:
    """A row for each column of these tables."""
    rows: list[tuple[str, str, str]] = []
    for path in files:
        columns = list(map(unquote_formula, pd.read_csv(path, nrows=0).columns))
        rows += zip(repeat(path.name), columns, meanings(run, path.stem, columns))
    return pd.DataFrame(rows, columns=["file", "column", "meaning"])


def result_tables(notebook: str, folder: Path) -> list[Path]:
    """Never a table that the user has put there, which is not ours to pass on."""
    ours = own_files_in(own_files(notebook), folder)
    return sorted(path for path in folder.glob("*.csv") if path.name in ours)


def filled_tables(notebook: str, folder: Path) -> list[Path]:
    """A run's tables, but for those that are a header alone."""
    return [p for p in result_tables(notebook, folder) if p.read_bytes().count(b"\n") > 1]


_KEYS = ["condition", "item"]


def _own_rows(run: StoredRun, name: str, table: pd.DataFrame) -> pd.Series:
    given = run.record["parameters"]
    stimuli = given.get("stimuli")
    is_own = {
        "stimuli": stimuli == "builtin",
        "second set": stimuli == "paper",
        "questions": given.get("questions") == "builtin",
        "runs read": not any("stimuli-" in each for each in run.record.get("runs_read", ())),
        "builtin": True,
        "outside": False,
    }
    source = CHAPTERS[run.notebook].items.get(name, "stimuli")
    if source == "set":
        return table["set"].isin(["builtin", "easy", "MCQA"])
    return pd.Series(is_own[source], table.index)


def _questions() -> pd.DataFrame:
    asked = pd.concat([load_questions("builtin"), easy_questions(), multiple_choice()])
    return asked[[*_KEYS, "sentence", "question"]]


def _prefixes(by_verb: bool) -> pd.DataFrame:
    items = load_stimuli()
    if not by_verb:
        return items[_KEYS].assign(sentence=items["text"])
    return pd.concat(
        items[_KEYS].assign(verb=verb, sentence=items[f"sentence_{verb}"])
        for verb in ("ambiguous", "gp", "post")
    )


def _whole_sentences(rows: pd.DataFrame) -> pd.DataFrame:
    keys = rows.filter([*_KEYS, "version"]).drop_duplicates()
    found = keys.merge(load_stimuli())
    is_control = found.get("version", pd.Series("", found.index)) == CONTROL
    return found[list(keys)].assign(
        sentence=found["sentence_full"].mask(is_control, found["sentence_control"])
    )


def with_texts(run: StoredRun, name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Add each row's `sentence`, and any `question`. All cells are text."""
    if not set(_KEYS) <= set(table) or {"sentence", "text"} & set(table):
        return table
    if "gold" in table:  # a question's name begins with its item's number
        table = table.assign(number=table["item"].str.split().str[0])
    own = table[_own_rows(run, name, table)]
    if own.empty:
        return table
    if "gold" in table:
        texts = _questions()
    elif {"version", "cost"} & set(table):  # tables about whole sentences
        texts = _whole_sentences(own)
    else:
        texts = _prefixes(by_verb="verb" in table)
    added = own.reset_index().merge(texts, validate="many_to_one").set_index("index")
    return table.join(added[texts.columns.difference(table.columns, sort=False)])


_SCORES = ["p_gp", "p_non_gp", "delta_p", "m", "disturbance"]


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """Each item's random draws as one row, their mean. All cells are text."""
    if not {"item", "draw"} <= set(table) or (table["draw"] == "").all():
        return table
    drawn = table[table["draw"] != ""].assign(draw="")
    scores = drawn.filter(_SCORES).apply(pd.to_numeric)
    groups = scores.groupby([drawn[key] for key in drawn.columns.drop(scores.columns)], sort=False)
    means = groups.mean().map("{:.6g}".format, na_action="ignore")
    means["draws"] = groups.size().astype("str")
    return pd.concat([table[table["draw"] == ""], means.reset_index()], ignore_index=True)


def write_downloads(run: StoredRun, target: Path) -> list[str]:
    """Copy the run's files to `target`, and return the names of those worth offering."""
    for path in result_tables(run.notebook, run.folder):
        shutil.copy(path, target)
    tables, hashes = [target / path.name for path in filled_tables(run.notebook, run.folder)], {}
    for path in tables:
        hashes[path.name] = file_hash(path)
        if _own_columns(run, path.stem):  # a `draw` or a `gold` there is not ours
            continue
        # Read and written as text, so that numbers and quoted formulas stay as they were.
        table = pd.read_csv(path, dtype="str", keep_default_na=False)
        with_texts(run, path.stem, pooled(table)).to_csv(path, index=False, lineterminator="\n")
    write_csv(explained(run, tables), target / COLUMNS_FILE)
    # A page that read this run knows it by these hashes, so publishing it again keeps them.
    write_record({**run.record, "as_run": run.record.get("as_run", hashes), "files": {}}, target)
    return [*(path.name for path in tables), COLUMNS_FILE, "run.json"]
