# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What happens after the garden path?
#
# In *While the ranger hunted the deer **ran** safely into the forest*, the **turning word** *ran*
# rules out the first reading. A model might then **repair** its first parse, **reanalyse** the
# words afresh, or do neither. The paper asks this with questions, which small models cannot answer.
# Here we read the answer from predictions and activations, always against a matched **control** that
# was never ambiguous: *While the ranger hunted, the deer ran…* for the structure called **NP/Z**, and
# *The judge believed that the witness was lying* for **NP/S**. The claims are this project's own, and
# each rule stands before its result.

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
repeats = 1
draws = 0
scale = "standard"
seed = 0
device = "auto"
dtype = "auto"
results = "results"

# %% tags=["hide-input"]
import gardenpath as gp

run = gp.start_run("recovery", globals())

import pandas as pd
from gardenpath.chapters.recovery import claims, method, texts

page = gp.show.Page(run)

# %%
items = texts.with_endings(gp.inputs.items(run))
lm = gp.inputs.model(run, items)
both_versions = (texts.GARDEN_PATH, texts.CONTROL)

# %% [markdown]
# ## Does the misreading linger?
#
# **In form.** If *the deer* is still what was hunted, then *While…* has no main clause yet, and the
# sentence cannot end. So after the last word we measure **readiness** to end it: log p(full stop) −
# log p(comma). The control has had its comma, so we also try an intransitive verb with no comma:
# *While the ranger dozed the deer ran…*.
#
# **In meaning.** We go on with a model-written sentence that fits one reading only: *The deer was
# **killed*** or *The deer was **unharmed***. Stating the misreading outright (*The ranger hunted the
# deer.*) shows whether the model can tell the two apart at all.
#
# - **RC1.** On NP/Z, readiness is lower after the garden path than after both controls. A pilot had
#   shown this direction before the rule was written.
# - **RC2.** The garden path favours the misreading's sequel more than the control does. This is
#   untestable if stating the misreading does not.

# %%
whole_sentences = {
    texts.GARDEN_PATH: items["sentence_full"],
    texts.INTRANSITIVE: items["sentence_post"] + " " + items["ending"],
    texts.CONTROL: items["sentence_control"],
}
stop_or_comma = [(".", ",")] * len(items)
readiness = pd.concat(
    gp.score(lm, texts.to_score(items, own.str.rstrip("."), stop_or_comma)).assign(version=name)
    for name, own in whole_sentences.items()
)

sequels = texts.next_sentences(gp.inputs.other_items(run, "builtin"))
follow_ups = pd.concat(gp.score(lm, own).assign(version=name) for name, own in sequels.items())


# %% tags=["hide-input"]
def against_control(scores: pd.DataFrame) -> pd.DataFrame:
    control = scores.query("version == 'control'")[["condition", "item", "m"]]
    others = scores.query("version != 'control'")
    return others.merge(control, on=["condition", "item"], suffixes=("", "_control")).eval(
        "change = m - m_control"
    )


changes = against_control(readiness)
gp.show.chart(
    gp.show.dots(
        changes, "change", "version", "readiness minus the control's (nats)", points=changes
    ),
    "Left of the line, the model is less ready to end the sentence than after the control. Large "
    "dots are means with 95% intervals, and small ones are items.",
)
changes = against_control(follow_ups)
gp.show.chart(
    gp.show.dots(
        changes, "change", "version", "log odds minus the control's (nats)", points=changes
    ),
    "Right of the line, the next sentence leans further to the misreading than after the control. "
    "These are always the built-in items.",
)

