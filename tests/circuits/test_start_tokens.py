import pytest
import tiny
import torch
from gardenpath.circuits.attribution import attribute, find_circuit
from gardenpath.circuits.contexts import Contexts
from gardenpath.circuits.faithfulness import Ablation, ablate, faithfulness
from gardenpath.data.folds import Fold
from gardenpath.models.loading import load_model
from gardenpath.models.scoring import score
from gardenpath.saes.corpus import ROW_TOKENS
from gardenpath.saes.dictionary import Dictionary


@pytest.fixture(scope="module")
def gemma(tmp_path_factory):
    return load_model(tiny.save_model(tmp_path_factory.mktemp("gemma"), "gemma2"))


def test_contexts_skip_start_tokens_wherever_they_fall(lm):
    rows = torch.arange(1, 2 * ROW_TOKENS + 1).view(2, -1)
    rows[1, 7] = lm.vocabulary.tokenizer.eos_token_id
    always = Dictionary(torch.zeros(1, 16), torch.ones(1), torch.ones(1, 16), torch.zeros(16))
    fired = Contexts(lm, tiny.dictionaries_of(lm, {"mlp_1": always}, "always"), rows).of("mlp_1", 0)
    everywhere = {(row, token) for row in (0, 1) for token in range(ROW_TOKENS)}
    skipped = everywhere - set(zip(fired["row"], fired["token"], strict=True))
    assert skipped == {(0, 0), (1, 0), (1, 7)}


@pytest.mark.parametrize("mean", [False, True])
def test_a_start_token_is_never_ablated(gemma, items, mean):
    saes, item = tiny.random_dictionaries(gemma), items[:1]
    nodes = find_circuit(attribute(gemma, saes, item, 1), item, 0)
    at_start = nodes[nodes["role"] == "bos"]
    assert len(at_start)
    removed = ablate(gemma, saes, item, [Ablation(at_start, False)], items[1:] if mean else None)
    assert removed["m"][0] == pytest.approx(score(gemma, item)["m"][0], abs=1e-4)


def test_its_nodes_take_no_place_in_a_tested_circuit(gemma, items):
    saes, item = tiny.random_dictionaries(gemma), items[:1]
    effects, fold = attribute(gemma, saes, item, 1), Fold("NPZ", "A", item, item)
    tables = [
        faithfulness(gemma, saes, own, fold, 0.01, [10**6])
        for own in (effects, effects[effects["role"] != "bos"])
    ]
    assert tables[0].equals(tables[1])
