"""Whole garden-path sentences with their controls."""

import string
from collections.abc import Sequence
from typing import Any

import pandas as pd

from gardenpath.data.contrasts import TURN, word_roles
from gardenpath.data.regions import Divided, word_starts
from gardenpath.data.sentences import Sentences
from gardenpath.messages import InputError
from gardenpath.models.prompts import KEYS

GARDEN_PATH, CONTROL, INTRANSITIVE = "garden path", "control", "intransitive verb"
LATER = (*TURN, "rest")  # the roles from the turning word on


def with_endings(items: pd.DataFrame) -> pd.DataFrame:
    """The items, once each is known to have a whole sentence and a control that lines up with it."""
    if lacking := int((items["ending"].str.split().str.len() < 2).sum()):
        raise InputError(
            f"{lacking} of the {len(items)} items have no words after the turning word, which this "
            "chapter reads. Fill in sentence_full and sentence_control, or use the built-in stimuli."
        )
    for item in items.to_dict("records"):
        prefix_of(item, CONTROL)
    return items


def prefix_of(item: dict[Any, Any], version: str) -> tuple[list[str], list[str]]:
    """The words before the turning word, and their roles. A control's added words are its `cue`."""
    words, roles = item["text"].split(), list(item["roles"])
    if version == GARDEN_PATH:
        return words, roles
    after, verb = item["after_verb"], words[roles.index("verb")]
    control = item["sentence_control"].removesuffix(item["ending"]).split()
    places = [n for n, word in enumerate(control[:-after]) if word.rstrip(",") == verb]
    if not places or control[-after:] != words[-after:]:
        raise InputError(
            f"{item['condition']} item {item['item']}: sentence_control should keep the verb "
            f"{verb!r} and the words {' '.join(words[-after:])!r}, so that the two line up."
        )
    up_to_verb = word_roles(places[-1] + 1 + after, after)[:-after]
    cue = ["cue"] * (len(control) - after - len(up_to_verb))
    return control, [*up_to_verb, *cue, *roles[-after:]]


def _marks_apart(words: Sequence[str], roles: Sequence[str]) -> tuple[Divided, list[str]]:
    """Punctuation gets a region of its own, so that the verb is the same in both versions."""
    text, starts, regions = " ".join(words), [], []
    for word, role, start in zip(words, roles, word_starts(text), strict=True):
        starts.append(start)
        regions.append(role)
        if 0 < len(bare := word.rstrip(string.punctuation)) < len(word):
            starts.append(start + len(bare))
            regions.append("rest" if role in LATER else "cue")
    return Divided(text, starts), regions


def whole(items: pd.DataFrame, version: str) -> Sentences:
    texts: list[str] = []
    regions = []
    for item in items.to_dict("records"):
        (words, roles), ending = prefix_of(item, version), item["ending"].split()
        later = [*TURN, *["rest"] * len(ending)][: len(ending)]
        text, own = _marks_apart(words + ending, roles + later)
        texts.append(text)
        regions.append(own)
    keys = items[KEYS]
    return Sentences(keys, list(keys["condition"]), list(keys["item"]), texts, regions)


def to_score(items: pd.DataFrame, texts: pd.Series, endings: list[tuple]) -> pd.DataFrame:
    """The items with other texts, and with two continuations each."""
    roles = [("rest",) * len(text.split()) for text in texts]
    return items[KEYS].assign(text=texts, roles=roles, continuations=endings)
