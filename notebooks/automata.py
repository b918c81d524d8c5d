# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can a network's grammar be recovered whole?
#
# For English we can only sample what a model tracks as it reads. For a **regular language** the
# answer is a finite **automaton**, which can be recovered whole and checked exactly. This chapter
# repeats LaMFA, from the anonymous paper *Recovering Knowledge by Hardening Language Models*, and
# adds harder tests. Published values are from that paper's text; its code was not available, so
# the thresholds and some details of training are our own.

# %% tags=["parameters", "remove-cell"]
language = "all"
scale = "standard"
seed = 0
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("automata", globals())

from gardenpath.studies.automata import claims, extraction, languages, networks, trials, views
from gardenpath.studies.automata.networks import LSTM, NANO, PUBLISHED, WIDE
from gardenpath.studies.automata.trials import Trial

page = gp.show.Page(run)

# %%
everything = run["language"] == "all"
main = languages.published() if everything else [languages.language_named(run["language"])]
sizes = trials.SIZES[run["scale"]]

# %% [markdown]
# ## Train, and extract
#
# | Language | Its strings | What a reader must remember |
# |---|---|---|
# | alter | 0, 010, 01010, … | Local: the last symbol |
# | mdY | Dates such as 03/16/2023 | Local: the position |
# | end0 | Binary strings that end in 0 | Local: the last symbol |
# | parity0 | An even number of 0s | Global: a running count |
# | div3 | Binary multiples of 3 | Global: a running remainder |
#
# Small LSTMs and GPTs learn to predict each language's strings; the longest fifth are held back as
# **out of distribution** (OOD). We then sample from each network, and:
#
# 1. **Cluster** the vectors that enter its output layer, and count the moves between clusters.
# 2. **Merge** the two clusters that behave most alike, and **denoise**: sharpen the moves and drop
#    rare symbols. Repeat down to one cluster.
# 3. **Choose** a stage. The paper's choice is **guided** by the true language. Ours is **blind**:
#    the best BIC on fresh samples from the network.
# 4. **Determinise** and minimise it.

# %%
example = Trial(main[0], NANO, seed, sizes)  # it trains its network and samples from it
labellings = extraction.clusterings(example.tree, sizes.clusters, seed)
stages = extraction.merges(example.tree, labellings)
chosen = extraction.blind(stages, example.fresh)
automaton = chosen.dfa(example.language.symbols)

# %% tags=["hide-input"]
gp.show.html(
    views.draw(
        automaton,
        f"From {NANO} on {example.language.name}. Of {len(stages)} stages, blind selection keeps "
        f"one with {chosen.size} clusters. The short arrow marks the start, and a double ring accepts.",
    )
)

# %% [markdown]
# Training strings stop at a short length, and a network may learn that limit too. Blind selection
# then keeps it, since it describes the network and not the language.
#
# We add Tomita's languages, random automata, a wider LSTM, and two controls: an untrained network,
# and one built by hand to hold the true state. Unless a section says otherwise, networks are
# trained with AdamW, which is quick enough to repeat.

# %%
added = languages.tomita()[: sizes.tomita] + languages.random_languages(sizes.random, seed)
planned = [
    Trial(language, model, seed + repeat, sizes, compared=repeat == 0 and model in PUBLISHED)
    for language in main
    for model in (*PUBLISHED, WIDE, networks.UNTRAINED, networks.HAND_BUILT)
    for repeat in range(sizes.repeats if everything and model in PUBLISHED else 1)
]
if everything:
    planned += [
        Trial(language, model, seed, sizes, True) for language in added for model in (WIDE, NANO)
    ]
scores = trials.score_all(planned)

# %% tags=["hide-input"]
gp.show.table(
    views.extractions(scores[scores["language"].isin([language.name for language in main])]),
    "Network → automaton chosen by the paper's guided selection, as means over repeats, with our "
    "blind selection in brackets. The valid rate is the share of generated strings that belong to "
    "the language; on OOD strings, it is for completing their first half. Recall is the share of "
    "the language accepted, or for mdY of real dates.",
)
gp.show.evidence("AU2", "AU3", "AU4", "AU5")

# %% [markdown]
# ## Does the optimiser matter?
#
# The paper's networks did badly on the global languages. That could be a fact about those languages,
# or about how the networks were trained. So we train them once more, from the same starting weights,
# as the paper did: 500 epochs of plain stochastic gradient descent (**SGD**). The wide LSTM gets the
# two global languages.

# %%
as_published = [
    Trial(language, model, seed, sizes, optimiser=networks.SGD)
    for language in main[-sizes.sgd_languages :]
    for model in (*PUBLISHED, WIDE)
    if model != WIDE or language.group == languages.GLOBAL
]
with_sgd = trials.score_all(as_published) if everything else scores.head(0)
procedures, validity = claims.procedures(scores, with_sgd), claims.valid_rates(scores, with_sgd)

