# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which results depend on our dictionaries?
#
# Our usual dictionaries have a sixteenth of the paper's features, and about a twenty-thousandth of its
# training text. The paper itself used one set, one labelling and two tokens. This chapter changes each of
# those. Features are always found on one half of the items and tested on the other.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
word_boundary = "leading"
stimuli = "builtin"
sites = "all"
treebank = "builtin"
threshold = 0.05
grid = "small"
repeats = 1
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("robustness", globals())

import pandas as pd
from gardenpath.chapters.robustness import claims, figures, method

page = gp.show.Page(run)

# %%
items = gp.inputs.items(run)
folds = gp.inputs.folds(run, items)
lm = gp.inputs.model(run, items)
sets = gp.inputs.dictionaries(run, lm)
main = gp.search(run, lm, sets, folds)

# %% [markdown]
# ## A ladder of dictionaries
#
# Each **rung** has four times the features of the last, and about three times its text. With `grid full`,
# Pythia-70m's top rung has the paper's 32,768 features, though still only a two-thousandth of its text.
# That rung reads its text once, and the others twice, so it is the least trained for its size.
# On each we find and label the circuits again, and repeat the measures behind the paper's claims. A
# measure that moves along the ladder is about the dictionary, and not only about the model.
#
# The ladder is at the embedding and the residual stream alone, so even its lowest rung differs from the
# other chapters, which use every site. Only that rung has several sets, each marked ◇. Their spread shows
# how far one set on a higher rung may be off.

# %%
rungs, probed = method.rungs(run, lm), gp.inputs.residual_sites(run, lm)
training = gp.inputs.probe_sentences(run), probed, "small", run.scale.probe_steps, run["seed"]
probes, unseen_text = (
    gp.trained_probes(lm, *training),
    gp.sampled_rows(lm, run.scale.unseen_tokens, "unseen"),
)


def of_circuit(found: gp.Search) -> pd.DataFrame:
    asked = probes, found.fold.discovery, method.strongest(found), run.scale.steps
    values = method.circuit_measures(
        lm, found, gp.within_reach(gp.circuit_recall(lm, found.saes, *asked))
    )
    values[method.VARIANCE] = gp.reconstruction(lm, found.saes, unseen_text)[
        "variance_explained"
    ].median()
    return pd.DataFrame(
        {"condition": found.fold.condition, "measure": list(values), "value": values.values()}
    )


def on_held_out(found: gp.Search) -> pd.DataFrame:
    saes, prefixes = found.saes, found.fold.held_out
    nodes = gp.feature_plans(found.circuit, lm.n_layers)["syntactic"]
    copied = gp.interchange(lm, saes, prefixes, {"syntactic": nodes})
    clamped = gp.clamp(lm, saes, prefixes, {"targeted": found.clamps})
    active = gp.group_activity(
        lm, saes, prefixes, gp.reading_features(found.circuit, lm.n_layers), ["reading"]
    )
    return pd.concat(
        [
            method.as_measure(copied, method.SHARE, "moved", "gap"),
            method.as_measure(clamped, method.CLAMPED, "delta_p"),
            method.as_measure(active, active["reading"].map(method.ACTIVE), "share"),
        ]
    )


ladder, ladder_items, patcher = [], [], gp.Patcher(lm, items)
for (features, tokens), own in rungs.items():
    searches = gp.search(run, lm, own, folds)
    ladder.append(gp.pooled(of_circuit, searches).assign(features=features, tokens=tokens))
    ladder_items.append(gp.pooled(on_held_out, searches).assign(features=features))
for fold in folds:
    rivals = method.without_dictionaries(patcher, fold, 6 * run.scale.steps, run["seed"])
    ladder_items.append(rivals.assign(half=fold.name, repeat=0, features=0))
tables = {"ladder": pd.concat(ladder), "ladder_items": pd.concat(ladder_items)}

# %% tags=["hide-input"]
summary = claims.ladder_summary(tables)
for measures, axis, data, caption in (
    (
        [method.SHARE, *summary.query("features == 0")["measure"].unique()],
        "share of the gap",
        "ladder_items",
        "The interchange share at the noun (I1), beside two rivals that need no dictionary.",
    ),
    ([method.CLAMPS], "number of clamps", "ladder", "How many features the paper's rules clamp."),
    ([method.CLAMPED], gp.show.DELTA_P, "ladder_items", "Held-out Δp under those clamps (C8, C9)."),
    (
        [method.WORDS, method.SYNTAX, method.UNCLEAR],
        "share of features",
        "ladder",
        "Our labels for the circuits' features, by depth (C5).",
    ),
    (
        list(method.ACTIVE.values()),
        "share active",
        "ladder_items",
        "Each reading's features that are active on ambiguous prefixes (C12).",
    ),
    (
        [method.EMBEDDING, method.UPPER, method.VARIANCE],
        "share",
        "ladder",
        "Recall among the features that a probe can reach (C17), and the median site's fit.",
    ),
):
    if summary["measure"].isin(measures).any():
        if data == "ladder_items":
            caption += " Bands are 95% intervals over items, and over sets where there are several."
        gp.show.chart(figures.ladder_chart(summary, measures, axis), caption, data)

