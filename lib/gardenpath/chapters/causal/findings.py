"""The chapter's findings in words, failures as well as successes."""

import pandas as pd

from gardenpath.chapters.causal.copies import SHARED
from gardenpath.claims.wording import named
from gardenpath.stats.intervals import ratio


def describe_copies(copied: pd.DataFrame, numbers: pd.DataFrame) -> list[str]:
    lines = []
    for condition, rows in copied.groupby("condition", sort=False):
        shares = {name: ratio(own, "moved", "gap") for name, own in rows.groupby("features")}
        number = ratio(numbers[numbers["condition"] == condition], "moved", "gap")
        lines.append(
            f"{named(str(condition))}: copying the noun's syntactic features between the two unambiguous "
            f"versions carries {shares['syntactic']:z.0%} of the gap between them, against "
            f"{shares['random']:z.0%} for random features."
        )
        if pd.notna(number.value):
            lines[-1] += f" Of the noun's number, it carries {number:z.0%}."
    return lines


def describe_pair_copies(copied: pd.DataFrame) -> list[str]:
    lines = []
    for condition, rows in copied.groupby("condition", sort=False):
        shares = {name: ratio(own, "moved", "gap") for name, own in rows.groupby("features")}
        lines.append(
            f"{named(str(condition))}: on {rows['item'].nunique():,} held-out items, copying the "
            f"circuit's features between a prefix and its counterfactual carries {shares['circuit']:z.0%} "
            f"of the gap between them, against {shares['random']:z.0%} for random features. From "
            f"the words that the two share, it carries {shares[SHARED]:z.0%}."
        )
    return lines
