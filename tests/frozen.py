"""A tiny model, dictionaries and probes that are the same on every machine, for the snapshots.

Their weights come from NumPy's generator, since training and torch's own initialisation both vary
with the processor. They test code and say nothing about language.
"""

import zlib
from pathlib import Path

import numpy as np
import tiny
import torch
from gardenpath.probes import store
from gardenpath.probes.probe import Probe
from gardenpath.saes import corpus, local
from gardenpath.saes.dictionary import Dictionary
from transformers import AutoModelForCausalLM

TOKENIZER = Path(__file__).parent / "snapshots" / "tokenizer.json"


def _normal(name, *shape):
    generator = np.random.default_rng(zlib.crc32(name.encode()))
    return torch.from_numpy(generator.standard_normal(shape)).float()


def save_model(folder):
    network = AutoModelForCausalLM.from_pretrained(tiny.save_model(folder))
    with torch.no_grad():
        for name, weight in network.named_parameters():
            is_gain = "norm.weight" in name
            weight.copy_(1 if is_gain else 0.3 * _normal(name, *weight.shape))
    network.save_pretrained(folder)
    # The tiny tokenizer learns from the built-in stimuli, and would change with them.
    (folder / "tokenizer.json").write_bytes(TOKENIZER.read_bytes())
    return str(folder)


def dictionary(width, features, k, name=""):
    directions = torch.nn.functional.normalize(_normal(f"dictionary {name}", features, width))
    zeros = torch.zeros(features), torch.zeros(width)
    return Dictionary(0.5 * directions, zeros[0], directions, zeros[1], k=k)


def probe(width, seed=0):
    untrained = Probe(width, 32)
    for name, weight in untrained.named_parameters():
        weight.data = 0.3 * _normal(f"probe {seed} {name}", *weight.shape)
    return untrained.eval().requires_grad_(False)


def freeze_training():
    """From here on, this process makes frozen things wherever it would train or sample."""

    def train_dictionary(rows, recipe, device):
        name = f"{recipe.seed} {recipe.repeat}"
        return dictionary(len(rows.mean), recipe.features, recipe.k, name)

    def sample(lm, ids, length, generator):
        rest = torch.randint(1, 700, (len(ids), length - ids.shape[1]), generator=generator)
        return torch.cat([ids, rest.to(ids.device)], dim=1)

    local.train, corpus.sample = train_dictionary, sample
    store.train_probe = lambda states, examples, size, steps, seed: probe(states.shape[1], seed)
