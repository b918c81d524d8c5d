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
from gardenpath.runs.run import start_run

run = start_run("behavior", globals())

import gardenpath as gp
import pandas as pd
from gardenpath.chapters.behavior import charts, findings
from gardenpath.chapters.behavior.conventions import under_each_start
from gardenpath.chapters.behavior.rules import behavior_claims
from gardenpath.claims.wording import literal, named
from gardenpath.data.contrasts import title
from gardenpath.data.folds import subsample
from gardenpath.data.pairs import SIDES
from gardenpath.data.predictions import unequal_first_words
from gardenpath.data.sentences import (
    Sentences,
    by_region,
    full_and_control,
    sap_sentences,
)
from gardenpath.data.stimuli import stimulus_path
from gardenpath.display.comparisons import intervals
from gardenpath.display.estimates import DELTA_P, VERBS, dots
from gardenpath.display.frame import Page
from gardenpath.display.page import say, show_chart, show_table
from gardenpath.experiment.experiment import Experiment
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.files import file_hash
from gardenpath.stats.intervals import mean, side_by_side, summarize

experiment = Experiment(run)
page = Page(experiment)

# %%
given, lm, summary, tables = experiment.given, experiment.lm, [], {}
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
    items = subsample(given, run.scale.items)
    scores = pd.concat(gp.score(lm, gp.version(items, verb)).assign(verb=verb) for verb in VERBS)
    if experiment.second_set:  # with outside data, another set of items as well
        others = experiment.load_items(experiment.second_set)
        second = pd.concat(gp.score(lm, gp.version(others, v)).assign(verb=v) for v in VERBS)

# %% tags=["hide-input", "for-prefixes"]
run.inputs["stimuli"] = file_hash(stimulus_path(run["stimuli"]))
if "prefixes" in design:
    by_verb = scores.assign(verb=scores["verb"].map(VERBS))
    show_chart(
        dots(by_verb, "delta_p", "verb", DELTA_P, points=by_verb),
        "The paper's Figure 2. Small dots are items; large ones are means with 95% intervals. "
        "Right of the line, the model prefers the garden path.",
    )
    means = by_verb.groupby(["condition", "verb"], sort=False)[
        ["p_gp", "p_non_gp", "delta_p"]
    ].mean()
    show_table(means.loc[by_verb["condition"].unique()].reset_index(), "Mean probabilities.", 4)
    for condition, rows in scores.query("verb == 'ambiguous'").groupby("condition", sort=False):
        delta = mean(rows, "delta_p")
        summary.append(f"{named(condition)}: {findings.preference(delta)} (Δp {delta:+.3f}).")
    tables["items"] = scores
    if experiment.second_set:
        by_verb = second.assign(verb=second["verb"].map(VERBS))
        caption = f"The same on the `{experiment.second_set}` items, as a second set."
        show_chart(dots(by_verb, "delta_p", "verb", DELTA_P, points=by_verb), caption)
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
    regions = by_region(sentences.words(gp.word_surprisal(reader, sentences.texts)))
    critical = sentences.with_own_columns(regions.query("region == 'critical'"))
    cost = side_by_side(critical, "version", "surprisal").eval("cost = ambiguous - control")
    return critical, cost.assign(structure=cost["condition"].map(title))


full = None
if "prefixes" in design:
    from_sap = run["stimuli"] == "paper" and run["outside_data"]  # they complete the paper's items
    complete = sap_sentences().merge(items[["condition", "item"]]) if from_sap else items
    full = full_and_control(complete)
if full and full.texts:
    critical, cost = garden_path_cost(lm, full)

# %% tags=["hide-input", "for-prefixes"]
if full and full.texts:
    cost["panel"] = "Ambiguous minus control"
    show_chart(
        dots(cost, "cost", "structure", "extra surprisal (bits)", "panel", cost),
        f"Right of the line, the disambiguating word surprises the model more than in the control. "
        f"Small dots are {len(cost)} of the {len(items)} items; large ones are means with 95% intervals.",
    )
    costs = [
        f"{literal(name)} {mean(rows, 'cost'):+.1f}"
        for name, rows in cost.groupby("structure", sort=False)
    ]
    summary.append(f"Extra surprisal at the disambiguating word, in bits: {', '.join(costs)}.")
    tables["surprisal"] = critical[["condition", "item", "cluster", "version", "surprisal"]]
