"""The shared-syntax chapter's results in plain sentences."""

from collections.abc import Mapping, Sequence

import pandas as pd

from gardenpath.claims.parts import INCONCLUSIVE, NOT_SUPPORTED, SUPPORTED, Part, combine
from gardenpath.claims.wording import listed
from gardenpath.studies.shared_syntax.pairs import CONTROL, FILLER_GAP, NPI
from gardenpath.studies.shared_syntax.patching import Head

_BETWEEN_FAMILIES = {
    SUPPORTED: "each family's heads also carry part of the other's effect, more than random or unrelated heads do",
    NOT_SUPPORTED: "at least one family's heads carry too little of the other's effect to count as shared",
    INCONCLUSIVE: "it is unclear whether the two families share heads",
}


def _written(heads: Sequence[Head]) -> str:
    return listed(f"{layer}.{head}" for layer, head in heads)


def chosen_heads(top: Mapping[str, Sequence[Head]], stable: pd.DataFrame) -> list[str]:
    """Which heads were chosen, and how often resampled pairs choose them again."""
    same = stable.groupby("family")["same_three"].first()
    return [
        f"The top heads, as layer.head, are {_written(top[FILLER_GAP])} for filler-gap and "
        f"{_written(top[NPI])} for NPIs. Heads in both lists: "
        f"{_written([head for head in top[FILLER_GAP] if head in top[NPI]])}.",
        f"When the pairs are resampled, the same three come out {same[FILLER_GAP]:.0%} of the time "
        f"for filler-gap, and {same[NPI]:.0%} for NPIs.",
    ]


def opening(
    claims: Sequence[Part], sharing: pd.DataFrame, behaviour: pd.DataFrame, parameters: int
) -> list[str]:
    """What the study claimed, what this run found, and how far this model can speak to it."""
    r = sharing.query("labels == 'him, ever'").set_index("constructions")["value"]
    recovered = next(part.estimate.value for part in claims if part.claim == "SS2")
    between = _BETWEEN_FAMILIES.get(
        combine(part.verdict for part in claims if part.claim == "SS5"),
        "whether the two families share heads could not be tested",
    )
    known = behaviour.loc[behaviour["family"] != CONTROL, "kept"]
    return [
        "Kumon and Yanaka claim that constructions with a gap, such as “who the nurse followed”, "
        "share a few attention heads, and that those which allow a word like “ever” do not.",
        f"Here the heads' effects correlate at {r[FILLER_GAP]:.2f} among the first family and "
        f"{r[NPI]:.2f} among the second, three heads carry {recovered:.0%} of a gap's effect, and "
        f"{between}.",
        f"With {parameters / 1e6:,.0f} million parameters this model knows {known.sum()} of the "
        f"{len(known)} constructions, but a small model cannot refute a result on their models of "
        "a billion and more.",
    ]
