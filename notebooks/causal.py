# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["for-prefixes"]
# # Can we reverse the model's reading?
#
# If features such as "this noun is a subject" carry the model's reading of a sentence, then
# setting them should change it. This chapter finds those features on some sentences and clamps
# them on others (the paper's section 4.3). It then asks whether the model itself uses them.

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
rules = "builtin"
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

run = start_run("causal", globals())

from functools import partial

import gardenpath as gp
import pandas as pd
from gardenpath.chapters.causal import charts, copies, tables
from gardenpath.chapters.causal.findings import describe_copies, describe_pair_copies
from gardenpath.chapters.causal.interchange_rules import interchange_claims
from gardenpath.chapters.causal.pair_rules import pair_claims
from gardenpath.chapters.causal.rules import PAPERS_RANDOM, causal_claims
from gardenpath.circuits.das import learn_direction
from gardenpath.circuits.label_files import as_coded
from gardenpath.circuits.plans import (
    STRENGTHS,
    at_strength,
    dictionary_controls,
    permuted_controls,
    variations,
)
from gardenpath.claims.dictionaries import with_dictionaries
from gardenpath.claims.parts import noted
from gardenpath.claims.reversal import describe_reversals
from gardenpath.claims.wording import AUDIT, describe_shortfalls, empty_circuit, named
from gardenpath.data.folds import Fold
from gardenpath.data.number import number_pairs
from gardenpath.display.estimates import DELTA_P, dots
from gardenpath.display.frame import Page
from gardenpath.display.page import say, show_chart, show_table
from gardenpath.experiment.draws import Draws
from gardenpath.experiment.experiment import IN_SAMPLE, Experiment
from gardenpath.experiment.forecast import forecast_causal_run
from gardenpath.experiment.search import Search, circuit_on, contrast_for, labels_for, pooled

experiment = Experiment(run)
page = Page(experiment)

# %%
lm, in_sample = experiment.lm, experiment.folds[0].name == IN_SAMPLE
forecast_causal_run(experiment)

# %% [markdown] tags=["for-prefixes"]
# ## Find the features
#
# A **sparse dictionary** rewrites the activations at one **site** (the embedding, or a layer's
# attention, MLP or residual stream) as a few active **features**. We split the items into two
# halves that share no verb, and on each half:
#
# 1. **Attribute.** Estimate how much each feature at each word moves m = log p(GP) − log p(non-GP).
#    Those whose mean effect passes `threshold` form the **circuit**.
# 2. **Label.** Name each feature from where it fires in a treebank, never from its effect.
# 3. **Choose clamps** against the model's preference. For NP/Z, make the noun a subject and end
#    the clause at the verb. For NP/S, make the noun an object and forget that the verb takes a
#    clause. With automatic labels, "raise" means twice the feature's usual activation.
#
# Dictionaries trained from different random starts share few features. With `repeats`, each
# **set** of dictionaries is searched, labelled and tested separately, and charts mark each with ◇.

# %% [markdown] tags=["for-pairs"]
# ## Find the features of a minimal pair
#
# A **sparse dictionary** rewrites the activations at one **site** of the model as a few active
# **features**. We split the items into two halves, and on each half:
#
# 1. **Attribute.** Estimate how much each feature at each role favours the right continuation, after
#    the prefix and after its counterfactual. Those whose mean passes `threshold` form the **circuit**.
# 2. **Label.** Unless you give `labels` or `rules`, a feature is named after the side on which it
#    is reliably more active.
# 3. **Choose clamps.** Unless you give `rules`, raise the counterfactual's features and zero the
#    prefix's. This needs all of a condition's prefixes on one side, such as singular.


# %%
def search(each: Experiment, fold: Fold) -> Search:
    known = labels_for(each, fold)
    if each.paper_labels:  # the authors have already searched and labelled
        circuit = circuit_on(each, fold.discovery)
    else:
        effects = gp.attribute(lm, each.saes, gp.both_sides(each.items), run.scale.steps)
        nodes = gp.find_circuit(effects, gp.both_sides(fold.discovery), run["threshold"])
        circuit = gp.labelled(nodes, known)
    contrast = contrast_for(each, fold, circuit)
    clamps = gp.choose_clamps(circuit, contrast.rules, known)
    return Search(each.repeat, each.saes, fold, circuit, contrast, clamps)


