# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["for-prefixes"]
# # Which features produce the preference?
#
# A **circuit** is the set of features, each at one word, that matter most to the model's choice
# between two readings. This chapter draws one for each structure, and asks how much of the
# model it explains (the paper's section 4.2).

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
word_boundary = "leading"
stimuli = "builtin"
dictionaries = "default"
corpus = "sampled"
features = 0
sites = "all"
treebank = "builtin"
labels = "default"
node_threshold = 0.1
repeats = 1
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
from gardenpath.runs.run import start_run

run = start_run("circuits", globals())

import gardenpath as gp
import pandas as pd
from gardenpath.chapters.circuits.charts import MOST_EDGES, diagram, drawable, graph
from gardenpath.chapters.circuits.rules import in_lowest_third, shape_claims, size_claims
from gardenpath.chapters.circuits.tables import (
    f_by_size,
    f_is_defined,
    faithfulness_table,
    m_by_size,
)
from gardenpath.circuits.attribution import ERROR
from gardenpath.circuits.edges import EDGE_THRESHOLD, find_edges
from gardenpath.circuits.faithfulness import SIZES, exact_effects, faithfulness
from gardenpath.circuits.word_detectors import with_word_detectors, word_detectors
from gardenpath.claims.dictionaries import with_dictionaries
from gardenpath.claims.wording import AUDIT, describe_shortfalls, empty_circuit, named
from gardenpath.data.contrasts import LEXICAL, SYNTACTIC
from gardenpath.data.folds import Fold, transfer
from gardenpath.data.roles import has_own_roles, roles_in_order, words_by_role
from gardenpath.display.estimates import lines, scatter
from gardenpath.display.frame import Page
from gardenpath.display.page import say, show_chart, show_table
from gardenpath.experiment.experiment import Experiment
from gardenpath.saes.corpus import sampled_rows

experiment = Experiment(run, always_search=True)
page = Page(experiment)

# %%
# A minimal pair counts twice: its prefix and its counterfactual, each with its right continuation.
items, threshold = gp.both_sides(experiment.all_items), run["node_threshold"]
folds = gp.swap_halves(items, run["seed"])
lm, steps = experiment.lm, run.scale.steps
by_condition = dict(list(items.groupby("condition", sort=False)))

# %% [markdown]
# ## Nodes
#
# For every feature at every word, we estimate what zeroing it would do to
# m = log p(GP) − log p(non-GP), by attribution patching with integrated gradients. A **negative
# effect is pro-GP**. Nodes whose mean effect passes `node_threshold` form the circuit. What a
# dictionary fails to rebuild is scored too, as an **error node**. Read nodes at a prompt's first
# token with care: models park attention there, and local dictionaries are not trained on it.


# %%
def circuit_of(each: Experiment, condition: str) -> pd.DataFrame:
    effects = gp.attribute(lm, each.saes, items, steps)
    found = gp.find_circuit(effects, by_condition[condition], threshold)
    return gp.labelled(found, each.labels)


circuits = {
    (each, name): circuit_of(each, name) for each in experiment.sets for name in by_condition
}
nodes = pd.concat(
    own.assign(condition=name, repeat=each.repeat) for (each, name), own in circuits.items()
)
drawn = {name: circuits[experiment, name] for name in by_condition}  # the first set's

# %% tags=["hide-input"]
counts = []
for (each, name), circuit in circuits.items():
    found = circuit[circuit["feature"] != ERROR]
    counts.append(
        {
            "condition": name,
            "set": each.repeat,
            "feature nodes": len(found),
            "distinct features": len(found.drop_duplicates(["site", "feature"])),
            "error nodes": len(circuit) - len(found),
            "lexical": found["label"].isin(LEXICAL).sum(),
            "syntactic": found["label"].isin(SYNTACTIC).sum(),
        }
    )
    if each.saes.source == "published":
        theirs = experiment.paper_nodes.loc[
            experiment.paper_nodes["condition"] == name, ["site", "role", "feature"]
        ]
        counts[-1]["also in the authors' files"] = len(found.merge(theirs.drop_duplicates()))
