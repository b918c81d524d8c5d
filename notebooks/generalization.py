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
threshold = 0.05
repeats = 1
draws = 0
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
from gardenpath.runs.run import start_run

run = start_run("generalization", globals())

import gardenpath as gp
import pandas as pd
from gardenpath.chapters.causal.charts import main_chart
from gardenpath.chapters.generalization.rules import generalization_claims
from gardenpath.circuits.plans import variations
from gardenpath.claims.dictionaries import with_dictionaries
from gardenpath.claims.reversal import describe_reversals
from gardenpath.data.contrasts import CONTRASTS
from gardenpath.data.folds import by_unseen_verb, subsample
from gardenpath.data.generated import generate_prefixes
from gardenpath.data.sentences import sap_sentences
from gardenpath.data.stimuli import verbs
from gardenpath.display.estimates import DELTA_P, lines
from gardenpath.display.frame import Page
from gardenpath.display.page import say, show_chart, show_table
from gardenpath.experiment.draws import Draws
from gardenpath.experiment.experiment import Experiment
from gardenpath.experiment.search import Search, pooled, searches
from gardenpath.runs.errors import InputError
from gardenpath.stats.intervals import summarize

experiment = Experiment(run)
page = Page(experiment)

# %%
folds = [fold for fold in experiment.folds if fold.condition in ("NPZ", "NPS")]
if not folds:
    raise InputError(
        "This chapter generates NP/Z and NP/S prefixes, so its stimuli need one of those."
    )
lm = experiment.lm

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
    sets[experiment.second_set] = experiment.load_items(experiment.second_set)
tests = [test for name, items in sets.items() for test in by_unseen_verb(folds, items, name)]

# %% tags=["hide-input"]
generated = sets["generated"].assign(words=sets["generated"]["text"].str.split().str.len())
show_table(
    generated.groupby("condition").head(3)[["condition", "text"]], "Some generated prefixes."
)
if experiment.paper_labels and run["outside_data"]:
    experiment.remarks.append(
        "The authors chose their features on SAP's own verbs, so that set is in sample."
    )

# %% [markdown]
# ## Clamp them
#
# The random control is the causal chapter's matched one. To save time, it runs on a subsample.


# %%
def clamp_test(found: Search) -> pd.DataFrame:
    saes, test, draws = found.saes, found.fold, Draws(run, found.repeat, thinned=5)
    scores = gp.clamp(lm, saes, test.held_out, variations(found.clamps, (), lm.n_layers))
    active = gp.activity(lm, saes, test.discovery)
    random = gp.random_controls(found.clamps, active, draws.count, draws.seed)
    few = subsample(test.held_out, max(run.scale.generated // 40, 6))
    controls = draws.numbered(gp.clamp(lm, saes, few, random, matched_to=found.clamps), "random")
    return pd.concat([scores.rename(columns={"plan": "intervention"}), controls])


tested = pooled(clamp_test, searches(experiment, tests)).rename(columns={"half": "set"})

# %% tags=["hide-input"]
summary = []
for name, rows in tested.groupby("set", sort=False):
    show_chart(
        main_chart(rows),
        f"The paper's Figure 6 on the `{name}` prefixes. In a reversal, “targeted” lies across the "
        "line from “none”. Large dots are means with 95% intervals over verbs. Small dots are up to "
        "1,000 items or, for the control, draws.",
    )
    outcomes = describe_reversals(rows[rows["draw"].isna()])
    summary += [f"On the `{name}` prefixes, {line}" for line in outcomes]
by_length = tested.query("set == 'generated' and intervention in ('none', 'targeted')")
by_length = by_length.merge(generated[["condition", "item", "words"]]).sort_values(
    "words", kind="stable"
)
by_length = summarize(by_length, "delta_p", ["condition", "intervention", "words"])
show_chart(
    lines(by_length.sort_values("condition", ascending=False), "words", "intervention", DELTA_P),
    "The generated prefixes by length, with 95% intervals. If length does not matter, the two lines "
    "stay as far apart throughout.",
)
if "SAP" not in sets:
    say("The SAP prefixes were not used: they need `-p outside_data True`.")

# %% [markdown]
# ## Verdicts

# %%
towards_gp = {name: contrast.towards_gp for name, contrast in CONTRASTS.items()}
judged = tested[tested["set"].isin(["generated", "SAP"]) & tested["draw"].isna()]
claims = with_dictionaries(experiment, generalization_claims(judged, towards_gp))

# %% tags=["hide-input"]
prefixes = generated[["condition", "item", "text"]]
page.finish(summary, claims, items=tested.drop(columns=["m", "delta_p"]), prefixes=prefixes)

# %% [markdown]
# ## Try it
#
# - Join `items.csv` to `prefixes.csv`. For which verbs does the reversal fail?
# - Add verbs of your own to the `generated_npz` class in `data_csv/lexicon.csv`.
