"""Minimal pairs: a prefix with a good and a bad continuation and, for a causal test, a
counterfactual prefix that swaps the two.

They are held like any stimuli. `good` is the GP continuation, the prefix is the `ambiguous` and
the `gp` version, and the counterfactual is the `post` version. In a factorial design, `levels`
holds each row's (factor, level) pairs, so that a factor may have any name.
"""

from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import Any

import networkx as nx
import pandas as pd

from gardenpath.data import designs
from gardenpath.data.cautions import listing
from gardenpath.data.factors import MOST_FACTORS, factor_columns, levels_in
from gardenpath.data.regions import spaced
from gardenpath.data.roles import (
    Roles,
    align,
    has_bars,
    marked_versions,
    region_columns,
    with_all_roles,
    words_by_role,
)
from gardenpath.data.tables import CellError, Table, item_names, one_spelling, tidy_name
from gardenpath.messages import InputError
from gardenpath.stats.effects import cell_name

LAYOUTS = (("prefix", "good", "bad"), ("region_*", "good", "bad"))
SIDES = {"gp": "prefix", "post": "counterfactual"}  # what the user calls each version
AUTO = "auto"  # for the factor that gives the counterfactual: whichever swaps the continuations
_WORDING = (*LAYOUTS[0], "counterfactual")
_COLUMNS = ("condition", "item", *_WORDING)
_UNNAMED = "pairs"  # the condition of a sheet that has none
_UNDIVIDED = "whole prefix"  # the role of words that have no region, and no other version
_LINED_UP = 0.9  # the share of a condition's pairs that must be known to lie on one side


def are_pairs(items: pd.DataFrame) -> bool:
    return "good" in items and "bad" in items


def has_counterfactual(items: pd.DataFrame) -> bool:
    return "counterfactual" in items


def holds_pairs(table: Table) -> bool:
    """Beside whole sentences, columns called `good` and `bad` may be notes."""
    has_sentences = table.has(("sentence",), ("sentence_ambiguous",))
    return table.has(*LAYOUTS) and ("counterfactual" in table.cells or not has_sentences)


def levels_of(items: pd.DataFrame) -> pd.DataFrame:
    """A column for each factor of loaded minimal pairs, and a row for each of them."""
    return pd.DataFrame(list(map(dict, items.get("levels", [()] * len(items)))), dtype="str")


def parse_pairs(table: Table, factors: Sequence[str] = ()) -> pd.DataFrame:
    regions, design = region_columns(table, "prefix"), factor_columns(table, factors)
    if not factors:
        table.number_rows()
    columns = list(table.cells.filter(dict.fromkeys([*_COLUMNS, "cluster", *design])))
    table.require_clear(columns)
    rows = table.require_filled(columns).copy()
    for column in rows.filter(dict.fromkeys(["condition", *design])):
        rows[column] = one_spelling(item_names(rows[column]) if factors else rows[column])
    cells = list(rows.filter(dict.fromkeys(["condition", *design])))
    wording = list(rows.filter([*regions.values(), *_WORDING]))
    if "item" not in rows:
        table.raise_problems()
        texts = rows[wording].agg(" ".join, axis=1)
        rows["item"] = list(map(str, designs.items_by_order(table, rows[cells], list(texts))))
    rows["item"] = item_names(rows["item"])
    if not factors:
        _require_factors(table, rows, cells, wording)
    table.require_distinct(rows, ["item", *cells])
    table.require_distinct(rows, list(dict.fromkeys([*wording, *cells])))
    marked = bool(regions) or rows.filter(list(SIDES.values())).map(has_bars).any(axis=None)
    parsed = []
    for number, row in zip(rows.index, rows.to_dict("records"), strict=True):
        try:
            parsed.append(_item(row, regions, bool(marked)) | {"row": number})
        except CellError as error:
            table.report(number, *error.args)
    table.raise_problems()
    items = with_all_roles(pd.DataFrame(parsed))
    if not factors:
        return _clustered(items)
    designs.check_levels(table, rows["item"], rows[design])
    table.raise_problems()
    levels = levels_in(rows, factors).to_numpy()
    return items.assign(
        condition=list(rows["condition"] if "condition" in rows else map(", ".join, levels)),
        cluster=pd.factorize(rows.get("cluster", rows["item"]))[0],  # an item's cells go together
        levels=[tuple(zip(factors, own, strict=True)) for own in levels],
    )


