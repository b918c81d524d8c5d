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
from gardenpath.data.delimited import Record, decoded, records
from gardenpath.messages import InputError
from gardenpath.runs.files import read_bytes, split_sheet, unquote_formula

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
# What a spreadsheet shows for a formula that failed, in a workbook or once saved as text.
_ERROR = re.compile(r"#[A-Z][A-Z/0]+[!?]|#N/?[ADV]|Err:5\d\d")
# Hints for breaking lines and laying them out, which come with pasted text and which nobody sees.
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?|NA|NaN")
_ITEM = re.compile(r"item_?(id|no|nr|num|number|#)_?")

Rows = Iterator[tuple[int, list[str]]]  # each with its number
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
    doubts: list[Caution] = field(default_factory=list)  # about how the rows were read
    unclear: dict[str, dict[int, workbooks.Unclear]] = field(default_factory=dict)  # by column

    def has(self, *layouts: Sequence[str]) -> bool:
        return not all(_lacking(layout, list(self.cells.columns)) for layout in layouts)

    def report(self, row: int, column: str, problem: str) -> None:
        self.problems.append((row, f"row {row}, {column}: {problem}"))

    def require_clear(self, columns: Collection[str], is_prose: bool = False) -> None:
        """Report errors, and cells that a spreadsheet shows as other text than it stores."""
        for column in columns:
            for row, cell in self.unclear.get(column, {}).items():
                if is_prose or _PROSE.fullmatch(column) or not cell.is_number:
                    self.report(row, column, cell.problem)

    def add_items(self, numbers: Sequence[int]) -> None:
        """Give a table with no `item` column one."""
        self.cells.insert(0, "item", pd.Series(numbers, self.cells.index).astype("str"))
        self.original = self.original.copy()
        self.original.insert(0, "item", self.cells["item"])

    def number_rows(self) -> None:
        """For layouts in which a row is an item."""
        if "item" not in self.cells:
            self.add_items(range(1, len(self.cells) + 1))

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
    for head, rows, hidden in _readings(path):
        for number, header in head:
            names = _header_names(header)
            lacking = [_lacking(layout, names) for layout in layouts]
            if not all(lacking):
                matches.append((header, number, rows, hidden, layouts[lacking.index([])]))
                break
            for layout, columns in zip(layouts, lacking, strict=True):
                found = 1 - len(columns) / len(layout)
                if found > nearest[0] or (0 < found == nearest[0] and "region_*" not in columns):
                    nearest = found, columns, layout
    if not matches:
        shown = layouts if len(layouts) <= 2 else [nearest[2]]
        others = "" if shown is layouts else " The guide lists the other layouts."
        raise LayoutError(
            f"{name} lacks the columns {', '.join(nearest[1])}. Its header row needs: "
            f"{'; or '.join(', '.join(layout) for layout in shown)}.{others}"
        )
    header, header_row, rows, hidden, layout = max(matches, key=lambda match: len(match[0]))
    known = {*optional, *(column for each in layouts for column in each)}
    _require_one_each(name, header, known)
    if isinstance(path, pd.DataFrame):
        table = _table(name, header, rows, layout)
        table.original = path.loc[table.cells.index]  # numbers stay numbers
    else:
        table = _table(name, header, (row for row in rows if row[0] > header_row), layout)
    table.require_clear(known)
    if unseen := table.cells.index.intersection(hidden).tolist():
        doubt = f"hidden rows are read too ({len(unseen):,}, from here on); delete any unwanted"
        table.doubts.append(Caution(unseen[0], "all columns", doubt))
    return table


def _lacking(layout: Sequence[str], names: Sequence[str]) -> list[str]:
    """In a layout, each `region_*` stands for another column that starts so."""

    def count(column: str) -> int:
        if column.endswith("*"):
            return sum(name.startswith(column[:-1]) for name in names)
        return names.count(column)

    return [column for column in layout if count(column) < layout.count(column)]


def table_bytes(source: str | Path) -> bytes:
    if len(content := read_bytes(source)) > _MAX_BYTES:
        raise InputError(f"{source_name(source)} is over {_MAX_BYTES // 10**6} MB. Split it up.")
    return content


