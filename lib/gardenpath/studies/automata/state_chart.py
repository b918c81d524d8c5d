"""A network's hidden vectors, coloured by the true automaton's states."""

import altair as alt
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from gardenpath.show.theme import PALETTE
from gardenpath.studies.automata.machines import state_after
from gardenpath.studies.automata.trials import Trial


def hidden_states(trials: list[Trial]) -> alt.ConcatChart:
    """The commonest prefixes' vectors on their first two principal components."""
    charts = []
    for trial in trials:
        tree, dfa = trial.tree, trial.language.dfa
        nodes = np.argsort(-tree.visits, kind="stable")[:250]
        x, y = PCA(2, svd_solver="full").fit_transform(tree.vectors[nodes]).astype(float).round(2).T
        prefixes = [tree.prefixes[node] for node in nodes]
        states = [str(state_after(dfa, p)).replace("None", "dead") for p in prefixes]
        table = pd.DataFrame(
            {
                "x": x,
                "y": y,
                "prefix": prefixes,
                "state": states,
                "cluster": trial.chosen.labels[nodes],
            }
        )
        title = f"{trial.model} on {trial.language.name[:20]}"
        chart = (
            alt.Chart(table, title=title, width=150, height=150)
            .mark_point(size=30, opacity=0.8)
            .encode(
                alt.X("x:Q", title="component 1"),
                alt.Y("y:Q", title="component 2"),
                alt.Color("state:N", title="true state", scale=alt.Scale(range=list(PALETTE))),
                alt.Shape(
                    "state:N",
                    title="true state",
                    scale=alt.Scale(range=["circle", "square", "triangle", "diamond", "cross"]),
                ),
                tooltip=["prefix", "state", "cluster"],
            )
        )
        charts.append(chart)
    return alt.concat(*charts, columns=3)