def _require_factors(
    table: Table, rows: pd.DataFrame, cells: list[str], wording: list[str]
) -> None:
    """Where items have several rows, say which of the sheet's other columns tell them apart."""
    keys = ["item", *cells]
    if rows.duplicated(keys, keep=False).mean() > 0.5:
        others = rows.drop(columns=[*keys, *wording]).loc[:, lambda own: own.columns != ""]
        varies = others.groupby([rows[key] for key in keys]).nunique().gt(1).any()
        found = [
            c
            for c in varies.index[varies]
            if others[c].nunique() <= rows["item"].value_counts().max()
        ]
        if found:
            raise InputError(
                f"{table.name} has several rows for each item. Name the columns that tell them "
                f"apart, as in -p factors {','.join(found[:MOST_FACTORS])}."
            )


def _clustered(items: pd.DataFrame) -> pd.DataFrame:
    return items.assign(cluster=pd.factorize(items["condition"] + " " + items["cluster"])[0])


def _item(row: Mapping[Any, str], regions: Mapping[str, str], marked: bool) -> dict[str, Any]:
    sides = list(SIDES.values()) if "counterfactual" in row else ["prefix"]
    if marked:
        versions = marked_versions(row, sides, regions)
    else:
        versions = [(row[side], (_UNDIVIDED,) * len(row[side].split())) for side in sides]
    texts = [text for text, _ in versions]
    if len(set(texts)) < len(texts):
        raise CellError("counterfactual", "it is the same as the prefix")
    if row["good"] == row["bad"]:
        raise CellError("bad", "the two continuations are the same")
    return {
        "condition": _UNNAMED,
        **{name: row[name] for name in (*_COLUMNS, *regions.values()) if name in row},
        **_as_versions(*versions),
        **dict.fromkeys(["sentence_full", "sentence_control"], ""),
        "continuations": (spaced(row["good"], texts[0]), spaced(row["bad"], texts[0])),
        # A pair and its mirror image must not fall into different halves.
        "cluster": row.get("cluster") or "\n".join(sorted(texts)),
    }


def _as_versions(own: tuple[str, Roles], other: tuple[str, Roles] | None = None) -> dict[str, Any]:
    """From the text and roles of a prefix and its counterfactual."""
    if other and set(own[1]) == {_UNDIVIDED}:
        aligned = align(own[0].split(), other[0].split())
        own, other = (own[0], aligned[0]), (other[0], aligned[1])
    return {
        **dict.fromkeys(["text", "sentence_ambiguous", "sentence_gp"], own[0]),
        **dict.fromkeys(["roles", "roles_ambiguous", "roles_gp"], own[1]),
        **dict(zip(["sentence_post", "roles_post"], other or (), strict=False)),
    }


def with_counterfactual(items: pd.DataFrame, factor: str = AUTO) -> pd.DataFrame:
    """Minimal pairs for a causal test, from those of a factorial design.

    An item's row at the first level of `factor` is the prefix, and its row at the second is the
    counterfactual. Each setting of the other factors becomes a condition. By default, a
    `counterfactual` column is kept, or else the one factor that swaps `good` and `bad` is taken.
    """
    levels, factor = levels_of(items), counterfactual_factor(items, factor)
    if levels.columns.empty:
        return items
    others = levels.drop(columns=factor, errors="ignore")
    paired = items.drop(columns="levels").assign(
        condition=_conditions(items, others, levels.get(factor)),
        cluster=items["cluster"].astype("str"),
    )
    if not factor:
        return _clustered(paired)
    if levels[factor].nunique() != 2:
        raise InputError(
            f"{factor} has the levels {', '.join(levels[factor].unique())}, but a prefix and its "
            "counterfactual need two. Keep two in a copy of the sheet."
        )
    found, problems = [], []
    for rows in _partners(paired, levels[factor]):
        if problem := _unswapped(rows, factor):
            problems.append(f"row {rows[0]['row']}: {problem}")
            continue
        own, other = rows
        versions = _as_versions(*((row["text"], row["roles"]) for row in rows))
        found.append(own | versions | {"counterfactual": other.get("prefix", other["text"])})
    if problems:
        raise InputError(listing(f"{factor} cannot give each prefix a counterfactual:", problems))
    return _clustered(with_all_roles(pd.DataFrame(found)))


