"""Stimuli as a reader of a report meets them: one item, the design, and the two continuations."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.data.pairs import SIDES, are_pairs, has_counterfactual, levels_of
from gardenpath.data.regions import words_of
from gardenpath.data.roles import words_by_role
from gardenpath.data.sentences import Sentences
from gardenpath.data.stimuli import version
from gardenpath.runs.run import Version

_MOST_NAMED = 8  # conditions, levels or wordings of an item
_LONGEST_NAME = 16  # characters, or an axis title would not fit


def continuation_names(items: pd.DataFrame) -> list[str]:
    """The words themselves, as in is/was and are/were, unless they are many or on both sides."""
    sides = [
        list(dict.fromkeys(pair[n].strip() for pair in items["continuations"])) for n in (0, 1)
    ]
    names = ["/".join(words) for words in sides]
    if max(map(len, names)) <= _LONGEST_NAME and set(sides[0]).isdisjoint(sides[1]):
        return [f"“{name}”" for name in names]
    return ["good", "bad"] if are_pairs(items) else ["garden path", "other"]


def example_of(given: pd.DataFrame | Sentences) -> list[Version]:
    """Each wording of the first item."""
    if isinstance(given, Sentences):
        places = [n for n, item in enumerate(given.items) if item == given.items[0]]
        return [_sentence(given, place) for place in places[:_MOST_NAMED]]
    if are_pairs(given):
        same = given["item"] == given["item"].iloc[0]
        rows = given[same][:_MOST_NAMED] if "levels" in given else given[:1]
        return [each for row in rows.to_dict("records") for each in _pair(row)]
    first, second = _endings(given["continuations"].iloc[0])
    endings = {
        "ambiguous": ("ambiguous", f"{first} or {second}"),
        "gp": ("unambiguous", f"{first}, not {second}"),
        "post": ("unambiguous", f"{second}, not {first}"),
    }
    return [
        Version(name, words_by_role(*version(given[:1], own)[["text", "roles"]].iloc[0]), ending)
        for own, (name, ending) in endings.items()
    ]


def _endings(continuations: Sequence[str]) -> list[str]:
    return [f"“{ending.strip()}”" for ending in continuations]


def _cell(levels: Iterable[tuple[Any, str]]) -> str:
    return ", ".join(f"{factor} = {level}" for factor, level in levels)


def _pair(row: Mapping[Any, Any]) -> Iterator[Version]:
    endings = _endings(row["continuations"])
    for (own, side), (right, wrong) in zip(SIDES.items(), (endings, endings[::-1]), strict=True):
        if f"sentence_{own}" in row:
            name = _cell(row["levels"]) if "levels" in row and own == "gp" else side
            words = words_by_role(row[f"sentence_{own}"], row[f"roles_{own}"])
            yield Version(name, words, f"{right}, not {wrong}")


def _sentence(given: Sentences, place: int) -> Version:
    words = pd.Series(words_of(given.texts[place]))
    regions = words.groupby(given.regions[place], sort=False).agg(" ".join)
    levels = _cell((name, own.iloc[place]) for name, own in given.levels.items())
    return Version(levels or given.conditions[place], dict(regions))


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _conditions(names: Sequence[str]) -> str:
    return f" in {len(names):,} conditions ({_some(names)})" if len(names) > 1 else ""


def _factors(levels: pd.DataFrame) -> str:
    sizes = " × ".join(map(str, levels.nunique()))
    named = " and ".join(f"{name} ({_some(list(own.unique()))})" for name, own in levels.items())
    if len(levels.columns) == 1:
        return f" with the factor {named}"
    return f" in a {sizes} design that crosses {named}"


def design_in_words(given: pd.DataFrame | Sentences) -> str:
    """Completes "The stimuli were ..."."""
    if isinstance(given, Sentences):
        conditions = _conditions(list(dict.fromkeys(given.conditions)))
        cells = _factors(given.levels) if len(given.levels.columns) else conditions
        return f"{len(set(given.items)):,} items ({len(given.texts):,} sentences){cells}"
    conditions = _conditions([title(name) for name in given["condition"].unique()])
    if are_pairs(given):
        count = f"{len(given):,} minimal pairs{conditions}"
        if "levels" in given:
            count = f"{given['item'].nunique():,} items ({len(given):,} minimal pairs)"
            count += _factors(levels_of(given))
        other = ", and a counterfactual prefix after which the two change places"
        return f"{count}, each a prefix with a good and a bad continuation{other * has_counterfactual(given)}"
    return (
        f"{len(given):,} items{conditions}, each an ambiguous prefix that allows two continuations, "
        "and two unambiguous versions that allow one each"
    )
