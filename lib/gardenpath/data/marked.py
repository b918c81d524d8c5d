"""Regions that a user has marked, with columns or bars, and the roles that they give a prefix."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gardenpath.data.cautions import Caution
from gardenpath.data.regions import divide, join_regions, split_at_bars, words_of
from gardenpath.data.roles import Roles, carry_over
from gardenpath.data.tables import REGION, CellError, Table

_START_TOKEN = "bos"


def region_columns(table: Table, whole: str) -> dict[str, str]:
    """Each region's name and column, in order. `whole` is the column that they would spell.

    Beside that one, columns such as `region_of_interest` may be the user's own notes.
    """
    found = [str(column) for column in table.cells if str(column).startswith("region_")]
    numbered = sorted(filter(REGION.fullmatch, found), key=lambda name: int(name[7:]))
    if numbered and whole not in table.cells:
        doubt = "beside numbered regions it is not read as one; number all of them, or name all"
        others = (name for name in found if name not in numbered)
        doubts = [Caution(table.cells.index[0], name, doubt) for name in others]
        table.doubts += [each for each in doubts if each not in table.doubts]
    if not numbered and whole in table.cells and not _ever_spell(table.cells, found, whole):
        return {}
    return {column.removeprefix("region_"): column for column in numbered or found}


def _ever_spell(cells: pd.DataFrame, columns: list[str], whole: str) -> bool:
    def letters(text: str) -> str:
        return "".join(text.replace("|", "").split())

    rows = cells[[whole, *columns]].to_numpy()
    return bool(columns) and any(letters(row[0]) == letters("".join(row[1:])) for row in rows)


def has_bars(text: str) -> bool:
    return len(split_at_bars(text)) > 1


def at_bars(marked: str) -> dict[str, str]:
    return {str(number): part for number, part in enumerate(split_at_bars(marked), 1)}


def marked_versions(
    row: Mapping[Any, str], versions: Sequence[str], regions: Mapping[str, str]
) -> list[tuple[str, Roles]]:
    """The text and roles of each column in `versions`.

    `regions` or bars divide the first. The others have as many bars, or follow its words.
    """
    first, *others = versions
    parts = {name: row[column] for name, column in regions.items()} or at_bars(row[first])
    if len(parts) == 1 and not regions:
        raise CellError(first, "mark its regions with |, as elsewhere in the file")
    if _START_TOKEN in parts:
        raise CellError(f"region_{_START_TOKEN}", "that role is the start token's; rename it")
    found = [_with_roles(row.get(first, ""), parts, first)]
    for column in others:
        pieces = split_at_bars(row[column])
        if len(pieces) == len(parts):
            found.append(_with_roles(row[column], dict(zip(parts, pieces, strict=True)), column))
            continue
        text, roles = found[0]
        carried = carry_over(text.split(), roles, row[column].split(), list(parts))
        if len(pieces) > 1 or not carried:
            raise CellError(column, f"divide it with | into the same {len(parts)} regions")
        found.append((row[column], carried))
    return found


def _with_roles(written: str, parts: Mapping[str, str], column: str) -> tuple[str, Roles]:
    """Punctuation takes the role of the word that it is attached to."""
    text = join_regions(split_at_bars(written) if written else list(parts.values()))
    if not text:
        raise CellError(column, "its regions are all empty")
    if not (divided := divide(text, parts)):
        raise CellError(column, "put together, the regions should spell it")
    cut, names = divided
    roles = []
    for start, piece, name in zip(cut.starts, words_of(cut), names, strict=True):
        if not start or text[start - 1].isspace():
            roles.append(name)
        elif any(map(str.isalnum, piece)):
            raise CellError(
                column, f"a role covers whole words, but {piece!r} has no space before it"
            )
    return text, tuple(roles)
