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

# %% [markdown] tags=["for-pairs"]
# # Do a few features carry the contrast?
#
# Each item is a **prefix** and a **counterfactual** that call for opposite continuations. If some
# features inside the model carry that contrast, then copying them from one to the other should
# carry the model's preference along. We find such features on half of the items, and test them on
# the other half.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
word_boundary = "leading"
stimuli = "builtin"
factors = "none"
counterfactual = "auto"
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
import gardenpath as gp

run = gp.start_run("causal", globals())

from functools import partial

import pandas as pd
from gardenpath.chapters.causal import claims, figures, method

page = gp.show.Page(run)

# %%
items = gp.inputs.items(run)
folds, further_folds = gp.inputs.folds(run, items), gp.inputs.further_folds(run, items)
lm = gp.inputs.model(run, items)
sets = gp.inputs.dictionaries(run, lm)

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
# 3. **Choose clamps** against the model's preference: **raise** some labels' features, with
#    automatic labels to at least twice their usual activation, and set others to **zero**.
#
# Dictionaries trained from different random starts share few features. With `repeats`, each
# **set** of dictionaries is searched, labelled and tested separately, and charts mark each with ◇.

# %% [markdown] tags=["book-stimuli"]
# For NP/Z, the clamps make the noun a subject and end the clause at the verb. For NP/S, they make
# the noun an object and forget that the verb takes a clause.

# %% [markdown] tags=["for-pairs"]
# ## Find the features of a minimal pair
#
# A **sparse dictionary** rewrites the activations at one **site** of the model as a few active
# **features**. The sites are the embedding (`embed`) and each layer's attention (`attn`), MLP (`mlp`)
# and residual stream (`resid`). The model's preference is **m** = log p(GP) − log p(non-GP), in nats.
# We split the items into two halves, and on each half:
#
# 1. **Attribute.** For each feature in each region, estimate its **effect**: what giving it the value
#    that it has in the other prefix does to the log odds of the right continuation. One that carries
#    the contrast has a negative effect. Those whose mean passes `threshold` form the **circuit**.
# 2. **Label.** Unless you give `labels` or `rules`, a feature is named after the side on which it
#    is reliably more active.
# 3. **Choose clamps**, which fix features at chosen values. Unless you give `rules`, **raise** the
#    counterfactual's features to twice their usual activation, and **zero** the prefix's.

# %%
main = gp.search(run, lm, sets, folds)
further = gp.search(run, lm, sets, further_folds)

# %% tags=["hide-input"]
described = {}
if run.has_own_stimuli:
    described["cards"] = figures.strongest_features(run, lm, main)
    gp.show.cards(described["cards"], "The strongest features of the circuit, or of your labels.")
if gp.inputs.has_examples(run):
    described["audit"] = gp.pooled(lambda found: found.audit, main)
    gp.show.label_audit(claims.audit_by_label(described["audit"]))
run.facts["empty_circuits"] = sorted(
    {found.fold.condition for found in main if found.circuit["label"].eq("error").all()}
)
sizes = gp.pooled(figures.group_sizes, main)
by_set = sizes.groupby(["condition", "half", "rule"], sort=False)["features"]
gp.show.table(
    by_set.agg(lambda counts: ", ".join(map(str, counts))).reset_index(),
    "How many features each rule clamps in each set, by the half that they were found on. A rule with 0 does nothing.",
)
clamped = gp.pooled(figures.clamped_features, main)
strongest = clamped.query("repeat == 0").dropna(subset="effect")  # the authors' files have none
strongest = strongest.sort_values("effect", key=abs, ascending=False)
strongest = strongest.drop_duplicates(["condition", "group"]).sort_values("condition")
gp.show.table(
    strongest[["condition", "group", "site", "feature", "effect", "evidence"]],
    "Each rule's strongest feature in the first set. A negative effect "
    + ("carries the contrast." if "pairs" in run.design else "is pro-GP."),
    2,
)

# %% [markdown]
# ## Clamp them on the other half
#
# Each half's clamps are tested on the other half, and the two tests are pooled. The preference
# **reverses** if Δp = p(GP) − p(non-GP) is reliably on one side of zero before and on the other
# after, even without the last layer's clamps, and the two words keep over half their probability.
# There are three controls, each drawn many times:
#
# - The **paper's random** control (C10) gives the same values to features from anywhere in the
#   dictionary.
# - The matched **random** one (R14) takes features that are active at the same site and word, and moves
#   each by exactly as much as the real clamp moved its own.
# - **Permuted** (R15) shuffles the labels among the circuit's own features. These all matter to
#   the outcome, so this asks whether the labels add anything.
#
# With one set of dictionaries, a control stops after 32, 57 or 82 draws if Wald's sequential test
# has by then settled its verdict. A second set of items has no such verdict, and gets the first 32.

