"""Labels from where features fire, and never from their effects: in a treebank, in a user's
examples, or on the two sides of minimal pairs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.circuits.activity import activity
from gardenpath.circuits.attribution import ERROR, NODE
from gardenpath.data.contrasts import LEXICAL, SYNTACTIC, UNCLEAR, WORD
from gardenpath.data.examples import load_examples, unseen_in
from gardenpath.data.pairs import SIDES
from gardenpath.data.stimuli import version
from gardenpath.data.tables import Source
from gardenpath.data.treebank import COMPARISONS, Sentence, word_classes
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.streaming import word_states
from gardenpath.runs.cache import Entry
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import layer_of

MIN_RATE, MIN_RATIO = 0.08, 2.5  # on a label's own words, and against the rival class
MIN_WORD_SHARE, MIN_FIRINGS = 0.5, 3
HIGH = 2  # a raised feature gets this many times its usual activation

Comparisons = Mapping[str, tuple[str, str]]  # each label's own class of words, and its rival


def firing_profile(
    lm: LanguageModel, saes: Dictionaries, sentences: Sequence[Sentence]
) -> pd.DataFrame:
    """For each feature that fires: its rate on each word class, its mean activation when it
    fires there, and the `word` with the largest `word_share` of its squared activation."""

    def build() -> pd.DataFrame:
        words = word_classes(sentences)
        by_site = word_states(lm, sentences, saes.sites)
        states = progress(by_site, "Labelling", len(saes.sites))
        return pd.concat(profile_of(saes[site], x, words).assign(site=site) for site, x in states)

    key = {"model": lm.key, "saes": saes.key, "sentences": [vars(each) for each in sentences]}
    entry = Entry("labels", key, f"{lm.name}, {len(sentences)} sentences")
    return entry.table(build).reset_index(drop=True)


def firings(sae: Dictionary, states: Tensor) -> pd.DataFrame:
    """`row`, `feature` and `activation` wherever a feature fires on states [rows, width]."""
    parts = []
    for start in range(0, len(states), 1024):
        row, feature, activation = sae.active(states[start : start + 1024].to(sae.b_dec.device))
        parts.append((row + start, feature, activation))
    columns = (torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(("row", "feature", "activation"), columns, strict=True)))


def profile_of(sae: Dictionary, states: Tensor, words: pd.DataFrame) -> pd.DataFrame:
    fired = firings(sae, states)
    fired = fired[words["counted"].to_numpy()[fired["row"]]]
    row, feature, activation = (fired[column].to_numpy() for column in fired)

    def total(weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(feature, weights, sae.n_features)

    table = pd.DataFrame({"feature": range(sae.n_features), "firings": total()})
    table["mean"] = total(activation) / np.maximum(table["firings"], 1)
    for name in words.columns.drop(["form", "counted"]):
        member = words[name].to_numpy()
        count = total(member[row])
        table[f"rate on {name}"] = count / max(member.sum(), 1)
        table[f"mean on {name}"] = total(activation * member[row]) / np.maximum(count, 1)
    codes, forms = pd.factorize(words["form"])
    mass = pd.Series(activation**2).groupby([feature, codes[row]]).sum()
    top = mass.sort_values(kind="stable").groupby(level=0).tail(1).sort_index()
    table = table[table["firings"] > 0]
    share = top.to_numpy() / total(activation**2)[table["feature"]]
    return table.assign(word=forms[top.index.get_level_values(1)], word_share=share)


def passes(profile: pd.DataFrame, comparisons: Comparisons = COMPARISONS) -> pd.DataFrame:
    """Whether each feature meets each label's rule; one column a label."""
    tests = {WORD: profile["word_share"] > MIN_WORD_SHARE}
    for label, (own, rival) in comparisons.items():
        rate = profile[f"rate on {own}"]
        tests[label] = (rate > MIN_RATE) & (rate > MIN_RATIO * profile[f"rate on {rival}"])
    enough = profile["firings"] >= MIN_FIRINGS
    return pd.DataFrame({label: met & enough for label, met in tests.items()})


