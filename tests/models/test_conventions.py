"""Revisions, start tokens and word boundaries."""

import math

import numpy as np
import pandas as pd
import pytest
import standins
import tiny
import torch
from gardenpath.circuits.clamps import NO_CLAMPS, clamp
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.models.prompts import Batch, encode
from gardenpath.models.scoring import margin, score
from gardenpath.models.surprisal import word_surprisal
from gardenpath.models.tokens import Vocabulary
from gardenpath.saes.loading import load_dictionaries
from huggingface_hub import constants
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

PIECES = ["<s>", "▁a", "▁b", "a"]  # so the words are a, b, aa, ba, aaa, baa, …


def following(lm, start_token="default", word_boundary="leading"):
    return load_model(lm.origin[0], start_token=start_token, word_boundary=word_boundary)


def next_probs(lm, ids):
    return lm.network(torch.tensor([ids], device=lm.device)).logits[0].softmax(-1).cpu()


def small_tokenizer(first_space):
    core = Tokenizer(models.Unigram([(piece, -1.0) for piece in PIECES], unk_id=0))
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=first_space)
    core.decoder = decoders.Metaspace(prepend_scheme=first_space)
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="<s>")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tiny.save_model(tmp_path_factory.mktemp("small"), vocab_size=4, initializer_range=0.1)
    small_tokenizer("never").save_pretrained(folder)
    return load_model(folder, start_token="add", word_boundary="corrected")


def test_a_revision_has_its_own_weights_and_cache_key(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    name = "pythia-70m-deduped"
    tiny.save_model(standins.snapshot(tmp_path, f"EleutherAI/{name}"))
    early = standins.snapshot(tmp_path, f"EleutherAI/{name}", branch="step8", commit="8" * 40)
    folder = tiny.save_model(early, seed=8)
    main, step8 = load_model(name), load_model(name, revision="step8")
    assert [main.revision, step8.revision] == [standins.COMMIT, "8" * 40] and main.key != step8.key
    torch.testing.assert_close(step8.network.state_dict(), load_model(folder).network.state_dict())
    with pytest.raises(InputError, match="not its revision step8"):
        load_dictionaries(step8, "published")


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ({"revision": "step8"}, "is a folder"),
        ({"start_token": "yes"}, "default, add, add_with_space"),
        ({"word_boundary": "trailing"}, "leading, corrected"),
    ],
)
def test_a_convention_that_cannot_apply_is_refused(tiny_folder, argument, message):
    with pytest.raises(InputError, match=message):
        load_model(tiny_folder, **argument)


@pytest.mark.parametrize(("start_token", "space"), [("add", ""), ("add_with_space", " ")])
def test_a_start_token_gives_the_first_word_a_surprisal(lm, start_token, space):
    tokenizer = lm.vocabulary.tokenizer
    ids = [0, *tokenizer(space + "The unbelievable dog")["input_ids"]]
    bits = -next_probs(lm, ids)[range(len(ids) - 1), ids[1:]].log2().numpy()
    first = len(tokenizer(space + "The")["input_ids"])
    found = word_surprisal(following(lm, start_token), ["The unbelievable dog"])["surprisal"]
    assert [found[0], found.sum()] == pytest.approx([bits[:first].sum(), bits.sum()], abs=1e-3)


def test_the_key_changes_only_with_the_tokens(lm):
    assert set(lm.key) == {"identity", "dtype", "device"}
    assert following(lm, word_boundary="corrected").key == lm.key
    assert lm.key != following(lm, "add").key != following(lm, "add_with_space").key
    assert Vocabulary.of(tiny.tokenizer(True), 9).following("add", "leading").key == {}


def test_a_tokenizer_that_adds_the_first_space_gets_no_second():
    vocabulary = Vocabulary.of(small_tokenizer("always"), 9).following("add_with_space", "leading")
    assert vocabulary.encode("a b").ids == (0, 1, 2) and not vocabulary.first_space
    assert vocabulary.boundaries == {0, 1, 2}


@pytest.mark.parametrize(
    ("start_token", "before", "firsts"),
    [("add", "aa b ", "ab"), ("add_with_space", "", "ab"), ("add", "", "a")],
)
def test_corrected_word_probabilities_sum_to_one(small, start_token, before, firsts):
    """Over every word that can come next, and the end of the text."""
    lm = following(small, start_token, "corrected")
    sentences = [before + first + "a" * more for first in firsts for more in range(16)]
    p = next_probs(lm, lm.vocabulary.encode(before.strip()).ids if before else [0])[-1]
    end = float(p[0] / (p[:3].sum() if firsts == "ab" else p[0] + p[3]))

    def total(model):
        last = word_surprisal(model, sentences).groupby("sentence_index")["surprisal"].last()
        return (2**-last).sum() + end

    assert total(lm) == pytest.approx(1, abs=1e-4)
    assert total(following(small, start_token)) != pytest.approx(1, abs=0.01)


def test_corrected_scores_worked_by_hand(small):
    """After "a", the continuation " ba" is a new word, but "a" adds to the last one."""
    items = pd.DataFrame({"item": [1, 2], "continuations": [(" ba", " a"), (" ba", "a")]})
    items = items.assign(condition="c", cluster=0, text="a", roles=[("noun",)] * 2)

    def ending_with(*tokens):
        p = next_probs(small, [0, 3, *tokens])
        return math.prod(float(p[1 + n, t]) for n, t in enumerate(tokens)) * float(p[-1, :3].sum())

    ba, a, aa, ended = ending_with(2, 3), ending_with(1), ending_with(3), ending_with()
    found = score(small, items)[["p_gp", "p_non_gp"]].to_numpy()
    assert found == pytest.approx(np.array([[ba / ended, a / ended], [ba, aa]]), rel=1e-4)
    assert word_surprisal(small, ["a ba"])["surprisal"][1] == pytest.approx(-math.log2(ba / ended))


def test_clamps_and_margins_follow_the_convention_despite_the_cache(lm, items):
    saes, found = tiny.random_dictionaries(lm), []
    for model in (lm, following(lm, "add"), following(lm, "add", "corrected")):
        m = list(score(model, items)["m"])
        batch = Batch(encode(model.vocabulary, items), lm.device)
        assert margin(model, batch, model.run(batch.ids))[0].tolist() == pytest.approx(m, abs=1e-4)
        assert list(clamp(model, saes, items, {"none": NO_CLAMPS})["m"]) == pytest.approx(
            m, abs=1e-4
        )
        found.append(round(m[0], 3))
    assert len(set(found)) == 3
