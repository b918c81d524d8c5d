# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does a parser find both readings in the model?
#
# A **parse probe** is a small network that reads two words' hidden states and chooses a parser's
# next move. Trained on ordinary sentences, it can be asked what it makes of a garden path (the
# paper's section 5.2).

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
stimuli = "builtin"
dictionaries = "default"
corpus = "sampled"
features = 0
sites = "all"
treebank = "builtin"
node_threshold = 0
probes = "local"
probe_size = "small"
repeats = 1
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("probes", globals())

from itertools import cycle

import pandas as pd
from gardenpath.chapters.probes import claims, figures

page = gp.show.Page(run)

# %%
items, trees = gp.inputs.items(run), gp.inputs.treebank(run)
lm = gp.inputs.model(run, items)
train, test = gp.inputs.probe_sentences(run), trees.test[: run.scale.test_sentences]
probed = gp.inputs.residual_sites(run, lm)

# %% [markdown]
# ## Can the probes parse?
#
# The parser keeps a stack of words. It either **shifts** the next word, or makes one of the top
# two the head of the other. We train a probe for each layer, from three seeds, and parse whole test sentences by beam
# search. **UAS** is the share of words, punctuation aside, that get the right head; **UUAS**
# ignores the arc's direction. A probe on a model with random weights shows how much the probe
# learns by itself. As in the paper, probes always see a start token. Our beam also weighs the
# probe's estimate that a state can lead to the right tree, which the readouts below never use.

# %%
seeded = gp.inputs.probes(run, lm, probed)
parses = pd.concat(
    gp.evaluate_probes(lm, files, test).assign(repeat=n) for n, files in enumerate(seeded)
)

