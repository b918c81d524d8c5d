"""Each step's charts and tables, with their captions."""

import pandas as pd

from gardenpath.chapters.behavior.claims import ALPHA
from gardenpath.claims.wording import listed, named
from gardenpath.data.contrasts import title
from gardenpath.show.charts import DELTA_P, VERBS, dots, intervals, lines
from gardenpath.show.page import chart, say, table
from gardenpath.stats.intervals import summarize

_MOST_DRAWN = 24  # conditions, regions or terms: more cannot be read, and take gigabytes to draw
_COST = "extra surprisal (bits)"
_MARKS = "Small dots are items; large ones are means with 95% intervals."


def _drawn(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The rows that a chart has room for."""
    for column in columns:
        if len(names := rows[column].unique()) > _MOST_DRAWN:
            say(f"This shows the first {_MOST_DRAWN} of {len(names):,} {column}s.")
            rows = rows[rows[column].isin(names[:_MOST_DRAWN])]
    return rows


def show_choices(name: str, scores: pd.DataFrame) -> None:
    scores = _drawn(scores, "condition")
    if "correct" in scores:
        chart(
            dots(scores, "m", "version", "m = log p(good) − log p(bad), in nats", points=scores),
            "A model that knows the contrast has its prefixes right of the line and their "
            f"counterfactuals left of it. {_MARKS}",
        )
        return
    scores = scores.assign(verb=scores["verb"].map(VERBS))
    about = "The paper's Figure 2" if name == "items" else "The same on a second set of items"
    chart(
        dots(scores, "delta_p", "verb", DELTA_P, points=scores),
        f"{about}. {_MARKS} Right of the line, the model prefers the garden path.",
    )
    means = scores.groupby(["condition", "verb"], sort=False)[
        ["p_gp", "p_non_gp", "delta_p"]
    ].mean()
    table(means.loc[scores["condition"].unique()].reset_index(), "Mean probabilities.", 4)


def show_regions(regions: pd.DataFrame) -> None:
    """From `labelled_regions`."""
    shown = _drawn(regions.dropna(subset="surprisal"), "condition", "region")
    caption = "Surprisal by region and condition, with 95% intervals over items."
    if shown["region"].nunique() > 1:
        means = summarize(shown, "surprisal", ["region", "condition"])
        means = means.assign(panel="Surprisal by region")
        chart(lines(means, "region", "condition", "surprisal (bits)", "panel", "ordinal"), caption)
    if len(shown):
        shown = shown[["condition", "cluster", "surprisal"]].assign(
            panel="region " + shown["region"]
        )
        chart(
            dots(shown, "surprisal", "condition", "surprisal (bits)", "panel", shown),
            f"{caption} Small dots are sentences.",
        )


def show_effects(effects: pd.DataFrame) -> None:
    shown = _drawn(effects.dropna(subset="value"), "term", "region")
    if shown.empty:
        return
    reliable = f"adjusted p < {ALPHA}"
    by_region = shown.assign(
        region="region " + shown["region"],
        test=(shown["p_holm"] < ALPHA).map({True: reliable, False: "not reliable"}),
    )
    chart(
        intervals(by_region, "region", "effect (bits)", "test", panel="term"),
        f"Each term in each region. It is reliable if p < {ALPHA} after Holm's adjustment for all "
        "terms and regions. The 95% intervals over items are not adjusted.",
    )
    p_values = {name: shown[name].map("{:.2g}".format, "ignore") for name in ("p", "p_holm")}
    table(shown.assign(**p_values), "The same, in bits.", 2)


def show_predictions(predictions: pd.DataFrame) -> None:
    counts = predictions.groupby(["prediction", "formula"])["holds"].agg(holds="sum", items="count")
    table(counts.reset_index(), "For how many items each prediction holds.")


def show_costs(costs: pd.DataFrame) -> None:
    shown = _drawn(costs, "condition")
    shown = shown.assign(structure=shown["condition"].map(title), panel="Ambiguous minus control")
    chart(
        dots(shown, "cost", "structure", _COST, "panel", shown),
        "Right of the line, the disambiguating word surprises the model more than in the control. "
        f"Small dots are the {len(shown):,} items that have full sentences; large ones are means "
        "with 95% intervals.",
    )


def show_start_tokens(costs: pd.DataFrame) -> None:
    means = summarize(_drawn(costs, "condition"), "cost", ["condition", "start_token"])
    chart(
        intervals(means, "start_token", _COST),
        "The cost of the garden path under each convention, with 95% intervals. If the start does "
        "not matter, a panel's dots line up.",
    )
    spans = means.groupby("condition", sort=False)["value"].agg(["min", "max"])
    condition = (spans["max"] - spans["min"]).idxmax()
    own = means.loc[means["condition"] == condition, ["start_token", "value"]].to_numpy()
    values = listed(f"{value:.2f} bits under `{name}`".replace("-", "−") for name, value in own)
    if len(own) > 1:
        say(f"The convention matters most for {named(str(condition))}: {values}.")
