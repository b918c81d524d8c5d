"""Marked example words: two sets of sentences that show what two labels mean."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from gardenpath.data.label_table import label_name
from gardenpath.data.tables import Source, one_spelling, read_table
from gardenpath.messages import InputError

COLUMNS = ("label", "sentence")
FEWEST_WORDS = 6  # of each label: a third are kept for the audit
_MARKED = re.compile(r"([^*]*)\*([^*\s](?:[^*]*[^*\s])?)\*([^*]*)")


def load_examples(source: Source | Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Each example's `label`, its marked `word`, and its `text` up to the end of that word.

    `source` has the columns `label` and `sentence`, or maps each label to its sentences. Stars
    mark one word in each: "The *keys* are here".
    """
    if isinstance(source, Mapping):
        listed = [(label, text) for label, texts in source.items() for text in texts]
        source = pd.DataFrame(listed, columns=list(COLUMNS))
    table = read_table(source, COLUMNS)
    filled, rows = table.require_filled(COLUMNS), []
    labels = one_spelling(filled["label"].map(label_name).astype("str"))
    for row, label, sentence in zip(filled.index, labels, filled["sentence"], strict=True):
        if not (match := _MARKED.fullmatch(sentence)):
            table.report(row, "sentence", "mark one word with stars, as in The *keys* are here")
        elif not match[1].strip():
            problem = "models treat a first word unlike any other; put one before the marked word"
            table.report(row, "sentence", problem)
        else:
            rows.append((label, match[2].lower(), match[1] + match[2]))
    table.raise_problems()
    table.warn()
    examples = pd.DataFrame(rows, columns=["label", "word", "text"])
    examples = examples.drop_duplicates(ignore_index=True)  # or a word would count double
    counts = examples.groupby("label", sort=False)["word"].nunique()
    if len(counts) != 2 or counts.min() < FEWEST_WORDS:
        found = ", ".join(f"{count} for {label!r}" for label, count in counts.items())
        raise InputError(
            f"Give two labels, each with at least {FEWEST_WORDS} different marked words. "
            f"{table.name} has {found}."
        )
    return examples


def unseen_in(examples: pd.DataFrame, texts: Iterable[str]) -> pd.DataFrame:
    """The examples whose marked word is in none of the texts."""
    text = "\n".join(texts).lower()
    words = examples["word"].unique()
    shared = [word for word in words if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)]
    kept = examples[~examples["word"].isin(shared)]
    for label in examples["label"].unique():
        if (count := kept.loc[kept["label"] == label, "word"].nunique()) < FEWEST_WORDS:
            raise InputError(
                f"The held-out items have some of the examples' marked words ({', '.join(shared[:8])}), "
                f"which cannot then label features. That leaves {count} for {label!r}, and it needs "
                f"{FEWEST_WORDS}. Add examples whose words the stimuli do not use."
            )
    return kept.reset_index(drop=True)


def holds_examples(source: Source) -> bool:
    """Whether a file that is given as `labels` has examples, and not features."""
    features = ("feature", "category")
    return not read_table(source, features, COLUMNS).has(features)
