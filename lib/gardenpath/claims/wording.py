"""Plain sentences that follow from verdicts."""

from collections.abc import Iterable

from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    SUPPORTED,
    UNTESTABLE,
    Part,
    combine,
)
from gardenpath.data.contrasts import title
from gardenpath.runs.declarations import CLAIMS


def literal(text: str) -> str:
    """A user's text within our prose, where a bare backtick would open a span of code."""
    return text.replace("`", "\\`")


def named(condition: str) -> str:
    return literal(title(condition))


def empty_circuit(condition: str, parameter: str) -> str:
    return f"{named(condition)}: no feature's effect passes the threshold. Lower `{parameter}`."


def in_words(
    parts: Iterable[Part], claim: str, yes: str, no: str, unsure: str, untested: str = ""
) -> str:
    """The wording that fits a claim's verdict."""
    verdict = combine(part.verdict for part in parts if part.claim == claim)
    wordings = {SUPPORTED: yes, NOT_SUPPORTED: no, INCONCLUSIVE: unsure}
    return wordings.get(verdict, untested or f"{claim} could not be tested")


def listed(names: Iterable[str]) -> str:
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def describe_shortfalls(parts: list[Part]) -> list[str]:
    """A line for each verdict short of support, with the claims that got it."""
    verdicts = {name: combine(p.verdict for p in parts if p.claim == name) for name in CLAIMS}
    judged = {part.claim for part in parts}
    lines = []
    for verdict in (NOT_SUPPORTED, INCONCLUSIVE, UNTESTABLE):
        own = [
            f"“{CLAIMS[n].statement}” ({n})"
            for n in CLAIMS
            if n in judged and verdicts[n] == verdict
        ]
        if own:
            lines.append(f"{verdict.capitalize()}: {'; '.join(own)}.")
    return lines
