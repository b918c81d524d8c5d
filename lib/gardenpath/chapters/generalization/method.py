"""Many new ambiguous prefixes, from the lexicon. They are grammatical but often implausible."""

import random

import pandas as pd

from gardenpath.data.grammar import lexicon
from gardenpath.data.stimuli import as_items


def leaning_verbs(biases: pd.DataFrame) -> pd.DataFrame:
    """Of each structure's verbs, the half that lean furthest to the reading which the clamps are
    to reverse: an object for NP/Z, and a clause for NP/S."""
    lean = biases["bias"].where(biases["condition"] == "NPZ", -biases["bias"])
    return biases[lean >= lean.groupby(biases["condition"]).transform("median")]


def generate_prefixes(count: int, verbs: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """`count` distinct prefixes of 5 to 11 words, for each `condition` of these `verb`s."""
    generator = random.Random(int(seed))

    def pick(word_class: str, most: int | None = None) -> list[str]:
        """One word or, if `most` is given, anything from none to that many."""
        return generator.sample(lexicon()[word_class], generator.randint(0, most) if most else 1)

    rows = []
    for condition, own in verbs.groupby("condition", sort=False)["verb"]:
        prefixes: dict[str, int] = {}
        while len(prefixes) < count:
            opening = pick("adverb", 1) + (pick("subordinator") if condition == "NPZ" else [])
            subject = ["the", *pick("adjective", 2), *pick("person")]
            noun = ["the", *pick("adjective", 2), *pick(generator.choice(["person", "thing"]))]
            words = [*opening, *subject, generator.choice(list(own)), *noun]
            prefixes[" ".join(words).capitalize()] = len(noun)
        rows += [(f"g{n}", condition, *prefix) for n, prefix in enumerate(prefixes.items(), 1)]
    columns = ["item", "condition", "sentence_ambiguous", "after_verb"]
    return as_items(pd.DataFrame(rows, columns=columns))