# %% tags=["hide-input"]
if everything:
    gp.show.table(
        validity,
        "The share of each network's own strings that are valid: as published, and in our runs "
        "with each optimiser. SGD has one run, and AdamW is a mean over repeats.",
    )
    gp.show.say(*claims.what_training_explains(validity, procedures))
else:
    gp.show.say("This runs with `-p language all`.")
gp.show.evidence("AU1", "AU10")

# %% [markdown]
# ## Is it the same automaton?
#
# A valid rate measures precision alone: an automaton that knows one string scores 100%. So we also
# test equivalence exactly, and print a shortest string on which the two disagree. Each pair of
# drawings is the true automaton and the blindly chosen one, followed by their regular expressions.

# %%
models = (NANO,) if everything else (LSTM, NANO, WIDE)
drawn = [Trial(language, model, seed, sizes) for language in main for model in models]

# %% tags=["hide-input"]
blind = scores[scores["method"] == trials.BLIND]
first = blind[blind["seed"] == seed].set_index(["language", "model"])
for trial in drawn:
    name, found = trial.language.name, trial.automaton
    row = first.loc[name, trial.model]
    outcome = "exact" if row["exact"] else f"wrong on {row['counterexample']}"
    gp.show.html(
        views.side_by_side(
            views.draw(trial.language.dfa, f"{name}: true"),
            views.draw(found, f"From {trial.model}: {outcome}"),
        )
    )
    gp.show.say(*views.expressions(trial.language.dfa, found, trial.model))
states = views.hidden_states(drawn[2:] if everything else drawn)
gp.show.chart(
    views.states_chart(states),
    "The commonest prefixes' hidden vectors, coloured by true state.",
    "states",
)

# %% [markdown]
# ## Does the method matter?
#
# The baselines are k-means alone, Louvain communities of its clusters, ALERGIA (which merges states
# from strings alone), L\* (which queries the network) and merging prefixes with near-equal vectors.
# The ablations drop or change one step: K is the first number of clusters, T the sharpening (usually
# 0.1) and τ the rarest symbol kept (usually 0.02). Real dates do not determine mdY's pattern, so it
# is left out here.

# %%
table = claims.decidable(scores).assign(cluster=lambda t: t["language"])
compared = table.merge(
    table.loc[table["method"] == trials.BASELINES[0], ["language", "model", "seed"]]
)
rates = gp.summarize(compared.astype({"exact": float}), "exact", ["method"])

# %% tags=["hide-input"]
if len(rates):
    gp.show.chart(
        gp.show.intervals(
            rates.assign(panel="Exact recovery"),
            "method",
            "share of networks recovered exactly",
            panel="panel",
        ),
        f"On {len(compared) // len(rates)} networks, with 95% intervals over "
        f"{compared['language'].nunique()} languages. The top two rows are the full method, and "
        "the rest are blind.",
        "automata",
    )
gp.show.evidence("AU7", "AU9")
if len(perfect := claims.perfect(scores)):
    gp.show.say(
        f"Of {len(perfect)} automata with a valid rate of 100%, {perfect['exact'].sum()} are exact."
    )
if everything:
    others = blind[blind["group"] == languages.ADDED]
    outcome = others["counterexample"].mask(others["exact"], "exact")
    gp.show.table(
        others.assign(outcome=outcome)
        .pivot_table("outcome", "language", "model", aggfunc="first", sort=False)
        .reset_index(),
        "The added languages under blind selection: exact, or a shortest counterexample. “” is the "
        "empty string.",
    )
    gp.show.say(claims.added_languages(scores))
gp.show.evidence("AU6", "AU8")

# %% [markdown]
# ## Verdicts
#
# AU1 to AU5 are the paper's claims, so they are judged with its guided selection. AU1 and AU10 are
# about the networks themselves, where selection plays no part and the optimiser does. SGD decides
# AU1. AU10 blames the architecture, so it holds only if the wide LSTM fails under both optimisers.
# AU1 to AU6 are counts over few runs, with no interval, so another seed could change one that is near
# its threshold.

# %%
tables = {"automata": scores, "sgd": with_sgd, "procedures": procedures, "states": states}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
if everything:
    gp.show.table(
        views.by_procedure(procedures),
        "Each claim's measure and verdict under every procedure. The tests are spelled out below. "
        "SGD has one run of each network, which is too few for AU3 to AU5.",
    )
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p language '(ab|ba)*'`, or a pattern of your own. Which network gives it up most easily?
# - In `automata.csv`, how often is an automaton `exact` when its `recall` is 1?

# %% tags=["live"]
views.stepper(drawn)