# %%
active = {saes: method.active_features(lm, saes, main + further) for saes in sets}


def controls_for(found: gp.Search) -> dict[str, dict]:
    size, seed, _ = run.draws(found.saes.repeat)
    fired = method.active_in(active[found.saes], found.fold, "ambiguous")
    return {
        claims.PAPERS_RANDOM: gp.dictionary_controls(found.clamps, found.saes, size, seed),
        "random": gp.random_controls(found.clamps, fired, size, seed),
        "permuted": gp.permuted_controls(found.clamps, found.circuit, size, seed),
    }


controls = {found: controls_for(found) for found in main + further}
for saes in sets:  # so that a large dictionary is not read again for each plan
    own = [found for found in controls if found.saes is saes]
    drawn = [plan for found in own for plans in controls[found].values() for plan in plans.values()]
    saes.keep([*drawn, *(found.circuit for found in own)])


# %%
def clamp_test(found: gp.Search) -> pd.DataFrame:
    plans = method.clamp_plans(run, found, lm.n_layers)
    scores = gp.clamp(lm, found.saes, found.fold.held_out, plans)
    return scores.rename(columns={"plan": "intervention"})


targeted = gp.pooled(clamp_test, main)
if not run.has_own_stimuli:
    run.tell("so far, with no controls:", *gp.show.describe_reversals(targeted))


# %%
def control_test(name: str, numbers: range, found: gp.Search) -> pd.DataFrame:
    plans = {number: controls[found][name][number] for number in numbers}
    like = found.clamps if name == "random" else None
    scores = gp.clamp(lm, found.saes, found.fold.held_out, plans, matched_to=like)
    return run.draws(found.saes.repeat).numbered(scores, name)


def with_controls(searches: list[gp.Search], condition: str, rounds: list[range]) -> pd.DataFrame:
    own = [found for found in searches if found.fold.condition == condition]
    scores = gp.pooled(clamp_test, own)
    for name in claims.CONTROLS:
        for numbers in rounds:
            scores = pd.concat([scores, gp.pooled(partial(control_test, name, numbers), own)])
            if claims.is_settled(scores, name, own[0].contrast.towards_gp):
                break
    return scores.astype({"draw": "Int64"})


rounds = claims.rounds(run)
scores = pd.concat(with_controls(main, name, rounds) for name in run.facts["conditions"])
others = dict.fromkeys(found.fold.condition for found in further)
second = pd.concat([scores[:0], *(with_controls(further, name, rounds[:1]) for name in others)])

# %% tags=["hide-input"]
where = "the items that the authors chose their features on (in sample)"
gp.show.chart(
    gp.show.against_controls(scores),
    f"Δp under each edit, on {where if claims.in_sample(run) else 'held-out items'}. Large dots are "
    "means with 95% intervals. Small dots are items or, for a control, its draws.",
    "items variations draws",
    paper="The paper's Figure 4.",
)
gp.show.evidence("C8", "C9", "own", "C10", "R14", "R15")
gp.show.chart(
    figures.probabilities_chart(scores),
    "The two continuations' probabilities under each edit, with 95% intervals.",
    "items variations",
)
for name, rows in second.groupby("half"):
    caption = (
        f"The same on the `{name}` items. These clamps were found on all of the items above, so they "
        "and their effect differ from those on a page that finds its own on these items."
    )
    caption = f"The same on {where}." if name == gp.IN_SAMPLE else caption
    gp.show.chart(gp.show.against_controls(rows), caption, "second_set")

# %% [markdown]
# ## Which clamps do the work, and at what cost?
#
# The last layer writes almost straight to the output, so a clamp there could just promote a token.
# We therefore also leave it out, and try each rule alone. **Disturbance** is the KL divergence
# between the next-token distributions before and after, with the two continuations set aside.

# %% tags=["hide-input"]
gp.show.chart(
    gp.show.dots(scores[scores["draw"].isna()], "delta_p", "intervention", gp.show.DELTA_P),
    "Δp under all the clamps (“targeted”) and under parts of them, with 95% intervals.",
    "items variations",
)
gp.show.table(
    figures.intervention_means(scores), "Means over items and sets. Disturbance is in nats."
)

# %% [markdown]
# ## Dose and response
#
# At strength 0 nothing changes, and at 1 the clamps are as above. Beyond 1, raised features go
# higher while zeroed ones stay at zero.


# %%
def dose_test(found: gp.Search) -> pd.DataFrame:
    plans = {strength: gp.at_strength(found.clamps, strength) for strength in gp.STRENGTHS}
    return gp.clamp(lm, found.saes, found.fold.held_out, plans).rename(columns={"plan": "strength"})


doses = gp.pooled(dose_test, main)

