import json
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
from gardenpath.messages import InputError
from gardenpath.models import devices
from gardenpath.models.architectures import ARCHITECTURES
from gardenpath.models.loading import load_model, with_random_weights
from safetensors.torch import load_file, save_file


def test_every_architecture_has_a_tiny_model():
    assert set(tiny.CONFIGS) == set(ARCHITECTURES)


def test_an_architecture_that_is_no_causal_model_is_named(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "t5"}))
    with pytest.raises(InputError, match="'t5'.*not load as a causal"):
        load_model(str(tmp_path))


@pytest.mark.parametrize(
    ("wrong", "message"), [({"mlp": "mlp"}, "do not sum"), ({"soft_cap": None}, "own logits")]
)
def test_a_row_that_does_not_fit_gives_no_sites(tmp_path, monkeypatch, wrong, message):
    monkeypatch.setitem(ARCHITECTURES, "gemma2", replace(ARCHITECTURES["gemma2"], **wrong))
    lm = load_model(tiny.save_model(tmp_path, "gemma2"))
    with pytest.raises(InputError, match=message):
        lm.record(torch.tensor([[1, 2]]), ["mlp_0"])


def test_a_numpy_integer_seeds_an_untrained_model(lm):
    plain, from_numpy = (with_random_weights(lm, seed) for seed in (3, np.int64(3)))
    assert plain.key == from_numpy.key
    torch.testing.assert_close(plain.network.state_dict(), from_numpy.network.state_dict())


def test_retraining_into_the_same_folder_changes_the_cache_key(tmp_path):
    keys = [load_model(tiny.save_model(tmp_path, seed=seed)).key for seed in (0, 0, 1)]
    assert keys[0] == keys[1] != keys[2]


def test_a_nan_names_its_site(tmp_path):
    tiny.save_model(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    weights["gpt_neox.layers.1.mlp.dense_4h_to_h.bias"][0] = torch.nan
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="NaN or infinite values at mlp_1"):
        load_model(str(tmp_path))


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_prefers_cuda_then_mps(monkeypatch, cuda, mps, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert devices.pick_device("auto").type == chosen


def test_half_precision_is_only_for_what_does_not_fit(monkeypatch):
    monkeypatch.setattr(devices, "total_memory", lambda device: 16e9)
    cpu, small, large = torch.device("cpu"), 400_000_000, 2_600_000_000
    cases = (small, torch.bfloat16), (large, torch.bfloat16), (large, torch.float32)
    chosen = [devices.pick_dtype("auto", cpu, *case) for case in cases]
    assert chosen == [torch.float32, torch.bfloat16, torch.float16]
