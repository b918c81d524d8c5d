"""Result tables that carry the user's columns, whose names may be any of ours."""

from collections.abc import Collection, Iterable

import pandas as pd

_OURS = "_model"  # ends the name of a result whose usual name the user has taken


def beside_own(own: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """The user's columns and then ours, which end in `_model` where their names are taken."""
    for name in [name for name in ours.columns if name in own]:
        free = name
        while free in own or free in ours:
            free += _OURS
        ours = ours.rename(columns={name: free})
    return pd.concat([own.reset_index(drop=True), ours.reset_index(drop=True)], axis=1)


def usual_names(columns: Iterable[str], own: Collection[str]) -> dict[str, str]:
    """Our columns in a table from `beside_own`, each with the name that it usually has."""
    names = {column: column for column in columns if column not in own}
    for column in names:
        while names[column].endswith(_OURS) and names[column].removesuffix(_OURS) in own:
            names[column] = names[column].removesuffix(_OURS)
    return names


def without_own(table: pd.DataFrame, own: Collection[str]) -> pd.DataFrame:
    """What `beside_own` was given as ours."""
    names = usual_names(table.columns, own)
    return table[list(names)].rename(columns=names)