# %% tags=["hide-input"]
gp.show.chart(
    figures.strength_chart(doses),
    "Both probabilities against clamp strength, with 95% intervals.",
    "doses",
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
# no dictionary: the whole **state** at each of six layers, and **DAS**, a single direction trained on the
# discovery half to close the gap, at the first of those layers whose whole state carries half of it.
#
# - **I1.** The syntactic features carry over half the gap, and a quarter of it more than random ones.

# %% [markdown] tags=["for-pairs"]
# ## Does the circuit carry the contrast?
#
# **Interchange** runs a held-out prefix with some features copied from its counterfactual, and the
# reverse. The two differ in m by a **gap**, and we measure the **share**
# of it that the copy carries across. We copy the whole **circuit**, parts of it, and as many
# **random** active features. Two rivals need no dictionary: the whole **state** of the last region
# in one layer, and a single direction there that is trained on the other half (**DAS**, distributed
# alignment search). The rules for the verdicts were fixed beforehand:
#
# - **P1.** The circuit carries over half the gap, and a quarter of it more than random features.
# - **P2.** It carries over half from the words that the two prefixes share. A copy at the changed
#   word may do no more than swap that word.
# - **P3.** If you gave `labels`, the features that have them meet the first rule by themselves.


# %%
def beside_random(found: gp.Search, plans: dict) -> dict:
    """The plans, and draws of as many random active features as the first has."""
    size, seed, _ = run.draws(found.saes.repeat, thinned=5)
    fired = method.active_in(active[found.saes], found.fold, "gp", "post")
    return plans | gp.random_controls(next(iter(plans.values())).assign(value=0), fired, size, seed)


def copies_for(found: gp.Search) -> dict[str, dict]:
    """By the name of their random control."""
    groups = {
        claims.LABELLED_RANDOM: method.label_plans(run, found.circuit, items),
        "random": method.copy_plans(found.circuit, lm.n_layers, items),
    }
    return {name: beside_random(found, plans) for name, plans in groups.items() if plans}


to_copy = {found: copies_for(found) for found in main}
for saes in sets:
    own = [plans for found in main if found.saes is saes for plans in to_copy[found].values()]
    saes.keep(plan for plans in own for plan in plans.values())


# %%
def copy_test(found: gp.Search) -> pd.DataFrame:
    outcomes = []
    for name, plans in to_copy[found].items():
        outcome = gp.with_draws_averaged(gp.interchange(lm, found.saes, found.fold.held_out, plans))
        outcomes.append(outcome.replace({"features": {"random": name}}))
    state = method.where_it_arrives(lm, found.saes, found.fold.discovery)
    das = gp.learn_direction(lm, found.fold.discovery, state, 6 * run.scale.steps, run["seed"])
    rivals = {"DAS": das} | method.state_plans(lm.n_layers, state.role)
    return pd.concat([*outcomes, gp.interchange(lm, found.saes, found.fold.held_out, rivals)])


copied = gp.pooled(copy_test, main)

# %% tags=["hide-input"]
gp.show.chart(
    figures.interchange_chart(copied),
    "The share of the gap between the two versions that each copy carries, with 95% intervals: 0 is "
    "none of it and 1 is all. The last layer's state carries all of it by construction.",
    "interchange",
)
gp.show.evidence("I1", "P1", "P2", "P3")
copies = figures.copy_sizes(run, main, lm.n_layers, items)
gp.show.table(
    copies.rename(columns={"features": "copy", "size": "features"}),
    "How many features each copy holds, as a mean over halves and sets. One that is copied at two "
    "roles counts twice.",
    0,
)

# %% [markdown]
# ## Verdicts


# %%
def discovery_test(found: gp.Search) -> pd.DataFrame:
    """For comparison, items.csv also has the clamps' effect on the items that chose them."""
    plans = {"none": gp.NO_CLAMPS, "targeted": found.clamps}
    outcome = gp.clamp(lm, found.saes, found.fold.discovery, plans)
    return outcome.rename(columns={"plan": "intervention"}).assign(split="discovery")


seen = [] if run["labels"] == "paper" else [gp.pooled(discovery_test, main)]
marked = scores.assign(split="discovery" if claims.in_sample(run) else "held_out")
basic = marked["intervention"].isin(["none", "targeted", "random"])
tables = {
    "items": pd.concat([marked[basic], *seen]),
    "features": clamped,
    "variations": marked[~basic],
    "draws": claims.by_draw(scores),
    "doses": doses,
    "depths": figures.label_depths(main, lm.n_layers),
    "interchange": copied,
    "copies": copies,
    **described,
}
if further:
    tables["second_set"] = second
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p threshold 0.2`. How few features are enough?
# - Run it with `-p repeats 3`. Which varies more between sets, the clamps or the interchange?

# %% tags=["live"]
figures.strength_slider(lm, main[0].saes, main[0].fold.held_out, main[0].clamps)
