# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do answers reuse the parse?
#
# A model that **repairs** its first parse would answer questions with the features that carried
# it. If its answers rest on other features, and ignore edits to these, then it does not (the
# paper's section 6.2).

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
stimuli = "builtin"
dictionaries = "default"
corpus = "sampled"
features = 0
sites = "all"
treebank = "builtin"
labels = "default"
threshold = 0.05
questions = "builtin"
chat_template = False
prompt = "paper"
structures = "all"
sentences = 24
repeats = 1
draws = 0
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("reuse", globals())

from itertools import product

import pandas as pd
from gardenpath.chapters.reuse import claims, method

page = gp.show.Page(run)

# %%
items = gp.inputs.items(run)
folds = gp.inputs.folds(run, items)
every = gp.inputs.questions(run, run["questions"])
asked = every[every["condition"].isin(items["condition"])].query("version == 'ambiguous'")
matched = asked[asked["prefix_roles"].map(len) > 0]
if matched.empty:
    raise gp.InputError(
        "No question's sentence begins with a stimulus of its condition. Give matching stimuli and questions."
    )
if len(matched) < len(asked):
    run.remarks.append(
        f"{len(asked) - len(matched)} questions are left out: their sentences begin with no known prefix."
    )
lm = gp.inputs.model(run, items)

# %% [markdown]
# ## Can the model answer?
#
# Answers can reveal a parse only if they follow the sentence. So each structure has a **gate**: on
# the unambiguous controls of the very questions that are used below,
# the **AUC** must be reliably above 0.5. The AUC is how often a question
# whose answer is Yes gets higher odds of Yes than one whose answer is No, so a habit of saying Yes
# neither helps nor hurts it. The prompt is chosen as in the comprehension chapter.

# %%
chosen = gp.prompt_trials(lm, run["prompt"], run["chat_template"]).iloc[0]
asking = bool(chosen["chat"]), chosen["prompt"]
with_controls = every.merge(matched[["condition", "number"]].drop_duplicates())
controls = gp.ask(lm, with_controls, *asking).query("version == 'control'")
if run["structures"] == "answerable":  # on a large model, the search below takes the longest
    passed = [
        name for name in items["condition"].unique() if not claims.why_unanswerable(controls, name)
    ]
    if not passed:
        raise gp.InputError(
            "No structure passes the gate. To measure anyway, use -p structures all."
        )
    matched = matched[matched["condition"].isin(passed)]
    folds = [fold for fold in folds if fold.condition in passed]
prompts = gp.as_prompts(lm.vocabulary, matched, *asking)

# %% tags=["hide-input"]
framing = "in the chat template" if chosen["chat"] else "as plain text"
run.remarks.append(f"Questions use the `{chosen['prompt']}` prompt, {framing}.")
if len(controls):
    gp.show.chart(
        gp.show.dots(controls, "auc", "version", "AUC", against_chance=True),
        "The AUC on the controls, with 95% intervals.",
        "controls",
    )

# %% [markdown]
# ## Compare the two circuits
#
# We find a circuit for log p(Yes) − log p(No) on some sentences of each structure, and compare
# it with the garden-path circuit by intersection over union (**IoU**). A feature might be reused at
# a later word, so we also ignore positions, and weigh shared features by their effect. The floor
# is **chance**; the ceiling is how far **two halves** of the garden-path items agree.
#
# Nodes at a text's first token, or in a chat template's opening, are left out: the same huge features
# fire there whatever the text. We added this after a first run in which they made up most of the
# overlap. `circuit.csv` still lists them.

# %%
sets = gp.inputs.dictionaries(run, lm)
some = gp.subsample(prompts[prompts["gold"] == "Yes"], run["sentences"] or None)
searched = prompts.merge(some[["condition", "number"]].drop_duplicates())


def answering_circuit(saes: gp.Dictionaries) -> pd.DataFrame:
    effects = gp.attribute(lm, saes, searched, run.scale.steps)
    return pd.concat(
        gp.find_circuit(effects, own, run["threshold"]).assign(condition=condition)
        for condition, own in searched.groupby("condition", sort=False)
    )


