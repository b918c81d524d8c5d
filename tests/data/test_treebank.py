from collections import Counter

import pandas as pd
import pytest
from gardenpath.data.grammar import generate_conllu
from gardenpath.data.stimuli import load_stimuli, verbs
from gardenpath.data.treebank import load_treebank, parse_conllu, word_classes
from gardenpath.messages import InputError
from gardenpath.probes.probe import oracle


def conllu(*rows):
    lines = (
        "\t".join([n, form, "_", tag, "_", "_", head, relation, "_", "_"])
        for n, form, tag, head, relation in map(str.split, rows)
    )
    return "\n".join(lines) + "\n\n"


def test_the_grammar_is_seeded_and_writes_projective_trees():
    text, notes = generate_conllu(300), Counter()
    assert text == generate_conllu(300) != generate_conllu(300, seed=1)
    sentences = parse_conllu(text, "grammar", notes)
    assert len(sentences) == 300 and not notes
    assert all(
        oracle(sentence.heads) and f"# text = {sentence.text}\n" in text for sentence in sentences
    )


def test_neither_word_nor_place_gives_a_role_away():
    sentences = load_treebank().train
    places = [n for sentence in sentences for n in range(len(sentence.forms))]
    words = word_classes(sentences).assign(place=places)
    assert not set(words["form"]) & set(verbs(load_stimuli()))
    nouns = words[words["subjects"] | words["objects"]]
    assert nouns.groupby("form")["subjects"].mean().between(0.3, 0.85).all()
    # No object can come before the fourth word; the stimuli's nouns all come later.
    assert (
        nouns.query("4 <= place <= 9").groupby("place")["subjects"].mean().between(0.15, 0.85).all()
    )


def test_multiword_tokens_empty_nodes_and_broken_trees_are_counted():
    good = conllu(
        "1 I PRON 4 nsubj",
        "2-3 don't _ _ _",
        "2 do AUX 4 aux",
        "3 n't PART 4 advmod",
        "4 go VERB 0 root",
        "4.1 go VERB _ _",
    )
    cycle = conllu("1 a X 2 dep", "2 b X 1 dep", "3 c X 0 root")
    notes = Counter()
    (sentence,) = parse_conllu(good + cycle, "test", notes)
    assert (sentence.text, sentence.starts, sentence.heads) == (
        "I don't go",
        (0, 2, 4, 8),
        (4, 4, 4, 0),
    )
    assert list(notes.values()) == [1, 1, 1]
    with pytest.raises(InputError, match="not CoNLL-U"):
        parse_conllu("Just some text.\n", "test", notes)


def test_word_classes():
    text = conllu(
        "1 If SCONJ 3 mark", "2 cats NOUN 3 nsubj", "3 eat VERB 7 advcl", "4 fish NOUN 3 obj", "5 , PUNCT 3 punct",
        "6 we PRON 7 nsubj", "7 say VERB 0 root", "8 dogs NOUN 9 nsubj", "9 bark VERB 7 ccomp",
    )  # fmt: skip
    words = word_classes(parse_conllu(text, "test", Counter())).set_index("form")
    members = pd.Series({name: " ".join(words.index[words[name]]) for name in words})
    assert list(
        members[
            [
                "subjects",
                "objects",
                "clause-final nouns",
                "clause-taking verbs",
                "fronted-clause words",
            ]
        ]
    ) == ["cats dogs", "fish", "fish", "say", "cats eat fish"]
