"""Minimal pairs: a prefix, a good and a bad continuation, and a prefix that swaps the two.

They are held like any stimuli. `good` is the GP continuation, the prefix is the `ambiguous` and
the `gp` version, and the counterfactual is the `post` version.
"""

from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import Any

import networkx as nx
import pandas as pd

from gardenpath.data.regions import spaced
from gardenpath.data.roles import (
    align,
    has_bars,
    marked_versions,
    region_columns,
    with_all_roles,
    words_by_role,
)
from gardenpath.data.tables import CellError, Table, item_names, one_spelling

LAYOUTS = (
    ("prefix", "good", "bad", "counterfactual"),
    ("region_*", "good", "bad", "counterfactual"),
)
SIDES = {"gp": "prefix", "post": "counterfactual"}  # what the user calls each version
_COLUMNS = ("condition", "item", *LAYOUTS[0])
_UNNAMED = "pairs"  # the condition of a sheet that has none
_LINED_UP = 0.9  # the share of a condition's pairs that must be known to lie on one side


def are_pairs(items: pd.DataFrame) -> bool:
    return "counterfactual" in items


def parse_pairs(table: Table) -> pd.DataFrame:
    regions = region_columns(table, "prefix")
    table.number_rows()
    columns = list(table.cells.filter([*_COLUMNS, "cluster"]))
    table.require_clear(columns)
    rows = table.require_filled(columns)
    rows = rows.assign(item=item_names(rows["item"]), condition=rows.get("condition", _UNNAMED))
    rows["condition"] = one_spelling(rows["condition"].astype("str"))
    table.require_distinct(rows, list(table.cells.filter(["item", "condition"])))
    wording = dict.fromkeys([*regions.values(), *LAYOUTS[0], "condition"])
    table.require_distinct(rows, [column for column in wording if column in table.cells])
    marked = bool(regions) or rows.filter(list(SIDES.values())).map(has_bars).any(axis=None)
    parsed = []
    for number, row in zip(rows.index, rows.to_dict("records"), strict=True):
        try:
            parsed.append(_item(row, regions, bool(marked)) | {"row": number})
        except CellError as error:
            table.report(number, *error.args)
    table.raise_problems()
    items = with_all_roles(pd.DataFrame(parsed))
    return items.assign(cluster=pd.factorize(items["condition"] + " " + items["cluster"])[0])


def _item(row: Mapping[Any, str], regions: Mapping[str, str], marked: bool) -> dict[str, Any]:
    if marked:
        (text, roles), (other, other_roles) = marked_versions(row, list(SIDES.values()), regions)
    else:
        text, other = row["prefix"], row["counterfactual"]
        roles, other_roles = align(text.split(), other.split())
    if text == other:
        raise CellError("counterfactual", "it is the same as the prefix")
    if row["good"] == row["bad"]:
        raise CellError("bad", "the two continuations are the same")
    return {
        **{name: row[name] for name in (*_COLUMNS, *regions.values()) if name in row},
        **dict.fromkeys(["text", "sentence_ambiguous", "sentence_gp"], text),
        **dict.fromkeys(["roles", "roles_ambiguous", "roles_gp"], roles),
        **dict.fromkeys(["sentence_full", "sentence_control"], ""),
        "sentence_post": other,
        "roles_post": other_roles,
        "continuations": (spaced(row["good"], text), spaced(row["bad"], text)),
        # A pair and its mirror image must not fall into different halves.
        "cluster": row.get("cluster") or "\n".join(sorted([text, other])),
    }


def both_sides(items: pd.DataFrame) -> pd.DataFrame:
    """Minimal pairs and then their counterfactuals, as items whose first continuation is right.

    In a mean over these, whatever favours one word after both prefixes cancels. Other stimuli are
    returned as they are.
    """
    if not are_pairs(items):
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
    if not are_pairs(items):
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
        **dict.fromkeys(["text", "sentence_ambiguous", "sentence_gp"], text),
        **dict.fromkeys(["roles", "roles_ambiguous", "roles_gp"], roles),
        "counterfactual": pair.get("prefix", pair["text"]),
        "sentence_post": pair["text"],
        "roles_post": pair["roles"],
        "good": pair["bad"],
        "bad": pair["good"],
        "continuations": pair["continuations"][::-1],
    }
