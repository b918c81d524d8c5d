"""Reading a table as people save it, and reporting all of its problems at once."""

import csv
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from gardenpath.data import workbooks
from gardenpath.data.cautions import Caution, invisible_characters, listing, surprises, warn
from gardenpath.data.delimited import Record, read_text, records
from gardenpath.messages import InputError
from gardenpath.runs.files import unquote_formula

MAX_ROWS = 100_000
_MAX_BYTES = 200_000_000
_HEADER_ROWS = 30  # how far down a header may be
_FRAME = "The table"  # what messages call a DataFrame
REGION = re.compile(r"region_(\d+)")
# The columns whose text a model reads.
_PROSE = re.compile(
    r"sentence(_(ambiguous|gp|post|full|control))?|regions|region_\w+|prefix|good|bad|counterfactual"
    r"|continuation_(non_)?gp|(comp_)?question_(yes|no)"
)

Rows = Iterator[list[str]]
Source: TypeAlias = str | Path | pd.DataFrame


class CellError(Exception):
    """A column and what is wrong there."""


class LayoutError(InputError):
    """A table has none of the headers that were asked for."""


@dataclass
class Table:
    """Text cells, indexed by the row numbers that a spreadsheet, or the DataFrame, shows."""

    name: str
    cells: pd.DataFrame  # headers like `sentence_gp`, spaces tidied
    original: pd.DataFrame  # headers and cells as the user wrote them
    problems: list[tuple[int, str]] = field(default_factory=list)
    doubts: list[Caution] = field(default_factory=list)  # about how the rows were cut into cells

    def has(self, *layouts: Sequence[str]) -> bool:
        return not all(_lacking(layout, list(self.cells.columns)) for layout in layouts)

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
            lines = [text for _, text in sorted(set(self.problems))]
            count = "1 problem" if len(lines) == 1 else f"{len(lines):,} problems"
            raise InputError(listing(f"{self.name} has {count} to correct:", lines))

    def cautions(self, special_tokens: Collection[str] = ()) -> list[Caution]:
        """What can be read, but may not be what the user meant."""
        found = list(self.doubts)
        for column in self.cells.columns:
            for row, text in zip(self.cells.index, self.cells[column].tolist(), strict=True):
                if _PROSE.fullmatch(column):
                    found += [Caution(row, column, s) for s in surprises(text, special_tokens)]
                elif column in ("item", "condition"):
                    found += [Caution(row, column, s) for s in invisible_characters(text)]
        return sorted(found)

    def warn(self) -> None:
        warn(f"{self.name} is read as it is written, but check these rows:", self.cautions(), 2)


def source_name(source: Source) -> str:
    return _FRAME if isinstance(source, pd.DataFrame) else Path(source).name


def read_table(path: Source, *layouts: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the file or DataFrame whose header has all the columns of one of `layouts`."""
    if not isinstance(path, Source):
        raise InputError(f"Give a file's path or a pandas DataFrame, not a {type(path).__name__}.")
    name = source_name(path)
    if isinstance(path, pd.DataFrame):
        path = _with_row_numbers(path)
    matches, nearest = [], (0.0, list(layouts[0]), layouts[0])
    for place, head, rows in _readings(path):
        for number, header in enumerate(head, 1):
            names = [tidy_name(cell) for cell in header]
            lacking = [_lacking(layout, names) for layout in layouts]
            if not all(lacking):
                matches.append((place, number, header, rows, layouts[lacking.index([])]))
                break
            for layout, columns in zip(layouts, lacking, strict=True):
                found = 1 - len(columns) / len(layout)
                nearest = max(nearest, (found, columns, layout), key=lambda n: n[0])
    if not matches:
        shown = layouts if len(layouts) <= 2 else [nearest[2]]
        others = "" if shown is layouts else " The guide lists the other layouts."
        raise LayoutError(
            f"{name} lacks the columns {', '.join(nearest[1])}. Its header row needs: "
            f"{'; or '.join(', '.join(layout) for layout in shown)}.{others}"
        )
    if len(matches) > 1:
        places = " and ".join(match[0] for match in matches)
        raise InputError(f"{name} has such a table in {places}. Keep only the one to use.")
    _, header_row, header, rows, layout = matches[0]
    _require_one_each(name, header, {*optional, *(c for each in layouts for c in each)})
    if not isinstance(path, pd.DataFrame):
        numbered = _numbered(name, rows, header_row)
        return _table(name, header, numbered, layout)
    table = _table(name, header, zip(path.index, rows, strict=True), layout)
    table.original = path.loc[table.cells.index]  # numbers stay numbers
    return table


def _lacking(layout: Sequence[str], names: Sequence[str]) -> list[str]:
    """In a layout, `region_*` stands for any column that starts so."""
    return [
        column
        for column in layout
        if column not in names
        and not (column.endswith("*") and any(name.startswith(column[:-1]) for name in names))
    ]


def require_readable(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path.name} is over {_MAX_BYTES // 10**6} MB. Split it up.")


def _with_row_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows go by their index if it numbers them, and otherwise by their position."""
    if named := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(named)
    numbered = frame.index.is_unique and pd.api.types.is_integer_dtype(frame.index)
    return frame if numbered else frame.reset_index(drop=True)


def _frame_rows(frame: pd.DataFrame) -> Rows:
    for row in frame.astype(object).where(frame.notna(), "").itertuples(index=False, name=None):
        yield [workbooks.cell_text(cell) for cell in row]


def _readings(source: Source) -> Iterator[tuple[str, list[list[str]], Rows]]:
    """Each sheet, or each separator: its name, the rows that may be its header, and all its rows."""
    if isinstance(source, pd.DataFrame):
        yield "its columns", [[str(column) for column in source.columns]], _frame_rows(source)
        return
    path = Path(source).expanduser()
    require_readable(path)
    if path.suffix.lower() in workbooks.SUFFIXES:
        for name, sheet in workbooks.sheets(path):
            head = list(islice(workbooks.sheet_rows(sheet), _HEADER_ROWS))
            yield f"sheet {name!r}", head, workbooks.sheet_rows(sheet)
        return
    text = read_text(path)
    lines = [line[:10_000] for line in text.split("\n", _HEADER_ROWS)[:_HEADER_ROWS]]
    for separator in ",;\t":
        head = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        yield f"{separator!r}-separated rows", head, records(text, separator)


def one_spelling(names: pd.Series) -> pd.Series:
    """Names that differ only in case take the first one's spelling."""
    return names.groupby(names.str.lower()).transform("first")


def tidy_name(header: str) -> str:
    # Files joined end to end keep their byte-order marks.
    name = re.sub(r"[\s.-]+", "_", header.replace("\ufeff", "").strip().lower())
    return re.sub(r"^region_?0*(\d+)$", r"region_\1", name)


def whole_number(cell: str) -> str:
    """`3.0` and `3,0` as `3`; any other text as it is. `3.000` may mean three thousand."""
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", cell)


def item_names(cells: pd.Series) -> pd.Series:
    """Item `1.0` is item `1`, unless it stands among names such as `1.1`."""
    whole = cells.map(whole_number).astype("str")
    return cells if whole.str.fullmatch(r"\d+[.,]\d+").any() else whole


def _require_one_each(name: str, header: list[str], known: set[str]) -> None:
    names = [tidy_name(cell) for cell in header]
    if "region_*" in known:
        known = known | {name for name in names if name.startswith("region_")}
    if twice := sorted(column for column in known if names.count(column) > 1):
        raise InputError(f"{name} has more than one column named {', '.join(twice)}. Keep one.")


def _numbered(name: str, rows: Rows, header_row: int) -> Iterator[tuple[int, list[str]]]:
    number = header_row
    try:
        for number, row in enumerate(islice(rows, header_row, None), header_row + 1):
            yield number, row
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number + 1}: a quotation mark is unclosed or out of place ({error})."
        ) from None


