"""First words, a tokenizer's own opening, unknown words, identical text and joined tokens."""

import json
import math

import numpy as np
import pandas as pd
import plain
import pytest
import tiny
import torch
from gardenpath.circuits.attribution import attribute
from gardenpath.circuits.clamps import NO_CLAMPS, clamp
from gardenpath.circuits.interchange import State, interchange
from gardenpath.circuits.steering import predict, typed_item
from gardenpath.data.formulas import judge_predictions
from gardenpath.data.pairs import both_sides
from gardenpath.data.sentences import load_sentences
from gardenpath.data.stimuli import load_stimuli
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.models.prompts import describe_joins, encode
from gardenpath.models.scoring import score
from gardenpath.models.surprisal import sentence_surprisal, word_surprisal
from gardenpath.models.tokens import load_vocabulary
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import ByT5Tokenizer, PreTrainedTokenizerFast

WORDS = ["<unk>", "<s>", "</s>", "the", "dog", "dogs", "ran", "off", "is", "are"]


def token_bits(lm, ids):
    """Of every token but the first, from the model's own forward pass."""
    ids = torch.tensor([ids], device=lm.device)
    log_probs = lm.network(ids).logits[0, :-1].log_softmax(-1)
    return -log_probs.gather(1, ids[0, 1:, None])[:, 0].cpu().numpy() / math.log(2)


def ids_of(lm, text):
    return lm.vocabulary.tokenizer(text)["input_ids"]


def saved_with(folder, core, template="$A", size=None, **names):
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    specials = [(name, core.token_to_id(name)) for name in template.split() if name != "$A"]
    core.post_processor = processors.TemplateProcessing(single=template, special_tokens=specials)
    tiny.save_model(folder, vocab_size=size or core.get_vocab_size())
    PreTrainedTokenizerFast(tokenizer_object=core, **names).save_pretrained(folder)
    return str(folder)


def closed(folder, template="$A", words=WORDS, size=None, **names):
    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    return saved_with(folder, core, template, size, unk_token="<unk>", **names)


def blimp(folder, pairs, fields=("sentence_good", "sentence_bad")):
    lines = (json.dumps(dict(zip(fields, pair, strict=True))) for pair in pairs)
    (folder / "pairs.jsonl").write_text("\n".join(lines))
    return load_sentences(folder / "pairs.jsonl")


def suite(folder, formula, items, metric="sum"):
    """An item is its sentences in the conditions a and b, with bars between regions."""

    def condition(name, text):
        regions = [{"region_number": n, "content": t} for n, t in enumerate(text.split("|"), 1)]
        return {"condition_name": name, "regions": regions}

    listed = [
        {"item_number": n, "conditions": list(map(condition, "ab", texts))}
        for n, texts in enumerate(items, 1)
    ]
    content = {"meta": {"metric": metric}, "predictions": [formula], "items": listed}
    (folder / "suite.json").write_text(json.dumps(content))
    return load_sentences(folder / "suite.json")


def holds(lm, sentences):
    return list(judge_predictions(sentences, sentence_surprisal(lm, sentences)[0])["holds"])


@pytest.mark.parametrize(
    "fields", [("sentence_good", "sentence_bad"), ("good_sentence", "bad_sentence")]
)
def test_whole_sentences_are_compared_after_a_start_token(lm, tmp_path, fields):
    pairs = [("小狗在睡觉。", "小在狗觉睡了。"), ("A dog ran.", "Unbelievably dog ran.")]
    pairs += [pair[::-1] for pair in pairs]
    sentences = blimp(tmp_path, pairs, fields)
    totals = np.array([[token_bits(lm, [0, *ids_of(lm, s)]).sum() for s in pair] for pair in pairs])
    words, _ = sentence_surprisal(lm, sentences)
    found = words.groupby("sentence_index")["surprisal"].sum(skipna=False)
    assert list(found) == pytest.approx(totals.flatten(), rel=1e-4)
    assert holds(lm, sentences) == list(totals[:, 0] < totals[:, 1])
    with pytest.raises(InputError, match="first word, which has no surprisal"):
        judge_predictions(sentences, sentences.words(word_surprisal(lm, sentences.texts)))


@pytest.mark.parametrize(("first", "started"), [("So", False), ("", True)])
def test_only_what_includes_a_first_word_gets_a_start_token(lm, tmp_path, first, started):
    sentences = suite(tmp_path, "(2;%a%) < (2;%b%)", [("The|dog|ran", f"{first}|dog|ran")])
    _, regions = sentence_surprisal(lm, sentences)
    ids = ids_of(lm, "The dog ran")
    after_start, without = token_bits(lm, [0, *ids]), token_bits(lm, ids)
    later, dog = after_start[1:] if started else without, len(ids_of(lm, " dog"))
    expected = [after_start[0], later[:dog].sum(), later[dog:].sum()]
    assert list(regions["surprisal"][:3]) == pytest.approx(expected, rel=1e-4)
    assert list(regions["after_start_token"][:3]) == [True, started, started]