main = [search(each, fold) for each in experiment.sets for fold in experiment.folds]
further = [search(each, fold) for each in experiment.sets for fold in experiment.further_folds]

# %% tags=["hide-input"]
if experiment.own_examples:
    show_table(experiment.contrast_labels.audit, AUDIT, 2)
sizes = tables.over_sets(main, tables.group_sizes, "contrast", "clamps")
by_set = sizes.groupby(["condition", "half", "rule"], sort=False)["features"]
show_table(
    by_set.agg(lambda counts: ", ".join(map(str, counts))).reset_index(),
    "How many features each rule clamps in each set, by the half that they were found on.",
)
empty = sizes[sizes["features"] == 0].drop_duplicates(["condition", "half", "rule"])
say(*(f"Empty group in {named(r.condition)}, half {r.half}: {r.rule}." for r in empty.itertuples()))
clamped = tables.over_sets(main, tables.clamped_features, "clamps")
strongest = clamped.query("repeat == 0").sort_values("effect", key=abs, ascending=False)
strongest = strongest.drop_duplicates(["condition", "group"]).sort_values("condition")
show_table(
    strongest[["condition", "group", "site", "feature", "effect", "evidence"]],
    "Each rule's strongest feature in the first set. A negative effect is pro-GP.",
    2,
)

# %% [markdown]
# ## Clamp them on the other half
#
# Each half's clamps are tested on the other half, and the two tests are pooled. The reading
# **reverses** if Δp = p(GP) − p(non-GP) is reliably on one side of zero before and on the other
# after, even without the last layer's clamps, and the two words keep over half their probability.
# There are three controls, each drawn many times:
#
# - **The paper's random** control (C10) gives the same values to features from anywhere in the
#   dictionary.
# - Our **random** one (R14) takes features that are active at the same site and word, and moves
#   each by exactly as much as the real clamp moved its own.
# - **Permuted** (R15) shuffles the labels among the circuit's own features. These all matter to
#   the outcome, so this asks whether the labels add anything.


# %%
def clamp_test(found: Search) -> pd.DataFrame:
    plans = variations(found.clamps, found.contrast.rules, lm.n_layers)
    if experiment.paper_labels:
        plans["as coded"] = as_coded(found.circuit, found.fold.condition)
    scores = gp.clamp(lm, found.saes, found.fold.held_out, plans)
    return pd.concat([scores.rename(columns={"plan": "intervention"}), controls(found)])


# %%
def controls(found: Search) -> pd.DataFrame:
    draws, test = Draws(run, found.repeat), partial(gp.clamp, lm, found.saes, found.fold.held_out)
    active = gp.activity(lm, found.saes, found.fold.discovery)
    anywhere = dictionary_controls(found.clamps, found.saes, draws.count, draws.seed)
    random = gp.random_controls(found.clamps, active, draws.count, draws.seed)
    permuted = permuted_controls(found.clamps, found.circuit, draws.count, draws.seed)
    outcomes = {
        PAPERS_RANDOM: test(anywhere),
        "random": test(random, matched_to=found.clamps),
        "permuted": test(permuted),
    }
    return pd.concat(draws.numbered(scores, name) for name, scores in outcomes.items())


scores = pooled(clamp_test, main).astype({"draw": "Int64"})
second = pooled(clamp_test, further).astype({"draw": "Int64"}) if further else scores[:0]

# %% tags=["hide-input"]
where = "the items that the authors chose their features on (in sample)"
for name, rows in second.groupby("half"):
    if name == IN_SAMPLE:
        show_chart(charts.main_chart(rows), f"The paper's Figure 4 (8 for Gemma), on {where}.")
show_chart(
    charts.main_chart(scores),
    f"The paper's Figure 4, on {where if in_sample else 'held-out items'}. In a reversal, “targeted” "
    "lies across the line from “none”, and the controls do not. Large dots are means with 95% intervals. "
    f"Small dots are items or, for each control, its {scores['draw'].nunique()} draws.",
)
show_chart(
    charts.probabilities_chart(scores),
    "The two probabilities apart. A true reversal raises one as well as lowering the other.",
)
summary = [f"In sample, {line}" if in_sample else line for line in describe_reversals(scores)]
bare = {found.fold.condition for found in main if found.circuit["label"].eq("error").all()}
summary += [empty_circuit(condition, "threshold") for condition in sorted(bare)]
for name, rows in second.groupby("half"):
    if name != IN_SAMPLE:
        caption = f"A second held-out set: features found on all the items above, tested on the `{name}` items."
        show_chart(charts.main_chart(rows), caption)
    summary += [f"On the `{name}` items, {line}" for line in describe_reversals(rows)]

