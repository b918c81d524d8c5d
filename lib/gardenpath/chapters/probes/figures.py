"""The two competing parses of the book's NP/Z example, and the chart of shared features."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from gardenpath.data.treebank import Sentence
from gardenpath.probes.probe import oracle
from gardenpath.show.charts import lines
from gardenpath.show.theme import colors
from gardenpath.sites import site_order

EXAMPLE = "While the ranger hunted the deer"
_WORDS = [*EXAMPLE.split(), "(a later verb)"]
_SHARED = [(3, 0), (2, 1), (3, 2), (5, 4), (6, 3)]  # head and dependant, as word positions
_DECIDING = {"GP": (3, 5), "non-GP": (6, 5)}


def two_parses(probabilities: dict[str, float]) -> alt.VConcatChart:
    charts = []
    for reading, deciding in _DECIDING.items():
        angle = np.linspace(0, np.pi, 30)
        arcs = pd.concat(
            pd.DataFrame(
                {
                    "x": head + (dependant - head) * (1 - np.cos(angle)) / 2,
                    "y": np.sin(angle) * abs(head - dependant),
                    "arc": f"{head} {dependant}",
                    "step": range(len(angle)),
                    "reading": reading if (head, dependant) == deciding else "neither",
                }
            )
            for head, dependant in [*_SHARED, deciding]
        )
        x, y = alt.X("x:Q", axis=None), alt.Y("y:Q", axis=None)
        color = alt.Color("reading:N", scale=colors([*_DECIDING, "neither"]), legend=None)
        base = alt.Chart(arcs.round(3)).encode(x, y, color)
        curves = base.mark_line().encode(detail="arc", order="step")
        tips = base.transform_filter(alt.datum.step == len(angle) - 1)
        words = alt.Chart(pd.DataFrame({"x": range(len(_WORDS)), "y": 0, "word": _WORDS}))
        layers = [
            curves,
            tips.mark_point(shape="triangle-down", filled=True, size=70, opacity=1),
            words.mark_text(dy=16, fontSize=13).encode(x, y, text="word"),
        ]
        heading = f"{reading} parse: probability {probabilities[reading]:.2f}"
        charts.append(alt.LayerChart(layer=layers, width=520, height=70, title=heading))
    return alt.vconcat(*charts)


def with_crossing_arcs(sentences: Sequence[Sentence]) -> int:
    """How many sentences no sequence of the parser's actions can build."""
    return sum(oracle(sentence.heads) is None for sentence in sentences)


def recall_chart(recall: pd.DataFrame) -> alt.ConcatChart:
    chance = recall.assign(method="chance", recall=recall["chance"])
    chance = chance.drop_duplicates(["condition", "site", "repeat"])
    groups = pd.concat([recall, chance]).groupby(["condition", "method", "site"], sort=False)
    shown = groups["recall"].agg(value="mean", sets=list).reset_index()
    shown = shown.sort_values("site", key=lambda names: names.map(site_order), kind="stable")
    axis = "recall among reachable features"
    return lines(shown, "site", "method", axis, x_type="ordinal", y_domain=(0, 1))