# %% [markdown]
# ## When does the parse change?
#
# We follow two groups of **features** word by word: those that mark objects and clause ends (GP),
# and those that mark subjects and verbs that take a clause (non-GP). They are found on other verbs,
# as in the causal chapter. Most of what they do follows the word class, which subtracting the
# control removes. Their **lean** is (GP − non-GP) / (GP + non-GP), in the shares that fire.
#
# A parse **probe**, one layer below the last, gives a second view. At the noun we read its
# probability that the noun is not the verb's object. From then on, we read the highest probability
# so far that a later word takes the noun as its dependant.
#
# Any difference between two sentences tends to fade with distance, so this times the change without
# showing that the turning word causes it.
#
# - **RC3.** On the two words after the turning word, the lean's excess over the control is under half
#   of what it was at the noun. This is untestable if there was none at the noun.
# - **RC4.** By then the probe is less than 0.1 behind the control. This is untestable if it does not
#   prefer the right parse in the control.


# %%
def feature_timeline(found: gp.Search) -> pd.DataFrame:
    nodes = gp.reading_features(found.circuit, lm.n_layers)
    fired = pd.concat(
        method.fired_by_word(lm, found.saes, found.fold.held_out, name, nodes).assign(version=name)
        for name in both_versions
    )
    by = ["condition", "item", "cluster", "role", "reading", "version"]
    return fired.groupby(by, sort=False, as_index=False).agg(share=("fired", "mean"))


main = gp.search(run, lm, gp.inputs.dictionaries(run, lm), gp.inputs.folds(run, items))
timeline = gp.pooled(feature_timeline, main)

site = f"resid_{max(lm.n_layers - 2, 0)}"
parses = pd.concat(
    method.parses_by_word(lm, site, probes[site], items).assign(repeat=n)
    for n, probes in enumerate(gp.inputs.probes(run, lm, [site]))
)

# %% tags=["hide-input"]
if len(timeline):
    excess = texts.garden_path_effect(timeline, "share", ["reading", "role"])
    course = gp.summarize(
        excess.rename(columns={"role": "word"}), "effect", ["condition", "reading", "word"]
    )
    gp.show.chart(
        gp.show.lines(
            course, "word", "reading", "share that fire, minus control", x_type="ordinal"
        ),
        "Each reading's features, garden path minus control, with 95% intervals. A line that returns "
        "to zero no longer tells the two sentences apart. Each ◇ is one set of dictionaries.",
    )
else:
    gp.show.say("The circuits have no features of either reading to follow.")
behind = texts.garden_path_effect(parses, "subject", ["role"]).assign(probe=site)
course = gp.summarize(
    behind.rename(columns={"role": "word"}), "effect", ["condition", "probe", "word"]
)
gp.show.chart(
    gp.show.lines(course, "word", "probe", "p(right parse), minus control", x_type="ordinal"),
    "The probe, garden path minus control, with 95% intervals. Below zero, it is less sure of the "
    "right parse than in the control. A turning word such as “was” takes no dependant in either "
    "sentence, so it gives zero too. Each ◇ is one probe seed.",
)

# %% [markdown]
# ## Repair or reanalysis?
#
# A causal model cannot revise its state at the noun, so any recovery happens at later words. We ask
# what those depend on, in two ways.
#
# **Copying.** The garden path's predictions differ from the control's by a **distance**, their KL
# divergence. We copy the noun's syntactic features from the control, and see what share of that
# distance closes, against as many random active features. The last layer is left out, since no later
# word can read it.
#
# **Blocking.** From the turning word on, no word may attend to the verb, or to the noun. The **cost**
# is the extra surprisal of the rest of the sentence. We subtract the cost in the control, and then the
# same difference for two other words: the one before the verb, and the article after it.
#
# - **RC5.** At the later words, the copy closes over 0.1 more of the distance than random features.
#   This is untestable if it does not do so at the noun itself.
# - **RC6.** Blocking the verb or the noun costs over 0.1 bits extra, as a mean of the two.
#
# | Blocking costs | The copy carries | What that means |
# |---|---|---|
# | Holds | Holds | **Repair.** Later words go back, and work from the first parse |
# | Holds | Fails | **Reanalysis.** They go back to the words, and ignore the first parse |
# | Fails | Holds | **Neither.** The first parse lingers, and going back is no extra help |
# | Fails | Fails | **Neither.** The model just carries on |


