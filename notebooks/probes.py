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
    f"Attachment scores on {len(test):,} `{gp.show.literal(trees.name)}` test sentences, with 95% "
    "intervals over sentences and seeds. The claim below compares the blocks, and leaves out `embed`.",
    "accuracy parses",
    paper="The paper's Figure 14.",
)
gp.show.evidence("C16")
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
# an object that awaits a modifier, so it is an imperfect marker. Intervals cover the verbs and the
# probes' seeds.
#
# Whether a probe keeps both parses (C14) is best asked of verbs that really allow both. So we add
# further verbs: the half whose bias towards an object, measured in other sentences, is most middling.


# %%
def actions_on(prefixes: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(
        gp.action_probabilities(lm, files, gp.version(prefixes, verb)).assign(verb=verb, repeat=n)
        for n, files in enumerate(seeded)
        for verb in gp.show.VERBS
    )


tables = {"accuracy": accuracy, "parses": parses.drop(columns="undirected")}
tables["actions"] = actions_on(items)
if not run.has_own_stimuli:
    biases = gp.verb_bias(lm, gp.unseen_verbs(items))
    ranks = biases.groupby("condition")["bias"].rank(pct=True)
    more = gp.in_three_versions(biases[ranks.between(0.25, 0.75)], beside=items)
    tables["more_verbs"] = actions_on(gp.subsample(more, run.scale.items))

# %%
shown_item = gp.load_stimuli().set_index("text").loc[[figures.EXAMPLE]].reset_index()
example = gp.action_probabilities(lm, {best: seeded[0][best]}, shown_item)
if second_set := gp.inputs.second_set(run):
    others = gp.inputs.other_items(run, second_set).query("condition != 'MVRR'")
    tables["second_set"] = actions_on(others).query("verb == 'ambiguous'").drop(columns="verb")
tables["example"] = example


# %% tags=["hide-input"]
def draw_actions(name: str, verb: str, what: str) -> None:
    rows = tables[name] if name == "second_set" else tables[name].query("verb == @verb")
    long = rows.melt(["condition", "cluster", "site", "repeat"], ["GP", "non-GP"], "reading", "p")
    summary = gp.summarize(long, "p", ["condition", "reading", "site"])
    gp.show.chart(
        gp.show.lines(summary, "site", "reading", "probability", x_type="ordinal", y_domain=(0, 1)),
        f"Each site's probability for the two parses, {what}. Bands are 95% intervals.",
        name,
        paper="The paper's Figures 5 and 15." * (name == "actions"),
    )


gp.show.chart(
    figures.two_parses(example.iloc[0].to_dict()),
    f"The two parses of one prefix, with the first {best} probe's probabilities. Arrows run from head to dependant.",
    "example",
)
draw_actions("actions", "ambiguous", "with ambiguous verbs")
gp.show.evidence("C13")
if "more_verbs" in tables:
    draw_actions("more_verbs", "ambiguous", "with the further ambiguous verbs")
gp.show.evidence("C14")
for verb in ("gp", "post"):
    draw_actions("actions", verb, f"with {gp.show.VERBS[verb]}s")
gp.show.evidence("C15")
if second_set:
    draw_actions(
        "second_set", "ambiguous", f"on the ambiguous `{second_set}` items, as a second set"
    )

# %% [markdown]
# ## Do probes and circuits use the same features?
#
# We attribute the probe's choice to the features of the site that it reads. If the circuit has
# k features there, **recall** is the share of them among the probe's k strongest. A probe reads
# only the verb and the noun, so we take that share of the circuit's features at those two words.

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
if len(reached := gp.within_reach(recall)):
    gp.show.chart(
        figures.recall_chart(reached),
        "Recall by both methods, beside that of active features picked at random. Each ◇ is one set "
        "of dictionaries with one seed's probes.",
        "recall",
        paper="The paper's Figure 16.",
    )
else:
    gp.show.say("No probed site has both a dictionary and circuit features.")
gp.show.evidence("C17")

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
