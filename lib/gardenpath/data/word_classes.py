"""The syntactic facts about each treebank word that labels are tested against."""

from collections.abc import Sequence

import pandas as pd

from gardenpath.data.contrasts import CLAUSE_END, CP_VERB, IN_CLAUSE, OBJECT, SUBJECT
from gardenpath.data.treebank import Sentence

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
