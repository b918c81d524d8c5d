import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import tiny
import torch
from gardenpath.models import devices
from gardenpath.models.architectures import ARCHITECTURES
from gardenpath.models.loading import load_model
from gardenpath.runs.errors import InputError
from running import finish, start
from safetensors.torch import load_file, save_file


def test_every_architecture_has_a_tiny_model():
    assert set(tiny.CONFIGS) == set(ARCHITECTURES)


def test_an_unknown_architecture_is_named(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mamba"}))
    with pytest.raises(InputError, match="'mamba' is not supported.*architectures.py"):
        load_model(str(tmp_path))


def test_writers_that_do_not_sum_are_caught(tmp_path, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "gemma2", replace(ARCHITECTURES["gemma2"], mlp="mlp"))
    with pytest.raises(InputError, match="do not sum"):
        load_model(tiny.save_model(tmp_path, "gemma2"))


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
    chosen = [devices.pick_dtype("auto", torch.device(d), 2_600_000_000) for d in ("cpu", "cuda")]
    assert chosen == [torch.float32, torch.bfloat16]


@pytest.mark.parametrize(
    ("status", "code", "advice"),
    [
        (403, "GatedRepo", "Accept its licence"),
        (404, "RepoNotFound", "Check the spelling"),
        (403, "", "Check your connection"),
    ],
)
def test_the_hubs_refusals_are_explained_briefly(tmp_path, status, code, advice):
    class Refuses(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refuses) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": "0",
        }
        script = "from gardenpath.models.hub import locate\ntry: locate('gemma-2-2b')\nexcept ValueError as e: exit(e)"
        output = finish(start("python", "-c", script, cwd=tmp_path, env=env), succeeds=False)
        server.shutdown()
    assert advice in output and "Traceback" not in output
