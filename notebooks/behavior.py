# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] tags=["for-prefixes"]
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
from gardenpath.data.pairs import SIDES
from gardenpath.data.predictions import unequal_first_words
from gardenpath.data.sentences import Sentences
from gardenpath.models.language_model import LanguageModel

page = gp.show.Page(run)

# %%
given, summary, tables = gp.inputs.stimuli(run), [], {}
lm = gp.inputs.model(run, given)
design = run.design  # prefixes, minimal pairs or whole sentences: each has its own sections

# %% [markdown] tags=["for-prefixes"]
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
# We measure **Δp** = p(GP) − p(non-GP) after the last word. Intervals are 95% bootstraps that
# resample verbs, since items share them.

# %% tags=["for-prefixes"]
scores = pd.DataFrame()
if "prefixes" in design:
    items = given
    scores = pd.concat(
        gp.score(lm, gp.version(items, verb)).assign(verb=verb) for verb in gp.show.VERBS
    )
    if second_set := gp.inputs.second_set(run):  # with outside data, another set of items as well
        others = gp.inputs.other_items(run, second_set)
        second = pd.concat(
            gp.score(lm, gp.version(others, v)).assign(verb=v) for v in gp.show.VERBS
        )

# %% tags=["hide-input", "for-prefixes"]
if "prefixes" in design:
    by_verb = scores.assign(verb=scores["verb"].map(gp.show.VERBS))
    gp.show.chart(
        gp.show.dots(by_verb, "delta_p", "verb", gp.show.DELTA_P, points=by_verb),
        "The paper's Figure 2. Small dots are items; large ones are means with 95% intervals. "
        "Right of the line, the model prefers the garden path.",
    )
    means = by_verb.groupby(["condition", "verb"], sort=False)[
        ["p_gp", "p_non_gp", "delta_p"]
    ].mean()
    gp.show.table(means.loc[by_verb["condition"].unique()].reset_index(), "Mean probabilities.", 4)
    for condition, rows in scores.query("verb == 'ambiguous'").groupby("condition", sort=False):
        delta = gp.mean(rows, "delta_p")
        summary.append(f"{gp.show.named(condition)}: {claims.preference(delta)} (Δp {delta:+.3f}).")
    tables["items"] = scores
    if second_set:
        by_verb = second.assign(verb=second["verb"].map(gp.show.VERBS))
        caption = f"The same on the `{second_set}` items, as a second set."
        gp.show.chart(
            gp.show.dots(by_verb, "delta_p", "verb", gp.show.DELTA_P, points=by_verb), caption
        )
        tables["second_set"] = second

# %% [markdown] tags=["for-prefixes"]
# ## Is the model surprised when the sentence turns?
#
# People slow down at the word that rules out the garden path: *ran*, in *While the ranger hunted
# the deer ran*. The model's counterpart is **surprisal**, −log₂ p(word). We compare it with a
# control in which a comma, *that* or *who was* leaves no room for doubt.


# %% tags=["for-prefixes"]
def garden_path_cost(
    reader: LanguageModel, sentences: Sentences
) -> tuple[pd.DataFrame, pd.DataFrame]:
    regions = gp.by_region(sentences.words(gp.word_surprisal(reader, sentences.texts)))
    critical = sentences.with_own_columns(regions.query("region == 'critical'"))
    cost = gp.side_by_side(critical, "version", "surprisal").eval("cost = ambiguous - control")
    return critical, cost.assign(structure=cost["condition"].map(gp.show.title))


full = None
if "prefixes" in design:
    from_sap = run["stimuli"] == "paper" and run["outside_data"]  # they complete the paper's items
    complete = gp.sap_sentences().merge(items[["condition", "item"]]) if from_sap else items
    full = gp.full_and_control(complete)
if full and full.texts:
    critical, cost = garden_path_cost(lm, full)

# %% tags=["hide-input", "for-prefixes"]
if full and full.texts:
    cost["panel"] = "Ambiguous minus control"
    gp.show.chart(
        gp.show.dots(cost, "cost", "structure", "extra surprisal (bits)", "panel", cost),
        f"Right of the line, the disambiguating word surprises the model more than in the control. "
        f"Small dots are {len(cost)} of the {len(items)} items; large ones are means with 95% intervals.",
    )
    costs = [
        f"{gp.show.literal(name)} {gp.mean(rows, 'cost'):+.1f}"
        for name, rows in cost.groupby("structure", sort=False)
    ]
    summary.append(f"Extra surprisal at the disambiguating word, in bits: {', '.join(costs)}.")
    tables["surprisal"] = critical[["condition", "item", "cluster", "version", "surprisal"]]
elif full:
    gp.show.say(
        "These stimuli have no full sentences. Add `sentence_full` and `sentence_control` columns "
        "or, for the paper's items, `-p outside_data True`."
    )

# %% [markdown] tags=["for-prefixes"]
# ## Does it matter how the text starts?
#
# Studies differ in what they put before a sentence. We add a **start token** only if the model's
# tokenizer does (`default`). Others always `add` one, and the SAP Benchmark also puts a space before
# the first word (`add_with_space`). Here is the same cost under each value of `start_token`.

# %% tags=["for-prefixes"]
if full and full.texts:
    costs_under = {
        name: cost if name == run["start_token"] else garden_path_cost(reader, full)[1]
        for name, reader in method.under_each_start(lm).items()
    }
    by_start = pd.concat(own.assign(start_token=name) for name, own in costs_under.items())

