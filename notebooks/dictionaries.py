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
from gardenpath.runs.run import start_run

run = start_run("dictionaries", globals())

import gardenpath as gp
import pandas as pd
from gardenpath.circuits.labels import audit, firing_profile
from gardenpath.claims.wording import literal
from gardenpath.display.estimates import lines
from gardenpath.display.frame import Page
from gardenpath.display.page import show_chart, show_table
from gardenpath.experiment.experiment import Experiment
from gardenpath.runs.site_names import kind_of, layer_of
from gardenpath.saes.corpus import sampled_rows
from gardenpath.saes.quality import POOR_LOSS, loss_recovered, reconstruction

experiment = Experiment(run)
page = Page(experiment)

# %%
lm = experiment.lm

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
unseen = sampled_rows(lm, run.scale.unseen_tokens, "unseen")
fewer = unseen[: max(len(unseen) // 8, 4)]


def quality_of(each: Experiment) -> pd.DataFrame:
    fit = reconstruction(lm, each.saes, unseen)
    return fit.merge(loss_recovered(lm, each.saes, fewer, each.saes.sites))


by_set = experiment.over_sets(quality_of)

# %% tags=["hide-input"]
measures = ["variance_explained", "loss_recovered", "dead"]
quality = by_set.groupby("site", sort=False, as_index=False).mean().astype({"features": int})
long = by_set.melt("site", measures, "measure").groupby(["measure", "site"], sort=False)["value"]
long = long.agg(value="mean", sets=list).reset_index()
if run["repeats"] == 1:
    del long["sets"]
kinds = {"embed": "residual stream", "resid": "residual stream", "attn": "attention", "mlp": "MLP"}
long = long.assign(
    layer=long["site"].map(layer_of),
    kind=long["site"].map(kind_of).map(kinds),
    measure=long["measure"].str.replace("_", " ").replace("dead", "dead features"),
)
show_chart(
    lines(long, "layer", "kind", "share", "measure", "ordinal", (0, 1)),
    f"Quality on {unseen.numel():,} unseen tokens (an eighth of them for the loss). Higher is better, "
    "except for dead features. Layer −1 is the embedding.",
)
show_table(
    quality[["site", "features", "active", *measures]],
    "The same, site by site, as means over the sets.",
    2,
)
poor = list(quality.loc[~(quality["loss_recovered"] >= POOR_LOSS), "site"])
summary = [
    f"The median site has {quality['variance_explained'].median():.0%} of its variance explained and "
    f"{quality['loss_recovered'].median():.0%} of its loss recovered, "
    f"with {quality['dead'].median():.0%} of features dead.",
    f"Sites that recover under {POOR_LOSS:.0%} of the loss: {', '.join(poor) or 'none'}.",
]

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
judge = gp.load_treebank("ewt") if run["outside_data"] else experiment.treebank
test = judge.test[: run.scale.test_sentences]
audits = experiment.over_sets(
    lambda each: audit(each.automatic_labels, firing_profile(lm, each.saes, test))
)

# %% tags=["hide-input"]
checked = audits.drop(columns="repeat").groupby("label", sort=False, as_index=False).mean()
origin = (
    "EWT's human-annotated test split"
    if judge.name == "ewt"
    else f"the test split of the `{literal(judge.name)}` treebank (`-p outside_data True` audits on EWT)"
)
show_table(checked, f"The share of each label's features that are confirmed on {origin}.", 2)
known = checked.dropna()
if len(known):
    confirmed, chance = (
        pd.Series.dot(known[c], known["features"]) / known["features"].sum()
        for c in ("confirmed", "chance")
    )
    worst = known.loc[known["confirmed"].idxmin()]
    summary.append(
        f"{confirmed:.0%} of labels hold on {len(test):,} unseen `{literal(judge.name)}` sentences, against "
        f"{chance:.0%} by chance. The least reliable is {worst['label']}, at {worst['confirmed']:.0%}."
    )
page.finish(summary, [], sites=by_set, audit=audits)

# %% [markdown]
# ## Try it
#
# - Run this with `-p features 512`. Which falls faster, variance explained or loss recovered?
# - Label from the grammar but audit on EWT, with `-p outside_data True` alone. What survives?
