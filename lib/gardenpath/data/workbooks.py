"""A workbook's sheets as rows of text, within bounds on memory and time."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from gardenpath.messages import InputError

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_MAX_UNPACKED_BYTES = 200_000_000
# The reader holds the whole rectangle around a sheet's cells, at 32 bytes a cell, filled or not.
_MAX_CELLS = 12_000_000
_FILLED_CELL = re.compile(rb'[<:]c (?:[^<>]* )?r="([A-Z]+)(\d+)"[^<>/]*><(?!/)')
_BLOCK_BYTES = 1 << 22


def sheets(path: Path) -> Iterator[tuple[str, CalamineSheet]]:
    try:
        if zipfile.is_zipfile(path):
            _require_small(path)
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                yield name, book.get_sheet_by_name(name)
    except (CalamineError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path.name} is not a readable workbook. Save it again.") from None


def sheet_rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Every row from the sheet's first, so that they count as a spreadsheet shows them."""
    if sheet.start is not None:
        for row in sheet.iter_rows():
            yield [] if row.count("") == len(row) else [cell_text(cell) for cell in row]


def cell_text(value: object) -> str:
    """Spreadsheets, and pandas columns with gaps, hold whole numbers as floats."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def _require_small(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        if (size := sum(part.file_size for part in parts)) > _MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path.name} unpacks to {size // 10**6:,} MB, and the limit is "
                f"{_MAX_UNPACKED_BYTES // 10**6} MB. Split it up, or save the table's sheet alone."
            )
        for part in parts:
            if "worksheets/" in part.filename:
                with archive.open(part) as xml:
                    row, column = _furthest(xml)
                width = sum(26**n * (ord(letter) - 64) for n, letter in enumerate(column[::-1]))
                if row * width > _MAX_CELLS:
                    raise InputError(
                        f"{path.name} has a sheet that reaches row {row:,} and column {column}, "
                        "which is too far to read. Delete any stray cell (Ctrl+End goes to the "
                        "last), or copy the table to a new workbook."
                    )


def _furthest(xml: IO[bytes]) -> tuple[int, str]:
    """The last row and column with a value. A sheet's own record of its size may be wrong."""
    last_row, columns, overlap = 0, {b"A"}, b""
    while block := xml.read(_BLOCK_BYTES):
        if cells := _FILLED_CELL.findall(overlap + block):
            last_row = max(last_row, int(cells[-1][1]))  # rows are stored in order
            columns.update(column for column, _ in cells)
        overlap = block[-200:]
    return last_row, max(columns, key=lambda letters: (len(letters), letters)).decode()