# %% [markdown]
# ## Which clamps do the work, and at what cost?
#
# The last layer writes almost straight to the output, so a clamp there could just promote a token.
# We therefore also leave it out, and try each rule alone. **Disturbance** is the KL divergence
# between the next-token distributions before and after, with the two continuations set aside.

# %% tags=["hide-input"]
show_chart(
    dots(scores[scores["draw"].isna()], "delta_p", "intervention", DELTA_P),
    "Parts of the intervention, with 95% intervals. The nearer a part lies to “targeted”, the more "
    "of the work it can do alone.",
)
show_table(tables.intervention_means(scores), "Means over items and sets. Disturbance is in nats.")

# %% [markdown]
# ## Dose and response
#
# At strength 0 nothing changes, and at 1 the clamps are as above. Beyond 1, raised features go
# higher while zeroed ones stay at zero.


# %%
def dose_test(found: Search) -> pd.DataFrame:
    plans = {strength: at_strength(found.clamps, strength) for strength in STRENGTHS}
    return gp.clamp(lm, found.saes, found.fold.held_out, plans).rename(columns={"plan": "strength"})


doses = pooled(dose_test, main)

# %% tags=["hide-input"]
show_chart(
    charts.strength_chart(doses),
    "Both probabilities against clamp strength, with 95% intervals. Where the lines cross, the "
    "model's preference turns.",
)

# %% [markdown] tags=["for-prefixes"]
# ## Does the model use these features?
#
# A clamp shows that features *can* steer the model, at a strength that we chose. **Interchange**
# uses only values that the model produced. We run *While the ranger tracked the deer* with some
# features at *deer* copied from *While the ranger dozed the deer*, and the reverse. The two differ
# in m by a **gap**, and we measure the **share** of it that the copy carries across. A share can
# pass 1, since other features may pull the other way.
#
# We copy the circuit's **syntactic** features at the noun, the same **without the last layer**, the
# whole **circuit** there, its **other** features, and as many **random** active ones. Two rivals need
# no dictionary: the whole **state** at one layer, and **DAS**, a single direction trained on the
# discovery half to close the gap, at the first layer whose whole state carries half of it.
#
# - **I1, I2.** The syntactic features carry over half the gap, and a quarter of it more than random
#   ones. They carry over half without the last layer too.
# - **I3, I4.** They carry more than the circuit's other features, and at most 0.1 less than DAS.

# %% [markdown] tags=["for-pairs"]
# ## Does the circuit carry the contrast?
#
# **Interchange** runs a held-out prefix with some features copied from its counterfactual, and the
# reverse. The two differ in m = log p(good) − log p(bad) by a **gap**, and we measure the **share**
# of it that the copy carries across. We copy the whole **circuit**, parts of it, and as many
# **random** active features. Two rivals need no dictionary: the whole **state** at the last role
# in one layer, and **DAS**, a single direction there that is trained on the discovery half.
#
# - **P1.** The circuit carries over half the gap, and a quarter of it more than random features.
# - **P2.** It carries over half from the words that the two prefixes share. A copy at the changed
#   word may do no more than swap that word.


# %%
def copy_test(found: Search) -> pd.DataFrame:
    discovery, draws = found.fold.discovery, Draws(run, found.repeat, thinned=5)
    plans = copies.plans_for(found.circuit, lm.n_layers, experiment.items)
    both = pd.concat([gp.version(discovery, "gp"), gp.version(discovery, "post")])
    tested, active = next(iter(plans.values())), gp.activity(lm, found.saes, both)
    plans |= gp.random_controls(tested.assign(value=0), active, draws.count, draws.seed)

    state = copies.where_it_arrives(lm, found.saes, discovery)
    das = learn_direction(lm, discovery, state, 6 * run.scale.steps, run["seed"])
    rivals = {"DAS": das} | copies.state_plans(lm.n_layers, state.role)
    outcomes = (gp.interchange(lm, found.saes, found.fold.held_out, own) for own in (plans, rivals))
    return copies.with_draws_averaged(pd.concat(outcomes))