def test_a_region_inside_another_s_token_is_missing_and_not_zero(lm):
    row = {"item": 1, "condition": "a", "sentence": "See the dog", "regions": "See t|he|dog"}
    with pytest.warns(UserWarning, match="no token of their own"):
        _, regions = sentence_surprisal(lm, load_sentences(pd.DataFrame([row])))
    assert list(regions["surprisal"].isna()) == [False, True, False]


@pytest.mark.parametrize(
    ("template", "opening"), [("</s> $A", [2]), ("<s> $A </s>", [1]), ("</s> <s> $A", [2, 1])]
)
def test_a_text_opens_as_its_tokenizer_opens_it(tmp_path, template, opening):
    lm = load_model(closed(tmp_path, template, bos_token="<s>", eos_token="</s>"))
    expected = token_bits(lm, [*opening, 3, 4, 6, 7])[-4:]
    assert list(word_surprisal(lm, ["the dog ran off"])["surprisal"]) == pytest.approx(
        expected, rel=1e-4
    )
    assert lm.vocabulary.following("add", "leading").bos == tuple(opening)


def test_unknown_words_are_refused_by_name(tmp_path):
    lm = load_model(closed(tmp_path, size=len(WORDS) - 1))  # the model lacks the last word
    pair = {"item": 1, "prefix": "the dog", "good": "is", "bad": "ran", "counterfactual": "dogs"}
    for change, word in (({"bad": "sneeze"}, "sneeze"), ({"prefix": "the cat"}, "cat")):
        with pytest.raises(InputError, match=f"item 1: The model's vocabulary lacks '{word}'"):
            score(lm, load_stimuli(pd.DataFrame([pair | change])))
    with pytest.raises(InputError, match="'the cats are off': .* lacks 'cats', 'are'"):
        word_surprisal(lm, ["the dog ran", "the cats are off"])


def test_a_word_that_the_tokenizer_leaves_out_is_unknown_too(tmp_path):
    vocabulary = load_vocabulary(saved_with(tmp_path, Tokenizer(models.BPE({"a": 0, "b": 1}, []))))
    assert vocabulary.encode("ab xy ba").unknown == ("xy",)


@pytest.mark.parametrize("template", ["$A", "<end> $A"])
def test_a_start_token_beyond_the_embedding_is_none(tmp_path, template):
    lm = load_model(closed(tmp_path, template, [*WORDS, "<end>"], len(WORDS), bos_token="<end>"))
    _, regions = sentence_surprisal(lm, suite(tmp_path, "(2;%a%) > 0", [("the|dog", "the|dogs")]))
    assert list(regions["surprisal"].isna()) == [True, False, True, False]
    with pytest.raises(InputError, match="no start or end token"):
        holds(lm, blimp(tmp_path, [("the dog", "the dogs")]))


@pytest.mark.parametrize("kind", ["gpt2", "gpt_neox", "llama", "gemma2", "mistral"])
def test_a_model_saved_without_its_tokenizer_is_refused(tmp_path, kind):
    tiny.save_model(tmp_path, kind)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match="has no tokenizer.*save_pretrained"):
        load_vocabulary(str(tmp_path))


def test_a_slow_tokenizer_is_refused(tmp_path):
    tiny.save_model(tmp_path, "gpt2")
    (tmp_path / "tokenizer.json").unlink()
    ByT5Tokenizer().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="slow tokenizer, ByT5Tokenizer"):
        load_vocabulary(str(tmp_path))


@pytest.mark.parametrize("word_boundary", ["leading", "corrected"])
def test_identical_text_is_equal_whatever_its_batch(
    tiny_folder, tmp_path, monkeypatch, word_boundary
):
    lm = load_model(tiny_folder, word_boundary=word_boundary)
    exact = lm.predict  # a large model's rounding depends on the batch; a tiny one's hardly does
    monkeypatch.setattr(lm, "predict", lambda ids, *at: exact(ids, *at) * (1 + ids.numel() / 1e4))
    items = [
        (f"The|{noun} ran|off", f"The|{noun} ran|{'far ' * 90}away") for noun in ("dog", "cat")
    ]
    assert holds(lm, suite(tmp_path, "(2;%a%) = (2;%b%)", items)) == [True, True]
    assert holds(lm, suite(tmp_path, "(3;%a%) = (3;%b%)", items)) == [False, False]


def test_identical_sentences_neither_pass_nor_fail_a_comparison(lm, tmp_path):
    same, other = "The dog ran.", "The dog unbelievably ran off."
    assert holds(lm, blimp(tmp_path, [(same, other), (other, same)])) == [True, False]
    assert holds(lm, blimp(tmp_path, [(same, same)]))[0] is pd.NA
    assert holds(lm, suite(tmp_path, "(*;%a%) = (*;%b%)", [(same, same)])) == [True]


