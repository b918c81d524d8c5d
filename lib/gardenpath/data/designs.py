"""How a sheet of whole sentences forms items and conditions, and the slips that would spoil them.

A wide sheet has a row for each item and a column for each condition. A long one has a row for each
sentence, and its `cells` are the columns that tell an item's rows apart.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations
from statistics import median

import pandas as pd

from gardenpath.data.cautions import Caution
from gardenpath.data.tables import Table, only_numbers, tidy_name, whole_number
from gardenpath.messages import InputError

WIDE_LAYOUTS = (("item",), ("sentence_*", "sentence_*"), ("ambiguous", "unambiguous"))
# With any of these, a file is meant to have another layout, and is missing a part of it.
_OTHER_LAYOUTS = {"sentence", "sentence_gp", "sentence_post", "prefix", "counterfactual"}
# The SAP Benchmark's columns for the critical word's number: in its long files, each with the number
# that it gives a first word, and in its wide one.
_SAP_LONG = {"disambposition": 1, "targetposition": 1, "disambposition0idx": 0}
_SAP_WIDE = {"ambiguous": "disambpositionamb", "unambiguous": "disambpositionunamb"}
_ALIKE = 0.6  # the share of their words that two versions of a sentence usually have in common
_FEWEST_WORDS, _ROWS_COMPARED = 3, 50
_LEAST_ALIKE = 0.4  # of their words, what two sentences of one item must share
_FILLER = re.compile(r"(filler|practice)s?[\W\d_]*", re.IGNORECASE)
_ENOUGH_ITEMS = 5  # among fewer, a level that one item has alone is no surprise


@dataclass
class Stacked(Table):
    """A wide table with one row a sentence. Rows keep their numbers in the file."""

    versions: tuple[str, ...] = ()  # the columns that were read as conditions


def sentence_columns(cells: pd.DataFrame) -> list[str]:
    """Those named `sentence_NAME` or, failing that, those that hold versions of one sentence."""
    if _OTHER_LAYOUTS & set(cells):
        return []
    words = {
        str(column): [
            cell.lower().replace("|", " ").split() for cell in cells[column].head(_ROWS_COMPARED)
        ]
        for column in cells
    }
    prose = [name for name, own in words.items() if median(map(len, own)) >= _FEWEST_WORDS]
    named = [c for c in words if c.startswith("sentence_") and not only_numbers(cells[c])]
    if set(named) & set(prose):  # then a column of single words, such as sentence_type, is notes
        named = [name for name in named if not cells[name].str.fullmatch(r"[!-~]+").all()]
    if len(named) > 1:
        return named
    prose = [name for name in prose if name and "question" not in name]
    alike = {
        name
        for pair in combinations(prose, 2)
        if _likeness(words[pair[0]], words[pair[1]]) >= _ALIKE
        for name in pair
    }
    return [name for name in prose if name in alike]


def _likeness(first: list[list[str]], second: list[list[str]]) -> float:
    return median(SequenceMatcher(None, a, b).ratio() for a, b in zip(first, second, strict=True))


def stack(table: Table, columns: list[str]) -> Stacked:
    """The columns' names go into `condition` or, if the file has its own, into `version`."""
    table.number_rows()
    table.require_clear(columns, is_prose=True)
    key = "version" if "condition" in table.cells else "condition"
    own = table.original.loc[:, [tidy_name(str(c)) not in columns for c in table.original]]
    cells, originals = [], []
    for column in columns:
        name, filled = column.removeprefix("sentence_"), table.cells[column] != ""
        added = {key: name, "sentence": table.cells[column]}
        rows = table.cells.drop(columns=columns).assign(**added)
        for position in (_SAP_WIDE.get(name), f"critical_word_{name}"):
            if position in rows:
                rows["critical_word"] = rows[position]
        cells.append(rows[filled])
        originals.append(own.assign(**added)[filled])
    stacked = (pd.concat(each).sort_index(kind="stable") for each in (cells, originals))
    tidy, original = stacked
    return Stacked(
        table.name,
        tidy.fillna(""),
        original,
        table.problems,
        table.doubts,
        table.unclear,
        tuple(columns),
    )


