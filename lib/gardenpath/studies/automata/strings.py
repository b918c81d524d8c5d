"""A language's strings, split for training and testing."""

import random
from functools import cache
from typing import NamedTuple

import pandas as pd

from gardenpath.messages import InputError
from gardenpath.studies.automata.languages import Language

LONGEST = 88


class Strings(NamedTuple):
    train: list[str]
    test: list[str]
    ood: list[str]  # the longest fifth; for dates, those with the largest digit sums


@cache
def real_dates() -> tuple[str, ...]:
    return tuple(pd.date_range("1900-01-01", "2023-03-16").strftime("%m/%d/%Y"))


def _walks(language: Language, count: int, generator: random.Random) -> list[str]:
    """Choose uniformly among each state's edges and, where it accepts, stopping."""
    edges = {
        s: [*moves.items(), *([None] if s in language.dfa.final_states else [])]
        for s, moves in language.dfa.transitions.items()
    }
    found: list[str] = []
    for tries in range(1, 100 * count):
        text, state = "", 0
        while len(text) <= LONGEST and (move := generator.choice(edges[state])):
            text, state = text + move[0], move[1]
        if len(text) <= LONGEST:
            found.append(text)
        if len(found) == count or (tries == 1_000 and len(found) < 50):
            break
    if len(found) < count:
        raise InputError(
            f"A random walk rarely ends within {LONGEST} symbols in {language.name!r}. Choose a simpler language."
        )
    return found


def strings_of(language: Language, most: int, seed: int) -> Strings:
    generator = random.Random(seed)
    if language.name == "alter":
        strings = ["0" + "10" * n for n in range(LONGEST // 2)]
    elif language.name == "mdY":
        strings = generator.choices(real_dates(), k=most)
    else:
        strings = _walks(
            language, min(most, 10_000) if language.name == "div3" else most, generator
        )
    strings.sort(
        key=lambda text: (
            sum(map(int, text.replace("/", ""))) if language.name == "mdY" else len(text)
        )
    )
    # Holding out the longest would hide the garden path's longer reading from training.
    if language.name == "garden":
        generator.shuffle(strings)
    cut = len(strings) * 4 // 5
    seen = generator.sample(strings[:cut], cut)
    return Strings(seen[: cut * 3 // 4], seen[cut * 3 // 4 :], strings[cut:])
