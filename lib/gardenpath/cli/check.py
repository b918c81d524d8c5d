"""`gardenpath check`: read a file as a notebook would, and show what was understood."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import pandas as pd

from gardenpath.data import label_table, questions, sentences, stimuli
from gardenpath.data.folds import swap_halves
from gardenpath.data.tables import read_table
from gardenpath.runs.errors import InputError
from gardenpath.runs.parameters import resolve

if TYPE_CHECKING:
    from gardenpath.models.tokens import Vocabulary


def _load_vocabulary(model: str) -> "Vocabulary":
    resolve("behavior", {"model": model})
    from gardenpath.models.tokens import load_vocabulary  # slow, so only on request

    return load_vocabulary(model)


def _runs(pieces: Iterable[str], names: Sequence[str], joint: str) -> str:
    groups = groupby(zip(names, pieces, strict=True), key=lambda pair: pair[0])
    return " ".join(f"{name}[{joint.join(piece for _, piece in group)}]" for name, group in groups)


def _show_stimuli(items: pd.DataFrame, vocabulary: "Vocabulary | None") -> None:
    shown = []
    for name in stimuli.VERSIONS:
        own = stimuli.version(items, name)
        if vocabulary:
            from gardenpath.models.prompts import encode

            prompts = encode(vocabulary, own)
            shown.append([_runs(vocabulary.pieces(p.ids), p.roles, "|") for p in prompts])
        else:
            pairs = own[["text", "roles"]].to_numpy()
            shown.append([_runs(text.split(), roles, " ") for text, roles in pairs])
    for item, *lines in zip(items.to_dict("records"), *shown, strict=True):
        print(f"{item['condition']} {item['item']}: continuations {item['continuations']}")
        for name, line in zip(stimuli.VERSIONS, lines, strict=True):
            print(f"  {name:10}{line}")
    print(f"OK: {len(items)} stimulus items.")
    try:
        swap_halves(items)
    except InputError as error:
        print(f"Note: {error}")


def _show_sentences(table: sentences.Sentences, vocabulary: "Vocabulary | None") -> None:
    for condition, item, text, regions in zip(
        table.conditions, table.items, table.texts, table.regions, strict=True
    ):
        line = _runs(text.split(), regions, " ")
        if vocabulary:
            tokens = vocabulary.encode(text)
            names = [regions[word] if word >= 0 else "bos" for word in tokens.words]
            line = _runs(vocabulary.pieces(tokens.ids), names, "|")
        print(f"{condition} {item}: {line}")
    print(f"OK: {len(table.texts)} whole sentences.")


def main(options: Namespace) -> None:
    layouts = (stimuli.COLUMNS, questions.COLUMNS, label_table.COLUMNS, *sentences.LAYOUTS)
    columns = set(read_table(options.file, *layouts).cells)
    if set(label_table.COLUMNS) <= columns:
        labels = label_table.read_labels(options.file)
        for site, feature, label in labels[["site", "feature", "label"]].to_numpy():
            print(f"{site}/{feature}: {label}")
        print(f"OK: {len(labels)} labels.")
    elif set(questions.COLUMNS) <= columns:
        asked = questions.load_questions(options.file)
        vocabulary = _load_vocabulary(options.model) if options.model else None
        for row in asked.to_dict("records"):
            text = f"{row['sentence']} {row['question']}"
            text = "|".join(vocabulary.pieces(vocabulary.encode(text).ids)) if vocabulary else text
            print(f"{row['condition']} {row['item']}: {text}")
        print(f"OK: {len(asked)} questions.")
    else:
        given = sentences.load_either(options.file)
        vocabulary = _load_vocabulary(options.model) if options.model else None
        if isinstance(given, sentences.Sentences):
            _show_sentences(given, vocabulary)
        else:
            _show_stimuli(given, vocabulary)
