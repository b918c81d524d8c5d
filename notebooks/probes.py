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
node_threshold = 0.1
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
from gardenpath.runs.run import start_run

run = start_run("probes", globals())

import gardenpath as gp
import pandas as pd
from gardenpath.chapters.probes.charts import EXAMPLE, two_parses
from gardenpath.chapters.probes.rules import (
    action_claims,
    item_claims,
    last_probe_claim,
    recall_claims,
)
from gardenpath.chapters.readings.rules import READINGS
from gardenpath.claims.dictionaries import with_dictionaries
from gardenpath.claims.parts import noted
from gardenpath.claims.wording import describe_shortfalls, literal, named
from gardenpath.display.estimates import VERBS, lines, scatter
from gardenpath.display.frame import Page
from gardenpath.display.page import say, show_chart, show_table
from gardenpath.experiment.experiment import Experiment
from gardenpath.experiment.probe_seeds import in_turns, seeded_probes
from gardenpath.models.loading import with_random_weights
from gardenpath.probes.decoding import next_word_baseline
from gardenpath.probes.readout import action_probabilities, circuit_recall
from gardenpath.probes.store import evaluate, folder_probes, trained_probes
from gardenpath.probes.transitions import oracle
from gardenpath.runs.files import file_hash
from gardenpath.runs.site_names import site_order
from gardenpath.stats.intervals import ratio, summarize

experiment = Experiment(run)
page = Page(experiment)

# %%
items, trees, lm = experiment.items, experiment.treebank, experiment.lm
probed, train = experiment.probe_sites, experiment.probe_sentences
test = trees.test[: run.scale.test_sentences]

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
is_local = run["probes"] == "local"
seeded = seeded_probes(experiment, probed) if is_local else [folder_probes(run["probes"], probed)]
parses = pd.concat(evaluate(lm, files, test).assign(repeat=n) for n, files in enumerate(seeded))

untrained, middle = with_random_weights(lm, run["seed"]), probed[len(probed) // 2]
settings = run["probe_size"], run.scale.probe_steps, run["seed"]
control = evaluate(untrained, trained_probes(untrained, train, [middle], *settings), test)
del untrained

# %%
totals = parses.groupby(["site", "repeat"], sort=False).sum()
uas = (totals["directed"] / totals["words"]).unstack(sort=False)  # a column for each seed
best = uas.mean(axis=1).idxmax()
parsers = dict(list(parses.groupby("site", sort=False)))
parsers[f"random weights, {middle}"] = control
parsers["attach to the next word"] = next_word_baseline(test)
accuracy = pd.DataFrame(
    (name, measure, *ratio(rows, column, "words"))
    for name, rows in parsers.items()
    for measure, column in (("UAS", "directed"), ("UUAS", "undirected"))
).set_axis(["parser", "measure", "value", "low", "high"], axis=1)

# %% tags=["hide-input"]
run.inputs |= {f"probe {site}": file_hash(path) for site, path in seeded[0].items()}
scores = accuracy.pivot_table("value", "parser", "measure", sort=False)
by_layer = accuracy[accuracy["parser"].isin(seeded[0])].rename(columns={"parser": "site"})
show_chart(
    lines(
        by_layer.assign(panel="Parsing"),
        "site",
        "measure",
        "share of words attached correctly",
        "panel",
        "ordinal",
        (0, 1),
    ),
    f"The paper's Figure 14, on {len(test):,} `{literal(trees.name)}` test sentences, with 95% intervals. "
    "The higher a site's score, the more of a parse can be read from it.",
)
show_table(scores.reset_index(), "The probes beside two baselines.")
crossing = sum(oracle(sentence.heads) is None for sentence in train)
say(
    f"Of {len(train):,} training sentences, {crossing:,} have crossing arcs and are skipped; "
    "test sentences with them are scored.",
    " ".join(f"{count:,} {what}." for what, count in trees.notes.items()),
)
if trees.name == "builtin":
    experiment.remarks.append(
        "The built-in grammar is easy, so these scores say little about real text. Use `-p treebank ewt`."
    )
summary = [
    f"The best probe ({best}) reaches a UAS of {uas.loc[best].mean():.3f}, against {scores['UAS'].iloc[-2]:.3f} "
    f"on random weights and {scores['UAS'].iloc[-1]:.3f} for attaching each word to the next."
]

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
    action_probabilities(lm, files, gp.version(items, verb)).assign(verb=verb, repeat=n)
    for n, files in enumerate(seeded)
    for verb in VERBS
)
best_actions = actions[(actions["verb"] == "ambiguous") & (actions["site"] == best)]
own_scores = gp.score(lm, items)

