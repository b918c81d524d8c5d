import torch
from gardenpath.models.products import top_k
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

IDS = torch.randint(700, (16, 12), generator=torch.Generator().manual_seed(0))


def test_the_sped_up_model_equals_transformers_own(any_lm):
    config = any_lm.network.config
    stock = AutoModelForCausalLM.from_pretrained(config.name_or_path, attn_implementation="eager")
    results = []
    for network in (any_lm.network, stock):
        x = network.get_input_embeddings()(IDS).detach().requires_grad_()
        logits = network(inputs_embeds=x).logits
        results.append((logits, *torch.autograd.grad(logits[..., 3].sum(), x)))
    torch.testing.assert_close(*results, atol=2e-3, rtol=1e-3)


@given(st.sampled_from([64, 250, 4_096]), st.integers(1, 8), st.booleans(), st.integers(0, 99))
def test_the_folded_search_finds_torchs_top_k(features, k, tied, seed):
    scores = torch.randn(5, features, generator=torch.Generator().manual_seed(seed))
    if tied:
        scores = scores.round()
    values, indices = top_k(scores, k)
    assert torch.equal(values.sort(descending=True).values, scores.topk(k).values)
    assert torch.equal(values, scores.gather(1, indices))
    assert all(len(set(row)) == k for row in indices.tolist())


def test_the_folded_search_does_not_hide_a_nan():
    scores = torch.zeros(2, 2_048)
    scores[1, 777] = torch.nan
    assert top_k(scores, 8)[0].isnan().any(1).tolist() == [False, True]
