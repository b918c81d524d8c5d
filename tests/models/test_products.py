import pytest
import torch
from gardenpath.models.products import linear, rough_linear
from gardenpath.models.rough import RoughModel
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


def test_eight_bit_products_are_close():
    x, weight, bias = (
        torch.randn(shape, generator=torch.Generator().manual_seed(1))
        for shape in ((64, 96), (40, 96), (40,))
    )
    exact, rough = linear(x, weight, bias), rough_linear(weight)(x, bias)
    assert (rough - exact).norm() < 0.03 * exact.norm()
    torch.testing.assert_close(rough_linear(weight, once=True)(x, bias), rough)


def test_the_rough_model_is_close_and_leaves_the_model_exact(any_lm):
    exact, rough = any_lm.run(IDS), RoughModel(any_lm, IDS.flip(1))
    with rough.in_use(from_start=True):
        found = any_lm.run(IDS)
    assert (found - exact).norm() < 0.15 * exact.norm()
    assert found[:, 0] == pytest.approx(exact[:, 0], abs=1e-3)
    wanted, got = (logits.log_softmax(-1) for logits in (any_lm.logits(exact), rough.logits(exact)))
    assert (wanted.exp() * (wanted - got)).sum(-1).mean() < 0.01
    assert torch.equal(any_lm.run(IDS), exact)
