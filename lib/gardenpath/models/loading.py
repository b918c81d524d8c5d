"""Loading a model, or only its tokenizer, from a short name, a hub id or a folder."""

import copy
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from gardenpath.data.hub import hub_file, locate, pretrained
from gardenpath.messages import InputError
from gardenpath.models.architectures import ARCHITECTURES, TEXT_PARTS
from gardenpath.models.devices import pick_device, pick_dtype
from gardenpath.models.identity import model_identity
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.tokens import load_vocabulary
from gardenpath.runs.model_names import short_name


def load_model(
    model: str,
    device: str = "auto",
    dtype: str = "auto",
    *,
    revision: str | None = None,
    start_token: str = "default",
    word_boundary: str = "leading",
) -> LanguageModel:
    """A frozen model, from a short name, a Hugging Face id or a folder.

    `revision` is a branch, tag or commit on the hub, such as Pythia's step1000.
    `start_token` is default (only if the model's tokenizer adds one), add, or add_with_space,
    which also puts a space before the first word.
    `word_boundary` is leading (a space counts for the word after it) or corrected (a word's
    probability includes that it ends there).
    """
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    place = pick_device(device)
    source, commit = locate(model, revision)
    size = _count_parameters(_config(source, commit))
    vocabulary = load_vocabulary(model, commit).following(start_token, word_boundary)
    network = load_network(source, commit, pick_dtype(dtype, place, size))
    identity = model_identity(source, commit)
    return LanguageModel(
        short_name(model),
        commit or identity,
        identity,
        network.to(place),
        vocabulary,
        origin=(source, commit),
        checkpoint=revision or "",
    )


def load_network(source: str, commit: str | None, dtype: torch.dtype) -> Any:
    """The transformers model, on the CPU, from where `locate` found it."""
    config = _config(source, commit)
    renaming = TEXT_PARTS.get(config.model_type)
    if renaming:
        config = config.get_text_config()
    row = ARCHITECTURES.get(config.model_type)
    network, report = pretrained(
        AutoModelForCausalLM,
        source,
        commit,
        config=config,
        key_mapping=renaming,
        dtype=dtype,
        # Every architecture has the eager path, and it leaves out no step, such as a cap.
        attn_implementation=row.attention if row else "eager",
        output_loading_info=True,
    )
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"{source} lacks the weights {missing[:3]}, which would be left random. "
            "Save the whole causal language model with save_pretrained."
        )
    return network


def _config(source: str, commit: str | None) -> Any:
    path = hub_file(source, "config.json", commit) if commit else Path(source, "config.json")
    kind = json.loads(path.read_text("utf-8")).get("model_type")
    if kind not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        raise InputError(
            f"{source} has the architecture {kind!r}, which transformers {transformers.__version__} "
            "does not load as a causal language model. Choose another model or, if this one is "
            "new, upgrade transformers."
        )
    # Some models ship their own code as well, and transformers would stop to ask about it.
    return pretrained(AutoConfig, source, commit, trust_remote_code=False)


def _count_parameters(config: Any) -> int:
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(config).num_parameters()


def with_random_weights(lm: LanguageModel, seed: int) -> LanguageModel:
    """The same architecture, never trained: a control for what a probe learns by itself."""
    with torch.random.fork_rng():
        torch.manual_seed(int(seed))
        network = type(lm.network)(copy.deepcopy(lm.network.config))
    network = network.to(lm.device, lm.network.dtype)
    name, identity = f"untrained {lm.name}", f"{lm.identity}-{seed}"
    return replace(lm, name=name, identity=identity, network=network, origin=None)
