"""Roles of a user's own: aligning two versions of a prefix, and what a table says of its roles."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import pandas as pd

from gardenpath.data.contrasts import ROLES


def has_own_roles(items: pd.DataFrame) -> bool:
    """Whether they come from regions or from a pair's words, and not from the paper's template."""
    return "roles_post" in items


def roles_in_order(items: pd.DataFrame) -> list[str]:
    return list(items["all_roles"].iloc[0] if has_own_roles(items) else ROLES)


def with_all_roles(items: pd.DataFrame) -> pd.DataFrame:
    """Each item lists its file's roles, so that any part of the table still knows them."""
    if not has_own_roles(items):
        return items
    versions = items[["roles_ambiguous", "roles_gp", "roles_post"]].to_numpy().flat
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


Roles = tuple[str, ...]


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
