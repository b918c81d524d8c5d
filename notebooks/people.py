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
# sentences of each structure, against unambiguous controls. This chapter sets that beside the
# model. Its claims are this project's own.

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
# - the same when it is **forced** onto the garden path, as in the chapter on both readings. The noun is
#   held at the mean of the GP-only verbs, and the control is left alone;
# - with dictionaries, the **balance** of features at the noun: the share of GP features that fire, minus
#   the share of non-GP ones.
#
# The direction and the features are found on `stimuli`, by default other sentences with other verbs.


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
def cost_of_forcing(fold: gp.Fold) -> pd.DataFrame:
    axis, prefixes = gp.reading_axis(lm, fold.discovery), method.with_three_words(fold.held_out)
    onto_gp = gp.Force(axis.directions, axis.poles[1].expand(len(prefixes), -1))
    bits = gp.force(lm, prefixes, {"natural": None, "forced": onto_gp})
    return gp.side_by_side(bits, "forced", "surprisal").eval("cost = forced - natural")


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
    costs = pd.concat(map(cost_of_forcing, gp.transfer(items, sap, "SAP")))
    predictors = gp.score(lm, sap).merge(extra_surprisal(sap)).merge(costs)
    predictors = predictors.eval("forced_3_words = surprisal_3_words + cost")
    predictors = predictors.drop(columns=["natural", "forced", "cost"])
    if run.has_dictionaries:
        # Both of MV/RR's usual tokens are improbable, so its search gets sets of words.
        searched = pd.concat(
            [items.query("condition != 'MVRR'"), gp.with_continuations(items, "sets")]
        )
        tests = gp.search(
            run, lm, gp.inputs.dictionaries(run, lm), gp.transfer(searched, sap, "SAP")
        )
        predictors = predictors.merge(gp.pooled(balance_test, tests).drop(columns="half"))
    tables["predictors"], people = predictors, method.with_people(predictors)

# %% [markdown]
# ## Which sentences are hardest?
#
# We correlate each predictor with the slowdown over all items. Structure is a covariate, so this asks
# about differences within a structure.
#
# - **H1.** Surprisal's correlation with the slowdown is above zero.
# - **H4.** So is the balance's, once surprisal is accounted for.

# %%
if run["outside_data"]:
    tables["pooled"] = claims.pooled_correlations(people)

# %% tags=["hide-input"]
if run["outside_data"]:
    gp.show.chart(
        gp.show.intervals(
            tables["pooled"].assign(condition="All items"), "predictor", "correlation (r)"
        ),
        "Correlations with people's slowdowns, with 95% intervals over verbs.",
        "pooled",
    )
    gp.show.evidence("H1", "H4")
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
# Surprisal is known to predict far smaller slowdowns than people show. One reason might be that models
# keep readings which people drop. Timkey, Dillon and Linzen (2026) report that narrowing a parser's beam
# does not close the gap. Forcing asks the same of the model itself. Bits are not milliseconds, so this
# can show only whether the effects grow, and by what factor.
#
# - **H5.** Wherever people reliably find one structure harder than another, so does the model.
# - **H8, H9.** Forcing makes the effect larger in every structure, and gives people's order. These two
#   rules were fixed beforehand, though a pilot had shown that forcing adds surprisal on NP/S.

# %%
if run["outside_data"]:
    once, columns = claims.each_item_once(people), ["slowdown", claims.NATURAL, claims.FORCED]
    sizes = once.groupby("condition", sort=False)[columns].mean()
    sizes = sizes.eval("ms_per_bit = slowdown / surprisal_3_words")
    tables["sizes"] = sizes.eval("forced_ms_per_bit = slowdown / forced_3_words").reset_index()

# %% tags=["hide-input"]
if run["outside_data"]:
    once = once.assign(structure=once["condition"].map(gp.show.title))
    means = gp.summarize(once, "slowdown", ["structure"]).assign(condition="People")
    gp.show.chart(
        gp.show.intervals(means, "structure", "slowdown (ms)"),
        "People's garden-path effect over three words, with 95% intervals. The items' own times are "
        "the benchmark's.",
        "sizes",
    )
    means = pd.concat(
        gp.summarize(once, column, ["structure"]).assign(model=name, condition="The model")
        for column, name in ((claims.NATURAL, "as it is"), (claims.FORCED, "forced to commit"))
    )
    gp.show.chart(
        gp.show.intervals(means, "structure", "extra surprisal (bits)", "model"),
        "The model's garden-path effect over the same three words, with 95% intervals.",
        "predictors",
    )
    gp.show.evidence("H5", "H8", "H9")
    names = {
        "slowdown": "people (ms)",
        claims.NATURAL: "model (bits)",
        claims.FORCED: "forced (bits)",
    }
    gp.show.table(tables["sizes"].rename(columns=names), "What a bit would have to cost.", 1)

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
