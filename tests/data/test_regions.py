import pickle

import pandas as pd
import pytest
from gardenpath.data.regions import words_of
from gardenpath.data.sentences import load_sentences
from gardenpath.data.stimuli import spaced
from gardenpath.messages import InputError


def loaded(**columns):
    return load_sentences(pd.DataFrame([{"item": 1, "condition": "a"} | columns]))


MARKED = [
    ("The dog|ran|off", "The dog ran off"),
    ("While he hunted|,|the deer|ran|.", "While he hunted, the deer ran."),
    ("She did|n't|see|John|'s|dog", "She didn't see John's dog"),
    ("It was|John'|s|dog", "It was John's dog"),
    ("the dogs|'|bowl|fell", "the dogs' bowl fell"),
    ("the dogs'|bowl", "the dogs' bowl"),
    ('He said|"|stop|"|and|"go"|.', 'He said "stop" and "go".'),
    ('He said,|"Stop!|"|twice', 'He said, "Stop!" twice'),
    ("He said|'|don't|'|again", "He said 'don't' again"),
    ("It cost|$|5|(|or|3.|50|)|,|10|%|more", "It cost $5 (or 3.50), 10% more"),
    ("a well|-|known|dog", "a well-known dog"),
    ("It fell to|-5|today", "It fell to -5 today"),
    ("Il voit|l'|homme", "Il voit l'homme"),
    ("Er sagte|„|nein|“|dazu", "Er sagte „nein“ dazu"),
    ("犬が|走った|。|Tom|も", "犬が走った。Tomも"),
    ("หมา|วิ่ง", "หมาวิ่ง"),
    ("개가|달렸다", "개가 달렸다"),
    ("कुत्ता|भागा|।", "कुत्ता भागा।"),
    ("The dog||ran", "The dog ran"),
]


@pytest.mark.filterwarnings("ignore:(?s).*curly")
@pytest.mark.parametrize(("marked", "text"), MARKED)
def test_every_way_of_marking_regions_gives_the_same_text(marked, text):
    columns = {f"Region{n}": part for n, part in enumerate(marked.split("|"), 1)}
    bars = loaded(sentence=marked)
    assert bars.texts == [text]
    for other in (
        loaded(**columns),
        loaded(sentence=text, regions=marked),
        loaded(sentence=text, **columns),
    ):
        assert (other.texts, other.regions) == (bars.texts, bars.regions)


@pytest.mark.parametrize(
    ("marked", "text"),
    [
        ("hunted | , | the deer", "hunted, the deer"),
        ("hunted|, |the deer", "hunted, the deer"),
        ("Bonjour |!", "Bonjour !"),
        ("The dog | — | a pug | ran", "The dog — a pug ran"),
        ("| The dog | | ran |", "The dog ran"),
    ],
)
def test_a_space_on_one_side_of_a_bar_is_kept_and_padding_is_not(marked, text):
    assert loaded(sentence=marked).texts == [text]


def test_a_plain_sentence_decides_the_spacing():
    sentences = loaded(sentence="They unlock it , now", regions="They un|lock it|,|now")
    (text,) = pickle.loads(pickle.dumps(sentences)).texts
    assert text == "They unlock it , now"
    assert words_of(text) == ["They", "un", "lock", "it", ",", "now"]
    assert sentences.regions == [["1", "1", "2", "2", "3", "4"]]
    with pytest.raises(InputError, match="row 0, regions: put together"):
        loaded(sentence="They unlock it", regions="They|lock it")


def test_the_bars_of_a_typed_token_are_not_regions():
    with pytest.warns(UserWarning, match="special token"):
        sentences = loaded(sentence="<|endoftext|>The dog|ran")
    assert sentences.texts == ["<|endoftext|>The dog ran"]
    assert sentences.regions == [["1", "1", "2"]]


def test_a_continuation_gets_a_space_if_it_starts_a_word():
    for word in ("was", "$5", '"yes"', '"', "'yes'", "(again)", "[1]", "“yes”", "#1", "-5", "& co"):
        assert spaced(word, "He paid the man") == f" {word}"
    for attached in (",", ".", "'s", "’s", "n't", ")", "%", "-like", "…", "が", " as typed"):
        assert spaced(attached, "He paid the man") == attached
    assert spaced('"', 'He said "pay the man') == '"'


def test_our_columns_never_share_a_name_with_the_users():
    sentences = loaded(sentence="Dogs", word="mine", word_model="mine too")
    table = sentences.with_own_columns(pd.DataFrame({"sentence_index": [0], "word": ["Dogs"]}))
    assert table.iloc[0, 3:].to_dict() == {
        "word": "mine",
        "word_model": "mine too",
        "word_model_model": "Dogs",
    }
