# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do different constructions share attention heads?
#
# In *I know who the nurse followed*, the **filler** *who* promises a **gap** where the object would be.
# In *No pilots have ever*, the word *no* licenses the **negative polarity item** (NPI) *ever*. Kumon
# and Yanaka (2026) report that filler-gap constructions share a few heads, and that NPIs do not.
# This chapter repeats their tests, and those of CausalGym (Arora, Jurafsky and Potts 2024).
#
# Those studies used models of a billion parameters and more, and **a small model cannot refute a
# result on a large one**. Published figures marked *second-hand* come from summaries that we could
# not check against the papers, as does the list of constructions. The thresholds are our own.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
stimuli = "builtin"
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("shared_syntax", globals())

import pandas as pd
from gardenpath.claims.wording import in_words, listed
from gardenpath.messages import progress
from gardenpath.sites import select_sites
from gardenpath.stats.intervals import Estimate, ratio, summarize
from gardenpath.studies.shared_syntax import findings, head_maps, measures, rules, views
from gardenpath.studies.shared_syntax.judgements import STRENGTHS, TESTED, blimp, own_judgements
from gardenpath.studies.shared_syntax.pairs import (
    FILLER_GAP,
    NPI,
    garden_path_pairs,
    minimal_pairs,
    relabelled,
    text_of,
)
from gardenpath.studies.shared_syntax.patching import scorable
from gardenpath.studies.shared_syntax.sizes import SIZES, sizes_for

page = gp.show.Page(run)

# %%
benchmark = blimp(SIZES[run["scale"]].judgements) if run["outside_data"] else None
items = gp.inputs.items(run)
lm = gp.inputs.model(run, items)
n_heads = lm.network.config.num_attention_heads
sizes = sizes_for(run["scale"], lm.n_layers * n_heads)

# %% [markdown]
# ## Does the model know these constructions?
#
# Each model-written pair has a **base** and a **source** prefix that differ in one cue, and so call
# for different next words. We keep a construction if the cue moves the model the right way in at
# least 75% of its training pairs. The test pairs are new sentences: **in distribution** (ID) with
# the same words, and **out of distribution** (OOD) with none of the same content words.

# %%
pairs = scorable(lm, minimal_pairs(sizes.train, sizes.test, seed))
training = dict(list(pairs.query("split == 'train'").groupby("construction", sort=False)))
accuracy = {
    name: measures.accuracy(lm, own) for name, own in progress(training.items(), "Checking")
}

# %%
first = pairs.drop_duplicates("construction")
behaviour = first[["construction", "family"]].assign(
    base=first["base"].map(text_of) + " [" + first["base_label"].str.strip() + "]",
    source=first["source"].map(text_of) + " [" + first["source_label"].str.strip() + "]",
    accuracy=first["construction"].map(accuracy),
)
behaviour["kept"] = behaviour["accuracy"] >= head_maps.MIN_ACCURACY

# %%
members = {name: behaviour[behaviour["family"] == name] for name in (FILLER_GAP, NPI)}
kept = {name: list(rows.query("kept")["construction"]) for name, rows in members.items()}
# A family that the model fails is still measured, but gets no verdict.
families = {
    name: own if len(own) > 1 else list(members[name]["construction"]) for name, own in kept.items()
}
studied = [
    *families[FILLER_GAP],
    *families[NPI],
    *behaviour.query("family == 'control'")["construction"],
]

# %% tags=["hide-input"]
gp.show.table(behaviour, "One pair of each construction, with the word that should follow.", 2)
gp.show.say(
    f"Constructions that fail the check: {listed(behaviour.query('not kept')['construction'])}."
)

# %% [markdown]
# ## Where does the cue travel?
#
# **Patching** runs one prefix with one activation taken from the other. **ODDS** is how far, in log
# probability, that moves the prediction towards the other prefix's, over both directions. For NPIs
# it follows *ever* alone, since *often* is grammatical either way. We patch each layer at the end of
# each region, and then each head at the last word.

# %%
regions, maps = [], {}
for name in progress(studied, "Patching"):
    own = training[name]
    sweep = measures.region_map(lm, own.head(sizes.sweeps))
    regions.append(sweep.assign(construction=name, family=own["family"].iloc[0]))
    maps[name] = measures.head_map(lm, own.head(sizes.heads))

