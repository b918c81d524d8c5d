"""CT1 to CT13."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    SUPPORTED,
    Part,
    bounded,
    missing,
    noted,
    share_of,
    untestable,
)
from gardenpath.data.contrasts import title
from gardenpath.stats.intervals import Estimate, gap, mean, median, ratio
from gardenpath.studies.continuity.counting import BOTH, CONTROL
from gardenpath.studies.continuity.mixing import DETOUR, DIRECT, OVERSHOOT
from gardenpath.studies.continuity.timing import HELD, SHIFT

MIN_ACCURACY, GRADUAL = 0.6, 4
_WITHOUT_THE_NOUN = 0.75  # the best score on properties from the question's wording alone
WORD_TASKS = ("words", "words, few-shot")
_NEEDS = {  # the tasks of which a claim needs one
    **dict.fromkeys(["CT2", "CT4", "CT5"], WORD_TASKS),
    "CT3": ("events",),
    "CT8": ("properties",),
    "CT9": ("logic",),
    "CT11": ("sums",),
}


def _wide(table: pd.DataFrame, across: str, column: str) -> pd.DataFrame:
    return table.pivot_table(column, "cluster", across).reset_index()


def _if_able(parts: list[Part], task: str, accuracy: float) -> list[Part]:
    """A model that cannot do the undistorted task tells us nothing about the distorted one."""
    if accuracy >= MIN_ACCURACY:
        return parts
    why = f"Undistorted accuracy on {task} is {accuracy:.0%}, under {MIN_ACCURACY:.0%}."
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
    return _if_able([bounded("CT11", text, gap(wide, BOTH, CONTROL), low=0)], "sums", right.mean())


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
    if learned_positions:
        return parts
    return untestable(parts, "Rotary positions ignore shifts by design. Use `-p model gpt2`.")


def property_claims(shapes: pd.DataFrame) -> list[Part]:
    if shapes.empty:
        return [missing("CT8", "overshoot", "No two nouns have the same number of tokens.")]
    wide = _wide(shapes, "path", "overshoots")
    parts = [
        bounded("CT8", "share of curves that overshoot < 0.2", mean(wide, DIRECT), high=0.2),
        bounded(
            "CT8", "that share, detours minus direct paths > 0", gap(wide, DETOUR, DIRECT), low=0
        ),
    ]
    accuracy = shapes["correct"].mean()
    if MIN_ACCURACY <= accuracy <= _WITHOUT_THE_NOUN:
        parts = noted(
            parts,
            f"Undistorted accuracy is {accuracy:.0%}. That passes the gate, but a model that ignored "
            f"the noun could score {_WITHOUT_THE_NOUN:.0%}.",
        )
    return _if_able(parts, "properties", accuracy)


def logic_claims(shapes: pd.DataFrame) -> list[Part]:
    rows = shapes[shapes["first_true"] != shapes["second_true"]]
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
    return _if_able(parts, "logic", shapes["correct"].mean())


def quarter_claim(split: pd.DataFrame) -> list[Part]:
    return [bounded("CT10", "median KL > 0.01 nats", median(split, "kl"), low=0.01)]


def _gradual(slides: pd.DataFrame) -> list[Part]:
    return [
        bounded(
            "CT12",
            f"{title(str(name))}: mean steepness of m < {GRADUAL}",
            mean(rows, "steepness"),
            high=GRADUAL,
        )
        for name, rows in slides.groupby("condition", sort=False)
    ]


def strengthening(stretched: pd.DataFrame) -> pd.DataFrame:
    """For one structure's items: how far doubling each span moves m towards the item's own reading."""
    m = stretched.pivot_table("m", ["item", "cluster"], ["span", "duration"])
    lean = (m["control", 1.0] > 0) * 2 - 1
    return pd.DataFrame(
        {span: (m[span, 2.0] - m[span, 1.0]) * lean for span in ("noun phrase", "control")}
    ).reset_index()


def garden_path_claims(slides: pd.DataFrame, stretched: pd.DataFrame) -> list[Part]:
    gradual, digging = _gradual(slides), []
    for name, rows in stretched.groupby("condition", sort=False):
        moved = strengthening(rows)
        beyond = gap(moved, "noun phrase", "control")
        digging += [
            bounded(
                "CT13",
                f"{title(str(name))}: doubling it strengthens the item's own reading",
                mean(moved, "noun phrase"),
                low=0,
            ),
            bounded(
                "CT13",
                f"{title(str(name))}: by more than doubling the word before the verb",
                beyond,
                low=0,
            ),
        ]
    why = "No item has verbs of equal length and single-token continuations."
    return (gradual or [missing("CT12", "steepness", why)]) + (
        digging or [missing("CT13", "change in m", why)]
    )


def random_weight_claims(split: pd.DataFrame, slides: pd.DataFrame) -> list[Part]:
    """The control for CT10 and CT12, from an untrained network's results. Unless it fails their
    tests, a model's passing them is inconclusive: any smooth network might."""
    parts = []
    for own in quarter_claim(split) + _gradual(slides):
        part = replace(own, part=f"random weights fail this test: {own.part}")
        if own.verdict == NOT_SUPPORTED:
            parts.append(replace(part, verdict=SUPPORTED))
        elif own.verdict in (SUPPORTED, INCONCLUSIVE):
            passes = "pass" if own.verdict == SUPPORTED else "may pass"
            why = (
                f"Random weights {passes} this test, so passing it does not show anything learned."
            )
            parts += noted([replace(part, verdict=INCONCLUSIVE)], why)
        else:
            parts.append(part)
    return parts


def with_skipped(
    parts: Sequence[Part], gates: pd.DataFrame, distorted: Collection[str]
) -> list[Part]:
    """Say why a claim is empty if none of its tasks is among the `distorted`."""
    gates, judged = gates.dropna(subset="accuracy").set_index("task"), []
    for part in parts:
        own = gates[gates.index.isin(_NEEDS.get(part.claim, ()))]
        if len(own) and not own.index.isin(distorted).any():
            rates = " and ".join(f"{x:.0%} on {task}" for task, x in own["accuracy"].items())
            why = f"under {MIN_ACCURACY:.0%}, so nothing was distorted."
            if own["passes"].any():
                why = "but this run leaves the task out. `-p distort passed` has it."
            part = replace(part, note=f"Undistorted accuracy is {rates}, {why}")
        judged.append(part)
    return judged
