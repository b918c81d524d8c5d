"""SyntaxGym's predictions, such as `(5;%ambiguous%) > (5;%control%)`, and whether they hold."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import pandas as pd
from lark import Lark, Tree, UnexpectedInput

from gardenpath.messages import InputError

if TYPE_CHECKING:
    from gardenpath.data.sentences import Sentences

WHOLE = "*"  # stands for all of a sentence's regions
_MAX_OPERATORS = 200  # evaluation recurses
# As in SyntaxGym, & and | bind alike, from left to right, and brackets may be round or square.
_GRAMMAR = r"""
?truth: test | truth CONNECTIVE test -> operation
?test: sum COMPARISON sum -> operation | "(" truth ")" | "[" truth "]"
?sum: term | sum SIGN term -> operation
?term: REGION -> region | SIGN? NUMBER -> number | "(" sum ")" | "[" sum "]"
REGION.2: /\(\s*(\d{1,9}|\*)\s*;\s*%[^%]+%\s*\)/
CONNECTIVE: "&" | "|"
COMPARISON: "<" | ">" | "="
SIGN: "+" | "-"
%import common (NUMBER, WS)
%ignore WS
"""
_OPERATIONS: dict[str, Callable] = {
    "+": operator.add,
    "-": operator.sub,
    "<": operator.lt,
    ">": operator.gt,
    "=": lambda a, b: math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-3),
    "&": operator.and_,
    "|": operator.or_,
}

Place = tuple[str, str]  # a region's number or WHOLE, and a condition


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="truth", parser="lalr")


@dataclass(frozen=True)
class Formula:
    text: str
    tree: Tree

    @cached_property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(map(_place, self.tree.find_data("region"))))

    def holds(self, surprisal: Mapping[Place, float]) -> bool:
        """For one item, given the surprisal at each of `places`."""
        return bool(_value(self.tree, surprisal))


def parse_formula(text: str) -> Formula:
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        where = (
            "ends too soon"
            if ended
            else f"cannot be read from {text[error.pos_in_stream :][:30]!r}"
        )
        raise InputError(
            f"The formula {where}. Compare regions such as (5;%name%), their sums and differences, "
            "with <, > or =, and join comparisons with & or |."
        ) from None
    if sum(1 for _ in tree.find_data("operation")) > _MAX_OPERATORS:
        raise InputError("The formula is too long. Split it into several predictions.")
    return Formula(text, tree)


def _place(node: Tree) -> Place:
    region, condition, _ = str(node.children[0]).split("%")
    region = region.strip().strip("(;").strip()
    return region if region == WHOLE else str(int(region)), condition.strip()


def _value(node: Tree, surprisal: Mapping[Place, float]) -> float:
    if node.data == "region":
        return surprisal[_place(node)]
    if node.data == "number":
        return float("".join(map(str, node.children)))
    left, symbol, right = node.children
    return _OPERATIONS[str(symbol)](_value(left, surprisal), _value(right, surprisal))


def compares_first_words(sentences: "Sentences") -> bool:
    """Whether any prediction reads a region that opens a sentence."""
    places = {place for formula in sentences.predictions for place in formula.places}
    return any(
        (WHOLE, condition) in places or (regions[0], condition) in places
        for condition, regions in zip(sentences.conditions, sentences.regions, strict=True)
    )


def judge_predictions(sentences: "Sentences", words: pd.DataFrame) -> pd.DataFrame:
    """`holds` for each `item` and `prediction` (from 1), given the words of `sentence_surprisal`.

    As in SyntaxGym, an empty region is zero and `*` is the sum of the regions' values. An item
    whose conditions have the very same sentence cannot fail a comparison: its `holds` is missing.
    """
    groups = words.groupby(["sentence_index", "region"])
    values = groups["surprisal"].sum(skipna=False)
    if sentences.metric == "mean":
        values /= groups["n_tokens"].sum().clip(1)
    by_item: dict[str, dict[Place, float]] = {i: defaultdict(float) for i in sentences.items}
    for index, region, value in values.reset_index().itertuples(index=False):
        own, condition = by_item[sentences.items[index]], sentences.conditions[index]
        own[region, condition] = value
        own[WHOLE, condition] += value
    keys = zip(sentences.items, sentences.conditions, strict=True)
    texts, rows = dict(zip(keys, sentences.texts, strict=True)), []
    for item, surprisal in by_item.items():
        for number, formula in enumerate(sentences.predictions, 1):
            if any(math.isnan(surprisal[place]) for place in formula.places):
                raise InputError(
                    f"Prediction {number} includes item {item}'s first word, which has no "
                    "surprisal. Take the words from sentence_surprisal, which scores it."
                )
            compared = [texts[item, name] for name in {name for _, name in formula.places}]
            identical = len(compared) > 1 and len(set(compared)) == 1
            holds = formula.holds(surprisal)
            rows.append((item, number, None if identical and not holds else holds, formula.text))
    table = pd.DataFrame(rows, columns=["item", "prediction", "holds", "formula"])
    return table.astype({"holds": "boolean"})
