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
from gardenpath.studies.shared_syntax import claims, heads, pairs, patching, views
from gardenpath.studies.shared_syntax.pairs import CONTROL, FILLER_GAP, NPI, first_of_each

page = gp.show.Page(run)

# %%
benchmark = pairs.blimp(pairs.SIZES[run["scale"]].judgements) if run["outside_data"] else None
lm = gp.inputs.model(run)
n_heads = lm.network.config.num_attention_heads
run.facts["million_parameters"] = round(lm.network.num_parameters() / 1e6)
sizes = pairs.sizes_for(run["scale"], lm.n_layers * n_heads)

# %% [markdown]
# ## Does the model know these constructions?
#
# Each model-written pair has a **base** and a **source** prefix that differ in one cue, and so call
# for different next words. We keep a construction if the cue moves the model the right way in at
# least 75% of its training pairs. The test pairs are new sentences: **in distribution** (ID) with
# the same words, and **out of distribution** (OOD) with none of the same content words.

# %%
every = patching.scorable(lm, pairs.minimal_pairs(sizes.train, sizes.test, seed))
accuracy = patching.accuracies(lm, every.query("split == 'train'"))
behaviour = pairs.examples(every).assign(accuracy=lambda rows: rows["construction"].map(accuracy))
behaviour["kept"] = behaviour["accuracy"] >= heads.MIN_ACCURACY

families = heads.studied(behaviour)
studied = every[every["construction"].isin([*families[FILLER_GAP], *families[NPI], CONTROL])]
training, tests = studied.query("split == 'train'"), studied.query("split != 'train'")

# %% tags=["hide-input"]
gp.show.table(behaviour, "One pair of each construction, with the word that should follow.", 2)
failed = ", ".join(behaviour.query("not kept")["construction"])
gp.show.say(f"Constructions that fail the check: {failed or 'none'}.")

# %% [markdown]
# ## Where does the cue travel?
#
# **Patching** runs one prefix with one activation taken from the other. **ODDS** is how far, in log
# probability, that moves the prediction towards the other prefix's, over both directions. For NPIs
# it follows *ever* alone, since *often* is grammatical either way. We patch each layer at the end of
# each region, and then each head at the last word.

# %%
few = first_of_each(training, sizes.sweeps)
regions = patching.region_maps(lm, few)
maps = patching.head_maps(lm, first_of_each(training, sizes.heads))
similar = heads.similarities(maps)

reworded = patching.head_maps(lm, patching.scorable(lm, pairs.relabelled(few)))
sharing = pd.concat(
    heads.sharing(own, families).assign(labels=labels)
    for labels, own in (("him, ever", maps), ("them, any", reworded))
)

# %% tags=["hide-input"]
gp.show.chart(
    views.region_maps(regions),
    f"Mean ODDS by layer and region, on {sizes.sweeps} pairs a construction.",
    "regions",
)
by_head = heads.as_table(maps, n_heads)
gp.show.chart(
    views.head_maps(by_head, families[FILLER_GAP][0], families[NPI][0]),
    f"Each head's ODDS at the last word, on up to {sizes.heads} pairs. The menus pick the "
    "two constructions.",
    "heads",
)
gp.show.chart(
    views.similarity_map(similar),
    "Correlations between head maps. The diagonal compares two halves of one construction's pairs.",
    "similarity",
)
gp.show.chart(
    gp.show.intervals(
        sharing.assign(panel="Shared heads"), "constructions", "mean correlation", "labels", "panel"
    ),
    "Shared next words could mimic shared syntax, so the maps are remade with other words. "
    "The 95% intervals are over pairs.",
    "sharing",
)
gp.show.evidence("SS1", "SS4")

# %% [markdown]
# ## Are three heads enough?
#
# We choose three heads on a family's *other* constructions, and patch them together on test pairs.
# **Recovery** is their ODDS over that of patching the whole last residual stream. We also try the
# other family's three heads. To see whether the choice is a fluke, we resample the training pairs
# and choose again.

# %%
top = {family: heads.top_heads(maps, names, n_heads) for family, names in families.items()}
rivals, patched = {FILLER_GAP: top[NPI], NPI: top[FILLER_GAP]}, []
for (family, name), own in tests.groupby(["family", "construction"], sort=False):
    elsewhere = heads.top_heads(maps, [n for n in families[family] if n != name], n_heads)
    patched.append(patching.head_sets(lm, own, {"own": elsewhere, "other": rivals[family]}))
patched = pd.concat(patched)

stable = pd.concat(
    heads.stability(maps, names, n_heads).assign(family=family)
    for family, names in families.items()
)

# %% tags=["hide-input"]
recovery = pd.concat(
    gp.summarize(patched, source, ["construction", "split"], over="whole").assign(
        heads=f"{source} family's heads"
    )
    for source in ("own", "other")
)
share = "recovery (share of the cue's effect)"
vague = recovery.query("high - low > 1")["construction"].unique()  # they would flatten the rest
if len(clear := recovery[~recovery["construction"].isin(vague)]):
    gp.show.chart(
        gp.show.intervals(clear, "construction", share, "heads", "split"),
        "Recovery by three heads, with 95% intervals. At 1 they carry the whole effect.",
        "recovery",
    )