# %%
reworded = scorable(
    lm, relabelled(pd.concat(training[name].head(sizes.sweeps) for name in studied))
)
other_labels = {
    name: measures.head_map(lm, own)
    for name, own in progress(
        reworded.groupby("construction", sort=False), "Patching with other labels"
    )
}

# %%
regions = pd.concat(regions)
heads, similar = head_maps.as_table(maps, n_heads), head_maps.similarities(maps)
groups = {
    "filler-gap": (families[FILLER_GAP], None),
    "NPI": (families[NPI], None),
    "between the families": (families[FILLER_GAP], families[NPI]),
}
sharing = pd.DataFrame(
    (labels, name, *head_maps.estimate(head_maps.mean_correlation(own, *group)))
    for labels, own in (("him, ever", maps), ("them, any", other_labels))
    for name, group in groups.items()
    if set(group[0]) | set(group[1] or ()) <= set(own)
).set_axis(["labels", "constructions", *Estimate._fields], axis=1)

# %% tags=["hide-input"]
gp.show.chart(
    views.region_maps(regions),
    f"Mean ODDS by layer and region, on {sizes.sweeps} pairs a construction. In the residual "
    "stream, look for the layer at which the green leaves the cue and reaches the last word.",
)
gp.show.chart(
    views.head_maps(heads, families[FILLER_GAP][0], families[NPI][0]),
    f"Each head's ODDS at the last word, on up to {sizes.heads} pairs. Pick two constructions: if "
    "they share heads, the same cells are dark in both.",
)
gp.show.chart(
    views.similarity_map(similar),
    "Correlations between head maps. A family that shares heads makes a dark block. The diagonal "
    "compares two halves of one construction's pairs.",
)
gp.show.chart(
    gp.show.intervals(
        sharing.assign(panel="Shared heads"), "constructions", "mean correlation", "labels", "panel"
    ),
    "Shared next words could mimic shared syntax, so the maps are remade with other words. "
    "Intervals are 95% bootstraps over pairs.",
)

# %% [markdown]
# ## Are three heads enough?
#
# We choose three heads on a family's *other* constructions, and patch them together on test pairs.
# **Recovery** is their ODDS over that of patching the whole last residual stream. We also try the
# other family's three heads. To see whether the choice is a fluke, we resample the training pairs
# and choose again.

# %%
top = {family: head_maps.top_heads(maps, names, n_heads) for family, names in families.items()}
tests = dict(list(pairs.query("split != 'train'").groupby("construction", sort=False)))
rivals, patched = {FILLER_GAP: top[NPI], NPI: top[FILLER_GAP]}, []
for family, names in families.items():
    for name in progress(names, "Patching three heads"):
        elsewhere = head_maps.top_heads(maps, [n for n in names if n != name], n_heads)
        sets = {"own": elsewhere, "other": rivals[family]}
        patched.append(measures.head_sets(lm, tests[name], sets))

# %%
patched = pd.concat(patched)
stable = pd.concat(
    head_maps.stability(maps, names, n_heads).assign(family=family)
    for family, names in families.items()
)
recovery = pd.DataFrame(
    (name, split, f"{source} family's heads", *ratio(rows, source, "whole"))
    for (name, split), rows in patched.groupby(["construction", "split"], sort=False)
    for source in ("own", "other")
).set_axis(["construction", "split", "heads", *Estimate._fields], axis=1)

# %% tags=["hide-input"]
share = "recovery (share of the cue's effect)"
vague = recovery.query("high - low > 1")["construction"].unique()  # they would flatten the rest
if len(clear := recovery[~recovery["construction"].isin(vague)]):
    gp.show.chart(
        gp.show.intervals(clear, "construction", share, "heads", "split"),
        "Recovery by three heads, with 95% intervals. At 1 they carry the whole effect.",
    )
if len(vague):
    gp.show.say(
        f"Not drawn, since the cue's effect is too small to take a share of: {listed(vague)}."
    )
gp.show.say(*findings.chosen_heads(top, stable))
gp.show.table(
    stable.query("chosen or share >= 0.01")[["family", "layer", "head", "chosen", "share"]],
    "The share of resamples that put each head among the top three, for those that reach 1%.",
    2,
)

