"""C12 and R20: do both readings' features fire at once, and by degrees?"""

import pandas as pd

from gardenpath.claims.parts import Part, bounded, missing, untestable, with_dictionaries
from gardenpath.claims.reversal import READINGS, weaker_reading_lives
from gardenpath.claims.wording import describe_shortfalls, named
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import correlation, mean, side_by_side


def feature_claims(groups: pd.DataFrame, conditions: list[str]) -> list[Part]:
    parts = []
    for condition in conditions:
        rows = groups[groups["condition"] == condition]
        for reading in READINGS:
            own = rows[(rows["reading"] == reading) & (rows["verb"] == "ambiguous")]
            text = f"{title(condition)}: share of {reading} features active > 0.5"
            part = bounded("C12", text, mean(own, "share"), low=0.5)
            parts += untestable([part], f"No {reading} feature was found.") if own.empty else [part]
        if rows["reading"].nunique() == 2:
            parts.append(weaker_reading_lives("C12", condition, rows, "share"))
    return parts


def _above_best_step(verbs: pd.DataFrame) -> pd.Series:
    """Whether each verb's bias is above the one cut that best explains its `share`."""

    def explained(cut: float) -> float:
        return verbs["share"].groupby(verbs["bias"] > cut).transform("mean").var()

    return verbs["bias"] > max(verbs["bias"].unique(), key=explained)


def gradation_claims(verbs: pd.DataFrame) -> list[Part]:
    """From a `bias` and a `share` for each verb, reading and set."""
    parts = []
    for (condition, reading), rows in verbs.groupby(["condition", "reading"], sort=False):
        name = f"{title(str(condition))}, {reading} features"
        side, bound = ("> 0", {"low": 0.0}) if reading == "GP" else ("< 0", {"high": 0.0})
        stepped = rows.assign(step=_above_best_step(rows))
        whole, rest = (correlation(stepped, "bias", "share", given) for given in (None, "step"))
        parts += [
            bounded("R20", f"{name}: r with the verb's bias {side}", whole, **bound),
            bounded("R20", f"{name}: the same beyond the best single step {side}", rest, **bound),
        ]
    return parts or [
        missing("R20", "r with the verb's bias", "This needs labelled NP/Z or NP/S features.")
    ]


def per_item(groups: pd.DataFrame) -> pd.DataFrame:
    """The share of each reading's features that fire, by item and verb, as a mean over the sets."""
    wide = [
        side_by_side(rows, "reading", "share").assign(verb=v) for v, rows in groups.groupby("verb")
    ]
    by_item = pd.concat(wide).dropna().groupby(["condition", "item", "verb"], sort=False)
    return by_item[READINGS].mean().reset_index()


def judge(run: Run, tables: Tables) -> list[Part]:
    parts = feature_claims(tables["items"], run.facts["conditions"])
    return with_dictionaries(run, parts + gradation_claims(tables["verbs"]))


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    if tables["items"]["reading"].nunique() < 2:
        lines = ["The circuits lack labelled features for one reading or both."]
        return lines + describe_shortfalls(parts)
    lines, ambiguous = [], per_item(tables["items"]).query("verb == 'ambiguous'")
    for condition, rows in ambiguous.groupby("condition", sort=False):
        both = (rows[READINGS].min(axis=1) > 0.25).sum()
        lines.append(
            f"{named(str(condition))}: {rows['GP'].mean():.0%} of GP and {rows['non-GP'].mean():.0%} of "
            f"non-GP features are active; {both} of {len(rows)} ambiguous prefixes have over a "
            "quarter of each."
        )
    return lines + describe_shortfalls(parts)