# %%
shown_item = gp.load_stimuli().set_index("text").loc[[EXAMPLE]].reset_index()
example = action_probabilities(lm, {best: seeded[0][best]}, shown_item)
if experiment.second_set:
    others = experiment.load_items(experiment.second_set).query("condition != 'MVRR'")
    second = pd.concat(
        action_probabilities(lm, files, others).assign(repeat=n) for n, files in enumerate(seeded)
    )

# %% tags=["hide-input"]
show_chart(
    two_parses(example.iloc[0].to_dict()),
    f"The two parses of one prefix, with the first {best} probe's probabilities. Arrows run from head to dependant.",
)
tables = {"accuracy": accuracy, "actions": actions}
views = [(rows, f"{VERBS[verb]}s") for verb, rows in actions.groupby("verb")]
if experiment.second_set:
    tables["second_set"] = second
    views.append(
        (tables["second_set"], f"the ambiguous `{experiment.second_set}` items, as a second set")
    )
for rows, what in views:
    long = rows.melt(["condition", "cluster", "site", "repeat"], READINGS, "reading", "p")
    show_chart(
        lines(
            summarize(long, "p", ["condition", "reading", "site"]),
            "site",
            "reading",
            "probability",
            x_type="ordinal",
            y_domain=(0, 1),
        ),
        f"The parse that each site's probe chooses with {what}: the higher line wins. Bands are 95% "
        "intervals (the paper's Figures 5 and 15).",
    )
leans = best_actions.eval("lean = GP - `non-GP`").groupby(
    ["condition", "item"], as_index=False, sort=False
)
show_chart(
    scatter(
        leans[["lean"]].mean().merge(own_scores).assign(site=best), "m", "lean", "site", ["item"]
    ),
    f"Each point is an ambiguous prefix. If the {best} probe and the model agree about which prefixes "
    "favour the garden path, the points rise to the right.",
)
for condition, rows in best_actions.groupby("condition", sort=False):
    summary.append(
        f"{named(condition)}: that probe gives the GP parse {rows['GP'].mean():.2f} "
        f"and the non-GP parse {rows['non-GP'].mean():.2f}."
    )

# %% [markdown]
# ## Do probes and circuits use the same features?
#
# We attribute the probe's choice to the features of the site that it reads. If the circuit has
# k features there, **recall** is the share of them among the probe's k strongest.

# %%
recall = []
for n, (each, files) in enumerate(in_turns(experiment, seeded)):
    for condition, own in items.groupby("condition", sort=False):
        circuit = gp.find_circuit(each.effects, own, run["node_threshold"])
        found = circuit_recall(lm, each.saes, files, own, circuit, run.scale.steps)
        recall.append(found.assign(condition=condition, repeat=n))
recall = pd.concat(recall)

# %% tags=["hide-input"]
if len(recall):
    chance = recall.assign(method="chance", recall=recall["chance"]).drop_duplicates(
        ["condition", "site", "repeat"]
    )
    shown = pd.concat([recall, chance]).groupby(["condition", "method", "site"], sort=False)
    shown = shown["recall"].agg(value="mean", sets=list).reset_index()
    shown = shown.sort_values("site", key=lambda names: names.map(site_order), kind="stable")
    show_chart(
        lines(
            shown, "site", "method", "recall (share of features)", x_type="ordinal", y_domain=(0, 1)
        ),
        "The paper's Figure 16, by both methods. A line above chance, which picks active features "
        "at random, means shared features. Each ◇ is one set of dictionaries with one seed's probes.",
    )
else:
    say("No probed site has both a dictionary and circuit features.")

# %% [markdown]
# ## Verdicts

# %%
claims = action_claims(actions) + last_probe_claim(uas, lm.n_layers)
if is_local:
    claims = noted(
        claims, f"An analogue of the paper's test, with probes retrained on {literal(trees.name)}."
    )
claims += item_claims(best_actions, own_scores)
claims += with_dictionaries(experiment, recall_claims(recall, lm.n_layers))

# %% tags=["hide-input"]
page.finish(summary + describe_shortfalls(claims), claims, recall=recall, **tables)

# %% [markdown]
# ## Try it
#
# - Use the paper's wider probes, with `-p probe_size paper`. Do the verdicts move?
# - Compare `-p treebank ewt` with the built-in grammar. Which probes are more certain, and why?
