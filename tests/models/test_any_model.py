"""Models with no row of sites are scored through their own forward pass."""

import math

import plain
import pytest
import tiny
import torch
from gardenpath.data.questions import load_questions
from gardenpath.messages import InputError
from gardenpath.models.asking import ask
from gardenpath.models.loading import load_model
from gardenpath.models.prompts import encode
from gardenpath.models.scoring import score
from gardenpath.models.surprisal import word_surprisal
from gardenpath.saes.loading import load_dictionaries
from transformers import AutoConfig, AutoModelForCausalLM


@pytest.fixture(scope="module", params=tiny.WITHOUT_SITES)
def other(request, tmp_path_factory):
    kind = request.param
    return load_model(
        tiny.save_model(tmp_path_factory.mktemp(kind), kind, **tiny.WITHOUT_SITES[kind])
    )


def test_scores_are_the_models_own(other, items):
    prompts = encode(other.vocabulary, items)
    expected = [float(plain.margin(other, prompt)) for prompt in prompts]
    assert list(score(other, items)["m"]) == pytest.approx(expected, abs=1e-4)
    assert ask(other, load_questions("builtin")[:2])["p_yes"].between(1e-9, 1).all()


def test_surprisal_is_the_models_own(other):
    ids = torch.tensor([other.vocabulary.encode("A dog ran home.").ids], device=other.device)
    log_probs = other.network(ids).logits[0, :-1].log_softmax(-1)
    expected = -float(log_probs.gather(1, ids[0, 1:, None]).sum()) / math.log(2)
    assert word_surprisal(other, ["A dog ran home."])["surprisal"].sum() == pytest.approx(expected)


def test_sites_are_refused_once_they_are_needed(other):
    for needs_sites in (load_dictionaries, lambda lm: lm.run(torch.tensor([[1]]))):
        with pytest.raises(InputError, match="can be scored, but.*architectures.py"):
            needs_sites(other)


def test_a_model_that_reads_ahead_is_refused(tmp_path):
    with pytest.raises(InputError, match="sees later words"):
        load_model(tiny.save_model(tmp_path, "bert", **tiny.GROUPED))


def test_a_gemma_3_that_reads_images_gives_its_text_part(tmp_path):
    text = AutoConfig.from_pretrained(tiny.save_model(tmp_path, "gemma3_text"))
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = AutoConfig.for_model(
        "gemma3", text_config=text, vision_config=vision | {"num_hidden_layers": 1}
    )
    whole = AutoModelForCausalLM.from_config(config).eval()
    whole.save_pretrained(tmp_path)
    lm, ids = load_model(str(tmp_path), "cpu"), torch.tensor([[5, 6, 7]])
    torch.testing.assert_close(lm.logits(lm.run(ids)), whole(ids).logits, atol=1e-4, rtol=1e-4)
