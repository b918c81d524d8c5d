# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does the model stumble where people do?
#
# The SAP Benchmark (Huang et al., 2024) measured how much readers slow down on 24 garden-path
# sentences of each structure, against unambiguous controls. It also asked other people to continue
# each prefix. This chapter sets both beside the model. Its claims are this project's own, and each
# rule stands before its result.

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

run = gp.start_run("people", globals())

import pandas as pd
from gardenpath.chapters.people import claims, method

page = gp.show.Page(run)
tables = {}

# %% [markdown]
# ## Three predictors
#
# People's **slowdown** is summed over the word that rules out the garden path and the next two. The
# model offers:
#
# - its extra **surprisal** on that word, against the control;
# - **Δp** just before it: the probability of the garden-path continuation minus that of the other;
# - the **balance** of features there: the share of GP features that fire, minus the share of non-GP
#   ones. The features are found on `stimuli`, by default other sentences with other verbs.


# %%
def extra_surprisal(sap: pd.DataFrame) -> pd.DataFrame:
    texts = gp.full_and_control(sap)
    words = texts.with_own_columns(texts.words(gp.word_surprisal(lm, texts.texts)))
    keys, spans = ["condition", "item", "cluster", "version"], []
    from_critical = words.query("region != 'before'").groupby(keys)
    for name, count in (("surprisal", 1), ("surprisal_3_words", 3)):
        sums = from_critical.head(count).groupby(keys, as_index=False)["surprisal"].sum()
        spans.append(
            gp.side_by_side(sums, "version", "surprisal").eval(f"{name} = ambiguous - control")
        )
    return spans[0].merge(spans[1].drop(columns=["ambiguous", "control"]))


# %%
def balance_test(found: gp.Search) -> pd.DataFrame:
    nodes = gp.reading_features(found.circuit, lm.n_layers)
    return method.balance(lm, found.saes, found.fold.held_out, nodes)


if run["outside_data"]:
    items = gp.inputs.items(run, with_mvrr=True)
    sap = gp.sap_sentences().merge(items[["condition"]].drop_duplicates())
    if sap.empty:
        raise gp.InputError(
            "The benchmark has NPZ, NPS and MVRR only. Give stimuli of one of those."
        )
    lm = gp.inputs.model(run, items)
    # Both of MV/RR's usual tokens are improbable, so its search gets sets of words.
    searched = pd.concat([items.query("condition != 'MVRR'"), gp.with_continuations(items, "sets")])
    tests = gp.search(run, lm, gp.inputs.dictionaries(run, lm), gp.transfer(searched, sap, "SAP"))
    balances = gp.pooled(balance_test, tests).drop(columns="half")
    tables["predictors"] = gp.score(lm, sap).merge(extra_surprisal(sap)).merge(balances)
    people = method.with_people(tables["predictors"])

# %% [markdown]
# ## Which sentences are hardest?
#
# We correlate each predictor with the slowdown, within each structure and then over all items. The
# pooled test takes structure as a covariate, so it too asks about differences within a structure.
#
# - **R8 to R10.** In each structure, the predictor's correlation with the slowdown is above zero.
# - **R11.** So is the balance's partial correlation, once surprisal is accounted for.
# - **H1 to H4.** The same four, over all items.

# %%
if run["outside_data"]:
    tables["correlations"] = claims.people_correlations(people)
    tables["pooled"] = claims.pooled_correlations(people)

# %% tags=["hide-input"]
if run["outside_data"]:
    together = tables["pooled"].query("outcome == 'slowdowns'").assign(condition="All, pooled")
    gp.show.chart(
        gp.show.intervals(
            pd.concat([tables["correlations"], together]), "predictor", "correlation (r)"
        ),
        "Correlations with people's slowdowns. An interval wholly right of the line is a reliable "
        "prediction. The 95% intervals are over verbs.",
    )
else:
    gp.show.say("This needs the benchmark's reading times: add `-p outside_data True`.")

# %% [markdown]
# ## What could these items show?
#
# Each item's slowdown is itself an estimate. The **ceiling** is the correlation that a perfect
# predictor would reach, given the benchmark's own intervals. The **detectable** correlation is the
# smallest that this many items would find four times in five. A weaker one will usually come out
# inconclusive.

# %%
if run["outside_data"]:
    tables["limits"] = method.limits_table(method.word_slowdowns(), sap)

# %% tags=["hide-input"]
if run["outside_data"]:
    gp.show.table(
        tables["limits"],
        "The ceiling is lower if the errors on an item's three words agree. Items share verbs, so the "
        "true detectable r lies between the last two columns.",
        2,
    )

# %% [markdown]
# ## Which structures are hardest?
#
# Ranks within a structure ignore how large the effect is. Here the model's extra surprisal is summed
# over the same three words as the slowdown. If surprisal explained the slowdowns, a bit would cost
# the same time in every structure.
#
# - **H5.** Wherever people reliably find one structure harder than another, so does the model.

# %%
if run["outside_data"]:
    once = people.query("repeat == 0")
    sizes = once.groupby("condition", sort=False)[["slowdown", "surprisal_3_words"]].mean()
    tables["sizes"] = sizes.eval("ms_per_bit = slowdown / surprisal_3_words").reset_index()

# %% tags=["hide-input"]
if run["outside_data"]:
    for column, who, axis in (
        ("slowdown", "People", "slowdown (ms)"),
        ("surprisal_3_words", "The model", "extra surprisal (bits)"),
    ):
        means = gp.summarize(
            once.assign(structure=once["condition"].map(gp.show.title)), column, ["structure"]
        )
        gp.show.chart(
            gp.show.intervals(means.assign(condition=who), "structure", axis),
            f"{who}: the garden-path effect over three words, with 95% intervals. Further right is harder.",
        )
    names = {"slowdown": "people (ms)", "surprisal_3_words": "model (bits)"}
    gp.show.table(tables["sizes"].rename(columns=names), "What a bit would have to cost.", 1)

# %% [markdown]
# ## Which reading do people choose?
#
# Δp is a preference before any surprise, so people's own continuations are its closest match. We use
# the share who went on with the garden-path reading. Two items were not normed, and a few were normed
# with another first word or subject.
#
# - **H6, H7.** Over all items, with structure as a covariate, Δp and the balance each correlate with
#   that share above zero.

# %% tags=["hide-input"]
if run["outside_data"]:
    chosen = tables["pooled"].query("outcome == 'continuations'").assign(condition="All, pooled")
    gp.show.chart(
        gp.show.intervals(chosen, "predictor", "correlation (r)"),
        "Correlations with the share of people who took the garden path, with 95% intervals.",
    )

# %% [markdown]
# ## Verdicts

# %%
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p word_boundary corrected -p start_token add`. Do the correlations change?
# - Run it on a larger model. Does it come closer to people, or move away?
