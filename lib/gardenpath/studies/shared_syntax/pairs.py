"""Minimal pairs, from model-written templates and word lists.

A pair has a `base` and a `source` prefix, each a tuple of regions, and the next word that suits
each. The two differ in the cue alone.
"""

import random
import re
from typing import Any

import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.data.stimuli import spaced
from gardenpath.runs.files import shipped

FILLER_GAP, NPI, CONTROL = "filler-gap", "NPI", "control"
REGIONS = ("lead", "cue", "middle", "late", "last")
_CHOICE = re.compile(r"<(.*)/(.*)>")


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(shipped("data_csv") / "shared_syntax" / name, keep_default_na=False)


def _draw(words: dict[Any, list], pool: str, generator: random.Random) -> dict[str, str]:
    (noun, _), (noun2, _) = generator.sample(words["noun", pool], 2)
    (country, capital), (country2, capital2) = generator.sample(words["country", "seen"], 2)
    verb, verbed = generator.choice(words["verb", pool])
    adjective, _ = generator.choice(words["adjective", pool])
    people = {"noun": noun, "noun2": noun2, "adjective": adjective, "verb": verb, "verbed": verbed}
    return people | {
        "country": country,
        "capital": capital,
        "country2": country2,
        "capital2": capital2,
    }


def minimal_pairs(train: int, test: int, seed: int) -> pd.DataFrame:
    """`split` is train, ID or OOD. No two pairs of a construction share a sentence, and OOD pairs
    share no content word with the rest. The control has training pairs only."""
    groups = _table("words.csv").groupby(["class", "pool"])[["word", "partner"]]
    words = {key: group.to_numpy().tolist() for key, group in groups}
    generator, rows = random.Random(seed), []
    for name, family, template, *labels in _table("constructions.csv").to_numpy():
        seen: set = set()
        counts = {"train": test} if family == CONTROL else {"train": train, "ID": test, "OOD": test}
        for split, number in ((s, n) for s, count in counts.items() for n in range(count)):
            while True:
                slots = _draw(words, "new" if split == "OOD" else "seen", generator)
                sides = [
                    tuple(_CHOICE.sub(side, template).format(**slots).split("|"))
                    for side in (r"\1", r"\2")
                ]
                marks = {frozenset(sides)} if family == CONTROL else set(sides)
                if not marks & seen:
                    break
            seen |= marks
            own = [spaced(label.format(**slots)) for label in labels]
            rows.append((name, family, split, number, *sides, *own, slots["verbed"]))
    columns = ["construction", "family", "split", "cluster", "base", "source"]
    return pd.DataFrame(rows, columns=[*columns, "base_label", "source_label", "participle"])


def text_of(regions: tuple[str, ...]) -> str:
    return " ".join(region for region in regions if region)


def relabelled(pairs: pd.DataFrame) -> pd.DataFrame:
    """Other words for the same syntax: "them" for "him", and a participle with "any" for "ever"."""
    gaps, npis = (pairs[pairs["family"] == family] for family in (FILLER_GAP, NPI))
    longer = {
        side: [
            (*r[:-1], f"{r[-1]} {verb}")
            for r, verb in zip(npis[side], npis["participle"], strict=True)
        ]
        for side in ("base", "source")
    }
    return pd.concat(
        [
            gaps.assign(source_label=" them"),
            npis.assign(**longer, base_label=" any", source_label=" some"),
        ]
    )


def garden_path_pairs(items: pd.DataFrame) -> pd.DataFrame:
    """Each item's GP-only prefix against its non-GP-only one, as a construction of its own."""
    return pd.DataFrame(
        {
            "construction": items["condition"].map(title),
            "family": "garden path",
            "split": "train",
            "cluster": items["cluster"],
            "base": [(text,) for text in items["sentence_gp"]],
            "source": [(text,) for text in items["sentence_post"]],
            "base_label": [own[0] for own in items["continuations"]],
            "source_label": [own[1] for own in items["continuations"]],
        }
    )