# %% [markdown]
# ## Do the same features come back?
#
# - **R2.** Take each feature that the first set clamps, and the nearest direction in each other set. Over
#   half have a cosine of 0.7 or more, and over half have the same label.

# %%
ours = pd.concat(found.clamps for found in main if found.saes is sets[0])
others = sets[1:] or gp.inputs.dictionaries(run.varied(repeats=2), lm)[1:]
tables["counterparts"] = gp.over_sets(
    lambda other: method.counterparts(ours, sets[0], other, gp.inputs.labels(run, lm, other)),
    others,
)

# %% tags=["hide-input"]
if len(matches := tables["counterparts"]):
    matches = matches.assign(
        cluster=matches.groupby(["site", "feature"]).ngroup(), condition="All clamps"
    )
    gp.show.chart(
        gp.show.dots(matches, "cosine", "label", "cosine with the nearest feature", points=matches),
        "The first set's clamped features in the other sets. Large dots are means with 95% intervals.",
        "counterparts",
    )
gp.show.evidence("R2")

# %% [markdown]
# ## Are dictionaries needed?
#
# Two simpler tools act at the same sites and words. The **mean direction** is the treebank's mean
# activation on a label's words minus that on its rivals: subjects minus other nouns, say. **Neurons**
# are that direction's single coordinates: as many as there were features, chosen by the size of
# their effect on the discovery half. Each moves every token exactly as far as the clamps do.
#
# - **R3.** At full strength, features move Δp further towards the goal than either.

# %%
differences = gp.class_differences(lm, gp.inputs.labelling_sentences(run), sets[0].sites)


def steering_test(found: gp.Search) -> pd.DataFrame:
    means = gp.mean_directions(found.clamps, differences)
    neurons = gp.neuron_directions(lm, found.fold.discovery, found.clamps, means)
    others, items = {"mean direction": means, "neurons": neurons}, found.fold.held_out
    plans = {strength: gp.at_strength(found.clamps, strength) for strength in gp.STRENGTHS}
    return pd.concat(
        gp.steer(lm, found.saes, items, plan, others).assign(strength=s)
        for s, plan in plans.items()
    )


tables["methods"] = gp.pooled(steering_test, main)

# %% tags=["hide-input"]
gp.show.chart(
    gp.show.dots(tables["methods"].query("strength == 1"), "delta_p", "method", gp.show.DELTA_P),
    "Held-out Δp under edits of the same size, with 95% intervals. The goal is to the left for NP/Z, "
    "and to the right for NP/S.",
    "methods",
)
gp.show.evidence("R3")
gp.show.chart(
    figures.effect_against_disturbance(tables["methods"]),
    "Effect against cost, from strength 0 to 2, with 95% intervals. Disturbance is the KL divergence "
    "of all other next tokens, drawn on a square-root scale.",
    "methods",
)

# %% [markdown]
# ## Is it syntax, or two tokens?
#
# Clamps that only promoted *was* would pass the paper's test. So we score continuations that the
# search never saw: eight other verbs against eight other ways to go on after an object, and three
# whole phrases for each reading. A reading's probability is the sum over its set.
#
# - **R5.** For words and for phrases, m moves towards the goal, even without last-layer clamps.


# %%
def unseen_test(found: gp.Search) -> pd.DataFrame:
    plans = gp.variations(found.clamps, (), lm.n_layers)
    scores = [pd.DataFrame(columns=["set"])]
    for kind in ("words", "phrases"):
        if len(prefixes := gp.with_continuations(found.fold.held_out, kind)):
            scores.append(gp.clamp(lm, found.saes, prefixes, plans).assign(set=kind))
    return pd.concat(scores).rename(columns={"plan": "intervention"})


tables["unseen"] = gp.pooled(unseen_test, main)

# %% tags=["hide-input"]
if len(unseen := tables["unseen"]):
    shown = unseen.assign(row=unseen["set"] + ", " + unseen["intervention"])
    gp.show.chart(
        gp.show.dots(shown, "m", "row", gp.show.LOG_ODDS),
        "m for continuations that the search never saw, with 95% intervals.",
        "unseen",
    )
gp.show.evidence("R5")

# %% [markdown]
# ## Verdicts

# %%
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p sites resid`. Do the features still beat a mean direction with fewer sites?
# - In `counterparts.csv`, which `label` has the highest `cosine`?
