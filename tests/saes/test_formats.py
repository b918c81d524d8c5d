import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import standins
import tiny
import torch
from gardenpath.models.loading import load_model
from gardenpath.runs.errors import InputError
from gardenpath.saes import published
from gardenpath.saes.formats import read_gemma_scope
from gardenpath.saes.loading import load_dictionaries
from gardenpath.saes.native import load_native, save_dictionary
from huggingface_hub import constants
from safetensors.torch import save_file

RAW = tiny.random_dictionary(16)
X = torch.randn(9, 16, generator=torch.Generator().manual_seed(0))
CENTRED = ((X - RAW.b_dec) @ RAW.w_enc.T + RAW.b_enc).relu()
MARKS = {
    "encoder.weight": RAW.w_enc,
    "encoder.bias": RAW.b_enc,
    "decoder.weight": RAW.w_dec.T,
    "bias": RAW.b_dec,
}


def write_saelens(folder, sae=RAW, **settings):
    folder.mkdir(parents=True)
    (folder / "cfg.json").write_text(
        json.dumps({"hook_name": "blocks.1.hook_resid_pre"} | settings)
    )
    tensors = {
        "W_enc": sae.w_enc.T.contiguous(),
        "b_enc": sae.b_enc,
        "W_dec": sae.w_dec,
        "b_dec": sae.b_dec,
    }
    save_file(tensors, folder / "sae_weights.safetensors")


def features(saes, site):
    return saes[site].to(torch.device("cpu")).encode(X)


def test_a_saelens_folder_may_cover_one_site(lm, tmp_path):
    write_saelens(tmp_path / "a", model_name="tiny")
    saes = load_dictionaries(lm, str(tmp_path))
    assert saes.sites == ["resid_0"]
    torch.testing.assert_close(features(saes, "resid_0"), CENTRED)


def test_a_sparsify_folder(lm, tmp_path):
    (tmp_path / "layers.2.mlp").mkdir()
    (tmp_path / "layers.2.mlp/cfg.json").write_text(json.dumps({"k": 3}))
    tensors = {
        "encoder.weight": RAW.w_enc,
        "encoder.bias": RAW.b_enc,
        "W_dec": RAW.w_dec,
        "b_dec": RAW.b_dec,
    }
    save_file(tensors, tmp_path / "layers.2.mlp/sae.safetensors")
    expected = CENTRED * (CENTRED.topk(3).values[:, -1:] <= CENTRED)
    torch.testing.assert_close(features(load_dictionaries(lm, str(tmp_path)), "mlp_2"), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_name": "gpt2-small"}, "gpt2-small, not on tiny"),
        (
            {"hook_name": "blocks.9.hook_resid_post"},
            "blocks.9.hook_resid_post, which is not a site of tiny",
        ),
        ({"sae": tiny.random_dictionary(8)}, "8 wide, but resid_0 of tiny.* 16 wide"),
        ({"normalize_activations": "layer_norm"}, "normalize_activations"),
        ({"architecture": "gated"}, "gated"),
    ],
)
def test_the_wrong_dictionary_is_refused(lm, tmp_path, settings, message):
    write_saelens(tmp_path / "a", **settings)
    with pytest.raises(InputError, match=message):
        load_dictionaries(lm, str(tmp_path))["resid_0"]


def test_our_files_lose_nothing_and_know_their_model(lm, tmp_path):
    save_dictionary(replace(RAW, k=4), tmp_path / "a.safetensors", "embed", "another model", "abc")
    assert torch.equal(
        load_native(tmp_path / "a.safetensors").encode(X), replace(RAW, k=4).encode(X)
    )
    with pytest.raises(InputError, match="another model.*not on tiny"):
        load_dictionaries(lm, str(tmp_path))


def test_objects_are_never_unpickled(lm, tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    (tmp_path / "embed/10_32768").mkdir(parents=True)
    torch.save(MARKS | {"bias": Touches()}, tmp_path / "embed/10_32768/ae.pt")
    with pytest.raises(InputError, match="something other than"):
        load_dictionaries(lm, str(tmp_path))["embed"]
    assert not (tmp_path / "touched").exists()


def test_gemma_scope_thresholds_without_centring(tmp_path):
    arrays = {"w_enc": RAW.w_enc.T, "b_enc": RAW.b_enc, "W_dec": RAW.w_dec, "b_dec": RAW.b_dec}
    np.savez(tmp_path / "params.npz", threshold=np.full(48, 0.5, "f"), **arrays)
    scores = X @ RAW.w_enc.T + RAW.b_enc
    torch.testing.assert_close(
        read_gemma_scope(tmp_path / "params.npz").encode(X), scores * (scores > 0.5)
    )
    assert published.gemma_scope_file("attn_21") == (
        "google/gemma-scope-2b-pt-att",
        "layer_21/width_16k/average_l0_65/params.npz",
    )


def test_only_the_needed_members_of_marks_archive_are_read(
    tiny_folder, tmp_path, monkeypatch, empty_cache, capfd
):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    weights = io.BytesIO()
    torch.save(MARKS, weights)
    path = standins.snapshot(tmp_path, published.MARKS_REPO) / published.MARKS_ARCHIVE
    with zipfile.ZipFile(path, "w") as archive:
        for site in ("embed", "attn_out_layer1"):
            archive.writestr(
                f"dictionaries/pythia-70m-deduped/{site}/10_32768/ae.pt", weights.getvalue()
            )
    lm = load_model(tiny_folder)
    lm.name = "pythia-70m-deduped"
    torch.testing.assert_close(
        features(load_dictionaries(lm, "published", "attn_1"), "attn_1"), CENTRED
    )
    assert len(list(empty_cache.rglob("ae.pt"))) == 1
    assert "downloading 1 published" in capfd.readouterr().err
