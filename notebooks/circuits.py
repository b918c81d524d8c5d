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

# %% [markdown] tags=["for-pairs"]
# # Which features carry the contrast?
#
# Each item is a **prefix** and a **counterfactual** that call for opposite continuations. Its
# **circuit** is the set of features inside the model that differ between the two, and that matter
# most to the model's choice. We draw it, and ask how much of the contrast it carries.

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
threshold = 0.05
node_threshold = 0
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
items, least_effect = gp.inputs.items(run, with_mvrr=True), run["node_threshold"]
folds, are_pairs = gp.swap_halves(items, run["seed"]), "pairs" in run.design
lm, steps = gp.inputs.model(run, items), run.scale.steps
sets = gp.inputs.dictionaries(run, lm)
by_condition = dict(list(items.groupby("condition", sort=False)))

# %% [markdown] tags=["for-prefixes"]
# ## Nodes
#
# For every feature at every word, we estimate what zeroing it would do to
# m = log p(GP) − log p(non-GP), by attribution patching with integrated gradients. A **negative
# effect is pro-GP**. Nodes whose mean effect passes `node_threshold` form the circuit. What a
# dictionary fails to rebuild is scored too, as an **error node**. Read nodes at a prompt's first
# token with care: models park attention there, and local dictionaries are not trained on it.

# %% [markdown] tags=["for-pairs"]
# ## What differs between the two prefixes
#
# A **sparse dictionary** rewrites the activations at one **site** of the model as a few active
# **features**. The sites are the embedding (`embed`) and each layer's attention (`attn`), MLP (`mlp`)
# and residual stream (`resid`). A **node** is a feature in one region. What a dictionary fails to
# rebuild is an **error node**.
#
# A node's **effect** is what giving it the value that it has in the other prefix does to **m**, the log
# odds of the right continuation. One that carries the contrast has a negative effect, and one at the
# opening words that both prefixes share has none. We estimate all effects by attribution patching
# with integrated gradients, and those whose mean passes the threshold form the circuit.

# %%
attribute = gp.attribute_differences if are_pairs else gp.attribute
effects = {saes: attribute(lm, saes, items, steps) for saes in sets}
circuits = {}
for saes in sets:
    for whole in gp.transfer(items, items, "all"):
        found = gp.find_circuit(effects[saes], whole.discovery, least_effect)
        known, audit = gp.labels_for(run, lm, saes, whole)
        circuits[saes, whole.condition] = gp.labelled(found, known)
nodes = pd.concat(
    own.assign(condition=name, repeat=saes.repeat) for (saes, name), own in circuits.items()
)
drawn = {name: circuits[sets[0], name] for name in by_condition}

# %% tags=["hide-input"]
is_own = run.has_own_stimuli
authors = (
    gp.inputs.authors_nodes(run) if run["dictionaries"] == "published" and not is_own else None
)
counts = pd.DataFrame(
    {"condition": name, "set": saes.repeat} | figures.circuit_sizes(own, name, authors, not is_own)
    for (saes, name), own in circuits.items()
)
gp.show.table(
    counts.drop(columns="set") if len(sets) == 1 else counts,
    "Circuit sizes." if is_own else "Circuit sizes. The other features have no clear label.",
)
gp.show.evidence("C4")
gp.show.label_audit(audit[audit["label"].isin(run.facts.get("own_labels", []))])
cards = {}
for name, circuit in drawn.items():
    shown, boxes = figures.drawable(circuit), "the three strongest labels at each role and layer."
    if is_own:  # its features are named by their cards, since our labels may not suit it
        shown = figures.strongest_in_each_cell(circuit)
        own = by_condition[name], shown, len(shown), run.scale.unseen_tokens
        cards[name] = gp.feature_cards(lm, sets[0], *own).assign(condition=name)
        gp.show.cards(cards[name][:6], f"The strongest features of {gp.show.named(name)}.")
        shown = figures.named_by_cards(shown, cards[name]) if len(shown) else shown
        boxes = (
            "the strongest features in each region and layer. “a → b” is one that fires most on “a” "
            "in the model's own text, and promotes “b”."
        )
    if shown.empty:
        gp.show.say(f"The {gp.show.named(name)} circuit has no feature to draw.")
        continue
    gp.show.chart(
        figures.diagram(shown, name, items),
        f"The {gp.show.named(name)} circuit{' of the first set' * (len(sets) > 1)}: {boxes} Darker "
        "boxes have larger summed effects; hover or tap for the evidence.",
        "nodes",
        paper="The paper's Figure 3.",
    )

# %% [markdown] tags=["book-stimuli"]
# ## What kind of features are they?
#
# The paper finds features for words in the low layers, and for syntax in the high ones (**C5**). Our
# labeller knows only single words and five syntactic classes, so we judge this on the authors' own
# labels, and show ours beside them. Our labels never see a feature's effect, so they can test whether
# a subject detector, say, pushes the way that it should (**C6**).

# %% tags=["book-stimuli"]
by_set = nodes[nodes["condition"].isin(["NPZ", "NPS"])].groupby("repeat")
shares = [
    gp.label_shares(own, lm.n_layers).assign(source=claims.OURS, repeat=n) for n, own in by_set
]
if claims.has_authors_labels(run):
    theirs = gp.label_shares(gp.inputs.authors_nodes(run), lm.n_layers)
    shares.insert(0, theirs.assign(source=claims.AUTHORS, repeat=0))
shares = pd.concat(shares or [gp.label_shares(nodes[:0], lm.n_layers).assign(source="", repeat=0)])

