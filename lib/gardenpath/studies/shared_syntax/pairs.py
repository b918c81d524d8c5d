"""Minimal pairs, from model-written templates and word lists, and how many each `scale` takes.

A pair has a `base` and a `source` prefix, each a tuple of regions, and the next word that suits
each. The two differ in the cue alone.
"""

import random
import re
from typing import Any, NamedTuple

import pandas as pd

from gardenpath.data.downloads import fetch, sources
from gardenpath.data.stimuli import spaced
from gardenpath.runs.files import shipped

FILLER_GAP, NPI, CONTROL = "filler-gap", "NPI", "control"
REGIONS = ("lead", "cue", "middle", "late", "last")
_CHOICE = re.compile(r"<(.*)/(.*)>")


class Sizes(NamedTuple):
    """Counts are pairs per construction."""

    train: int
    test: int  # in distribution, and as many again out of it
    heads: int  # training pairs behind the head maps
    sweeps: int  # behind the maps of layers and regions, and the maps with other labels
    das_steps: int
    das_constructions: int  # per family
    judgements: int  # per BLiMP paradigm
    random_triples: int


SIZES = {
    "standard": Sizes(200, 50, 50, 10, 100, 2, 40, 20),
    "smoke": Sizes(6, 3, 3, 2, 2, 1, 2, 2),
    "large": Sizes(200, 50, 200, 200, 100, 8, 1_000, 20),
}
_MANY_HEADS = 200


def sizes_for(scale: str, all_heads: int) -> Sizes:
    """A head map costs a pass for every head, so at `standard` a larger model's get half the pairs."""
    sizes = SIZES[scale]
    if scale == "standard" and all_heads > _MANY_HEADS:
        return sizes._replace(heads=sizes.heads // 2)
    return sizes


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


def examples(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each construction's first pair as text, with the word that should follow each side."""
    first = pairs.drop_duplicates("construction")
    sides = {
        side: first[side].map(text_of) + " [" + first[f"{side}_label"].str.strip() + "]"
        for side in ("base", "source")
    }
    return first[["construction", "family"]].assign(**sides)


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


def first_of_each(pairs: pd.DataFrame, count: int) -> pd.DataFrame:
    return pairs.groupby("construction", sort=False).head(count)


def blimp(count: int) -> pd.DataFrame:
    """The first pairs of each paradigm, as `good` and `bad` sentences."""
    paths = [path for path in sources().index if path.startswith("blimp/")]
    table = pd.concat(
        (pd.read_json(fetch(path), lines=True, nrows=count) for path in paths), ignore_index=True
    )
    family = [
        FILLER_GAP if n.startswith("wh_") else NPI if "npi" in n else "morphology"
        for n in table["UID"]
    ]
    columns = {"UID": "paradigm", "sentence_good": "good", "sentence_bad": "bad"}
    return table.rename(columns=columns)[list(columns.values())].assign(family=family)


def own_judgements(pairs: pd.DataFrame, count: int) -> pd.DataFrame:
    """A gap should be filled only where nothing was fronted, and "ever" needs its licensor."""
    own = first_of_each(pairs[pairs["split"] == "OOD"], count)
    base, source = own["base"].map(text_of), own["source"].map(text_of)
    gaps = own["family"] == FILLER_GAP
    good = (source + own["source_label"]).where(gaps, base + own["base_label"])
    bad = (base + own["source_label"]).where(gaps, source + own["base_label"])
    table = {"paradigm": own["construction"], "good": good, "bad": bad, "family": own["family"]}
    return pd.DataFrame(table).reset_index(drop=True)
