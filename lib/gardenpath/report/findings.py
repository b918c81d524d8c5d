"""The plain sentences that sum up the chapters beyond the paper. All follow from the results."""

from collections.abc import Iterable

import pandas as pd

from gardenpath.report.claims import Part
from gardenpath.stats.verdicts import INCONCLUSIVE, NOT_SUPPORTED, SUPPORTED, combine


def in_words(parts: Iterable[Part], claim: str, yes: str, no: str, unsure: str) -> str:
    """The wording that fits a claim's verdict. An untestable claim has its own."""
    verdict = combine(part.verdict for part in parts if part.claim == claim)
    wordings = {SUPPORTED: yes, NOT_SUPPORTED: no, INCONCLUSIVE: unsure}
    return wordings.get(verdict, f"{claim} could not be tested")


def listed(names: Iterable[str]) -> str:
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def against_simpler_tools(parts: Iterable[Part]) -> str:
    """R3 in a sentence that names the losses as well as the wins."""
    verbs = {SUPPORTED: "beat", NOT_SUPPORTED: "lose to", INCONCLUSIVE: "cannot be told from"}
    rivals: dict[tuple[str, str], list[str]] = {}
    for part in parts:
        if part.claim == "R3" and part.verdict in verbs:
            rival = "raw neurons" if "neurons" in part.part else "a difference of means"
            rivals.setdefault((part.part.split(":")[0], verbs[part.verdict]), []).append(rival)
    outcomes = [f"{verb} {listed(own)} on {name}" for (name, verb), own in rivals.items()]
    if not outcomes:
        return "Features could not be compared with simpler tools."
    return f"For edits of the same size, features {'; they '.join(outcomes)}."


def _how_often(reversed_: pd.DataFrame) -> str:
    counts = reversed_.groupby("structure", sort=False)["reverses"].agg(["sum", "size"])
    return listed(f"{name} in {n} of {total}" for name, n, total in counts.itertuples())


def robustness_findings(
    parts: list[Part], reversed_: pd.DataFrame, correlations: pd.DataFrame
) -> list[str]:
    same = in_words(
        parts, "R2",
        "mostly through the same features",
        "although most of the features differ from one dictionary to the next",
        "and about half of the features come back each time",
    )  # fmt: skip
    words = in_words(
        parts, "R5",
        "The clamps also move words and phrases that the search never saw",
        "The clamps fail on some words and phrases that the search never saw",
        "The clamps do not reliably move all the words and phrases that the search never saw",
    )  # fmt: skip
    probe = in_words(
        parts, "R6",
        "they move a probe to the intended parse",
        "they do not always move a probe to the intended parse",
        "they may not move a probe to the intended parse",
    )  # fmt: skip
    third = in_words(
        parts,
        "R7",
        "MV/RR reverses too",
        "MV/RR fails the test of reversal",
        "MV/RR does not reliably reverse",
    )
    people = "The comparison with people was not run, since it needs outside data."
    if len(correlations):
        hits = (correlations["low"] > 0).groupby(correlations["claim"]).sum()
        people = (
            f"Of {correlations['condition'].nunique()} structures, surprisal reliably predicts "
            f"which sentences slow people down in {hits['R8']}, Δp in {hits['R9']} and the "
            f"features in {hits['R10']}; the features add to surprisal in {hits['R11']}."
        )
    return [
        f"Across dictionaries and treebanks, clamping reverses {_how_often(reversed_)} settings, {same}.",
        against_simpler_tools(parts),
        f"{words}; {probe}; and {third}.",
        people,
    ]


def models_finding(reversed_: pd.DataFrame, stimuli: Iterable[str]) -> str:
    """Names the items, and tells a clamp that fails from a preference that was never there."""
    unopposed = []
    for name, rows in reversed_.groupby("structure", sort=False):
        if count := (rows["on_goal_side"] & ~rows["reverses"]).sum():
            unopposed.append(
                f" In {count}, {name} ends on the intended side, but there was no reliable "
                "opposite preference to reverse."
            )
    sets = listed(f"`{name}`" for name in dict.fromkeys(stimuli))
    reversals = f"{_how_often(reversed_)} models" if len(reversed_) else "neither NP/Z nor NP/S"
    return f"On the {sets} items, clamping reverses {reversals}.{''.join(unopposed)}"