show_table(pd.DataFrame(counts), "Circuit sizes. The other features have no clear label.")
if experiment.own_examples:
    show_table(experiment.contrast_labels.audit, AUDIT, 2)
plain = [] if has_own_roles(items) else [experiment.load_items("builtin")]
examples, order = pd.concat([*plain, items]).groupby("condition").head(1), roles_in_order(items)
for name, circuit in drawn.items():
    if drawable(circuit).empty:
        say(f"The {named(name)} circuit has no labelled feature to draw.")
        continue
    example = examples[examples["condition"] == name].iloc[0]
    show_chart(
        diagram(circuit, name, words_by_role(example["text"], example["roles"]), order),
        f"The paper's Figure 3 for {named(name)}, drawn from the first set: the three strongest labels "
        "at each role and layer. Darker boxes have larger summed effects; hover for the evidence.",
    )

# %% [markdown]
# A feature cannot be labelled as detecting a word that the treebank lacks. So we also apply the
# word detector's rule to the model's own text, and judge C5 a second time with those labels (**R21**).

# %%
text = sampled_rows(lm, run.scale.corpus_tokens, "unseen")
low = [site for site in experiment.saes.sites if in_lowest_third(site, lm.n_layers)]
detectors = experiment.over_sets(lambda each: word_detectors(lm, each.saes, text, low))
nodes = with_word_detectors(nodes, detectors)

# %% tags=["hide-input"]
early = nodes[nodes["site"].isin(low) & (nodes["feature"] != ERROR)]
shares = early[["label", "wider_label"]].isin(LEXICAL).groupby(early["site"]).mean()
shares = shares.set_axis(["from the treebank", "with the model's own text"], axis=1)
show_table(
    shares.reindex(low).dropna().reset_index(),
    "The share of circuit features in the lowest layers that are word detectors.",
    2,
)

# %% [markdown]
# ## Edges
#
# An edge measures how much of one node's effect passes directly through a later one. The nodes
# are fixed first, and the weights are then averaged over all prefixes. We draw the first set's.

# %%
edges = {
    condition: find_edges(lm, experiment.saes, own, drawn[condition], steps)
    for condition, own in by_condition.items()
}

# %% tags=["hide-input"]
for name, circuit in drawn.items():
    if len(circuit):
        show_chart(
            graph(circuit, edges[name], name, threshold, order),
            f"The {named(name)} graph, with up to {MOST_EDGES:,} of its {len(edges[name]):,} edges "
            f"above {EDGE_THRESHOLD}. Larger nodes have larger effects, and an edge has the colour of "
            "the reading that it favours. Drag the slider to see more or fewer nodes.",
        )

# %% [markdown]
# ## Are the estimates right?
#
# Attribution only estimates. Here we really zero each of the strongest features, one at a time.

# %%
exact = pd.concat(
    exact_effects(lm, each.saes, by_condition[name], own).assign(condition=name, repeat=each.repeat)
    for (each, name), own in circuits.items()
)

# %% tags=["hide-input"]
exact = exact.rename(columns={"effect": "estimated_effect", "exact": "exact_effect"})
correlation = exact["estimated_effect"].corr(exact["exact_effect"])
if len(exact) > 2:
    show_chart(
        scatter(
            exact.assign(role=exact["role"].str.replace("_", " ")),
            "estimated_effect",
            "exact_effect",
            "role",
            ["site", "feature", "label"],
            diagonal=True,
        ),
        f"Estimated against exact change in m (r = {correlation:.2f}). Each point is a feature, "
        "coloured by its word. A perfect estimate would lie on the dashed line.",
    )

