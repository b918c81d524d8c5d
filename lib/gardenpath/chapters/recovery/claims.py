"""RC1 to RC7: what happens after the garden path."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from gardenpath.chapters.recovery.method import AT_LATER_WORDS, AT_NOUN
from gardenpath.chapters.recovery.texts import (
    AMBIGUOUS_PHRASE,
    CONTROL,
    EARLIER_PHRASE,
    GARDEN_PATH,
    INTRANSITIVE,
    NEITHER,
    STATED,
    garden_path_effect,
)
from gardenpath.claims.parts import (
    NOT_SUPPORTED,
    SUPPORTED,
    Part,
    bounded,
    combine,
    missing,
    untestable,
    with_dictionaries,
)
from gardenpath.claims.wording import in_words, listed, literal
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import (
    PROPORTION,
    Estimate,
    gap,
    jackknife,
    mean,
    ratio,
    side_by_side,
)

SOME_SHARE = 0.1  # of the distance between two sentences' predictions
SOME_BITS = 0.1
SOME_PROBABILITY = 0.1


def _structures(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for condition, rows in table.groupby("condition", sort=False):
        yield title(str(condition)), rows


def _part(claim: str, name: str, text: str, estimate: Estimate, **bounds: float) -> Part:
    return replace(bounded(claim, f"{name}: {text}", estimate, **bounds), structure=name)


def _gated(part: Part, passed: bool, why: str) -> Part:
    """A measure that cannot see the misreading where it is known to be says nothing elsewhere."""
    return part if passed else untestable([part], f"{literal(part.structure)}: {why}")[0]


def readiness_claims(readiness: pd.DataFrame) -> list[Part]:
    """Only NP/Z leaves a clause open that a comma would close."""
    rows = readiness[readiness["condition"] == "NPZ"]
    if rows.empty:
        return [missing("RC1", "NP/Z", "These stimuli have no NP/Z items.")]
    wide = side_by_side(rows, "version", "m")
    text = "readiness after the {}, minus that after the garden path > 0"
    return [
        _part("RC1", "NP/Z", text.format(other), gap(wide, other, GARDEN_PATH), low=0)
        for other in (CONTROL, INTRANSITIVE)
    ]


def follow_up_claims(follow_ups: pd.DataFrame) -> list[Part]:
    parts = []
    for name, rows in _structures(follow_ups):
        wide = side_by_side(rows, "version", "m")
        text = "log odds of the misreading's sequel, garden path minus control > 0"
        part = _part("RC2", name, text, gap(wide, GARDEN_PATH, CONTROL), low=0)
        why = "even stating the misreading does not reliably favour its sequel."
        parts.append(_gated(part, gap(wide, STATED, CONTROL).low > 0, why))
    return parts


def _lean(gp: np.ndarray, non_gp: np.ndarray) -> np.ndarray:
    """From -1 to 1. As a ratio, it does not shrink where fewer features of both kinds fire."""
    return (gp - non_gp) / (gp + non_gp)


def _excess(*shares: np.ndarray) -> np.ndarray:
    return _lean(*shares[:2]) - _lean(*shares[2:])


def _shares(timeline: pd.DataFrame, stages: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """One row an item and set, with four columns a stage in the order that `_excess` takes."""
    columns = [
        f"{stage} {version} {reading}"
        for stage in stages
        for version in (GARDEN_PATH, CONTROL)
        for reading in ("GP", "non-GP")
    ]
    cell = timeline["role"] + " " + timeline["version"] + " " + timeline["reading"]
    wide = side_by_side(timeline.assign(cell=cell), "cell", "share")
    wide = wide.reindex(columns=[*wide.filter(["cluster", "repeat"]), *columns])
    return wide.dropna(), columns


def excess_lean(timeline: pd.DataFrame, role: str) -> Estimate:
    """How much further the active features lean to the garden path than in the control."""
    return jackknife(*_shares(timeline, [role]), _excess, limits=(-2, 2))


def feature_claims(timeline: pd.DataFrame) -> list[Part]:
    parts = []
    for name, rows in _structures(timeline):
        rows = rows.replace({"role": {"next word": "after", "word after": "after"}})
        wide, columns = _shares(rows, ["noun", "after"])
        left = jackknife(wide, columns, lambda *shares: _excess(*shares[4:]) / _excess(*shares[:4]))
        text = "excess lean on the two words after the turning word, over that at the noun < 0.5"
        why = "even at the noun, the features do not reliably lean further than in the control."
        part = _part("RC3", name, text, left, high=0.5)
        parts.append(_gated(part, excess_lean(rows, "noun").low > 0, why))
    return parts or [missing("RC3", "features", "The circuits have no features of either reading.")]


def probe_claims(parses: pd.DataFrame) -> list[Part]:
    parts = []
    for name, rows in _structures(parses[parses["role"] == "word after"]):
        wide = side_by_side(rows, "version", "subject")
        behind = gap(wide, CONTROL, GARDEN_PATH, PROPORTION)
        text = f"probability of the right parse, control minus garden path < {SOME_PROBABILITY}"
        part = _part("RC4", name, text, behind, high=SOME_PROBABILITY)
        why = "the probe does not reliably find the right parse even in the control."
        parts.append(_gated(part, mean(wide, CONTROL, PROPORTION).low > 0.5, why))
    return parts


def lead_over_random(copies: pd.DataFrame, where: str) -> Estimate:
    """The share of the distance that the syntactic features close, minus that of random ones."""
    rows = copies[copies["where"] == where]
    wide = side_by_side(rows, "features", "closed")
    wide = wide.merge(side_by_side(rows.assign(features="apart"), "features", "apart"))
    return ratio(wide, ("syntactic", "random"), "apart")


def copy_claims(copies: pd.DataFrame) -> list[Part]:
    parts = []
    for name, rows in _structures(copies):
        text = f"share of the later distance closed, syntactic minus random features > {SOME_SHARE}"
        part = _part("RC5", name, text, lead_over_random(rows, AT_LATER_WORDS), low=SOME_SHARE)
        why = "the copy does not reliably change even the noun's own prediction that much."
        parts.append(_gated(part, lead_over_random(rows, AT_NOUN).low > SOME_SHARE, why))
    return parts


def block_claims(blocks: pd.DataFrame) -> list[Part]:
    parts = []
    for name, rows in _structures(garden_path_effect(blocks, "cost", ["blocked"])):
        wide = side_by_side(rows, "blocked", "effect")
        extra = jackknife(wide, ["verb", "noun", "other word"], lambda v, n, o: (v + n) / 2 - o)
        text = f"extra cost of blocking the verb or noun, beyond other words > {SOME_BITS} bits"
        parts.append(_part("RC6", name, text, extra, low=SOME_BITS))
    return parts


def length_claims(lengths: pd.DataFrame) -> list[Part]:
    parts = []
    rivals = {NEITHER: "a short one", EARLIER_PHRASE: "the same words placed earlier"}
    for name, rows in _structures(garden_path_effect(lengths, "surprisal", ["lengthened"])):
        wide = side_by_side(rows, "lengthened", "effect")
        for rival, words in rivals.items():
            text = f"effect in bits with a long ambiguous phrase, minus that with {words} > 0"
            part = _part("RC7", name, text, gap(wide, AMBIGUOUS_PHRASE, rival), low=0)
            parts.append(replace(part, rival=rival))
    return parts


CANNOT_SHOW = (
    "What this cannot show: that the model believes either reading. These are its predictions and "
    "activations on model-written sentences, and larger models may recover in other ways."
)
# By the verdicts on RC6 and RC5.
_PATTERNS = {
    (SUPPORTED, SUPPORTED): "the pattern of repair",
    (SUPPORTED, NOT_SUPPORTED): "the pattern of reanalysis",
    (NOT_SUPPORTED, SUPPORTED): "neither repair nor reanalysis, and the first parse lingers",
}


def pattern(parts: list[Part]) -> str:
    """What one structure's verdicts mean, by the table that the chapter gives beforehand."""
    looks_back, depends = (
        combine(part.verdict for part in parts if part.claim == claim) for claim in ("RC6", "RC5")
    )
    if (looks_back, depends) in _PATTERNS:
        return _PATTERNS[looks_back, depends]
    if looks_back == NOT_SUPPORTED:
        return "neither repair nor reanalysis"
    if looks_back == SUPPORTED:
        return "a return to the ambiguous words, which may be repair or reanalysis"
    return "no clear sign for or against repair or reanalysis"


