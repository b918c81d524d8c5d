# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["for-prefixes"]
# # Is it the same in other models?
#
# This page loads no model. It gathers each model's finished runs of `causal`, `readings`, `recovery` and
# `patching`, where the methods are shown step by step. They come from the results folder and from the
# book, so your own runs join it as soon as they end. After a sweep of your own stimuli, it compares
# those runs instead.

# %% tags=["parameters", "remove-cell"]
stimuli = "builtin"
compare = "latest"
scale = "standard"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("across_models", globals())

from pathlib import Path

import pandas as pd
from gardenpath.chapters.across_models import claims, comparison, method, views

page = gp.show.Page(run)

# %% [markdown] tags=["for-comparison"]
# ## The same stimuli in several models
#
# Each model was run alone, with the same items. Its estimates are set beside the others', in order
# of the number of parameters or of the training step.

# %% tags=["for-comparison"]
own, tables = method.own_runs(run), {}
if own:
    compared = comparison.comparisons(own)
    method.note_comparisons(run, own, compared)
    for each in compared:
        gp.show.table(*each.overview())
        for drawn, caption in each.figures():
            gp.show.chart(drawn, caption, "models")
    if compared:
        tables["models"] = pd.concat(each.table for each in compared)

# %% tags=["for-prefixes"]
if not own:
    place = Path(run["results"]).expanduser(), run["scale"] == "smoke"
    causal, patched = method.causal_runs(*place), method.finished(*place, "patching")
    forced = method.finished(*place, "readings") + method.finished(*place, "readings", "paper")
    reread = method.finished(*place, "recovery")
    method.note_sources(run, causal, method.left_out(*place), patched + forced + reread)
    sources = {
        method.items: causal,
        method.depths: causal,
        method.tests: forced + reread,
        method.restoring: reread,
        method.stream: patched,
        method.heads: patched,
        method.sets: patched,
        method.features: causal,
    }
    tables = {read.__name__: method.gather(runs, read) for read, runs in sources.items()}

# %% [markdown] tags=["for-prefixes"]
# ## Does clamping reverse the reading?
#
# - **R12.** In every model, clamping reverses NP/Z on held-out items. The rule is that of the causal
#   chapter, so it must hold without the last layer's clamps too.

# %% tags=["hide-input", "for-prefixes"]
if not own and causal:
    gp.show.chart(
        views.clamps_chart(tables["items"]),
        "Held-out Δp with no clamps, with all of them (“targeted”) and without the last layer's, with "
        "95% intervals.",
        "items",
    )
    gp.show.evidence("R12")
    used = [
        (each.model, Path(each["stimuli"]).name, each["sites"], each["repeats"]) for each in causal
    ]
    gp.show.table(
        pd.DataFrame(used, columns=["model", "stimuli", "sites", "sets"]),
        "The runs compared. With fewer sites there are fewer features to clamp.",
    )
    gp.show.chart(
        views.labels_chart(tables["depths"]),
        "The share of each layer's circuit features that have a syntactic label. Depth 0 is the "
        "embedding, and 1 the last layer.",
        "depths",
    )

# %% [markdown] tags=["for-prefixes"]
# ## Do they keep both readings?
#
# Each model is forced onto the garden path, and off it. One that kept both readings loses something
# either way: over 0.5 bits, by the rule of K1.

# %% tags=["hide-input", "for-prefixes"]
if not own and forced:
    kept = tables["tests"].query("claim == 'K1'")
    names = {
        "beyond a random": "forced to GP, beyond random",
        "the lesser": "the lesser of the two",
    }
    for source, rows in kept.groupby("stimuli", sort=False):
        gp.show.chart(
            views.tests_chart(rows, names, "cost to the other reading's word (bits)"),
            f"What forcing costs on the `{source}` items, from the smallest model down, with 95% intervals.",
            "tests",
        )
    gp.show.table(
        views.verdicts_table(kept, ["stimuli"]), "K1 in each model, on each set of items."
    )

# %% [markdown] tags=["for-prefixes"]
# ## Do they repair or reanalyse?
#
# Each of the three measures must pass 0.1 bits. For repair, the opposing heads must also cancel over
# half of what the others pass on.

# %% tags=["hide-input", "for-prefixes"]
if not own and reread:
    recovered = tables["tests"][tables["tests"]["claim"].str.startswith("RC")]
    names = {
        "saved by": "lingering (RC8)",
        "lost when": "repair (RC9)",
        "lost to": "reanalysis (RC10)",
    }
    gp.show.chart(
        views.tests_chart(recovered, names, "bits, on the words after the turning word"),
        "The three measures of recovery, from the smallest model down, with 95% intervals.",
        "tests",
    )
    gp.show.table(views.verdicts_table(recovered, ["claim"]), "The three claims in each model.")
    gp.show.chart(
        gp.show.intervals(tables["restoring"], "model", "bits saved", "shown"),
        "What ten restoring heads save on held-out items when they are shown the control's noun, its "
        "reading alone, or the rest, with 95% intervals.",
        "restoring",
    )
    gp.show.table(
        tables["restoring"][["condition", "model", "heads", "depth"]].drop_duplicates(),
        "The three heads that restore most, as layer.head, and their mean depth from 0 to 1.",
        2,
    )

# %% [markdown] tags=["for-prefixes"]
# ## Where do they carry the reading?
#
# We copy activations at the noun between the two unambiguous versions, and measure the **share** of their
# **gap** in m that a copy carries across: 0 is none and 1 is all. The reading has **arrived** at the first
# layer whose residual stream carries over half. Sets of heads and of neurons are chosen on half of the
# verbs, and tested on the other half.

# %% tags=["hide-input", "for-prefixes"]
if not own and patched:
    gp.show.chart(
        views.depth_chart(tables["stream"]),
        "The residual stream at the noun, with 95% intervals. Depth 0 is the embedding, where the "
        "versions are the same, and 1 is the last layer, which carries everything by construction.",
        "stream",
    )
    gp.show.table(
        views.head_table(tables["heads"]),
        "Each model's strongest heads at the noun, patched alone on all the items, with 95% "
        "intervals. A head that attends little to the verb may read it from the determiner.",
    )
    for kind in ("head", "neuron"):
        caption = f"Sets of {kind}s on held-out verbs, with 95% intervals."
        gp.show.chart(views.sets_chart(tables["sets"], kind), caption, "sets")
    gp.show.table(
        views.units_table(tables["sets"], tables["features"]),
        "The smallest of those sets of neurons that reliably carries half the gap, and held-out shares "
        "beside dictionary features, with 95% intervals. A share can pass 1, since others may pull back.",
    )

# %% [markdown] tags=["for-prefixes"]
# ## Verdicts

# %% tags=["for-prefixes"]
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown] tags=["for-prefixes"]
# ## Try it
#
# - Run `recovery` and `patching` with `-p model distilgpt2`, and then this page with `-p compare book`.
# - In `tests.csv`, does any `verdict` differ between the two sets of `stimuli`?
