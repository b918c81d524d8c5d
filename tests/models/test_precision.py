from types import SimpleNamespace

import psutil
import pytest
import tiny
import torch
from gardenpath.models import devices
from gardenpath.models.loading import load_model
from gardenpath.models.precision import precision_warning
from gardenpath.models.scoring import score
from safetensors.torch import load_file, save_file

SENTENCES = ["The dog ran home.", "A cat sat on the mat."]


@pytest.fixture(scope="module")
def rough(tiny_folder):
    return load_model(tiny_folder, "cpu", "bfloat16")


def test_logits_far_from_zero_keep_their_differences(tmp_path, items):
    """As in Pythia, every logit shares a large part, which changes no probability."""
    weights = load_file(f"{tiny.save_model(tmp_path)}/model.safetensors")
    (head,) = (name for name in weights if not name.startswith("gpt_neox"))
    weights[head][:, 0], weights["gpt_neox.final_layer_norm.bias"][0] = 1.0, 1024.0
    save_file(weights, tmp_path / "model.safetensors")
    half, full = (
        score(load_model(str(tmp_path), "cpu", d), items) for d in ("bfloat16", "float32")
    )
    assert list(half["m"]) == pytest.approx(list(full["m"]), abs=0.2)


@pytest.mark.parametrize("kind", ["gpt2", "gemma2"])
def test_the_head_in_pieces_equals_one_float32_product(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(devices, "_PIECE", 256)
    lm = load_model(tiny.save_model(tmp_path, kind), "cpu", "bfloat16")
    hidden = lm.run(torch.tensor([[5, 6, 7]])).requires_grad_()
    assert hidden.dtype == torch.float32 and not torch.equal(hidden, hidden.bfloat16().float())
    assert lm.key["dtype"] == "bfloat16" and lm.direct_logits(hidden[0, 0]).shape == (700,)
    plain = lm.capped(hidden @ lm.network.get_output_embeddings().weight.float().T)
    ours, theirs = (
        (logits, *torch.autograd.grad(logits.logsumexp(-1).sum(), hidden))
        for logits in (lm.logits(hidden), plain)
    )
    torch.testing.assert_close(ours, theirs)


def test_the_warning_gives_the_largest_change(rough, tiny_folder, items, monkeypatch):
    moved = (score(rough, items)["m"] - score(load_model(tiny_folder, "cpu"), items)["m"]).abs()
    monkeypatch.setattr("gardenpath.models.precision._TOLERANCE", 0.99 * moved.max())
    assert f"bfloat16 moves m by up to {moved.max():.2f} nats on 5" in precision_warning(
        rough, items
    )
    monkeypatch.setattr("gardenpath.models.precision._TOLERANCE", 1.01 * moved.max())
    assert precision_warning(rough, items) is None


def test_sentences_are_checked_by_their_surprisal(rough, lm, monkeypatch):
    monkeypatch.setattr("gardenpath.models.precision._TOLERANCE", 0)
    assert "surprisal by up to" in precision_warning(rough, SENTENCES)
    assert precision_warning(lm, SENTENCES) is None


def test_a_check_that_does_not_fit_is_reported(rough, items, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1_000))
    assert "could not be loaded to check" in precision_warning(rough, items)
