"""This project's own claims about the mechanism: R2, R3 and R5, and what the ladder shows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import pandas as pd

from gardenpath.chapters.robustness import method
from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    SUPPORTED,
    Part,
    bounded,
    missing,
    with_dictionaries,
)
from gardenpath.claims.reversal import (
    nothing_to_clamp,
    towards_goal,
    unmoved,
)
from gardenpath.claims.wording import in_words, listed, literal, named
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import (
    PROPORTION,
    SIGNED_UNIT,
    gap,
    mean,
    summarize,
    summarize_sets,
)

RIVALS = {"neurons": "raw neurons", "mean direction": "a difference of means"}
_LIMITS = {method.CLAMPED: SIGNED_UNIT} | dict.fromkeys(method.ACTIVE.values(), PROPORTION)
SAME_DIRECTION = 0.7  # the cosine from which two decoder rows count as one feature
_ONLY_TWO = "These exist for NP/Z and NP/S only."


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


def recurrence_claims(matches: pd.DataFrame) -> list[Part]:
    """Intervals take features as clusters, and cover the other sets."""
    clusters = matches.groupby(["site", "feature"]).ngroup()
    table = matches.assign(cluster=clusters, close=matches["cosine"] >= SAME_DIRECTION)
    close = f"share with a counterpart at cosine ≥ {SAME_DIRECTION} > 0.5"
    same = "share whose counterpart has the same label > 0.5"
    return [
        bounded("R2", close, mean(table, "close"), low=0.5),
        bounded("R2", same, mean(table, "same_label", PROPORTION), low=0.5),
    ]


def method_claims(steered: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    parts, full = [], steered[steered["strength"] == 1]
    for name, wide in towards_goal(full, towards_gp, "method", "delta_p"):
        for other, rival in RIVALS.items():
            text = f"{name}: Δp towards the goal, features minus {other} > 0"
            part = bounded("R3", text, gap(wide, "features", other), low=0)
            own = [replace(part, structure=name, rival=rival)]
            parts += nothing_to_clamp(own, name) if unmoved(wide, "features", other) else own
    return parts


def against_simpler_tools(parts: Iterable[Part]) -> str:
    """R3 in a sentence that names the losses as well as the wins."""
    verbs = {SUPPORTED: "beat", NOT_SUPPORTED: "lose to", INCONCLUSIVE: "cannot be told from"}
    rivals: dict[tuple[str, str], list[str]] = {}
    for part in parts:
        if part.claim == "R3" and part.verdict in verbs:
            rivals.setdefault((part.structure, verbs[part.verdict]), []).append(part.rival)
    outcomes = [f"{verb} {listed(own)} on {literal(name)}" for (name, verb), own in rivals.items()]
    if not outcomes:
        return "Features could not be compared with simpler tools."
    return f"For edits of the same size, features {'; they '.join(outcomes)}."


def ladder_summary(tables: Tables) -> pd.DataFrame:
    """Each `measure` by condition and rung. What is measured on a whole circuit has no interval, since
    the higher rungs have one set each."""
    by = ["condition", "measure", "features"]
    circuits = summarize_sets(tables["ladder"].dropna(subset="value"), "value", by)
    items = [
        summarize(rows, "part", by, over="whole", limits=_LIMITS.get(str(measure)))
        for measure, rows in tables["ladder_items"].groupby("measure", sort=False)
    ]
    return pd.concat([circuits.drop(columns=["low", "high"]), *items])


def _along_the_ladder(condition: str, summary: pd.DataFrame, ends: list[int]) -> str:
    values = summary.set_index(["measure", "features"])["value"]

    def moves(measure: str, spec: str = ".0%") -> str:
        found = (values.get((measure, size)) for size in ends)
        numbers = ("none" if end is None else format(end, spec) for end in found)
        return " to ".join(numbers).replace("-", "−")

    rivals = listed(f"{own:.0%} for {name}" for name, own in values.xs(0, level=1).items())
    return (
        f"{named(condition)}: the clamps go from {moves(method.CLAMPS, '.0f')}, and Δp under them from "
        f"{moves(method.CLAMPED, '+.2f')}. The interchange share goes from {moves(method.SHARE)}, beside "
        f"{rivals}. By our labels, word detectors in the low layers go from {moves(method.WORDS)}, and "
        f"syntax in the high ones from {moves(method.SYNTAX)} (C5). Active GP features go from "
        f"{moves(method.ACTIVE['GP'])}, and non-GP ones from {moves(method.ACTIVE['non-GP'])} (C12). Recall at the "
        f"embedding goes from {moves(method.EMBEDDING)} (C17)."
    )


def ladder_findings(tables: Tables) -> list[str]:
    rungs = tables["ladder"][["features", "tokens"]].drop_duplicates().to_numpy()
    (small, short), (large, long) = rungs[[0, -1]]
    summaries = ladder_summary(tables).groupby("condition", sort=False)
    return [
        f"The ladder climbs from {small:,} features on {short:,} tokens to {large:,} on {long:,}. Its "
        "top is one set, so a small change may be chance.",
        *(_along_the_ladder(str(name), own, [small, large]) for name, own in summaries),
    ]


def judge(run: Run, tables: Tables) -> list[Part]:
    towards_gp = run.facts["towards_gp"]
    across = with_dictionaries(run, recurrence_claims(tables["counterparts"]), compares_sets=True)
    parts = method_claims(tables["methods"], towards_gp) + unseen_claims(
        tables["unseen"], towards_gp
    )
    return across + with_dictionaries(run, parts)


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    same = in_words(
        parts,
        "R2",
        "Most of the clamped features come back in another set of dictionaries.",
        "Most of the clamped features do not come back in another set of dictionaries.",
        "It is unclear whether most of the clamped features come back in another set of dictionaries.",
    )
    words = in_words(
        parts,
        "R5",
        "The clamps also move words and phrases that the search never saw.",
        "The clamps fail on some words and phrases that the search never saw.",
        "The clamps do not reliably move all the words and phrases that the search never saw.",
    )
    return [*ladder_findings(tables), same, against_simpler_tools(parts), words]
