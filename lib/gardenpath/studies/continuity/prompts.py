"""The model-written prompts, and how many each `scale` takes. In each text, [ ] marks the span
to shrink and { } the control's."""

import random
import re
from collections.abc import Mapping
from itertools import combinations, product
from typing import NamedTuple

import pandas as pd

from gardenpath.runs.files import shipped


class Sizes(NamedTuple):
    items: int  # per counting task
    durations: int  # values from 0.1 to 1
    prompts: int  # for shifts, noun pairs and signals
    mixtures: int  # values from 0 to 1
    generations: int
    new_tokens: int


SIZES = {
    "standard": Sizes(40, 10, 50, 16, 12, 30),
    "smoke": Sizes(3, 3, 3, 4, 2, 3),
    "large": Sizes(200, 100, 50, 40, 50, 30),
}


Tasks = Mapping[str, pd.DataFrame]  # each one's items
ANSWERS = {"properties": ["Yes", "No"], "logic": ["1", "0"]}  # the other tasks take a digit
_ASIDE = "Note: {the sky is grey and the wind is mild}.\n"
_LONG_ASIDE = (
    "Note: {the sky is grey, the wind is mild, the road is dry, the shops are shut, the river is "
    "low and the hills are green again this year}.\n"
)
_TWO_PROMPTS = ["cluster", "case", "first", "second", "first_true", "second_true"]
_DIGIT = "Give one digit.\nAnswer:"
OPERATORS = {
    "AND": lambda a, b: a & b,
    "OR": lambda a, b: a | b,
    "NAND": lambda a, b: 1 - (a & b),
    "NOR": lambda a, b: 1 - (a | b),
    "XOR": lambda a, b: a ^ b,
}


def _words(kind: str) -> dict[str, list[str]]:
    table = pd.read_csv(shipped("data_csv") / "continuity" / "words.csv", keep_default_na=False)
    own = table[table["class"] == kind].groupby("group", sort=False)["word"]
    return {str(group): list(words) for group, words in own}


def counting_items(count: int, seed: int) -> pd.DataFrame:
    """`task`, `text` and the true count `n`, for `count` items of each task."""
    generator, things, tutorials = random.Random(seed), _words("thing"), _words("step")
    rows = []
    for item in range(count):
        n, kind = 3 + item % 3, generator.choice(list(things))
        word, *others = generator.sample(things[kind], 7)
        repeated, distinct = " ".join([word] * n), " ".join(others[:n])
        shots = zip(others, generator.sample(range(1, 7), 6), strict=True)
        solved = "".join(f"{' '.join([other] * k)}: {k}\n" for other, k in shots)
        goal = generator.choice(list(tutorials))
        steps = "\n".join(f"- {tutorials[goal][s]}" for s in sorted(generator.sample(range(6), n)))
        question = 'Question: How many times does "[{}]" mention {}? ' + _DIGIT
        texts = {
            "words": _ASIDE + question.format(repeated, kind),
            "words, few-shot": f"{_ASIDE}{solved}[{repeated}]:",
            "distinct words": _ASIDE + question.format(distinct, kind),
            "events": f"{_LONG_ASIDE}How to {goal}:\n[{steps}]\nQuestion: How many steps? {_DIGIT}",
        }
        rows += [(task, item, n, text) for task, text in texts.items()]
    return pd.DataFrame(rows, columns=["task", "cluster", "n", "text"])


def sum_items(count: int, seed: int) -> pd.DataFrame:
    """`n` is the sum's first digit, and `as_one_digit` those it would have if the shrunk operand
    were one of its digits."""
    generator = random.Random(seed)
    rows: list[tuple] = []
    while len(rows) < count:
        a, b = generator.randint(10, 59), generator.randint(10, 39)
        first, *others = (int(str(a + addend)[0]) for addend in (b, b // 10, b % 10))
        if first not in others:
            rows.append(("sums", len(rows), first, f"{_ASIDE}The sum of {a} and [{b}] is", others))
    return pd.DataFrame(rows, columns=["task", "cluster", "n", "text", "as_one_digit"])


def marked(text: str) -> tuple[str, list[int]]:
    """The text without its four marks, and where they stood."""
    places = [mark.start() - n for n, mark in enumerate(re.finditer(r"[][{}]", text))]
    return re.sub(r"[][{}]", "", text), places


def short_prompts(count: int) -> list[str]:
    both = product(_words("country")[""], _words("frame")[""])
    return [frame.format(country=country) for country, frame in both][:count]


def things() -> list[str]:
    return [word for words in _words("thing").values() for word in words]


def property_items(count: int, seed: int) -> pd.DataFrame:
    """Two nouns in the same question, which is true of the first, second, both or neither."""
    generator, groups, rows = random.Random(seed), _words("thing"), []
    for item in range(count):
        kinds = generator.sample(list(groups), 3)
        nouns = [generator.choice(groups[kind]) for kind in kinds[:2]]
        asked = {
            "first": kinds[0],
            "second": kinds[1],
            "both": "something you can touch",
            "neither": kinds[2],
        }
        for case, kind in asked.items():
            texts = [
                f"Answer Yes or No.\nQuestion: Is this {kind}: {noun}\nAnswer:" for noun in nouns
            ]
            truths = [case in (side, "both") for side in ("first", "second")]
            rows.append((item, case, *texts, *truths))
    return pd.DataFrame(rows, columns=_TWO_PROMPTS)


def logic_items() -> pd.DataFrame:
    rows = []
    for number, names in enumerate(combinations(OPERATORS, 2)):
        for a, b in product((0, 1), repeat=2):
            texts = [f"In Boolean logic, {a} {name} {b} =" for name in names]
            truths = [bool(OPERATORS[name](a, b)) for name in names]
            rows.append((number, f"{'/'.join(names)} on {a}, {b}", *texts, *truths))
    return pd.DataFrame(rows, columns=_TWO_PROMPTS)


def all_tasks(sizes: Sizes, seed: int) -> Tasks:
    counts = counting_items(sizes.items, seed).groupby("task", sort=False)
    return {str(task): items for task, items in counts} | {
        "sums": sum_items(sizes.items, seed),
        "properties": property_items(sizes.prompts, seed),
        "logic": logic_items(),
    }
