"""Stimuli: three versions of each prefix, lined up so that every word has a role."""

import string
from collections.abc import Sequence
from functools import partial
from os.path import commonprefix
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.data import pairs
from gardenpath.data.contrasts import CONTRASTS, condition_name, word_roles
from gardenpath.data.downloads import fetch
from gardenpath.data.factors import factor_names
from gardenpath.data.regions import spaced
from gardenpath.data.roles import (
    has_bars,
    has_own_roles,
    marked_versions,
    region_columns,
    with_all_roles,
    words_by_role,
)
from gardenpath.data.tables import (
    CellError,
    Source,
    Table,
    item_names,
    one_spelling,
    read_table,
    tidy_name,
    whole_number,
)
from gardenpath.messages import InputError
from gardenpath.runs.files import shipped

VERSIONS = ("ambiguous", "gp", "post")
SENTENCES = tuple(f"sentence_{name}" for name in VERSIONS)
LAYOUT = ("condition", *SENTENCES)
COLUMNS = ("item", *LAYOUT)
_CONTINUATIONS = ("continuation_gp", "continuation_non_gp")
_CARRIED = ("sentence_full", "sentence_control", "question_yes", "question_no")
_ROLES = tuple(f"roles_{name}" for name in VERSIONS)
_DERIVED = ("after_verb", *_ROLES, "continuations", "ending")
_PUNCTUATION = string.punctuation + "“”‘’"
OPTIONAL = ("item", *_CONTINUATIONS, "critical_word", *_CARRIED)


def stimulus_path(source: str | Path) -> str | Path:
    if source == "paper":
        return fetch("gp-mechanisms/data_csv/gp_same_len.csv")
    return shipped("data_csv") / "stimuli.csv" if source == "builtin" else source


def stimulus_source(source: Source) -> Source:
    """The file that a name stands for, or a DataFrame in a file's columns."""
    if not isinstance(source, pd.DataFrame):
        return stimulus_path(source) if isinstance(source, str) else source
    if "continuations" not in source or any(column in source for column in _CONTINUATIONS):
        return source
    # A table from `load_stimuli` holds the two continuations in one column.
    both = source["continuations"]
    if not all(pd.api.types.is_list_like(pair) and len(pair) == 2 for pair in both):
        raise InputError(
            "The table's continuations should each be a pair, such as (',', ' was'). Or give the "
            "columns continuation_gp and continuation_non_gp instead."
        )
    return source.assign(**{c: [pair[n] for pair in both] for n, c in enumerate(_CONTINUATIONS)})


def load_stimuli(source: Source = "builtin", factors: str | Sequence[str] = ()) -> pd.DataFrame:
    """One row an item, ready to score: `text`, `roles` and `continuations` are the ambiguous ones.

    `source` is "builtin", "paper", a file or a DataFrame. `cluster` numbers the ambiguous verbs,
    and `row` is the place in the source. Doubtful text gives an `InputWarning`. The source may
    also hold minimal pairs, whose `good` continuation is the GP one, and whose design has
    the columns that `factors` name.
    """
    optional = (*OPTIONAL, "counterfactual", *map(tidy_name, factor_names(factors)))
    table = read_table(stimulus_source(source), LAYOUT, *pairs.LAYOUTS, optional=optional)
    items = parse_stimuli(table, factors)
    table.warn()
    return items


