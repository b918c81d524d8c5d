"""Loading a model, or only its tokenizer, from a short name, a hub id or a folder."""

import copy
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM

from gardenpath.models.architectures import architecture_of
from gardenpath.models.devices import pick_device, pick_dtype
from gardenpath.models.hub import folder_revision, hub_file, locate
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.tokens import load_vocabulary, pretrained
from gardenpath.runs.errors import InputError
from gardenpath.runs.model_names import short_name


def load_model(model: str, device: str = "auto", dtype: str = "auto") -> LanguageModel:
    """A frozen model, from a short name, a Hugging Face id or a folder."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    place = pick_device(device)
    source, commit = locate(model)
    settings = hub_file(source, "config.json") if commit else Path(source, "config.json")
    row = architecture_of(json.loads(settings.read_text("utf-8")).get("model_type"))
    config = pretrained(AutoConfig, source, commit)
    network, report = pretrained(
        AutoModelForCausalLM,
        source,
        commit,
        dtype=pick_dtype(dtype, place, _count_parameters(config)),
        attn_implementation=row.attention,
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{model} lacks the weights {missing[:3]}, which would be left random. "
            "Save the whole causal language model with save_pretrained."
        )
    revision = commit or folder_revision(source)
    return LanguageModel(short_name(model), revision, network.to(place), load_vocabulary(model))


def _count_parameters(config: Any) -> int:
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(config).num_parameters()


def with_random_weights(lm: LanguageModel, seed: int) -> LanguageModel:
    """The same architecture, never trained: a control for what a probe learns by itself."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = type(lm.network)(copy.deepcopy(lm.network.config))
    network = network.to(lm.device, lm.network.dtype)
    return replace(
        lm, name=f"untrained {lm.name}", revision=f"{lm.revision}-{seed}", network=network
    )
