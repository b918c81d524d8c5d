"""A user's text file, and its rows, with the signs that a comma or a quotation mark went astray."""

import csv
import io
import re
from collections.abc import Collection, Iterator

from gardenpath.messages import InputError


def decoded(content: bytes, name: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(
            f"{name} is not UTF-8 text. Save it again with that encoding; in Excel, choose "
            'Save As and then "CSV UTF-8" or "Excel Workbook (.xlsx)".'
        )
    return text


_QUOTED = re.compile(r'"( ?)[^"]*"')


class Record(list[str]):
    """A row's cells, which remember the text that they were cut from."""

    def __init__(self, cells: list[str], written: str, separator: str) -> None:
        super().__init__(cells)
        self.written, self.separator = written, separator

    def faults(
        self, names: list[str], prose: Collection[str], padded: bool
    ) -> Iterator[tuple[bool, str, str]]:
        """Whether each fault is certain, its column, and what to say.

        `prose` are the columns that a model reads, and `padded` says that extra cells mean nothing.
        """
        for place in self._swallowing_cells(len(names)):
            column = names[min(place, len(names) - 1)]
            problem = (
                "a quotation mark opens here and closes in a later row, which makes those rows one "
                'cell; put the cell in quotes and double its own, as in """Stop"""'
            )
            # A note may well have line breaks and commas.
            yield self.separator == "\t" or column in prose, column, problem
        too_long = len(self) > len(names) and not padded
        advice = f"if the text goes on after the {self.separator!r}, put the cell in quotes"
        for place in self._cut_cells():
            if place < len(names) and names[place] in prose:
                # Between two cells of text, a stray space is as likely, and no word is lost.
                is_certain = too_long or not set(names[place + 1 : place + 2]) & set(prose)
                yield is_certain, names[place], f"it stops at {self[place]!r}; {advice}"
                return
        if too_long and self[len(names) - 1].strip() and self.separator != "\t":
            yield True, "all columns", f"more cells than the header; {advice}"

    def _cut_cells(self) -> list[int]:
        """Cells that may have been cut short: unquoted, and followed by a separator and a space,
        as in prose, in a row whose other separators are not all spaced."""
        if self.separator == "\t" or f"{self.separator} " not in self.written:
            return []
        cells = _QUOTED.sub(r'\1"', self.written.rstrip()).split(self.separator)
        plain = [cell.strip()[:1] not in ("", '"') for cell in cells]
        unquoted = [cell for cell, is_plain in zip(cells[1:], plain[1:], strict=True) if is_plain]
        # People who space their separators often leave the space out before a quotation mark.
        telling = unquoted if len(unquoted) > 1 else filter(None, cells[1:])
        if all(cell.startswith(" ") for cell in telling):
            return []
        return [
            place
            for place, following in enumerate(cells[1:])
            if plain[place]
            and plain[place + 1]
            and following.startswith(" ")
            and not cells[place].rstrip().endswith((".", "?", "!"))
        ]

    def _swallowing_cells(self, width: int) -> list[int]:
        """Cells that run over several lines, and hold separators enough to be rows themselves."""
        enough = 1 if self.separator == "\t" else width - 1
        return [
            place
            for place, cell in enumerate(self)
            if "\n" in cell and cell.count(self.separator) >= enough
        ]


def records(text: str, separator: str) -> Iterator[Record]:
    consumed: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text):
            consumed.append(line)
            yield line

    for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True):
        yield Record(cells, "".join(consumed), separator)
        consumed.clear()
