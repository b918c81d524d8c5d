"""Charts and tables that describe a clamping experiment."""

from collections.abc import Sequence

import altair as alt
import ipywidgets as widgets
import pandas as pd

from gardenpath.circuits.clamps import Clamper, clamp_prompts
from gardenpath.circuits.plans import at_strength
from gardenpath.data.contrasts import SYNTACTIC
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.saes.store import Dictionaries
from gardenpath.searching import Search, pooled
from gardenpath.show.charts import INTERVENTIONS, intervals, lines, panels
from gardenpath.show.theme import colors
from gardenpath.sites import layer_of
from gardenpath.stats.intervals import summarize

_READINGS = {"p_gp": "p(GP)", "p_non_gp": "p(non-GP)"}


def _by_reading(scores: pd.DataFrame, by: str) -> pd.DataFrame:
    return pd.concat(
        summarize(scores, column, ["condition", by]).assign(reading=name)
        for column, name in _READINGS.items()
    )


def probabilities_chart(scores: pd.DataFrame) -> alt.ConcatChart:
    def draw(rows: pd.DataFrame, first: bool) -> alt.LayerChart:
        y = alt.Y("intervention:N", sort=INTERVENTIONS, title=None, axis=alt.Axis(labels=first))
        base = alt.Chart(rows.round(5)).encode(y, yOffset="reading:N")
        color = alt.Color("reading:N", scale=colors(_READINGS.values()), title=None)
        tooltip = ["intervention", "reading", "value"]
        bars = base.mark_bar().encode(alt.X("value:Q", title="probability"), color, tooltip=tooltip)
        rules = base.mark_rule().encode(x="low:Q", x2="high")
        return alt.LayerChart(layer=[bars, rules], height=165)

    return panels(
        _by_reading(scores[scores["intervention"].isin(INTERVENTIONS)], "intervention"),
        "condition",
        draw,
    )


def strength_chart(doses: pd.DataFrame) -> alt.ConcatChart:
    return lines(_by_reading(doses, "strength"), "strength", "reading", "probability")


def interchange_chart(copied: pd.DataFrame) -> alt.ConcatChart:
    shares = summarize(copied, "moved", ["condition", "features"], over="gap")
    return intervals(shares, "features", "share of the gap carried")


def group_sizes(found: Search) -> pd.DataFrame:
    """A row for every rule, including those that found nothing."""
    rules = [rule.name for rule in found.contrast.rules]
    rules = rules or ["no rule applies, or no label tells the versions apart"]
    sizes = [int((found.clamps["group"] == rule).sum()) for rule in rules]
    return pd.DataFrame({"condition": found.fold.condition, "rule": rules, "features": sizes})


def clamped_features(found: Search) -> pd.DataFrame:
    columns = ["site", "feature", "role", "effect", "label", "value", "group", "evidence"]
    table = found.clamps.assign(condition=found.fold.condition, half=found.fold.name)
    return table[["condition", "half", *columns]]


def label_depths(searches: Sequence[Search], n_layers: int) -> pd.DataFrame:
    """Per set and layer, the circuits' `features` and how many have a `syntactic` label. `depth`
    runs from 0 at the embedding to 1 at the last layer."""
    nodes = pooled(lambda found: found.circuit, searches).query("label != 'error'")
    nodes = nodes.assign(
        layer=nodes["site"].map(layer_of).astype(int), yes=nodes["label"].isin(SYNTACTIC)
    )
    layers = nodes.groupby(["repeat", "layer"], as_index=False)["yes"]
    table = layers.agg(features="size", syntactic="sum")
    return table.assign(depth=(table["layer"] + 1) / n_layers)


def intervention_means(scores: pd.DataFrame) -> pd.DataFrame:
    groups = scores.groupby(["condition", "intervention"], sort=False)
    return groups[["p_gp", "p_non_gp", "delta_p", "disturbance"]].mean().reset_index()


def strength_slider(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, clamps: pd.DataFrame
) -> widgets.VBox:
    prompts = encode(lm.vocabulary, items)
    sentence = widgets.Dropdown(options=list(zip(items["text"], prompts, strict=True)))
    strength = widgets.FloatSlider(1, min=0, max=2, description="Strength", continuous_update=False)
    result = widgets.Label()

    def update(_: object = None) -> None:
        clamper = Clamper(saes, [at_strength(clamps, strength.value)])
        scores = clamp_prompts(lm, [sentence.value], clamper).iloc[0]
        result.value = f"p(GP) = {scores['p_gp']:.3f}, p(non-GP) = {scores['p_non_gp']:.3f}"

    for control in (sentence, strength):
        control.observe(update, "value")
    update()
    return widgets.VBox([sentence, strength, result])
