"""Treebanks in CoNLL-U: the built-in grammar, EWT or a user's file, all read the same way."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import conllu

from gardenpath.data.downloads import fetch
from gardenpath.data.grammar import generate_conllu
from gardenpath.data.text import read_text
from gardenpath.runs.errors import InputError
from gardenpath.runs.files import fingerprint

MAX_WORDS = 100


@dataclass(frozen=True)
class Sentence:
    text: str
    starts: tuple[int, ...]  # each word's offset in the text
    forms: tuple[str, ...]
    tags: tuple[str, ...]
    heads: tuple[int, ...]  # counted from 1; 0 is the root
    relations: tuple[str, ...]


@dataclass(frozen=True)
class Treebank:
    name: str
    train: list[Sentence]  # shuffled, so that any first part is a fair sample
    test: list[Sentence]
    notes: Counter[str]  # what was skipped or adjusted while reading

    @cached_property
    def key(self) -> str:
        return fingerprint([vars(sentence) for sentence in self.train + self.test])


def load_treebank(source: str = "builtin", sentences: int = 2_500) -> Treebank:
    """`sentences` sizes the built-in grammar's training split. One file is split nine to one."""
    notes: Counter[str] = Counter()
    if source == "ewt":
        paths = [fetch(f"ud-ewt/en_ewt-ud-{split}.conllu") for split in ("train", "test")]
        train, test = (parse_conllu(read_text(path), path.name, notes) for path in paths)
        random.Random(0).shuffle(train)
        random.Random(0).shuffle(test)
        return Treebank(source, train, test, notes)
    path = Path(source).expanduser()
    text = generate_conllu(sentences * 10 // 9) if source == "builtin" else read_text(path)
    parsed = parse_conllu(text, path.name, notes)
    if len(parsed) < 20:
        raise InputError(f"{path.name} has {len(parsed)} usable sentences; at least 20 are needed.")
    random.Random(0).shuffle(parsed)
    held_out = len(parsed) // 10
    return Treebank(path.name, parsed[held_out:], parsed[:held_out], notes)


def parse_conllu(text: str, name: str, notes: Counter[str]) -> list[Sentence]:
    try:
        blocks = conllu.parse(text)
    except conllu.exceptions.ParseException as error:
        raise InputError(
            f"{name} is not CoNLL-U, with ten tab-separated columns: {error}"
        ) from None
    sentences = []
    for block in filter(None, blocks):
        words = [token for token in block if isinstance(token["id"], int)]
        if len(words) > MAX_WORDS:
            notes[f"sentences skipped for having over {MAX_WORDS} words"] += 1
        elif not _is_tree([word.get("head") for word in words]):
            notes["sentences skipped for lacking a tree"] += 1
        else:
            sentences.append(_sentence(block, notes))
    return sentences


def _is_tree(heads: list[int | None]) -> bool:
    attached = frontier = {0}
    while frontier:
        frontier = {word for word, head in enumerate(heads, 1) if head in frontier}
        attached = attached | frontier
    return heads.count(0) == 1 and len(attached) == len(heads) + 1


def _sentence(block: conllu.TokenList, notes: Counter[str]) -> Sentence:
    text, starts, words = "", [], []
    spaced: dict[int, bool] = {}  # inside a multiword token, only the last word may be spaced
    for token in block:
        space = (token.get("misc") or {}).get("SpaceAfter") != "No"
        if isinstance(token["id"], int):
            starts.append(len(text))
            words.append(token)
            text += token["form"] + " " * spaced.get(token["id"], space)
        elif token["id"][1] == "-":
            first, _, last = token["id"]
            spaced |= dict.fromkeys(range(first, last), False) | {last: space}
            notes["multiword tokens read as their words"] += 1
        else:
            notes["empty nodes left out"] += 1
    columns = (tuple(word[key] for word in words) for key in ("form", "upos", "head", "deprel"))
    return Sentence(text.rstrip(), tuple(starts), *columns)
