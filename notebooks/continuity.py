# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can a token last half as long?
#
# A model reads whole tokens, one time step each, yet nothing in its arithmetic demands that. Marro
# et al. (2025) gave tokens **durations**, and found that large models count four half-length
# *apples* as about two. They also fed models points between two words. This chapter repeats their
# experiments with the weights unchanged, and adds the controls that they lacked.
#
# **A small model cannot refute a result on a large one**, and one that fails a task undistorted gets
# no verdict on it. The published areas are second-hand: they were integrated from the curves in the
# authors' code release, and not read from the paper. Prompts and thresholds are our own.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
timing = "code"
distort = "all"
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("continuity", globals())

import numpy as np
import pandas as pd
from gardenpath.studies.continuity import answers, claims, prompts, signals, sweeps, widget

page = gp.show.Page(run)

# %%
lm = gp.inputs.model(run)
untrained = gp.with_random_weights(lm, seed)
run.facts["million_parameters"] = round(lm.network.num_parameters() / 1e6)
sizes = prompts.SIZES[run["scale"]]
durations = np.linspace(0.1, 1, sizes.durations).round(4)
sentences = list(gp.load_stimuli()["sentence_control"].sample(sizes.prompts, random_state=seed))

# %% [markdown]
# ## Can the model do the tasks?
#
# The experiments below distort seven model-written tasks: four kinds of counting, sums, yes-or-no
# questions about nouns, and logic. That tells us something only if the model can do a task as it
# stands. So each has a **gate**: under 60% accuracy on undistorted items, its claims are untestable.

# %%
tasks = prompts.all_tasks(sizes, seed)
gates = answers.accuracies(lm, tasks)
distorted = answers.distorted(gates, run["distort"])
tasks = {task: own if task in distorted else own.head(0) for task, own in tasks.items()}

# %% tags=["hide-input"]
skips = "" if run["distort"] == "all" else f" Distorted below: {', '.join(distorted) or 'none'}."
gp.show.table(
    gates.assign(accuracy=gates["accuracy"].map(claims.percent, na_action="ignore")),
    f"Accuracy on the undistorted items that this tokenizer allows.{skips}",
)

# %% [markdown]
# ## Counting words and events
#
# A token of duration *d* counts *d* times in attention (the **mask**), and moves the **position** on
# by *d*. Every experiment below reaches the model through these lines:

# %% tags=["hide-input"]
gp.show.source(signals.model_inputs)

# %% [markdown]
# We shrink the words to be counted, and read the probabilities of the ten digits:
#
# > Question: How many times does "*apple apple apple apple*" mention a fruit? Give one digit.
#
# A few-shot version shows six solved lines such as *pear pear pear: 3*. Others count distinct words,
# or the steps of a tutorial. The **control** shrinks as many tokens of an irrelevant note instead.

# %%
channels = {
    "words": ("both", "positions", "mask", "control"),
    "words, few-shot": ("both", "positions", "mask", "control"),
    "distinct words": ("both",),
    "events": ("both", "control"),
}
curves = pd.concat(
    answers.shrink(lm, tasks[task], durations, timing, own) for task, own in channels.items()
)
measured = answers.sensitivity(curves)

# %% tags=["hide-input"]
if len(curves):
    gp.show.chart(
        gp.show.lines(
            gp.summarize(curves, "count", ["task", "channel", "duration"]),
            "duration",
            "channel",
            "expected count",
            "task",
        ),
        "The expected digit as the span shrinks, with 95% intervals. True counts average 4, so a "
        "model that counted duration would fall to 0.4 at the left.",
        "digits",
    )
    means = measured.drop(columns="cluster").groupby(["task", "channel"], sort=False).mean()
    gp.show.table(
        means.reset_index(),
        "Correct is undistorted accuracy. AUC is the mean peak probability of the digits 1 to n, and "
        "its counterfactual uses whole tokens alone; gain is the difference. IoU compares the digits "
        "that peak with 1 to n. The slope is 1 if duration is counted, and 0 if ignored.",
    )
