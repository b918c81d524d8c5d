"""Reading a table as people save it, and reporting all of its problems at once."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from gardenpath.data.text import read_text
from gardenpath.runs.errors import InputError
from gardenpath.runs.files import unquote_formulas

MAX_ROWS = 100_000
_MAX_BYTES = 200_000_000
_HEADER_ROWS = 30  # how far down a header may be
_SHOWN = 40

Rows = Iterator[list[str]]


@dataclass
class Table:
    """Text cells, indexed by the row numbers that a spreadsheet shows."""

    name: str
    cells: pd.DataFrame  # headers like `sentence_gp`, spaces tidied
    original: pd.DataFrame  # headers and cells as the user wrote them
    problems: list[tuple[int, str]] = field(default_factory=list)

    def report(self, row: int, column: str, problem: str) -> None:
        self.problems.append((row, f"row {row}, {column}: {problem}"))

    def require_filled(self, columns: Sequence[str]) -> pd.DataFrame:
        """Report empty cells, and return the rows that have none."""
        empty = self.cells[list(columns)] == ""
        for column in columns:
            for row in empty.index[empty[column]]:
                self.report(row, column, "the cell is empty")
        return self.cells[~empty.any(axis=1)]

    def require_distinct(self, rows: pd.DataFrame, columns: Sequence[str]) -> None:
        first: dict[tuple, int] = {}
        for row, *key in rows[list(columns)].itertuples():
            if first.setdefault(tuple(key), row) != row:
                self.report(row, " and ".join(columns), f"the same as row {first[tuple(key)]}")

    def raise_problems(self) -> None:
        if self.problems:
            lines = [text for _, text in sorted(self.problems)]
            more = [f"and {len(lines) - _SHOWN:,} more"] * (len(lines) > _SHOWN)
            heading = f"{self.name} has {len(lines):,} problem{'s' * (len(lines) > 1)} to correct:"
            raise InputError("\n  ".join([heading, *lines[:_SHOWN], *more]))


def read_table(path: str | Path, *layouts: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the table whose header has all the columns of one of `layouts`."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path.name} is over {_MAX_BYTES // 10**6} MB. Split it up.")
    matches, nearest = [], (0.0, list(layouts[0]))
    for source, head, rows in _readings(path):
        for number, header in enumerate(head, 1):
            names = [tidy_name(cell) for cell in header]
            lacking = [[column for column in layout if column not in names] for layout in layouts]
            if not all(lacking):
                matches.append((source, number, header, rows))
                break
            for layout, columns in zip(layouts, lacking, strict=True):
                found = 1 - len(columns) / len(layout)
                nearest = max(nearest, (found, columns), key=lambda n: n[0])
    if not matches:
        raise InputError(
            f"{path.name} lacks the columns {', '.join(nearest[1])}. Its header row needs: "
            f"{'; or '.join(', '.join(layout) for layout in layouts)}."
        )
    if len(matches) > 1:
        places = " and ".join(match[0] for match in matches)
        raise InputError(f"{path.name} has such a table in {places}. Keep only the one to use.")
    known = {*optional, *(column for layout in layouts for column in layout)}
    return _table(path.name, *matches[0][1:], known)


def _readings(path: Path) -> Iterator[tuple[str, list[list[str]], Rows]]:
    """Each sheet, or each separator: its name, its first rows and all its rows."""
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        try:
            sheets = pd.read_excel(
                path, None, header=None, dtype=str, na_filter=False, engine="calamine"
            )
        except CalamineError:
            raise InputError(f"{path.name} is not a readable workbook. Save it again.") from None
        for name, sheet in sheets.items():
            rows = sheet.to_numpy().tolist()
            yield f"sheet {name!r}", rows[:_HEADER_ROWS], iter(rows)
        return
    text = read_text(path)
    lines = [line[:10_000] for line in text.split("\n", _HEADER_ROWS)[:_HEADER_ROWS]]
    for separator in ",;\t":
        head = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
        )
        yield f"{separator!r}-separated rows", head, reader


def one_spelling(names: pd.Series) -> pd.Series:
    """Names that differ only in case take the first one's spelling."""
    return names.groupby(names.str.lower()).transform("first")


def tidy_name(header: str) -> str:
    return re.sub(r"[\s.-]+", "_", header.strip().lower())


def _table(name: str, header_row: int, header: list[str], rows: Rows, known: set[str]) -> Table:
    names = [tidy_name(cell) for cell in header]
    if twice := sorted(column for column in known if names.count(column) > 1):
        raise InputError(f"{name} has more than one column named {', '.join(twice)}. Keep one.")
    body: dict[int, list[str]] = {}
    overlong, number = [], header_row
    try:
        for number, row in enumerate(islice(rows, header_row, None), header_row + 1):
            if "".join(row[len(header) :]).strip():
                overlong.append(number)
            elif "".join(row).strip():
                body[number] = (row + [""] * len(header))[: len(header)]
            if len(body) > MAX_ROWS:
                raise InputError(f"{name} has over {MAX_ROWS:,} rows. Split it up.")
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number + 1}: a quotation mark is unclosed or out of place ({error})."
        ) from None
    if not body and not overlong:
        raise InputError(f"{name} has a header but no rows.")
    original = pd.DataFrame(list(body.values()), list(body), header, dtype="str")
    cells = original.set_axis(names, axis=1)
    cells = cells.loc[:, ~cells.columns.duplicated()]
    cells = cells.apply(lambda column: unquote_formulas(column.map(_tidy_cell).astype("str")))
    table = Table(name, cells, original)
    for number in overlong:
        table.report(number, "all columns", "more cells than the header; quote text with commas")
    return table


def _tidy_cell(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())
