# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can the dictionaries be trusted?
#
# Every feature in this book comes from a **sparse dictionary**, which rewrites a site's
# activations as a few active features plus an error. If the error carries what matters, or the
# labels do not hold on new text, the other chapters describe the dictionary and not the model.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
dictionaries = "default"
corpus = "sampled"
features = 0
sites = "all"
treebank = "builtin"
repeats = 1
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("dictionaries", globals())

import pandas as pd
from gardenpath.chapters.dictionaries import claims, figures

page = gp.show.Page(run)

# %%
lm = gp.inputs.model(run)
sets = gp.inputs.dictionaries(run, lm)

# %% [markdown]
# ## Reconstruction
#
# We sample fresh text from the model and measure, at each site:
#
# - **variance explained**: how much of the activations the features rebuild;
# - **loss recovered**: with the site replaced by its reconstruction, how far next-token loss comes
#   back from that of a constant (0) to the model's own (1);
# - how many features are **active** on a token, and the share that are **dead** on all this text.

# %%
unseen = gp.sampled_rows(lm, run.scale.unseen_tokens, "unseen")
fewer = unseen[: max(len(unseen) // 8, 4)]


def quality_of(saes: gp.Dictionaries) -> pd.DataFrame:
    fit = gp.reconstruction(lm, saes, unseen)
    return fit.merge(gp.loss_recovered(lm, saes, fewer, saes.sites))


by_set = gp.over_sets(quality_of, sets)

# %% tags=["hide-input"]
quality = claims.over_sets(by_set, "site").astype({"features": int})
gp.show.chart(
    figures.quality_chart(by_set),
    f"Quality on {unseen.numel():,} unseen tokens (an eighth of them for the loss). Higher is better, "
    "except for dead features. Layer −1 is the embedding.",
    "sites",
)
gp.show.table(
    quality[["site", "features", "active", *figures.MEASURES]],
    "The same, site by site, as means over the sets.",
    2,
)

# %% [markdown]
# ## Do the labels hold?
#
# A feature is a **word detector** if one word has over half of its squared activation. Otherwise
# it gets a syntactic label if it fires on more than 8% of that label's words, and 2.5 times as
# often as on a rival class:
#
# | Label | Its words | Rival class |
# |---|---|---|
# | subject | subject nouns | other nouns |
# | object | object nouns | subject nouns |
# | end of clause | nouns that end a fronted clause | other nouns |
# | CP verb | verbs that take a clause | other verbs |
# | in-clause | words in a fronted clause | other words |
#
# The audit applies the same rules to sentences that played no part in the labelling. **Chance**
# is how often any feature at the same sites meets the rule there.

# %%
judge = gp.load_treebank("ewt") if run["outside_data"] else gp.inputs.treebank(run)
test = judge.test[: run.scale.test_sentences]


def audit_of(saes: gp.Dictionaries) -> pd.DataFrame:
    return gp.audit(gp.inputs.labels(run, lm, saes), gp.firing_profile(lm, saes, test))


audits = gp.over_sets(audit_of, sets)

# %% tags=["hide-input"]
run.facts["audited_sentences"] = len(test)
checked = claims.over_sets(audits, "label")
origin = (
    "EWT's human-annotated test split"
    if judge.name == "ewt"
    else f"the test split of the `{gp.show.literal(judge.name)}` treebank (`-p outside_data True` audits on EWT)"
)
gp.show.table(checked, f"The share of each label's features that are confirmed on {origin}.", 2)
tables = {"sites": by_set, "audit": audits}
page.finish(claims.findings(run, tables, []), [], tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p features 512`. Which falls faster, variance explained or loss recovered?
# - Label from the grammar but audit on EWT, with `-p outside_data True` alone. What survives?
