"""From intervals and bounds to verdicts: the rows of `claims.csv`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from gardenpath.runs.declarations import CHAPTERS, claim_named
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.runs.run import Run
from gardenpath.stats.intervals import ANY, FEWEST_CLUSTERS, Estimate, Limits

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
    structure: str = ""  # the kind of sentence that it is about, if there is one
    rival: str = ""  # what it is compared with, for findings that name who beat whom
    bounds: Limits = ANY  # what the estimate had to lie between
    substitutes: tuple[str, ...] = ()  # what stood in for the study's own materials
    first_verdict: str = ""  # its claim's, under a rule that was later changed
    unsettled: str = ""  # if it rests on one local set of dictionaries, how to settle it

    @property
    def is_provisional(self) -> bool:
        return bool(self.unsettled) and self.verdict != UNTESTABLE


def bounded(
    claim: str, part: str, estimate: Estimate, low: float = -math.inf, high: float = math.inf
) -> Part:
    """Supported if the whole interval is above `low` and below `high`."""
    judged = Part(claim, part, between(estimate, low, high), estimate, bounds=(low, high))
    if judged.verdict == UNTESTABLE:
        return replace(judged, note=_NO_VALUE if pd.isna(estimate.value) else _NO_INTERVAL)
    return judged


def at_least(claim: str, part: str, value: float | Estimate, least: float) -> Part:
    """For counts and shares, which have an interval only if there are several sets."""
    estimate = value if isinstance(value, Estimate) else Estimate.exact(value)
    if pd.isna(estimate.value):
        return missing(claim, part, _NO_VALUE)
    unsure = estimate.low < least <= estimate.high
    verdict = INCONCLUSIVE if unsure else holds(estimate.low >= least)
    return Part(claim, part, verdict, estimate, bounds=(least, math.inf))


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


def on_structure(parts: Iterable[Part], name: str) -> list[Part]:
    return [replace(part, structure=name) for part in parts]


def with_substitute(parts: Iterable[Part], substitute: str) -> list[Part]:
    return [replace(part, substitutes=(*part.substitutes, substitute)) for part in parts]


def beside_first_rule(parts: Iterable[Part], first: Sequence[Part]) -> list[Part]:
    """For claims whose rules were changed. `first` are their parts under the rules as first written."""
    verdicts = {
        p.claim: combine(own.verdict for own in first if own.claim == p.claim) for p in first
    }
    return [replace(p, first_verdict=verdicts.get(p.claim, p.first_verdict)) for p in parts]


def by_bounds_alone(parts: Iterable[Part]) -> list[Part]:
    """As they were before any gate withdrew their verdicts."""
    return [replace(part, verdict=between(part.estimate, *part.bounds)) for part in parts]


def by_value_alone(part: Part) -> Part:
    """A part from `at_least`, as it would be with no interval."""
    return at_least(part.claim, part.part, part.estimate.value, part.bounds[0])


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
    if run["dictionaries"] != "local":
        return with_substitute(parts, "other dictionaries")
    return with_substitute(parts, "small dictionaries that were trained and labelled here")


def _substitutes(run: Run, part: Part) -> str:
    """What a test of a published claim used in place of the study's own materials."""
    if run.has_own_stimuli or not claim_named(part.claim).published:
        return ""
    names, model = list(part.substitutes), run.facts.get("model")
    is_related = CHAPTERS[run.notebook].part == "related"
    if model and (is_related or model not in (PYTHIA, GEMMA)):
        names.append(f"{model} in place of the study's models")
    if "builtin" in (run.parameters.get("stimuli"), run.parameters.get("questions")):
        names.append("model-written sentences")
    return "; ".join(names)


COLUMNS = ["claim", "part", "verdict", *Estimate._fields, "published", "note", "analogue"]
COLUMNS += [
    "points_to",
    "above",
    "below",
    "structure",
    "exploratory",
    "first_verdict",
    "substitutes",
]


def claims_table(parts: Iterable[Part], run: Run | None = None) -> pd.DataFrame:
    rows = []
    for part in parts:
        claim, (value, low, high) = claim_named(part.claim), part.estimate
        if low == high:  # a lone value has no interval, rather than one of no width
            low = high = math.nan
        above, below = (bound if math.isfinite(bound) else math.nan for bound in part.bounds)
        row = vars(part) | {
            "value": value,
            "low": low,
            "high": high,
            "above": above,
            "below": below,
        }
        row |= {"published": claim.published, "exploratory": bool(claim.exploratory)}
        row |= {"points_to": "", "substitutes": _substitutes(run, part) if run else ""}
        if part.is_provisional:
            note = f"{part.note}\nThis rests on one set of dictionaries. {part.unsettled}".strip()
            row |= {"verdict": PROVISIONAL, "points_to": part.verdict, "note": note}
        rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS)