# %% tags=["hide-input", "book-stimuli"]
if not is_own:
    summary = gp.summarize_sets(shares, "share", ["band", "kind", "source"], (0, 1))
    gp.show.chart(
        gp.show.intervals(summary, "kind", "share of the circuits' features", "source", "band"),
        "Labels in the NP/Z and NP/S circuits, by depth. Bars are 95% intervals over sets.",
        "label_shares",
    )
    gp.show.evidence("C5")
    if len(signed := claims.with_expected_signs(nodes)):
        summary = gp.summarize_sets(signed, "agrees", ["label"], (0, 1)).assign(condition="Signs")
        gp.show.chart(
            gp.show.intervals(summary, "label", "share with the expected sign"),
            "For each of our labels, the share of its nodes whose effect favours its own reading.",
            "nodes",
        )
    gp.show.evidence("C6")

# %% [markdown]
# ## Edges
#
# An **edge** measures how much of the effect of zeroing one node passes directly through a later one.
# The nodes are fixed first, and the weights are then averaged over all prefixes.

# %%
least_weight = 0.001
edges = {
    condition: gp.find_edges(lm, sets[0], gp.both_sides(own), drawn[condition], steps, least_weight)
    for condition, own in by_condition.items()
}

# %% tags=["hide-input"]
for name, circuit in drawn.items():
    if len(circuit):
        gp.show.chart(
            figures.graph(circuit, edges[name], name, least_effect, items),
            f"The {gp.show.named(name)} graph, with {min(figures.MOST_EDGES, len(edges[name])):,} of its "
            f"{len(edges[name]):,} edges above {least_weight}. Larger nodes have larger effects, and edges are "
            "coloured by their sign, as nodes are. The threshold under it hides weaker nodes.",
            "nodes edges",
        )

# %% [markdown]
# ## Are the estimates right?
#
# Attribution only estimates. Here we really make each of the strongest features' edits, one at a time.

# %%
measure = gp.exact_differences if are_pairs else gp.exact_effects
exact = pd.concat(
    measure(lm, saes, by_condition[name], own).assign(condition=name, repeat=saes.repeat)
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
        "coloured by its word. On the dashed line, the two are equal.",
        "exact",
    )

# %% [markdown] tags=["for-pairs"]
# ## How much of the contrast does it carry?
#
# The two prefixes differ in m by a **gap**. We rank the features on one half of the items, and on the
# other half copy the top ones from each prefix into its partner. The **share** of the gap that this
# carries is 0 if the model ignores them, and 1 if they are all that it needs.

# %% [markdown] tags=["for-prefixes"]
# ## How much does a circuit explain?
#
# Keep some nodes, replace the rest by zero or by their mean, and compute
# **F** = (m(kept) − m(nothing)) / (m(model) − m(nothing)). A **faithful** circuit has F near 1. A
# **complete** one leaves its complement near 0. Nodes are ranked on one half of the items and
# tested on the other. The lowest layers stay intact. Where the items share one
# template, a node's mean already holds most of what it says about the structure.


# %%
def explained(saes: gp.Dictionaries, tests: list[gp.Fold], **options: tuple) -> pd.DataFrame:
    test = gp.pair_faithfulness if are_pairs else gp.faithfulness
    return pd.concat(
        test(lm, saes, effects[saes], fold, least_effect, seed=run["seed"], **options)
        for fold in tests
    )


curves = gp.over_sets(lambda saes: explained(saes, folds), sets)
if second_set := gp.inputs.second_set(run):
    others = gp.transfer(items, gp.inputs.other_items(run, second_set), second_set)
    second = gp.over_sets(lambda saes: explained(saes, others, sizes=()), sets)

# %% tags=["hide-input"]
for ablation, rows in curves.groupby("ablation", sort=False):
    where = f"under {ablation} ablation on held-out items, with 95% intervals"
    if are_pairs:
        gp.show.chart(
            gp.show.lines(
                figures.f_by_size(rows), "size", "kept", "share of the gap carried", x_type="log"
            ),
            "The share that the top features (“circuit”) carry on held-out items, beside the rest "
            "(“complement”) and as many random ones among those that differ, with 95% intervals.",
            "faithfulness",
        )
    elif claims.f_is_defined(rows):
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
            "active nodes. Values beyond the axis are cut off.",
            "faithfulness",
        )
    else:
        gp.show.chart(
            gp.show.lines(figures.m_by_size(rows), "size", "kept", "m (nats)", x_type="log"),
            f"m itself {where}. F is "
            "undefined here: in at least one structure, replacing every node does not reliably "
            "change m, so its denominator may be zero.",
            "faithfulness",
        )
if not are_pairs:
    gp.show.table(
        claims.faithfulness_table(curves),
        "The circuits at the threshold. The finding takes each item's own F under zero "
        "ablation, and then the mean. The charts divide the means, which weighs items by their "
        "denominators, so the two differ.",
        2,
    )
    gp.show.evidence("C7")
tables = {"nodes": nodes.drop(columns="high"), "exact": exact, "faithfulness": curves}
if claims.is_about_the_paper(run):
    tables["label_shares"] = shares
tables["edges"] = pd.concat(own.assign(condition=name, repeat=0) for name, own in edges.items())
if cards:
    tables["cards"] = pd.concat(cards.values())
if second_set:
    tables["second_set"] = second
    gp.show.table(
        claims.faithfulness_table(tables["second_set"]),
        f"The same on the `{second_set}` items, a second held-out set.",
        2,
    )

# %% [markdown] tags=["book-stimuli"]
# ## Verdicts

# %% tags=["book-stimuli"]
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Raise `node_threshold` to 0.3. Does a smaller circuit get less faithful?
# - In `edges.csv`, which `target` has the largest `weight`, and what is its `source`?

# %% tags=["live"]
figures.node_browser(drawn)