# %% tags=["hide-input", "for-prefixes"]
if full and full.texts:
    means = gp.summarize(by_start, "cost", ["condition", "start_token"])
    gp.show.chart(
        gp.show.intervals(means, "start_token", "extra surprisal (bits)"),
        "The cost of the garden path under each convention, with 95% intervals. If the start does "
        "not matter, a panel's dots line up.",
    )
    gp.show.say(claims.describe_sensitivity(means))
    tables["start_tokens"] = by_start[["condition", "item", "cluster", "start_token", "cost"]]

# %% [markdown] tags=["for-pairs"]
# ## Minimal pairs
#
# Each prefix has a **good** and a **bad** continuation, and a **counterfactual** prefix after which
# the two change places. We measure **m** = log p(good) − log p(bad) after both. A model that knows
# the contrast has m above zero after the prefix, and below it after the counterfactual.

# %% tags=["for-pairs"]
if "pairs" in design:
    items = given
    own, other = (gp.score(lm, gp.version(items, v)).assign(version=SIDES[v]) for v in SIDES)
    judged = pd.concat([own.eval("correct = m > 0"), other.eval("correct = m < 0")])

# %% tags=["hide-input", "for-pairs"]
if "pairs" in design:
    gp.show.chart(
        gp.show.dots(
            judged, "m", "version", "m = log p(good) − log p(bad), in nats", points=judged
        ),
        "A model that knows the contrast has its prefixes right of the line and their "
        "counterfactuals left of it. Small dots are items; large ones are means with 95% intervals.",
    )
    summary += claims.describe_pairs(judged)
    tables["items"] = judged

# %% [markdown] tags=["for-sentences"]
# ## Whole sentences, region by region
#
# A word's **surprisal** is −log₂ p(word) given the words before it, in bits. A region's is the sum
# over its words.

# %% tags=["for-sentences"]
if "sentences" in design:
    words = given.words(gp.word_surprisal(lm, given.texts))
    regions = gp.labelled_regions(given, gp.by_region(words))

# %% tags=["hide-input", "for-sentences"]
if "sentences" in design:
    tables["words"] = given.with_own_columns(words)
    tables["regions"] = given.with_own_columns(gp.by_region(words))
    run.remarks += map(gp.show.literal, given.notes())
    if len(shown := regions.assign(panel="region " + regions["region"]).dropna()):
        caption = "Surprisal by region and condition, with 95% intervals over items."
        if shown["region"].nunique() > 1:
            gp.show.chart(figures.by_region_chart(regions), caption)
        gp.show.chart(
            gp.show.dots(shown, "surprisal", "condition", "surprisal (bits)", "panel", shown),
            f"{caption} Small dots are sentences.",
        )
    summary.append(f"Scored {len(words):,} words in {len(given.texts):,} sentences.")
    if words["n_tokens"].eq(0).any():
        run.warn("Some regions lie inside another's token, and so have no tokens of their own.")
    if words["surprisal"].isna().any():
        gp.show.say(
            "This model has no start token, so first words and their regions have no surprisal. "
            "`-p start_token add` gives it one."
        )

# %% [markdown] tags=["for-factors"]
# ## Effects of the factors
#
# An **effect** is a factor's second level minus its first, averaged over the other factors. An
# **interaction** such as a:b is the difference of those differences. Each is worked out within
# items, and an item that lacks one of a term's cells is left out of that term.

# %% tags=["for-factors"]
if "factors" in design:
    effects = gp.factorial_effects(regions, given.levels)

# %% tags=["hide-input", "for-factors"]
if "factors" in design:
    if effects["value"].notna().any():
        gp.show.chart(
            figures.effects_chart(effects),
            "Each term in each region, with 95% intervals over items. They are not corrected for "
            "the number of regions and terms.",
        )
        gp.show.table(effects.dropna(subset="value"), "The same, in bits.", 2)
    summary += [*claims.describe_effects(effects), claims.describe_levels(given.levels)]
    tables["effects"] = effects

# %% [markdown] tags=["for-predictions"]
# ## The suite's predictions
#
# Each formula compares regions' surprisal across an item's conditions. `(5;%name%)` is region 5 in
# that condition, and `*` is the whole sentence.

# %% tags=["for-predictions"]
if "predictions" in design:
    predictions = gp.judge_predictions(given, words)

# %% tags=["hide-input", "for-predictions"]
if "predictions" in design:
    counts = predictions.groupby(["prediction", "formula"])["holds"].agg(holds="sum", items="size")
    gp.show.table(counts.reset_index(), "For how many items each prediction holds.")
    if not lm.vocabulary.bos and (unequal := unequal_first_words(given)):
        run.warn(
            f"In {unequal:,} items the sentences begin with different words, which are left out "
            "because this model has no start token. Add -p start_token add to count them."
        )
    summary += claims.describe_predictions(predictions)
    tables["predictions"] = predictions

# %% [markdown] tags=["for-prefixes"]
# ## Verdicts

# %% tags=["for-prefixes"]
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(summary, verdicts, tables)

# %% [markdown] tags=["for-prefixes"]
# ## Try it
#
# - Run this with `-p model gpt2`. Which structure changes most?
# - Look up the items with the largest and smallest Δp in `items.csv`. Is it the verb or the noun?
