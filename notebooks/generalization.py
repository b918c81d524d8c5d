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
import gardenpath as gp

run = gp.start_run("generalization", globals())

import pandas as pd
from gardenpath.chapters.generalization import claims, method

page = gp.show.Page(run)

# %%
items = gp.inputs.items(run)
folds = [fold for fold in gp.inputs.folds(run, items) if fold.condition in ("NPZ", "NPS")]
if not folds:
    raise gp.InputError(
        "This chapter generates NP/Z and NP/S prefixes, so its stimuli need one of those."
    )
lm = gp.inputs.model(run, items)
sets = gp.inputs.dictionaries(run, lm)

# %% [markdown]
# ## The new sentences
#
# **Generated** prefixes use verbs that discovery never saw, and vary in length. A preference can be
# reversed only if it is there, so we measure each verb's **bias** in other sentences, with no clamps,
# and take the half that lean furthest to the structure's usual reading. The prefixes are grammatical,
# but often implausible. With outside data we add the **SAP** Benchmark's prefixes.
# The paper counts these once per human trial, nearly 8,000 times a structure; we count them as
# the 24 items they are. Each prefix gets the clamps of a half that lacks its verb.

# %%
if (candidates := gp.unseen_verbs(items)).empty:
    raise gp.InputError("The stimuli use every verb in data_csv/verbs.csv. Add some there.")
verbs = method.leaning_verbs(gp.verb_bias(lm, candidates))
new = {"generated": method.generate_prefixes(run.scale.generated, verbs, run["seed"])}
if run["outside_data"]:
    new["SAP"] = gp.sap_sentences()
tests = [test for name, own in new.items() for test in gp.by_unseen_verb(folds, own, name)]

# %% tags=["hide-input"]
generated = new["generated"].assign(verb=gp.verbs, words=lambda t: t["text"].str.split().str.len())
gp.show.table(
    generated.groupby("condition").head(3)[["condition", "text"]], "Some generated prefixes."
)
if run["labels"] == "paper" and run["outside_data"]:
    run.remarks.append(
        "The authors chose their features on SAP's own verbs, so that set is in sample."
    )

# %% [markdown]
# ## Clamp them
#
# The random control is the causal chapter's matched one. To save time, it runs on a subsample.


# %%
def clamp_test(found: gp.Search) -> pd.DataFrame:
    saes, test, draws = found.saes, found.fold, run.draws(found.saes.repeat, thinned=5)
    scores = gp.clamp(lm, saes, test.held_out, gp.variations(found.clamps, (), lm.n_layers))
    active = gp.activity(lm, saes, test.discovery)
    random = gp.random_controls(found.clamps, active, draws.size, draws.seed)
    few = gp.subsample(test.held_out, max(run.scale.generated // 40, 6))
    controls = draws.numbered(gp.clamp(lm, saes, few, random, matched_to=found.clamps), "random")
    return pd.concat([scores.rename(columns={"plan": "intervention"}), controls])


tested = gp.pooled(clamp_test, gp.search(run, lm, sets, tests)).rename(columns={"half": "set"})

# %% tags=["hide-input"]
for name, rows in tested.groupby("set", sort=False):
    gp.show.chart(
        gp.show.against_controls(rows),
        f"Δp on the `{name}` prefixes. Large dots are means with 95% intervals over verbs. Small dots "
        "are up to 1,000 items or, for the control, draws.",
        "items",
        paper="The paper's Figure 6.",
    )
gp.show.evidence("C11")
by_length = tested.query("set == 'generated' and intervention in ('none', 'targeted')")
by_length = by_length.merge(generated[["condition", "item", "words"]]).sort_values(
    "words", kind="stable"
)
by_length = gp.summarize(by_length, "delta_p", ["condition", "intervention", "words"])
gp.show.chart(
    gp.show.lines(
        by_length.sort_values("condition", ascending=False),
        "words",
        "intervention",
        gp.show.DELTA_P,
    ),
    "The generated prefixes by length, with 95% intervals.",
    "items prefixes",
)

# %% [markdown]
# ## Verdicts

# %%
tables = {
    "items": tested.drop(columns="m"),
    "prefixes": generated[["condition", "item", "text", "verb", "words"]],
}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Join `items.csv` to `prefixes.csv` on `condition` and `item`. For which `verb` does the reversal fail?
# - Add verbs of your own to `data_csv/verbs.csv`.
