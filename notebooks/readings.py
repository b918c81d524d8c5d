# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does the model keep both readings?
#
# A reader might commit to one reading, or keep both until the sentence decides. The paper counts the
# features of each that are active (its section 5.1). We first ask causally, with no dictionaries: what
# does the model lose if we make it commit?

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
halves = gp.swap_halves(items, run["seed"])
lm = gp.inputs.model(run, items)

# %% [markdown]
# ## Force one reading
#
# On half of the verbs, we find the **direction** at the noun that separates *While the ranger tracked
# the deer* from *While the ranger dozed the deer*, in each layer but the last. On the other half, we
# **force** the ambiguous prefix: along that direction, its noun gets the value that it has in one of
# its own two unambiguous versions. Everything else stays.
#
# We then measure the surprisal of the **turning word**, which rules out the garden path: *While the
# ranger hunted the deer **ran***. Where the items have none, we take the non-GP continuation. A model
# that had already taken the garden path loses nothing when forced onto it. One that kept the other
# reading does. The control moves a **random** direction just as far.
#
# - **K1.** Forcing the garden path **costs** the turning word over 0.5 bits more than the control does.
#   A mean could hide items that each commit a different way, so we also force the other reading, and
#   see what that costs the GP continuation. The lesser of an item's two costs is over 0.5 bits too.
#   This is untestable unless the two forces reliably differ by that much.
# - **K2.** Over half of a plural noun's effect on *were* against *was* survives forcing.

# %%
axes = {half: gp.reading_axis(lm, half.discovery) for half in halves}


