# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["for-prefixes", "book-stimuli"]
# # Does the model walk down the garden path?
#
# After *While the ranger hunted the deer*, a comma means that the deer was hunted. That is the
# **garden-path (GP) reading**. The word *was* means that *the deer* begins a new clause: the
# **non-GP reading**. This chapter asks which the model expects (the paper's section 4.1).

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
word_boundary = "leading"
stimuli = "builtin"
factors = "none"
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("behavior", globals())

import pandas as pd
from gardenpath.chapters.behavior import claims, figures, method

page = gp.show.Page(run)

# %%
given = gp.inputs.stimuli(run)
lm = gp.inputs.model(run, given)
prefixes, sentences = method.laid_out(run, given)  # a row for each item and version
tables = {}

# %% [markdown] tags=["for-prefixes", "book-stimuli"]
# ## Which continuation is likelier?
#
# Each prefix comes in three versions. The **ambiguous** verb allows both readings, the **GP-only**
# verb needs an object, and the **non-GP-only** verb cannot have one.
#
# | Structure | Prefix: ambiguous / GP-only / non-GP-only | GP | non-GP |
# |---|---|---|---|
# | NP/Z | While the ranger *hunted / tracked / dozed* the deer | `,` | `was` |
# | NP/S | The judge *believed / interrupted / thought* the witness | `.` | `was` |
# | MV/RR | The diner *served / ate / given* the salad | `.` | `was` |
#
# We measure **Δp** = p(GP) − p(non-GP) after the last word. The 95% intervals are over verbs,
# since items share them. A dozen verbs leave wide intervals, so for C1 and C3 we add up to 90 further
# verbs to each of NP/Z and NP/S, in neutral frames. C2 is about the stimuli's own verbs.

# %% [markdown] tags=["for-prefixes", "own-stimuli"]
# ## Which continuation is likelier?
#
# Each prefix comes in three versions. The **ambiguous** one allows both continuations, and each of
# the others allows only one. We measure **Δp** = p(GP) − p(non-GP) after the last word.
#
# Where the sheet has full sentences, we also measure the **surprisal**, −log₂ p(word), of the word
# that resolves the ambiguity. Its **cost** is how much higher that is than in the control sentence.

# %% tags=["for-prefixes"]
if "prefixes" in run.design:
    for name, rows in prefixes.items():  # `items`, and any further sets
        tables[name] = method.with_versions(gp.score(lm, rows), rows)
        figures.show_choices(run, name, tables[name])
    gp.show.evidence("C1", "C2", "C3")

# %% [markdown] tags=["for-pairs"]
# ## Minimal pairs
#
# Each **prefix** has a **good** and a **bad** continuation. We measure the log odds
# **m** = log p(good) − log p(bad), in nats (one nat is 1.44 bits). A model that knows the contrast
# has m above zero. If the sheet gives a **counterfactual** prefix, after which the two change
# places, m should be below zero there.
#
# A **cell** is one combination of the design's levels. Its **accuracy** is the share of its items
# in which the right continuation is the likelier.

# %% tags=["for-pairs"]
if "pairs" in run.design:
    rows = prefixes["items"]
    scores, levels = method.with_versions(gp.score(lm, rows), rows), gp.levels_of(rows)
    tables["items"] = method.with_levels(run, scores, levels)
    tables["cells"] = method.pair_cells(scores, levels)
    figures.show_pairs(scores, rows)
    figures.show_cells(run, tables["cells"])

# %% [markdown] tags=["for-prefixes", "book-stimuli"]
# ## Is the model surprised when the sentence turns?
#
# People slow down at the word that rules out the garden path: *ran*, in *While the ranger hunted
# the deer ran*. The model's counterpart is **surprisal**, −log₂ p(word). That word is the sentence's
# **critical region**. Its **cost** is how much more surprising it is than in a control, in which a
# comma, *that* or *who was* leaves no room for doubt.

# %% [markdown] tags=["for-sentences"]
# ## Whole sentences, region by region
#
# A word's **surprisal** is −log₂ p(word) given the words before it, in bits. A region's is the sum
# over its words. Only a **start token** can predict a first word, so a region or a prediction that
# includes one is scored after that token.

