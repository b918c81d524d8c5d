"""The paper's claims as data, and the rows of `claims.csv`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from gardenpath.stats.intervals import Estimate
from gardenpath.stats.verdicts import UNTESTABLE, between, holds


class Claim(NamedTuple):
    notebook: str
    statement: str
    published: str  # the paper's value


CLAIMS = {
    "C1": Claim(
        "behavior", "The verb's type steers the reading", "GP-only > ambiguous > non-GP-only"
    ),
    "C2": Claim(
        "behavior", "Structures differ in their preferred reading", "NP/Z +, MV/RR +, NP/S −"
    ),
    "C3": Claim(
        "behavior",
        "Verbs that rule out the garden path leave a residue of it",
        "Pythia NP/Z, MV/RR ≈ 0; Gemma MV/RR < 0",
    ),
    "C4": Claim("circuits", "Circuits are small", "NP/Z, NP/S: Pythia 65, 155; Gemma 182, 179"),
    "C5": Claim("circuits", "Low layers detect words, high layers syntax", "qualitative"),
    "C6": Claim(
        "circuits", "A feature's effect has the sign that its label predicts", "qualitative"
    ),
    "C7": Claim(
        "circuits",
        "Circuits are incomplete",
        "F for NP/Z, NP/S: Pythia 3.48, 0.20; Gemma 0.23, 0.07",
    ),
    "C8": Claim("causal", "Clamping reverses NP/Z", "+ to −"),
    "C9": Claim("causal", "Clamping reverses NP/S", "− to +"),
    "C10": Claim("causal", "Random clamps do nothing", "no change"),
    "C11": Claim("generalization", "The reversal generalises to new sentences", "both reverse"),
    "C12": Claim("readings", "Both readings' features fire at once", "over 50% active"),
    "C13": Claim("probes", "Parse probes agree with behaviour", "NP/Z GP, NP/S non-GP"),
    "C14": Claim("probes", "Parse probes keep both readings", "moderate probability"),
    "C15": Claim("probes", "Parse probes read unambiguous verbs", "all but non-GP NP/Z"),
    "C16": Claim("probes", "The last layer's probe is the weakest", "low UAS"),
    "C17": Claim(
        "probes",
        "Probes and circuits share features",
        "recall 0.6–0.8 at the embedding, 0.35–0.45 in layers 3–4",
    ),
    "C18": Claim(
        "comprehension",
        "Gemma answers questions about these sentences, and Pythia cannot",
        "NP/S, NP/Z: Pythia 50.0%, 50.0%; Gemma 83.3%, 70.9%",
    ),
    "C19": Claim("reuse", "Answers use a separate circuit", "Gemma IoU: NP/S 0%, NP/Z 0.2%"),
    "C20": Claim("reuse", "Parse features barely affect answers", "Gemma: at most 2.1 points"),
}
OWN = "own"  # the claim that a user's own contrast reverses
NOTHING = Estimate.exact(float("nan"))


@dataclass(frozen=True)
class Part:
    """One comparison. `analogue` is the verdict that a stand-in for the real test gave."""

    claim: str
    part: str
    verdict: str
    estimate: Estimate = NOTHING
    note: str = ""
    analogue: str = ""


def bounded(claim: str, part: str, estimate: Estimate, **bounds: float) -> Part:
    """Supported if the whole interval is above `low` and below `high`."""
    return Part(claim, part, between(estimate, **bounds), estimate)


def at_least(claim: str, part: str, value: float, least: float) -> Part:
    """For counts and shares, which have no interval."""
    verdict = UNTESTABLE if pd.isna(value) else holds(value >= least)
    return Part(claim, part, verdict, Estimate.exact(value))


def noted(parts: Iterable[Part], note: str) -> list[Part]:
    return [replace(part, note=f"{part.note}\n{note}".strip()) for part in parts]


def untestable(parts: Iterable[Part], why: str, analogue: bool = False) -> list[Part]:
    """Keep the measurements but withdraw the verdicts, or demote them to analogues."""
    return [
        replace(part, verdict=UNTESTABLE, analogue=(part.analogue or part.verdict) * analogue)
        for part in noted(parts, why)
    ]


def claims_table(parts: Iterable[Part]) -> pd.DataFrame:
    published = {name: claim.published for name, claim in CLAIMS.items()}
    rows = [
        (p.claim, p.part, p.verdict, *p.estimate, published.get(p.claim, ""), p.note, p.analogue)
        for p in parts
    ]
    columns = ["claim", "part", "verdict", *Estimate._fields, "published", "note", "analogue"]
    return pd.DataFrame(rows, columns=columns)
