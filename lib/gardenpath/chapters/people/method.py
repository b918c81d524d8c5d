"""What people did with the SAP Benchmark's items, and how large a correlation with it could be."""

import numpy as np
import pandas as pd
import rdata
from scipy.special import ndtri

from gardenpath.circuits.activity import group_activity
from gardenpath.data.downloads import fetch
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS
from gardenpath.saes.store import Dictionaries

_Z_95 = 1.96


def _keyed(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(
        condition=table["coef"].astype("str").str.removeprefix("GPE_"),
        item=table["item"].astype(int).astype("str"),
    )


def word_slowdowns() -> pd.DataFrame:
    """For the disambiguating word and the two after it: the posterior mean `slowdown` in ms, and
    the `error` (standard deviation) that its 95% interval implies."""
    table = _keyed(rdata.read_rds(fetch("sapbenchmark/plots/spr/ClassicGP/by_item.rds")))
    error = (table["upper"] - table["lower"]) / (2 * _Z_95)
    return table[["condition", "item"]].assign(slowdown=table["mean"], error=error)


def slowdowns() -> pd.DataFrame:
    """Each item's `slowdown` in ms, summed over the disambiguating word and the two after it."""
    return word_slowdowns().groupby(["condition", "item"], as_index=False)[["slowdown"]].sum()


ALL = "all, pooled"
_POWER = 0.8


def smallest_detectable(cases: int, covariates: int = 0) -> float:
    """The true r whose 95% interval would exclude zero four times in five, by Fisher's z."""
    freedom = cases - 3 - covariates
    if freedom < 1:
        return np.nan
    return float(np.tanh((ndtri(0.975) + ndtri(_POWER)) / np.sqrt(freedom)))


def _ceiling(items: pd.DataFrame, error: str) -> float:
    """The r between the estimates and the items' true slowdowns.

    The estimates are posterior means, already shrunk towards their structure's. The true variance
    is therefore theirs plus the mean posterior variance.
    """
    seen = items.groupby("condition")["slowdown"].var().mean()
    return float(np.sqrt(seen / (seen + items[error].mean())))


def limits_table(words: pd.DataFrame, clusters: pd.DataFrame) -> pd.DataFrame:
    """From `word_slowdowns` and the items' clusters. The benchmark does not say how the errors of
    an item's three words go together, so the ceiling is given for both extremes."""
    by_item = words.assign(variance=words["error"] ** 2).groupby(["condition", "item"])
    items = by_item[["slowdown", "error", "variance"]].sum().reset_index()
    items = clusters[["condition", "item", "cluster"]].merge(items)
    items["joint_variance"] = items["error"] ** 2
    rows = []
    for name, own in [*items.groupby("condition", sort=False), (ALL, items)]:
        covariates, verbs = own["condition"].nunique() - 1, own["cluster"].nunique()
        rows.append(
            {
                "condition": name,
                "items": len(own),
                "verbs": verbs,
                "ceiling": _ceiling(own, "variance"),
                "ceiling_if_errors_agree": _ceiling(own, "joint_variance"),
                "detectable": smallest_detectable(len(own), covariates),
                "detectable_from_verbs": smallest_detectable(verbs, covariates),
            }
        )
    return pd.DataFrame(rows)


def with_people(predictors: pd.DataFrame) -> pd.DataFrame:
    """Each item's predictors, beside people's `slowdown`."""
    return predictors.merge(slowdowns())


def with_three_words(sap: pd.DataFrame) -> pd.DataFrame:
    """The prefixes, with the turning word and the next two as their one continuation."""
    words = zip(sap["sentence_full"].str.split(), sap["text"].str.split().str.len(), strict=True)
    return sap.assign(continuations=[(" " + " ".join(own[n : n + 3]),) for own, n in words])


def balance(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, nodes: pd.DataFrame
) -> pd.DataFrame:
    """Each item's `balance`: the share of the GP features that fire, minus the non-GP share."""
    shares = group_activity(lm, saes, items, nodes, ["reading"])
    lean = shares["share"].where(shares["reading"] == "GP", -shares["share"])
    table = shares.assign(balance=lean).groupby(KEYS, as_index=False)[["balance"]].sum()
    return items[KEYS].merge(table, how="left")
