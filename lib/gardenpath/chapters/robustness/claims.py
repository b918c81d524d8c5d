"""This project's own claims about the mechanism: R1 to R7, R13 and R16 to R19."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    SUPPORTED,
    Part,
    bounded,
    foregone,
    missing,
    share_of,
    untestable,
    with_dictionaries,
)
from gardenpath.claims.reversal import (
    crossings,
    how_often,
    nothing_to_clamp,
    reversal,
    towards_goal,
    unmoved,
)
from gardenpath.claims.wording import describe_shortfalls, in_words, listed, literal
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import PROPORTION, gap, mean, ratio, side_by_side

RIVALS = {"neurons": "raw neurons", "mean direction": "a difference of means"}
MEASURES = {"delta_p": "Δp", "m": "m"}


def against_rivals(
    claim: str, scores: pd.DataFrame, towards_gp: Mapping[str, bool], measure: str
) -> list[Part]:
    parts = []
    for name, wide in towards_goal(scores, towards_gp, "method", measure):
        for other, rival in RIVALS.items():
            text = f"{name}: {MEASURES[measure]} towards the goal, features minus {other} > 0"
            part = bounded(claim, text, gap(wide, "features", other), low=0)
            own = [replace(part, structure=name, rival=rival, measure=measure)]
            parts += nothing_to_clamp(own, name) if unmoved(wide, "features", other) else own
    return parts


def disturbance_claims(matched: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    return [p for measure in MEASURES for p in against_rivals("R17", matched, towards_gp, measure)]


SAME_DIRECTION = 0.7  # the cosine from which two decoder rows count as one feature
_ONLY_TWO = "These exist for NP/Z and NP/S only."


def _by_feature(table: pd.DataFrame) -> pd.DataFrame:
    """Intervals then take features as clusters, and cover the other settings as sets."""
    keys = {"cluster": table.groupby(["site", "feature"]).ngroup()}
    return table.assign(**keys, repeat=table.get("setting", 0))


def span_claims(spans: pd.DataFrame) -> list[Part]:
    table = _by_feature(spans)
    lead = gap(table, "within", "random", PROPORTION)
    return [
        bounded(
            "R13",
            "share of a direction within the other span > 0.5",
            mean(table, "within", PROPORTION),
            low=0.5,
        ),
        bounded("R13", "that, minus its share in a span of random features > 0", lead, low=0),
    ]


def dictionary_claims(reversed_: pd.DataFrame, matches: pd.DataFrame) -> list[Part]:
    parts = [
        share_of("R1", f"{name}: settings in which it reverses", rows["reverses"], 0.8)
        for name, rows in reversed_.groupby("structure", sort=False)
    ]
    if reversed_["setting"].nunique() < 5:
        parts = untestable(parts, "The rule needs five settings: add `-p grid full`.", True)
    table = _by_feature(matches).assign(close=matches["cosine"] >= SAME_DIRECTION)
    close = f"share with a counterpart at cosine ≥ {SAME_DIRECTION} > 0.5"
    same = "share whose counterpart has the same label > 0.5"
    parts.append(bounded("R2", close, mean(table, "close"), low=0.5))
    parts.append(bounded("R2", same, mean(table, "same_label", PROPORTION), low=0.5))
    return parts


def method_claims(steered: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    """R3 in Δp and R16 in m, for edits of the same size."""
    full = steered[steered["strength"] == 1]
    return [
        part
        for claim, measure in (("R3", "delta_p"), ("R16", "m"))
        for part in against_rivals(claim, full, towards_gp, measure)
    ]


def control_claims(controls: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    """On m, since an untrained model's probabilities are too small to move whatever happens."""
    parts = []
    for name, wide in towards_goal(controls, towards_gp, "intervention", "m"):
        helps = wide["targeted"].mean() > wide["none"].mean()
        size_of_shift = ("targeted", "none") if helps else ("none", "targeted")
        for control, before in (("shuffled labels", "none"), ("untrained", "untrained, none")):
            share = ratio(wide, (control, before), size_of_shift)
            part = bounded(
                "R4", f"{name}, {control}: share of the shift in m < 0.5", share, high=0.5
            )
            if unmoved(wide, control, before):
                part = foregone(part, f"{literal(name)}, {control}: the search found no clamps.")
            parts.append(part)
    return parts


