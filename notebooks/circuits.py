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
factors = "none"
counterfactual = "auto"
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
import gardenpath as gp

run = gp.start_run("circuits", globals())

import pandas as pd
from gardenpath.chapters.circuits import claims, figures

page = gp.show.Page(run)

# %%
stimulus_items = gp.inputs.items(run, with_mvrr=True)
# A minimal pair counts twice: its prefix and its counterfactual, each with its right continuation.
items, threshold = gp.both_sides(stimulus_items), run["node_threshold"]
folds = gp.swap_halves(items, run["seed"])
lm, steps = gp.inputs.model(run, stimulus_items), run.scale.steps
sets = gp.inputs.dictionaries(run, lm)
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
effects = {saes: gp.attribute(lm, saes, items, steps) for saes in sets}
circuits = {}
for saes in sets:
    known = gp.inputs.labels(run, lm, saes)
    for name, own in by_condition.items():
        circuits[saes, name] = gp.labelled(gp.find_circuit(effects[saes], own, threshold), known)
nodes = pd.concat(
    own.assign(condition=name, repeat=saes.repeat) for (saes, name), own in circuits.items()
)
drawn = {name: circuits[sets[0], name] for name in by_condition}

# %% tags=["hide-input"]
authors = gp.inputs.authors_nodes(run) if run["dictionaries"] == "published" else None
counts = pd.DataFrame(
    {"condition": name, "set": saes.repeat} | figures.circuit_sizes(circuit, name, authors)
    for (saes, name), circuit in circuits.items()
)
gp.show.table(counts, "Circuit sizes. The other features have no clear label.")
if gp.inputs.has_examples(run):
    gp.show.label_audit(gp.label_by_contrast(lm, sets[0], run["labels"], run["seed"]).audit)
for name, circuit in drawn.items():
    if figures.drawable(circuit).empty:
        gp.show.say(f"The {gp.show.named(name)} circuit has no labelled feature to draw.")
        continue
    gp.show.chart(
        figures.diagram(circuit, name, items),
        f"The paper's Figure 3 for {gp.show.named(name)}, drawn from the first set: the three strongest labels "
        "at each role and layer. Darker boxes have larger summed effects; hover for the evidence.",
    )

# %% [markdown]
# A feature cannot be labelled as detecting a word that the treebank lacks. So we also apply the
# word detector's rule to the model's own text, and judge C5 a second time with those labels (**R21**).

# %%
text = gp.sampled_rows(lm, run.scale.corpus_tokens, "unseen")
low = [site for site in sets[0].sites if claims.in_lowest_third(site, lm.n_layers)]
detectors = gp.over_sets(lambda saes: gp.word_detectors(lm, saes, text, low), sets)
nodes = gp.with_word_detectors(nodes, detectors)

# %% tags=["hide-input"]
gp.show.table(
    figures.word_detector_shares(nodes, low),
    "The share of circuit features in the lowest layers that are word detectors.",
    2,
)

# %% [markdown]
# ## Edges
#
# An edge measures how much of one node's effect passes directly through a later one. The nodes
# are fixed first, and the weights are then averaged over all prefixes. We draw the first set's.

# %%
least_weight = 0.001
edges = {
    condition: gp.find_edges(lm, sets[0], own, drawn[condition], steps, least_weight)
    for condition, own in by_condition.items()
}

# %% tags=["hide-input"]
for name, circuit in drawn.items():
    if len(circuit):
        gp.show.chart(
            figures.graph(circuit, edges[name], name, threshold, items),
            f"The {gp.show.named(name)} graph, with up to {figures.MOST_EDGES:,} of its {len(edges[name]):,} edges "
            f"above {least_weight}. Larger nodes have larger effects, and an edge has the colour of "
            "the reading that it favours. Drag the slider to see more or fewer nodes.",
        )

# %% [markdown]
# ## Are the estimates right?
#
# Attribution only estimates. Here we really zero each of the strongest features, one at a time.

# %%
exact = pd.concat(
    gp.exact_effects(lm, saes, by_condition[name], own).assign(condition=name, repeat=saes.repeat)
    for (saes, name), own in circuits.items()
)

# %% tags=["hide-input"]
exact = exact.rename(columns={"effect": "estimated_effect", "exact": "exact_effect"})
correlation = exact["estimated_effect"].corr(exact["exact_effect"])
if len(exact) > 2:
    gp.show.chart(
        gp.show.scatter(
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
def explained(saes: gp.Dictionaries, tests: list[gp.Fold], **options: tuple) -> pd.DataFrame:
    return pd.concat(
        gp.faithfulness(lm, saes, effects[saes], fold, threshold, seed=run["seed"], **options)
        for fold in tests
    )


curves = gp.over_sets(lambda saes: explained(saes, folds), sets)
if second_set := gp.inputs.second_set(run):
    others = gp.transfer(items, gp.inputs.other_items(run, second_set), second_set)
    second = gp.over_sets(lambda saes: explained(saes, others, sizes=()), sets)

# %% tags=["hide-input"]
for ablation, rows in curves.groupby("ablation", sort=False):
    where = f"under {ablation} ablation on held-out items, with 95% intervals"
    if claims.f_is_defined(rows):
        gp.show.chart(
            gp.show.lines(
                figures.f_by_size(rows),
                "size",
                "kept",
                "faithfulness (F)",
                x_type="log",
                y_domain=(-1, 2),
            ),
            f"F (ratio of means) {where}: for the top nodes, their complement and as many random "
            "active nodes. A good circuit reaches 1 with few nodes. Values beyond the axis are cut off.",
        )
    else:
        gp.show.chart(
            gp.show.lines(figures.m_by_size(rows), "size", "kept", "m (nats)", x_type="log"),
            f"m itself {where}. A good circuit meets the whole model's line with few nodes. F is "
            "undefined here: in at least one structure, replacing every node does not reliably "
            "change m, so its denominator may be zero.",
        )
table = claims.faithfulness_table(curves)
gp.show.table(
    table,
    "The circuits at the threshold. Under zero ablation, the paper reports the mean of ratios, and "
    "this page's finding the steadier ratio of means.",
    2,
)
tables = {"nodes": nodes.drop(columns="high"), "exact": exact, "faithfulness": curves}
tables["edges"] = pd.concat(own.assign(condition=name, repeat=0) for name, own in edges.items())
if second_set:
    tables["second_set"] = second
    gp.show.table(
        claims.faithfulness_table(tables["second_set"]),
        f"The same on the `{second_set}` items, a second held-out set.",
        2,
    )

# %% [markdown] tags=["for-prefixes"]
# ## Verdicts

# %% tags=["for-prefixes"]
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Raise `node_threshold` to 0.3. Does a smaller circuit get less faithful?
# - In `edges.csv`, find what feeds the strongest subject detector at the noun.

# %% tags=["live"]
figures.node_browser(drawn)
