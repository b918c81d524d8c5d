"""CT1 to CT13, and the results in plain sentences."""

from collections import defaultdict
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
    bounded,
    combine,
    missing,
    noted,
    share_of,
    untestable,
)
from gardenpath.claims.wording import listed, named
from gardenpath.data.contrasts import title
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
    shapes,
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
    return _if_able([bounded("CT11", text, lead, low=0)], "sums", right.mean())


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


def property_claims(curves: pd.DataFrame) -> list[Part]:
    if curves.empty:
        return [missing("CT8", "overshoot", "No two nouns have the same number of tokens.")]
    wide = _wide(curves, "path", "overshoots")
    parts = [
        bounded(
            "CT8", "share of curves that overshoot < 0.2", mean(wide, DIRECT, PROPORTION), high=0.2
        ),
        bounded(
            "CT8", "that share, detours minus direct paths > 0", gap(wide, DETOUR, DIRECT), low=0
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
    slides, random_slides = (
        shapes(tables[name], ["condition", "item", "cluster"], "m")
        for name in ("verbs", "random_verbs")
    )
    parts = [
        *unit_claim(run.facts["unit_error"]),
        *counting_claims(tables["counts"]),
        *sum_claims(tables["sums"]),
        *position_claims(tables["positions"], run.facts["learned_positions"]),
        *property_claims(mixtures[nouns]),
        *logic_claims(mixtures[operators]),
        *quarter_claim(tables["quarters"]),
        *garden_path_claims(slides, tables["stretches"]),
        *random_weight_claims(tables["random_quarters"], random_slides),
    ]
    return with_skipped(parts, gates, distorted(gates, run["distort"]))


def _effect(moved: pd.DataFrame) -> str:
    """With a gap for the structures' names."""
    change = mean(moved, "noun phrase")
    if np.isnan(change.low):
        return "cannot be judged on {}, for want of distinct verbs"
    if change.high < 0:
        return "weakens the model's reading on {} (the opposite of digging in)"
    if change.low <= 0:
        return "has no clear effect on {}"
    if gap(moved, "noun phrase", "control").low > 0:
        return "strengthens the model's reading on {} (digging in, as people do)"
    return "strengthens the model's reading on {}, but not clearly more than a control word does"


def digging_in(stretched: pd.DataFrame) -> str:
    """A clause that says which way the effect went in each structure."""
    structures = defaultdict(list)
    for name, rows in stretched.groupby("condition", sort=False):
        structures[_effect(strengthening(rows))].append(named(str(name)))
    effects = listed(effect.format(listed(names)) for effect, names in structures.items())
    if not structures:
        effects = "could not be measured"
    return f"making a garden path's noun phrase last twice as long {effects}"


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
        f"{_counting(parts, gates)}; {digging_in(tables['stretches'])}.",
        f"With {millions:,} million parameters it can do {gates['passes'].sum()} of the "
        f"{len(gates)} tasks, which lets us test {tested} of the {len(names)} claims, but a small "
        "model cannot refute a result on their models of 7 billion and more.",
    ]
