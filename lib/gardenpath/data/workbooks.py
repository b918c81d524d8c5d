"""One sheet of a workbook, as the rows of text that its user sees, within bounds on memory."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange

from gardenpath.messages import InputError

SUFFIXES = (".xlsx", ".xlsm")
OTHER_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
_MAX_UNPACKED_BYTES = 200_000_000
_MAX_CELLS = 12_000_000  # in the filled rows, up to the last filled column
_ROWS_OF_NOTES = 30  # a sheet that starts with this many lone cells is not a table
_WIDEST_NUMBER = 11  # characters; a spreadsheet rounds longer ones, or shows them as 1.2E+11
_AS_TEXT = "format the cell as Text and type it again"


class Unclear(str):
    """A cell whose stored text may not be what its user sees. It is refused if it is needed.

    With `is_number`, only its digits differ, as 1,000.00 does from 1000.
    """

    problem: str
    is_number: bool

    def __new__(cls, text: str, problem: str = "", is_number: bool = False) -> "Unclear":
        cell = super().__new__(cls, text)
        cell.problem, cell.is_number = problem, is_number
        return cell


class Sheet(NamedTuple):
    rows: dict[int, list[str]]  # the filled ones, by their numbers
    hidden: list[int]  # those of them that are hidden or filtered out


class _Parser(WorkSheetParser):
    """openpyxl's read-only mode, but for the merged ranges and formulas that it discards. Its
    ordinary mode would hold every sheet in memory, twice to see both values and formulas."""

    def parse_cell(self, element: Any) -> dict[str, Any]:
        return super().parse_cell(element) | {"has_formula": element.find(FORMULA_TAG) is not None}


@lru_cache(maxsize=1)  # a run looks at its stimuli more than once
def read_sheet(content: bytes, file: str, wanted: str | None) -> Sheet:
    """The `wanted` sheet or, with none named, the only visible one that holds a table."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and charts that openpyxl skips
            archive = zipfile.ZipFile(io.BytesIO(content))
            _require_small(archive, file)
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, keep_links=False)
            # Programs that cannot compute a formula may store 0 for it, and set this.
            stale = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
            return _read(_chosen(book.worksheets, file, wanted), file, stale)
    except InputError:
        raise
    except Exception as error:  # a damaged file can make openpyxl raise anything
        raise InputError(
            f"{file} is not a readable workbook ({type(error).__name__}). Save it again as "
            '"Excel Workbook (.xlsx)", with no password.'
        ) from error


def _require_small(archive: zipfile.ZipFile, file: str) -> None:
    size = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
    if size > _MAX_UNPACKED_BYTES:
        raise InputError(
            f"{file} unpacks to {size // 10**6:,} MB, and the limit is "
            f"{_MAX_UNPACKED_BYTES // 10**6} MB. Split it up, or save the table's sheet alone."
        )


def _chosen(sheets: list[Any], file: str, wanted: str | None) -> Any:
    if wanted is not None:
        named = [each for each in sheets if each.title.strip().lower() == wanted.strip().lower()]
        if not named:
            raise InputError(f"{file} has no sheet {wanted!r}. Its sheets are {_titles(sheets)}.")
        return next((each for each in named if each.title == wanted), named[0])
    visible = [each for each in sheets if each.sheet_state == "visible"]
    tables = list(filter(_holds_a_table, visible)) if len(visible) > 1 else visible
    if len(tables) > 1:
        raise InputError(
            f"{file} has tables in the sheets {_titles(tables)}. Name one after the file's path, "
            f'as in "{file}#{tables[0].title}".'
        )
    return (tables or visible)[0]


def _titles(sheets: list[Any]) -> str:
    return ", ".join(repr(each.title) for each in sheets)


def _holds_a_table(sheet: Any) -> bool:
    """Whether it has two cells side by side, whatever they say: a slip in one sheet's header must
    not make us read another."""
    return any(len(cells) > 1 for _, cells in islice(_filled(_parser(sheet)), _ROWS_OF_NOTES))


def _parser(sheet: Any) -> _Parser:
    book = sheet.parent
    dates = {"epoch": book.epoch, "date_formats": book._date_formats}
    return _Parser(sheet._get_source(), sheet._shared_strings, data_only=True, **dates)


def _filled(parser: _Parser) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    for number, cells in parser.parse():
        if filled := [each for each in cells if each["value"] is not None or each["has_formula"]]:
            yield number, filled


def _read(sheet: Any, file: str, stale: bool) -> Sheet:
    parser, width = _parser(sheet), 0
    rows: dict[int, list[str]] = {}
    for number, cells in _filled(parser):
        row = rows[number] = [""] * max(cell["column"] for cell in cells)
        for cell in cells:
            row[cell["column"] - 1] = _shown(sheet, cell, stale)
        width = max(width, len(row))
        if len(rows) * width > _MAX_CELLS:
            raise InputError(
                f"{file} has a sheet that reaches row {number:,} and column "
                f"{get_column_letter(width)}, which is too much to read. Delete any stray cell "
                "(Ctrl+End goes to the last), or copy the table to a new workbook."
            )
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        _spread(rows, merged, width)
    hidden = [
        number
        for number in rows
        if parser.row_dimensions.get(str(number), {}).get("hidden") in ("1", "true")
    ]
    return Sheet(rows, hidden)


def _shown(sheet: Any, cell: dict[str, Any], stale: bool) -> str:
    """How a date or a formatted number looks depends on the language of the user's computer, which
    the file does not record. So we never imitate it."""
    has_formula, value = cell.pop("has_formula"), cell["value"]
    if isinstance(value, str):  # or an error, such as #REF!
        return unescape(value)
    if isinstance(value, bool):
        return str(value).upper()
    if value is None and cell["data_type"] in ("str", "s"):  # a formula that gives empty text
        return ""
    name = f"cell {get_column_letter(cell['column'])}{cell['row']}"
    if value is None or (has_formula and stale and value == 0):
        advice = "open the workbook in a spreadsheet and save it"
        return Unclear("#N/A", f"{name} has a formula that was never computed; {advice}")
    if cell["data_type"] == "d":
        text = str(value).removesuffix(" 00:00:00")
        return Unclear(text, f"{name} is stored as the date or time {text}; {_AS_TEXT}")
    text, look = f"{value:.15g}", ReadOnlyCell(sheet, **cell).number_format
    is_plain = look.lower() in ("general", "@") or (look == "0" and value == int(value))
    if is_plain and len(text) <= _WIDEST_NUMBER and "e" not in text:
        return text
    problem = f"{name} stores the number {text}, but shows it in the format {look}; {_AS_TEXT}"
    return Unclear(text, problem, is_plain or bool(re.fullmatch(r"[0#,.]+(_.)? ?(;.*)?", look)))


def _spread(rows: dict[int, list[str]], merged: CellRange, width: int) -> None:
    """A merged cell belongs to each of its rows. Across columns, nothing says whose it is."""
    first = rows.get(merged.min_row, [])
    text = first[merged.min_col - 1] if merged.min_col <= len(first) else ""
    if not text:
        return
    if merged.max_col > merged.min_col:
        text = Unclear(text, f"{merged.coord} is merged across columns; unmerge it")
    last = min(merged.max_col, width)
    for number in range(merged.min_row, merged.max_row + 1):
        if row := rows.get(number):
            row += [""] * (last - len(row))
            row[merged.min_col - 1 : last] = [text] * (last - merged.min_col + 1)
