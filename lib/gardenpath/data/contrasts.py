"""Ambiguities as data: two continuations, and which labels to clamp at which role."""

import re
from dataclasses import dataclass

SUBJECT, OBJECT = "subject detector", "object detector"
CLAUSE_END, SENTENCE_END = "end of clause detector", "end of sentence detector"
CP_VERB, IN_CLAUSE = "CP verb detector", "in-clause detector"
WORD, UNCLEAR = "word detector", "unclear"
LEXICAL = (WORD, "noun detector", "verb detector")
PRO_GP, PRO_NON_GP = (OBJECT, CLAUSE_END, SENTENCE_END), (SUBJECT, CP_VERB)
SYNTACTIC = (*PRO_GP, *PRO_NON_GP, IN_CLAUSE, "clause detector")
LABELS = (*SYNTACTIC, *LEXICAL, UNCLEAR, "irrelevant", "no activations")

# In sentence order. "After the old hunter shot the big deer" is opener, lead_in, lead_in,
# pre_verb, verb, determiner, modifier, noun; bos is the start token of models that have one.
ROLES = ("bos", "opener", "lead_in", "pre_verb", "verb", "determiner", "modifier", "noun")
TURN = ("turning word", "next word", "word after")  # the roles that follow a garden path's prefix


@dataclass(frozen=True)
class Rule:
    """Raise or zero, at `role`, the circuit's features that have `label` at a role in `found_at`.

    With a `feature` in place of a label, it acts on that one, in the circuit or not.
    """

    label: str
    role: str
    raised: bool
    found_at: tuple[str, ...] = ()  # empty means `role` itself
    feature: str = ""  # such as resid_4/1392
    strength: float = 1.0

    @property
    def name(self) -> str:
        action = "raise" if self.raised else "zero"
        return f"{action} {self.feature or self.label.removesuffix(' detector')} at {self.role}"


@dataclass(frozen=True)
class Contrast:
    title: str
    continuations: tuple[str, str]  # GP, non-GP
    towards_gp: bool  # the way that the rules should push the model
    rules: tuple[Rule, ...]


CONTRASTS = {
    "NPZ": Contrast(
        "NP/Z",
        (",", " was"),
        towards_gp=False,
        rules=(
            Rule(SUBJECT, "noun", raised=True),
            Rule(OBJECT, "noun", raised=False),
            Rule(CLAUSE_END, "verb", raised=True, found_at=("verb", "noun")),
            Rule(CLAUSE_END, "noun", raised=False),
        ),
    ),
    "NPS": Contrast(
        "NP/S",
        (".", " was"),
        towards_gp=True,
        rules=(
            Rule(SUBJECT, "noun", raised=False),
            Rule(OBJECT, "noun", raised=True),
            Rule(CP_VERB, "verb", raised=False),
        ),
    ),
    "MVRR": Contrast(
        "MV/RR",
        (".", " was"),
        towards_gp=False,
        rules=(Rule(SUBJECT, "noun", raised=True), Rule(OBJECT, "noun", raised=False)),
    ),
}


def condition_name(text: str) -> str:
    """`NP/Z`, `npz` and `NPZ_UAMB` all mean NPZ; a user's own name stays as it is."""
    letters = re.sub(r"[\W_]", "", text).upper().removesuffix("UAMB").removesuffix("AMB")
    return letters if letters in CONTRASTS else text


def title(condition: str) -> str:
    return CONTRASTS[condition].title if condition in CONTRASTS else condition


def is_own_label(label: str) -> bool:
    return label not in (*LABELS, "error")


def is_telling(label: str) -> bool:
    """Whether a label is one that a test is about: a syntactic one, or the user's own."""
    return label in SYNTACTIC or is_own_label(label)


def reading_of(label: str) -> str:
    return "GP" if label in PRO_GP else "non-GP" if label in PRO_NON_GP else "neither"


def word_roles(words: int, after_verb: int) -> tuple[str, ...]:
    """A role for each word of a prefix that ends `after_verb` words past its verb."""
    before = ["lead_in"] * (words - after_verb - 1)
    after = ["modifier"] * after_verb
    if before:
        before[0], before[-1] = "opener", "pre_verb"
    after[0], after[-1] = "determiner", "noun"
    return (*before, "verb", *after)
