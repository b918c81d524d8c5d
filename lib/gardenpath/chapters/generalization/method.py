"""Many new ambiguous prefixes, from the lexicon. They are grammatical but often implausible."""

import random
from collections.abc import Collection

import pandas as pd

from gardenpath.data.grammar import lexicon
from gardenpath.data.stimuli import as_items
from gardenpath.messages import InputError


def generate_prefixes(count: int, seen_verbs: Collection[str], seed: int = 0) -> pd.DataFrame:
    """`count` distinct NP/Z and NP/S prefixes each, of 5 to 11 words, with no seen verb."""
    generator = random.Random(int(seed))

    def pick(word_class: str, most: int | None = None) -> list[str]:
        """One word or, if `most` is given, anything from none to that many."""
        return generator.sample(lexicon()[word_class], generator.randint(0, most) if most else 1)

    rows = []
    for condition in ("NPZ", "NPS"):
        verbs = [v for v in lexicon()[f"generated_{condition.lower()}"] if v not in seen_verbs]
        if not verbs:
            raise InputError(f"The stimuli use every {condition} verb in lexicon.csv. Add some.")
        prefixes: dict[str, int] = {}
        while len(prefixes) < count:
            opening = pick("adverb", 1) + (pick("subordinator") if condition == "NPZ" else [])
            subject = ["the", *pick("adjective", 2), *pick("person")]
            noun = ["the", *pick("adjective", 2), *pick(generator.choice(["person", "thing"]))]
            words = [*opening, *subject, generator.choice(verbs), *noun]
            prefixes[" ".join(words).capitalize()] = len(noun)
        rows += [(str(n), condition, *prefix) for n, prefix in enumerate(prefixes.items(), 1)]
    columns = ["item", "condition", "sentence_ambiguous", "after_verb"]
    return as_items(pd.DataFrame(rows, columns=columns))