def _with_row_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows go by their index if it numbers them, and otherwise by their position."""
    if named := [n for n in frame.index.names if n is not None and n not in frame.columns]:
        frame = frame.reset_index(named)
    numbered = frame.index.is_unique and pd.api.types.is_integer_dtype(frame.index)
    return frame if numbered else frame.reset_index(drop=True)


def _frame_rows(frame: pd.DataFrame) -> Rows:
    for number, *row in frame.astype(object).where(frame.notna(), "").itertuples(name=None):
        # A column with gaps holds whole numbers as floats.
        yield number, [str(int(c) if isinstance(c, float) and c.is_integer() else c) for c in row]


def _text_rows(name: str, text: str, separator: str) -> Rows:
    number = 0
    try:
        for number, row in enumerate(records(text, separator), 1):
            yield number, row
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number + 1}: a quotation mark is unclosed or out of place ({error})."
        ) from None


def _readings(source: Source) -> Iterator[tuple[Rows, Rows, list[int]]]:
    """The rows that may be the header, all rows, and the hidden ones; for text, by each separator."""
    if isinstance(source, pd.DataFrame):
        yield enumerate([list(map(str, source.columns))]), _frame_rows(source), []
        return
    path, sheet = split_sheet(source)
    content = table_bytes(source)
    if path.suffix.lower() in workbooks.OTHER_SUFFIXES:
        raise InputError(f'{path.name} cannot be read. Save it as "Excel Workbook (.xlsx)".')
    if path.suffix.lower() in workbooks.SUFFIXES:
        rows, hidden = workbooks.read_sheet(content, path.name, sheet)
        width = max(map(len, rows.values()), default=0)  # a column of notes may have no header
        top = islice(rows.items(), _HEADER_ROWS)
        yield ((n, row + [""] * (width - len(row))) for n, row in top), iter(rows.items()), hidden
        return
    text = decoded(content, path.name)
    lines = [line[:10_000] for line in text.split("\n", _HEADER_ROWS)[:_HEADER_ROWS]]
    for separator in ",;\t":
        head = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        yield enumerate(head, 1), _text_rows(path.name, text, separator), []


def one_spelling(names: pd.Series) -> pd.Series:
    """Names that differ only in case, width or a final full stop take the first one's spelling."""
    plain = names.str.normalize("NFKC").str.lower().str.removesuffix(".")
    return names.groupby(plain).transform("first")


def tidy_name(header: str) -> str:
    name = re.sub(r"[\s.-]+", "_", _UNSEEN.sub("", header).strip().lower())
    return re.sub(r"^region_?0*(\d+)$", r"region_\1", name)


def _header_names(header: Sequence[str]) -> list[str]:
    """In the absence of `item`, a column such as `Item No.` is it."""
    names = [tidy_name(cell) for cell in header]
    return names if "item" in names else ["item" if _ITEM.fullmatch(n) else n for n in names]


def only_numbers(cells: pd.Series) -> bool:
    """Whether a column holds a measure, such as a length, and no words."""
    filled = cells[cells != ""].unique()
    return len(filled) > 0 and all(_NUMBER.fullmatch(c) or _ERROR.fullmatch(c) for c in filled)


def whole_number(cell: str) -> str:
    """`3.0`, `3,0` and a full-width `3` as `3`; other text as it is. `3.000` may be thousands."""
    number = re.fullmatch(r"(-?\d+)([.,]00?)?", cell)
    return unicodedata.normalize("NFKC", number[1]) if number else cell


def item_names(cells: pd.Series) -> pd.Series:
    """Item `1.0` is item `1`, unless it stands among names such as `1.1`."""
    whole = cells.map(whole_number).astype("str")
    return cells if whole.str.fullmatch(r"\d+[.,]\d+").any() else whole


def _require_one_each(name: str, header: list[str], known: set[str]) -> None:
    names = _header_names(header)
    starts = tuple(column[:-1] for column in known if column.endswith("*"))
    known = known | {name for name in names if name.startswith(starts)}
    if twice := sorted(column for column in known if names.count(column) > 1):
        raise InputError(f"{name} has more than one column named {', '.join(twice)}. Keep one.")


def _table(name: str, header: list[str], rows: Rows, layout: Sequence[str]) -> Table:
    names = _header_names(header)
    table = Table(name, pd.DataFrame(), pd.DataFrame())
    body: dict[int, list[str]] = {}
    for number, row in rows:
        if not _UNSEEN.sub("", "".join(row)).strip():
            continue
        if _is_header(row, layout):
            if _filled(_header_names(row)) != _filled(names):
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
    _note_unclear(table, names, body)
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
    word = layout[0].split("_")[0]
    return word in "".join(row).lower() and not _lacking(layout, _header_names(row))


def _note_unclear(table: Table, names: list[str], body: dict[int, list[str]]) -> None:
    for number, row in body.items():
        for column, cell in zip(names, row, strict=False):
            if isinstance(cell, workbooks.Unclear):
                table.unclear.setdefault(column, {})[number] = cell
            elif _ERROR.fullmatch(cell):
                problem = f"it holds the spreadsheet error {cell}; correct the formula"
                table.unclear.setdefault(column, {})[number] = workbooks.Unclear(cell, problem)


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
    return unquote_formula(" ".join(unicodedata.normalize("NFC", _UNSEEN.sub("", cell)).split()))
