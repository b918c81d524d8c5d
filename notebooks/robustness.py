# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Is the mechanism real, or an artefact of one dictionary?
#
# The paper used one set of dictionaries, one labelling and two tokens. This chapter changes each
# of them. Its claims are this project's own, and each **rule** stands before its result. Features are
# always found on one half of the items and tested on the other; the halves stay the same throughout.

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
draws = 0
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
from gardenpath.runs.run import start_run

run = start_run("robustness", globals())

import gardenpath as gp
import numpy as np
import pandas as pd
from gardenpath.chapters.robustness import rules
from gardenpath.chapters.robustness.charts import effect_against_disturbance
from gardenpath.chapters.robustness.findings import robustness_findings
from gardenpath.chapters.robustness.grid import BASE, describe_cost, settings, untrained
from gardenpath.chapters.robustness.rivals import at_equal_disturbance, disturbance_claims
from gardenpath.circuits.clamps import Clamper
from gardenpath.circuits.counterparts import counterparts, span_overlap
from gardenpath.circuits.directions import (
    class_differences,
    mean_directions,
    neuron_directions,
    steer,
)
from gardenpath.circuits.plans import (
    STRENGTHS,
    at_strength,
    shuffled_labels,
    variations,
)
from gardenpath.claims.dictionaries import with_dictionaries
from gardenpath.claims.parts import missing
from gardenpath.claims.reversal import crossings, describe_reversals, reversal
from gardenpath.data.continuation_sets import with_continuations
from gardenpath.data.contrasts import CONTRASTS
from gardenpath.display.comparisons import before_and_after
from gardenpath.display.estimates import DELTA_P, LOG_ODDS, dots
from gardenpath.display.frame import Page
from gardenpath.display.page import say, show_chart, show_table
from gardenpath.experiment.draws import Draws
from gardenpath.experiment.experiment import Experiment
from gardenpath.experiment.probe_seeds import in_turns, seeded_probes
from gardenpath.experiment.search import (
    Search,
    clamps_for,
    pooled,
    searches,
)
from gardenpath.probes.readout import action_probabilities
from gardenpath.runs.progress import notice
from gardenpath.saes.store import Dictionaries

experiment = Experiment(run)
page = Page(experiment)

# %%
lm, folds, varied = experiment.lm, experiment.folds, settings(experiment)
notice(cost := describe_cost(varied))
say(cost)
base = varied[BASE]
main = searches(base, folds)
towards_gp = {found.fold.condition: found.contrast.towards_gp for found in main}

# %% tags=["hide-input"]
run.inputs |= base.run.inputs
experiment.remarks += base.remarks
experiment.warnings += base.warnings

# %% [markdown]
# ## Other dictionaries
#
# We repeat the causal chapter's whole procedure, changing one thing at a time. A new seed
# samples new training text as well.
#
# - **R1.** Clamping reverses the reading, by the causal chapter's rule, in at least 80% of five or
#   more settings. Each setting has one set of dictionaries.
# - **R2.** Take each feature that the base clamps, and the nearest direction in each other
#   dictionary. Over half have a cosine of 0.7 or more, and over half have the same label.
# - **R13.** Single features may differ while the space that they **span** stays. Over half of such a
#   feature's squared length lies in the span of the other dictionary's clamped features at its site,
#   and more than in the span of as many random ones that are active on these items.


# %%
def held_out(saes: Dictionaries, items: pd.DataFrame, targeted: pd.DataFrame) -> pd.DataFrame:
    plans = variations(targeted, (), lm.n_layers)
    return gp.clamp(lm, saes, items, plans).rename(columns={"plan": "intervention"})


chosen = {name: [clamps_for(setting, fold) for fold in folds] for name, setting in varied.items()}
scores = pd.concat(
    held_out(setting.saes, fold.held_out, targeted).assign(setting=name)
    for name, setting in varied.items()
    for fold, targeted in zip(folds, chosen[name], strict=True)
)
reversed_ = crossings(scores, towards_gp, "setting")

# %%
ours, matches, spans = pd.concat(chosen[BASE]), [], []
for name, other in varied.items():
    if other.saes.key != base.saes.key:  # another treebank keeps the dictionaries
        active = gp.activity(lm, other.saes, base.items).query("role in ('verb', 'noun')")
        nearest = counterparts(ours, base.saes, other.saes, other.labels)
        span = span_overlap(
            ours, base.saes, pd.concat(chosen[name]), other.saes, active, run["seed"]
        )
        matches.append(nearest.assign(setting=name))
        spans.append(span.assign(setting=name))
matches, spans = pd.concat(matches, ignore_index=True), pd.concat(spans, ignore_index=True)
claims = rules.dictionary_claims(reversed_, matches) + rules.span_claims(spans)

