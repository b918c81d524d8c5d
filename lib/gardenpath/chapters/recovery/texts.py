"""Whole garden-path sentences with their controls, and texts that test what a misreading leaves."""

import string
from collections.abc import Sequence
from typing import Any

import pandas as pd

from gardenpath.data.contrasts import TURN, word_roles
from gardenpath.data.regions import Divided, word_starts
from gardenpath.data.sentences import Sentences
from gardenpath.messages import InputError
from gardenpath.models.prompts import KEYS
from gardenpath.runs.files import shipped

GARDEN_PATH, CONTROL = "garden path", "control"
LATER = (*TURN, "rest")  # the roles from the turning word on


def with_endings(items: pd.DataFrame) -> pd.DataFrame:
    """The items, once each is known to have a whole sentence and a control that lines up with it."""
    if lacking := int((items["ending"] == "").sum()):
        raise InputError(
            f"{lacking} of the {len(items)} items have no whole sentence, and this chapter reads "
            "past the prefix. Fill in sentence_full and sentence_control, or use the built-in stimuli."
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


INTRANSITIVE, STATED = "intransitive verb", "misreading stated"
NEITHER, AMBIGUOUS_PHRASE, EARLIER_PHRASE = "neither", "ambiguous phrase", "earlier phrase"


def _own_table(name: str) -> pd.DataFrame:
    return pd.read_csv(shipped("data_csv") / "recovery" / f"{name}.csv", dtype="str")


def to_score(items: pd.DataFrame, texts: pd.Series, endings: list[tuple]) -> pd.DataFrame:
    """The items with other texts, and with two continuations each."""
    roles = [("rest",) * len(text.split()) for text in texts]
    return items[KEYS].assign(text=texts, roles=roles, continuations=endings)


def next_sentences(builtin: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each version of the built-in sentences and the opening of a next one, whose first
    continuation fits only the misreading, and whose second fits only the right reading."""
    items = builtin.merge(_own_table("follow_ups"))
    without_opener = items["text"].str.split(n=1).str[1].str.capitalize()
    versions = {
        STATED: without_opener.where(items["condition"] == "NPZ", items["text"]) + ".",
        GARDEN_PATH: items["sentence_full"],
        CONTROL: items["sentence_control"],
    }
    pairs = zip(items["if_misread"], items["if_understood"], strict=True)
    endings = [(f" {misread}.", f" {understood}.") for misread, understood in pairs]
    return {
        name: to_score(items, own + " " + items["opening"], endings)
        for name, own in versions.items()
    }


def lengthened(items: pd.DataFrame) -> pd.DataFrame:
    """Each `text` up to its turning word: as it is, and with each relative clause after the
    ambiguous noun or, as a control for length, before the verb."""
    modifiers, rows = _own_table("modifiers")["modifier"], []
    for item in items.to_dict("records"):
        keys, turning = [item[key] for key in KEYS], item["ending"].split()[0]
        for version in (GARDEN_PATH, CONTROL):
            words, roles = prefix_of(item, version)
            rows.append((*keys, version, NEITHER, "", " ".join([*words, turning])))
            places = {AMBIGUOUS_PHRASE: len(words), EARLIER_PHRASE: roles.index("verb")}
            for phrase, place in places.items():
                for modifier in modifiers:
                    longer = [*words[:place], modifier, *words[place:], turning]
                    rows.append((*keys, version, phrase, modifier, " ".join(longer)))
    return pd.DataFrame(rows, columns=[*KEYS, "version", "lengthened", "modifier", "text"])


def garden_path_effect(table: pd.DataFrame, column: str, by: list[str]) -> pd.DataFrame:
    """Per item and group: the column in each version, and `effect`, garden path minus control."""
    keys = [*table.filter([*KEYS, "repeat"]), *by]
    wide = table.pivot_table(column, keys, "version", sort=False).rename_axis(columns=None)
    wide = wide.reindex(columns=[GARDEN_PATH, CONTROL])
    return wide.assign(effect=wide[GARDEN_PATH] - wide[CONTROL]).reset_index()
