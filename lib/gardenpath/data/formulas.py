"""SyntaxGym's prediction formulas, such as `(5;%ambiguous%) > (5;%control%)`."""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from lark import Lark, Tree, UnexpectedInput

from gardenpath.messages import InputError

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

    @property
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