def _meaning(parts: list[Part]) -> str:
    return in_words(
        parts,
        "RC2",
        "the misreading carries into the next sentence",
        "the misreading does not carry into the next sentence",
        "it is unclear whether the misreading carries into the next sentence",
        "the next sentence cannot tell the readings apart",
    )


def _timing(parts: list[Part]) -> str:
    features = in_words(
        parts,
        "RC3",
        "the features' lean to the garden path has halved just after the turning word",
        "the features still lean to the garden path after the turning word",
        "it is unclear whether the features' lean fades",
        "the features cannot time the change",
    )
    probe = in_words(
        parts,
        "RC4",
        "a probe has caught up with the control within three words",
        "a probe is still behind the control after three words",
        "it is unclear whether a probe catches up with the control",
        "a probe cannot time it",
    )
    return f"{features}, and {probe}"


def _strength(change: Estimate) -> str:
    if change.low > 0:
        return f"stronger by {change:.1f} bits"
    if change.high < 0:
        return f"weaker by {Estimate(-change.value, -change.high, -change.low):.1f} bits"
    return f"not reliably different ({change:+.1f} bits)"


def _digging(parts: list[Part]) -> str:
    changes = {part.rival: part.estimate for part in parts if part.claim == "RC7"}
    return (
        f"the garden path with a long ambiguous phrase is {_strength(changes[NEITHER])} against a "
        f"short one, and {_strength(changes[EARLIER_PHRASE])} against the same words placed earlier"
    )


