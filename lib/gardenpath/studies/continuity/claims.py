"""CT1 to CT11, and the results in plain sentences."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    SUPPORTED,
    UNTESTABLE,
    Part,
    beside_first_rule,
    bounded,
    combine,
    foregone,
    missing,
    noted,
    share_of,
    untestable,
)
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import PROPORTION, Estimate, gap, mean, median, ratio
from gardenpath.studies.continuity.answers import (
    BOTH,
    CONTROL,
    DETOUR,
    DIRECT,
    MIN_ACCURACY,
    OVERSHOOT,
    distorted,
)
from gardenpath.studies.continuity.sweeps import HELD, SHIFT

GRADUAL = 4
_WITHOUT_THE_NOUN = 0.75  # the best score on properties from the question's wording alone
WORD_TASKS = ("words", "words, few-shot")
_NEEDS = {  # the tasks of which a claim needs one
    **dict.fromkeys(["CT2", "CT4", "CT5"], WORD_TASKS),
    "CT3": ("events",),
    "CT8": ("properties",),
    "CT9": ("logic",),
    "CT11": ("sums",),
}


def percent(accuracy: float) -> str:
    """For tables and sentences alike, which would otherwise round halves differently."""
    return f"{accuracy:.0%}"


def _wide(table: pd.DataFrame, across: str, column: str) -> pd.DataFrame:
    return table.pivot_table(column, "cluster", across).reset_index()


def _if_able(parts: list[Part], task: str, accuracy: float) -> list[Part]:
    """A model that cannot do the undistorted task tells us nothing about the distorted one."""
    if accuracy >= MIN_ACCURACY:
        return parts
    why = f"Undistorted accuracy on {task} is {percent(accuracy)}, under {MIN_ACCURACY:.0%}."
    return untestable(parts, why)


def unit_claim(error: float) -> list[Part]:
    return [
        bounded("CT1", "largest gap in log-probability < 0.001", Estimate.exact(error), high=0.001)
    ]


def counting_claims(measured: pd.DataFrame) -> list[Part]:
    """The paper's question decides if the model can answer it, and otherwise the few-shot prompt."""
    accuracy = measured[measured["channel"] == BOTH].groupby("task")["correct"].mean()
    words = next((task for task in WORD_TASKS if accuracy.get(task, 0) >= MIN_ACCURACY), "words")
    parts = []
    for claim, task in (("CT2", words), ("CT3", "events")):
        if task not in accuracy:
            resting = [name for name, tasks in _NEEDS.items() if task in tasks]
            parts += [
                missing(name, f"{task}: any effect of duration", "The task was not run.")
                for name in resting
            ]
            continue
        gain, slope = (
            _wide(measured[measured["task"] == task], "channel", c) for c in ("gain", "slope")
        )
        own = [
            bounded(
                claim, f"{task}: AUC gain minus the control's > 0", gap(gain, BOTH, CONTROL), low=0
            ),
            bounded(
                claim, f"{task}: slope minus the control's > 0", gap(slope, BOTH, CONTROL), low=0
            ),
        ]
        if claim == "CT2":
            share = [
                bounded(
                    "CT5",
                    f"{task}: positions-only slope over the full one > 0.7",
                    ratio(slope, "positions", BOTH),
                    low=0.7,
                )
            ]
            own += [
                bounded(
                    "CT4", f"{task}: slope from 0.7 to 1.3", mean(slope, BOTH), low=0.7, high=1.3
                )
            ]
            own += (
                share
                if mean(slope, BOTH).low > 0
                else untestable(share, "The full slope is not reliably positive.")
            )
        parts += _if_able(own, task, accuracy[task])
    return parts


def sum_claims(switched: pd.DataFrame) -> list[Part]:
    text = "switch rate minus the control's > 0"
    if switched.empty:
        return [missing("CT11", text, "This tokenizer does not split numbers into digits.")]
    right = switched.loc[switched["channel"] == BOTH].set_index("cluster")["correct"]
    wide = _wide(switched[switched["cluster"].map(right) == 1], "channel", "switches")
    lead = gap(wide, BOTH, CONTROL, PROPORTION)
    first = _if_able([bounded("CT11", text, lead, low=0)], "sums", right.mean())
    why = "Ignoring the whole operand gives the same first digit, so this cannot show a lost digit."
    return beside_first_rule([foregone(part, why) for part in first], first)


def position_claims(moved: pd.DataFrame, learned_positions: bool) -> list[Part]:
    """Shifts that hold the first token in place, if there are any, are parts of their own."""
    wide = _wide(
        moved.assign(case=moved["change"] + moved["amount"].map(" {:g}".format)), "case", "kl"
    )
    parts = []
    for change, how in ((SHIFT, ""), (HELD, "first token held: ")):
        stable = moved[moved["change"] == change].groupby("cluster")["same_top"].all()
        if len(stable):
            lead = gap(wide, "scale 0.5", f"{change} 10")
            parts += [
                share_of("CT6", f"{how}prompts whose top token never changes", stable, 0.9),
                bounded("CT7", f"{how}KL at scale 0.5 minus KL at shift 10 > 0", lead, low=0),
            ]
    first = parts[1:2]  # CT7 for a plain shift, in any model
    if not learned_positions:
        parts = untestable(parts, "Rotary positions ignore shifts by design. Use `-p model gpt2`.")
    return beside_first_rule(parts, first)