if len(vague):
    gp.show.say(
        f"Not drawn, since the cue's effect is too small to take a share of: {', '.join(vague)}."
    )
gp.show.say(*claims.chosen_heads(top, stable))
gp.show.table(
    stable.query("chosen or share >= 0.01")[["family", "layer", "head", "chosen", "share"]],
    "The share of resamples that put each head among the top three, for those that reach 1%.",
    2,
)
gp.show.evidence("SS2", "SS3", "SS6")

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
for family, own in tests.query("split == 'ID'").groupby("family", sort=False):
    sets = heads.rival_sets(maps, rivals[family], n_heads, sizes.random_triples, seed)
    baselines.append(patching.head_sets(lm, own, sets))
baselines = pd.concat(baselines)

# %% tags=["hide-input"]
kinds = {
    "other": "the other family's",
    "random": "random, on average",
    "unrelated": "the unrelated task's",
}
averaged = baselines.assign(random=baselines.filter(like="random").mean(axis=1))
compared = pd.concat(
    gp.summarize(averaged, column, ["family"], over="whole").assign(heads=kind)
    for column, kind in kinds.items()
    if column in averaged
)
gp.show.chart(
    gp.show.intervals(compared, "heads", share, panel="family"),
    "Each family's recovery by three heads that were not chosen on it, with 95% intervals.",
    "baselines",
)
gp.show.evidence("SS5")

# %% [markdown]
# ## Is one direction enough?
#
# **Distributed alignment search** (DAS) trains a direction whose swap flips the prediction. Its
# rivals are a logistic probe's direction, the difference of means, a random direction and the full
# vector. Each acts on the last word's residual stream, at four layers in turn. **Selectivity**
# subtracts the odds that a method gets for the arbitrary labels *dog* and *give*.

# %%
sites = patching.direction_sites(lm)
fitted = [name for names in families.values() for name in names[: sizes.das_constructions]]
tested = tests[tests["construction"].isin(fitted)]
swaps = patching.direction_swaps(lm, training, tested, sites, sizes.das_steps, seed)

# %% tags=["hide-input"]
for measure, name in (("odds", "ODDS"), ("selectivity", "selectivity")):
    summary = gp.summarize(swaps.dropna(subset=measure), measure, ["family", "method", "split"])
    gp.show.chart(
        gp.show.intervals(summary, "method", f"{name} (nats)", "split", "family"),
        f"Mean {name} over {', '.join(sites)}, with 95% intervals. "
        f"Constructions: {', '.join(fitted)}.",
        "directions",
    )
gp.show.evidence("SS7", "SS9", "SS10")

# %% [markdown]
# ## Does turning the heads up help?
#
# We multiply the three filler-gap heads by a factor at every word, and ask how often a grammatical
# sentence is likelier than its ungrammatical twin. Random triples from the same layers show what any
# amplification does. The pairs are BLiMP's (Warstadt et al. 2020) with `outside_data`, and
# otherwise our own OOD ones.

# %%
sentences = pairs.own_judgements(every, sizes.judgements) if benchmark is None else benchmark
triples = heads.random_triples(top[FILLER_GAP], n_heads, sizes.random_triples, seed)
random = {f"random {n}": triple for n, triple in enumerate(triples)}
steered = {f"× {factor}": (top[FILLER_GAP], factor) for factor in claims.STRENGTHS}
controls = {name: (triple, claims.TESTED) for name, triple in random.items()}
judged = pd.concat(
    [
        patching.judgements(lm, sentences, steered),
        patching.judgements(lm, sentences.query("family == @FILLER_GAP"), controls),
    ]
)

# %% tags=["hide-input"]
shown = judged.assign(
    plan=judged["plan"].mask(judged["plan"].isin(random), f"random × {claims.TESTED}")
)
gp.show.chart(
    gp.show.intervals(
        gp.summarize(shown, "correct", ["family", "plan"]), "plan", "accuracy", panel="family"
    ),
    f"Accuracy on {len(sentences):,} pairs from "
    f"{'our own templates' if benchmark is None else 'BLiMP'}, with 95% intervals. × 1.0 is the "
    "model as it stands.",
    "judgements",
)
gp.show.evidence("SS8")

# %% [markdown]
# ## Verdicts

# %%
texts = every[["construction", "split", "cluster"]].assign(
    base=every["base"].map(pairs.text_of), source=every["source"].map(pairs.text_of)
)
tables = {
    "behaviour": behaviour,
    "regions": regions,
    "heads": by_head,
    "head_maps": heads.by_pair(maps),
    "similarity": similar,
    "recovery": patched.merge(texts),
    "baselines": baselines.merge(texts),
    "stability": stable,
    "directions": swaps.merge(texts),
    "judgements": judged,
    "sharing": sharing,
}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Compare *cleft* with *topicalisation* in the head maps. Which heads does only one of them use?
# - Run this with `-p model gpt2`, or with `pythia-410m-deduped`, which is nearer to the study's
#   Pythia-1B. Do its filler-gap heads lie at the same depth?

# %% tags=["live"]
views.compare_heads(by_head)
