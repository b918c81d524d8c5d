"""Each step's charts and tables, with their captions."""

from collections.abc import Sequence

import pandas as pd

from gardenpath.chapters.behavior.claims import ACCURACY, ALPHA, unit_of
from gardenpath.claims.wording import listed, literal, named
from gardenpath.data.contrasts import title
from gardenpath.data.pairs import levels_of
from gardenpath.runs.own_columns import without_own
from gardenpath.runs.run import Run
from gardenpath.show.charts import DELTA_P, VERBS, dots, intervals, lines
from gardenpath.show.page import chart, say, table
from gardenpath.stats.effects import cell_name
from gardenpath.stats.intervals import Estimate, summarize

_MOST_DRAWN = 24  # conditions, regions or terms: more cannot be read, and take gigabytes to draw
_OWN_VERSIONS = {"gp": "allows GP only", "ambiguous": "allows both", "post": "allows non-GP only"}
_WHICH = {
    "items": "after each version of the prefix",
    "second_set": "on a second set of items",
    "more_verbs": "with further model-written verbs",
}
_COST = "extra surprisal (bits)"
_MARKS = "Small dots are items; large ones are means with 95% intervals."


def _drawn(rows: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The rows that a chart has room for."""
    for column in columns:
        if len(names := rows[column].unique()) > _MOST_DRAWN:
            say(f"This shows the first {_MOST_DRAWN} of {len(names):,} {column}s.")
            rows = rows[rows[column].isin(names[:_MOST_DRAWN])]
    return rows


def _by_factors(rows: pd.DataFrame, levels: pd.DataFrame, panel: str) -> pd.DataFrame:
    """The last factor's level as `level`, and the others' setting as `panel`."""
    *others, last = levels.columns
    return rows.assign(
        level=[cell_name([last], [level]) for level in levels[last]],
        panel=[cell_name(others, cell) or panel for cell in levels[others].to_numpy()],
    )


def show_pairs(scores: pd.DataFrame, prefixes: pd.DataFrame) -> None:
    good, bad = (
        f"“{own[0]}”" if len(own := prefixes[name].unique()) == 1 else name
        for name in ("good", "bad")
    )
    caption = "The log odds of the good continuation, which is the likelier right of the line."
    if len((levels := levels_of(prefixes)).columns):
        scores = _by_factors(scores, levels, "All items")[scores["version"] == "prefix"]
    elif scores["version"].nunique() > 1:
        scores = scores.assign(level=scores["version"], panel=scores["condition"])
    else:
        scores = scores.assign(level=scores["condition"], panel="All items")
    scores = _drawn(scores, "panel", "level")
    axis = f"m = log p({good}) − log p({bad}), in nats"
    chart(dots(scores, "m", "level", axis, "panel", scores), f"{caption} {_MARKS}", "items")


def show_choices(run: Run, name: str, scores: pd.DataFrame) -> None:
    scores = _drawn(scores, "condition")
    scores = scores.assign(verb=scores["verb"].map(_OWN_VERSIONS if run.has_own_stimuli else VERBS))
    chart(
        dots(scores, "delta_p", "verb", DELTA_P, points=scores),
        f"Δp {_WHICH[name]}. Right of the line, the GP continuation is the likelier. {_MARKS}",
        name,
        "The paper's Figure 2." * (name == "items"),
    )
    if name != "items":
        return
    means = scores.groupby(["condition", "verb"], sort=False)[
        ["p_gp", "p_non_gp", "delta_p"]
    ].mean()
    means = means.loc[scores["condition"].unique()].reset_index()
    headings = {"verb": "version"} if run.has_own_stimuli else {}
    table(means.rename(columns=headings), "Mean probabilities.", 4)


def show_regions(regions: pd.DataFrame, levels: pd.DataFrame) -> None:
    """From `labelled_regions`, and the sentences' levels."""
    shown = regions.assign(level=regions["condition"], panel="Surprisal by region")
    rows = "conditions"
    if len(levels):
        shown = _by_factors(regions, levels.iloc[regions["sentence_index"]], "Surprisal by region")
        rows = f"the levels of {literal(listed(levels.columns))}"
    shown = _drawn(shown.dropna(subset="surprisal"), "condition", "region")
    if shown["region"].nunique() > 1:
        means = summarize(shown, "surprisal", ["region", "panel", "level"])
        chart(
            lines(means, "region", "level", "surprisal (bits)", "panel", "ordinal"),
            "Mean surprisal in each region, with 95% intervals over items.",
            "regions",
        )
    if len(shown):
        shown = shown[["condition", "cluster", "surprisal"]].assign(
            panel="region " + shown["region"]
        )
        chart(
            dots(shown, "surprisal", "condition", "surprisal (bits)", "panel", shown),
            f"Surprisal, region by region. The rows are {rows}. {_MARKS}",
            "regions",
        )


def _estimates(rows: pd.DataFrame, columns: Sequence[str], spec: str) -> list[str]:
    return [f"{Estimate(*numbers):{spec}}" for numbers in rows[list(columns)].to_numpy()]


def show_cells(run: Run, cells: pd.DataFrame) -> None:
    shown = _drawn(without_own(cells, run.facts["own_columns"]["cells"]), "cell")
    shown = shown.assign(mean=_estimates(shown, Estimate._fields, ".2f"))
    if "accuracy" in shown:
        shown = shown.assign(accuracy=_estimates(shown, ACCURACY, ".0%"))
        table(
            shown[["cell", "items", "mean", "accuracy"]],
            "Each cell's mean m, in nats, and the share of its items in which the right "
            "continuation is the likelier, with 95% intervals.",
        )
    elif len(shown):
        shown = _drawn(shown, "region")
        wide = shown.assign(region="region " + shown["region"]).pivot_table(
            "mean", "cell", "region", "first", sort=False
        )
        table(wide.reset_index(), "Each cell's mean surprisal, in bits, with 95% intervals.")


def show_effects(run: Run, effects: pd.DataFrame) -> None:
    """The terms or, if the table says what setting each is `at`, the simple effects."""
    what = "simple effect" if "at" in effects else "term"
    names = effects["term"] + " at " + effects["at"] if "at" in effects else effects["term"]
    shown = _drawn(
        effects.assign(term=names).dropna(subset="value"), *effects.filter(["term", "region"])
    )
    if shown.empty:
        return
    test = (shown["p_holm"] < ALPHA).map({True: f"adjusted p < {ALPHA}", False: "not reliable"})
    if "region" in shown:
        axis, rows = (
            "effect on surprisal (bits)",
            {"row": "region " + shown["region"], "panel": shown["term"]},
        )
    else:
        axis, rows = "effect on m (nats)", {"row": shown["term"], "panel": f"{what.capitalize()}s"}
    chart(
        intervals(shown.assign(**rows, test=test), "row", axis, "test", panel="panel"),
        f"Each {what}, with its 95% interval over items. It is reliable if p < {ALPHA} after "
        "Holm's adjustment for all of them. The intervals are not adjusted.",
        "simple_effects" if "at" in effects else "effects",
    )
    p_values = {name: shown[name].map("{:.2g}".format, "ignore") for name in ("p", "p_holm")}
    listing = shown.assign(effect=_estimates(shown, Estimate._fields, "+.2f"), **p_values)
    table(
        listing.filter(["region", "term", "effect", "items", "p", "p_holm"]).rename(
            columns={"p_holm": "adjusted p"}
        ),
        f"The same, in {unit_of(run)}.",
    )


def show_predictions(predictions: pd.DataFrame) -> None:
    counts = predictions.groupby(["prediction", "formula"])["holds"].agg(holds="sum", items="count")
    table(counts.reset_index(), "For how many items each prediction holds.")


def show_costs(costs: pd.DataFrame) -> None:
    shown = _drawn(costs, "condition")
    shown = shown.assign(structure=shown["condition"].map(title), panel="Ambiguous minus control")
    chart(
        dots(shown, "cost", "structure", _COST, "panel", shown),
        "Surprisal at the disambiguating word, minus that in the control. "
        f"Small dots are the {len(shown):,} items that have full sentences; large ones are means "
        "with 95% intervals.",
        "surprisal",
    )


def show_start_tokens(costs: pd.DataFrame) -> None:
    means = summarize(_drawn(costs, "condition"), "cost", ["condition", "start_token"])
    chart(
        intervals(means, "start_token", _COST),
        "The same cost under each way of starting the text (`start_token`), with 95% intervals.",
        "start_tokens",
    )
    spans = means.groupby("condition", sort=False)["value"].agg(["min", "max"])
    condition = (spans["max"] - spans["min"]).idxmax()
    own = means.loc[means["condition"] == condition, ["start_token", "value"]].to_numpy()
    values = listed(f"{value:.2f} bits under `{name}`".replace("-", "−") for name, value in own)
    if len(own) > 1:
        say(f"The convention matters most for {named(str(condition))}: {values}.")
