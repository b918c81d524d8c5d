"""Treebanks in CoNLL-U, and the syntactic facts about each word that labels are tested against."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import conllu
import pandas as pd

from gardenpath.data.contrasts import CLAUSE_END, CP_VERB, IN_CLAUSE, OBJECT, SUBJECT
from gardenpath.data.delimited import decoded
from gardenpath.data.downloads import fetch
from gardenpath.data.grammar import generate_conllu
from gardenpath.messages import InputError
from gardenpath.runs.files import fingerprint, read_bytes

MAX_WORDS = 100


@dataclass(frozen=True)
class Sentence:
    text: str
    starts: tuple[int, ...]  # each word's offset in the text; see `_offsets` for fused words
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


def _text(source: str | Path) -> str:
    return decoded(read_bytes(source), Path(source).name)


def load_treebank(source: str = "builtin", sentences: int = 2_500) -> Treebank:
    """`sentences` sizes the built-in grammar's training split. One file is split nine to one."""
    notes: Counter[str] = Counter()
    if source == "ewt":
        paths = [fetch(f"ud-ewt/en_ewt-ud-{split}.conllu") for split in ("train", "test")]
        train, test = (parse_conllu(_text(path), path.name, notes) for path in paths)
        random.Random(0).shuffle(train)
        random.Random(0).shuffle(test)
        return Treebank(source, train, test, notes)
    path = Path(source)
    text = generate_conllu(sentences * 10 // 9) if source == "builtin" else _text(source)
    parsed = parse_conllu(text, path.name, notes)
    if len(parsed) < 20:
        reasons = "".join(f" {count:,} {note}." for note, count in notes.items())
        raise InputError(
            f"{path.name} has {len(parsed)} usable sentences; at least 20 are needed.{reasons}"
        )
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
    for number, block in enumerate(filter(None, blocks), 1):
        if short := [t for t in block if t["id"] is None or ("head" in t and "deprel" not in t)]:
            fault = "has no ID" if short[0]["id"] is None else f"has {len(short[0])} columns"
            raise InputError(
                f"{name} is not CoNLL-U, with ten tab-separated columns: a line of sentence "
                f"{number} {fault}. Export it again as CoNLL-U."
            )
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
    words = [token for token in block if isinstance(token["id"], int)]
    text, written_up_to = "", 0
    starts: list[int] = []
    for token in block:
        if isinstance(token["id"], int):
            first = last = token["id"]
        elif token["id"][1] == "-":
            first, _, last = token["id"]
            notes["multiword tokens read as written"] += 1
        else:
            notes["empty nodes left out"] += 1
            continue
        if first > written_up_to:  # otherwise it is part of the multiword token just written
            forms = [word["form"] for word in words if first <= word["id"] <= last]
            starts += [len(text) + offset for offset in _offsets(token["form"], forms)]
            text, written_up_to = text + token["form"], last
            if (token.get("misc") or {}).get("SpaceAfter") != "No":
                text += " "
    columns = (tuple(word[key] for word in words) for key in ("form", "upos", "head", "deprel"))
    return Sentence(text.rstrip(), tuple(starts), *columns)


def _offsets(surface: str, forms: list[str]) -> list[int]:
    """Where each word starts in its token. If they do not spell it, as "zu" and "dem" do not spell
    "zum", the first takes all of it. The others start at its end, and so share the first's state."""
    if "".join(forms).lower() == surface.lower():
        return [len("".join(forms[:n])) for n in range(len(forms))]
    return [len(surface) if n else 0 for n in range(len(forms))]


# A label compares how often a feature fires on its own words with a rival class of words.
COMPARISONS = {
    SUBJECT: ("subjects", "non-subject nouns"),
    OBJECT: ("objects", "subjects"),
    CLAUSE_END: ("clause-final nouns", "other nouns"),
    CP_VERB: ("clause-taking verbs", "other verbs"),
    IN_CLAUSE: ("fronted-clause words", "other words"),
}
CLASSES = list(dict.fromkeys(name for pair in COMPARISONS.values() for name in pair))


def word_classes(sentences: Sequence[Sentence]) -> pd.DataFrame:
    """One row a word: its `form`, `counted`, and a true or false column for each of `CLASSES`.

    First words are not counted, since models use that position as a sink for attention.
    """
    rows = []
    for sentence in sentences:
        relations = [relation.split(":")[0] for relation in sentence.relations]
        arcs = list(enumerate(zip(sentence.heads, relations, strict=True), 1))
        takes_clause = {head for n, (head, kind) in arcs if kind == "ccomp" and head < n}
        fronted = [_span(sentence, n) for n, (head, kind) in arcs if kind == "advcl" and n < head]
        for n, (form, tag) in enumerate(zip(sentence.forms, sentence.tags, strict=True), 1):
            noun, verb = tag in ("NOUN", "PROPN"), tag == "VERB"
            subject = relations[n - 1] == "nsubj"
            final = any(n == span[-1] for span in fronted if span)
            inside = any(n in span for span in fronted)
            classes = {
                "subjects": noun and subject,
                "non-subject nouns": noun and not subject,
                "objects": noun and relations[n - 1] == "obj",
                "clause-final nouns": noun and final,
                "other nouns": noun and not final,
                "clause-taking verbs": verb and n in takes_clause,
                "other verbs": verb and n not in takes_clause,
                "fronted-clause words": inside,
                "other words": not inside and tag != "PUNCT",
            }
            rows.append((form.lower(), n > 1, *(n > 1 and classes[name] for name in CLASSES)))
    return pd.DataFrame(rows, columns=["form", "counted", *CLASSES])


def _span(sentence: Sentence, top: int) -> list[int]:
    """The words that a word dominates, in order and without punctuation."""

    def dominated(word: int) -> bool:
        while word not in (0, top):
            word = sentence.heads[word - 1]
        return word == top

    return [n for n, tag in enumerate(sentence.tags, 1) if tag != "PUNCT" and dominated(n)]
