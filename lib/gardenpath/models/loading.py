"""Loading a model, or only its tokenizer, from a short name, a hub id or a folder."""

import copy
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from safetensors import safe_open
from transformers import AutoConfig, AutoModelForCausalLM, modeling_utils
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from gardenpath.data.hub import fetch_weights, has_weights, hub_file, locate, pretrained
from gardenpath.messages import InputError
from gardenpath.models.architectures import ARCHITECTURES, TEXT_PARTS
from gardenpath.models.devices import pick_device, pick_dtype
from gardenpath.models.identity import model_identity
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.products import dense_layers, widen_all_but_blocks
from gardenpath.models.tokens import load_vocabulary
from gardenpath.runs.model_names import short_name


class Outline(NamedTuple):
    """What a model's configuration alone says of it."""

    source: str
    commit: str | None
    config: Any  # of the part that reads text
    parameters: int
    in_blocks: int  # the weights of its dense layers, which can be held in 16 bits
    stored: torch.dtype

    @property
    def download(self) -> int:
        """The bytes of weights that the hub's cache lacks."""
        if not self.commit or has_weights(self.source, self.commit):
            return 0
        return self.parameters * self.stored.itemsize


def outline_of(model: str, revision: str | None = None) -> Outline:
    transformers.logging.set_verbosity_error()
    source, commit = locate(model, revision)
    config = _config(source, commit)
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(copy.deepcopy(config))
    in_blocks = sum(weight.numel() for _, weight in dense_layers(network.base_model))
    sizes = network.num_parameters(), in_blocks, config.dtype or torch.float32
    return Outline(source, commit, config.get_text_config(), *sizes)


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

    `dtype` is how its weights are held. It always computes in float32.
    `revision` is a branch, tag or commit on the hub, such as Pythia's step1000.
    `start_token` is default (only if the model's tokenizer adds one), add, or add_with_space,
    which also puts a space before the first word.
    `word_boundary` is leading (a space counts for the word after it) or corrected (a word's
    probability includes that it ends there).
    """
    transformers.logging.disable_progress_bar()
    place, outline = pick_device(device), outline_of(model, revision)
    source, commit = outline.source, outline.commit
    vocabulary = load_vocabulary(model, commit).following(start_token, word_boundary)
    if commit and outline.download:
        fetch_weights(source, commit, outline.download)
    held = pick_dtype(dtype, place, outline.parameters, outline.stored)
    with _unmapped() if held != outline.stored else nullcontext():
        network = _load_network(source, commit, held)
    identity = model_identity(source, commit)
    return LanguageModel(
        short_name(model),
        commit or identity,
        identity,
        network.to(place),
        vocabulary,
        origin=(source, commit),
        checkpoint=revision or "",
        rounded_to=str(held).removeprefix("torch.") * (held.itemsize < outline.stored.itemsize),
    )


@contextmanager
def _unmapped() -> Iterator[None]:
    """Have transformers read weights tensor by tensor, as it does on Windows alone. A mapped file
    stays resident beside its converted copy, which is 10 GB more for Gemma."""

    def open_unmapped(file: str, **options: Any) -> Any:
        return safe_open(file, **options | {"backend": "pread"})

    modeling_utils.safe_open = open_unmapped  # type: ignore[assignment, misc]
    try:
        yield
    finally:
        modeling_utils.safe_open = safe_open  # type: ignore[misc]


def _load_network(source: str, commit: str | None, dtype: torch.dtype) -> Any:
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
    widen_all_but_blocks(network)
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


def with_random_weights(lm: LanguageModel, seed: int) -> LanguageModel:
    """The same architecture, never trained: a control for what a probe learns by itself."""
    with torch.random.fork_rng():
        torch.manual_seed(int(seed))
        network = type(lm.network)(copy.deepcopy(lm.network.config))
    network = network.to(lm.device, torch.float32)
    name, identity = f"untrained {lm.name}", f"{lm.identity}-{seed}"
    return replace(lm, name=name, identity=identity, network=network, origin=None)