# %% tags=["hide-input"]
show_chart(
    before_and_after(scores, "setting"),
    "Held-out Δp before (none) and after clamping (targeted), with 95% intervals. In a reversal, "
    "a row's two dots lie on opposite sides of the line.",
)
recurring = matches.merge(spans).eval("close = cosine >= @rules.SAME_DIRECTION")
recurring = recurring.groupby("setting", sort=False)
show_table(
    recurring.agg(
        features=("cosine", "size"),
        median_cosine=("cosine", "median"),
        share_close=("close", "mean"),
        share_same_label=("same_label", "mean"),
        within_span=("within", "mean"),
        within_random_span=("random", "mean"),
    ).reset_index(),
    "The base's clamped features in each other set of dictionaries.",
    2,
)

# %% [markdown]
# ## Are dictionaries needed?
#
# Two simpler tools act at the same sites and words. The **mean direction** is the treebank's mean
# activation on a label's words minus that on its rivals: subjects minus other nouns, say. **Neurons**
# are that direction's single coordinates: as many as there were features, chosen by the size of
# their effect on the discovery half. Each moves every token exactly as far as the clamps do.
#
# - **R3.** At full strength, features move Δp further towards the goal than either.
# - **R16, R17.** They also move m further. And they move both further when each method is turned
#   down until it disturbs other words no more than the gentlest does.
# - **R4.** Two controls should fail: labels shuffled among the circuit's features, and the whole
#   procedure on a model with random weights. Each gives under half the real shift in m.

# %%
differences = class_differences(lm, base.labelling_sentences, base.saes.sites)


def steering_test(found: Search) -> pd.DataFrame:
    means = mean_directions(found.clamps, differences)
    neurons = neuron_directions(lm, found.fold.discovery, found.clamps, means)
    others, items = {"mean direction": means, "neurons": neurons}, found.fold.held_out
    plans = {strength: at_strength(found.clamps, strength) for strength in STRENGTHS}
    return pd.concat(
        steer(lm, found.saes, items, plan, others).assign(strength=s) for s, plan in plans.items()
    )


steered = pooled(steering_test, main)
matched = at_equal_disturbance(steered)
claims += rules.method_claims(steered, towards_gp) + disturbance_claims(matched, towards_gp)


# %%
def control_test(found: Search) -> pd.DataFrame:
    draws, items = Draws(run, found.repeat, thinned=5), found.fold.held_out
    generator = np.random.default_rng(draws.seed)
    shuffles = {
        draw: gp.choose_clamps(shuffled_labels(found.circuit, generator), found.contrast.rules)
        for draw in range(draws.count)
    }
    shuffled = draws.numbered(gp.clamp(lm, found.saes, items, shuffles), "shuffled labels")
    plans = {"untrained, none": gp.NO_CLAMPS, "untrained": clamps_for(random_model, found.fold)}
    unlearned = gp.clamp(random_model.lm, random_model.saes, items, plans)
    real = held_out(found.saes, items, found.clamps).query("intervention != 'without last layer'")
    return pd.concat([real, shuffled, unlearned.rename(columns={"plan": "intervention"})])


# %%
random_model = untrained(base)
controls = pooled(control_test, main)
sizes = [sum(len(clamps_for(each, fold)) for fold in folds) for each in (base, random_model)]
random_model = None  # frees its memory
claims += rules.control_claims(controls, towards_gp)

# %% tags=["hide-input"]
for measure in ("delta_p", "m"):
    show_chart(
        effect_against_disturbance(steered, measure),
        "Effect against cost, from strength 0 to 2, with 95% intervals. The steeper a line, "
        "the more precise its method. Disturbance is the KL divergence of all other next tokens, "
        "drawn on a square-root scale.",
    )
show_chart(
    dots(controls, "m", "intervention", LOG_ODDS),
    "The two controls should move m less than the real clamps (targeted) do. The untrained model has "
    "its own starting point. Bars are 95% intervals.",
)
say(
    f"Over all halves, the procedure finds {sizes[0]} clamps in the model's first set "
    f"and {sizes[1]} with random weights."
)

# %% [markdown]
# ## Is it syntax, or two tokens?
#
# Clamps that only promoted *was* would pass the paper's test. So we score continuations that the
# search never saw: eight other verbs against eight other ways to go on after an object, and three
# whole phrases for each reading. A reading's probability is the sum over its set. We also ask a
# parse probe, one layer below the last and from three seeds, whether the noun is the verb's object.
#
# - **R5.** For words and for phrases, m moves towards the goal, even without last-layer clamps.
# - **R18, R19.** Suppressing one side would move m too, so the goal's own probability must rise. And
#   random edits of the same size give under half the shift.
# - **R6.** The probe moves towards the goal's parse, and ends up preferring it.