elif full:
    say(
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
        for name, reader in under_each_start(lm).items()
    }
    by_start = pd.concat(own.assign(start_token=name) for name, own in costs_under.items())

# %% tags=["hide-input", "for-prefixes"]
if full and full.texts:
    means = summarize(by_start, "cost", ["condition", "start_token"])
    show_chart(
        intervals(means, "start_token", "extra surprisal (bits)"),
        "The cost of the garden path under each convention, with 95% intervals. If the start does "
        "not matter, a panel's dots line up.",
    )
    say(findings.describe_sensitivity(means))
    tables["start_tokens"] = by_start[["condition", "item", "cluster", "start_token", "cost"]]

# %% [markdown] tags=["for-pairs"]
# ## Minimal pairs
#
# Each prefix has a **good** and a **bad** continuation, and a **counterfactual** prefix after which
# the two change places. We measure **m** = log p(good) − log p(bad) after both. A model that knows
# the contrast has m above zero after the prefix, and below it after the counterfactual.

# %% tags=["for-pairs"]
if "pairs" in design:
    items = subsample(given, run.scale.items)
    own, other = (gp.score(lm, gp.version(items, v)).assign(version=SIDES[v]) for v in SIDES)
    judged = pd.concat([own.eval("correct = m > 0"), other.eval("correct = m < 0")])

# %% tags=["hide-input", "for-pairs"]
if "pairs" in design:
    show_chart(
        dots(judged, "m", "version", "m = log p(good) − log p(bad), in nats", points=judged),
        "A model that knows the contrast has its prefixes right of the line and their "
        "counterfactuals left of it. Small dots are items; large ones are means with 95% intervals.",
    )
    summary += findings.describe_pairs(judged)
    tables["items"] = judged

# %% [markdown] tags=["for-sentences"]
# ## Whole sentences, region by region
#
# A word's **surprisal** is −log₂ p(word) given the words before it, in bits. A region's is the sum
# over its words.

# %% tags=["for-sentences"]
if "sentences" in design:
    words = given.words(gp.word_surprisal(lm, given.texts))
    regions = gp.labelled_regions(given, by_region(words))

# %% tags=["hide-input", "for-sentences"]
if "sentences" in design:
    tables["words"] = given.with_own_columns(words)
    tables["regions"] = given.with_own_columns(by_region(words))
    experiment.remarks += map(literal, given.notes())
    if len(shown := regions.assign(panel="region " + regions["region"]).dropna()):
        caption = "Surprisal by region and condition, with 95% intervals over items."
        if shown["region"].nunique() > 1:
            show_chart(charts.by_region_chart(regions), caption)
        show_chart(
            dots(shown, "surprisal", "condition", "surprisal (bits)", "panel", shown),
            f"{caption} Small dots are sentences.",
        )
    summary.append(f"Scored {len(words):,} words in {len(given.texts):,} sentences.")
    if words["n_tokens"].eq(0).any():
        experiment.warn(
            "Some regions lie inside another's token, and so have no tokens of their own."
        )
    if words["surprisal"].isna().any():
        say(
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
        show_chart(
            charts.effects_chart(effects),
            "Each term in each region, with 95% intervals over items. They are not corrected for "
            "the number of regions and terms.",
        )
        show_table(effects.dropna(subset="value"), "The same, in bits.", 2)
    summary += [*findings.describe_effects(effects), findings.describe_levels(given.levels)]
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
    show_table(counts.reset_index(), "For how many items each prediction holds.")
    if not lm.vocabulary.bos and (unequal := unequal_first_words(given)):
        experiment.warn(
            f"In {unequal:,} items the sentences begin with different words, which are left out "
            "because this model has no start token. Add -p start_token add to count them."
        )
    summary += findings.describe_predictions(predictions)
    tables["predictions"] = predictions

# %% [markdown] tags=["for-prefixes"]
# ## Verdicts

# %% tags=["for-prefixes"]
claims = behavior_claims(scores, lm.name)

# %% tags=["hide-input"]
page.finish(summary, claims, **tables)

# %% [markdown] tags=["for-prefixes"]
# ## Try it
#
# - Run this with `-p model gpt2`. Which structure changes most?
# - Look up the items with the largest and smallest Δp in `items.csv`. Is it the verb or the noun?
