import pytest
import tiny
import torch
from gardenpath.models import products as search
from gardenpath.models.products import seven_bits, uses_eight_bits
from gardenpath.saes.steps import FusedStep, PlainStep
from hypothesis import given
from hypothesis import strategies as st


def random(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@given(st.sampled_from([64, 250, 1_001]), st.integers(1, 8), st.booleans(), st.integers(0, 99))
def test_the_compiled_search_finds_torchs_top_k(features, k, tied, seed):
    scores = random(5, features, seed=seed)
    if tied:
        scores = scores.round()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_FEW_SCORES", 0)
        values, indices = search.top_k(scores, k)
    assert torch.equal(values.sort(descending=True).values, scores.topk(k).values)
    assert torch.equal(values, scores.gather(1, indices))
    assert all(len(set(row)) == k for row in indices.tolist())


def test_the_compiled_search_does_not_hide_a_row_of_nans():
    scores = random(128, 2_048)
    scores[3] = torch.nan
    values, indices = search.top_k(scores, 8)
    assert values[3].isnan().all() and indices.min() >= 0 and indices.max() < 2_048


def test_fused_steps_equal_plain_ones(monkeypatch):
    monkeypatch.setenv("GARDENPATH_EIGHT_BIT", "0")
    saes = [tiny.random_dictionary(12, features=70, k=5) for _ in range(2)]
    plain, fused = PlainStep(saes[0]), FusedStep(saes[1])
    for seed in range(6):
        x = random(40, 12, seed=seed)
        torch.testing.assert_close(fused(x, 0.01), plain(x, 0.01), atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(saes[1].tensors, saes[0].tensors, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(saes[1].w_enc, tiny.random_dictionary(12, features=70).w_enc)


def test_a_fused_step_keeps_its_eight_bit_encoder_up_to_date():
    sae = tiny.random_dictionary(12, features=70, k=5)
    if not uses_eight_bits(sae.w_enc):
        pytest.skip("this processor has no eight-bit products")
    step = FusedStep(sae)
    step(random(40, 12), 0.3)
    whole, steps = seven_bits(sae.w_enc)
    torch.testing.assert_close(step._steps, steps)
    assert (step._whole.T.int() - whole).abs().max() <= 1
