"""Roles of a user's own: from regions marked with columns or bars, or by aligning two versions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import pandas as pd

from gardenpath.data.contrasts import ROLES
from gardenpath.data.regions import divide, join_regions, split_at_bars, words_of
from gardenpath.data.tables import REGION, CellError, Table, only_numbers
from gardenpath.messages import InputError

Roles = tuple[str, ...]
_START_TOKEN = "bos"
_ABOUT_REGIONS = re.compile(r"region_(of_interest|type|label|notes?)")
_ROWS_COMPARED = 200


def has_own_roles(items: pd.DataFrame) -> bool:
    """Whether they come from regions or from a pair's words, and not from the paper's template."""
    return "roles_post" in items or "all_roles" in items


def roles_in_order(items: pd.DataFrame) -> list[str]:
    return list(items["all_roles"].iloc[0] if has_own_roles(items) else ROLES)


def with_all_roles(items: pd.DataFrame) -> pd.DataFrame:
    """Each item lists its file's roles, so that any part of the table still knows them."""
    if "roles_gp" not in items:
        return items
    versions = items.filter(["roles_ambiguous", "roles_gp", "roles_post"]).to_numpy().flat
    return items.assign(all_roles=[("bos", *merged_order(versions))] * len(items))


def merged_order(listed: Iterable[Sequence[str]]) -> list[str]:
    """One order for the roles or regions of many texts, each of which may lack some."""
    sequences = dict.fromkeys(tuple(dict.fromkeys(roles)) for roles in listed)
    order: TopologicalSorter[str] = TopologicalSorter({each[0]: [] for each in sequences})
    for earlier, later in (pair for sequence in sequences for pair in pairwise(sequence)):
        order.add(later, earlier)
    try:
        return list(order.static_order())
    except CycleError:  # regions that come in different orders
        return list(dict.fromkeys(role for sequence in sequences for role in sequence))


def last_role(items: pd.DataFrame) -> str:
    """The role that most prefixes end in: in the paper's, the noun."""
    return str(items["roles"].str[-1].mode()[0])


def words_by_role(text: str, roles: tuple[str, ...]) -> dict[str, str]:
    words = list(zip(text.split(), roles, strict=True))
    return {role: " ".join(w for w, own in words if own == role) for role in dict.fromkeys(roles)}


def changed_roles(items: pd.DataFrame) -> set[str]:
    """Those whose words differ, in any item, between the `gp` and `post` versions."""
    changed = set()
    for row in items.to_dict("records"):
        a, b = (words_by_role(row[f"sentence_{v}"], row[f"roles_{v}"]) for v in ("gp", "post"))
        changed |= {role for role in a | b if a.get(role) != b.get(role)}
    return changed


def _spans(first: Sequence[str], second: Sequence[str]) -> list[tuple[bool, range, range]]:
    """In order: whether a span is the same in both, and its places in each."""
    # Shared ends are set aside first, so that a repeated word cannot pull the middle askew.
    start = next(
        (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b),
        min(len(first), len(second)),
    )
    a, b = list(first[start:]), list(second[start:])
    end = 0
    while a and b and a[-1] == b[-1]:
        a, b, end = a[:-1], b[:-1], end + 1
    middle = [
        (kind == "equal", range(start + i, start + j), range(start + k, start + m))
        for kind, i, j, k, m in SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    ]
    tails = range(len(first) - end, len(first)), range(len(second) - end, len(second))
    spans = [(True, range(start), range(start)), *middle, (True, *tails)]
    return [span for span in spans if span[1] or span[2]]


def align(first: Sequence[str], second: Sequence[str]) -> tuple[Roles, Roles]:
    """`before`, `changed`, `after`, and `last` for a shared final word.

    Further changes are `changed_2` and so on, and follow `between`, `between_2` and so on.
    """
    spans, changes = _spans(first, second), 0
    roles: tuple[list[str], list[str]] = [], []
    for number, (same, *places) in enumerate(spans, 1):
        changes += not same
        suffix = f"_{changes}" if changes > 1 else ""
        name = f"between{suffix}" if same else f"changed{suffix}"
        if same and not changes:
            name = "before"
        elif same and number == len(spans):
            name = "after"
        for own, where in zip(roles, places, strict=True):
            own += [name] * len(where)
    for own in roles:
        if own[-1] == "after":
            own[-1] = "last"
    return tuple(roles[0]), tuple(roles[1])


def carry_over(
    first: Sequence[str], roles: Roles, second: Sequence[str], order: Sequence[str]
) -> Roles | None:
    """Roles for `second`, from those of `first`; None if a word could belong to two regions.

    `order` lists all the regions, including any that `first` leaves empty.
    """
    carried: list[str] = []
    for _, here, there in _spans(first, second):
        own = [roles[place] for place in here]
        if len(here) == len(there):
            carried += own
            continue
        candidates = list(dict.fromkeys(own)) or _regions_at(here.start, roles, order)
        if there and len(candidates) > 1:
            return None
        carried += candidates[:1] * len(there)
    return tuple(carried)


def _regions_at(gap: int, roles: Roles, order: Sequence[str]) -> list[str]:
    """Where words put in before word `gap` may belong: an empty region there, or a neighbour."""
    left = order.index(roles[gap - 1]) if gap else -1
    right = order.index(roles[gap]) if gap < len(roles) else len(order)
    return list(order[left + 1 : right] or order[max(left, 0) : right + 1])


def region_columns(table: Table, whole: str) -> dict[str, str]:
    """Each region's name and column, in order. `whole` is the column that they would spell.

    Columns such as `region_verb_length` describe a region, and are the user's own.
    """
    found = [str(column) for column in table.cells if str(column).startswith("region_")]
    numbered = sorted(filter(REGION.fullmatch, found), key=lambda name: int(name[7:]))
    measures = [c for c in found if c not in numbered and only_numbers(table.cells[c])]
    notes = [column for column in found if _describes_a_region(column, found)]
    doubtful = [c for c in found if c not in numbered and (numbered or c in measures + notes)]
    regions = numbered or [column for column in found if column not in doubtful]
    if whole in table.cells and not numbered:
        # The text itself says which columns are its regions.
        options = [[c for c in found if c not in out] for out in ([], notes, measures, doubtful)]
        spelled = [_rows_spelled(table.cells, option, whole) for option in options]
        if any(spelled):
            regions = options[spelled.index(max(spelled))]
        elif len(regions) < 2:
            regions = []
    elif whole not in table.cells:
        own = [column for column in measures if column in notes] + ["region_of_interest"]
        if unsure := [column for column in doubtful if column not in own]:
            raise InputError(
                f"{table.name} has {', '.join(unsure)}, which may hold words of the text or notes "
                "about it. Name a column of notes without `region_`. For words, number all the "
                f"regions (region_1, region_2 and so on), or add the whole `{whole}` as a column."
            )
    table.require_clear(regions)
    return {column.removeprefix("region_"): column for column in regions}


def _describes_a_region(column: str, others: list[str]) -> bool:
    """Going by its name. `region_noun_2` is a second noun, but `region_noun_type` is no words."""
    extends = any(re.match(rf"{re.escape(other)}_\D", column) for other in others)
    return extends or bool(_ABOUT_REGIONS.fullmatch(column))


def _rows_spelled(cells: pd.DataFrame, columns: list[str], whole: str) -> int:
    def letters(text: str) -> str:
        return "".join(text.replace("|", "").split())

    rows = cells[[whole, *columns]].head(_ROWS_COMPARED).to_numpy() if columns else ()
    return sum(letters(row[0]) == letters("".join(row[1:])) for row in rows)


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
