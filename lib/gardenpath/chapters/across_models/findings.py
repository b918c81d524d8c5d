"""The sentence that sums up the chapter."""

from collections.abc import Iterable

import pandas as pd

from gardenpath.claims.reversal import how_often
from gardenpath.claims.wording import listed, literal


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
