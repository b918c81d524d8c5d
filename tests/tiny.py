"""Tiny random models and dictionaries. They test code and say nothing about language."""

from functools import cache

import pandas as pd
import torch
from gardenpath.data.grammar import lexicon
from gardenpath.data.stimuli import load_stimuli
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.store import Dictionaries, Stored
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

GROUPED = {"num_key_value_heads": 2, "intermediate_size": 32}
LABELS = "him them ever often any some dog give Paris Rome Berlin Madrid Yes No"
CONFIGS = {
    "gpt_neox": {"intermediate_size": 32, "rotary_pct": 0.5},
    "gpt2": {},
    "gpt_neo": {"attention_types": [[["global", "local", "global"], 1]], "num_layers": 3},
    "opt": {"ffn_dim": 32, "word_embed_proj_dim": 16, "init_std": 0.3},
    "olmo2": GROUPED,
    "gemma3_text": GROUPED
    | {"head_dim": 6, "layer_types": ["sliding_attention", "full_attention", "sliding_attention"]},
    "llama": GROUPED,
    "mistral": GROUPED,
    "qwen2": GROUPED,
    "qwen3": GROUPED | {"head_dim": 4},
    "gemma2": GROUPED
    | {
        "head_dim": 6,
        "final_logit_softcapping": 2.0,
        "attn_logit_softcapping": 0.5,
        "query_pre_attn_scalar": 1,
    },
}
WITHOUT_SITES = {
    "cohere": GROUPED | {"logit_scale": 0.25},  # scales its logits
    "bert": GROUPED | {"is_decoder": True},  # has a layer and a bias in its head
    "mamba": {"state_size": 4, "max_position_embeddings": None},  # has no attention
    "opt": {"do_layer_norm_before": False, "word_embed_proj_dim": 8},  # as in OPT-350m
}


@cache
def tokenizer(bos, size=700, more_text=()):
    """Byte-level, with so few merges that many words split."""
    text = [*load_stimuli()["sentence_control"], *(" ".join(words) for words in lexicon().values())]
    text += more_text
    text += [f"So {LABELS}"] * 60  # patching needs its labels whole
    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=["<s>"], initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator(text, trainer)
    if bos:
        core.post_processor = processors.TemplateProcessing(
            single="<s> $A", special_tokens=[("<s>", 0)]
        )
    template = "<s>user\n{{ messages[0].content }}<s>assistant\n\n"
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="<s>", chat_template=template
    )


def save_model(folder, kind="gpt_neox", seed=0, words=700, **changes):
    settings = {
        "hidden_size": 16,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "vocab_size": words,
    }
    settings |= {"max_position_embeddings": 256, "initializer_range": 0.3}
    settings |= {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": None}
    torch.manual_seed(seed)
    config = AutoConfig.for_model(kind, **settings | CONFIGS.get(kind, {}) | changes)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer(kind in ("llama", "gemma2"), words).save_pretrained(folder)
    return str(folder)


def random_dictionary(width, seed=0, features=48, **settings):
    generator = torch.Generator().manual_seed(seed)
    w_enc, w_dec, b_enc, b_dec = (
        0.3 * torch.randn(shape, generator=generator)
        for shape in ((features, width), (features, width), (features,), (width,))
    )
    return Dictionary(w_enc, b_enc, w_dec, b_dec, **settings)


def dictionaries_of(lm, by_site, name="given"):
    files = {site: Stored(site, by_site.__getitem__, f"{name} {site}") for site in by_site}
    return Dictionaries(lm, "test", files)


def random_dictionaries(lm):
    """Every other one is TopK, and the rest ReLU."""
    sites = enumerate(lm.sites.values())
    return dictionaries_of(
        lm, {s.name: random_dictionary(s.width, n, k=6 * (n % 2)) for n, s in sites}, "random"
    )


def mixed_items():
    """Prefixes of several lengths, one with continuations of several tokens."""
    items = load_stimuli().iloc[[0, 2, 4, 7, 13]].reset_index(drop=True)
    endings = [*items["continuations"][:-1], (" and galloped", " wriggled")]
    return items.assign(continuations=pd.Series(endings))
