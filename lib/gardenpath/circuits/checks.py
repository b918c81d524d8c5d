"""Checks on the tables that verbs are given, so that a slip is an error and not a null result."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from gardenpath.data.contrasts import ROLES
from gardenpath.messages import InputError


def require_columns(table: pd.DataFrame, columns: Iterable[str], what: str) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"{what} should be a DataFrame, not a {type(table).__name__}.")
    if lacking := [column for column in columns if column not in table]:
        raise InputError(f"{what} lacks the columns {', '.join(lacking)}.")


def require_known(kind: str, names: Iterable[str], valid: Collection[str]) -> None:
    if unknown := [name for name in dict.fromkeys(names) if name not in valid]:
        choices = ", ".join(dict.fromkeys(valid))
        raise InputError(f"There is no {kind} {unknown[0]!r} here. Use one of: {choices}.")


def require_roles(names: Iterable[str], present: Iterable[str]) -> None:
    """A prefix with a verb may lack another of the paper's roles, such as a modifier."""
    own = list(dict.fromkeys(present))
    require_known("role", names, [*ROLES, *own] if "verb" in own else own)


def require_numbers(plan: pd.DataFrame) -> None:
    numbers = plan[["feature", "value", "pull"]].apply(pd.to_numeric, errors="coerce").astype(float)
    if not np.isfinite(numbers).all(axis=None) or (numbers["feature"] % 1).any():
        raise InputError("Each row of a plan needs a whole `feature` and a finite `value`.")