def commitment_test(half: gp.Fold) -> dict[str, pd.DataFrame]:
    axis, prefixes = axes[half], method.with_turning_word(half.held_out)
    states, forces = gp.last_states(lm, prefixes), {"none": None}
    for reading, name in method.POLES.items():
        goals = axis.coordinates(gp.last_states(lm, gp.version(prefixes, name)))
        forces[reading] = gp.Force(axis.directions, goals)
    draws = max(run.scale.draws // 20, 2)
    random = dict(enumerate(gp.random_forces(forces["gp"], states, draws, run["seed"])))
    singly = {str(n): forces["gp"].only_in(n) for n in range(lm.n_layers - 1)}
    plural, singular, usable = method.in_both_numbers(prefixes)
    number = method.agreement(gp.force(lm, plural, forces), gp.force(lm, singular, forces))
    return {
        "commitment": method.as_commitment(gp.force(lm, prefixes, forces | random)),
        "layers": method.as_commitment(gp.force(lm, prefixes, singly)),
        "number": number.merge(usable),
        "places": prefixes[["condition", "item", "cluster"]].assign(place=axis.place(states)),
    }


tested = [commitment_test(half) for half in halves]
tables = {name: pd.concat(each[name] for each in tested) for name in tested[0]}
tables["layers"] = tables["layers"].rename(columns={"forced": "layer"}).astype({"layer": int})


# %% tags=["hide-input"]
def draw_costs(name: str, what: str) -> None:
    rows = {"gp": "forced to GP", "random": "random, as far", "non_gp": "forced to non-GP"}
    costs = claims.costs(tables[name]).rename(columns=rows | {"lesser": "the lesser of the two"})
    keys = list(costs.filter(["condition", "item", "cluster", "repeat"]))
    long = costs.drop(columns="span").melt(keys, var_name="force", value_name="cost")
    gp.show.chart(
        gp.show.dots(long, "cost", "force", "cost to the other reading's word (bits)", points=long),
        f"What forcing {what} costs, on held-out verbs. Large dots are means with 95% intervals, and "
        "small ones are items.",
        name,
    )


draw_costs("commitment", "the direction")
gp.show.evidence("K1")
if len(tables["number"]):
    gp.show.chart(
        gp.show.dots(tables["number"], "agreement", "forced", "effect of a plural noun (bits)"),
        "How far a plural noun moves the odds of “were” against “was” under each force, with 95% intervals.",
        "number",
    )
gp.show.evidence("K2")
natural = tables["commitment"].query("forced == 'none'")[["condition", "item", "surprisal"]]
by_layer = tables["layers"].merge(natural, on=["condition", "item"], suffixes=("", "_natural"))
by_layer = by_layer.eval("cost = surprisal - surprisal_natural").assign(force="forced to GP")
gp.show.chart(
    gp.show.lines(
        gp.summarize(by_layer, "cost", ["condition", "force", "layer"]),
        "layer",
        "force",
        "cost (bits)",
    ),
    "The cost to the turning word of forcing one layer alone, which later layers are free to undo, "
    "with 95% intervals.",
    "layers commitment",
)

# %% [markdown]
# ## By degrees, or all or nothing?
#
# A prefix's **place** is where its noun lies along the direction, from the non-GP-only verbs (0) to the
# GP-only ones (1). We take further model-written verbs, from those that always take an object
# (*thanked*) to those that never do (*sneezed*). A verb's **bias** is the model's own log odds, straight
# after it and in other sentences, of *the* against a comma (NP/Z) or against *that* (NP/S).

# %%
graded = gp.graded_verbs().merge(items[["condition"]].drop_duplicates())
graded = graded.groupby(["condition", "takes_object"]).head(run.scale.items or len(graded))
tables["verbs"] = pd.DataFrame(
    columns=["condition", "verb", "takes_object", "cluster", "bias", "place"]
)
if len(graded):
    placed = pd.concat(
        own.held_out.assign(place=axes[half].place(gp.last_states(lm, own.held_out)))
        for own in gp.by_unseen_verb(halves, gp.in_frames(gp.verb_bias(lm, graded)), "graded")
        for half in halves
        if half.discovery is own.discovery
    )
    by_verb = placed.groupby(list(tables["verbs"])[:4], sort=False, as_index=False)
    tables["verbs"] = by_verb[["bias", "place"]].mean()

# %% tags=["hide-input"]
places = tables["places"].assign(items="ambiguous items")
gp.show.chart(
    gp.show.dots(places, "place", "items", "place: 0 is non-GP and 1 is GP", points=places),
    "The place of each held-out item, and their mean with its 95% interval.",
    "places",
)
if len(graded):
    shown = tables["verbs"].rename(columns={"bias": "bias_towards_an_object"})
    gp.show.chart(
        gp.show.scatter(shown, "bias_towards_an_object", "place", "takes_object", ["verb"]),
        "Each point is one further verb, coloured by how readily it takes an object.",
        "verbs",
    )

# %% [markdown] tags=["with-dictionaries"]
# ## The same with features
#
# Now we force the reading by copying the circuit's syntactic features at the noun from an unambiguous
# version, in every layer but the last. The control copies as many random active features.
#
# The paper's own test counts features. From the upper half of each circuit, and from the verb on, we
# take the **GP** features (object and clause-end detectors) and the **non-GP** ones (subject and CP-verb
# detectors). A feature had to be active to be chosen, so we count on held-out items, and the unambiguous
# verbs give the baseline (**C12**).


# %% tags=["with-dictionaries"]
def feature_test(found: gp.Search) -> pd.DataFrame:
    nodes = gp.feature_plans(found.circuit, lm.n_layers)["without last layer"]
    size, seed, _ = run.draws(found.saes.repeat, thinned=20)
    active = gp.activity(lm, found.saes, gp.version(found.fold.discovery, "gp"))
    random = gp.random_controls(nodes.assign(value=0), active, size, seed)
    plans = {"none": (nodes[:0], "gp")} | {n: (own, "gp") for n, own in random.items()}
    plans |= {reading: (nodes, name) for reading, name in method.POLES.items()}
    prefixes = method.with_turning_word(found.fold.held_out)
    return method.as_commitment(method.copy_features(lm, found.saes, prefixes, plans))


def shares_active(found: gp.Search) -> pd.DataFrame:
    nodes, prefixes = gp.reading_features(found.circuit, lm.n_layers), found.fold.held_out
    return pd.concat(
        gp.group_activity(lm, found.saes, gp.version(prefixes, name), nodes, ["reading"]).assign(
            verb=name
        )
        for name in gp.show.VERBS
    )


if run.has_dictionaries:
    sets = gp.inputs.dictionaries(run, lm)
    main = gp.search(run, lm, sets, gp.inputs.folds(run, items))
    tables["feature_commitment"] = gp.pooled(feature_test, main)
    tables["items"] = gp.pooled(shares_active, main)
    if further := gp.search(run, lm, sets, gp.inputs.further_folds(run, items)):
        tables["second_set"] = gp.pooled(shares_active, further)


# %% tags=["hide-input", "with-dictionaries"]
def draw_shares(name: str, where: str) -> None:
    if len(rows := tables.get(name, [])):
        rows = rows.assign(verb=rows["verb"].map(gp.show.VERBS))
        shares = gp.summarize(rows, "share", ["condition", "reading", "verb"])
        gp.show.chart(
            gp.show.lines(
                shares, "verb", "reading", "share active", x_type="ordinal", y_domain=(0, 1)
            ),
            f"The share of each reading's features that are active on {where}, with 95% intervals.",
            name,
        )


if run.has_dictionaries:
    draw_costs("feature_commitment", "the features")
    draw_shares(
        "items", "in-sample items" if main[0].fold.name == gp.IN_SAMPLE else "held-out items"
    )
    gp.show.evidence("C12")
    draw_shares("second_set", "a second set of items")

# %% [markdown]
# ## Verdicts

# %%
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p model gpt2 -p dictionaries none`. Does it commit where this model does?
# - Join `places.csv` to `commitment.csv` on `condition` and `item`. Do items with a lower `place` lose more?
