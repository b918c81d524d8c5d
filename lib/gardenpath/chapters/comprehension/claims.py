"""C18: can the model answer comprehension questions?"""

import pandas as pd

from gardenpath.claims.parts import (
    Part,
    beside_first_rule,
    bounded,
    by_bounds_alone,
    combine,
    foregone,
    untestable,
)
from gardenpath.claims.wording import listed, named
from gardenpath.data.contrasts import title
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import mean

# Published accuracies in percent: the paper's Table 4.
TABLE_4 = {
    PYTHIA: {"BoolQ": 42.8, "MCQA": 50.0, "NPS": 50.0, "NPZ": 50.0},
    GEMMA: {"BoolQ": 70.7, "MCQA": 90.0, "NPS": 83.3, "NPZ": 70.9, "MVRR": 73.0},
}


_NEEDS_GEMMA = (
    f"Needs Gemma: `papermill notebooks/comprehension.ipynb out.ipynb -p model {GEMMA} "
    "-p questions paper`."
)


def comprehension_claims(answers: pd.DataFrame, model: str) -> list[Part]:
    parts = []
    for condition in ("NPS", "NPZ"):
        rows = answers[(answers["condition"] == condition) & (answers["version"] == "ambiguous")]
        name, accuracy = f"{title(condition)}: accuracy", mean(rows, "correct")
        if model == PYTHIA:
            part = bounded("C18", f"{name} within 0.5 ± 0.1", accuracy, low=0.4, high=0.6)
            if abs(rows["said_yes"].mean() - 0.5) >= 0.4:  # accuracy then cannot leave the bounds
                part = foregone(part, "The model gives one answer to nearly every question.")
            parts.append(part)
        else:
            parts.append(bounded("C18", f"{name} > 0.5", accuracy, low=0.5))
    if model == PYTHIA:
        gemma = Part("C18", "Gemma is above chance", combine(part.verdict for part in parts))
        needs_gemma = untestable([gemma], _NEEDS_GEMMA, analogue=True)
        return beside_first_rule(parts + needs_gemma, by_bounds_alone(parts) + needs_gemma)
    return parts if model == GEMMA else untestable(parts, _NEEDS_GEMMA, True)


CANNOT_SHOW = (
    "What this cannot show: that a ranking comes from a parse. Yes and No questions also differ in "
    "their words, so compare the garden paths with their controls rather than with chance alone."
)


def _ranked(answers: pd.DataFrame) -> list[str]:
    """The structures whose Yes questions reliably outrank their No questions."""
    groups = answers.groupby("condition", sort=False)
    return [named(str(condition)) for condition, rows in groups if mean(rows, "auc").low > 0.5]


def judge(run: Run, tables: Tables) -> list[Part]:
    return comprehension_claims(tables["answers"], run.facts["model"])


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    answers, easy = tables["answers"], tables["other_tasks"].query("set == 'easy'")
    ambiguous = answers[answers["version"] == "ambiguous"]
    controls = answers[answers["version"] == "control"]
    if ranked := _ranked(ambiguous):
        opening = f"After a garden path, the model ranks true above false better than chance on {listed(ranked)}."
    else:
        opening = (
            "After a garden path, the model does not rank true above false better than chance."
        )
    if ranked := _ranked(controls):
        opening += f" On the unambiguous controls, it beats chance on {listed(ranked)}."
    elif len(controls):
        opening += (
            " On the unambiguous controls, it does not reliably beat chance in any structure."
        )
    lines = [
        opening,
        f"Accuracy on garden-path sentences is {mean(ambiguous, 'correct'):.0%}, "
        f"and {ambiguous['said_yes'].mean():.0%} of answers are Yes.",
    ]
    for condition, rows in answers.groupby("condition", sort=False):
        values = [
            f"{mean(own, 'auc'):.2f} on {'controls' if version == 'control' else 'garden paths'}"
            for version, own in rows.groupby("version")
        ]
        lines.append(f"{named(str(condition))}: the AUC, where chance is 0.5, is {listed(values)}.")
    lines.append(
        f"On easy questions accuracy is {mean(easy, 'correct'):.0%} "
        f"and the AUC is {mean(easy, 'auc'):.2f}."
    )
    return [*lines, CANNOT_SHOW]
