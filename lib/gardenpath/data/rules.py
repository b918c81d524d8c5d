"""A user's own rules: what to raise or zero, by label or by feature, and at which role."""

import math
from collections.abc import Sequence

import pandas as pd

from gardenpath.data.cautions import listing
from gardenpath.data.contrasts import Rule, condition_name
from gardenpath.data.label_table import label_name, split_features
from gardenpath.data.roles import roles_in_order
from gardenpath.data.tables import Source, Table, read_table, tidy_name, whole_number
from gardenpath.messages import InputError

LAYOUTS = (("role", "action", "label"), ("role", "action", "feature"))
COLUMNS = ("condition", "role", "action", "label", "feature", "strength", "dictionary")
ACTIONS = ("raise", "zero")


def open_rules(source: Source) -> Table:
    return read_table(source, *LAYOUTS, optional=COLUMNS)


def load_rules(source: Source) -> pd.DataFrame:
    """The rules in a file or DataFrame, indexed by its rows, with all of `COLUMNS`.

    A row fills `label`, or `feature` (such as resid_4/1392). An empty `condition` means all.
    """
    table = open_rules(source)
    rows = table.require_filled(["role", "action"]).reindex(columns=COLUMNS, fill_value="")
    rows = rows.assign(
        condition=[condition_name(text) for text in rows["condition"]],
        role=[role_name(text) for text in rows["role"]],
        action=rows["action"].str.lower(),
        label=[text and label_name(text) for text in rows["label"]],
        feature=rows["feature"].str.lower(),
        strength=[_strength(table, *cell) for cell in rows["strength"].items()],  # type: ignore[arg-type]
    )
    for row, action, label, feature in rows[["action", "label", "feature"]].itertuples():
        if action not in ACTIONS:
            table.report(row, "action", f"{action!r} should be {' or '.join(ACTIONS)}")
        if bool(label) == bool(feature):
            table.report(row, "label and feature", "fill exactly one of the two")
    split_features(table, rows.loc[rows["feature"] != "", "feature"], "feature")
    table.require_distinct(rows, ["condition", "role", "label", "feature"])
    table.raise_problems()
    table.warn()
    return rows


def role_name(text: str) -> str:
    """A role is spelled like the header of its column, without `region_`."""
    return tidy_name(whole_number(text)).removeprefix("region_")


def _strength(table: Table, row: int, cell: str) -> float:
    try:
        # A comma can only be a decimal one: no strength is in the thousands.
        strength = float(cell.replace(",", ".") or 1)
    except ValueError:
        strength = math.nan
    if not 0 <= strength < math.inf:
        table.report(row, "strength", f"{cell!r} should be a number from 0 up, or empty for 1")
    return strength


def require_places(
    rules: pd.DataFrame, items: pd.DataFrame, labels: Sequence[str], name: str
) -> None:
    """Every rule's role and condition must be among the items', and its label among `labels`."""
    known = {"role": roles_in_order(items), "condition": list(items["condition"].unique())}
    known["label"] = list(labels)
    known["condition"] += [
        c for c in rules["condition"] if c.lower() in map(str.lower, known["condition"])
    ]
    problems = [
        f"row {row}, {column}: {value!r} is not one of: {', '.join(dict.fromkeys(valid))}"
        for column, valid in known.items()
        for row, value in rules[column].items()
        if value and value not in valid
    ]
    if problems:
        raise InputError(listing(f"{name} does not fit this run:", problems))


def rules_for(table: pd.DataFrame, condition: str) -> tuple[Rule, ...]:
    """The rows of `load_rules` that apply to a condition, as `choose_clamps` takes them."""
    own = table[table["condition"].str.lower().isin(["", condition.lower()])]
    # Where two rules meet the first wins, so the more specific come first.
    own = own.sort_values(["condition", "feature"], key=lambda cells: cells == "", kind="stable")
    return tuple(
        Rule(label, role, action == "raise", feature=feature, strength=strength)
        for role, action, label, feature, strength in own[list(COLUMNS[1:-1])].to_numpy()
    )
