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
# This page loads no model. It gathers one finished `causal` run for each model, from the results
# folder and from the book, so your own runs join it as soon as they end. After a sweep of
# your own stimuli, it compares those runs instead. The claim
# is this project's own.
#
# - **R12.** In every model, clamping reverses NP/Z on held-out items.
#   The rule is that of the causal chapter, so it must hold without the last layer's clamps too.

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
from gardenpath.chapters.across_models import claims, comparison, method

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
            gp.show.chart(drawn, caption)
    if compared:
        tables["models"] = pd.concat(each.table for each in compared)

# %% tags=["for-prefixes"]
if not own:
    folder, smoke = Path(run["results"]).expanduser(), run["scale"] == "smoke"
    runs, omitted = method.causal_runs(folder, smoke), method.left_out(folder, smoke)
    method.note_sources(run, runs, omitted)
    columns = ["condition", "item", "cluster", "split", "intervention", "delta_p"]
    scores = method.gather(runs, "items", columns).query(
        "split == 'held_out' and intervention != 'random'"
    )
    depths = method.gather(runs, "depths", ["layer", "depth", "features", "syntactic"])
    tables = {"items": scores, "depths": depths}

# %% tags=["hide-input", "for-prefixes"]
if not own and len(scores):
    gp.show.chart(
        method.models_chart(scores, depths),
        "Above: each model's own preference (none) and its held-out Δp once clamped (targeted), "
        "with 95% intervals. In a reversal, they lie on opposite sides of the line. "
        "Below: the share of each layer's circuit features that have a syntactic label.",
    )
    settings = ("stimuli", "sites", "dictionaries", "labels", "treebank")
    used = [
        {"model": m}
        | {name: Path(r[name]).name if name != "sites" else r[name] for name in settings}
        | {"sets": r["repeats"]}
        for m, r in runs.items()
    ]
    gp.show.table(
        pd.DataFrame(used), "The runs compared. With fewer sites there are fewer features to clamp."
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
# - Run `causal` with `-p model distilgpt2`, and then this page again.
# - Does a model with a stronger preference need more features to reverse it? See each run's `features.csv`.
