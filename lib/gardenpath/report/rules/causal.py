"""C8 to C11: does clamping reverse the reading?"""

from collections.abc import Mapping

import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.report.claim_list import OWN
from gardenpath.report.claims import Part, at_least, bounded, missing, untestable
from gardenpath.stats.intervals import Estimate, bootstrap, gap, mean, ratio, side_by_side

_CLAIMS = {"NPZ": "C8", "NPS": "C9"}


def reversal(claim: str, name: str, scores: pd.DataFrame, towards_gp: bool) -> list[Part]:
    """From one condition's scores, whose `intervention` is none, targeted or without last layer."""
    delta = side_by_side(scores, "intervention", "delta_p")
    mass = side_by_side(scores.assign(mass=scores.p_gp + scores.p_non_gp), "intervention", "mass")
    sides = [("< 0", {"high": 0.0}), ("> 0", {"low": 0.0})]
    (before, start), (after, goal) = sides if towards_gp else sides[::-1]
    early, kept = mean(delta, "without last layer"), ratio(mass, "targeted", "none")
    parts = [
        bounded(claim, f"{name}: Δp once clamped {after}", mean(delta, "targeted"), **goal),
        bounded(claim, f"{name}: Δp unclamped {before}", mean(delta, "none"), **start),
        bounded(claim, f"{name}: shift in Δp {after}", gap(delta, "targeted", "none"), **goal),
        bounded(claim, f"{name}: Δp without last-layer clamps {after}", early, **goal),
        bounded(claim, f"{name}: share of p(GP) + p(non-GP) kept > 0.5", kept, low=0.5),
    ]
    if (delta["targeted"] - delta["none"]).abs().max() < 1e-6:
        return untestable(parts, f"{name}: no labelled feature was there to clamp.")
    return parts


def random_is_inert(name: str, scores: pd.DataFrame, towards_gp: bool) -> list[Part]:
    delta = side_by_side(scores, "intervention", "delta_p")
    share = bootstrap(delta, ["random", "targeted", "none"], lambda r, t, n: (r - n) / (t - n))
    draws = scores[scores["intervention"] == "random"].groupby("draw")["delta_p"].mean()
    lead = (delta["targeted"].mean() - draws) * (1 if towards_gp else -1)
    text = f"{name}: random shift as a share of the targeted one, within ±0.1"
    parts = [
        bounded("C10", text, share, low=-0.1, high=0.1),
        at_least("C10", f"{name}: share of draws that it beats ≥ 0.95", (lead > 0).mean(), 0.95),
    ]
    if (delta["targeted"] - delta["none"]).abs().max() < 1e-6:
        return untestable(parts, f"{name}: no labelled feature was there to clamp.")
    return parts


def causal_claims(scores: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    reversals, controls = [], []
    for condition, direction in towards_gp.items():
        rows, name = scores[scores["condition"] == condition], title(condition)
        reversals += reversal(_CLAIMS.get(condition, OWN), name, rows, direction)
        controls += random_is_inert(name, rows, direction)
    return reversals + controls


def generalization_claims(scores: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    parts = []
    for (source, condition), rows in scores.groupby(["set", "condition"], sort=False):
        name = f"{title(str(condition))}, {source}"
        parts += reversal("C11", name, rows, towards_gp[str(condition)])
    if "SAP" not in set(scores["set"]):
        parts.append(
            missing("C11", "SAP prefixes", "The SAP prefixes need `-p outside_data True`.")
        )
    return parts


def _opposite(one: Estimate, other: Estimate) -> bool:
    return one.low > 0 > other.high or one.high < 0 < other.low


def describe_reversals(scores: pd.DataFrame) -> list[str]:
    """A sentence for each condition."""
    lines = []
    for condition, rows in scores.groupby("condition", sort=False):
        delta = side_by_side(rows, "intervention", "delta_p")
        before, after = mean(delta, "none"), mean(delta, "targeted")
        if before.low < 0 < before.high:
            outcome = "has no reliable preference to reverse"
        elif not _opposite(before, after):
            outcome = "does not reliably reverse"
        elif not _opposite(before, mean(delta, "without last layer")):
            outcome = "reverses, but not reliably without the last layer's clamps"
        else:
            outcome = "reverses"
        random = (
            f"; matched random edits give {mean(delta, 'random'):+.2f}" if "random" in delta else ""
        )
        lines.append(
            f"{title(str(condition))} {outcome}: on {len(delta):,} items, Δp goes from "
            f"{before:+.2f} to {after:+.2f}{random}."
        )
    return lines
