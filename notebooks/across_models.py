# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Is it the same in other models?
#
# This page loads no model. It gathers one finished `causal` run for each model, from the results
# folder and from the book, so your own runs join it as soon as they end. The claim is this
# project's own.
#
# - **R12.** In every model, clamping reverses NP/Z on held-out items.
#   The rule is that of the causal chapter, so it must hold without the last layer's clamps too.

# %% tags=["parameters", "remove-cell"]
scale = "standard"
results = "results"

# %% tags=["hide-input"]
from gardenpath.runs.run import start_run

run = start_run("across_models", globals())

from pathlib import Path

import pandas as pd
from gardenpath.book.model_runs import causal_runs, gather, left_out
from gardenpath.chapters.across_models.charts import models_chart
from gardenpath.chapters.across_models.findings import models_finding
from gardenpath.chapters.across_models.rules import model_claims
from gardenpath.claims.reversal import crossings
from gardenpath.display.frame import Page
from gardenpath.display.page import show_chart, show_table
from gardenpath.experiment.experiment import Experiment
from gardenpath.runs.files import file_hash

experiment = Experiment(run)
page = Page(experiment)

# %%
folder, smoke = Path(run["results"]).expanduser(), run["scale"] == "smoke"
runs, omitted = causal_runs(folder, smoke), left_out(folder, smoke)
columns = ["condition", "item", "cluster", "split", "intervention", "delta_p"]
scores = gather(runs, "items", columns).query("split == 'held_out' and intervention != 'random'")
depths = gather(runs, "depths", ["layer", "depth", "features", "syntactic"])
known = scores[scores["condition"].isin(["NPZ", "NPS"])]
table = crossings(known, {"NPZ": False, "NPS": True}, "model")

# %% tags=["hide-input"]
for each in runs.values():
    run.runs_read[each.record["name"]] = file_hash(each.folder / "items.csv")
summary = ["No model has a held-out `causal` run yet."]
if len(scores):
    show_chart(
        models_chart(scores, depths),
        "Above: each model's own preference (none) and its held-out Δp once clamped (targeted), "
        "with 95% intervals. In a reversal, they lie on opposite sides of the line. "
        "Below: the share of each layer's circuit features that have a syntactic label.",
    )
    settings = ("stimuli", "sites", "dictionaries", "labels", "treebank")
    used = [
        {"model": m}
        | {name: Path(r[name]).name if name != "sites" else r[name] for name in settings}
        | {"sets": r.record["parameters"].get("repeats", 1)}
        for m, r in runs.items()
    ]
    show_table(
        pd.DataFrame(used), "The runs compared. With fewer sites there are fewer features to clamp."
    )
    summary = [models_finding(table, (row["stimuli"] for row in used))]
summary += [f"`{name}` is left out: {why}." for name, why in omitted.items()]

# %% [markdown]
# ## Verdicts

# %%
claims = model_claims(scores)

# %% tags=["hide-input"]
page.finish(summary, claims, items=scores, depths=depths)

# %% [markdown]
# ## Try it
#
# - Run `causal` with `-p model distilgpt2`, and then this page again.
# - Does a model with a stronger preference need more features to reverse it? See each run's `features.csv`.
