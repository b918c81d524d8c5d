# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Explore the features
#
# Look at single features, see where they fire, and steer the model with them. To type your own
# sentences and to relabel features, open the live explorer with `gardenpath explore --app`.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
stimuli = "builtin"
dictionaries = "default"
corpus = "sampled"
features = 0
sites = "all"
treebank = "builtin"
labels = "default"
threshold = 0.05
annotations = "labels.csv"
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("explore", globals())

from gardenpath.explorer.atlas import Atlas
from gardenpath.explorer.notebook import Explorer, tour

page = gp.show.Page(run)

# %%
items = gp.inputs.items(run)
lm = gp.inputs.model(run, items)
(saes,) = gp.inputs.dictionaries(run, lm)
atlas = Atlas(run, lm, saes, items)

# %% tags=["live"]
Explorer(atlas)

# %% [markdown]
# ## A tour that needs no kernel
#
# Pick a structure and a sentence, and drag the strength of the causal chapter's clamps, which
# were found without that sentence's verb. Below, pick one of the clamped features: these are the
# two of each label that it fits best in the treebank. Green shading shows how strongly one fires. Its
# contexts are text that the model itself generated, without those that look personal or offensive.

# %%
# The paper's sentences are not ours to print, so the tour then uses the built-in ones.
shown = gp.inputs.other_items(run, "builtin") if run["stimuli"] == "paper" else items
found = gp.search(run, lm, [saes], gp.by_unseen_verb(gp.inputs.folds(run, items), shown, "tour"))
one_each = {each.fold.condition: each for each in found}
clamps = {each.fold: each.clamps for each in one_each.values()}

# %% tags=["hide-input"]
gp.show.html(tour(atlas, clamps))

# %% tags=["hide-input"]
distinct = atlas.nodes.drop_duplicates(["site", "feature"])
common = distinct["label"].value_counts().head(4)
summary = [
    f"The circuits hold {len(distinct):,} distinct features. The commonest labels are: "
    + ", ".join(f"{label} ({count})" for label, count in common.items())
    + "."
]
page.finish(summary, [], {"features": atlas.nodes.drop(columns="position")})

# %% [markdown]
# ## Try it
#
# - Find a subject detector whose top contexts are not all subjects. What else does it respond to?
# - In the live explorer, relabel ten features, then run `causal` with `-p labels labels.csv`.
# - Save a list of edits there, and test it on held-out items with `-p rules rules.csv`.
