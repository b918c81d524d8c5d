"""C1 to C3, and the chapter's findings in words."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from gardenpath.claims.parts import Part, beside_first_rule, bounded, foregone, untestable
from gardenpath.claims.wording import listed, literal, named
from gardenpath.data.contrasts import title
from gardenpath.data.pairs import SIDES
from gardenpath.runs.model_names import GEMMA
from gardenpath.runs.own_columns import without_own
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.effects import ALPHA
from gardenpath.stats.intervals import Estimate, gap, mean, side_by_side

NEAR_ZERO = 0.05  # the equivalence bound on Δp
ACCURACY = ["accuracy", "accuracy_low", "accuracy_high"]
_MOST_NAMED = 8  # cells or simple effects in a finding; the tables have all


def behavior_claims(scores: pd.DataFrame, model: str) -> list[Part]:
    wide = side_by_side(scores, "verb", "delta_p")
    parts = []

    def add(claim: str, condition: str, text: str, columns: list[str], **bounds: float) -> None:
        rows = wide[wide["condition"] == condition]
        first, *second = columns
        estimate = gap(rows, first, second[0]) if second else mean(rows, first)
        part = bounded(claim, f"{title(condition)}: {text}", estimate, **bounds)
        part = replace(part, structure=title(condition))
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
            add("C3", condition, "not reliably negative", ["post"], low=0)
    return parts


def judge(run: Run, tables: Tables) -> list[Part]:
    if "prefixes" not in run.design:
        return []
    parts = behavior_claims(tables["items"], run.facts["model"])
    if "more_verbs" in tables:  # C2 is about which verbs were picked, so it keeps to the stimuli
        pooled = behavior_claims(
            pd.concat([tables["items"], tables["more_verbs"]]), run.facts["model"]
        )
        own = [part for part in parts if part.claim == "C2"]
        parts = beside_first_rule([part for part in pooled if part.claim != "C2"], parts) + own
    if run.has_own_stimuli:  # which need not have the paper's structures
        present = {title(condition) for condition in tables["items"]["condition"]}
        return [part for part in parts if part.structure in present]
    return parts


def _preference(rows: pd.DataFrame) -> str:
    delta_p = mean(rows[rows["verb"] == "ambiguous"], "delta_p")
    if math.isnan(delta_p.low):
        found = "there are too few distinct verbs to tell which reading the model prefers"
    elif delta_p.low > 0:
        found = "the model prefers the GP reading"
    else:
        found = f"the model prefers {'the non-GP' if delta_p.high < 0 else 'neither'} reading"
    return f"{found} (Δp {delta_p:+.3f})"


def _accuracy(rows: pd.DataFrame) -> str:
    own, other = (mean(rows[rows["version"] == side], "correct") for side in SIDES.values())
    found = f"the right continuation is the likelier after {own:.0%} of {rows['item'].nunique():,} prefixes"
    return (
        found
        if math.isnan(other.value)
        else f"{found}, and after {other:.0%} of their counterfactuals"
    )


def _choices(run: Run, scores: pd.DataFrame) -> list[str]:
    if "factors" in run.design:  # the cells say more
        return []
    describe = _accuracy if "correct" in scores else _preference
    groups = scores.groupby("condition", sort=False)
    return [f"{named(str(condition))}: {describe(rows)}." for condition, rows in groups]


def _cells(run: Run, cells: pd.DataFrame) -> list[str]:
    if run.design != ["pairs", "factors"]:
        return []
    shares = [
        f"{Estimate(*numbers):.0%} of items with {literal(cell)}"
        for cell, *numbers in cells[["cell", *ACCURACY]].to_numpy()
    ]
    if len(shares) > _MOST_NAMED:
        least, most = (shares[n] for n in cells["accuracy"].to_numpy().argsort()[[0, -1]])
        shares = [f"at least {least}", f"at most {most}"]
    return [f"The right continuation is the likelier in {'; in '.join(shares)}."]


def _costs(run: Run, costs: pd.DataFrame) -> list[str]:
    groups = costs[costs["start_token"] == run["start_token"]].groupby("condition", sort=False)
    means = (f"{named(str(condition))} {mean(rows, 'cost'):+.1f}" for condition, rows in groups)
    return [f"Extra surprisal at the disambiguating word, in bits: {', '.join(means)}."]


def _words(run: Run, words: pd.DataFrame) -> list[str]:
    return [f"Scored {len(words):,} words in {run.facts['sentences']:,} sentences."]


def _amount(run: Run, row: Mapping[Any, Any]) -> str:
    return f"{Estimate(*(row[name] for name in Estimate._fields)):+.2f} {unit_of(run)}"


def unit_of(run: Run) -> str:
    return "nats" if "pairs" in run.design else "bits"


def _in_region(row: Mapping[Any, Any]) -> str:
    return f" in region {literal(str(row['region']))}" if "region" in row else ""


def _terms(run: Run, effects: pd.DataFrame) -> list[str]:
    """For each term, the regions where it is reliable after Holm's adjustment."""
    lines = []
    for term, rows in effects.groupby("term", sort=False):
        clear = rows[rows["p_holm"] < ALPHA].to_dict("records")
        if clear:
            found = f"is {listed(_amount(run, row) + _in_region(row) for row in clear)}"
        elif rows["p"].isna().all():
            found = "cannot be tested: too few items are complete, or it is the same in all"
        elif "region" in rows:
            found = "is not reliably different from zero in any region"
        else:
            found = (
                f"is not reliably different from zero: {_amount(run, rows.to_dict('records')[0])}"
            )
        lines.append(f"The term {literal(str(term))} {found}.")
    contrasts = (
        literal(f"{factor} is {' or '.join(later)} minus {first}")
        for factor, (first, *later) in run.facts["levels"].items()
    )
    measure = "m, the log odds of good against bad" if "pairs" in run.design else "surprisal"
    return [*lines, f"Here {listed(contrasts)}, and each is an effect on {measure}."]