circuits = gp.over_sets(answering_circuit, sets)
main = gp.search(run, lm, sets, folds)


# %%
def compare(saes: gp.Dictionaries, condition: str) -> dict[str, dict[str, float]]:
    prefixes = items[items["condition"] == condition]
    found = [circuits.query("condition == @condition and repeat == @saes.repeat")]
    effects = gp.attribute(lm, saes, prefixes, run.scale.steps)
    found += [gp.find_circuit(effects, prefixes, t) for t in (run["threshold"], 0)]
    found += [
        half.circuit for half in main if (half.saes, half.fold.condition) == (saes, condition)
    ]
    kept = (method.past_first_token(nodes, bool(lm.vocabulary.bos)) for nodes in found)
    answering, parsing, active, *halves = kept
    return {
        "question circuit": method.overlap(answering, parsing),
        "chance": method.chance_overlap(answering, parsing, active, run.scale.draws, run["seed"]),
        claims.WITH_FIRST_TOKENS: method.overlap(*found[:2]),
        "two halves": method.overlap(*halves),
    }


overlaps = pd.DataFrame(
    {"condition": condition, "comparison": name, **values, "repeat": saes.repeat}
    for saes, condition in product(sets, searched["condition"].unique())
    for name, values in compare(saes, condition).items()
)

# %% tags=["hide-input"]
run.remarks.append(f"The circuits for answering were found on {len(some)} sentences in all.")
typical = overlaps.drop(columns="repeat").groupby(["condition", "comparison"], sort=False).mean()
gp.show.table(
    typical.reset_index(),
    "Overlap with the garden-path circuit.",
    paper="Published IoU with positions, for Gemma: 0 for NP/S and 0.002 for NP/Z.",
)
gp.show.evidence("C19")
places = pd.crosstab(circuits["condition"].to_numpy(), circuits["role"].to_numpy()).rename_axis(
    "condition"
)
gp.show.table(places.reset_index(), "Where the question circuit's nodes are, summed over the sets.")

# %% [markdown]
# ## Clamp the parse, then ask
#
# We push the noun towards each reading, and also zero the ten strongest features on each side (the
# paper's Appendix H). Every question gets clamps that were found without its verb. The same
# clamps must move Δp on the bare prefixes, or their failure to move answers would show nothing.
# Each must change the AUC by under 0.05. So too for accuracy, unless the model gives one
# answer nine times in ten, when accuracy could hardly change.


# %%
def clamp_test(found: gp.Search) -> pd.DataFrame:
    return gp.clamp(lm, found.saes, found.fold.held_out, method.reading_plans(found.circuit))


tests = gp.search(run, lm, sets, gp.by_unseen_verb(folds, prompts, "questions"))
answers = method.graded_under_clamps(gp.pooled(clamp_test, tests), prompts)
on_prefixes = gp.pooled(clamp_test, main)

# %% tags=["hide-input"]
gp.show.chart(
    gp.show.dots(answers, "auc", "plan", "AUC on garden-path sentences", against_chance=True),
    "The AUC under each clamp, with 95% intervals.",
    "answers",
)
gp.show.evidence("C20")
by = ["condition", "plan"]
table = (
    answers.groupby(by, sort=False)[["correct", "auc", "m"]]
    .mean()
    .join(on_prefixes.groupby(by)["delta_p"].mean())
)
names = {"correct": "accuracy", "auc": "AUC", "m": "log p(Yes) − log p(No)"}
names["delta_p"] = "Δp on the prefix"
gp.show.table(
    table.rename(columns=names).reset_index(),
    "The same clamps' effects on answers and on the reading.",
)

# %% [markdown]
# ## Verdicts

# %%
tables = {
    "controls": controls,
    "overlap": overlaps,
    "circuit": circuits,
    "answers": answers,
    "prefixes": on_prefixes,
}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - In `circuit.csv`, how much of the question circuit's `effect` lies at each `role`?
# - With Gemma's licence, run `-p model gemma-2-2b -p questions paper`.
