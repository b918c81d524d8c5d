# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Are both readings active at once?
#
# A reader might commit to one reading, or keep both until the sentence decides. This chapter
# looks for both readings' features on the same ambiguous prefix (the paper's section 5.1).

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
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("readings", globals())

import pandas as pd
from gardenpath.chapters.readings import claims, method

page = gp.show.Page(run)

# %%
items = gp.inputs.items(run)
folds = gp.inputs.folds(run, items)
lm = gp.inputs.model(run, items)
sets = gp.inputs.dictionaries(run, lm)

# %% [markdown]
# ## Two groups of features
#
# From the upper half of each circuit, and from the verb on, where the ambiguity begins, we take
# the **GP** features (object and clause-end detectors)
# and the **non-GP** features (subject and CP-verb detectors). A feature had to be active to be
# selected, so we measure on held-out items. Unambiguous verbs give the baseline: a reading that
# is really entertained should be more active than where the verb rules it out.


# %%
def shares_in(found: gp.Search, items: pd.DataFrame) -> pd.DataFrame:
    nodes = gp.reading_features(found.circuit, lm.n_layers)
    return gp.group_activity(lm, found.saes, items, nodes, ["reading"])


def by_version(found: gp.Search) -> pd.DataFrame:
    return pd.concat(
        shares_in(found, gp.version(found.fold.held_out, v)).assign(verb=v) for v in gp.show.VERBS
    )


groups = gp.pooled(by_version, gp.search(run, lm, sets, folds))
others = gp.search(run, lm, sets, gp.inputs.further_folds(run, items))
further = gp.pooled(by_version, others) if others else groups[:0]

# %% tags=["hide-input"]
for rows, where in (
    (groups, "in-sample items" if folds[0].name == gp.IN_SAMPLE else "held-out items"),
    *((r, f"the `{n}` items") for n, r in further.groupby("half")),
):
    if len(rows):
        shares = gp.summarize(
            rows.assign(verb=rows["verb"].map(gp.show.VERBS)),
            "share",
            ["condition", "reading", "verb"],
        )
        caption = (
            f"The share of each group's features that are active on {where}, with 95% intervals. "
            "If the model holds both readings, both lines are high at the ambiguous verb."
        )
        gp.show.chart(
            gp.show.lines(shares, "verb", "reading", "share of features active", x_type="ordinal"),
            caption,
        )
ambiguous = groups[groups["verb"] == "ambiguous"]
means = ambiguous.groupby(["condition", "reading"], sort=False)[["share", "activation"]].mean()
gp.show.table(
    means.reset_index(),
    "These are the ambiguous prefixes.",
    2,
    paper="The paper reports shares over 0.5, and mean activations of 0.27 to 0.41 on its own "
    "dictionaries' scale.",
)

# %% [markdown]
# ## Item by item
#
# A mean could hide two kinds of item, each with one reading. If both readings are present in the
# same prefix, its point lies away from both axes.

# %% tags=["hide-input"]
if groups["reading"].nunique() == 2:
    names = {"GP": "GP_features_active", "non-GP": "non-GP_features_active"}
    per_item = claims.per_item(groups).rename(columns=names).replace({"verb": gp.show.VERBS})
    gp.show.chart(
        gp.show.scatter(per_item, *names.values(), "verb", ["item"]),
        "Each point is one prefix, as a mean over the sets. Those with both readings active lie "
        "towards the top right.",
    )
else:
    gp.show.say("The circuits lack labelled features for one reading or both.")

# %% [markdown]
# ## By degrees, or all or nothing?
#
# We take 100 further model-written verbs, from those that always take an object (*thanked*) to those
# that never do (*sneezed*), each in four neutral frames. A verb's **bias** is the model's own log
# odds, straight after it, of *the* against a comma (NP/Z) or against *that* (NP/S).
#
# - **R20.** The share of GP features rises with the bias, and that of non-GP features falls. Each
#   still does once the best-fitting single step is accounted for.

# %%
graded = method.graded_verbs()
bias = graded.assign(bias=gp.score(lm, method.at_the_verb(graded))["m"].to_numpy())
tests = gp.search(run, lm, sets, gp.by_unseen_verb(folds, graded, "graded"))
fired = (
    gp.pooled(lambda found: shares_in(found, found.fold.held_out), tests) if tests else groups[:0]
)
fired = fired.drop(columns="verb", errors="ignore").merge(
    bias[["condition", "item", "verb", "takes_object", "bias"]]
)
keys = ["condition", "verb", "takes_object", "cluster", "reading", "repeat"]
by_verb = fired.groupby(keys, sort=False, as_index=False)[["bias", "share"]].mean()

# %% tags=["hide-input"]
if len(by_verb):
    typical = by_verb.groupby(keys[:-1], sort=False, as_index=False).mean()
    typical = typical.rename(columns={"bias": "bias_towards_an_object", "share": "share_active"})
    gp.show.chart(
        gp.show.scatter(
            typical, "bias_towards_an_object", "share_active", "reading", ["verb", "takes_object"]
        ),
        "Each point is one verb, as a mean over frames and sets. A graded change is a slope, and an "
        "all-or-nothing one is a step.",
    )

# %% [markdown]
# ## Word by word
#
# Now follow the same features through whole sentences, past the **turning word** that rules out
# the garden path: *While the ranger hunted the deer **ran** safely into the forest*.

# %%
with_endings = items[items["ending"] != ""]
sentences = with_endings if len(with_endings) else gp.inputs.other_items(run, "builtin")
timeline = [
    method.word_by_word(
        lm, found.saes, found.fold.held_out, gp.reading_features(found.circuit, lm.n_layers)
    ).assign(repeat=found.saes.repeat)
    for found in gp.search(run, lm, sets, gp.by_unseen_verb(folds, sentences, "full"))
]

# %% tags=["hide-input"]
tables = {"items": groups, "verbs": by_verb} | ({"second_set": further} if len(further) else {})
if any(len(part) for part in timeline):
    tables["timeline"] = pd.concat(timeline)
    course = gp.summarize(tables["timeline"], "activation", ["condition", "reading", "role"])
    course = course.sort_values(
        "role", key=lambda roles: roles.map(method.TIMELINE.index), kind="stable"
    )
    source = "these stimuli's" if len(with_endings) else "the built-in"
    gp.show.chart(
        gp.show.lines(course, "role", "reading", "mean activation", x_type="ordinal"),
        f"Both groups through {source} full sentences, with 95% intervals. A group's line is high "
        "at the words where its features fire.",
    )
else:
    gp.show.say("There are no labelled features, or no full sentences, to follow.")

# %% [markdown]
# ## Verdicts

# %%
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Do items with a larger share of GP features have a larger Δp in the behavior chapter?
# - Run this with `-p threshold 0.2`. Are the strongest features more often active?