def parse_stimuli(table: Table, factors: str | Sequence[str] = ()) -> pd.DataFrame:
    if pairs.holds_pairs(table) or not table.has(LAYOUT):
        return pairs.parse_pairs(table, factor_names(factors))
    if factor_names(factors):
        raise InputError(
            f"factors is for whole sentences and minimal pairs, and {table.name} holds three "
            "versions of each prefix."
        )
    regions = region_columns(table, SENTENCES[0])
    table.number_rows()
    columns = [*LAYOUT, *OPTIONAL, *regions.values()]
    items = table.require_filled(COLUMNS).reindex(columns=columns, fill_value="")
    marked = bool(regions) or items[list(SENTENCES)].map(has_bars).any(axis=None)
    steps = [partial(_own_roles, regions) if marked else _after_verb, _continuations, _ending]
    items["condition"] = one_spelling(items["condition"].map(condition_name).astype("str"))
    items["item"] = item_names(items["item"])
    table.require_distinct(items, ["item", "condition"])
    table.require_distinct(items, ["sentence_ambiguous", "condition"])
    parsed = []
    for row, item in zip(items.index, items.to_dict("records"), strict=True):
        for derive in steps:
            try:
                item |= derive(item)
            except CellError as error:
                table.report(row, *error.args)
        parsed.append(item | {"row": row})
    table.raise_problems()
    items = pd.DataFrame(parsed).filter([*COLUMNS, *_CARRIED, "row", *_DERIVED, "critical_word"])
    return in_paper_order(with_clusters(version(with_all_roles(items), "ambiguous")))


def in_paper_order(table: pd.DataFrame) -> pd.DataFrame:
    """NP/Z, NP/S, MV/RR and then any others, each in the file's order."""
    order = list(dict.fromkeys([*CONTRASTS, *table["condition"]]))
    return table.sort_values(
        "condition", key=lambda names: names.map(order.index), kind="stable", ignore_index=True
    )


def as_items(prefixes: pd.DataFrame) -> pd.DataFrame:
    """Ambiguous prefixes of the paper's structures, with a known `after_verb`, ready to score."""
    continuations = prefixes["condition"].map(lambda name: CONTRASTS[name].continuations)
    items = version(prefixes.assign(continuations=continuations), "ambiguous")
    return in_paper_order(with_clusters(items))


def version_names(items: pd.DataFrame) -> dict[str, str]:
    """The `VERSIONS` that these items have, each with what its user calls it."""
    if not pairs.are_pairs(items):
        return {name: name for name in VERSIONS}
    return pairs.SIDES if pairs.has_counterfactual(items) else {"gp": pairs.SIDES["gp"]}


def version(items: pd.DataFrame, name: str) -> pd.DataFrame:
    """The same items, with `text` and `roles` from another of `VERSIONS`."""
    if pairs.are_pairs(items) and not pairs.has_counterfactual(items) and name == "post":
        raise InputError("These minimal pairs have no counterfactual. See gp.with_counterfactual.")
    text = items[f"sentence_{name}"]
    if has_own_roles(items):
        return items.assign(text=text, roles=items[f"roles_{name}"])
    lengths = zip(text.str.split().str.len(), items["after_verb"], strict=True)
    return items.assign(text=text, roles=pd.Series([word_roles(*n) for n in lengths], items.index))


def verbs(items: pd.DataFrame) -> pd.Series:
    """Where regions are the roles, the words of those in which the versions differ."""
    if has_own_roles(items):
        return pd.Series(map(_differing_words, items.to_dict("records")), items.index)
    rows = zip(items["text"], items["roles"], strict=True)
    return pd.Series([t.lower().split()[roles.index("verb")] for t, roles in rows], items.index)


def _differing_words(item: dict[Any, Any]) -> str:
    own, *others = (words_by_role(item[f"sentence_{v}"], item[f"roles_{v}"]) for v in VERSIONS)
    differing = (w for role, w in own.items() if any(each.get(role) != w for each in others))
    return " ".join(differing).lower()


def with_clusters(items: pd.DataFrame) -> pd.DataFrame:
    """Items that share a verb form a cluster. A new contrast may hinge on one word, such as
    "and"; its items then stand alone."""
    verb = verbs(items)
    one_word = verb.groupby(items["condition"]).transform("nunique") == 1
    shared = verb.mask(one_word & ~items["condition"].isin(list(CONTRASTS)), items["item"])
    return items.assign(cluster=pd.factorize(items["condition"] + " " + shared)[0])


