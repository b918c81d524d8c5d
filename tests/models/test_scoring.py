import math

import plain
import pytest
import tiny
import torch
from gardenpath.data.questions import load_questions
from gardenpath.data.treebank import load_treebank
from gardenpath.messages import InputError
from gardenpath.models.asking import as_prompts
from gardenpath.models.prompts import encode
from gardenpath.models.scoring import score
from gardenpath.models.streaming import stream, word_states
from gardenpath.models.surprisal import word_surprisal
from gardenpath.models.tokens import Vocabulary
from hypothesis import given
from hypothesis import strategies as st


def test_batches_equal_the_models_own_logits_one_sentence_at_a_time(any_lm, items):
    scores = score(any_lm, items)
    for prompt, row in zip(encode(any_lm.vocabulary, items), scores.itertuples(), strict=True):
        expected = [
            float(plain.log_prob(any_lm, prompt, tokens)) for tokens in prompt.continuations
        ]
        assert [math.log(row.p_gp), math.log(row.p_non_gp)] == pytest.approx(expected, abs=1e-4)


def test_there_is_one_start_token_or_none(any_lm):
    wanted = any_lm.network.config.model_type in ("llama", "gemma2")
    assert any_lm.vocabulary.encode("<s> The dog").ids.count(0) == wanted


def test_streaming_equals_one_pass(any_lm):
    ids = torch.randint(700, (3, 7), generator=torch.Generator().manual_seed(0))
    for sites in (list(any_lm.sites), ["attn_0", "mlp_2"]):
        whole = any_lm.record(ids.to(any_lm.device), sites)
        streamed = {
            site: torch.cat(list(iter(spill)))
            for site, spill in stream(any_lm, ids.split(2), sites)
        }
        torch.testing.assert_close(streamed, whole, atol=1e-4, rtol=1e-4, check_device=False)


def test_a_stretch_of_layers_with_no_site_shows_its_progress(lm, monkeypatch):
    bars = []
    monkeypatch.setattr(
        "gardenpath.models.streaming.progress", lambda steps, what: bars.append(what) or steps
    )
    list(stream(lm, [torch.ones(1, 3, dtype=torch.long)], ["embed", "resid_1", "resid_2"]))
    assert bars == ["Running layers 0 to 1"]


@given(st.lists(st.text("ab'é😀7,", min_size=1, max_size=6), min_size=1, max_size=6), st.booleans())
def test_each_words_tokens_spell_that_word(words, bos):
    vocabulary = Vocabulary.of(tiny.tokenizer(bos), 256)
    tokens = vocabulary.encode(" ".join(words))
    for number, word in enumerate(words):
        own = [
            token for token, owner in zip(tokens.ids, tokens.words, strict=True) if owner == number
        ]
        assert vocabulary.tokenizer.decode(own) == " " * (number > 0) + word


def test_surprisal_sums_to_the_models_loss_and_never_invents_a_first_word(any_lm):
    sentences = ["The unbelievable dog ran.", "A cat sat"]
    words = word_surprisal(any_lm, sentences).query("sentence_index == 0")
    if any_lm.vocabulary.bos:
        ids = torch.tensor([any_lm.vocabulary.encode(sentences[0]).ids], device=any_lm.device)
        bits = float(any_lm.network(ids, labels=ids).loss) * (ids.shape[1] - 1) / math.log(2)
        assert words["surprisal"].sum() == pytest.approx(bits, rel=1e-4)
    else:
        assert list(words["surprisal"].isna()) == [True, False, False, False]


def test_a_words_state_is_its_last_token(lm):
    sentences = load_treebank(sentences=30).train[:3]
    states = dict(word_states(lm, sentences, ["resid_1"]))["resid_1"]
    last = sentences[-1]
    ids = lm.vocabulary.encode(last.text[: last.starts[2] + len(last.forms[2])]).ids
    expected = lm.record(torch.tensor([ids], device=lm.device), ["resid_1"])["resid_1"][0, -1]
    torch.testing.assert_close(states[2 - len(last.forms)], expected.cpu(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("chat", [False, True])
def test_questions_keep_their_prefixs_roles(lm, chat):
    (prompt,) = encode(
        lm.vocabulary, as_prompts(lm.vocabulary, load_questions("builtin")[:1], chat)
    )
    verb = [token for token, role in zip(prompt.ids, prompt.roles, strict=True) if role == "verb"]
    assert lm.vocabulary.tokenizer.decode(verb) == " hunted"
    assert lm.vocabulary.tokenizer.decode(prompt.continuations[0]) == ("Yes" if chat else " Yes")


def test_text_beyond_the_context_is_refused(lm):
    with pytest.raises(InputError, match="at most 256"):
        word_surprisal(lm, ["dog " * 300])
