"""Other projects' weight files, read into the one dictionary type. No object is unpickled."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

from gardenpath.messages import InputError
from gardenpath.saes.dictionary import Dictionary

_PLAIN = {"encoder.weight", "encoder.bias", "decoder.weight", "bias"}  # dictionary_learning's
_TOP_K = {"encoder.weight", "encoder.bias", "decoder.weight", "b_dec"}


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


def trainer_settings(path: Path) -> dict[str, Any]:
    """What dictionary_learning's trainer wrote beside an ae.pt, if anything."""
    if not path.with_name("config.json").exists():
        return {}
    return settings_beside(path, "config.json").get("trainer", {})


def read_marks(path: Path) -> Dictionary:
    """dictionary_learning's ae.pt, on its stored scale, which the paper's clamp value assumes."""
    t = _floats(torch.load(path, map_location="cpu", weights_only=True))
    if set(t) != _PLAIN and set(t) - {"k", "threshold"} != _TOP_K:
        raise InputError(
            f"{path} holds {', '.join(sorted(t))}. Of dictionary_learning's kinds, gardenpath reads "
            "AutoEncoder, AutoEncoderTopK and BatchTopKSAE, but not gated, JumpReLU or Matryoshka."
        )
    weights = t["encoder.weight"], t["encoder.bias"], t["decoder.weight"].T.contiguous()
    if "bias" in t:
        return _centred(Dictionary(*weights, t["bias"]))
    # These two kinds have the same tensors, and differ in which of k and threshold they use.
    sae, trainer = _centred(Dictionary(*weights, t["b_dec"])), trainer_settings(path)
    if trainer.get("dict_class") == "AutoEncoderTopK":
        return replace(sae, k=int(t["k"] if "k" in t else trainer["k"]))
    if trainer.get("dict_class") == "BatchTopKSAE":
        return replace(sae, threshold=t["threshold"].repeat(sae.n_features))
    raise InputError(
        f"{path} is a TopK or BatchTopK dictionary, and only its config.json says which. Put that "
        "beside it, with trainer.dict_class as AutoEncoderTopK or BatchTopKSAE."
    )


def read_gemma_scope(path: Path) -> Dictionary:
    with np.load(path, allow_pickle=False) as arrays:
        t = {name.lower(): torch.from_numpy(arrays[name]) for name in arrays}
    return Dictionary(t["w_enc"].T, t["b_enc"], t["w_dec"], t["b_dec"], t["threshold"])


def read_sparsify(path: Path) -> Dictionary:
    settings, t = settings_beside(path), _floats(load_file(path))
    if settings.get("transcode") or "W_skip" in t:
        raise InputError(f"{path} is a transcoder or has a skip connection. Use a plain SAE.")
    activation = "signed TopK" if settings.get("signed") else settings.get("activation", "topk")
    if activation not in ("topk", "groupmax"):
        raise InputError(f"{path} uses the activation {activation}. Use topk or groupmax.")
    weights = t["encoder.weight"], t["encoder.bias"], t["W_dec"], t["b_dec"]
    return _centred(Dictionary(*weights, k=settings["k"], grouped=activation == "groupmax"))


def read_saelens(path: Path, layer_norm: bool = True) -> Dictionary:
    """TransformerLens centres only a model that uses `layer_norm`, and not one with RMS norms."""
    settings, t = settings_beside(path), _floats(load_file(path))
    problems = _not_understood(settings, t)
    if any("scaling" in name and (t[name] != 1).any() for name in t):
        problems.append("a scaling factor")
    if problems:
        raise InputError(
            f"{path} has {'; '.join(problems)}. gardenpath reads whole standard, JumpReLU and TopK "
            "SAEs of unscaled activations: use one of those."
        )
    threshold = t["log_threshold"].exp() if "log_threshold" in t else t.get("threshold")
    k = _active_features(settings)
    sae = Dictionary(t["W_enc"].T, t["b_enc"], t["W_dec"], t["b_dec"], threshold, k)
    if settings.get("rescale_acts_by_decoder_norm"):
        norms = sae.w_dec.norm(dim=1, keepdim=True)
        w_enc, b_enc, w_dec = sae.w_enc * norms, sae.b_enc * norms[:, 0], sae.w_dec / norms
        sae = replace(sae, w_enc=w_enc, b_enc=b_enc, w_dec=w_dec)
    if settings.get("apply_b_dec_to_input", True):
        sae = _centred(sae)
    if layer_norm and _was_centred(settings):
        # It was trained on x - mean(x), and w . (x - mean(x)) = (w - mean(w)) . x. The mean goes
        # to the error term, where the model's LayerNorms ignore it.
        sae = replace(sae, w_enc=sae.w_enc - sae.w_enc.mean(1, keepdim=True))
    return sae


