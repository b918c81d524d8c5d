"""What a run has estimated, in one form for every chapter, so that models can be set side by side."""

from collections.abc import Iterator
from math import nan

import pandas as pd

from gardenpath.claims import carriers
from gardenpath.claims.terms import Terms
from gardenpath.data.contrasts import title
from gardenpath.runs.own_columns import without_own
from gardenpath.runs.run import Run, Tables
from gardenpath.runs.stored import StoredRun
from gardenpath.stats.intervals import Estimate, mean, summarize

EFFECT, SIMPLE_EFFECT, CELL_MEAN, ACCURACY = "effect", "simple effect", "cell mean", "accuracy"
SHARE, GAP, PREFERENCE, COST = "share of the gap", "gap", "preference", "extra surprisal"
KEYS = ["measure", "term", "at", "region"]
_VERSIONS = {"ambiguous": "ambiguous", "gp": "GP only", "post": "non-GP only"}
_CLAMPS = {"none": "unclamped", "targeted": "clamped"}


def _by_condition(summary: pd.DataFrame, term: object, measure: str, unit: str) -> pd.DataFrame:
    return summary.assign(term=term, at=summary["condition"].map(title), measure=measure, unit=unit)


def _behavior(run: Run, tables: Tables) -> Iterator[pd.DataFrame]:
    unit = "nats" if "pairs" in run.design else "bits"
    for name, measure in (("effects", EFFECT), ("simple_effects", SIMPLE_EFFECT)):
        if name in tables:
            yield tables[name].assign(measure=measure, unit=unit)
    if "predictions" in tables:
        judged = tables["predictions"].dropna(subset="holds").astype({"holds": bool})
        shares = summarize(judged.assign(cluster=judged["item"]), "holds", ["prediction"])
        yield shares.assign(term=shares["prediction"].map("prediction {}".format), measure=ACCURACY)
    if "cells" in tables:
        cells = without_own(tables["cells"], run.facts["own_columns"]["cells"])
        cells = cells.rename(columns={"cell": "term"})
        if "accuracy" in cells:
            right = cells[["accuracy", "accuracy_low", "accuracy_high"]]
            yield right.set_axis(Estimate._fields, axis=1).assign(
                term=cells["term"], measure=ACCURACY
            )
        yield cells.assign(measure=CELL_MEAN, unit=unit)
    if "prefixes" in run.design:
        means = summarize(tables["items"], "delta_p", ["condition", "verb"])
        yield _by_condition(
            means, means["verb"].map(_VERSIONS).map(Terms.of(run).text), PREFERENCE, "Δp"
        )
    if "start_tokens" in tables:
        costs = tables["start_tokens"]
        means = summarize(costs[costs["start_token"] == run["start_token"]], "cost", ["condition"])
        yield _by_condition(means, "ambiguous minus control", COST, "bits")


def _shares(copies: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Of each `term`. A model that has no reliable gap has no share of it."""
    shares = summarize(copies, "moved", ["condition", "term"], over="gap")
    gaps = []
    for condition, own in copies.groupby("condition", sort=False):
        gaps.append((condition, *mean(own.drop_duplicates("item"), "gap")))
        if carriers.lacks_gap(own):
            shares.loc[shares["condition"] == condition, list(Estimate._fields)] = nan
    yield _by_condition(shares, shares["term"], SHARE, "")
    yield _by_condition(
        pd.DataFrame(gaps, columns=["condition", *Estimate._fields]), GAP, GAP, "nats"
    )


def _patching(run: Run, tables: Tables) -> Iterator[pd.DataFrame]:
    copies = [
        carriers.set_rows(tables["sets"], kind, choice).assign(term=f"{size} {choice} {kind}s")
        for kind, size in carriers.JUDGED_SIZE.items()
        for choice in (carriers.TOP, carriers.RANDOM)
    ]
    learned = tables["directions"].query("method == 'DAS'").assign(term="one learned direction")
    yield from _shares(pd.concat([*copies, learned]))


def _causal(run: Run, tables: Tables) -> Iterator[pd.DataFrame]:
    if len(copies := tables.get("interchange", pd.DataFrame())):
        yield from _shares(copies.assign(term=copies["features"].map(Terms.of(run).text)))
    scores = tables["items"]
    scores = scores[(scores["split"] == "held_out") & scores["intervention"].isin(_CLAMPS)]
    means = summarize(scores, "delta_p", ["condition", "intervention"])
    yield _by_condition(means, means["intervention"].map(_CLAMPS), PREFERENCE, "Δp")


READERS = {"behavior": _behavior, "patching": _patching, "causal": _causal}


def estimates(stored: StoredRun) -> pd.DataFrame:
    """A row for each of `KEYS`, with the chapter's main measure first."""
    columns = [*KEYS, "unit", *Estimate._fields, "p_holm"]
    parts = READERS[stored.notebook](stored.run, stored.tables())
    table = pd.concat([pd.DataFrame(columns=columns[:1]), *parts], ignore_index=True)
    table = table.reindex(columns=columns)
    texts = [*KEYS, "unit"]
    return table.assign(**table[texts].astype("str").fillna(""))