def assign_labels(profile: pd.DataFrame, comparisons: Comparisons = COMPARISONS) -> pd.DataFrame:
    """Each feature's `label`, the `evidence` for it, and its `high` value for clamping.

    A word detector is only that. Among syntactic rules met, the widest gap in rates wins.
    """
    met = passes(profile, comparisons)
    table = profile[["site", "feature"]].assign(
        label=UNCLEAR, evidence="meets no label's rule", high=HIGH * profile["mean"]
    )

    def percent(share: pd.Series) -> pd.Series:
        return (100 * share).round().astype(int).astype("str") + "%"

    widest = pd.Series(0.0, profile.index)
    for label, (own, rival) in comparisons.items():
        rate, rival_rate = profile[f"rate on {own}"], profile[f"rate on {rival}"]
        wins = met[label] & ~met[WORD] & (rate - rival_rate > widest)
        widest = widest.mask(wins, rate - rival_rate)
        rates = percent(rate[wins]) + f" of {own}, " + percent(rival_rate[wins]) + f" of {rival}"
        table.loc[wins, "label"] = label
        table.loc[wins, "evidence"] = "fires on " + rates
        table.loc[wins, "high"] = HIGH * profile.loc[wins, f"mean on {own}"]
    words = profile[met[WORD]]
    table.loc[words.index, "label"] = WORD
    share = percent(words["word_share"])
    table.loc[words.index, "evidence"] = share + " of its squared activation is on " + words["word"]
    return table


def label_fit(features: pd.DataFrame, profile: pd.DataFrame, words: pd.DataFrame) -> pd.Series:
    """How well each `label` describes its feature, from 0 to 1: the feature's rate on the label's
    own `words`, times the share of its activation that falls there. 0 for a label with no class.
    `profile` is indexed by site and feature."""
    rows = features[["site", "feature", "label"]].join(profile, ["site", "feature"])
    fit = pd.Series(0.0, features.index)
    for label, (own, _) in COMPARISONS.items():
        rate = rows[f"rate on {own}"]
        share = rate * words[own].sum() * rows[f"mean on {own}"] / (rows["firings"] * rows["mean"])
        fit = fit.mask(rows["label"] == label, rate * share)
    return fit.fillna(0)


def label_features(
    lm: LanguageModel, saes: Dictionaries, sentences: Sequence[Sentence]
) -> pd.DataFrame:
    """Each feature's `label`, `evidence` and `high` value, from where it fires in a treebank."""
    return assign_labels(firing_profile(lm, saes, sentences))


