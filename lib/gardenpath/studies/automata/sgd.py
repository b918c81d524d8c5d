"""Training as the paper did: SGD at 0.001 on a cosine schedule, for hundreds of epochs.

We do not know its momentum or how its loss was averaged. We use no momentum, and nats a string.
"""

import math
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.torch import load_file, save_file

from gardenpath.runs.cache import Entry
from gardenpath.runs.files import fingerprint
from gardenpath.studies.automata.examples import Examples
from gardenpath.studies.automata.gradients import Learner
from gardenpath.studies.automata.languages import Language
from gardenpath.studies.automata.networks import Network, untrained

ADAMW, SGD = "AdamW", "SGD"
_RATE = 0.001
_STEPS_A_PIECE = 50_000  # some minutes' work


def train_epochs(network: Network, examples: Examples, these: range, total: int, seed: int) -> None:
    """An epoch's order and rate depend on its number alone, so training can resume at any."""
    learner = Learner(network)
    for epoch in these:
        rate = _RATE * (1 + math.cos(math.pi * epoch / total)) / 2
        order = np.random.default_rng([seed, epoch]).permutation(examples.count)
        for start in range(0, examples.count, examples.batch_size):
            rows = order[start : start + examples.batch_size]
            learner.differentiate(examples.batch(rows), len(rows))
            learner.weights.sub_(learner.gradient, alpha=rate)


def load_sgd_network(
    kind: str, language: Language, strings: list[str], epochs: int, seed: int
) -> Network:
    """Trained on first use. The weights are cached along the way, so a stopped run resumes."""
    network = untrained(kind, len(language.symbols) + 1, seed)
    examples = Examples(strings, language.symbols)
    key = {"kind": kind, "symbols": language.symbols, "strings": fingerprint(strings), "seed": seed}

    def build(these: range, folder: Path) -> None:
        train_epochs(network, examples, these, epochs, seed)
        save_file(network.state_dict(), folder / "weights.safetensors")

    stride = max(_STEPS_A_PIECE * examples.batch_size // len(strings), 1)
    for start in range(0, epochs, stride):
        these = range(start, min(start + stride, epochs))
        about = f"{kind} on {language.name}, after {these.stop} epochs of SGD"
        entry = Entry("network", key | {"epochs": [these.stop, epochs]}, about)
        network.load_state_dict(load_file(entry.get(partial(build, these)) / "weights.safetensors"))
    return network.eval().requires_grad_(False)
