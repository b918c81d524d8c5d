"""From intervals and bounds to verdicts: the rows of `claims.csv`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from gardenpath.runs.declarations import CLAIMS
from gardenpath.runs.run import Run
from gardenpath.stats.intervals import FEWEST_CLUSTERS, Estimate

SUPPORTED, NOT_SUPPORTED = "supported", "not supported"
INCONCLUSIVE, UNTESTABLE = "inconclusive", "untestable"
PROVISIONAL = "provisional"  # stands in a table for a verdict that other dictionaries may change


def between(estimate: Estimate, low: float = -math.inf, high: float = math.inf) -> str:
    """Supported if the whole interval lies strictly inside the bounds; refuted if none does."""
    if any(math.isnan(number) for number in estimate):
        return UNTESTABLE
    if (low < estimate.low or low == -math.inf) and (estimate.high < high or high == math.inf):
        return SUPPORTED
    return NOT_SUPPORTED if estimate.high <= low or estimate.low >= high else INCONCLUSIVE


def holds(condition: bool) -> str:
    return SUPPORTED if condition else NOT_SUPPORTED


def combine(verdicts: Iterable[str]) -> str:
    """A claim is supported only if all its parts are, and one refuted part refutes it."""
    found = set(verdicts) or {UNTESTABLE}
    in_order = (NOT_SUPPORTED, PROVISIONAL, UNTESTABLE, INCONCLUSIVE, SUPPORTED)
    return next(verdict for verdict in in_order if verdict in found)


POOR_LOSS = 0.5  # dictionaries that recover less of the loss are not to be trusted
NOTHING = Estimate.exact(float("nan"))
TOO_FEW = f"A verdict needs at least {FEWEST_CLUSTERS} clusters, such as items with distinct verbs."
_NO_INTERVAL = f"{TOO_FEW} Their values must not all be equal."
_NO_VALUE = "The run has nothing to measure this on."


@dataclass(frozen=True)
class Part:
    """One comparison. `analogue` is the verdict that a stand-in for the real test gave."""

    claim: str
    part: str
    verdict: str
    estimate: Estimate = NOTHING
    note: str = ""
    analogue: str = ""
    structure: str = ""  # these three serve findings that name who beat whom, and on what
    rival: str = ""
    measure: str = ""
    unsettled: str = ""  # if it rests on one local set of dictionaries, how to settle it

    @property
    def is_provisional(self) -> bool:
        return bool(self.unsettled) and self.verdict != UNTESTABLE


def bounded(claim: str, part: str, estimate: Estimate, **bounds: float) -> Part:
    """Supported if the whole interval is above `low` and below `high`."""
    judged = Part(claim, part, between(estimate, **bounds), estimate)
    if judged.verdict == UNTESTABLE:
        return replace(judged, note=_NO_VALUE if pd.isna(estimate.value) else _NO_INTERVAL)
    return judged


def at_least(claim: str, part: str, value: float | Estimate, least: float) -> Part:
    """For counts and shares, which have an interval only if there are several sets."""
    estimate = value if isinstance(value, Estimate) else Estimate.exact(value)
    if pd.isna(estimate.value):
        return missing(claim, part, _NO_VALUE)
    unsure = estimate.low < least <= estimate.high
    return Part(claim, part, INCONCLUSIVE if unsure else holds(estimate.low >= least), estimate)


def share_of(claim: str, part: str, met: pd.Series, share: float) -> Part:
    """For the share of cases that meet a rule."""
    text = f"{part} ≥ {share:.0%} ({int(met.sum())} of {len(met)})"
    return at_least(claim, text, met.astype(float).mean(), share)


def missing(claim: str, part: str, why: str) -> Part:
    return Part(claim, part, UNTESTABLE, note=why)


def noted(parts: Iterable[Part], note: str) -> list[Part]:
    return [replace(part, note=f"{part.note}\n{note}".strip()) for part in parts]


def untestable(parts: Iterable[Part], why: str, analogue: bool = False) -> list[Part]:
    """Keep the measurements but withdraw the verdicts, or demote them to analogues."""
    return [
        replace(
            part, verdict=UNTESTABLE, analogue=(part.analogue or part.verdict) if analogue else ""
        )
        for part in noted(parts, why)
    ]


def foregone(part: Part, why: str) -> Part:
    """For a test that could not have failed. If it failed even so, that stands."""
    return part if part.verdict == NOT_SUPPORTED else untestable([part], why)[0]


def on_enough(parts: Iterable[Part], items: pd.DataFrame) -> list[Part]:
    """Counts and shares have no interval, but still need enough clusters among their items."""
    if items["cluster"].nunique() >= FEWEST_CLUSTERS:
        return list(parts)
    return untestable(parts, TOO_FEW)


def _how_to_settle(run: Run) -> str:
    if not run.facts.get("names_features"):
        return f"To settle it, train five sets: `{run.varied(repeats=5).command}`."
    return (
        "Your file names features of this set alone. For a verdict on that set, run `gardenpath "
        "cache export FOLDER`, and then add `-p dictionaries FOLDER`."
    )


def with_dictionaries(run: Run, parts: Iterable[Part], compares_sets: bool = False) -> list[Part]:
    """Mark claims that rest on our own dictionaries, and withdraw any that rest on bad ones.

    Local sets differ more than items do, so one set settles nothing, unless the claim itself
    `compares_sets`. Published and given dictionaries are fixed, and their verdicts stand.
    """
    parts = list(parts) if run.facts["clusters"] >= FEWEST_CLUSTERS else untestable(parts, TOO_FEW)
    if (recovered := run.facts.get("loss_recovered", 1)) < POOR_LOSS:
        return untestable(parts, f"The dictionaries recover only {recovered:.0%} of the loss.")
    if run["dictionaries"] == "published":
        return parts
    if run["dictionaries"] == "local" and run["repeats"] == 1 and not compares_sets:
        parts = [replace(part, unsettled=_how_to_settle(run)) for part in parts]
    if run.has_own_stimuli:
        return parts
    papers = {name for name, claim in CLAIMS.items() if claim.published}
    note = "An analogue of the paper's test, with other dictionaries."
    return [noted([part], note)[0] if part.claim in papers else part for part in parts]


def claims_table(parts: Iterable[Part]) -> pd.DataFrame:
    rows = []
    for part in parts:
        verdict, note, points_to = part.verdict, part.note, ""
        if part.is_provisional:
            verdict, points_to = PROVISIONAL, part.verdict
            note = f"{note}\nThis rests on one set of dictionaries. {part.unsettled}".strip()
        published = CLAIMS[part.claim].published if part.claim in CLAIMS else ""
        value, low, high = part.estimate
        if low == high:  # a lone value has no interval, rather than one of no width
            low = high = math.nan
        measured = part.claim, part.part, verdict, value, low, high
        rows.append((*measured, published, note, part.analogue, points_to))
    columns = ["claim", "part", "verdict", *Estimate._fields, "published", "note", "analogue"]
    return pd.DataFrame(rows, columns=[*columns, "points_to"])
