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
# Here we read the answer from what later words attend to, with no dictionaries, and always against a
# matched **control** that was never ambiguous: *While the ranger hunted, the deer ran…* for the
# structure called **NP/Z**, and *The judge believed that the witness was lying* for **NP/S**.
# The claims are this project's own.

# %% tags=["parameters", "remove-cell"]
model = "pythia-70m-deduped"
revision = "main"
start_token = "default"
stimuli = "builtin"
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
halves = gp.swap_halves(items, run["seed"])

# %% [markdown]
# ## What do later words read?
#
# A causal model cannot revise its state at the noun, so any recovery happens at later words, which read
# the earlier ones through attention's **keys and values**. From the turning word on, we **show** attention
# other keys and values at the verb and the noun, and measure the surprisal of the rest of the sentence.
#
# - The **control's**. Its verb comes before its cue, so only its noun differs.
# - Only the control's **reading**: its noun's part along the direction between the two readings, found on
#   other verbs as in the chapter on both readings. Or only **the rest** of its noun.
# - A **random** direction, moved as far as the reading.
# - **Another verb and noun**, from another item, with the reading left as it was.
#
# On one half of the items, gradients estimate each head's part. They choose ten **restoring** heads, which
# save most when shown the control, and ten **opposing** heads, which do worst when the first reading is
# taken from them. Both sets are then tested exactly on the other half. The rules were fixed beforehand:
#
# - **RC8, lingering.** The control's reading saves over 0.1 bits more than a random direction.
# - **RC9, repair.** A repair works from the first parse. So the opposing heads lose over 0.1 bits without
#   it, and that is over half of what all other heads gain.
# - **RC10, reanalysis.** A reanalysis works from the words. So other words cost over 0.1 bits more than
#   the same swap does in the control.

# %%
axes = {half: gp.reading_axis(lm, half.discovery) for half in halves}
from_control = (method.WHOLE, method.READING, method.REST)


def head_estimates(half: gp.Fold) -> pd.DataFrame:
    readers = method.rereaders(lm, axes[half], half.discovery)
    slopes = pd.concat(reader.by_head(shown) for reader in readers for shown in from_control)
    means = slopes.groupby(["site", "shown"], sort=False)["change"].sum() / len(half.discovery)
    return means.reset_index()


estimates = {half: head_estimates(half) for half in halves}
chosen = {half: method.head_sets(estimates[half]) for half in halves}


# %%
def rereading_test(reader: method.Rereader, heads: dict[str, list[str]]) -> pd.DataFrame:
    swaps = (method.NOTHING, method.OTHER_VERB, method.OTHER_NOUN, method.OTHER_WORDS)
    cases = [
        (name, shown, method.ALL) for name in (texts.GARDEN_PATH, texts.CONTROL) for shown in swaps
    ]
    cases += [(texts.GARDEN_PATH, shown, method.ALL) for shown in (*from_control, method.RANDOM)]
    cases += [(texts.GARDEN_PATH, shown, method.RESTORING) for shown in from_control]
    cases += [
        (texts.GARDEN_PATH, method.READING, name) for name in (method.OPPOSING, method.OTHERS)
    ]
    # Each group of items gets a random direction of its own.
    seed = run["seed"] + int(reader.keys["cluster"].sum())
    return pd.concat(
        reader.surprisal(version, shown, heads.get(through), seed).assign(through=through)
        for version, shown, through in cases
    )


rereading, shifts = [], []
for half in halves:
    for reader in method.rereaders(lm, axes[half], half.held_out):
        rereading.append(rereading_test(reader, chosen[half]))
        shifts.append(reader.shifts())
tables = {"rereading": pd.concat(rereading), "shifts": pd.concat(shifts)}
tables["heads"] = pd.concat(
    own.assign(condition=half.condition, half=half.name) for half, own in estimates.items()
)

# %% tags=["hide-input"]
changes, axis = claims.changes(tables["rereading"]), "change in later surprisal (bits)"
marks = "Large dots are means with 95% intervals, and small ones are items."
rows = changes[
    changes["shown"].isin([*from_control, method.RANDOM]) & (changes["through"] == method.ALL)
]
gp.show.chart(
    gp.show.dots(rows, "change", "shown", axis, points=rows),
    f"What all heads are shown at the noun of a garden path. Left of the line, later words gain. {marks}",
    "rereading",
)
gp.show.evidence("RC8")
rows = changes[changes["through"] != method.ALL]
rows = rows.assign(
    case=rows["through"].replace("others", "non-opposing") + " heads: " + rows["shown"]
)
gp.show.chart(
    gp.show.dots(rows, "change", "case", axis, points=rows),
    f"What sets of heads are shown at the noun of a garden path, on items that did not choose them. "
    f"Left of the line, later words gain. {marks}",
    "rereading",
)
gp.show.evidence("RC9")
top = claims.strongest_heads(tables["heads"], 5)
gp.show.table(
    top.rename(columns={"site": "head"}),
    "The heads that restore most, and the change in bits when each alone is shown the control, its "
    "reading or the rest. These are estimates from gradients, on all the items.",
)
rows = changes[changes["shown"].str.startswith("another")]
gp.show.chart(
    gp.show.intervals(
        gp.summarize(rows, "change", ["condition", "shown", "version"]), "shown", axis, "version"
    ),
    "What other words cost the garden path and its control, with 95% intervals.",
    "rereading",
)
gp.show.evidence("RC10")

# %% [markdown]
# ## Does the misreading last to the end?
#
# If *the deer* is still what was hunted, then *While…* has no main clause yet, and the sentence cannot
# end. So after the last word we measure **readiness** to end it: log p(full stop) − log p(comma). The
# control has had its comma, so we also try an intransitive verb with none: *While the ranger dozed the
# deer ran…*.
#
# - **RC1.** On NP/Z, readiness is lower after the garden path than after both controls.

# %%
whole_sentences = {
    texts.GARDEN_PATH: items["sentence_full"],
    texts.INTRANSITIVE: items["sentence_post"] + " " + items["ending"],
    texts.CONTROL: items["sentence_control"],
}
stop_or_comma = [(".", ",")] * len(items)
tables["readiness"] = pd.concat(
    gp.score(lm, texts.to_score(items, own.str.rstrip("."), stop_or_comma)).assign(version=name)
    for name, own in whole_sentences.items()
)

# %% tags=["hide-input"]
wide = gp.side_by_side(tables["readiness"], "version", "m")
rows = pd.concat(
    wide.assign(change=wide[name] - wide[texts.GARDEN_PATH], version=name)
    for name in (texts.CONTROL, texts.INTRANSITIVE)
)
gp.show.chart(
    gp.show.dots(
        rows, "change", "version", "readiness minus the garden path's (nats)", points=rows
    ),
    f"Readiness to end each control, minus that to end the garden path. {marks}",
    "readiness",
)
gp.show.evidence("RC1")

# %% [markdown]
# ## Verdicts

# %%
verdicts = claims.judge(run, tables)

# %% tags=["hide-input"]
page.finish(claims.findings(run, tables, verdicts), verdicts, tables)

# %% [markdown]
# ## Try it
#
# - In `heads.csv`, is the `site` with the lowest `change` the same in each `half`?
# - Run this with `-p start_token add`. Does any verdict depend on it?
