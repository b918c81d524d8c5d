"""The factors of a design: their names, their columns and their levels."""

from collections.abc import Sequence

import pandas as pd

from gardenpath.data.tables import Table, tidy_name
from gardenpath.messages import InputError

NO_FACTORS, MOST_FACTORS = "none", 3


def factor_names(factors: str | Sequence[str]) -> list[str]:
    """From a list, or from the parameter's text: `a,b`, or `none`."""
    if isinstance(factors, str):
        factors = [] if factors == NO_FACTORS else factors.split(",")
    names = [name.strip() for name in factors]
    if len({tidy_name(name) for name in names if name}) < len(names) or len(names) > MOST_FACTORS:
        raise InputError(f"factors should name up to {MOST_FACTORS} different columns, as in a,b.")
    return names


def factor_columns(table: Table, factors: Sequence[str]) -> list[str]:
    if lacking := [name for name in factors if tidy_name(name) not in table.cells]:
        raise InputError(
            f"factors names {', '.join(lacking)}, but the columns of {table.name} are: "
            f"{', '.join(table.cells.columns)}."
        )
    return [tidy_name(name) for name in factors]


def levels_in(rows: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """A column for each factor, under the name that the user gave."""
    levels = pd.DataFrame({name: list(rows[tidy_name(name)]) for name in factors})
    if constant := [name for name in factors if levels[name].nunique() < 2]:
        raise InputError(f"The factor {constant[0]} has one level only. Drop it from factors.")
    return levels
