import io
import json
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import gardenpath as gp
import numpy as np
import pandas as pd
import pytest
import standins
import tiny
import torch
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.saes import published, store
from gardenpath.saes.dictionary import load_native, save_dictionary
from gardenpath.saes.formats import read_gemma_scope
from gardenpath.saes.loading import load_dictionaries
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
TOP_K = {"b_dec" if name == "bias" else name: t for name, t in MARKS.items()}
TOP_K |= {"k": torch.tensor(3), "threshold": torch.tensor(0.5)}
THRESHOLD = torch.full((48,), 0.5)


def write_saelens(folder, sae=RAW, more=None, **settings):
    folder.mkdir(parents=True)
    hook = {} if "hook_point" in settings else {"hook_name": "blocks.1.hook_resid_pre"}
    (folder / "cfg.json").write_text(json.dumps(hook | settings))
    tensors = {
        "W_enc": sae.w_enc.T.contiguous(),
        "b_enc": sae.b_enc,
        "W_dec": sae.w_dec,
        "b_dec": sae.b_dec,
    }
    save_file(tensors | (more or {}), folder / "sae_weights.safetensors")


def write_sparsify(folder, **settings):
    folder.mkdir(parents=True)
    (folder / "cfg.json").write_text(json.dumps(settings))
    tensors = {
        "encoder.weight": RAW.w_enc,
        "encoder.bias": RAW.b_enc,
        "W_dec": RAW.w_dec,
        "b_dec": RAW.b_dec,
    }
    save_file(tensors, folder / "sae.safetensors")


def write_dictionary_learning(folder, tensors, **trainer):
    folder = folder / "resid_post_layer_1/trainer_0"
    folder.mkdir(parents=True)
    torch.save(tensors, folder / "ae.pt")
    if trainer:
        (folder / "config.json").write_text(json.dumps({"trainer": trainer}))


def largest(k):
    return CENTRED * (CENTRED.topk(k).values[:, -1:] <= CENTRED)


def features(saes, site):
    return saes[site].to(torch.device("cpu")).encode(X)


def test_a_saelens_folder_may_cover_one_site(lm, tmp_path):
    write_saelens(tmp_path / "a", model_name="tiny")
    saes = load_dictionaries(lm, str(tmp_path))
    assert saes.sites == ["resid_0"]
    torch.testing.assert_close(features(saes, "resid_0"), CENTRED)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"activation_fn": "topk", "activation_fn_kwargs": {"k": 3}}, largest(3)),
        ({"activation_fn_str": "topk", "activation_fn_kwargs": {"k": 3}}, largest(3)),
        ({"architecture": "topk", "k": 3}, largest(3)),
        ({"activation_fn": "relu", "activation_fn_kwargs": {"k": 3}}, CENTRED),
        ({"architecture": "jumprelu", "more": {"threshold": THRESHOLD}}, CENTRED * (CENTRED > 0.5)),
        (
            {"architecture": "jumprelu", "more": {"log_threshold": THRESHOLD.log()}},
            CENTRED * (CENTRED > 0.5),
        ),
    ],
)
def test_each_generation_of_saelens_names_its_activation(lm, tmp_path, settings, expected):
    write_saelens(tmp_path / "a", **settings)
    torch.testing.assert_close(features(load_dictionaries(lm, str(tmp_path)), "resid_0"), expected)


@pytest.mark.parametrize(
    ("settings", "centred"),
    [
        ({"hook_point": "blocks.1.hook_resid_pre"}, True),
        ({"sae_lens_training_version": "3.19.1"}, True),
        ({"metadata": {"model_from_pretrained_kwargs": {"center_writing_weights": True}}}, True),
        ({"sae_lens_training_version": "3.19.2", "model_from_pretrained_kwargs": {}}, False),
        ({"sae_lens_training_version": None}, False),
        (
            {
                "sae_lens_training_version": "3.2.0",
                "model_from_pretrained_kwargs": {"center_writing_weights": False},
            },
            False,
        ),
    ],
)
def test_a_dictionary_of_centred_weights_reads_centred_activations(lm, tmp_path, settings, centred):
    write_saelens(tmp_path / "a", **settings)
    x = X - X.mean(1, keepdim=True) if centred else X
    expected = ((x - RAW.b_dec) @ RAW.w_enc.T + RAW.b_enc).relu()
    torch.testing.assert_close(features(load_dictionaries(lm, str(tmp_path)), "resid_0"), expected)


