# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does the model end on the right reading?
#
# After *While the ranger hunted the deer ran safely into the forest*, people often still say that
# the ranger hunted the deer. This chapter puts such questions to the model (the paper's
# section 6.1).

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
questions = "builtin"
chat_template = False
prompt = "paper"
outside_data = False
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("comprehension", globals())

import pandas as pd
from gardenpath.chapters.comprehension import claims, method

page = gp.show.Page(run)

# %%
asked = gp.inputs.questions(run, run["questions"])
lm = gp.inputs.model(run)

# %% [markdown]
# ## Ask
#
# The paper's prompt is the sentence, a space and the question. With `-p prompt best`, other wordings
# and the model's chat template compete on 40 **easy** questions, such as *The soup was very hot. Was
# the soup cold?* No garden path has a say in that choice.
#
# The answer is whichever of *Yes* and *No* is likelier. Each sentence has a **Yes** question about
# its true reading and a **No** question that the garden path would affirm. A model that always
# gives one answer scores 50%, and yet may lean further to Yes when Yes is right. The **AUC** sees
# that: it is how often a Yes question gets higher odds of Yes than a No question does. Chance is
# 0.5, whatever answer the model favours.

# %%
trials = gp.prompt_trials(lm, run["prompt"], run["chat_template"])
wording, chat = trials["prompt"][0], bool(trials["chat"][0])
answers = gp.ask(lm, asked, chat, wording)

# %% tags=["hide-input"]
if len(trials) > 1:
    names = {"chat": "chat template", "auc": "AUC"}
    gp.show.table(trials.rename(columns=names), "The easy questions. The first row is used.", 2)
kinds = answers.assign(kind=answers["gold"] + " question, " + answers["version"])
gp.show.chart(
    gp.show.dots(
        kinds.sort_values("gold", ascending=False, kind="stable"),
        "correct",
        "kind",
        "accuracy",
        against_chance=True,
    ),
    "Accuracy by kind of question and sentence, with 95% intervals.",
    "answers",
)
gp.show.evidence("C18")
gp.show.chart(
    gp.show.dots(answers, "auc", "version", "AUC", against_chance=True),
    "The AUC on garden paths and their controls, with 95% intervals.",
    "answers",
)
names = {"correct": "accuracy", "auc": "AUC", "said_yes": "share answered Yes"}
names["m"] = "log p(Yes) − log p(No)"
means = answers.groupby(["condition", "version"], sort=False)[list(names)].mean()
gp.show.table(means.rename(columns=names).reset_index(), "Accuracy and answer bias.", 2)

# %% [markdown]
# ## Can it answer anything?
#
# Failure on garden paths means little if the model fails on everything, so it also gets:
#
# - the **easy** questions, which flatter a prompt that was chosen on them;
# - **MCQA**: 20 everyday questions with options A and B, each asked in both orders. The paper
#   does not document its task, so this model-written one stands in for it;
# - with outside data, a sample of **BoolQ**'s passages of up to 120 words, and the other question sets.

# %%
tasks = {"easy": gp.easy_questions(), "MCQA": method.multiple_choice()}
if run["outside_data"]:
    tasks["BoolQ"] = method.boolq(2 * run.scale.draws)
    for source in ("builtin", "paper", "paper, equal length"):
        if source != run["questions"]:
            tasks[source] = gp.inputs.questions(run, source)
others = pd.concat(
    gp.ask(lm, task, chat, wording).assign(set=name)
    for name, task in tasks.items()
    if task is not None
)

# %% tags=["hide-input"]
everything = pd.concat([answers.assign(set="main"), others]).query("version != 'control'")
table = pd.DataFrame(
    {
        "task": gp.show.title(condition),
        "set": name if name != condition else "",
        "questions": len(rows),
        "ours": format(gp.mean(rows.eval("percent = 100 * correct"), "percent"), ".1f"),
        "AUC": format(gp.mean(rows, "auc"), ".2f"),
        **{
            f"published, {model}": figures.get(condition)
            for model, figures in claims.TABLE_4.items()
        },
    }
    for (name, condition), rows in everything.groupby(["set", "condition"], sort=False)
)
gp.show.table(
    table, "Our accuracy in percent and AUC, with 95% intervals, beside the paper's Table 4.", 1
)
if tasks.get("BoolQ") is None:
    why = (
        "huggingface.co would not serve it"
        if run["outside_data"]
        else "it needs `-p outside_data True`"
    )
    gp.show.say(f"BoolQ was not run: {why}.")

# %% [markdown]
# ## Verdicts

# %%
tables = {"answers": answers, "other_tasks": others, "prompts": trials, "table_4": table}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run `-p model SmolLM2-135M-Instruct` with and without `-p prompt best`.
# - In `answers.csv`, does `m` differ more with `gold` or with `version`?