# %% [markdown]
# ## Would any three heads do as well?
#
# The other family's heads might recover something just because they carry whatever came earlier in
# the sentence. So we compare them, on the ID test pairs, with **random** triples of other heads from
# the same layers, and with the top three heads of an **unrelated** task: naming a country's capital.
#
# **SS5** holds if, in both directions, they recover over a quarter of the effect, beat 95% of the
# random triples, and recover more than the unrelated heads. Recovery is pooled over a family, so
# constructions with large effects count for more, and one shared head can be enough. The chart
# above shows each construction alone.

# %%
baselines = []
for family, names in families.items():
    sets = head_maps.rival_sets(maps, rivals[family], n_heads, sizes.random_triples, seed)
    for name in progress(names, "Patching baselines"):
        baselines.append(measures.head_sets(lm, tests[name].query("split == 'ID'"), sets))
baselines = pd.concat(baselines)

# %% tags=["hide-input"]
kinds = {
    "other": "the other family's",
    "random": "random, on average",
    "unrelated": "the unrelated task's",
}
averaged = baselines.assign(random=baselines.filter(like="random").mean(axis=1))
compared = pd.concat(
    summarize(averaged, column, ["family"], over="whole").assign(heads=kind)
    for column, kind in kinds.items()
    if column in averaged
)
gp.show.chart(
    gp.show.intervals(compared, "heads", share, panel="family"),
    "Each family's recovery by three heads that were not chosen on it, with 95% intervals. A shared "
    "mechanism would put the top row well to the right of the others.",
)

# %% [markdown]
# ## Is one direction enough?
#
# **Distributed alignment search** (DAS) trains a direction whose swap flips the prediction. Its
# rivals are a logistic probe's direction, the difference of means, a random direction and the full
# vector. Each acts on the last word's residual stream, at four layers in turn. **Selectivity**
# subtracts the odds that a method gets for the arbitrary labels *dog* and *give*.

# %%
sites, swaps = select_sites("resid/5", lm.n_layers)[:-1], []
fitted = [(name, names) for names in families.values() for name in names[: sizes.das_constructions]]
for name, names in progress(fitted, "Fitting directions"):
    others = pd.concat(training[other] for other in names if other != name)
    given = (training[name], others, tests[name])
    swaps.append(measures.direction_swaps(lm, *given, sites, sizes.das_steps, seed))

# %% tags=["hide-input"]
swaps = pd.concat(swaps)
for measure, name in (("odds", "ODDS"), ("selectivity", "selectivity")):
    summary = summarize(swaps.dropna(subset=measure), measure, ["family", "method", "split"])
    gp.show.chart(
        gp.show.intervals(summary, "method", f"{name} (nats)", "split", "family"),
        f"Mean {name} over {listed(sites)}, with 95% intervals. A method that overfits has its OOD "
        f"point to the left of its ID one. Constructions: {listed(own for own, _ in fitted)}.",
    )

# %% [markdown]
# ## Does turning the heads up help?
#
# We multiply the three filler-gap heads by a factor at every word, and ask how often a grammatical
# sentence is likelier than its ungrammatical twin. Random triples from the same layers show what any
# amplification does. The pairs are BLiMP's (Warstadt et al. 2020) with `outside_data`, and
# otherwise our own OOD ones.

# %%
sentences = own_judgements(pairs, sizes.judgements) if benchmark is None else benchmark
triples = head_maps.random_triples(top[FILLER_GAP], n_heads, sizes.random_triples, seed)
random = {f"random {n}": triple for n, triple in enumerate(triples)}
steered = {f"× {factor}": (top[FILLER_GAP], factor) for factor in STRENGTHS}
controls = {name: (triple, TESTED) for name, triple in random.items()}
judged = pd.concat(
    [
        measures.judgements(lm, sentences, steered),
        measures.judgements(lm, sentences.query("family == @FILLER_GAP"), controls),
    ]
)