def test_a_model_with_rms_norms_was_never_centred(tmp_path):
    llama = load_model(tiny.save_model(tmp_path / "model", "llama"))
    write_saelens(tmp_path / "a", sae_lens_training_version="3.2.0")
    saes = load_dictionaries(llama, str(tmp_path / "a"))
    torch.testing.assert_close(features(saes, "resid_0"), CENTRED)


@pytest.mark.parametrize("inside", ["", "/seed0"])
def test_a_sparsify_run_gives_its_last_checkpoint_unless_the_best_is_named(
    lm, tmp_path, capfd, inside
):
    name = f"layers.2.mlp{inside}"
    write_sparsify(tmp_path / name, k=3)
    write_sparsify(tmp_path / "best" / name / name, k=5)
    for folder, k in ((tmp_path, 3), (tmp_path / "best", 5)):
        saes = load_dictionaries(lm, str(folder))
        torch.testing.assert_close(features(saes, "mlp_2"), largest(k))
    assert capfd.readouterr().err.count("name its best/ folder") == 1


def test_sparsifys_seeds_are_checked_for_their_model_and_never_mixed(lm, tmp_path):
    for seed in (0, 1):
        write_sparsify(tmp_path / f"layers.2/seed{seed}", k=3)
    with pytest.raises(InputError, match="seed0.*seed1.*both describe resid_2"):
        load_dictionaries(lm, str(tmp_path))
    (tmp_path / "config.json").write_text(json.dumps({"model": "gpt2"}))
    with pytest.raises(InputError, match="gpt2, not on tiny"):
        load_dictionaries(lm, str(tmp_path / "layers.2/seed1"))


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("AutoEncoderTopK", largest(3)), ("BatchTopKSAE", CENTRED * (CENTRED > 0.5))],
)
def test_dictionary_learnings_top_k_kinds(lm, tmp_path, kind, expected):
    write_dictionary_learning(tmp_path, TOP_K, dict_class=kind, lm_name="someone/tiny")
    torch.testing.assert_close(features(load_dictionaries(lm, str(tmp_path)), "resid_1"), expected)


@pytest.mark.parametrize(
    ("tensors", "trainer", "message"),
    [
        (TOP_K, {}, "TopK or BatchTopK.*config.json"),
        (MARKS | {"r_mag": RAW.b_enc}, {}, "r_mag.*not gated"),
        (MARKS, {"lm_name": "gpt2"}, "gpt2, not on tiny"),
    ],
)
def test_dictionary_learnings_others_are_refused_by_name(lm, tmp_path, tensors, trainer, message):
    write_dictionary_learning(tmp_path, tensors, **trainer)
    with pytest.raises(InputError, match=message):
        load_dictionaries(lm, str(tmp_path))["resid_1"]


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
        ({"activation_fn": "tanh-relu"}, "activation tanh-relu"),
        ({"activation_fn": "topk", "activation_fn_str": "relu", "k": 3}, "two activations"),
        ({"activation_fn_kwargs": {"k": 3}}, "a k with no activation"),
        ({"activation_fn_str": "topk"}, "TopK with no k"),
        ({"architecture": "jumprelu"}, "JumpReLU with no threshold"),
        ({"architecture": "standard", "more": {"threshold": THRESHOLD}}, "without JumpReLU"),
        ({"more": {"b_gate": THRESHOLD}}, "tensors b_gate"),
        ({"more": {"scaling_factor": THRESHOLD}}, "scaling factor"),
        ({"hook_head_index": 0}, "single attention head"),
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
    tiny_folder, tmp_path, monkeypatch, empty_cache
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
    assert published.absent_sites(lm.name, ["embed", "attn_1"]) == ["embed"]


def test_of_a_set_too_large_to_hold_each_file_is_read_once_for_all_its_plans(
    lm, items, monkeypatch
):
    reads, by_site = (
        Counter(),
        {site: tiny.random_dictionary(lm.width, 1) for site in ("resid_0", "resid_1")},
    )

    def read(site):
        reads[site] += 1
        return by_site[site]

    nodes = pd.DataFrame({"site": list(by_site), "role": "noun", "value": 3.0})
    plans = {feature: nodes.assign(feature=feature) for feature in range(20)}
    expected = gp.clamp(lm, tiny.dictionaries_of(lm, by_site, "whole"), items, plans)
    monkeypatch.setattr(store, "total_memory", lambda _: 1)
    saes = store.Dictionaries(
        lm, "test", {site: store.Stored(site, read, site) for site in by_site}
    )
    saes.keep(plans.values())
    pd.testing.assert_frame_equal(gp.clamp(lm, saes, items, plans), expected, atol=1e-5)
    gp.interchange(lm, saes, items, plans)
    assert reads == dict.fromkeys(by_site, 1)
