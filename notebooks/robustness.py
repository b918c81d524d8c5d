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
import gardenpath as gp

run = gp.start_run("robustness", globals())

from itertools import cycle

import numpy as np
import pandas as pd
from gardenpath.chapters.robustness import claims, figures, method

page = gp.show.Page(run)

# %%
items = gp.inputs.items(run)
folds = gp.inputs.folds(run, items)
lm = gp.inputs.model(run, items)
varied = method.settings(run, lm)
method.announce_cost(lm, varied)
sets = gp.inputs.dictionaries(run, lm)
main = gp.search(run, lm, sets, folds)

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
def held_out(found: gp.Search, items: pd.DataFrame | None = None) -> pd.DataFrame:
    plans = gp.variations(found.clamps, (), lm.n_layers)
    scores = gp.clamp(lm, found.saes, found.fold.held_out if items is None else items, plans)
    return scores.rename(columns={"plan": "intervention"})


chosen = {
    name: gp.search(setting, lm, gp.inputs.dictionaries(setting, lm)[:1], folds)
    for name, setting in varied.items()
}
scores = pd.concat(
    held_out(found).assign(setting=name) for name in varied for found in chosen[name]
)

# %%
clamps = {name: pd.concat(found.clamps for found in own) for name, own in chosen.items()}
ours, matches, spans = clamps[method.BASE], [], []
for name, setting in varied.items():
    other = chosen[name][0].saes
    if other.key != sets[0].key:  # another treebank keeps the dictionaries
        active = gp.activity(lm, other, items).query("role in ('verb', 'noun')")
        nearest = method.counterparts(ours, sets[0], other, gp.inputs.labels(setting, lm, other))
        span = method.span_overlap(ours, sets[0], clamps[name], other, active, run["seed"])
        matches.append(nearest.assign(setting=name))
        spans.append(span.assign(setting=name))
matches, spans = pd.concat(matches, ignore_index=True), pd.concat(spans, ignore_index=True)

# %% tags=["hide-input"]
gp.show.chart(
    gp.show.before_and_after(scores, "setting"),
    "Held-out Δp before (none) and after clamping (targeted), with 95% intervals. In a reversal, "
    "a row's two dots lie on opposite sides of the line.",
)
recurring = matches.merge(spans).eval("close = cosine >= @claims.SAME_DIRECTION")
recurring = recurring.groupby("setting", sort=False)
gp.show.table(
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


steered = gp.pooled(steering_test, main)
matched = method.at_equal_disturbance(steered)


# %%
def control_test(found: gp.Search) -> pd.DataFrame:
    draws, items = run.draws(found.saes.repeat, thinned=5), found.fold.held_out
    generator = np.random.default_rng(draws.seed)
    shuffles = {
        draw: gp.choose_clamps(
            method.shuffled_labels(found.circuit, generator), found.contrast.rules
        )
        for draw in range(draws.size)
    }
    shuffled = draws.numbered(gp.clamp(lm, found.saes, items, shuffles), "shuffled labels")
    (twin,) = (each for each in untrained if each.fold is found.fold)
    plans = {"untrained, none": gp.NO_CLAMPS, "untrained": twin.clamps}
    unlearned = gp.clamp(random_lm, twin.saes, items, plans)
    real = held_out(found).query("intervention != 'without last layer'")
    return pd.concat([real, shuffled, unlearned.rename(columns={"plan": "intervention"})])


# Such a model's own text is noise, so its dictionaries train on the sentences that label them.
random_lm = gp.with_random_weights(lm, run["seed"])
text = [sentence.text for sentence in gp.inputs.labelling_sentences(run)]
random_saes = gp.load_dictionaries(
    random_lm, "local", run["sites"], text, scale=run["scale"], seed=run["seed"]
)
untrained = gp.search(run, random_lm, [random_saes], folds)
controls = gp.pooled(control_test, main)
sizes = len(ours), sum(len(found.clamps) for found in untrained)
random_lm = random_saes = untrained = None  # frees their memory

# %% tags=["hide-input"]
for measure in ("delta_p", "m"):
    gp.show.chart(
        figures.effect_against_disturbance(steered, measure),
        "Effect against cost, from strength 0 to 2, with 95% intervals. The steeper a line, "
        "the more precise its method. Disturbance is the KL divergence of all other next tokens, "
        "drawn on a square-root scale.",
    )
gp.show.chart(
    gp.show.dots(controls, "m", "intervention", gp.show.LOG_ODDS),
    "The two controls should move m less than the real clamps (targeted) do. The untrained model has "
    "its own starting point. Bars are 95% intervals.",
)
gp.show.say(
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
def unseen_test(found: gp.Search) -> pd.DataFrame:
    draws = run.draws(found.saes.repeat, thinned=10)
    tables = [scores[:0].assign(set="").drop(columns="setting")]
    active = gp.activity(lm, found.saes, found.fold.discovery)
    random = gp.random_controls(found.clamps, active, draws.size, draws.seed)
    for kind in ("words", "phrases"):
        if len(items := gp.with_continuations(found.fold.held_out, kind)):
            control = gp.clamp(lm, found.saes, items, random, matched_to=found.clamps)
            both = [held_out(found, items), draws.numbered(control, "random")]
            tables.append(pd.concat(both).assign(set=kind))
    return pd.concat(tables)


unseen = gp.pooled(unseen_test, main)

# %%
site, parses = f"resid_{max(lm.n_layers - 2, 0)}", []
seeded = gp.inputs.probes(run, lm, [site])
# Each set meets one seed's probe. The fewer of the two are used again in turn.
for n, saes, probe in zip(range(max(len(sets), len(seeded))), cycle(sets), cycle(seeded)):
    for found in (found for found in main if found.saes is saes):
        for name, plan in {"none": gp.NO_CLAMPS, "targeted": found.clamps}.items():
            actions = gp.action_probabilities(
                lm, probe, found.fold.held_out, gp.Clamper(saes, [plan])
            )
            parses.append(actions.assign(intervention=name, repeat=n))
parses = pd.concat(parses)

# %% tags=["hide-input"]
if len(unseen):
    shown = unseen.assign(row=unseen["set"] + ", " + unseen["intervention"])
    gp.show.chart(
        gp.show.dots(shown, "m", "row", gp.show.LOG_ODDS),
        "Continuations that the search never saw, with 95% intervals. If the clamps change the "
        "syntax, “targeted” moves away from “none” here too, and “random” does not.",
    )
gp.show.chart(
    gp.show.dots(
        parses, "GP", "intervention", "probability of the GP parse", points=parses, reference=0.5
    ),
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
third = gp.with_continuations(gp.inputs.stimuli(run), "sets")
tests = gp.search(run, lm, sets, gp.swap_halves(third, run["seed"]))
reduced = gp.pooled(held_out, tests).drop(columns="half") if tests else scores[:0]

# %% tags=["hide-input"]
if len(reduced):
    gp.show.chart(
        gp.show.dots(reduced, "delta_p", "intervention", gp.show.DELTA_P, points=reduced),
        "MV/RR with sets of continuations. In a reversal, the clamps take Δp left of the line. Small "
        "dots are held-out items.",
    )
    gp.show.say(*gp.show.describe_reversals(reduced))

# %% [markdown]
# ## Verdicts

# %%
tables = {
    "settings": scores,
    "counterparts": matches,
    "spans": spans,
    "methods": steered,
    "equal_disturbance": matched,
    "controls": controls,
    "unseen": unseen,
    "parses": parses,
    "mvrr": reduced,
}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p sites resid`. Do the features still beat a mean direction with fewer sites?
# - In `counterparts.csv`, which label's features come back most often?
