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
from gardenpath.runs.run import start_run

run = start_run("readings", globals())

import gardenpath as gp
import pandas as pd
from gardenpath.chapters.readings.rules import READINGS, feature_claims, gradation_claims
from gardenpath.chapters.readings.verbs import at_the_verb, graded_verbs
from gardenpath.circuits.readings import TIMELINE, group_activity, reading_features, word_by_word
from gardenpath.claims.dictionaries import with_dictionaries
from gardenpath.claims.wording import describe_shortfalls, named
from gardenpath.data.folds import by_unseen_verb
from gardenpath.display.estimates import VERBS, lines, scatter
from gardenpath.display.frame import Page
from gardenpath.display.page import say, show_chart, show_table
from gardenpath.experiment.experiment import IN_SAMPLE, Experiment
from gardenpath.experiment.search import Search, pooled, searches
from gardenpath.stats.intervals import side_by_side, summarize

experiment = Experiment(run)
page = Page(experiment)

# %%
lm = experiment.lm

# %% [markdown]
# ## Two groups of features
#
# From the upper half of each circuit, and from the verb on, where the ambiguity begins, we take
# the **GP** features (object and clause-end detectors)
# and the **non-GP** features (subject and CP-verb detectors). A feature had to be active to be
# selected, so we measure on held-out items. Unambiguous verbs give the baseline: a reading that
# is really entertained should be more active than where the verb rules it out.


# %%
def shares_in(found: Search, items: pd.DataFrame) -> pd.DataFrame:
    nodes = reading_features(found.circuit, lm.n_layers)
    return group_activity(lm, found.saes, items, nodes, ["reading"])


def by_version(found: Search) -> pd.DataFrame:
    return pd.concat(
        shares_in(found, gp.version(found.fold.held_out, v)).assign(verb=v) for v in VERBS
    )


groups = pooled(by_version, searches(experiment, experiment.folds))
others = searches(experiment, experiment.further_folds)
further = pooled(by_version, others) if others else groups[:0]

# %% tags=["hide-input"]
summary = []
for rows, where in (
    (groups, "in-sample items" if experiment.folds[0].name == IN_SAMPLE else "held-out items"),
    *((r, f"the `{n}` items") for n, r in further.groupby("half")),
):
    if len(rows):
        shares = summarize(
            rows.assign(verb=rows["verb"].map(VERBS)), "share", ["condition", "reading", "verb"]
        )
        caption = (
            f"The share of each group's features that are active on {where}, with 95% intervals. "
            "If the model holds both readings, both lines are high at the ambiguous verb."
        )
        show_chart(
            lines(shares, "verb", "reading", "share of features active", x_type="ordinal"), caption
        )
ambiguous = groups[groups["verb"] == "ambiguous"]
means = ambiguous.groupby(["condition", "reading"], sort=False)[["share", "activation"]].mean()
show_table(
    means.reset_index(),
    "Ambiguous prefixes. The paper reports shares over 0.5, "
    "and mean activations of 0.27 to 0.41 on its own dictionaries' scale.",
    2,
)

# %% [markdown]
# ## Item by item
#
# A mean could hide two kinds of item, each with one reading. If both readings are present in the
# same prefix, its point lies away from both axes.

# %% tags=["hide-input"]
per_item = [
    side_by_side(rows, "reading", "share").assign(verb=VERBS[verb])
    for verb, rows in groups.groupby("verb")
]
if groups["reading"].nunique() == 2:
    per_item = pd.concat(per_item).dropna()
    per_item = per_item.groupby(["condition", "item", "verb"], sort=False, as_index=False).mean()
    names = {"GP": "GP_features_active", "non-GP": "non-GP_features_active"}
    show_chart(
        scatter(per_item.rename(columns=names), *names.values(), "verb", ["item"]),
        "Each point is one prefix, as a mean over the sets. Those with both readings active lie "
        "towards the top right.",
    )
    for condition, rows in per_item[per_item["verb"] == VERBS["ambiguous"]].groupby(
        "condition", sort=False
    ):
        both = (rows[READINGS].min(axis=1) > 0.25).sum()
        summary.append(
            f"{named(condition)}: {rows['GP'].mean():.0%} of GP and {rows['non-GP'].mean():.0%} of non-GP "
            f"features are active; {both} of {len(rows)} ambiguous prefixes have over a quarter of each."
        )
else:
    summary.append("The circuits lack labelled features for one reading or both.")
    say(summary[-1])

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
graded = graded_verbs()
bias = graded.assign(bias=gp.score(lm, at_the_verb(graded))["m"].to_numpy())
tests = searches(experiment, by_unseen_verb(experiment.folds, graded, "graded"))
fired = pooled(lambda found: shares_in(found, found.fold.held_out), tests) if tests else groups[:0]
fired = fired.drop(columns="verb", errors="ignore").merge(
    bias[["condition", "item", "verb", "takes_object", "bias"]]
)
keys = ["condition", "verb", "takes_object", "cluster", "reading", "repeat"]
by_verb = fired.groupby(keys, sort=False, as_index=False)[["bias", "share"]].mean()

# %% tags=["hide-input"]
if len(by_verb):
    typical = by_verb.groupby(keys[:-1], sort=False, as_index=False).mean()
    typical = typical.rename(columns={"bias": "bias_towards_an_object", "share": "share_active"})
    show_chart(
        scatter(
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
with_endings = experiment.items[experiment.items["ending"] != ""]
sentences = with_endings if len(with_endings) else experiment.load_items("builtin")
timeline = [
    word_by_word(
        lm, found.saes, found.fold.held_out, reading_features(found.circuit, lm.n_layers)
    ).assign(repeat=found.repeat)
    for found in searches(experiment, by_unseen_verb(experiment.folds, sentences, "full"))
]

# %% tags=["hide-input"]
tables = {"items": groups, "verbs": by_verb} | ({"second_set": further} if len(further) else {})
if any(len(part) for part in timeline):
    tables["timeline"] = pd.concat(timeline)
    course = summarize(tables["timeline"], "activation", ["condition", "reading", "role"])
    course = course.sort_values("role", key=lambda roles: roles.map(TIMELINE.index), kind="stable")
    source = "these stimuli's" if len(with_endings) else "the built-in"
    show_chart(
        lines(course, "role", "reading", "mean activation", x_type="ordinal"),
        f"Both groups through {source} full sentences, with 95% intervals. A group's line is high "
        "at the words where its features fire.",
    )
else:
    say("There are no labelled features, or no full sentences, to follow.")

# %% [markdown]
# ## Verdicts

# %%
conditions = list(experiment.items["condition"].unique())
claims = with_dictionaries(
    experiment, feature_claims(groups, conditions) + gradation_claims(by_verb)
)

# %% tags=["hide-input"]
page.finish(summary + describe_shortfalls(claims), claims, **tables)

# %% [markdown]
# ## Try it
#
# - Do items with a larger share of GP features have a larger Δp in the behavior chapter?
# - Run this with `-p threshold 0.2`. Are the strongest features more often active?