def counterfactual_factor(items: pd.DataFrame, wanted: str = AUTO) -> str:
    """The factor that `with_counterfactual` takes. Empty if it keeps the sheet's own column."""
    levels = levels_of(items)
    if wanted != AUTO:
        named = [name for name in levels.columns if tidy_name(name) == tidy_name(wanted)]
        if not named:
            raise InputError(f"counterfactual should be one of the factors. Add {wanted} to them.")
        return named[0]
    if has_counterfactual(items):
        return ""
    swapping = []
    for name in levels.columns:
        conditions = _conditions(items, levels.drop(columns=name), levels[name])
        partners = list(_partners(items.assign(condition=conditions), levels[name]))
        if sum(not _unswapped(rows, name) for rows in partners) > len(partners) / 2:
            swapping.append(name)
    if len(swapping) > 1:
        raise InputError(
            f"Both {swapping[0]} and {swapping[1]} swap the good and bad continuations. Choose "
            f"one, as in -p counterfactual {swapping[0]}."
        )
    if not swapping:
        raise InputError(
            "A causal test needs, for each prefix, another after which `bad` is right. Add a "
            "`counterfactual` column, or name with -p factors a column whose two levels swap "
            "`good` and `bad`. The behavior notebook needs neither."
        )
    return swapping[0]


def _conditions(items: pd.DataFrame, others: pd.DataFrame, swapped: pd.Series | None) -> list[str]:
    """Each row's setting of the other factors. The sheet's own `condition` stays if it groups
    items, and goes if it is only a name for the cell."""
    own = items["condition"].to_numpy()
    cells = others if swapped is None else others.assign(**{"": swapped})
    is_cells_name = cells.groupby(own).nunique().eq(1).all(axis=None)
    divides_pairs = swapped is not None and swapped.groupby(own).nunique().eq(1).all()
    is_factor = "condition" in map(tidy_name, others.columns)
    parts = [] if is_cells_name or divides_pairs or is_factor else [list(own)]
    if len(others.columns):
        parts.append([cell_name(others.columns, cell) for cell in others.to_numpy()])
    return list(map(", ".join, zip(*parts, strict=True))) or [_UNNAMED] * len(items)


def _partners(items: pd.DataFrame, levels: pd.Series) -> Iterator[list[dict[Any, Any]]]:
    """The rows of each item in each condition, in the order of these levels."""
    rows, order = items.to_dict("records"), pd.factorize(levels)[0]
    for places in sorted(items.groupby(["condition", "item"]).indices.values(), key=min):
        yield [rows[place] for place in sorted(places, key=order.__getitem__)]


def _unswapped(rows: Sequence[Mapping[Any, Any]], factor: str) -> str:
    """Why these rows are not a prefix and its counterfactual, if they are not."""
    if len(rows) != 2:
        return f"item {rows[0]['item']} needs one row at each level of {factor}; add or delete one"
    own, other = rows
    if (own["good"], own["bad"]) != (other["bad"], other["good"]):
        return f"its good and bad should change places in row {other['row']}"
    return f"its prefix is the same as row {other['row']}'s" if own["text"] == other["text"] else ""


def both_sides(items: pd.DataFrame) -> pd.DataFrame:
    """Minimal pairs and then their counterfactuals, as items whose first continuation is right.

    In a mean over these, whatever favours one word after both prefixes cancels. Other stimuli are
    returned as they are.
    """
    if not has_counterfactual(items):
        return items
    mirrored = items.assign(
        item=items["item"] + " (counterfactual)",
        text=items["sentence_post"],
        roles=items["roles_post"],
        continuations=[pair[::-1] for pair in items["continuations"]],
    )
    return pd.concat([items, mirrored], ignore_index=True)


