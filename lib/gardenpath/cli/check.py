"""`gardenpath check`: read a file as a notebook would, and show what was understood."""

import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gardenpath.data import examples, label_table, pairs, questions, rules, sentences, stimuli
from gardenpath.data.cautions import InputWarning
from gardenpath.data.factors import factor_names
from gardenpath.data.folds import swap_halves
from gardenpath.data.regions import word_starts, words_of
from gardenpath.data.tables import Table
from gardenpath.messages import InputError
from gardenpath.runs.parameters import resolve

if TYPE_CHECKING:
    from gardenpath.models.tokens import Vocabulary


def _load_vocabulary(values: dict[str, Any]) -> "Vocabulary":
    from gardenpath.models.tokens import load_vocabulary  # slow, so only on request

    revision = None if values["revision"] == "main" else values["revision"]
    vocabulary = load_vocabulary(values["model"], revision)
    return vocabulary.following(values["start_token"], values["word_boundary"])


def _runs(pieces: Iterable[str], names: Sequence[str], joint: str) -> str:
    groups = groupby(zip(names, pieces, strict=True), key=lambda pair: pair[0])
    return " ".join(f"{name}[{joint.join(piece for _, piece in group)}]" for name, group in groups)


def _show_stimuli(items: pd.DataFrame, vocabulary: "Vocabulary | None", factor: str) -> None:
    shown = []
    versions = stimuli.version_names(items)
    width = max(map(len, versions.values())) + 1
    for name in versions:
        own = stimuli.version(items, name)
        if vocabulary:
            from gardenpath.models.prompts import encode

            prompts = encode(vocabulary, own)
            shown.append([_runs(vocabulary.pieces(p.ids), p.roles, "|") for p in prompts])
        else:
            rows = own[["text", "roles"]].to_numpy()
            shown.append([_runs(text.split(), roles, " ") for text, roles in rows])
    for item, *lines in zip(items.to_dict("records"), *shown, strict=True):
        print(f"{item['condition']} {item['item']}: continuations {item['continuations']}")
        for name, line in zip(versions.values(), lines, strict=True):
            print(f"  {name:{width}}{line}")
    _show_levels(pairs.levels_of(items))
    for note in _causal_notes(items, factor):
        print(f"Note: {note}")
    print(f"OK: {len(items)} {'minimal pairs' if pairs.are_pairs(items) else 'stimulus items'}.")


def _causal_notes(items: pd.DataFrame, wanted: str) -> Iterator[str]:
    """How the chapters that hold items out would take these, or why they could not."""
    try:
        if pairs.are_pairs(items):
            if factor := pairs.counterfactual_factor(items, wanted):
                yield f"For a causal test, {factor} gives each prefix its counterfactual."
            items = pairs.with_counterfactual(items, wanted)
            yield from pairs.describe_sides(pairs.one_side(items))
        swap_halves(items)
    except InputError as error:
        if wanted != pairs.AUTO:
            raise
        yield str(error)


def _show_levels(levels: pd.DataFrame) -> None:
    for name, own in levels.items():
        print(f"Factor {name}: {', '.join(own.unique())}")


def _show_sentences(table: sentences.Sentences, vocabulary: "Vocabulary | None") -> None:
    for condition, item, text, regions in zip(
        table.conditions, table.items, table.texts, table.regions, strict=True
    ):
        line = _runs(words_of(text), regions, " ")
        if vocabulary:
            tokens = vocabulary.encode(text, word_starts(text))
            names = [regions[word] if word >= 0 else "bos" for word in tokens.words]
            line = _runs(vocabulary.pieces(tokens.ids), names, "|")
        print(f"{condition} {item}: {line}")
        if words_of(text) != text.split():  # the brackets hide where there is no space
            print(f"  read as: {text}")
    _show_levels(table.levels)
    for number, formula in enumerate(table.predictions, 1):
        print(f"Prediction {number}: {formula.text}")
    for note in table.notes():
        print(f"Note: {note}")
    print(f"OK: {len(table.texts)} whole sentences.")


def _show_questions(asked: pd.DataFrame, vocabulary: "Vocabulary | None") -> None:
    for row in asked.to_dict("records"):
        text = f"{row['sentence']} {row['question']}"
        text = "|".join(vocabulary.pieces(vocabulary.encode(text).ids)) if vocabulary else text
        print(f"{row['condition']} {row['item']}: {text}")
    print(f"OK: {len(asked)} questions.")


def _show_labels(labels: pd.DataFrame) -> None:
    for site, feature, label in labels[["site", "feature", "label"]].to_numpy():
        print(f"{site}/{feature}: {label}")
    print(f"OK: {len(labels)} labels.")


def _show_examples(marked: pd.DataFrame) -> None:
    for label, word, text in marked[["label", "word", "text"]].to_numpy():
        print(f"{label}: {text[: -len(word)]}[{text[-len(word) :]}]")
    print(f"OK: {len(marked)} examples of two labels.")


def _show_rules(table: pd.DataFrame) -> None:
    for rule in table.to_dict("records"):
        what = rule["feature"] or f"the circuit's {rule['label']!r} features"
        where = f"at {rule['role']}, in {rule['condition'] or 'every condition'}"
        print(f"{rule['action']} {what} {where}, with strength {rule['strength']:g}")
    print(f"OK: {len(table)} rules.")


def _holds_items(table: Table, factors: str) -> bool:
    if table.has(stimuli.LAYOUT, *pairs.LAYOUTS, *sentences.LAYOUTS):
        return True
    is_designed = "item" in table.cells or bool(factor_names(factors))
    return is_designed and table.has(("sentence",), ("region_*",))


def _show_items(table: Table, values: dict[str, Any], vocabulary: "Vocabulary | None") -> None:
    given = sentences.parse_either(table, values["factors"])
    if isinstance(given, sentences.Sentences):
        _show_sentences(given, vocabulary)
    else:
        _show_stimuli(given, vocabulary, values.get("counterfactual", pairs.AUTO))


def check(options: Namespace) -> None:
    path, model = Path(options.file), {"model": options.model} if options.model else {}
    given = dict(options.parameters) | model
    values = resolve("patching" if "counterfactual" in given else "behavior", given)
    others = (questions.COLUMNS, label_table.COLUMNS, *rules.LAYOUTS, examples.COLUMNS)
    table = sentences.open_sentences(
        path, values["factors"], stimuli.LAYOUT, *pairs.LAYOUTS, *others
    )
    wants_tokens = model or "model" in dict(options.parameters)
    vocabulary = _load_vocabulary(values) if wants_tokens else None
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # all are listed below
        if table.has(questions.COLUMNS):
            _show_questions(questions.load_questions(path), vocabulary)
        # Items come before the rest, since they may have columns called feature or label.
        elif _holds_items(table, values["factors"]):
            _show_items(table, values, vocabulary)
        elif table.has(*rules.LAYOUTS):
            _show_rules(rules.load_rules(path))
        elif table.has(label_table.COLUMNS):
            _show_labels(label_table.parse_labels(table))
        else:
            _show_examples(examples.load_examples(path))
    for caution in table.cautions(vocabulary.special_tokens if vocabulary else ()):
        print(f"Warning: {caution}")