def test_under_mean_the_whole_is_the_sum_of_the_regions_means(tmp_path):
    sentences = suite(tmp_path, "(*;%a%) = 8 & (*;%b%) = 6", [("a b|c", "a|b")], "mean")
    words = {"sentence_index": [0, 0, 0, 1, 1], "surprisal": [2, 7, 5, 4, 4]}
    words = sentences.words(pd.DataFrame(words | {"n_tokens": [1, 2, 1, 1, 2]}))
    assert list(judge_predictions(sentences, words)["holds"]) == [True]


@pytest.fixture
def joined(lm):
    """To the tiny tokenizer " th" and "e" are one token, so only "good" changes these prefixes."""
    rows = {"prefix": ["The dog saw th", "A dog hid th"], "good": "e dog", "bad": " dog"}
    rows |= {"counterfactual": ["The dogs saw th", "The dog hid th"], "item": [1, 2]}
    items = load_stimuli(pd.DataFrame(rows))
    return items.assign(continuations=[("e dog", " dog")] * 2)


def whole_margin(lm, text, endings, start=()):
    good, bad = (token_bits(lm, [*start, *ids_of(lm, text + each)]).sum() for each in endings)
    return (bad - good) * math.log(2)


@given(st.text("the do.,", min_size=1, max_size=9).filter(str.strip), st.data())
def test_a_branch_spells_the_whole_text_wherever_it_is_cut(lm, text, data):
    endings = data.draw(
        st.lists(st.text("the do.,", min_size=1, max_size=4), min_size=2, max_size=2)
    )
    shared, rests = lm.vocabulary.branch(text, endings)
    for ending, rest in zip(endings, rests, strict=True):
        ids = [token for token in (*shared.ids, *rest) if token]  # 0 is the start token
        assert shared.ids and rest and ids == ids_of(lm, text + ending)


def test_a_continuation_that_joins_the_prefix_is_scored_from_the_last_shared_token(lm, joined):
    ids, shared = ids_of(lm, "The dog saw the dog"), len(ids_of(lm, "The dog saw"))
    first = score(lm, joined).iloc[0]
    assert -math.log2(first["p_gp"]) == pytest.approx(token_bits(lm, ids)[shared - 1 :].sum(), 1e-4)
    assert first["m"] == pytest.approx(whole_margin(lm, "The dog saw th", ("e dog", " dog")), 1e-4)
    assert "In 2 prefixes" in describe_joins(lm.vocabulary, joined)[0]
    assert describe_joins(lm.vocabulary, load_stimuli()) == []


def test_a_join_in_the_first_token_is_scored_after_a_start_token(lm, joined):
    item = joined[:1].assign(text="T", roles=[("last",)], continuations=[("he", " dog")])
    assert score(lm, item)["m"][0] == pytest.approx(
        whole_margin(lm, "T", ("he", " dog"), [0]), 1e-4
    )
    assert "start token" in describe_joins(lm.vocabulary, item)[0]


def test_the_causal_verbs_take_joined_continuations(lm, joined):
    saes, prompts = tiny.random_dictionaries(lm), encode(lm.vocabulary, joined)
    plan = pd.DataFrame({"site": "resid_0", "role": "changed", "feature": [3, 5], "value": 4.0})
    expected = [float(plain.margin(lm, p, plain.clamp_edits(saes, p, plan))) for p in prompts]
    assert list(clamp(lm, saes, joined, {"mine": plan})["m"]) == pytest.approx(expected, abs=1e-3)

    effects = attribute(lm, saes, joined[:1], steps=2).query("site == 'resid_1'")
    reference = plain.attribution(lm, saes["resid_1"], prompts[0], "resid_1", 2)
    expected = [reference[node] for node in zip(effects["role"], effects["feature"], strict=True)]
    assert len(effects) and list(effects["effect"]) == pytest.approx(expected, abs=1e-3)

    own, mirrored = score(lm, both_sides(joined))["m"].to_numpy().reshape(2, -1)
    copied = interchange(lm, saes, joined, {"state": State("embed", "changed")})
    assert list(copied["gap"]) == pytest.approx(own + mirrored, abs=1e-3)
    assert len(ids_of(lm, "A dog")) == len(ids_of(lm, "The dog"))  # so a copy swaps the prefixes
    assert copied["moved"][1] == pytest.approx(copied["gap"][1], abs=1e-3)


def test_a_typed_sentence_is_continued_from_its_end_though_a_continuation_joins_it(lm):
    saes, item = tiny.random_dictionaries(lm), typed_item(lm.vocabulary, "A dog saw th", ["a", "b"])
    apart = predict(lm, saes, item, NO_CLAMPS)
    joining = predict(lm, saes, item.assign(continuations=[("e", " b")]), NO_CLAMPS)
    assert joining.log_odds == pytest.approx(whole_margin(lm, "A dog saw th", ("e", " b")), 1e-4)
    assert [word for word, _ in joining.next_words] == [word for word, _ in apart.next_words]