def one_side(items: pd.DataFrame) -> pd.DataFrame:
    """Minimal pairs, turned so that a condition's prefixes lie on one side, such as singular.

    Clamps push every prefix the same way, and would otherwise cancel. Pairs are lined up if they
    share their continuations (is, are) or their change (adding s); each `side_group` of such pairs
    takes the side of its majority. `turned` marks those whose prefix and counterfactual have
    changed places. Other stimuli are returned as they are.
    """
    if not has_counterfactual(items):
        return items
    rows = items.to_dict("records")
    for places in items.groupby("condition", sort=False).indices.values():
        own = [rows[place] for place in places]
        for group, (same, opposite) in enumerate(_sides(own)):
            for number in same:
                own[number] |= {"turned": False, "side_group": group}
            for number in opposite:
                own[number] |= _turned(own[number]) | {"turned": True, "side_group": group}
    # A sheet may list a pair both ways round.
    wording = ["condition", "text", "sentence_post", "continuations"]
    return pd.DataFrame(rows, items.index).drop_duplicates(wording)


def without_a_side(items: pd.DataFrame) -> list[str]:
    """The conditions of `one_side` whose words leave the side of many of their pairs unknown."""
    groups = items.groupby("condition", sort=False)["side_group"]
    largest = groups.agg(lambda each: each.value_counts(normalize=True).max())
    return list(largest.index[largest < _LINED_UP])


def describe_sides(items: pd.DataFrame) -> list[str]:
    """What `one_side` did."""
    return [
        f"In {condition}, the prefixes lie on both sides of the contrast. To clamp them all one "
        f"way, {len(own):,} changed places with their counterfactuals: item {own['item'].iloc[0]} "
        f"is taken as “{own['text'].iloc[0]}”."
        for condition, own in items[items["turned"]].groupby("condition", sort=False)
    ]


def _sides(pairs: Sequence[Mapping[Any, Any]]) -> Iterator[tuple[list[int], list[int]]]:
    """For each group of linked pairs, the places of those on its larger side and on the other."""
    graph = nx.Graph()  # joins a pair, taken one way round, to each thing that is then true of it
    for place, pair in enumerate(pairs):
        signs = {
            "continuations": _difference(*pair["continuations"]),
            "change": _difference(pair["text"], pair["sentence_post"]),
        }
        for kind, (own, other) in signs.items():
            graph.add_edge((place, False), (kind, own, other))
            graph.add_edge((place, True), (kind, other, own))
    done: set[int] = set()
    for place in range(len(pairs)):
        if place in done:
            continue
        linked = [n for n in nx.node_connected_component(graph, (place, False)) if len(n) == 2]
        same, opposite = ([n for n, turned in linked if turned == way] for way in (False, True))
        done.update(same, opposite)
        if place in opposite:  # the links contradict each other, so each pair stands alone
            yield from (([number], []) for number in same)
        else:
            yield (opposite, same) if len(opposite) > len(same) else (same, opposite)


def _difference(first: str, second: str) -> tuple[str, str]:
    """What is left of two texts without the letters that they share at each end."""
    start = len(commonprefix([first, second]))
    end = len(commonprefix([first[start:][::-1], second[start:][::-1]]))
    return first[start : len(first) - end], second[start : len(second) - end]


def _turned(pair: Mapping[Any, Any]) -> dict[str, Any]:
    text, roles = pair["sentence_post"], pair["roles_post"]
    words = words_by_role(text, roles)
    written = {c: words.get(c[7:], "") for c in pair if c.startswith("region_")}
    if "prefix" in pair:
        written["prefix"] = pair["counterfactual"]
    return written | {
        **_as_versions((text, roles), (pair["text"], pair["roles"])),
        "counterfactual": pair.get("prefix", pair["text"]),
        "good": pair["bad"],
        "bad": pair["good"],
        "continuations": pair["continuations"][::-1],
    }