def critical_place(words: list[str], critical: str) -> int:
    """The index of the word that a `critical_word` cell spells, or numbers from 1."""
    wanted, *bare = (word.lower().strip(_PUNCTUATION) or word for word in (critical, *words))
    places = [
        n for n, word in enumerate(bare) if word == wanted or whole_number(wanted) == str(n + 1)
    ]
    if len(places) != 1:
        problem = f"{critical!r} matches {len(places)} words; give the word or its number"
        raise CellError("critical_word", problem)
    return places[0]


def _own_roles(regions: dict[str, str], item: dict[Any, Any]) -> dict[str, Any]:
    texts, roles = zip(*marked_versions(item, SENTENCES, regions), strict=True)
    if len(set(texts)) < 3:
        raise CellError("sentence_gp and sentence_post", "the three versions must all differ")
    return dict(zip((*SENTENCES, *_ROLES), (*texts, *roles), strict=True))


def _after_verb(item: dict[Any, Any]) -> dict[str, Any]:
    """How many words follow the critical one, which is the same in all three versions."""
    words = [item[column].split() for column in SENTENCES]
    if len({*map(tuple, words)}) < 3:
        raise CellError("sentence_gp and sentence_post", "the three versions must all differ")
    same_end = len(commonprefix([sentence[::-1] for sentence in words]))
    if critical := item["critical_word"]:
        after = len(words[0]) - 1 - critical_place(words[0], critical)
        lined_up = same_end >= after and min(map(len, words)) > after
    else:
        after = same_end
        lined_up = all(len(commonprefix(words)) + 1 + after == len(each) for each in words)
    if not lined_up:
        raise CellError(
            "sentence_gp and sentence_post",
            "the versions do not line up. They should differ in one word only or, with a "
            "critical_word column, agree in every word after it. Or mark their regions with |",
        )
    if not after:
        raise CellError("sentence_ambiguous", "at least one word must follow the critical one")
    return {"after_verb": after}


def _continuations(item: dict[Any, Any]) -> dict[str, Any]:
    own = tuple(spaced(item[column], item["sentence_ambiguous"]) for column in _CONTINUATIONS)
    if not any(own) and item["condition"] in CONTRASTS:
        own = CONTRASTS[item["condition"]].continuations
    elif not all(own):
        raise CellError(
            "condition",
            f"{item['condition']!r} needs both continuation_gp and continuation_non_gp; only "
            f"{', '.join(CONTRASTS)} may leave the two empty",
        )
    if own[0] == own[1]:
        raise CellError("continuation_non_gp", "the two continuations are the same")
    for column in SENTENCES:
        if item[column].endswith((*own, ".", "?", "!", ",")):
            problem = "it already ends in a continuation or punctuation; stop at the noun"
            raise CellError(column, problem)
    return {"continuations": own}


def _ending(item: dict[Any, Any]) -> dict[str, Any]:
    """The words that follow the prefix in the full sentence and its control."""
    full, control = item["sentence_full"], item["sentence_control"]
    rest = full.removeprefix(item["sentence_ambiguous"])
    if full and (rest == full or not rest.startswith(" ")):
        raise CellError("sentence_full", "it should be sentence_ambiguous and then more words")
    if bool(full) != bool(control) or not control.endswith(rest):
        raise CellError("sentence_control", "it should end in the same words as sentence_full")
    return {"ending": rest.strip()}


def continuation_sets() -> pd.DataFrame:
    """Model-written. Each `set` and `condition` lists its GP continuations and then as many others."""
    return pd.read_csv(shipped("data_csv") / "robustness" / "continuations.csv")


def with_continuations(items: pd.DataFrame, name: str) -> pd.DataFrame:
    """The items whose condition has the named set. Scores then sum over each reading's share."""
    table = continuation_sets()
    texts = table[table["set"] == name].groupby("condition")["continuation"]
    own = items["condition"].map(texts.agg(lambda each: tuple(map(spaced, each))).to_dict())
    return items.assign(continuations=own).dropna(subset="continuations")