def with_sap_positions(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {str(column).replace("_", ""): column for column in rows}
    for name, first in _SAP_LONG.items():
        if name in columns and "critical_word" not in rows:
            numbers = map(whole_number, rows[columns[name]])
            places = [str(int(n) + 1 - first) if n.isdecimal() else n for n in numbers]
            return rows.assign(critical_word=places)
    return rows.copy()


def items_by_order(table: Table, cells: pd.DataFrame, texts: Sequence[str]) -> list[int]:
    """With no `item` column, the first sentence of each condition is item 1, and so on."""
    advice = "Add a column `item`, with the same name in all the rows of one item."
    groups = cells.groupby(list(cells), sort=False)
    if groups.size().nunique() > 1:
        raise InputError(
            f"{table.name} has no item column, and its conditions have {groups.size().min()} to "
            f"{groups.size().max()} rows, so they cannot be paired in order. {advice}"
        )
    numbers = (groups.cumcount() + 1).tolist()
    firsts: dict[int, tuple[int, list[str]]] = {}
    for row, number, text in zip(cells.index, numbers, texts, strict=True):
        units = text.lower().split() if " " in text else list(text)
        first_row, first = firsts.setdefault(number, (row, units))
        if SequenceMatcher(None, first, units).ratio() < _LEAST_ALIKE:
            raise InputError(
                f"{table.name} has no item column. In order, row {row} would go with row "
                f"{first_row}, but their sentences have little in common. {advice}"
            )
    return numbers


def check_repeats(
    table: Table,
    items: pd.Series,
    cells: pd.DataFrame,
    texts: Sequence[str],
    regions: Sequence[Sequence[str]],
) -> None:
    """An item that is there twice would count as two observations. Two may share a control."""
    contents: dict[str, dict[tuple, int]] = {}
    for (row, *cell), item, text, names in zip(
        cells.itertuples(), items, texts, regions, strict=True
    ):
        contents.setdefault(item, {})[*cell, text, *names] = row
    first_items: dict[frozenset, str] = {}
    first_rows: dict[tuple, int] = {}
    for item, own in contents.items():
        if (first := first_items.setdefault(frozenset(own), item)) != item:
            problem = f"item {item} has the same sentences as item {first}; delete one of the two"
            table.report(min(own.values()), "item", problem)
        for content, row in own.items():
            if first_rows.setdefault(content, row) != row:
                doubt = f"it repeats row {first_rows[content]}, in another item"
                table.doubts.append(Caution(row, "sentence", doubt))


def check_once_merged(table: Table, items: pd.Series, regions: pd.DataFrame) -> None:
    """Saved as CSV, a cell that was merged down an item's rows stays in the first of them alone."""
    is_first = ~items.duplicated()
    for column, words in regions.items():
        # One word for all items, such as "that", is a region that only one condition has.
        if is_first.all() or not words.ne("").equals(is_first) or words[is_first].nunique() < 2:
            continue
        problem = (
            "only each item's first row has it, as when merged cells are saved as CSV; fill in the "
            "others or, if they are meant to be empty, add the whole `sentence` as a column"
        )
        row = words.index[~is_first][0]
        if items.value_counts().median() > 2:
            table.report(row, str(column), problem)
        else:  # with two conditions, it may well be what they differ in
            table.doubts.append(Caution(row, str(column), problem))


def check_levels(table: Table, items: pd.Series, cells: pd.DataFrame) -> None:
    """Each factor must vary within items or between them, over levels that can be compared."""
    outside = pd.Series(False, cells.index)
    for factor, levels in cells.items():
        is_filler = levels.str.fullmatch(_FILLER)
        if levels[~is_filler].nunique() > 1:  # otherwise the fillers are what is compared
            _report_outside(table, str(factor), levels[is_filler & ~outside], "marks a filler")
            outside |= is_filler
    for factor, levels in cells[~outside].items():
        _check_factor(table, str(factor), items[~outside], levels)


def _check_factor(table: Table, factor: str, items: pd.Series, levels: pd.Series) -> None:
    if items.nunique() >= _ENOUGH_ITEMS:
        is_lone = items.groupby(levels).transform("nunique") == 1
        if 0 < is_lone.sum() < len(levels) / 2:
            _report_outside(table, factor, levels[is_lone], "occurs in no other item")
            return
    varies = levels.groupby(items).transform("nunique") > 1
    if not varies.any():
        return
    is_crossed = levels.isin(levels[varies])
    varying, constant = (items[is_crossed & rows].value_counts() for rows in (varies, ~varies))
    # Items that merely lack some cells have fewer rows than those that vary.
    if len(constant) > len(varying) and (
        constant.median() >= varying.median() or len(constant) >= 3 * len(varying)
    ):
        for item, own in levels[varies].groupby(items, sort=False):
            problem = (
                f"item {item} has both {' and '.join(map(repr, own.unique()))}, though "
                f"{len(constant):,} items keep to one level; correct the slip"
            )
            table.report(own.index[own.map(own.value_counts()).argmin()], factor, problem)
    else:
        _report_outside(table, factor, levels[~is_crossed], "shares no item with another level")


def _report_outside(table: Table, factor: str, levels: pd.Series, why: str) -> None:
    for level, own in levels.groupby(levels, sort=False):
        rows = "this row" if len(own) == 1 else f"its {len(own):,} rows"
        problem = (
            f"{level!r} {why}, so no term can use it; correct it, or move {rows} to another sheet"
        )
        table.report(own.index[0], factor, problem)