# %% tags=["hide-input"]
shown = judged.assign(plan=judged["plan"].mask(judged["plan"].isin(random), f"random × {TESTED}"))
gp.show.chart(
    gp.show.intervals(
        summarize(shown, "correct", ["family", "plan"]), "plan", "accuracy", panel="family"
    ),
    f"Accuracy on {len(sentences):,} pairs from "
    f"{'our own templates' if benchmark is None else 'BLiMP'}, with 95% intervals. × 1.0 is the "
    "model as it stands, so a factor that helps lies to the right of it.",
)

# %% [markdown]
# ## Do the same heads carry a garden path?
#
# Whether *the deer* is an object depends on the verb, three words back, much as a gap depends on
# its filler. So we treat each item's GP-only and non-GP-only prefixes as a pair.
#
# **SS11**, our own claim, holds if the filler-gap heads recover over a quarter of the verb's effect
# in each structure, and beat 95% of the random triples.

# %%
joined, garden_maps = [], {}
for name, own in scorable(lm, garden_path_pairs(items)).groupby("construction", sort=False):
    garden_maps[name] = measures.head_map(lm, own)
    odds = measures.head_sets(lm, own, top | random)
    keys = items.loc[own.index, ["condition", "item"]].reset_index(drop=True)
    joined.append(keys.join(odds[["construction", "cluster", "whole", *top, *random]]))

# %% tags=["hide-input"]
joined = pd.concat(joined or [pd.DataFrame(columns=["construction"])])
heads = head_maps.as_table(maps | garden_maps, n_heads)
if garden_maps:
    gp.show.chart(
        views.head_maps(heads, families[FILLER_GAP][0], next(iter(garden_maps))),
        "The garden paths' own head maps, beside any construction's. Shared heads are dark in both.",
    )
    gp.show.table(
        pd.DataFrame(
            {
                "structure": name,
                "r with filler-gap maps": format(
                    head_maps.estimate(
                        head_maps.mean_correlation(maps | garden_maps, [name], families[FILLER_GAP])
                    ),
                    ".2f",
                ),
                **{
                    f"recovery, {family} heads": f"{ratio(rows, family, 'whole'):.2f}"
                    for family in top
                },
                "recovery, random triples": rows[list(random)].mean().mean() / rows["whole"].mean(),
            }
            for name, rows in joined.groupby("construction", sort=False)
        ),
        "How much of the verb's effect other constructions' heads carry, with 95% intervals.",
        2,
    )
    gp.show.say(
        in_words(
            rules.with_enough(rules.garden_path_claims(joined), kept),
            "SS11",
            "The filler-gap heads also carry a garden-path verb's reading",
            "In at least one structure, the filler-gap heads carry too little of the verb's "
            "reading, or too many random triples do as well",
            "Whether the filler-gap heads carry a garden-path verb's reading is unclear",
        )
        + "."
    )

# %% [markdown]
# ## Verdicts

# %%
claims = rules.similarity_claims(maps, families, top[FILLER_GAP], lm.n_layers)
knows_control = behaviour.query("family == 'control'")["kept"].any()
claims += rules.recovery_claims(patched) + rules.baseline_claims(baselines, knows_control)
claims += rules.direction_claims(swaps)
claims += rules.steering_claims(judged, benchmark is not None) + rules.garden_path_claims(joined)
claims = rules.with_enough(claims, kept)

# %% tags=["hide-input"]
texts = pairs[["construction", "split", "cluster"]].assign(
    base=pairs["base"].map(text_of), source=pairs["source"].map(text_of)
)
page.finish(
    findings.opening(claims, sharing, behaviour, lm.network.num_parameters()),
    claims,
    {
        "behaviour": behaviour,
        "regions": regions,
        "heads": heads,
        "similarity": similar,
        "recovery": patched.merge(texts),
        "baselines": baselines.merge(texts),
        "stability": stable,
        "directions": swaps.merge(texts),
        "judgements": judged,
        "garden_paths": joined,
    },
)

# %% [markdown]
# ## Try it
#
# - Compare *cleft* with *topicalisation* in the head maps. Which heads does only one of them use?
# - Run this with `-p model gpt2`, or with `pythia-410m-deduped`, which is nearer to the study's
#   Pythia-1B. Do its filler-gap heads lie at the same depth?

# %% tags=["live"]
views.compare_heads(heads)