def _table(
    name: str, header: list[str], rows: Iterator[tuple[int, list[str]]], layout: Sequence[str]
) -> Table:
    names = [tidy_name(cell) for cell in header]
    table = Table(name, pd.DataFrame(), pd.DataFrame())
    body: dict[int, list[str]] = {}
    for number, row in rows:
        if not "".join(row).strip():
            continue
        if _is_header(row, layout):
            if _filled([tidy_name(cell) for cell in row]) != _filled(names):
                problem = "a second header with other columns; give all rows the first one's"
                table.report(number, "all columns", problem)
        elif "".join(row[len(header) :]).strip():
            table.report(
                number, "all columns", "more cells than the header; quote text with commas"
            )
        else:
            body[number] = row
        if len(body) + len(table.problems) > MAX_ROWS:
            raise InputError(f"{name} has over {MAX_ROWS:,} rows. Split it up.")
    if not body and not table.problems:
        raise InputError(f"{name} has a header but no rows.")
    _check_cuts(table, names, body)
    # One stray cell can give a sheet thousands of empty columns.
    used = {place for row in (header, *body.values()) for place, cell in enumerate(row) if cell}
    kept = sorted(place for place in used if place < len(header))
    table.original = pd.DataFrame(
        [[row[place] if place < len(row) else "" for place in kept] for row in body.values()],
        index=list(body),
        columns=[header[place] for place in kept],
        dtype="str",
    )
    cells = table.original.set_axis([names[place] for place in kept], axis=1)
    table.cells = cells.loc[:, ~cells.columns.duplicated()].map(_tidy_cell).astype("str")
    return table


def _filled(cells: list[str]) -> dict[int, str]:
    return {place: cell for place, cell in enumerate(cells) if cell}


def _is_header(row: list[str], layout: Sequence[str]) -> bool:
    # The first test is the cheap one, and rules out nearly every row.
    return layout[0] in "".join(row).lower() and not _lacking(layout, list(map(tidy_name, row)))


def _check_cuts(table: Table, names: list[str], body: dict[int, list[str]]) -> None:
    """Look for unquoted commas and unpaired quotation marks that still leave a row that fits."""
    lengths = {len(row) for row in body.values()}
    padded_alike = len(body) > 1 and len(lengths) == 1  # some programs end every row in a comma
    prose = set(filter(_PROSE.fullmatch, names))
    for number, row in body.items():
        if not isinstance(row, Record):
            continue
        for is_certain, column, problem in row.faults(names, prose, padded_alike):
            if is_certain:
                table.report(number, column, problem)
            else:
                table.doubts.append(Caution(number, column, problem))


def _tidy_cell(cell: str) -> str:
    return unquote_formula(" ".join(unicodedata.normalize("NFC", cell).split()))