def unseen_claims(unseen: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    parts = []
    for kind, own in unseen.groupby("set", sort=False):
        for name, wide in towards_goal(own, towards_gp, "intervention", "m"):
            text = f"{name}, unseen {kind}: shift in m towards the goal"
            whole, early = (gap(wide, plan, "none") for plan in ("targeted", "without last layer"))
            both = [
                bounded("R5", f"{text} > 0", whole, low=0),
                bounded("R5", f"{text} without last-layer clamps > 0", early, low=0),
            ]
            parts += nothing_to_clamp(both, name) if unmoved(wide) else both
    return parts or [missing("R5", "unseen continuations", _ONLY_TWO)]


def unseen_goal_claims(unseen: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    """R18 and R19. Suppressing one side, or any edit at all, might shift m."""
    parts = []
    for (kind, condition), rows in unseen.groupby(["set", "condition"], sort=False):
        name = f"{title(str(condition))}, unseen {kind}"
        goal = side_by_side(
            rows, "intervention", "p_gp" if towards_gp[str(condition)] else "p_non_gp"
        )
        m = side_by_side(rows, "intervention", "m")
        share = ratio(m, ("random", "none"), ("targeted", "none"))
        both = [
            bounded(
                "R18",
                f"{name}: the goal's probability, clamped over unclamped > 1",
                ratio(goal, "targeted", "none"),
                low=1,
            ),
            bounded("R19", f"{name}: random edits' share of the shift in m < 0.5", share, high=0.5),
        ]
        parts += nothing_to_clamp(both, name) if unmoved(m) else both
    return parts or [missing(claim, "unseen continuations", _ONLY_TWO) for claim in ("R18", "R19")]


def probe_claims(parses: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    parts = []
    leans = parses.eval("lean = GP - `non-GP`")
    for name, wide in towards_goal(leans, towards_gp, "intervention", "lean"):
        shift, clamped = gap(wide, "targeted", "none"), mean(wide, "targeted")
        moves = bounded("R6", f"{name}: the probe moves towards the goal", shift, low=0)
        ends = bounded("R6", f"{name}: once clamped, it prefers the goal's parse", clamped, low=0)
        if mean(wide, "none").low > 0:
            ends = foregone(
                ends, f"{literal(name)}: the probe prefers that parse before any clamp."
            )
        parts += nothing_to_clamp([moves, ends], name) if unmoved(wide) else [moves, ends]
    return parts


def against_simpler_tools(
    parts: Iterable[Part],
    claim: str = "R3",
    measure: str = "delta_p",
    opening: str = "For edits of the same size",
) -> str:
    """One comparison in a sentence that names the losses as well as the wins."""
    verbs = {SUPPORTED: "beat", NOT_SUPPORTED: "lose to", INCONCLUSIVE: "cannot be told from"}
    rivals: dict[tuple[str, str], list[str]] = {}
    for part in parts:
        if (part.claim, part.measure) == (claim, measure) and part.verdict in verbs:
            rivals.setdefault((part.structure, verbs[part.verdict]), []).append(part.rival)
    outcomes = [f"{verb} {listed(own)} on {literal(name)}" for (name, verb), own in rivals.items()]
    if not outcomes:
        return "Features could not be compared with simpler tools."
    return f"{opening}, features {'; they '.join(outcomes)}."


def third_claims(reduced: pd.DataFrame) -> list[Part]:
    if reduced.empty:
        return [missing("R7", "MV/RR", "These stimuli have no MV/RR items.")]
    return reversal("R7", "MV/RR", reduced, towards_gp=False)


def judge(run: Run, tables: Tables) -> list[Part]:
    towards_gp = run.facts["towards_gp"]
    reversed_ = crossings(tables["settings"], towards_gp, "setting")
    across = [*dictionary_claims(reversed_, tables["counterparts"]), *span_claims(tables["spans"])]
    parts = [
        *method_claims(tables["methods"], towards_gp),
        *disturbance_claims(tables["equal_disturbance"], towards_gp),
        *control_claims(tables["controls"], towards_gp),
        *unseen_claims(tables["unseen"], towards_gp),
        *unseen_goal_claims(tables["unseen"], towards_gp),
        *probe_claims(tables["parses"], towards_gp),
        *third_claims(tables["mvrr"]),
    ]
    return with_dictionaries(run, across, compares_sets=True) + with_dictionaries(run, parts)


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    reversed_ = crossings(tables["settings"], run.facts["towards_gp"], "setting")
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
    return [
        f"Across dictionaries and treebanks, clamping reverses {how_often(reversed_)} settings, {same}.",
        against_simpler_tools(parts, "R3", "delta_p", "In Δp, for edits of the same size"),
        against_simpler_tools(parts, "R16", "m", "In log odds"),
        against_simpler_tools(parts, "R17", "m", "In log odds at equal disturbance"),
        f"{words}; {probe}; and {third}.",
        *describe_shortfalls(parts),
    ]
