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


def robustness_findings(
    parts: list[Part], reversed_: pd.DataFrame, correlations: pd.DataFrame
) -> list[str]:
    counts = reversed_.groupby("structure", sort=False)["reverses"].agg(["sum", "size"])
    often = listed(f"{name} in {n} of {total}" for name, n, total in counts.itertuples())
    same = in_words(
        parts, "R2",
        "mostly through the same features",
        "although most of the features differ from one dictionary to the next",
        "and about half of the features come back each time",
    )  # fmt: skip
    beaten = [p for p in parts if p.claim == "R3" and p.verdict == SUPPORTED]
    wins = {
        other: listed(p.part.split(":")[0] for p in beaten if other in p.part).replace(
            "none", "no structure"
        )
        for other in ("neurons", "mean direction")
    }
    words = in_words(
        parts, "R5",
        "The clamps also move words and phrases that the search never saw",
        "The clamps fail on some words and phrases that the search never saw",
        "The clamps do not reliably move all the words and phrases that the search never saw",
    )  # fmt: skip
    probe = in_words(
        parts, "R6",
        "they change a probe's parse",
        "they do not always change a probe's parse",
        "they may not change a probe's parse",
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
        f"Across dictionaries and treebanks, clamping reverses {often} settings, {same}.",
        f"For edits of the same size, features reliably beat raw neurons on {wins['neurons']}, "
        f"and a plain difference of means on {wins['mean direction']}.",
        f"{words}; {probe}; and {third}.",
        people,
    ]
