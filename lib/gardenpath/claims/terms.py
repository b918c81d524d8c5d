"""A page about a user's stimuli speaks of their continuations, and not of the paper that the book
replicates. Chapters are written once, in the book's terms, and reworded as they are shown."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from gardenpath.runs.declarations import CLAIMS
from gardenpath.runs.run import Run

_CODE = f"(?:{'|'.join(CLAIMS)})"
_CODES = rf"{_CODE}(?:(?:, | to | and ){_CODE})*"
_AFTER_A_STATEMENT = re.compile(rf"(?<=”) \({_CODE}\)")
_IN_PROSE = re.compile(
    rf"\*\*{_CODES}\.\*\* | \((?:\*\*)?{_CODES}(?:\*\*)?\)|\s\(the\s+paper's [^)]+\)"
)
_NOT_SHOWN = {"field", "filter", "calculate", "test", "expr"}  # keys of a chart that hold code
OUR_WORDS = ("GP", "syntactic")


@dataclass(frozen=True)
class Terms:
    own: bool = False  # whether the stimuli are the user's
    continuations: tuple[str, ...] = ()  # their names, in place of GP and non-GP
    own_labels: bool = False  # which are then tested in place of the syntactic ones
    borrowed: tuple[str, ...] = ()  # those of our words that the user writes too, and so must stay

    @classmethod
    def of(cls, run: Run) -> Self:
        names, borrowed = (tuple(run.facts.get(name, ())) for name in ("continuations", "borrowed"))
        tests_labels = run.notebook == "causal" and bool(run.facts.get("own_labels"))
        return cls(run.has_own_stimuli, names, tests_labels, borrowed)

    def text(self, text: str, escaped: Callable[[str], str] = str) -> str:
        if self.own_labels and "syntactic" not in self.borrowed:
            text = re.sub(r"\bsyntactic\b", "labelled", text)
        if self.own:
            text = _AFTER_A_STATEMENT.sub("", text)
        if not self.continuations:
            return text
        text = text.replace("paper's random", "unmatched random")
        pattern = r"(?<=p\()(non-)?GP(?=\))" if "GP" in self.borrowed else r"\b(non-)?GP\b"
        return re.sub(pattern, lambda found: escaped(self.continuations[bool(found[1])]), text)

    def prose(self, markdown: str) -> str:
        """A notebook's own text, which also loses its claims' codes and the paper's sections."""
        markdown = _IN_PROSE.sub("", markdown) if self.own else markdown
        return replace(self, borrowed=()).text(
            markdown, partial(re.sub, r"[!-/:-@[-`{-~]", r"\\\g<0>")
        )

    def chart(self, spec: Any) -> Any:
        """Data and scales change alike, so everything keeps its colour and its place."""
        if isinstance(spec, dict) and self != BOOK_TERMS:
            return {k: v if k in _NOT_SHOWN else self.chart(v) for k, v in spec.items()}
        if isinstance(spec, list):
            return [self.chart(each) for each in spec]
        return self.text(spec) if isinstance(spec, str) else spec


BOOK_TERMS = Terms()
