"""Charts of the features on one typed sentence."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from gardenpath.data import contrasts
from gardenpath.data.label_table import feature_names
from gardenpath.show.theme import GP, GREY, NON_GP, colors
from gardenpath.sites import layer_of

# Warm for the garden path's labels and cool for the other reading's.
LABEL_COLORS = {
    contrasts.OBJECT: GP,
    contrasts.CLAUSE_END: "#E69F00",
    contrasts.SUBJECT: NON_GP,
    contrasts.CP_VERB: "#56B4E9",
    contrasts.IN_CLAUSE: "#CC79A7",
    contrasts.WORD: "#009E73",
}
_PER_CELL = 6


def _numbered(words: Mapping[str, str]) -> dict[str, str]:
    return {role: f"{n} {word[:14]}" for n, (role, word) in enumerate(words.items(), 1)}


def firing_chart(active: pd.DataFrame, words: Mapping[str, str]) -> alt.Chart:
    """The most active labelled features at each word and layer."""
    table = active[active["label"] != contrasts.UNCLEAR].sort_values("activation", ascending=False)
    table = table.assign(
        word=table["role"].map(_numbered(words)),
        layer=table["site"].map(layer_of),
        name=feature_names(table),
    )
    table["rank"] = table.groupby(["word", "layer"]).cumcount()
    table = table.loc[
        table["rank"] < _PER_CELL, ["word", "layer", "rank", "name", "label", "activation"]
    ]
    labels = list(dict.fromkeys([*LABEL_COLORS, *table["label"]]))
    scale = alt.Scale(domain=labels, range=[LABEL_COLORS.get(label, GREY) for label in labels])
    axis = alt.Axis(labelAngle=0, orient="top")
    return (
        alt.Chart(table.round(2), width=84 * len(words), height=alt.Step(20))
        .mark_circle(size=110, opacity=0.9)
        .encode(
            alt.X(
                "word:N",
                scale=alt.Scale(domain=list(_numbered(words).values())),
                title=None,
                axis=axis,
            ),
            alt.Y("layer:O", sort="descending"),
            alt.Color(
                "label:N", scale=scale, title=None, legend=alt.Legend(orient="bottom", columns=3)
            ),
            xOffset="rank:O",
            tooltip=["name:N", "label:N", "activation:Q"],
        )
    )


def attribution_chart(effects: pd.DataFrame, words: Mapping[str, str]) -> alt.Chart:
    name = feature_names(effects)
    table = pd.DataFrame(
        {
            "feature": name
            + " on "
            + effects["role"].map(_numbered(words))
            + ": "
            + effects["label"],
            "effect": effects["effect"].round(3),
            "favours": (effects["effect"] < 0).map({True: "GP", False: "non-GP"}),
        }
    )
    legend = alt.Legend(
        labelExpr="datum.value == 'GP' ? 'favours the first' : 'favours the second'"
    )
    return (
        alt.Chart(table, width=260)
        .mark_bar()
        .encode(
            alt.X("effect:Q", title="change in log odds if zeroed"),
            alt.Y("feature:N", sort=None, title=None, axis=alt.Axis(labelLimit=320)),
            alt.Color("favours:N", scale=colors(["GP", "non-GP"]), title=None, legend=legend),
            tooltip=["feature:N", "effect:Q"],
        )
    )
