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
from gardenpath.claims.terms import Terms
from gardenpath.data.contrasts import title
from gardenpath.runs.declarations import CLAIMS
from gardenpath.runs.run import Run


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
    return wordings.get(verdict, untested or f"{_stated([claim])} could not be tested")


def listed(names: Iterable[str]) -> str:
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def _by_verdict(parts: list[Part], names: Iterable[str]) -> dict[str, list[str]]:
    """These claims, under the verdicts that any of them has."""
    verdicts = {name: combine(p.verdict for p in parts if p.claim == name) for name in names}
    in_order = (SUPPORTED, NOT_SUPPORTED, INCONCLUSIVE, UNTESTABLE)
    found = {each: [name for name in verdicts if verdicts[name] == each] for each in in_order}
    return {verdict: names for verdict, names in found.items() if names}


def _stated(names: list[str]) -> str:
    return "; ".join(f"“{CLAIMS[name].statement}” ({name})" for name in names)


def describe_shortfalls(parts: list[Part]) -> list[str]:
    """A line for each verdict short of support, with the claims that got it."""
    judged, provisional = (
        {p.claim for p in parts if p.is_provisional == own} for own in (False, True)
    )
    lines = []
    for claims, opening in ((judged - provisional, ""), (provisional, "provisionally ")):
        for verdict, names in _by_verdict(parts, (n for n in CLAIMS if n in claims)).items():
            if verdict != SUPPORTED:
                lines.append(f"{(opening + verdict).capitalize()}: {_stated(names)}.")
    return lines


def finding(run: Run, summary: list[str], parts: Iterable[Part]) -> list[str]:
    """A chapter's sentences as its run's page has them."""
    return [Terms.of(run).text(line, literal) for line in with_caution(summary, parts)]


def with_caution(summary: list[str], parts: Iterable[Part]) -> list[str]:
    """A finding that rests on one set of dictionaries says so first."""
    unsettled = [part.unsettled for part in parts if part.is_provisional]
    caution = (
        "What follows is provisional: it rests on one set of dictionaries, and another set may "
        "give other numbers and verdicts."
    )
    return [f"{caution} {unsettled[0]}", *summary] if unsettled else summary