# %% tags=["for-prefixes", "for-sentences"]
words, regions = gp.sentence_surprisal(lm, sentences)

# %% tags=["hide-input", "for-sentences"]
if "sentences" in run.design:
    run.facts["sentences"] = len(sentences.texts)
    method.note_scoring(run, lm, regions)
    tables["words"], tables["regions"] = map(sentences.with_own_columns, (words, regions))
    method.note_design(run, sentences.levels, dict.fromkeys(tables, sentences.own_columns.columns))
    regions = gp.labelled_regions(sentences, regions)
    tables["cells"] = method.sentence_cells(sentences, regions)
    figures.show_regions(regions, sentences.levels)
    figures.show_cells(run, tables["cells"])


# %% tags=["for-prefixes"]
def at_critical_word(regions: pd.DataFrame) -> pd.DataFrame:
    critical = sentences.with_own_columns(regions.query("region == 'critical'"))
    return critical[["condition", "item", "cluster", "version", "surprisal"]]


def garden_path_cost(regions: pd.DataFrame) -> pd.DataFrame:
    both = gp.side_by_side(at_critical_word(regions), "version", "surprisal")
    return both.eval("cost = ambiguous - control").drop(columns=["ambiguous", "control"])


if "prefixes" in run.design and sentences.texts:
    tables["surprisal"] = at_critical_word(regions)
    figures.show_costs(garden_path_cost(regions))

# %% [markdown] tags=["for-prefixes", "book-stimuli"]
# ## Does it matter how the text starts?
#
# Studies differ in what they put before a sentence. We add a **start token** only if the model's
# tokenizer does (`default`). Others always `add` one, and the SAP Benchmark also puts a space before
# the first word (`add_with_space`). Here is the same cost under each value of `start_token`.

# %% tags=["for-prefixes"]
if "surprisal" in tables:
    costs = []
    for name, reader in method.under_each_start(lm).items():
        read = regions
        if name != run["start_token"]:
            read = gp.by_region(sentences.words(gp.word_surprisal(reader, sentences.texts)))
        costs.append(garden_path_cost(read).assign(start_token=name))
    tables["start_tokens"] = pd.concat(costs)[
        ["condition", "item", "cluster", "start_token", "cost"]
    ]
    figures.show_start_tokens(tables["start_tokens"])

# %% [markdown] tags=["for-factors"]
# ## Effects of the factors
#
# An **effect** is a factor's second level minus its first, averaged over the other factors. An
# **interaction** such as a:b is the difference of those differences. Each is worked out within
# items, and an item that lacks one of a term's cells is left out of that term.
#
# A **simple effect** is a factor's effect at one setting of the others, with no averaging.
#
# Many tests give many chances of a false alarm, so each t test's p value is also
# adjusted by **Holm's method**, and the finding rests on that.

# %% tags=["for-factors"]
if "factors" in run.design:
    if "pairs" in run.design:
        as_written = scores["version"] == "prefix"
        design = scores[as_written], levels[as_written], "m"
    else:
        design = regions, sentences.levels, "surprisal"
    tables["effects"] = gp.factorial_effects(*design)
    figures.show_effects(run, tables["effects"])
    if len(run.facts["levels"]) > 1:
        tables["simple_effects"] = gp.simple_effects(*design)
        figures.show_effects(run, tables["simple_effects"])

# %% [markdown] tags=["for-predictions"]
# ## The suite's predictions
#
# Each formula compares regions' surprisal across an item's conditions. `(5;%name%)` is region 5 in
# that condition, and `*` is the whole sentence.

# %% tags=["for-predictions"]
if "predictions" in run.design:
    tables["predictions"] = gp.judge_predictions(sentences, words)
    figures.show_predictions(tables["predictions"])

# %% [markdown] tags=["for-prefixes"]
# ## Verdicts

# %% tags=["for-prefixes"]
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown] tags=["for-prefixes", "book-stimuli"]
# ## Try it
#
# - Run this with `-p model gpt2`. Which structure changes most?
# - In `items.csv`, items with one `cluster` share a verb. Does `delta_p` vary more between verbs, or within them?
