"""Plain sentences that follow from verdicts."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    PROVISIONAL,
    SUPPORTED,
    Part,
    claims_table,
    combine,
)
from gardenpath.claims.terms import Terms
from gardenpath.data.contrasts import title
from gardenpath.runs.declarations import CLAIMS
from gardenpath.runs.run import Run

NOT_REPRODUCED = "did not reproduce with our substitutes"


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


def _stated(names: list[str]) -> str:
    return "; ".join(f"“{CLAIMS[name].statement}” ({name})" for name in names)


def describe_shortfalls(run: Run, parts: list[Part]) -> list[str]:
    """A line for each verdict short of support, with the claims that got it."""
    names, claims = defaultdict(list), claims_table(parts, run)
    for name, own in claims.groupby("claim", sort=False):
        opening = "provisionally " if (own["verdict"] == PROVISIONAL).any() else ""
        own = own.assign(verdict=own["points_to"].mask(own["points_to"] == "", own["verdict"]))
        if name in CLAIMS and combine(own["verdict"]) != SUPPORTED:
            names[opening + verdict_in_words(own)].append(str(name))
    return [f"{verdict.capitalize()}: {_stated(own)}." for verdict, own in names.items()]


def verdict_in_words(parts: pd.DataFrame) -> str:
    """Of one claim's rows in `claims.csv`. A failure with stand-ins does not refute the study."""
    failed = parts[parts["verdict"] == NOT_SUPPORTED]
    if len(failed) and failed["substitutes"].fillna("").ne("").all():
        return NOT_REPRODUCED
    return combine(parts["verdict"])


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