else:
    gp.show.say("The model fails every counting task undistorted, so none is shrunk.")
gp.show.evidence("CT2", "CT3", "CT4", "CT5")

# %% [markdown]
# ## Sums
#
# If a tokenizer splits numbers into digits, a shrunk operand might be read as just one of its
# digits. Among sums that the model gets right, we count how often its first digit switches that way.
# Ignoring the operand altogether usually gives that same first digit, so this test cannot tell a
# lost digit from a lost number.

# %%
sums, switched = tasks["sums"], pd.DataFrame(columns=["channel"])
if len(sums) and answers.splits_digits(lm):
    switched = answers.switches(
        answers.shrink(lm, sums, durations, timing, ("both", "control")), sums
    )

# %% tags=["hide-input"]
if len(switched):
    right = (
        switched.query("correct == 1")
        .groupby("channel")["switches"]
        .agg(sums="size", switch_rate="mean")
    )
    gp.show.table(right.reset_index(), f"The correctly answered sums, of {len(sums)}.", 2)
elif answers.splits_digits(lm):
    gp.show.say("The sums are not among this run's distorted tasks.")
else:
    gp.show.say("This tokenizer keeps two-digit numbers whole, so the sums are not run.")
gp.show.evidence("CT11")

# %% [markdown]
# ## Shifting and scaling
#
# Now the whole prompt starts later (a **shift**), or runs faster or slower (a **scale**). Rotary
# positions depend only on distances, so for them a shift changes nothing by design, and claims
# about shifts are untestable. Learned positions, such as GPT-2's, can fail. But GPT-2 treats
# position 0 specially, and a shift leaves it empty. So for such models we also shift with the first
# token held in place.

# %%
learned = run.facts["learned_positions"] = signals.learns_positions(lm)
short = prompts.short_prompts(sizes.prompts)
moved, example = sweeps.shift_and_scale(lm, short, hold_first=learned)
run.facts["unit_error"] = sweeps.unit_error(lm, short[:5])

# %% tags=["hide-input"]
for axis, rows in example.groupby(
    np.where(example["change"] == "scale", "duration of each token", "shift in tokens"), sort=False
):
    gp.show.chart(
        gp.show.lines(
            rows.rename(columns={"amount": axis}), axis, "token", "probability", "change"
        ),
        f"The likeliest tokens after “{short[0]}”, against the {axis}.",
        "example",
    )
ends = (
    moved.query("amount in (0.5, 10)")
    .groupby(["change", "amount"], as_index=False)[["kl", "same_top"]]
    .mean()
)
gp.show.table(
    ends,
    f"Over {len(short)} prompts: KL from the ordinary prediction in nats, and how often the top token stays.",
)
if learned:
    gp.show.say(claims.first_token(moved))
gp.show.evidence("CT1", "CT6", "CT7")

# %% [markdown]
# ## Between two words
#
# We slide a noun's embedding to another's, in a question that is true of the first, the second,
# both or neither, and read the share of *Yes* against *No*. A curve **overshoots** if it leaves the
# range between its ends by 0.05; its **steepness** is 1 if it is straight. Any smooth network
# interpolates, so we compare with a **detour** through a random token, and with random weights.
# Logical operators get the same test, on the share of *1* against *0*. Only two operators with equal
# token counts can be mixed, and each such pair is one cluster, so there may be too few for a verdict.

