"""C1 to C3, and the chapter's findings in words."""

import math

import pandas as pd

from gardenpath.claims.parts import Part, bounded, foregone, untestable
from gardenpath.claims.wording import listed, literal, named
from gardenpath.data.contrasts import title
from gardenpath.data.pairs import SIDES
from gardenpath.runs.model_names import GEMMA
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import Estimate, gap, mean, side_by_side

NEAR_ZERO = 0.05  # the equivalence bound on Δp


def behavior_claims(scores: pd.DataFrame, model: str) -> list[Part]:
    wide = side_by_side(scores, "verb", "delta_p")
    parts = []

    def add(claim: str, condition: str, text: str, columns: list[str], **bounds: float) -> None:
        rows = wide[wide["condition"] == condition]
        estimate = gap(rows, *columns) if len(columns) == 2 else mean(rows, *columns)
        part = bounded(claim, f"{title(condition)}: {text}", estimate, **bounds)
        parts.extend(untestable([part], f"No {named(condition)} items.") if rows.empty else [part])

    for condition in dict.fromkeys(["NPZ", "NPS", "MVRR", *wide["condition"]]):
        add("C1", condition, "Δp, GP-only minus ambiguous > 0", ["gp", "ambiguous"], low=0)
        add("C1", condition, "Δp, ambiguous minus non-GP-only > 0", ["ambiguous", "post"], low=0)
    add("C2", "NPZ", "ambiguous Δp > 0", ["ambiguous"], low=0)
    add("C2", "NPS", "ambiguous Δp < 0", ["ambiguous"], high=0)
    add("C2", "MVRR", "ambiguous Δp > 0", ["ambiguous"], low=0)
    if model == GEMMA:
        add("C3", "MVRR", "non-GP-only Δp < 0", ["post"], high=0)
        return parts
    for condition in ("NPZ", "MVRR"):
        text = f"non-GP-only Δp within ±{NEAR_ZERO}"
        add("C3", condition, text, ["post"], low=-NEAR_ZERO, high=NEAR_ZERO)
        estimate = parts[-1].estimate
        own = scores[(scores["condition"] == condition) & (scores["verb"] == "post")]
        if mean(own.eval("mass = p_gp + p_non_gp"), "mass").high < NEAR_ZERO:
            why = f"{title(condition)}: the two continuations are too improbable to differ by more."
            parts[-1] = foregone(parts[-1], why)
        if estimate.high < 0:  # small, but reliably on the non-GP side
            parts.append(
                bounded("C3", f"{title(condition)}: not reliably negative", estimate, low=0)
            )
    return parts


def preference(delta_p: Estimate) -> str:
    if math.isnan(delta_p.low):
        return "there are too few distinct verbs to tell which reading the model prefers"
    if delta_p.low > 0:
        return "the model prefers the GP reading"
    return f"the model prefers {'the non-GP' if delta_p.high < 0 else 'neither'} reading"


def describe_pairs(scores: pd.DataFrame) -> list[str]:
    lines = []
    for condition, rows in scores.groupby("condition", sort=False):
        own, other = (mean(rows[rows["version"] == side], "correct") for side in SIDES.values())
        lines.append(
            f"{named(str(condition))}: the right continuation is the likelier after {own:.0%} of "
            f"{rows['item'].nunique():,} prefixes, and after {other:.0%} of their counterfactuals."
        )
    return lines


def describe_effects(effects: pd.DataFrame) -> list[str]:
    """For each term, the regions where its interval leaves out zero."""
    lines = []
    for term, rows in effects.groupby("term", sort=False):
        clear = rows[(rows["low"] > 0) | (rows["high"] < 0)]
        places = [
            f"{Estimate(*numbers):+.2f} bits in region {literal(region)}"
            for region, *numbers in clear[["region", *Estimate._fields]].to_numpy()
        ]
        if places:
            found = f"is {listed(places)}"
        elif rows["low"].notna().any():
            found = "is not reliably different from zero in any region"
        else:
            found = "has too few complete items for an interval"
        lines.append(f"The term {literal(str(term))} {found}.")
    return lines


def describe_levels(levels: pd.DataFrame) -> str:
    contrasts = []
    for factor in levels:
        first, *later = map(literal, levels[factor].unique())
        contrasts.append(f"{literal(str(factor))} is {' or '.join(later)} minus {first}")
    return f"Here {listed(contrasts)}."


def describe_predictions(predictions: pd.DataFrame) -> list[str]:
    lines = []
    groups = [(f"Prediction {n} holds", rows) for n, rows in predictions.groupby("prediction")]
    if len(groups) > 1:
        groups.append(("All hold", predictions.groupby("item", as_index=False)["holds"].all()))
    for subject, rows in groups:
        share = mean(rows.assign(cluster=rows["item"]), "holds")
        lines.append(f"{subject} for {rows['holds'].sum():,} of {len(rows):,} items: {share:.0%}.")
    return lines


def describe_sensitivity(means: pd.DataFrame) -> str:
    """`means` has the cost's `value` by `condition` and `start_token`."""
    spans = means.groupby("condition", sort=False)["value"].agg(["min", "max"])
    condition = (spans["max"] - spans["min"]).idxmax()
    own = means.loc[means["condition"] == condition, ["start_token", "value"]].to_numpy()
    values = listed(f"{value:.2f} bits under `{name}`".replace("-", "−") for name, value in own)
    return f"The convention matters most for {named(str(condition))}: {values}."


def judge(run: Run, tables: Tables) -> list[Part]:
    return behavior_claims(tables["items"], run.facts["model"]) if "prefixes" in run.design else []
