# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where does the model carry the contrast?
#
# Each item has two versions that call for different continuations. **Patching** runs one version
# with an activation copied from the other. With m = log p(GP) − log p(non-GP), the two versions
# differ by a **gap**, and we measure the **share** of it that a copy carries across: 0 is none and
# 1 is all. Every copy is made both ways, and nothing here needs a dictionary.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
word_boundary = "leading"
stimuli = "builtin"
factors = "none"
counterfactual = "auto"
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("patching", globals())

import pandas as pd
from gardenpath.chapters.patching import claims, figures, method

page = gp.show.Page(run)

# %%
items = method.items(run)
gp.swap_halves(items)  # too few items should not wait for the model
lm = gp.inputs.model(run, items)
patcher = gp.Patcher(lm, items)
last = method.last_roles(run, patcher)
conditions = dict(list(items.groupby("condition", sort=False)))
folds = gp.swap_halves(method.with_role(patcher, last), run["seed"])

# %% tags=["hide-input"]
gp.show.table(
    figures.examples(run, items),
    "The first item of each condition, with its roles. A copy is made at all of a role's tokens, "
    "matched from the end.",
)

# %% [markdown]
# ## Layer by role
#
# A **role** is a word's place in an item, and the **residual stream** is the state that each layer
# adds to. We copy one cell at a time: the stream after a layer, or what its attention or its MLP
# writes, at one role. A map that would take too long is **screened**. Gradients estimate every cell,
# the largest are then patched, and the others are drawn with a dot. The residual stream at the last
# role is always patched.


# %%
def in_each_condition(sites: str, at_last: int, elsewhere: int | None) -> pd.DataFrame:
    """The last two say how many cells are exact: True is all, and None as many as time allows."""
    maps = []
    for role in dict.fromkeys(last.values()):
        own = items[items["condition"].map(last) == role]
        maps.append(patcher.map(sites, role, at_last, own))
        if earlier := [other for other in patcher.roles(own) if other != role]:
            maps.append(patcher.map(sites, earlier, elsewhere, own))
    return pd.concat(maps)


layers = pd.concat([in_each_condition("embed,resid", True, None), patcher.map("attn,mlp")])

# %% tags=["hide-input"]
for name, own in conditions.items():
    gp.show.chart(
        figures.layer_maps(layers, name, patcher.roles(own)),
        "The share of the gap that each cell carries. Layer −1 is the embedding.",
        "patches",
    )
gp.show.chart(
    figures.stream_chart(layers),
    "The patched cells of the residual stream, with 95% intervals.",
    "patches",
)
for name, own in conditions.items():
    gp.show.chart(
        figures.direction_maps(run, layers, name, patcher.roles(own)),
        "The residual stream, with the two directions of the copy apart.",
        "patches",
    )

# %% [markdown]
# ## Which heads bring it?
#
# Only attention moves anything between words. We copy each head's output alone, and see what the
# strongest heads at the last role attend to.

# %%
heads = in_each_condition("head", 24, 5)
attention = pd.concat(
    gp.attention_from(patcher, method.strongest_heads(heads, name, last[name]), last[name], own)
    for name, own in conditions.items()
)

# %% tags=["hide-input"]
for name, own in conditions.items():
    gp.show.chart(
        figures.head_maps(heads, name, patcher.roles(own)),
        "The share that each head carries alone, at each role. A dot marks an estimate.",
        "patches",
    )
gp.show.table(
    figures.head_table(heads, attention, last),
    "The strongest heads at the last role, over all the items, with 95% intervals. `start` is the "
    "first token, where heads rest when they have nothing to read.",
)

# %% [markdown]
# The best of many heads will look good on the items that chose it. So we split the items into two
# halves, rank the heads at the last role by gradients on one, and copy the top ones together on the
# other, beside as many random heads. The halves then swap.
#
# - **PA1.** Ten heads carry over half the gap, and a quarter of it more than random ones.


