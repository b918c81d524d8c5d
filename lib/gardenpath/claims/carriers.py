"""Reading the tables of patching, for the pages that judge one model and several."""

import pandas as pd

from gardenpath.claims.parts import SUPPORTED, Part, between, bounded, missing, untestable
from gardenpath.sites import kind_of, layer_of
from gardenpath.stats.intervals import Estimate, mean, ratio

TOP, RANDOM, EARLY = "chosen", "random", "chosen, none in the last layer"
JUDGED_SIZE = {"head": 10, "neuron": 100}
MOST, LEAD = 0.5, 0.25  # shares of the gap: what a set must carry, and carry more than random ones
_NO_GAP = "The model does not reliably tell the two versions apart, so there is no gap to share."


def share(rows: pd.DataFrame) -> Estimate:
    return ratio(rows, "moved", "gap")


def shares(rows: pd.DataFrame, by: str | list[str], column: str = "moved") -> pd.Series:
    """Without intervals, for tables of many cells."""
    sums = rows.groupby(by, sort=False)[[column, "gap"]].sum()
    return sums[column] / sums["gap"]


def percent(estimate: Estimate) -> str:
    return f"{estimate:z.0%}"


def mean_gap(rows: pd.DataFrame) -> Estimate:
    return mean(rows.drop_duplicates("item"), "gap")


def lacks_gap(rows: pd.DataFrame) -> bool:
    """Whether the interval of the gap reaches zero, where a share of it could be anything."""
    gap = mean_gap(rows)
    return gap.low <= 0 <= gap.high


def given_a_gap(parts: list[Part], rows: pd.DataFrame) -> list[Part]:
    return untestable(parts, _NO_GAP) if lacks_gap(rows) else parts


def of_kind(patches: pd.DataFrame, *kinds: str) -> pd.DataFrame:
    return patches[patches["site"].map(kind_of).isin(kinds)]


def arrival(stream: pd.DataFrame) -> str | None:
    """The first site of the residual stream, at one role, that carries over half the gap."""
    carried = shares(stream, "site")
    return min(carried.index[carried > MOST], key=layer_of, default=None)


def strongest_heads(patches: pd.DataFrame, role: str, count: int) -> list[str]:
    """Of those that were patched exactly."""
    heads = of_kind(patches, "head")
    heads = heads[(heads["role"] == role) & heads["exact"]]
    return list(shares(heads, "site").nlargest(count).index)


def head_name(site: str) -> str:
    return ".".join(site.split("_")[1:])


def set_rows(sets: pd.DataFrame, kind: str, choice: str = TOP) -> pd.DataFrame:
    """Those of the size that claims are about."""
    judged = (sets["kind"] == kind) & (sets["size"] == JUDGED_SIZE[kind])
    return sets[judged & (sets["choice"] == choice)]


def enough_units(sets: pd.DataFrame, kind: str) -> int | None:
    """The smallest set that reliably carries over half the gap on held-out items."""
    chosen = sets[(sets["kind"] == kind) & (sets["choice"] == TOP)]
    for _, rows in chosen.groupby("size"):
        if between(share(rows), low=MOST) == SUPPORTED:
            return int(rows["size"].iloc[0])
    return None


def set_claim(claim: str, name: str, sets: pd.DataFrame, kind: str) -> list[Part]:
    """One model's sets in one condition."""
    size, chosen = JUDGED_SIZE[kind], set_rows(sets, kind)
    if chosen.empty:
        return [missing(claim, name, f"The model has too few {kind}s to choose {size} of them.")]
    random = set_rows(sets, kind, RANDOM).set_index("item")["moved"]
    lead = chosen.assign(moved=chosen["moved"] - chosen["item"].map(random))
    parts = [
        bounded(claim, f"{name}: the share of {size} {kind}s > {MOST}", share(chosen), low=MOST),
        bounded(claim, f"{name}: their lead over random ones > {LEAD}", share(lead), low=LEAD),
    ]
    return given_a_gap(parts, chosen)