untrained, middle = gp.with_random_weights(lm, run["seed"]), probed[len(probed) // 2]
settings = run["probe_size"], run.scale.probe_steps, run["seed"]
control = gp.evaluate_probes(
    untrained, gp.trained_probes(untrained, train, [middle], *settings), test
)
del untrained

# %%
totals = parses.groupby(["site", "repeat"], sort=False, as_index=False).sum()
by_seed = totals[["site", "repeat"]].assign(uas=totals["directed"] / totals["words"])
parsers = dict(list(parses.groupby("site", sort=False)))
parsers[f"random weights, {middle}"] = control
parsers["attach to the next word"] = gp.next_word_baseline(test)
accuracy = pd.DataFrame(
    (name, measure, *gp.ratio(rows, column, "words"))
    for name, rows in parsers.items()
    for measure, column in (("UAS", "directed"), ("UUAS", "undirected"))
).set_axis(["parser", "measure", "value", "low", "high"], axis=1)
best = claims.best_site(accuracy)

# %% tags=["hide-input"]
scores = accuracy.pivot_table("value", "parser", "measure", sort=False)
by_layer = accuracy[accuracy["parser"].isin(seeded[0])].rename(columns={"parser": "site"})
gp.show.chart(
    gp.show.lines(
        by_layer.assign(panel="Parsing"),
        "site",
        "measure",
        "share of words attached correctly",
        "panel",
        "ordinal",
        (0, 1),
    ),
    f"On {len(test):,} `{gp.show.literal(trees.name)}` test sentences, with 95% intervals. "
    "The higher a site's score, the more of a parse can be read from it.",
    paper="The paper's Figure 14.",
)
gp.show.table(scores.reset_index(), "The probes beside two baselines.")
crossing = figures.with_crossing_arcs(train)
gp.show.say(
    f"Of {len(train):,} training sentences, {crossing:,} have crossing arcs and are skipped; "
    "test sentences with them are scored.",
    " ".join(f"{count:,} {what}." for what, count in trees.notes.items()),
)
if trees.name == "builtin":
    run.remarks.append(
        "The built-in grammar is easy, so these scores say little about real text. Use `-p treebank ewt`."
    )

# %% [markdown]
# ## Which parse do they choose?
#
# Put the noun on top of the stack, with the verb beneath it. Making the verb its head is the
# **GP** parse. Shifting, to wait for a later verb, is the **non-GP** parse. Shifting also suits
# an object that awaits a modifier, so it is an imperfect marker. Intervals cover the probes' seeds.
#
# - **R22.** A mean can hide agreement between items. At the site with the best UAS, the probe's
#   **lean**, GP minus non-GP, correlates with the model's own m across the ambiguous prefixes.

# %%
actions = pd.concat(
    gp.action_probabilities(lm, files, gp.version(items, verb)).assign(verb=verb, repeat=n)
    for n, files in enumerate(seeded)
    for verb in gp.show.VERBS
)
best_actions = actions[(actions["verb"] == "ambiguous") & (actions["site"] == best)]
own_scores = gp.score(lm, items)

# %%
shown_item = gp.load_stimuli().set_index("text").loc[[figures.EXAMPLE]].reset_index()
example = gp.action_probabilities(lm, {best: seeded[0][best]}, shown_item)
if second_set := gp.inputs.second_set(run):
    others = gp.inputs.other_items(run, second_set).query("condition != 'MVRR'")
    second = pd.concat(
        gp.action_probabilities(lm, files, others).assign(repeat=n)
        for n, files in enumerate(seeded)
    )

# %% tags=["hide-input"]
gp.show.chart(
    figures.two_parses(example.iloc[0].to_dict()),
    f"The two parses of one prefix, with the first {best} probe's probabilities. Arrows run from head to dependant.",
)
tables = {"accuracy": accuracy, "seeds": by_seed, "actions": actions, "scores": own_scores}
views = [(rows, f"{gp.show.VERBS[verb]}s") for verb, rows in actions.groupby("verb")]
if second_set:
    tables["second_set"] = second
    views.append((tables["second_set"], f"the ambiguous `{second_set}` items, as a second set"))
for rows, what in views:
    long = rows.melt(["condition", "cluster", "site", "repeat"], ["GP", "non-GP"], "reading", "p")
    gp.show.chart(
        gp.show.lines(
            gp.summarize(long, "p", ["condition", "reading", "site"]),
            "site",
            "reading",
            "probability",
            x_type="ordinal",
            y_domain=(0, 1),
        ),
        f"The parse that each site's probe chooses with {what}: the higher line wins. Bands are 95% "
        "intervals.",
        paper="The paper's Figures 5 and 15.",
    )
leans = best_actions.eval("lean = GP - `non-GP`").groupby(
    ["condition", "item"], as_index=False, sort=False
)
gp.show.chart(
    gp.show.scatter(
        leans[["lean"]].mean().merge(own_scores).assign(site=best), "m", "lean", "site", ["item"]
    ),
    f"Each point is an ambiguous prefix. If the {best} probe and the model agree about which prefixes "
    "favour the garden path, the points rise to the right.",
)

# %% [markdown]
# ## Do probes and circuits use the same features?
#
# We attribute the probe's choice to the features of the site that it reads. If the circuit has
# k features there, **recall** is the share of them among the probe's k strongest.

# %%
sets, recall = gp.inputs.dictionaries(run, lm), []
# Each set meets one seed's probes. The fewer of the two are used again in turn.
turns = zip(range(max(len(sets), len(seeded))), cycle(sets), cycle(seeded))
for n, saes, files in turns:
    effects = gp.attribute(lm, saes, items, run.scale.steps)
    for condition, own in items.groupby("condition", sort=False):
        circuit = gp.find_circuit(effects, own, run["node_threshold"])
        found = gp.circuit_recall(lm, saes, files, own, circuit, run.scale.steps)
        recall.append(found.assign(condition=condition, repeat=n))
recall = pd.concat(recall)

# %% tags=["hide-input"]
if len(recall):
    gp.show.chart(
        figures.recall_chart(recall),
        "Recall by both methods. A line above chance, which picks active features "
        "at random, means shared features. Each ◇ is one set of dictionaries with one seed's probes.",
        paper="The paper's Figure 16.",
    )
else:
    gp.show.say("No probed site has both a dictionary and circuit features.")

# %% [markdown]
# ## Verdicts

# %%
tables["recall"] = recall
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Use the paper's wider probes, with `-p probe_size paper`. Do the verdicts move?
# - Compare `-p treebank ewt` with the built-in grammar. Which probes are more certain, and why?