copied = pooled(copy_test, main)

# %% tags=["hide-input"]
show_chart(
    charts.interchange_chart(copied),
    "The share of the gap between the two versions that each copy carries, with 95% intervals: 0 is "
    "none of it and 1 is all. The last layer's state carries all of it by construction.",
)
counts = pd.DataFrame(
    {"condition": found.fold.condition}
    | {
        name: len(plan)
        for name, plan in copies.plans_for(found.circuit, lm.n_layers, experiment.items).items()
    }
    for found in main
)
show_table(
    counts.groupby("condition", sort=False).mean().reset_index(),
    "How many features each copy holds, as a mean over halves and sets.",
    0,
)

# %% [markdown] tags=["for-prefixes"]
# A copy of everything would carry the reading too, so the copy should also leave unrelated facts
# alone. We make the noun plural in one of the two versions, copy the same features, and see how
# much of the gap in log p(*were*) − log p(*was*) comes with them.
#
# - **I5.** They carry under a quarter of the noun's number.


# %% tags=["for-prefixes"]
def number_test(found: Search) -> pd.DataFrame:
    plural, singular = number_pairs(found.fold.held_out)
    if plural.empty:
        return copied[:0]
    plans = {"syntactic": copies.feature_plans(found.circuit, lm.n_layers)["syntactic"]}
    return copies.with_draws_averaged(gp.interchange(lm, found.saes, plural, plans, singular))


numbers = pooled(number_test, main)

# %% tags=["hide-input"]
facts = [copied.query("features == 'syntactic'").assign(features="the reading")]
if len(numbers):
    show_chart(
        charts.interchange_chart(pd.concat([*facts, numbers.assign(features="the noun's number")])),
        "What copying the syntactic features carries, with 95% intervals. A specific copy has the "
        "reading near 1 and the number near 0.",
    )

# %% [markdown]
# ## Verdicts

# %%
towards_gp = {found.fold.condition: found.contrast.towards_gp for found in main}
claims = causal_claims(scores, towards_gp, run["rules"] == "builtin" and run.design == ["prefixes"])
claims += pair_claims(copied) if "pairs" in run.design else interchange_claims(copied, numbers)
claims = with_dictionaries(experiment, claims)
if in_sample:
    claims = noted(claims, "In sample: the features were chosen on these items.")


def discovery_test(found: Search) -> pd.DataFrame:
    """For comparison, items.csv also has the clamps' effect on the items that chose them."""
    plans = {"none": gp.NO_CLAMPS, "targeted": found.clamps}
    outcome = gp.clamp(lm, found.saes, found.fold.discovery, plans)
    return outcome.rename(columns={"plan": "intervention"}).assign(split="discovery")


seen = [pooled(discovery_test, main)] if experiment.searches else []

# %% tags=["hide-input"]
marked = scores.assign(split="discovery" if in_sample else "held_out")
basic = marked["intervention"].isin(["none", "targeted", "random"])
saved = {
    "items": pd.concat([marked[basic], *seen]),
    "features": clamped,
    "variations": marked[~basic],
    "doses": doses,
    "depths": tables.over_sets(main, partial(tables.label_depths, n_layers=lm.n_layers), "circuit"),
    "interchange": copied,
    "number": numbers,
}
if further:
    saved["second_set"] = second
if "pairs" in run.design:  # their main test is the interchange
    summary = describe_pair_copies(copied) + [f"Under clamps, {line}" for line in summary]
else:
    summary += describe_copies(copied, numbers)
page.finish(summary + describe_shortfalls(claims), claims, **saved)

# %% [markdown]
# ## Try it
#
# - Run this with `-p threshold 0.2`. How few features are enough?
# - Run it with `-p repeats 3`. Which varies more between sets, the clamps or the interchange?

# %% tags=["live"]
from gardenpath.explorer.small import strength_slider

strength_slider(lm, main[0].saes, main[0].fold.held_out, main[0].clamps)
