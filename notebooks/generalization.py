# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does the reversal hold on new sentences?
#
# Features found on a few dozen prefixes might suit only those. This chapter applies the same
# clamps to other sentences (the paper's Appendix D).

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
stimuli = "builtin"
dictionaries = "default"
corpus = "sampled"
features = 0
sites = "all"
treebank = "builtin"
labels = "default"
threshold = 0.05
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
from gardenpath.runs.run import start_run

run = start_run("generalization", globals())

import pandas as pd
from gardenpath.circuits.activity import activity
from gardenpath.circuits.clamps import clamp
from gardenpath.circuits.plans import random_controls, variations
from gardenpath.data.contrasts import CONTRASTS
from gardenpath.data.folds import by_unseen_verb, subsample
from gardenpath.data.generated import generate_prefixes
from gardenpath.data.sentences import sap_sentences
from gardenpath.data.stimuli import verbs
from gardenpath.report.chapter import Chapter
from gardenpath.report.charts.causal import main_chart
from gardenpath.report.charts.estimates import DELTA_P, lines
from gardenpath.report.page import say, show_chart, show_table
from gardenpath.report.rules.causal import describe_reversals, generalization_claims
from gardenpath.runs.errors import InputError
from gardenpath.stats.intervals import summarize

chapter = Chapter(run)
folds = [fold for fold in chapter.folds if fold.condition in ("NPZ", "NPS")]
if not folds:
    raise InputError(
        "This chapter generates NP/Z and NP/S prefixes, so its stimuli need one of those."
    )
lm, saes = chapter.lm, chapter.saes

# %% [markdown]
# ## The new sentences
#
# **Generated** prefixes use verbs that discovery never saw, and vary in length. They are
# grammatical, but often implausible. With outside data we add the **SAP** Benchmark's prefixes.
# The paper counts these once per human trial, nearly 8,000 times a structure; we count them as
# the 24 items they are. Each prefix gets the clamps of a half that lacks its verb.

# %%
seen = {verb for fold in folds for verb in verbs(fold.discovery)}
sets = {"generated": generate_prefixes(run.scale.generated, seen, run["seed"])}
if run["outside_data"]:
    sets["SAP"] = sap_sentences()
    sets[chapter.second_set] = chapter.load_items(chapter.second_set)
tests = [test for name, items in sets.items() for test in by_unseen_verb(folds, items, name)]

# %% tags=["hide-input"]
generated = sets["generated"].assign(words=sets["generated"]["text"].str.split().str.len())
show_table(
    generated.groupby("condition").head(3)[["condition", "text"]], "Some generated prefixes."
)
if chapter.paper_labels and run["outside_data"]:
    chapter.remarks.append(
        "The authors chose their features on SAP's own verbs, so that set is in sample."
    )

# %% [markdown]
# ## Clamp them
#
# The random control is that of the causal chapter. To save time, it runs on a subsample.

# %%
results = []
for test in tests:
    targeted = chapter.clamps(test)
    scores = clamp(lm, saes, test.held_out, variations(targeted, (), lm.n_layers))
    active = activity(lm, saes, test.discovery)
    random = random_controls(targeted, active, max(run.scale.draws // 5, 2), run["seed"])
    few = subsample(test.held_out, max(run.scale.generated // 40, 6))
    controls = clamp(lm, saes, few, random, matched_to=targeted).rename(columns={"plan": "draw"})
    both = [scores.rename(columns={"plan": "intervention"}), controls.assign(intervention="random")]
    results.append(pd.concat(both).assign(set=test.name))
results = pd.concat(results, ignore_index=True)

# %% tags=["hide-input"]
summary = []
for name, rows in results.groupby("set", sort=False):
    show_chart(
        main_chart(rows),
        f"The paper's Figure 6 on the `{name}` prefixes. Large dots are means with 95% intervals "
        "over verbs. Small dots are up to 1,000 items or, for the control, draws.",
    )
    outcomes = describe_reversals(rows[rows["draw"].isna()])
    summary += [f"On the `{name}` prefixes, {line}" for line in outcomes]
by_length = results.query("set == 'generated' and intervention in ('none', 'targeted')")
by_length = by_length.merge(generated[["condition", "item", "words"]]).sort_values(
    "words", kind="stable"
)
by_length = summarize(by_length, "delta_p", ["condition", "intervention", "words"])
show_chart(
    lines(by_length.sort_values("condition", ascending=False), "words", "intervention", DELTA_P),
    "The generated prefixes by length, with 95% intervals.",
)
if "SAP" not in sets:
    say("The SAP prefixes were not used: they need `-p outside_data True`.")

# %% [markdown]
# ## Verdicts

# %% tags=["hide-input"]
towards_gp = {name: contrast.towards_gp for name, contrast in CONTRASTS.items()}
judged = results[results["set"].isin(["generated", "SAP"]) & results["draw"].isna()]
claims = chapter.with_dictionaries(generalization_claims(judged, towards_gp))
prefixes = generated[["condition", "item", "text"]]
chapter.finish(summary, claims, items=results.drop(columns=["m", "delta_p"]), prefixes=prefixes)

# %% [markdown]
# ## Try it
#
# - Join `items.csv` to `prefixes.csv`. For which verbs does the reversal fail?
# - Add verbs of your own to the `generated_npz` class in `data_csv/lexicon.csv`.
