"""Other projects' weight files, read into the one dictionary type. No object is unpickled."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from gardenpath.runs.errors import InputError
from gardenpath.saes.dictionary import Dictionary


def settings_beside(path: Path, name: str = "cfg.json") -> dict[str, Any]:
    try:
        settings = json.loads(path.with_name(name).read_text("utf-8-sig"))
    except (FileNotFoundError, ValueError):
        raise InputError(f"{path} needs a valid {name} beside it.") from None
    return settings | (settings.get("metadata") or {})


def _centred(sae: Dictionary) -> Dictionary:
    """For encoders that subtract b_dec from their input."""
    return replace(sae, b_enc=sae.b_enc - sae.w_enc @ sae.b_dec)


def _floats(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name: tensor.float() for name, tensor in tensors.items()}


def read_marks(path: Path) -> Dictionary:
    """dictionary_learning's ae.pt, on its stored scale, which the paper's clamp value assumes."""
    t = _floats(torch.load(path, map_location="cpu", weights_only=True))
    w_dec = t["decoder.weight"].T.contiguous()
    return _centred(Dictionary(t["encoder.weight"], t["encoder.bias"], w_dec, t["bias"]))


def read_gemma_scope(path: Path) -> Dictionary:
    with np.load(path, allow_pickle=False) as arrays:
        t = {name.lower(): torch.from_numpy(arrays[name]) for name in arrays}
    return Dictionary(t["w_enc"].T, t["b_enc"], t["w_dec"], t["b_dec"], t["threshold"])


def read_sparsify(path: Path) -> Dictionary:
    settings, t = settings_beside(path), _floats(load_file(path))
    if settings.get("transcode") or "W_skip" in t:
        raise InputError(f"{path} is a transcoder or has a skip connection. Use a plain SAE.")
    grouped = settings.get("activation") == "groupmax"
    weights = t["encoder.weight"], t["encoder.bias"], t["W_dec"], t["b_dec"]
    return _centred(Dictionary(*weights, k=settings["k"], grouped=grouped))


def read_saelens(path: Path) -> Dictionary:
    settings, t = settings_beside(path), _floats(load_file(path))
    kind, activation = settings.get("architecture", "standard"), settings.get("activation_fn_str")
    unsupported = {
        f"architecture {kind}": kind not in ("standard", "jumprelu", "topk"),
        f"activation {activation}": activation not in (None, "relu", "topk"),
        "normalize_activations": settings.get("normalize_activations") not in (None, False, "none"),
        "a scaling factor": any("scaling" in name and (t[name] != 1).any() for name in t),
        "center_writing_weights": (settings.get("model_from_pretrained_kwargs") or {}).get(
            "center_writing_weights"
        ),
    }
    if used := [name for name, present in unsupported.items() if present]:
        raise InputError(
            f"{path} uses {', '.join(used)}, which gardenpath does not implement. Use a standard, "
            "JumpReLU or TopK SAE that reads raw activations."
        )
    k = 0
    if "topk" in (kind, activation):
        k = settings.get("k") or settings["activation_fn_kwargs"]["k"]
    sae = Dictionary(t["W_enc"].T, t["b_enc"], t["W_dec"], t["b_dec"], t.get("threshold"), k)
    if settings.get("rescale_acts_by_decoder_norm"):
        norms = sae.w_dec.norm(dim=1, keepdim=True)
        w_enc, b_enc, w_dec = sae.w_enc * norms, sae.b_enc * norms[:, 0], sae.w_dec / norms
        sae = replace(sae, w_enc=w_enc, b_enc=b_enc, w_dec=w_dec)
    return _centred(sae) if settings.get("apply_b_dec_to_input", True) else sae