# %% [markdown]
# ## How much does a circuit explain?
#
# Keep some nodes, replace the rest by zero or by their mean, and compute
# **F** = (m(kept) − m(nothing)) / (m(model) − m(nothing)). A **faithful** circuit has F near 1. A
# **complete** one leaves its complement near 0. Nodes are ranked on one half of the items and
# tested on the other. As in the paper, the lowest layers stay intact. The items share one
# template, so a node's mean already holds most of what it says about the structure.


# %%
def explained(each: Experiment, tests: list[Fold], sizes: tuple[int, ...]) -> pd.DataFrame:
    effects = gp.attribute(lm, each.saes, items, steps)
    return pd.concat(
        faithfulness(lm, each.saes, effects, fold, threshold, sizes, run["seed"]) for fold in tests
    )


curves = experiment.over_sets(lambda each: explained(each, folds, SIZES))
if experiment.second_set:
    others = transfer(items, experiment.load_items(experiment.second_set), experiment.second_set)
    second = experiment.over_sets(lambda each: explained(each, others, ()))

# %% tags=["hide-input"]
for ablation, rows in curves.groupby("ablation", sort=False):
    where = f"under {ablation} ablation on held-out items, with 95% intervals"
    if f_is_defined(rows):
        show_chart(
            lines(
                f_by_size(rows), "size", "kept", "faithfulness (F)", x_type="log", y_domain=(-1, 2)
            ),
            f"F (ratio of means) {where}: for the top nodes, their complement and as many random "
            "active nodes. A good circuit reaches 1 with few nodes. Values beyond the axis are cut off.",
        )
    else:
        show_chart(
            lines(m_by_size(rows), "size", "kept", "m (nats)", x_type="log"),
            f"m itself {where}. A good circuit meets the whole model's line with few nodes. F is "
            "undefined here: in at least one structure, replacing every node does not reliably "
            "change m, so its denominator may be zero.",
        )
table = faithfulness_table(curves)
show_table(
    table,
    "The circuits at the threshold. Under zero ablation, the paper reports the mean of ratios, and "
    "this page's finding the steadier ratio of means.",
    2,
)
tables = {"nodes": nodes.drop(columns="high"), "exact": exact, "faithfulness": curves}
tables["edges"] = pd.concat(own.assign(condition=name, repeat=0) for name, own in edges.items())
if experiment.second_set:
    tables["second_set"] = second
    show_table(
        faithfulness_table(tables["second_set"]),
        f"The same on the `{experiment.second_set}` items, a second held-out set.",
        2,
    )

# %% [markdown] tags=["for-prefixes"]
# ## Verdicts

# %% tags=["for-prefixes"]
claims = []
if "prefixes" in run.design:  # the claims are about garden paths
    claims = size_claims(nodes, curves, lm.name, run["dictionaries"] == "published", threshold)
    claims = with_dictionaries(experiment, claims + shape_claims(nodes, lm.n_layers))

# %% tags=["hide-input"]
zeroed = table[table["ablation"] == "zero"].set_index("condition")["F, ratio of means"]
typical = pd.DataFrame(counts).groupby("condition", sort=False, as_index=False).mean()
summary = [
    f"The {named(row['condition'])} circuit has {row['feature nodes']:.0f} feature nodes, of which "
    f"{row['syntactic']:.0f} are syntactic. Its faithfulness is {zeroed[row['condition']]}."
    if row["feature nodes"]
    else empty_circuit(row["condition"], "node_threshold")
    for row in typical.to_dict("records")
]
summary.append("A faithfulness of 1 would explain the whole preference on held-out items.")
if len(exact) > 2:
    summary.append(
        f"Estimated and exact effects of the top nodes correlate at r = {correlation:.2f}."
    )
page.finish(summary + describe_shortfalls(claims), claims, **tables)

# %% [markdown]
# ## Try it
#
# - Raise `node_threshold` to 0.3. Does a smaller circuit get less faithful?
# - In `edges.csv`, find what feeds the strongest subject detector at the noun.

# %% tags=["live"]
from gardenpath.explorer.small import node_browser

node_browser(drawn)