def _simple_effects(run: Run, simple: pd.DataFrame, effects: pd.DataFrame) -> list[str]:
    """The last factor's. Of several regions, in the critical one and any with an interaction."""
    *_, (factor, (first, *later)) = run.facts["levels"].items()
    changes = {factor if len(later) == 1 else f"{factor}[{level}]": level for level in later}
    rows = simple[simple["term"].isin(changes) & simple["p"].notna()]
    if "region" in rows and simple["region"].nunique() > 1:
        interactions = effects[~effects["term"].isin(simple["term"]) & (effects["p_holm"] < ALPHA)]
        rows = rows[rows["region"].isin(["critical", *interactions["region"]])]
    lines = []
    for _, own in rows.groupby(list(rows.filter(["region", "term"])), sort=False):
        settings = own.to_dict("records")
        amounts = (
            f"by {_amount(run, row)}{'' if row['p_holm'] < ALPHA else ' (not reliable)'} with {literal(row['at'])}"
            for row in settings
        )
        change = literal(f"{factor} from {first} to {changes[settings[0]['term']]}")
        measure = "m" if "pairs" in run.design else "surprisal" + _in_region(settings[0])
        lines.append(f"Changing {change} moves {measure} {'; '.join(amounts)}.")
    return lines if len(rows) <= _MOST_NAMED else []


def _effects(run: Run, tables: Tables) -> list[str]:
    effects, simple = tables["effects"], tables.get("simple_effects")
    lines, tests = _terms(run, effects), f"{effects['p'].count():,} tests of terms"
    if simple is not None:
        lines += _simple_effects(run, simple, effects)
        tests += f" or, apart from those, {simple['p'].count():,} of simple effects"
    if effects["p"].count():
        lines.append(
            f"Reliable means p < {ALPHA} after Holm's adjustment for {tests}. Brackets hold 95% "
            "intervals, which are not adjusted."
        )
    return lines


def _predictions(run: Run, predictions: pd.DataFrame) -> list[str]:
    judged = predictions.dropna(subset="holds").astype({"holds": bool})
    identical = predictions.loc[predictions["holds"].isna(), "item"].unique()
    groups = [(f"Prediction {n} holds", rows) for n, rows in judged.groupby("prediction")]
    if len(groups) > 1:
        complete = judged[~judged["item"].isin(identical)]
        groups.append(("All hold", complete.groupby("item", as_index=False)["holds"].all()))
    lines = []
    for subject, rows in groups:
        share = mean(rows.assign(cluster=rows["item"]), "holds")
        lines.append(f"{subject} for {rows['holds'].sum():,} of {len(rows):,} items: {share:.0%}.")
    if len(identical):
        lines.append(f"Items left out because their sentences are identical: {len(identical):,}.")
    return lines


# By the table that each describes. A run has those that its design allows.
_FINDINGS = {
    "items": _choices,
    "start_tokens": _costs,
    "words": _words,
    "cells": _cells,
    "predictions": _predictions,
}


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    own = run.facts.get("own_columns", {})
    lines = []
    for name, write in _FINDINGS.items():
        if name in tables:
            lines += write(run, without_own(tables[name], own.get(name, ())))
    return lines + (_effects(run, tables) if "effects" in tables else [])