# SAELens's cfg.json, with its metadata moved to the top level. Its generations differ:
#   before 3      hook_point   activation_fn
#   3 to 5        hook_name    activation_fn_str or activation_fn, with activation_fn_kwargs.k;
#                              later also architecture
#   6 and later   metadata     architecture, with k
Settings = Mapping[str, Any]
_WEIGHTS = {"W_enc", "b_enc", "W_dec", "b_dec", "scaling_factor", "finetuning_scaling_factor"}
_THRESHOLDS = {"threshold", "log_threshold"}  # training checkpoints hold the second
_FIRST_RAW_VERSION = (3, 19, 2)  # before this, training took TransformerLens's processed weights


def _activations(settings: Settings) -> set[str]:
    return {settings[key] for key in ("activation_fn", "activation_fn_str") if settings.get(key)}


def _stated_k(settings: Settings) -> int | None:
    return settings.get("k") or (settings.get("activation_fn_kwargs") or {}).get("k")


def _is_top_k(settings: Settings) -> bool:
    return "topk" in {settings.get("architecture"), *_activations(settings)}


def _active_features(settings: Settings) -> int:
    """A TopK dictionary's k, and 0 for any other."""
    return (_stated_k(settings) or 0) if _is_top_k(settings) else 0


def _was_centred(settings: Settings) -> bool:
    """Whether the model was loaded with TransformerLens's `center_writing_weights`."""
    stated = (settings.get("model_from_pretrained_kwargs") or {}).get("center_writing_weights")
    if stated is not None:
        return bool(stated)
    if settings.get("model_class_name") not in (None, "HookedTransformer"):
        return False
    if version := settings.get("sae_lens_training_version"):
        return tuple(map(int, re.findall(r"\d+", version)[:3])) < _FIRST_RAW_VERSION
    # With no version, it is either from SAELens's first trainer or converted from another tool.
    return "hook_point" in settings


def _not_understood(settings: Settings, tensors: Collection[str]) -> list[str]:
    """Each reason why the dictionary cannot be read as a ReLU, JumpReLU or TopK one."""
    kind, activations = settings.get("architecture"), _activations(settings)
    top_k, has_threshold = _is_top_k(settings), bool(_THRESHOLDS & set(tensors))
    unknown_activations = sorted(activations - {"relu", "topk"})
    unknown_tensors = sorted(set(tensors) - _WEIGHTS - _THRESHOLDS)
    scaling = settings.get("normalize_activations")
    heads = [settings.get(key) for key in ("hook_head_index", "hook_point_head_index")]
    problems = {
        f"the architecture {kind}": kind not in (None, "standard", "jumprelu", "topk"),
        f"the activation {', '.join(unknown_activations)}": unknown_activations,
        f"two activations, {' and '.join(sorted(activations))}": len(activations) > 1,
        "TopK with no k": top_k and not _stated_k(settings),
        'a k with no activation (if it is TopK, add "activation_fn": "topk" to cfg.json)': (
            _stated_k(settings) and not top_k and not activations and kind != "jumprelu"
        ),
        "JumpReLU with no threshold tensor": kind == "jumprelu" and not has_threshold,
        "a threshold tensor without JumpReLU": has_threshold and (top_k or kind == "standard"),
        f"normalize_activations={scaling}": scaling not in (None, False, "none"),
        "a single attention head": any(head is not None for head in heads),
        f"the tensors {', '.join(unknown_tensors)}": unknown_tensors,
    }
    return [problem for problem, present in problems.items() if present]