# %%
questions, yes_no = tasks["properties"], prompts.ANSWERS["properties"]
mixed = answers.interpolate(lm, questions, yes_no, sizes.mixtures, detour_seed=seed)
few = questions.head(len(questions) // 4)
unlearned = answers.interpolate(untrained, few, yes_no, sizes.mixtures)
logic = answers.interpolate(lm, tasks["logic"], prompts.ANSWERS["logic"], sizes.mixtures)
properties, operators = answers.graded(mixed, questions), answers.graded(logic, tasks["logic"])

# %% tags=["hide-input"]
if len(mixed):
    gp.show.chart(
        gp.show.lines(
            gp.summarize(mixed, "p", ["path", "case", "mix"]), "mix", "case", "share of Yes", "path"
        ),
        "From the first noun to the second, by which of them the question is true of. "
        f"{mixed['cluster'].nunique()} of {sizes.prompts} pairs have equal token counts and are "
        "used.",
        "paths",
    )
disagree = operators["first_true"] != operators["second_true"]
shapes = pd.concat(
    [
        properties.assign(curves="nouns, " + properties["path"].astype("str")),
        answers.graded(unlearned, questions).assign(curves="nouns, random weights (control)"),
        operators.assign(
            curves=np.where(disagree, "operators that disagree", "operators that agree")
        ),
    ]
)
columns = {name: (name, "mean") for name in ("correct", "steepness", "overshoot", "overshoots")}
if len(shapes):
    gp.show.table(
        shapes.groupby("curves", sort=False).agg(number=("path", "size"), **columns).reset_index(),
        "Means over curves. Correct is the accuracy at the two unmixed ends; ignoring the noun can "
        "score up to 0.75, since the question true of both has its own wording. Overshoots is a share.",
    )
else:
    gp.show.say("This run distorts neither task, so no words are mixed.")
gp.show.evidence("CT8", "CT9")

# %% [markdown]
# ## The reviewers' tests
#
# Are four quarter-length copies of a word the same as the word? Does it matter how a sentence is
# resampled between its tokens? And is text still fluent after a prompt at half length? Any network
# may tell quarters from a whole, so the first test is also given to one with random weights.

# %%
nouns = prompts.things()[: sizes.prompts]
split, random_split = (sweeps.quarters(each, nouns, timing) for each in (lm, untrained))
resampled = sweeps.resampled(lm, sentences)
fluent = sweeps.fluency(lm, sentences[: sizes.generations], sizes.new_tokens, timing)

# %% tags=["hide-input"]
gp.show.chart(
    gp.show.intervals(
        gp.summarize(
            resampled.query("points > 1").assign(
                points=lambda t: t["points"].astype("str") + " points a token"
            ),
            "kl",
            ["points", "curve"],
        ),
        "curve",
        "KL (nats)",
        panel="points",
    ),
    "How far a resampled sentence's prediction is from the ordinary one, with 95% intervals. At "
    "one point a token, every curve is the sentence itself.",
    "signals",
)
whole, half = (gp.mean(rows, "surprisal") for _, rows in fluent.groupby("duration", sort=False))
gp.show.say(
    f"Four quarters differ from one token by a median of {split['kl'].median():.3f} nats, and by "
    f"{random_split['kl'].median():.3f} with random weights.",
    f"Greedy text scores {whole:.2f} nats a token after ordinary prompts, and {half:.2f} after halved ones.",
)
gp.show.evidence("CT10")

# %% [markdown]
# ## Verdicts

# %%
worded = pd.concat(tasks[task][["task", "cluster", "text"]] for task in (*channels, "sums"))
tables = {
    "gates": gates,
    "counts": measured.merge(worded),
    "digits": curves,
    "sums": switched.merge(worded) if len(switched) else switched,
    "positions": moved.assign(text=[short[n] for n in moved["cluster"]]),
    "mixtures": shapes,
    "quarters": split,
    "random_quarters": random_split,
    "signals": resampled.assign(text=[sentences[n] for n in resampled["cluster"]]),
    "fluency": fluent.assign(text=[sentences[n] for n in fluent["cluster"]]),
    "example": example,
    "paths": mixed,
}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - Run this with `-p timing rebuttal`, where a token's duration moves the *next* token on. Does the slope change?
# - Before a long run, see which tasks a model can do, with `python -m gardenpath.studies.continuity.choose gpt2`.
#   Then `-p distort passed` leaves out the others.

# %% tags=["live"]
widget.sliders(lm, timing)