# %%
def unseen_test(found: Search) -> pd.DataFrame:
    draws, tables = (
        Draws(run, found.repeat, thinned=10),
        [scores[:0].assign(set="").drop(columns="setting")],
    )
    active = gp.activity(lm, found.saes, found.fold.discovery)
    random = gp.random_controls(found.clamps, active, draws.count, draws.seed)
    for kind in ("words", "phrases"):
        if len(items := with_continuations(found.fold.held_out, kind)):
            control = gp.clamp(lm, found.saes, items, random, matched_to=found.clamps)
            both = [held_out(found.saes, items, found.clamps), draws.numbered(control, "random")]
            tables.append(pd.concat(both).assign(set=kind))
    return pd.concat(tables)


unseen = pooled(unseen_test, main)
claims += rules.unseen_claims(unseen, towards_gp) + rules.unseen_goal_claims(unseen, towards_gp)

# %%
site, parses = f"resid_{max(lm.n_layers - 2, 0)}", []
for n, (each, probe) in enumerate(in_turns(base, seeded_probes(base, [site]))):
    for found in (found for found in main if found.repeat == each.repeat):
        for name, plan in {"none": gp.NO_CLAMPS, "targeted": found.clamps}.items():
            actions = action_probabilities(
                lm, probe, found.fold.held_out, Clamper(each.saes, [plan])
            )
            parses.append(actions.assign(intervention=name, repeat=n))
parses = pd.concat(parses)
claims += rules.probe_claims(parses, towards_gp)

# %% tags=["hide-input"]
if len(unseen):
    shown = unseen.assign(row=unseen["set"] + ", " + unseen["intervention"])
    show_chart(
        dots(shown, "m", "row", LOG_ODDS),
        "Continuations that the search never saw, with 95% intervals. If the clamps change the "
        "syntax, “targeted” moves away from “none” here too, and “random” does not.",
    )
show_chart(
    dots(parses, "GP", "intervention", "probability of the GP parse", points=parses, reference=0.5),
    f"What the probe at `{site}` makes of the noun. If the clamps change the parse, “targeted” moves "
    "towards the goal: left for NP/Z and right for NP/S. Where “none” is already on the goal's side of "
    "the line, the probe had no preference to reverse. Small dots are items.",
)

# %% [markdown]
# ## MV/RR
#
# The paper drops *The diner served the salad*, since a full stop and *was* are both unlikely
# there. Here each reading gets eight continuations, both for the search and for the test. The
# clamps raise subjects and zero objects at the noun.
#
# - **R7.** The causal chapter's whole rule for a reversal holds.

# %%
third = with_continuations(experiment.all_items, "sets")


def third_circuit(each: Experiment, discovery: pd.DataFrame) -> pd.DataFrame:
    effects = gp.attribute(lm, each.saes, third, run.scale.steps)
    return gp.labelled(gp.find_circuit(effects, discovery, run["threshold"]), each.labels)


def third_test(each: Experiment) -> pd.DataFrame:
    tables = []
    for fold in gp.swap_halves(third, run["seed"]):
        targeted = gp.choose_clamps(third_circuit(each, fold.discovery), CONTRASTS["MVRR"].rules)
        tables.append(held_out(each.saes, fold.held_out, targeted))
    return pd.concat(tables)


# %%
reduced = base.over_sets(third_test) if len(third) else scores[:0]
if len(reduced):
    claims += reversal("R7", "MV/RR", reduced, towards_gp=False)
else:
    claims.append(missing("R7", "MV/RR", "These stimuli have no MV/RR items."))

# %% tags=["hide-input"]
if len(reduced):
    show_chart(
        dots(reduced, "delta_p", "intervention", DELTA_P, points=reduced),
        "MV/RR with sets of continuations. In a reversal, the clamps take Δp left of the line. Small "
        "dots are held-out items.",
    )
    say(*describe_reversals(reduced))

# %% [markdown]
# ## Verdicts

# %%
claims = with_dictionaries(base, claims)

# %% tags=["hide-input"]
page.finish(
    robustness_findings(claims, reversed_),
    claims,
    settings=scores,
    counterparts=matches,
    spans=spans,
    methods=steered,
    equal_disturbance=matched,
    controls=controls,
    unseen=unseen,
    parses=parses,
    mvrr=reduced,
)

# %% [markdown]
# ## Try it
#
# - Run this with `-p sites resid`. Do the features still beat a mean direction with fewer sites?
# - In `counterparts.csv`, which label's features come back most often?