def property_claims(curves: pd.DataFrame) -> list[Part]:
    if curves.empty:
        return [missing("CT8", "overshoot", "No two nouns have the same number of tokens.")]
    wide = _wide(curves, "path", "overshoots")
    parts = [
        bounded(
            "CT8", "share of curves that overshoot < 0.2", mean(wide, DIRECT, PROPORTION), high=0.2
        ),
        bounded(
            "CT8",
            "that share, detours minus direct paths > 0",
            gap(wide, DETOUR, DIRECT, PROPORTION),
            low=0,
        ),
    ]
    accuracy = curves["correct"].mean()
    if MIN_ACCURACY <= accuracy <= _WITHOUT_THE_NOUN:
        parts = noted(
            parts,
            f"Undistorted accuracy is {percent(accuracy)}. That passes the gate, but a model that ignored "
            f"the noun could score {_WITHOUT_THE_NOUN:.0%}.",
        )
    return _if_able(parts, "properties", accuracy)


def logic_claims(curves: pd.DataFrame) -> list[Part]:
    rows = curves[curves["first_true"] != curves["second_true"]]
    if rows.empty:
        return [missing("CT9", "overshoot", "No two operators have the same number of tokens.")]
    parts = [
        bounded(
            "CT9",
            f"mean overshoot where they disagree < {OVERSHOOT}",
            mean(rows, "overshoot"),
            high=OVERSHOOT,
        ),
        bounded("CT9", f"mean steepness there < {GRADUAL}", mean(rows, "steepness"), high=GRADUAL),
    ]
    return _if_able(parts, "logic", curves["correct"].mean())


def quarter_claims(split: pd.DataFrame, random_split: pd.DataFrame) -> list[Part]:
    """Unless an untrained network fails the test, a model's passing it is inconclusive."""
    own, control = (
        bounded("CT10", "median KL > 0.01 nats", median(table, "kl"), low=0.01)
        for table in (split, random_split)
    )
    control = replace(control, part="with random weights, the same < 0.01", bounds=(-np.inf, 0.01))
    if control.verdict == NOT_SUPPORTED:
        control = replace(control, verdict=SUPPORTED)
    elif control.verdict in (SUPPORTED, INCONCLUSIVE):
        passes = "pass" if control.verdict == SUPPORTED else "may pass"
        why = f"Random weights {passes} this test, so passing it does not show anything learned."
        (control,) = noted([replace(control, verdict=INCONCLUSIVE)], why)
    return beside_first_rule([own, control], [own])


def with_skipped(parts: Sequence[Part], gates: pd.DataFrame, tried: Collection[str]) -> list[Part]:
    """Say why a claim is empty if none of its tasks is among those `tried` in distorted form."""
    gates, judged = gates.dropna(subset="accuracy").set_index("task"), []
    for part in parts:
        own = gates[gates.index.isin(_NEEDS.get(part.claim, ()))]
        if len(own) and not own.index.isin(tried).any():
            rates = " and ".join(f"{percent(x)} on {task}" for task, x in own["accuracy"].items())
            why = f"under {MIN_ACCURACY:.0%}, so nothing was distorted."
            if own["passes"].any():
                why = "but this run leaves the task out. `-p distort passed` has it."
            part = replace(part, note=f"Undistorted accuracy is {rates}, {why}")
        judged.append(part)
    return judged


def judge(run: Run, tables: Tables) -> list[Part]:
    mixtures, gates = tables["mixtures"], tables["gates"]
    nouns = mixtures["curves"].isin([f"nouns, {DIRECT}", f"nouns, {DETOUR}"])
    operators = mixtures["curves"].isin(["operators that agree", "operators that disagree"])
    parts = [
        *unit_claim(run.facts["unit_error"]),
        *counting_claims(tables["counts"]),
        *sum_claims(tables["sums"]),
        *position_claims(tables["positions"], run.facts["learned_positions"]),
        *property_claims(mixtures[nouns]),
        *logic_claims(mixtures[operators]),
        *quarter_claims(tables["quarters"], tables["random_quarters"]),
    ]
    return with_skipped(parts, gates, distorted(gates, run["distort"]))


def first_token(moved: pd.DataFrame) -> str:
    """How much of a shift's effect comes from moving the first token."""
    stable = moved.groupby(["change", "cluster"])["same_top"].all().groupby("change").sum()
    return (
        f"Of {moved['cluster'].nunique()} prompts, {stable[SHIFT]} keep their top token through "
        f"every shift, and {stable[HELD]} do if the first token stays at position 0."
    )


def _counting(parts: Sequence[Part], gates: pd.DataFrame) -> str:
    own = gates[gates["task"].isin(WORD_TASKS)]
    if not own["passes"].any():
        return (
            f"This model counts ordinary words correctly at best {percent(own['accuracy'].max())} of the "
            "time, too seldom to test that"
        )
    slope = next(part.estimate for part in parts if part.claim == "CT4")
    return (
        f"This model's count follows duration with a slope of {slope:.2f}, where 1 would be exact "
        "and 0 no effect"
    )


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    """What the study claimed, what this run found, and how far this model can speak to it."""
    gates, names = tables["gates"], {part.claim for part in parts}
    tested = sum(combine(p.verdict for p in parts if p.claim == n) != UNTESTABLE for n in names)
    millions = run.facts["million_parameters"]
    return [
        "Marro et al. claim that language models treat text as continuous, so that four "
        "half-length apples count as about two.",
        f"{_counting(parts, gates)}.",
        f"With {millions:,} million parameters it can do {gates['passes'].sum()} of the "
        f"{len(gates)} tasks, and this run tests {tested} of the {len(names)} claims. A small "
        "model cannot refute a result on their models of 7 billion and more.",
    ]
