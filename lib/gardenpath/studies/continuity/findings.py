"""The continuity chapter's results in plain sentences."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from gardenpath.claims.parts import UNTESTABLE, Part, combine
from gardenpath.claims.wording import listed, named
from gardenpath.stats.intervals import gap, mean
from gardenpath.studies.continuity.rules import WORD_TASKS, strengthening
from gardenpath.studies.continuity.timing import HELD, SHIFT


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


def _counting(claims: Sequence[Part], gates: pd.DataFrame) -> str:
    own = gates[gates["task"].isin(WORD_TASKS)]
    if not own["passes"].any():
        return (
            f"This model counts ordinary words correctly at best {own['accuracy'].max():.0%} of the "
            "time, too seldom to test that"
        )
    slope = next(part.estimate for part in claims if part.claim == "CT4")
    return (
        f"This model's count follows duration with a slope of {slope:.2f}, where 1 would be exact "
        "and 0 no effect"
    )


def opening(
    claims: Sequence[Part], gates: pd.DataFrame, stretched: pd.DataFrame, parameters: int
) -> list[str]:
    """What the study claimed, what this run found, and how far this model can speak to it."""
    names = {part.claim for part in claims}
    tested = sum(combine(p.verdict for p in claims if p.claim == n) != UNTESTABLE for n in names)
    return [
        "Marro et al. claim that language models treat text as continuous, so that four "
        "half-length apples count as about two.",
        f"{_counting(claims, gates)}; {digging_in(stretched)}.",
        f"With {parameters / 1e6:,.0f} million parameters it can do {gates['passes'].sum()} of the "
        f"{len(gates)} tasks, which lets us test {tested} of the {len(names)} claims, but a small "
        "model cannot refute a result on their models of 7 billion and more.",
    ]
