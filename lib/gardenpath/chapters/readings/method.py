"""What the chapter scores after a prefix, and the forces that it scores them under."""

from collections.abc import Mapping
from typing import Any

import inflect
import numpy as np
import pandas as pd

from gardenpath.circuits.interchange import Copier
from gardenpath.data.roles import has_own_roles
from gardenpath.data.stimuli import version
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS, batches, encode, with_keys
from gardenpath.models.scoring import read_out
from gardenpath.saes.store import Dictionaries

POLES = {"gp": "gp", "non-gp": "post"}  # each forced reading, and the version that has only it
_ANY_NUMBER = {"the", "my", "your", "his", "her", "its", "our", "their"}
_SINGULAR_ENDINGS = ("ss", "is", "us")  # which inflect takes for plurals


def with_turning_word(items: pd.DataFrame) -> pd.DataFrame:
    """The continuations become the GP one, and the word that rules that reading out."""
    endings = [
        (own[0], f" {ending.split()[0]}" if ending else own[-1])
        for own, ending in zip(items["continuations"], items["ending"], strict=True)
    ]
    return items.assign(continuations=endings)


def _by_continuation(forced: pd.DataFrame, *names: str) -> pd.DataFrame:
    """One row an item and force. Numbered forces are draws of the `random` one, and are averaged."""
    kinds = forced["forced"].map(lambda name: name if isinstance(name, str) else "random")
    wide = forced.assign(forced=kinds).pivot_table(
        "surprisal", [*KEYS, "forced"], "continuation", sort=False
    )
    return wide.set_axis(names, axis=1).reset_index()


def as_commitment(forced: pd.DataFrame) -> pd.DataFrame:
    table = _by_continuation(forced, "gp_surprisal", "surprisal")
    return table[[*KEYS, "forced", "surprisal", "gp_surprisal"]]


def _plural_text(english: inflect.engine, text: str, roles: tuple[str, ...]) -> str | None:
    *words, noun = text.split()
    if "determiner" not in roles or words[roles.index("determiner")].lower() not in _ANY_NUMBER:
        return None
    if not noun.isalpha() or (english.singular_noun(noun) and not noun.endswith(_SINGULAR_ENDINGS)):
        return None
    plural = english.plural_noun(noun)
    return None if plural == noun else " ".join([*words, plural])


def in_both_numbers(items: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The prefixes with a plural noun and with their own, before *were* and *was*, and the keys of
    those whose noun has a distinct plural. The others stay as they are."""
    english, singular = (
        inflect.engine(),
        items.assign(continuations=[(" were", " was")] * len(items)),
    )
    texts = [_plural_text(english, *pair) for pair in items[["text", "roles"]].to_numpy()]
    plural = pd.Series(None if has_own_roles(items) else texts, items.index, "str")
    return singular.assign(text=plural.fillna(items["text"])), singular, items[plural.notna()][KEYS]


def agreement(plural: pd.DataFrame, singular: pd.DataFrame) -> pd.DataFrame:
    """From both numbers' surprisal under the same forces."""
    many, one = (_by_continuation(own, "were", "was") for own in (plural, singular))
    return one[[*KEYS, "forced"]].assign(agreement=many.eval("was - were") - one.eval("was - were"))


def copy_features(
    lm: LanguageModel,
    saes: Dictionaries,
    items: pd.DataFrame,
    plans: Mapping[Any, tuple[pd.DataFrame, str]],
) -> pd.DataFrame:
    """As `force`, where each plan copies some features from one version of the item."""
    tables = []
    for name, (nodes, source) in plans.items():
        copier, sources = Copier(lm, saes, [nodes]), encode(lm.vocabulary, version(items, source))
        for batch in batches(encode(lm.vocabulary, items), lm.batch_tokens, lm.device):
            numbers = [prompt.index for prompt in batch.prompts]
            edits = copier.edits(batch, [sources[number] for number in numbers])
            bits = -read_out(lm, batch, lm.run(batch.ids, edits))[0] / np.log(2)
            index = pd.MultiIndex.from_product([numbers, (0, 1)], names=["prompt", "continuation"])
            table = pd.DataFrame({"forced": name, "surprisal": bits.flatten().tolist()}, index)
            tables.append(table.reset_index())
    return with_keys(pd.concat(tables), items)
