"""R12, and the sentence that sums up the chapter."""

from collections.abc import Iterable

import pandas as pd

from gardenpath.claims.parts import Part, missing
from gardenpath.claims.reversal import crossings, how_often, reversal
from gardenpath.claims.wording import listed, literal
from gardenpath.runs.run import Run, Tables


def model_claims(scores: pd.DataFrame) -> list[Part]:
    groups = scores[scores["condition"] == "NPZ"].groupby("model", sort=False)
    parts = [part for model, rows in groups for part in reversal("R12", str(model), rows, False)]
    if len(groups) < 2:
        return [missing("R12", "two models or more", "Run `causal` on at least two models first.")]
    return parts


def models_finding(reversed_: pd.DataFrame, stimuli: Iterable[str]) -> str:
    """Names the items, and tells a clamp that fails from a preference that was never there."""
    near_misses = []
    for name, rows in reversed_.groupby("structure", sort=False):
        near = rows[rows["on_goal_side"] & ~rows["reverses"]]
        if count := (~near["opposite_preference"]).sum():
            near_misses.append(
                f" In {count}, {name} ends on the intended side, but there was no reliable "
                "opposite preference to reverse."
            )
        if count := near["opposite_preference"].sum():
            near_misses.append(
                f" In {count} more, {name} changes sign, but not reliably without the last layer's "
                "clamps, or other words may take most of the probability."
            )
    sets = listed(f"`{literal(name)}`" for name in dict.fromkeys(stimuli))
    reversals = f"{how_often(reversed_)} models" if len(reversed_) else "neither NP/Z nor NP/S"
    return f"On the {sets} items, clamping reverses {reversals}.{''.join(near_misses)}"


def judge(run: Run, tables: Tables) -> list[Part]:
    return [] if "comparison" in run.design else model_claims(tables["items"])


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    if "comparison" in run.design:
        return run.facts["comparisons"]
    omitted = [f"`{name}` is left out: {why}." for name, why in run.facts["left_out"].items()]
    if tables["items"].empty:
        return ["No model has a held-out `causal` run yet.", *omitted]
    known = tables["items"].query("condition in ('NPZ', 'NPS')")
    reversed_ = crossings(known, {"NPZ": False, "NPS": True}, "model")
    return [models_finding(reversed_, run.facts["stimuli"]), *omitted]
