"""The model reads what the user wrote, and the verbs refuse what they cannot read."""

import copy
import math
from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest
import tiny
import torch
from gardenpath.circuits.steering import typed_item
from gardenpath.data.cautions import InputWarning
from gardenpath.data.questions import load_questions
from gardenpath.data.sentences import by_region, load_sentences
from gardenpath.data.treebank import parse_conllu
from gardenpath.messages import InputError
from gardenpath.models.asking import as_prompts, ask
from gardenpath.models.loading import load_model
from gardenpath.models.scoring import score
from gardenpath.models.streaming import word_states
from gardenpath.models.surprisal import word_surprisal
from hypothesis import given
from hypothesis import strategies as st


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A model with a start token, which can score every word."""
    return load_model(tiny.save_model(tmp_path_factory.mktemp("llama"), "llama"))


def token_bits(lm, text):
    ids = torch.tensor([lm.vocabulary.tokenizer(text)["input_ids"]], device=lm.device)
    log_probs = lm.network(ids).logits[0, :-1].log_softmax(-1)
    return (-log_probs.gather(1, ids[0, 1:, None])[:, 0] / math.log(2)).tolist()


def regions_of(lm, **columns):
    sentences = load_sentences(pd.DataFrame([{"item": 1, "condition": "a"} | columns]))
    return by_region(sentences.words(word_surprisal(lm, sentences.texts)))


WORDS = ["the", "deer", "hunted,", "didn't", '"ran."', "($5)", "犬が走った。", "é😀", ";"]


@pytest.mark.filterwarnings("ignore:These words have no token")
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), st.data(), st.booleans())
def test_total_surprisal_is_the_same_however_a_sentence_is_divided(started, words, data, bars):
    text = " ".join(words)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=6)))
    parts = [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    columns = {f"region_{n}": part for n, part in enumerate(parts, 1)}
    regions = regions_of(
        started, sentence=text, **{"regions": "|".join(parts)} if bars else columns
    )
    assert regions["surprisal"].sum() == pytest.approx(sum(token_bits(started, text)), rel=1e-4)
    assert list(regions["region_text"]) == [part.strip() for part in parts if part.strip()]


def test_a_comma_in_a_region_of_its_own_gets_its_own_token(started):
    regions = regions_of(started, sentence="He hunted|,|the deer")
    bits = token_bits(started, "He hunted, the deer")
    comma = len(token_bits(started, "He hunted"))
    expected = [sum(bits[:comma]), bits[comma], sum(bits[comma + 1 :])]
    assert list(regions["surprisal"]) == pytest.approx(expected, rel=1e-4)


def test_a_region_inside_a_token_is_named(started):
    with pytest.warns(InputWarning, match="(?s)no token of their own.*'he'"):
        regions = regions_of(started, sentence="See the", regions="See t|he")
    assert regions["surprisal"][1] == 0


def test_a_typed_continuation_keeps_its_space(lm):
    item = typed_item(lm.vocabulary, "It cost", ["$5", ","])
    assert item["continuations"][0] == (" $5", ",")


def test_the_verbs_warn_of_typed_tokens(lm, items):
    assert lm.vocabulary.special_tokens == ["<s>"]
    with pytest.warns(InputWarning, match="sentence 1: <s>"):
        word_surprisal(lm, ["The dog", "<s>The dog"])
    with pytest.warns(InputWarning, match="NPZ item 1: <s>"):
        score(lm, items.assign(text="<s>" + items["text"]))


def test_a_fused_word_is_read_as_written_and_its_parts_share_its_state(lm):
    rows = [("1", "Geh", 0), ("2-3", "zum", "_"), ("2", "zu", 4), ("3", "dem", 4), ("4", "Zoo", 1)]
    text = "".join(f"{n}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t_\n" for n, form, head in rows)
    (sentence,) = parse_conllu(text, "test", Counter())
    assert (sentence.text, sentence.forms) == ("Geh zum Zoo", ("Geh", "zu", "dem", "Zoo"))
    states = dict(word_states(lm, [sentence], ["resid_1"]))["resid_1"]
    for state, seen in zip(states, ["Geh", "Geh zum", "Geh zum", "Geh zum Zoo"], strict=True):
        ids = torch.tensor([lm.vocabulary.encode(seen).ids], device=lm.device)
        expected = lm.record(ids, ["resid_1"])["resid_1"][0, -1].cpu()
        torch.testing.assert_close(state, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("ending", "written", "answer"),
    [
        ("<|assistant|>", "<|assistant|>", "Yes"),
        ("[/INST]", "[/INST]", "Yes"),
        ("Answer:", "Answer:", " Yes"),
        ("{{ '<no>' if enable_thinking is false else '<think>' }}", "<no>", "Yes"),
    ],
)
def test_chat_prompts_end_where_the_answer_begins(lm, ending, written, answer):
    tokenizer = copy.deepcopy(lm.vocabulary.tokenizer)
    tokenizer.chat_template = "{{ messages[0].content }} " + ending
    vocabulary = replace(lm.vocabulary, tokenizer=tokenizer)
    prompt = as_prompts(vocabulary, load_questions("builtin")[:1], chat=True).iloc[0]
    assert prompt["text"].endswith(f"? {written}")
    assert prompt["continuations"][0] == answer


@pytest.mark.parametrize("chat", [False, True])
def test_ask_equals_the_models_own_probabilities(lm, chat):
    questions = load_questions("builtin")[:6].set_axis([0, 1, 2] * 2)  # as pd.concat leaves it
    answers = ask(lm, questions, chat)
    for asked, answer in zip(questions.itertuples(), answers.itertuples(), strict=True):
        text = f"{asked.sentence} {asked.question}"
        text = f"<s>user\n{text}<s>assistant\n" if chat else text
        options = ("Yes", "No") if chat else (" Yes", " No")
        before = len(token_bits(lm, text))
        yes, no = (2 ** -sum(token_bits(lm, text + option)[before:]) for option in options)
        assert (answer.p_yes, answer.p_no) == pytest.approx((yes, no), rel=1e-3, abs=0)
        assert answer.correct == ((yes > no) == (asked.gold == "Yes"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda items: items.assign(text=["", *items["text"][1:]]), "item 1: The prefix is empty"),
        (lambda items: items.assign(text=None), "The prefix is empty"),
        (lambda items: items.assign(text="The dog"), "one role for each of its 2 words"),
        (lambda items: items.assign(text=items["text"] + " too"), "one role for each"),
        (lambda items: items.assign(continuations=", was"), "continuations should be texts"),
        (lambda items: items.assign(continuations=[(",", ".")] * 4 + [tuple(",.;!")]), "has 4"),
        (lambda items: items.drop(columns="roles"), "lack the columns roles"),
        (lambda items: items.drop(columns="cluster"), "lack the columns cluster"),
        (lambda items: items[:0], "no rows"),
        (lambda items: "The dog", "should be a DataFrame, not a str"),
    ],
)
def test_score_checks_its_items(lm, items, change, message):
    with pytest.raises(InputError, match=message):
        score(lm, change(items))


def test_word_surprisal_checks_its_sentences(lm):
    for bad in ("The dog ran.", pd.DataFrame({"sentence": ["The dog ran."]})):
        with pytest.raises(InputError, match="takes a list of sentences"):
            word_surprisal(lm, bad)
    for bad in (" ", None):
        with pytest.raises(InputError, match="Sentence 1 is"):
            word_surprisal(lm, ["The dog ran.", bad])
    assert word_surprisal(lm, []).empty  # stimuli without full sentences
    assert list(word_surprisal(lm, pd.Series(["A dog"], [7]))["word"]) == ["A", "dog"]


def test_ask_checks_its_questions(lm):
    questions = load_questions("builtin")[:2]
    for bad, message in (
        (questions.drop(columns="gold"), "lack the columns gold"),
        (questions[:0], "no rows"),
        (questions.assign(gold="yes"), "gold answer is 'yes'"),
        (questions.assign(item="1"), "more than one item '1'"),
        (questions.assign(question=None), "should both be text"),
    ):
        with pytest.raises(InputError, match=message):
            ask(lm, bad)
