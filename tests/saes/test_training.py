import numpy as np
import pytest
import tiny
import torch
from gardenpath.models.streaming import Spill
from gardenpath.saes.corpus import sampled_rows
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.quality import loss_recovered, reconstruction
from gardenpath.saes.training import Recipe, RowAdam, TrainingRows, sparse_gradients, train


def test_sparse_gradients_equal_autograds():
    sae = tiny.random_dictionary(12, features=256, k=5)
    x = torch.randn(40, 12, generator=torch.Generator().manual_seed(1))
    gradients, _, _ = sparse_gradients(x, sae)
    t = {name: tensor.clone().requires_grad_() for name, tensor in sae.tensors.items()}
    scores = (x @ t["w_enc"].T + t["b_enc"]).relu()
    features = scores * (scores >= scores.topk(5).values[:, -1:])
    (features @ t["w_dec"] + t["b_dec"] - x).square().sum().div(2).backward()
    torch.testing.assert_close(
        gradients, {name: tensor.grad for name, tensor in t.items()}, atol=1e-4, rtol=1e-4
    )


def test_row_adam_is_torchs_adam_where_a_rows_gradients_are_of_one_size():
    generator = torch.Generator().manual_seed(0)
    ours = torch.randn(6, 4, generator=generator)
    theirs = ours.clone().requires_grad_()
    row_adam, adam = RowAdam({"w_dec": ours}), torch.optim.Adam([theirs], 0.1, (0.7, 0.9))
    for _ in range(5):
        signs = torch.randn(6, 4, generator=generator).sign()
        theirs.grad = signs * torch.rand(6, 1, generator=generator)
        row_adam.update({"w_dec": theirs.grad}, 0.1)
        adam.step()
    torch.testing.assert_close(ours, theirs.detach())


def test_a_pass_gives_each_kept_row_once():
    x = torch.randn(40, 50, 10, 4, generator=torch.Generator().manual_seed(0)) + 9
    kept, spill = x[..., 0] > 8, Spill()
    for piece in x:
        spill.append(piece)
    rows = TrainingRows(spill, list(kept))
    blocks = list(rows.blocks(np.random.default_rng(0)))
    restored = (torch.cat(blocks) * rows.scale + rows.mean).sort(0).values
    assert len(blocks) > 1
    torch.testing.assert_close(restored, x[kept].sort(0).values)


@pytest.mark.parametrize("mixed_precision", [False, True])
def test_training_finds_planted_features_despite_an_offset_and_huge_rows(
    monkeypatch, mixed_precision
):
    monkeypatch.setattr("gardenpath.saes.training._HAS_BFLOAT16", mixed_precision)
    monkeypatch.setattr("gardenpath.saes.training._WORTH_ROUNDING", 0)
    generator = torch.Generator().manual_seed(0)
    planted = torch.nn.functional.normalize(torch.randn(24, 32, generator=generator))
    chosen = torch.randint(24, (20_000, 2), generator=generator)
    x = 50 * (planted[chosen] * (1 + torch.rand(20_000, 2, 1, generator=generator))).sum(1) + 7
    spill = Spill()
    for piece in x.clone().split(2_000):
        piece[::24] *= 100
        spill.append(piece)
    recipe = Recipe(48, k=2, passes=4, batch=128, rate=0.01)
    sae = train(TrainingRows(spill), recipe, torch.device("cpu"))
    assert (sae.decode(sae.encode(x)) - x).square().sum() < 0.1 * (x - x.mean(0)).square().sum()
    assert (planted @ sae.w_dec.T).amax(1).median() > 0.95


def test_quality_tells_a_perfect_dictionary_from_an_empty_one(lm):
    both_signs = torch.cat([torch.eye(16), -torch.eye(16)])
    perfect = Dictionary(both_signs, torch.zeros(32), both_signs, torch.zeros(16))
    empty = Dictionary(0 * both_signs, torch.zeros(32), both_signs, torch.zeros(16))
    saes = tiny.dictionaries_of(lm, {"resid_1": perfect, "resid_2": empty})
    rows = sampled_rows(lm, 600, "test")
    fit, loss = reconstruction(lm, saes, rows), loss_recovered(lm, saes, rows, saes.sites)
    assert fit["variance_explained"][0] == pytest.approx(1) and fit["variance_explained"][1] <= 0
    assert list(fit["active"]) == [16, 0] and fit["dead"][1] == 1
    assert (
        loss["loss_recovered"][0] == pytest.approx(1, abs=1e-3) and loss["loss_recovered"][1] < 0.5
    )