def _by_structure(parts: list[Part], claim: str, word: Callable[[list[Part]], str]) -> list[str]:
    """A sentence for each structure that the claim was judged on. Those that agree share one."""
    names = defaultdict(list)
    for name in dict.fromkeys(part.structure for part in parts if part.claim == claim):
        names[word([part for part in parts if part.structure == name])].append(literal(name))
    return [f"On {listed(own)}, {wording}." for wording, own in names.items()]


def judge(run: Run, tables: Tables) -> list[Part]:
    return [
        *readiness_claims(tables["readiness"]),
        *follow_up_claims(tables["follow_ups"]),
        *with_dictionaries(run, feature_claims(tables["timeline"])),
        *probe_claims(tables["parses"]),
        *with_dictionaries(run, copy_claims(tables["copies"])),
        *block_claims(tables["blocks"]),
        *length_claims(tables["lengths"]),
    ]


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    readiness = in_words(
        parts,
        "RC1",
        "The misreading lingers in form: the model is less ready to end an NP/Z garden path than "
        "either of its controls.",
        "The model is no less ready to end an NP/Z garden path than one of its controls.",
        "It is unclear whether the model is less ready to end an NP/Z garden path than both controls.",
        "Readiness to end the sentence could not be tested.",
    )
    return [
        " ".join(_by_structure(parts, "RC6", lambda own: f"the model shows {pattern(own)}")),
        " ".join([readiness, *_by_structure(parts, "RC2", _meaning)]),
        " ".join(_by_structure(parts, "RC4", _timing)),
        " ".join(_by_structure(parts, "RC7", _digging)),
        CANNOT_SHOW,
    ]
