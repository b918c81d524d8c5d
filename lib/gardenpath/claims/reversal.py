"""What several chapters claim of the two readings: that one is reversed, or that both are kept.

Clamping reverses a reading if Δp is reliably on one side of zero before and on the other after,
even without the last layer's clamps, and the two continuations keep over half their probability.
"""

from collections.abc import Iterator, Mapping

import pandas as pd

from gardenpath.claims.parts import SUPPORTED, Part, bounded, combine, on_structure, untestable
from gardenpath.claims.wording import literal, named
from gardenpath.data.contrasts import title
from gardenpath.stats.intervals import gap, mean, ratio, side_by_side

READINGS = ["GP", "non-GP"]
_VERBS = {"GP": ("gp", "post"), "non-GP": ("post", "gp")}  # that force a reading, and rule it out


def unmoved(wide: pd.DataFrame, after: str = "targeted", before: str = "none") -> bool:
    """Whether an edit changed nothing at all, as when there was nothing to clamp."""
    return bool((wide[after] - wide[before]).abs().max() < 1e-5)


def nothing_to_clamp(parts: list[Part], name: str) -> list[Part]:
    return untestable(parts, f"{literal(name)}: no labelled feature was there to clamp.")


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
    return on_structure(nothing_to_clamp(parts, name) if unmoved(delta) else parts, name)


def outcome(scores: pd.DataFrame) -> str:
    """The definition's verdict in words, against whichever reading the model prefers."""
    delta = side_by_side(scores, "intervention", "delta_p")
    parts = reversal("", "", scores, towards_gp=delta["none"].mean() < 0)
    crosses, prefers, _, early, kept = (part.verdict == SUPPORTED for part in parts)
    if combine(part.verdict for part in parts) == SUPPORTED:
        return "reverses"
    if pd.isna(parts[0].estimate.low):
        return "has too few distinct verbs for a verdict"
    if unmoved(delta):
        return "has no labelled feature to clamp"
    if not prefers:
        return "has no reliable preference to reverse"
    if crosses and not early:
        return "changes sign, but not reliably without the last layer's clamps"
    if crosses and not kept:
        return "changes sign, but other words may take most of the probability"
    return "does not reliably reverse"


def describe_reversals(scores: pd.DataFrame) -> list[str]:
    """A sentence for each condition."""
    lines = []
    for condition, rows in scores.groupby("condition", sort=False):
        delta = side_by_side(rows, "intervention", "delta_p")
        line = (
            f"{named(str(condition))} {outcome(rows)}: on {delta['item'].nunique():,} items, Δp goes "
            f"from {mean(delta, 'none'):+.2f} to {mean(delta, 'targeted'):+.2f}"
        )
        if "random" in delta:
            line += f"; matched random edits give {mean(delta, 'random'):+.2f}"
        lines.append(line + ".")
    return lines


def towards_goal(
    scores: pd.DataFrame, towards_gp: Mapping[str, bool], across: str, column: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each condition's paired scores, signed so that the clamps' goal is positive."""
    for condition, rows in scores.groupby("condition", sort=False):
        signed = rows[column] if towards_gp[str(condition)] else -rows[column]
        yield title(str(condition)), side_by_side(rows.assign(**{column: signed}), across, column)


def crossings(scores: pd.DataFrame, towards_gp: Mapping[str, bool], by: str) -> pd.DataFrame:
    """Whether each group `reverses` and, short of that, whether it ends reliably `on_goal_side`
    and had an `opposite_preference` before."""
    rows = []
    for (setting, condition), own in scores.groupby([by, "condition"], sort=False):
        parts = reversal("", "", own, towards_gp[str(condition)])
        met = [part.verdict == SUPPORTED for part in parts]
        rows.append((setting, title(str(condition)), met[0], all(met), met[1]))
    columns = [by, "structure", "on_goal_side", "reverses", "opposite_preference"]
    return pd.DataFrame(rows, columns=columns)


def weaker_reading_lives(claim: str, condition: str, table: pd.DataFrame, column: str) -> Part:
    """`table` has a row per item, `verb` and `reading`. A measure that the unambiguous verbs do
    not move could not show a reading in between."""
    weaker = str(table[table["verb"] == "ambiguous"].groupby("reading")[column].mean().idxmin())
    wide = side_by_side(table[table["reading"] == weaker], "verb", column)
    name, (forced, ruled_out) = title(condition), _VERBS[weaker]
    text = f"{name}: the weaker ({weaker}) reading, ambiguous minus ruled out > 0"
    parts = [bounded(claim, text, gap(wide, "ambiguous", ruled_out), low=0)]
    if (baseline := gap(wide, forced, ruled_out)).low <= 0:
        why = f"{literal(name)}: even a verb that forces that reading moves this by only {baseline:+.3f}."
        parts = untestable(parts, why)
    return on_structure(parts, name)[0]
