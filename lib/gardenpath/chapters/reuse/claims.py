"""C19 and C20: do answers reuse the parse?"""

from dataclasses import replace

import pandas as pd

from gardenpath.claims.parts import (
    Part,
    beside_first_rule,
    bounded,
    missing,
    noted,
    on_enough,
    untestable,
    with_dictionaries,
)
from gardenpath.claims.wording import in_words, literal, named
from gardenpath.data.contrasts import title
from gardenpath.runs.model_names import GEMMA
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import PROPORTION, across_sets, gap, mean, side_by_side

WITH_FIRST_TOKENS = "question circuit, with first tokens"
_ONE_ANSWER = 0.9  # a model that gives this share of one answer has no accuracy to lose


def why_unanswerable(controls: pd.DataFrame, condition: str) -> str:
    """The gate: empty if the AUC on a structure's unambiguous controls is reliably above 0.5."""
    rows = controls[controls["condition"] == condition]
    if rows.empty:
        return f"{named(condition)}: the questions have no unambiguous controls to gate it on."
    auc = mean(rows, "auc")
    if auc.low > 0.5:
        return ""
    return (
        f"{named(condition)}: even on unambiguous controls the AUC is {auc:.2f}, not reliably above "
        "0.5, so the answers reveal no parse."
    )


def _overlap_parts(
    name: str, overlaps: pd.DataFrame, compared: str = "question circuit"
) -> list[Part]:
    parts, table = [], overlaps.groupby("comparison")
    for measure, bound in (("IoU with positions", 0.02), ("IoU without positions", 0.05)):
        value = across_sets(list(table[measure].get_group(compared)), PROPORTION)
        part = bounded("C19", f"{name}: {measure} < {bound}", value, high=bound)
        if not table[measure].get_group("two halves").mean() >= bound:
            (part,) = untestable([part], "Even two halves' parse circuits overlap this little.")
        parts.append(part)
    return parts


def _measures(answers: pd.DataFrame) -> dict[str, str]:
    """The columns that could show a change, with their names."""
    said_yes = answers.loc[answers["plan"] == "none", "said_yes"].mean()
    if max(said_yes, 1 - said_yes) >= _ONE_ANSWER:
        return {"auc": "AUC"}
    return {"auc": "AUC", "correct": "accuracy"}


def _clamp_parts(name: str, answers: pd.DataFrame, prefixes: pd.DataFrame) -> list[Part]:
    parts, delta = [], side_by_side(prefixes, "plan", "delta_p")
    for column, measure in _measures(answers).items():
        wide = side_by_side(answers, "plan", column)
        for plan in answers["plan"].unique()[1:]:
            text = f"{name}, {plan}: change in {measure} within ±0.05"
            part = bounded("C20", text, gap(wide, plan, "none"), low=-0.05, high=0.05)
            shift = gap(delta, plan, "none")
            if not (shift.low > 1e-6 or shift.high < -1e-6):
                why = f"{literal(name)}, {plan}: these clamps do not move Δp."
                (part,) = untestable([part], why)
            parts.append(part)
    return parts


def reuse_claims(
    overlaps: pd.DataFrame,
    answers: pd.DataFrame,
    prefixes: pd.DataFrame,
    model: str,
    controls: pd.DataFrame,
) -> list[Part]:
    """`answers` and `prefixes` hold scores under each `plan`, one of which is `none`.

    Any model whose answers about the `controls` pass the gate gets verdicts.
    """
    parts = []
    for key, rows in overlaps.groupby("condition", sort=False):
        condition, asked = str(key), answers[answers["condition"] == key]
        own = _overlap_parts(title(condition), rows)
        own += _clamp_parts(title(condition), asked, prefixes[prefixes["condition"] == key])
        if why := why_unanswerable(controls, condition):
            own = untestable([replace(part, note="") for part in own], why)
        own = [replace(part, structure=title(condition)) for part in own]
        parts += on_enough(own, asked)
    for condition in controls["condition"].unique():
        if condition not in set(overlaps["condition"]):
            why = why_unanswerable(controls, condition) or "No question begins with a stimulus."
            parts += [missing(claim, title(condition), why) for claim in ("C19", "C20")]
    parts.sort(key=lambda part: part.claim)
    return parts if model == GEMMA else noted(parts, "The paper makes this claim for Gemma.")


CANNOT_SHOW = (
    "What this cannot show: reuse at sites that have no dictionary here, or through the part of an "
    "activation that the dictionaries miss."
)


def _answer(parts: list[Part], condition: str) -> str:
    own = [part for part in parts if part.structure == title(condition)]
    circuits = in_words(
        own,
        "C19",
        "answering uses almost none of the features that carry the parse",
        "answering and parsing share more features than the bound for separate circuits allows",
        "it is unclear whether answering and parsing use separate circuits",
        "the overlap of the two circuits could not be judged",
    )
    clamps = in_words(
        own,
        "C20",
        "clamping the parse barely changes the answers",
        "clamping the parse changes the answers",
        "it is unclear whether clamping the parse changes the answers",
        "whether clamping the parse changes the answers could not be fully tested",
    )
    return f"{named(condition)}: {circuits}, and {clamps}."


def _overlap(condition: str, rows: pd.DataFrame) -> str:
    shares = rows.groupby("comparison")["IoU without positions"].mean()
    if shares.isna().any():
        return f"{named(condition)}: a circuit is empty. Lower `threshold` to compare them."
    return (
        f"{named(condition)}: the circuits for answering and for parsing share "
        f"{shares['question circuit']:.1%} of their features, against {shares['chance']:.1%} by "
        f"chance and {shares['two halves']:.1%} for two parsing circuits."
    )


def _under_first_rules(run: Run, tables: Tables) -> list[Part]:
    """They were for Gemma alone, counted first tokens, and were gated on accuracy."""
    parts = []
    for key, rows in tables["overlap"].groupby("condition", sort=False):
        asked, prefixes = (
            t[t["condition"] == key] for t in (tables["answers"], tables["prefixes"])
        )
        own = _overlap_parts("", rows, WITH_FIRST_TOKENS)
        own += [part for part in _clamp_parts("", asked, prefixes) if "accuracy" in part.part]
        can_answer = mean(asked[asked["plan"] == "none"], "correct").low > 0.5
        parts += own if can_answer and run.facts["model"] == GEMMA else untestable(own, "")
    return parts


def judge(run: Run, tables: Tables) -> list[Part]:
    measured = tables["overlap"], tables["answers"], tables["prefixes"]
    parts = reuse_claims(*measured, run.facts["model"], tables["controls"])
    return with_dictionaries(run, beside_first_rule(parts, _under_first_rules(run, tables)))


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    overlaps, answers, controls = tables["overlap"], tables["answers"], tables["controls"]
    conditions = dict.fromkeys([*overlaps["condition"], *controls["condition"]])
    lines = [why_unanswerable(controls, name) or _answer(parts, name) for name in conditions]
    lines += [_overlap(str(name), rows) for name, rows in overlaps.groupby("condition", sort=False)]
    unclamped = answers[answers["plan"] == "none"]
    lines.append(
        f"Unclamped, the model answers {mean(unclamped, 'correct'):.0%} of these garden-path "
        f"questions correctly, with an AUC of {mean(unclamped, 'auc'):.2f}."
    )
    return [*lines, CANNOT_SHOW]