def labelled(nodes: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Nodes with their labels. A label that holds at one role only needs a `role` column."""
    table = nodes.merge(labels, how="left")
    table = table.fillna({"label": UNCLEAR, "evidence": "no evidence", "high": 0.0})
    table.loc[table["feature"] == ERROR, ["label", "evidence"]] = "error", "left unexplained"
    return table


LOW_LAYERS, HIGH_LAYERS = "lowest third", "upper half"


def label_shares(nodes: pd.DataFrame, n_layers: int) -> pd.DataFrame:
    """The `share` of the features in each `band` of layers that have each `kind` of label."""
    features = nodes[nodes["feature"] != ERROR]
    layers = features["site"].map(layer_of).astype(int)
    bands = {LOW_LAYERS: layers < n_layers / 3, HIGH_LAYERS: layers >= n_layers / 2}
    kinds = {"words": LEXICAL, "syntax": SYNTACTIC, "unclear": (UNCLEAR,)}
    rows = [
        (band, kind, features.loc[inside, "label"].isin(labels).mean())
        for band, inside in bands.items()
        for kind, labels in kinds.items()
    ]
    return pd.DataFrame(rows, columns=["band", "kind", "share"])


def audit(
    labels: pd.DataFrame, unseen_profile: pd.DataFrame, comparisons: Comparisons = COMPARISONS
) -> pd.DataFrame:
    """Per label, the share of its features that meet its rule again on other sentences, and
    the `chance` that a feature from the same sites does."""
    # Joined by index, since a user's label may be called `site` or `high`.
    keys = ["site", "feature"]
    met = passes(unseen_profile.set_index(keys), comparisons)
    met = met.reindex(pd.MultiIndex.from_frame(labels[keys]), fill_value=False).set_axis(
        labels.index
    )
    rows = []
    for label in (*comparisons, WORD):
        again, own = met[label], labels["label"] == label
        chance = again.groupby(labels["site"]).transform("mean")[own].mean()
        rows.append((label, int(own.sum()), again[own].mean(), chance))
    return pd.DataFrame(rows, columns=["label", "features", "confirmed", "chance"])


MIN_LEAN = 0.5  # the share of items in which a node favours one side, less that for the other


class ContrastLabels(NamedTuple):
    labels: pd.DataFrame  # as from `label_features`
    audit: pd.DataFrame  # per label: its `features`, the share `confirmed`, and `chance`


def label_by_contrast(
    lm: LanguageModel,
    saes: Dictionaries,
    examples: Source | Mapping[str, Sequence[str]],
    seed: int = 0,
    held_out: Sequence[str] = (),
) -> ContrastLabels:
    """Label features by which of two sets of marked words they fire on.

    `examples` is like `{"plural": ["The *keys* are here", ...], "singular": [...]}`, or a
    table of `label` and `sentence`. The rule is that of the built-in labels. A third of each
    label's words are kept out of it, and the `audit` applies it again to them. Examples whose
    marked word is in any of the `held_out` texts are not used.
    """
    table = unseen_in(load_examples(examples), held_out)
    first, second = table["label"].unique()
    classes = {label: f"“{label}” examples" for label in (first, second)}
    comparisons = {
        first: (classes[first], classes[second]),
        second: (classes[second], classes[first]),
    }
    distinct = table.drop_duplicates("word").sort_values("word").sample(frac=1, random_state=seed)
    kept_out = table["word"].isin(distinct["word"][distinct.groupby("label").cumcount() % 3 == 2])
    words = pd.DataFrame({name: table["label"] == label for label, name in classes.items()})
    words = words.assign(form=table["word"])
    # Each text counts as one long word, whose state is that of its last token.
    texts = [Sentence(text, (0,), (text,), (), (), ()) for text in table["text"]]
    seen: list[pd.DataFrame] = []
    unseen: list[pd.DataFrame] = []
    for site, states in word_states(lm, texts, saes.sites):
        for profiles, counted in ((seen, ~kept_out), (unseen, kept_out)):
            own = words.assign(counted=counted, **{c: words[c] & counted for c in classes.values()})
            profiles.append(profile_of(saes[site], states, own).assign(site=site))
    labels = assign_labels(pd.concat(seen, ignore_index=True), comparisons)
    return ContrastLabels(labels, audit(labels, pd.concat(unseen, ignore_index=True), comparisons))


def label_by_side(lm: LanguageModel, saes: Dictionaries, pairs: pd.DataFrame) -> pd.DataFrame:
    """Label the nodes that are reliably more active in minimal pairs' prefixes, or in their
    counterfactuals. A sheet that has singular and plural subjects on both sides gives few."""
    keys = ["item", *NODE]
    sides = {
        name: activity(lm, saes, version(pairs, v)).set_index(keys)["activation"]
        for v, name in SIDES.items()
    }
    both = pd.DataFrame(sides)
    tables = []
    for name, other in (SIDES.values(), reversed(SIDES.values())):
        lead = both[name].fillna(0) - both[other].fillna(0)
        lead = lead.mask(lead.abs() < 1e-3 * both.max(axis=1), 0)  # rounding, before the change
        more, less = (each.groupby(NODE).sum() for each in (lead > 0, lead < 0))
        table = pd.DataFrame(
            {
                "label": f"{name} feature",
                "evidence": f"higher in the {name} in "
                + more.astype("str")
                + f" of {len(pairs)} items",
                "high": HIGH * both[name].groupby(NODE).mean(),
            }
        )
        tables.append(table[more - less > MIN_LEAN * len(pairs)])
    return pd.concat(tables).reset_index()