# %%
def set_test(kind: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    tests, tops = [], []
    for fold in folds:
        role = last[fold.condition]
        ranked = gp.rank_units(patcher, kind, role, fold.discovery)
        chosen = method.top_sets(kind, ranked, role, lm.n_layers), fold.held_out
        for plans, tested in [chosen, *method.random_sets(kind, ranked, role, fold, run["seed"])]:
            tests.append(patcher.sets(plans, tested).assign(half=fold.name))
        tops.append(ranked[:100].assign(condition=fold.condition, half=fold.name, kind=kind))
    return method.named_plans(pd.concat(tests), "kind", "choice", "size"), pd.concat(tops)


head_sets, top_heads = set_test("head")

# %% tags=["hide-input"]
gp.show.chart(
    figures.sets_chart(head_sets, "head"),
    "Sets of heads on held-out items, with 95% intervals. Random sets are drawn eight times.",
    "sets",
)
gp.show.evidence("PA1")

# %% [markdown]
# ## How many neurons does it take?
#
# A **neuron** is one coordinate of the input to an MLP's last matrix. We rank and test those at the
# last role in the same way. A share can pass 1, since other neurons may pull the other way.
#
# - **PA2.** A hundred neurons carry over half the gap, and a quarter of it more than random ones.

# %% [markdown] tags=["book-stimuli"]
# A pilot on two models had pointed this way before the rule was written.

# %%
neuron_sets, top_neurons = set_test("neuron")
strongest = method.strongest_neurons(top_neurons)
contexts = method.neuron_contexts(run, lm, strongest["site"].unique())

# %% tags=["hide-input"]
gp.show.chart(
    figures.sets_chart(neuron_sets, "neuron"),
    "Sets of neurons on held-out items, with 95% intervals. The last layer writes almost straight "
    "to the output, so the hundred are also chosen without it.",
    "sets",
)
gp.show.evidence("PA2")
gp.show.table(
    figures.neuron_table(strongest, contexts),
    "The strongest neurons, their estimated shares, and the tokens at which they are highest and "
    "lowest in a hundred sentences from our small grammar, which may not hold your contrast.",
)

# %% [markdown]
# ## Is one direction enough?
#
# At each layer, we take the difference between the two versions' mean residual streams at the last
# role on one half, and copy only that direction on the other. **DAS** (distributed alignment search)
# then trains the direction of the best layer before the last, to close the gap on the same first half.
#
# - **PA3.** The direction that DAS learns carries over half the gap.


# %%
def direction_test(fold: gp.Fold) -> pd.DataFrame:
    stream = [f"resid_{layer}" for layer in range(lm.n_layers)]
    means = gp.mean_differences(patcher, stream, last[fold.condition], fold.discovery)
    plans = {(claims.MEANS, state.site): state for state in means}
    if best := method.best_layer(patcher, means, fold.discovery):
        steps = 6 * run.scale.steps
        plans[claims.DAS, best.site] = gp.learn_direction(
            lm, fold.discovery, best, steps, run["seed"]
        )
    return patcher.sets(plans, fold.held_out).assign(half=fold.name)


directions = method.named_plans(pd.concat(map(direction_test, folds)), "method", "site")

# %% tags=["hide-input"]
gp.show.chart(
    figures.directions_chart(directions),
    "One direction of the residual stream at the last role, on held-out items, with 95% intervals.",
    "directions",
)
gp.show.evidence("PA3")

# %% [markdown]
# ## Verdicts

# %%
tables = {
    "patches": pd.concat([layers, heads]),
    "sets": pd.concat([head_sets, neuron_sets]),
    "units": pd.concat([top_heads, top_neurons])[["condition", "half", "kind", "site", "estimate"]],
    "attention": attention,
    "contexts": contexts,
    "directions": directions,
}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - `gp.patch(lm, gp.by_word(items))` gives the map of the residual stream word by word.
# - Patching says where the contrast is. For what its carriers mean, run `causal` on the same file.
