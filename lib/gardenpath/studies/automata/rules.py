"""AU1 to AU11. The paper's own claims use its guided selection, and the rest are blind unless a
rule says otherwise. Intervals resample languages."""

from dataclasses import replace

import pandas as pd

from gardenpath.claims.parts import Part, at_least, bounded, missing, noted, share_of, untestable
from gardenpath.stats.intervals import gap
from gardenpath.studies.automata.languages import ADDED, GLOBAL, LOCAL
from gardenpath.studies.automata.networks import (
    HAND_BUILT,
    LSTM,
    NANO,
    PUBLISHED,
    TINY,
    UNTRAINED,
    WIDE,
)
from gardenpath.studies.automata.sgd import ADAMW, SGD
from gardenpath.studies.automata.trials import BASELINES, BLIND, GUIDED

PERFECT = 0.99995  # what 10,000 samples would round to 100%
ALL_ADDED = 37
EASIER_BY = 0.1  # in valid rate
LEARNED = 0.9  # a network's valid rate, below which it has failed on a language


def trained(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[~scores["model"].isin([UNTRAINED, HAND_BUILT])]


def decidable(scores: pd.DataFrame) -> pd.DataFrame:
    """Real dates do not determine mdY's pattern, so it is left out of totals of exactness."""
    return trained(scores).query("language != 'mdY'")


def _given(parts: list[Part], made: int, needed: int, what: str) -> list[Part]:
    if made >= needed:
        return parts
    why = f"The rule needs {needed} {what}, and {made} were run. `-p language all -p scale standard` runs them all."
    return untestable(parts, why, analogue=made > 0)


def published_claims(scores: pd.DataFrame, selection: str = GUIDED) -> list[Part]:
    """One part for each of AU1 to AU5 and AU10, on networks that were all trained alike."""
    chosen = scores[(scores["method"] == selection) & scores["group"].isin([LOCAL, GLOBAL])]
    main = chosen[chosen["model"].isin(PUBLISHED)]
    cells = main.groupby(["language", "model"])[["ood", "network_ood", "recall"]].mean()
    validity = main.groupby("group")["network_valid"].mean().reindex([LOCAL, GLOBAL])
    lead = validity[LOCAL] - validity[GLOBAL]
    improved = (cells["ood"] > cells["network_ood"]) & (cells["recall"] >= 0.95)
    parts = _given(
        [
            at_least("AU1", f"networks' valid rate, local minus global ≥ {EASIER_BY}", lead, EASIER_BY),
            at_least("AU2", "cells whose OOD rate improves with recall ≥ 0.95, at least 11", improved.sum(), 11),
        ],
        len(cells), 15, "pairs of language and model",
    )  # fmt: skip
    for claim, language, model in (("AU3", "parity0", NANO), ("AU4", "end0", LSTM)):
        exact = main.loc[(main["language"] == language) & (main["model"] == model), "exact"]
        parts += _given(
            [share_of(claim, "runs recovered exactly", exact, 2 / 3)], len(exact), 3, "repeats"
        )
    states = (
        main.set_index(["language", "seed", "model"])["states"]
        .unstack()
        .reindex(columns=[NANO, TINY])
    )
    larger = share_of(
        "AU5", "runs in which GPT-nano's automaton is the larger", states[NANO] > states[TINY], 0.8
    )
    wide = (
        chosen[(chosen["model"] == WIDE) & (chosen["group"] == GLOBAL)]
        .groupby("language")["network_valid"]
        .mean()
    )
    fails = share_of(
        "AU10",
        f"global languages on which the wide LSTM stays below {LEARNED:.0%}",
        wide < LEARNED,
        1,
    )
    return (
        parts
        + _given([larger], len(states), 15, "runs")
        + _given([fails], len(wide), 2, "global languages")
    )


def _beside(part: Part, name: str, other: Part) -> list[Part]:
    if pd.isna(other.estimate.value):
        return [part]
    return noted([part], f"With {name}: {other.estimate:.3g}, {other.verdict}.")


def paper_claims(scores: pd.DataFrame, with_sgd: pd.DataFrame) -> list[Part]:
    """AU1 is about what the networks learn, so the paper's optimiser decides it. AU2 to AU5 are
    about extraction, and most need the repeats that only AdamW has. AU10 blames the architecture,
    so the wide LSTM must fail under both optimisers."""
    guided, blind, sgd = (
        {part.claim: replace(part, part=f"{optimiser}: {part.part}") for part in parts}
        for optimiser, parts in (
            (ADAMW, published_claims(scores)),
            (ADAMW, published_claims(scores, BLIND)),
            (SGD, published_claims(with_sgd)),
        )
    )
    parts = _beside(sgd["AU1"], ADAMW, guided["AU1"])
    for claim in ("AU2", "AU3", "AU4", "AU5"):
        parts += _beside(guided[claim], "blind selection", blind[claim])
    return [*parts, sgd["AU10"], guided["AU10"]]


def general_claims(scores: pd.DataFrame) -> list[Part]:
    table = decidable(scores)
    added = table[(table["group"] == ADDED) & (table["method"] == BLIND)]
    general = [
        share_of(
            "AU6",
            f"{model}: added languages recovered exactly",
            added.loc[added["model"] == model, "exact"],
            0.8,
        )
        for model in (WIDE, NANO)
    ]
    exact = table.assign(cluster=table["language"], exact=table["exact"].astype(float))
    wide = (
        exact.set_index(["cluster", "model", "seed", "method"])["exact"]
        .unstack()
        .reindex(columns=[BLIND, GUIDED, *BASELINES])
        .reset_index()
    )
    perfect = table[table["valid"] >= PERFECT]
    return [
        *_given(general, added["language"].nunique(), ALL_ADDED, "added languages"),
        bounded("AU7", "exact rate, blind minus guided > −0.1", gap(wide, BLIND, GUIDED), low=-0.1),
        share_of(
            "AU8", "automata with a valid rate of 100% that are exact", perfect["exact"], 0.95
        ),
        *(
            bounded(
                "AU9",
                f"exact rate, minus that of {name} > 0",
                gap(wide.dropna(), BLIND, name),
                low=0,
            )
            for name in BASELINES
        ),
    ]


def garden_path_claims(readings: pd.DataFrame) -> list[Part]:
    parts = []
    for model, rows in readings.groupby("model", sort=False):
        ambiguous = rows["verb"] == "ambiguous"
        own, others = rows[ambiguous], rows[~ambiguous]
        single = own["state"].nunique() == 1 and not own["state"].isin(others["state"]).any()
        allowed = (rows["p_gp"] > 0) == (rows["verb"] != "non-GP-only")
        allowed &= (rows["p_non_gp"] > 0) == (rows["verb"] != "GP-only")
        parts += [
            at_least(
                "AU11", f"{model}: the ambiguous prefixes share one state of their own", single, 1
            ),
            share_of(
                "AU11", f"{model}: prefixes whose state allows just the right readings", allowed, 1
            ),
        ]
    return parts or [
        missing(
            "AU11",
            "one state",
            "The garden-path language was not run, or its prefixes were never sampled.",
        )
    ]
