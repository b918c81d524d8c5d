"""The table of architectures: the only place that knows one model family from another."""

from dataclasses import dataclass, replace
from typing import Any

from gardenpath.messages import InputError
from gardenpath.sites import all_sites, kind_of, layer_of


@dataclass(frozen=True)
class Architecture:
    """Module paths are relative to a block, but `blocks` and `final_norm` to the base model."""

    blocks: str
    attn: str  # its output is what attention writes to the residual stream
    mlp: str  # likewise for the MLP
    final_norm: str = "norm"
    heads: str = "self_attn.o_proj"  # its input is the attention heads' outputs, side by side
    positions: str | None = None  # the base model's table of learned positions, if it has one
    first_position: int = 0  # the row of that table that the first token takes
    attn_input: str | None = None  # if set, the attention site is this module's input instead
    parallel: str | None = None  # the config flag that stops the MLP from reading attention
    soft_cap: str | None = None  # the config field that caps the logits
    attention: str = "sdpa"
    block_tuple: bool = False  # a block returns its attention weights beside the residual stream
    neurons: str = "mlp.down_proj"  # its input is the MLP's neurons
    cache: str = "cache"  # the argument by which a block takes earlier keys and values
    rotary_by_layer: bool = False  # each type of layer has rotary positions of its own


_LLAMA = Architecture("layers", "self_attn", "mlp")
_NORMED_WRITERS = Architecture("layers", "post_attention_layernorm", "post_feedforward_layernorm")
_GEMMA = replace(
    _NORMED_WRITERS,
    attn_input="self_attn.o_proj",  # where Gemma Scope reads
    soft_cap="final_logit_softcapping",
)
ARCHITECTURES = {
    "gpt_neox": Architecture(
        "layers",
        "attention",
        "mlp",
        "final_layer_norm",
        "attention.dense",
        parallel="use_parallel_residual",
        neurons="mlp.dense_4h_to_h",
        cache="layer_past",
    ),
    "gpt2": Architecture(
        "h", "attn", "mlp", "ln_f", "attn.c_proj", positions="wpe", neurons="mlp.c_proj"
    ),
    "gpt_neo": Architecture(
        "h",
        "attn",
        "mlp",
        "ln_f",
        "attn.attention.out_proj",
        positions="wpe",
        attention="eager",  # the only path that it has on a CPU
        block_tuple=True,
        neurons="mlp.c_proj",
        cache="layer_past",
    ),
    "opt": Architecture(
        "decoder.layers",
        "self_attn",
        "fc2",
        "decoder.final_layer_norm",
        "self_attn.out_proj",
        positions="decoder.embed_positions",
        first_position=2,
        neurons="fc2",
    ),
    "llama": _LLAMA,
    "mistral": _LLAMA,
    "qwen2": _LLAMA,
    "qwen3": _LLAMA,
    "olmo2": _NORMED_WRITERS,
    "gemma2": replace(_GEMMA, attention="eager"),  # the only path that caps attention scores
    "gemma3_text": replace(_GEMMA, rotary_by_layer=True),
}
# Models that also read images, whose text part is loaded alone, with its weights renamed so.
TEXT_PARTS = {"gemma3": {r"^language_model\.": "", r"^model\.language_model\.": "model."}}


@dataclass(frozen=True)
class Site:
    name: str
    module: str
    side: str  # "input" or "output"
    width: int
    direct: bool = True  # a change here reaches the block's output unaltered, and by no other path
    units: int = 1  # how many heads or neurons lie side by side in it

    @property
    def layer(self) -> int:
        return layer_of(self.name)


def missing_row(model_type: str) -> str:
    return (
        f"The architecture {model_type!r} can be scored, but is not supported for dictionaries, "
        f"probes or patching; these are: {', '.join(ARCHITECTURES)}. To add its sites, give "
        "ARCHITECTURES in gardenpath/models/architectures.py a row that names its blocks and the "
        "two modules that write to the residual stream."
    )


def architecture_of(model_type: str) -> Architecture:
    if model_type not in ARCHITECTURES:
        raise InputError(missing_row(model_type))
    return ARCHITECTURES[model_type]


def sites_of(base_model: Any) -> dict[str, Site]:
    """Every site of a model, in execution order."""
    config = base_model.config
    row, width = architecture_of(config.model_type), config.hidden_size
    parallel = bool(row.parallel and getattr(config, row.parallel))

    def site(name: str) -> Site:
        block = f"{row.blocks}.{max(layer_of(name), 0)}"
        match kind_of(name):
            case "embed":
                return Site(name, block, "input", width)
            case "attn" if row.attn_input:
                module = f"{block}.{row.attn_input}"
                heads_width = base_model.get_submodule(module).in_features
                return Site(name, module, "input", heads_width, direct=False)
            case "attn":
                return Site(name, f"{block}.{row.attn}", "output", width, direct=parallel)
            case "mlp":
                return Site(name, f"{block}.{row.mlp}", "output", width)
        return Site(name, block, "output", width)

    return {name: site(name) for name in all_sites(config.num_hidden_layers)}


def inner_sites_of(base_model: Any) -> dict[str, Site]:
    """Each layer's heads and its neurons, which can be patched but have no dictionaries."""
    config, sites = base_model.config, []
    row = architecture_of(config.model_type)
    for layer in range(config.num_hidden_layers):
        for kind, path in (("heads", row.heads), ("neurons", row.neurons)):
            module = f"{row.blocks}.{layer}.{path}"
            width = base_model.get_submodule(module).weight.numel() // config.hidden_size
            units = config.num_attention_heads if kind == "heads" else width
            sites.append(Site(f"{kind}_{layer}", module, "input", width, False, units))
    return {site.name: site for site in sites}


def window_of(config: Any, layer: int) -> int | None:
    """How many tokens a layer's attention reaches over, if its mask is what limits that."""
    types = getattr(config, "layer_types", None)
    slides = types is None or types[layer] == "sliding_attention"
    return getattr(config, "sliding_window", None) if slides else None


def writers_of(config: Any) -> list[Site]:
    """What is added to the embedding to make the last residual stream, in execution order."""
    row = architecture_of(config.model_type)
    return [
        Site(f"{kind}_{layer}", f"{row.blocks}.{layer}.{module}", "output", config.hidden_size)
        for layer in range(config.num_hidden_layers)
        for kind, module in (("attn", row.attn), ("mlp", row.mlp))
    ]
