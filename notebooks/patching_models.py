# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where do models carry the reading?
#
# *While the ranger tracked the deer* and *While the ranger dozed the deer* end in the same noun,
# which is an object in one and a subject in the other. The verb decides that, so something must
# bring it to the noun. We copy activations between the two versions, and measure the **share** of
# their **gap** in m = log p(GP) − log p(non-GP) that a copy carries across: 0 is none and 1 is all.
#
# This page loads no model. It gathers a finished `patching` run for each, where the method is
# shown step by step, so your own runs join it as soon as they end.

# %% tags=["parameters", "remove-cell"]
scale = "standard"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("patching_models", globals())

from gardenpath.chapters.patching_models import claims, method

page = gp.show.Page(run)

# %%
patched = method.finished(run, "patching")
causal = {name: own for name, own in method.finished(run, "causal").items() if name in patched}
method.note_sources(run, patched, causal)
tables = {
    "stream": method.gather(patched, method.stream),
    "heads": method.gather(patched, method.heads),
    "sets": method.gather(patched, method.sets),
    "features": method.gather(causal, method.features),
}

# %% [markdown]
# ## At what depth does it arrive?
#
# We copy the whole residual stream at the noun, after each layer in turn. The reading has
# **arrived** at the first layer where that carries over half the gap.

# %% tags=["hide-input"]
if patched:
    gp.show.chart(
        method.depth_chart(tables["stream"]),
        "The residual stream at the noun, with 95% intervals. Depth 0 is the embedding, where the "
        "versions are the same, and 1 is the last layer, which carries everything by construction.",
    )

# %% [markdown]
# ## Which heads bring it?
#
# Sets of heads at the noun are chosen on half of the verbs, and tested on the other half.
#
# - **PA4.** In every model, ten heads carry over half the gap, and a quarter of it more than random
#   ones.

# %% tags=["hide-input"]
if patched:
    gp.show.table(
        method.head_table(tables["heads"]),
        "Each model's strongest heads at the noun, patched alone on all the items, with 95% "
        "intervals. A head that attends little to the verb may read it from the determiner.",
    )
    gp.show.chart(
        method.sets_chart(tables["sets"], "head"),
        "Sets of heads on held-out verbs, with 95% intervals.",
    )

# %% [markdown]
# ## Neurons beside features
#
# The MLPs' own neurons at the noun are chosen and tested in the same way. Where a model has a
# `causal` run, we set its dictionary features at the noun beside them. Some of those are in the
# residual stream, which holds what attention wrote as well.
#
# - **PA5.** In every model, a hundred neurons carry over half the gap, and a quarter of it more
#   than random ones. A pilot on two of the models had pointed this way before the rule was written.

# %% tags=["hide-input"]
if patched:
    gp.show.chart(
        method.sets_chart(tables["sets"], "neuron"),
        "Sets of neurons on held-out verbs, with 95% intervals. A share can pass 1, since other "
        "neurons may pull the other way.",
    )
    gp.show.table(
        method.units_table(tables["sets"], tables["features"]),
        "The smallest of the sets above that reliably carries half the gap, and then held-out "
        "shares with 95% intervals. The syntactic features are those of the circuit that have a "
        "grammatical label.",
    )

# %% [markdown]
# ## Verdicts

# %%
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Add a model with `gardenpath run patching patching_models -p model distilgpt2`.