# %%
def copy_test(found: gp.Search) -> pd.DataFrame:
    discovery, draws = found.fold.discovery, run.draws(found.saes.repeat, thinned=10)
    syntactic = gp.feature_plans(found.circuit, lm.n_layers)["without last layer"]
    both = pd.concat([gp.version(discovery, "gp"), gp.version(discovery, "post")])
    active = gp.activity(lm, found.saes, both)
    random = gp.random_controls(syntactic.assign(value=0), active, draws.size, draws.seed)
    plans = {"syntactic": syntactic} | random
    return gp.with_draws_averaged(
        method.copy_from_control(lm, found.saes, found.fold.held_out, plans)
    )


copies = gp.pooled(copy_test, main)

# %%
blocked = {"verb": "verb", "noun": "noun", "pre_verb": "other word", "determiner": "other word"}
blocks = []
for name in both_versions:
    free = method.later_surprisal(lm, items, name)
    for role, word in blocked.items():
        cost = method.later_surprisal(lm, items, name, blocked=role)["bits"] - free["bits"]
        blocks.append(
            free.drop(columns="bits").assign(version=name, blocked=word, role=role, cost=cost)
        )
blocks = pd.concat(blocks, ignore_index=True)

# %% tags=["hide-input"]
gp.show.say("This function measures the distance, with each copy and without:")
gp.show.source(method.copy_from_control)
shares = gp.summarize(copies, "closed", ["condition", "where", "features"], over="apart")
gp.show.chart(
    gp.show.intervals(shares, "where", "share of the distance closed", "features"),
    "How much a copy at the noun makes the predictions like the control's, at the noun itself and at "
    "the words after it, with 95% intervals. Each ◇ is one set of dictionaries.",
)
extra = texts.garden_path_effect(blocks, "cost", ["blocked"])
gp.show.chart(
    gp.show.dots(extra, "effect", "blocked", "cost minus the control's (bits)"),
    "Right of the line, later words need the blocked word more after a garden path than in the "
    "control. Left of it, they need it less, or it misleads them. Bars are 95% intervals.",
)

# %% [markdown]
# ## Digging in
#
# People are usually reported to find a garden path harder the longer its ambiguous phrase lasts. We
# add a relative clause to that phrase: *…hunted the deer **that we heard about last week** ran*. As a
# control for length, the same words go before the verb: *While the ranger **that we heard about last
# week** hunted the deer ran*. The garden-path **effect** is the turning word's surprisal, minus that
# in the matching control. Each item takes three model-written clauses in turn.
#
# - **RC7.** The effect is larger with a long ambiguous phrase than with a short one, and larger than
#   with the same words placed earlier.

# %%
lengths = texts.lengthened(items)
words = gp.word_surprisal(lm, list(lengths["text"]))
lengths["surprisal"] = words.groupby("sentence_index")["surprisal"].last()

# %% tags=["hide-input"]
effects = texts.garden_path_effect(lengths, "surprisal", ["lengthened"])
names = {texts.NEITHER: "short", texts.AMBIGUOUS_PHRASE: "long ambiguous phrase"}
names[texts.EARLIER_PHRASE] = "long earlier phrase"
effects["lengthened"] = effects["lengthened"].map(names)
gp.show.chart(
    gp.show.dots(effects, "effect", "lengthened", "garden-path effect (bits)", points=effects),
    "Digging in would put the long ambiguous phrase to the right of both others. Large dots are means "
    "with 95% intervals. A longer phrase also puts the control's cue further back.",
)

# %% [markdown]
# ## Verdicts

# %%
tables = {
    "readiness": readiness,
    "follow_ups": follow_ups,
    "timeline": timeline,
    "parses": parses,
    "copies": copies,
    "blocks": blocks,
    "lengths": lengths,
}
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - In `blocks.csv`, do the verb and the noun pull the same way?
# - Run this with `-p start_token add`. Does any verdict depend on it?
