"""Minimal pairs: a prefix, a good and a bad continuation, and a prefix that swaps the two.

They are held like any stimuli. `good` is the GP continuation, the prefix is the `ambiguous` and
the `gp` version, and the counterfactual is the `post` version.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gardenpath.data.marked import has_bars, marked_versions, region_columns
from gardenpath.data.regions import spaced
from gardenpath.data.roles import align, with_all_roles
from gardenpath.data.tables import CellError, Table, item_names, one_spelling

LAYOUTS = (
    ("item", "prefix", "good", "bad", "counterfactual"),
    ("item", "region_*", "good", "bad", "counterfactual"),
)
SIDES = {"gp": "prefix", "post": "counterfactual"}  # what the user calls each version
_UNNAMED = "pairs"  # the condition of a sheet that has none


def are_pairs(items: pd.DataFrame) -> bool:
    return "counterfactual" in items


def parse_pairs(table: Table) -> pd.DataFrame:
    regions = region_columns(table, "prefix")
    rows = table.require_filled(
        [c for c in (*LAYOUTS[0], "condition", "cluster") if c in table.cells]
    )
    rows = rows.assign(item=item_names(rows["item"]), condition=rows.get("condition", _UNNAMED))
    rows["condition"] = one_spelling(rows["condition"].astype("str"))
    table.require_distinct(rows, list(table.cells.filter(["item", "condition"])))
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
        **{
            name: row[name] for name in ("condition", *LAYOUTS[0], *regions.values()) if name in row
        },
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
