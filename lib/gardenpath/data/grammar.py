"""The model-written word lists, and a small seeded grammar that writes dependency trees with them.

Every noun fills every role, and adverbs, adjectives, pronouns and fronted phrases shift
positions, so neither a noun's identity nor its place gives its role away. The stimuli's
ambiguous verbs are not in its lexicon.
"""

import random
from dataclasses import dataclass, field
from functools import cache

import conllu
import pandas as pd

from gardenpath.runs.files import shipped


@cache
def lexicon() -> dict[str, list[str]]:
    """Words by class. A repeated word is drawn more often."""
    table = pd.read_csv(shipped("data_csv") / "lexicon.csv")
    return {str(name): list(words) for name, words in table.groupby("class")["word"]}


@dataclass(eq=False)
class _Word:
    form: str
    tag: str
    relation: str
    before: list["_Word"] = field(default_factory=list)
    after: list["_Word"] = field(default_factory=list)

    def flatten(self, head: "_Word | None" = None) -> list[tuple["_Word", "_Word | None"]]:
        left, right = (
            [pair for child in side for pair in child.flatten(self)]
            for side in (self.before, self.after)
        )
        return [*left, (self, head), *right]


class _Grammar:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(int(seed))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def word(self, word_class: str, tag: str, relation: str) -> _Word:
        return _Word(self.random.choice(lexicon()[word_class]), tag, relation)

    def noun_phrase(self, relation: str) -> _Word:
        if relation == "nsubj" and self.chance(0.3):
            return self.word("pronoun", "PRON", relation)
        noun = self.word(self.random.choice(["person", "thing"]), "NOUN", relation)
        determiner = self.word("determiner", "DET", "det")
        if determiner.form in ("his", "her", "their", "our"):
            determiner.tag, determiner.relation = "PRON", "nmod:poss"
        noun.before = [determiner]
        if self.chance(0.3):
            noun.before.append(self.word("adjective", "ADJ", "amod"))
        if determiner.form == "a" and (*noun.before[1:], noun)[0].form[0] in "aeiou":
            determiner.form = "an"
        if relation != "nmod" and self.chance(0.08):
            noun.after.append(self.prepositional("nmod"))
        return noun

    def prepositional(self, relation: str) -> _Word:
        noun = self.noun_phrase(relation)
        noun.before.insert(0, self.word("preposition", "ADP", "case"))
        return noun

    def clause(self, relation: str, embeds: bool) -> _Word:
        subject = self.noun_phrase("nsubj")
        kinds = ["transitive", "intransitive", "predicate", "clausal"]
        kind = self.random.choices(kinds, [5, 2, 2, 3 if embeds else 0])[0]
        head = self.word(kind, "ADJ" if kind == "predicate" else "VERB", relation)
        head.before = [subject]
        if kind == "predicate":
            copula = "were" if subject.form in ("they", "we", "you") else "was"
            head.before.append(_Word(copula, "AUX", "cop"))
        elif kind == "transitive":
            head.after.append(self.noun_phrase("obj"))
        elif kind == "clausal":
            head.after.append(self.clause("ccomp", embeds=False))
            if self.chance(0.4):
                head.after[0].before.insert(0, _Word("that", "SCONJ", "mark"))
        if kind != "clausal" and self.chance(0.15):
            head.after.append(self.prepositional("obl"))
        return head

    def adverbial_clause(self) -> _Word:
        clause = self.clause("advcl", embeds=False)
        clause.before.insert(0, self.word("subordinator", "SCONJ", "mark"))
        return clause

    def sentence(self) -> _Word:
        root = self.clause("root", embeds=True)
        if self.chance(0.35):
            fronted = self.adverbial_clause()
            fronted.after.append(_Word(",", "PUNCT", "punct"))
            root.before.insert(0, fronted)
        elif self.chance(0.2):
            root.before.insert(0, self.prepositional("obl"))
        elif self.chance(0.2):
            root.after.append(self.adverbial_clause())
        if self.chance(0.15):
            root.before.insert(0, self.word("adverb", "ADV", "advmod"))
        root.after.append(_Word(".", "PUNCT", "punct"))
        return root


def generate_conllu(sentences: int, seed: int = 0) -> str:
    """That many distinct sentences."""
    grammar = _Grammar(seed)
    blocks: dict[str, str] = {}
    while len(blocks) < sentences:
        pairs = grammar.sentence().flatten()
        number = {word: index for index, (word, _) in enumerate(pairs, 1)}
        tokens, text = [], ""
        for (word, head), following in zip(pairs, [*pairs[1:], None], strict=True):
            form = word.form if text else word.form.capitalize()
            glued = following is not None and following[0].tag == "PUNCT"
            text += form if glued else f"{form} "
            values = [number[word], form, None, word.tag, None, None, number[head] if head else 0]
            values += [word.relation, None, {"SpaceAfter": "No"} if glued else None]
            tokens.append(conllu.Token(zip(conllu.parser.DEFAULT_FIELDS, values, strict=True)))
        metadata = conllu.Metadata(sent_id=str(len(blocks) + 1), text=text.strip())
        blocks.setdefault(text, conllu.TokenList(tokens, metadata).serialize())
    return "".join(blocks.values())
