"""Charts and tables that describe a clamping experiment."""

from collections.abc import Sequence

import altair as alt
import ipywidgets as widgets
import pandas as pd

from gardenpath.chapters.causal.method import copy_plans, label_plans
from gardenpath.circuits.attribution import NODE
from gardenpath.circuits.cards import feature_cards
from gardenpath.circuits.clamps import Clamper, clamp_prompts
from gardenpath.circuits.plans import at_strength
from gardenpath.data.contrasts import SYNTACTIC
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.runs.run import Run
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
        return alt.LayerChart(layer=[bars, rules], height=190)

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


def strongest_features(run: Run, lm: LanguageModel, searches: Sequence[Search]) -> pd.DataFrame:
    """Cards for the first set's circuits, or for their features that have the user's labels. An
    effect is a mean over the halves."""
    cards = []
    for condition in run.facts["conditions"]:
        own = [s for s in searches if s.fold.condition == condition and s.saes is searches[0].saes]
        nodes = pd.concat(found.circuit for found in own)
        if (labelled := nodes["label"].isin(run.facts.get("own_labels", []))).any():
            nodes = nodes[labelled]
        nodes = nodes.groupby(NODE, as_index=False).agg({"label": "first", "effect": "sum"})
        items = pd.concat(found.fold.held_out for found in own)
        nodes, tokens = nodes.assign(effect=nodes["effect"] / len(own)), run.scale.unseen_tokens
        drawn = feature_cards(lm, own[0].saes, items, nodes, tokens=tokens)
        cards.append(drawn.assign(condition=condition))
    return pd.concat(cards, ignore_index=True)


def copy_sizes(
    run: Run, searches: Sequence[Search], n_layers: int, items: pd.DataFrame
) -> pd.DataFrame:
    rows = [
        (found.fold.condition, name, len(plan))
        for found in searches
        for plans in (
            label_plans(run, found.circuit, items),
            copy_plans(found.circuit, n_layers, items),
        )
        for name, plan in plans.items()
    ]
    sizes = pd.DataFrame(rows, columns=["condition", "features", "size"])
    return sizes.groupby(["condition", "features"], sort=False, as_index=False).mean()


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
        first, second = (ending.strip() for ending in items["continuations"].iloc[sentence.index])
        result.value = f"p({first}) = {scores['p_gp']:.3f}, p({second}) = {scores['p_non_gp']:.3f}"

    for control in (sentence, strength):
        control.observe(update, "value")
    update()
    return widgets.VBox([sentence, strength, result])
