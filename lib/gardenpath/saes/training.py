"""Training a TopK dictionary: its start, its schedule, and the revival of dead features."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gardenpath.models.streaming import Spill
from gardenpath.runs.files import cache_root
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.steps import FusedStep, PlainStep, sparse_gradients
from gardenpath.saes.training_rows import TrainingRows, write_rows

__all__ = ["Recipe", "sparse_gradients", "train", "train_on_rows"]

_REVIVE_EVERY = 24  # steps


@dataclass(frozen=True)
class Recipe:
    features: int
    k: int = 32
    passes: float = 2.0
    batch: int = 512
    rate: float = 0.008
    seed: int = 0
    repeat: int = 0  # with the seed, it decides the initialisation and the order of the rows


def train(activations: Spill, recipe: Recipe, device: torch.device) -> Dictionary:
    """A dictionary for activations as `stream` gives them."""
    with tempfile.TemporaryDirectory(dir=cache_root()) as folder:
        write_rows(activations, Path(folder))
        with closing(TrainingRows(Path(folder))) as rows:
            return train_on_rows(rows, recipe, device)


def train_on_rows(rows: TrainingRows, recipe: Recipe, device: torch.device) -> Dictionary:
    random = np.random.default_rng(np.random.SeedSequence(recipe.seed, spawn_key=[recipe.repeat]))
    sae = _initial(next(rows.blocks(random)), recipe, random).to(device)
    take_step = FusedStep(sae) if device.type == "cpu" else PlainStep(sae)
    steps = max(int(recipe.passes * len(rows) / recipe.batch), 1)
    fired = torch.zeros(recipe.features, device=device)
    for step, x in zip(range(1, steps + 1), rows.batches(recipe.batch, random), strict=False):
        warm_up, decay = 20 * step / steps, (steps - step + 1) / (0.5 * steps)
        error, counts = take_step(x.to(device), recipe.rate * min(1, warm_up, decay))
        fired += counts
        if step % _REVIVE_EVERY == 0 and step < 0.7 * steps:
            _revive(sae, fired < 5, error)
            take_step.reread()
            fired.zero_()

    mean, scale = rows.mean.to(device), rows.scale.to(device)
    b_enc, b_dec = sae.b_enc * scale - sae.w_enc @ mean, sae.b_dec * scale + mean
    return Dictionary(sae.w_enc.detach(), b_enc, sae.w_dec.detach(), b_dec, k=sae.k)


def _initial(x: Tensor, recipe: Recipe, random: np.random.Generator) -> Dictionary:
    """Start each feature at a data point plus noise."""
    points = x[random.integers(len(x), size=recipe.features)].float()
    noise = torch.from_numpy(random.standard_normal(points.shape, np.float32))
    w_dec = normalize(normalize(points) + normalize(noise))
    zeros = torch.zeros(recipe.features), torch.zeros(x.shape[1])
    return Dictionary(0.15 * w_dec, zeros[0], w_dec, zeros[1], k=min(recipe.k, recipe.features))


def _revive(sae: Dictionary, dead: Tensor, error: Tensor) -> None:
    """Point features that no longer fire at what the worst-fitted rows still lack."""
    features = dead.nonzero()[: len(error), 0]
    directions = -normalize(error[error.norm(dim=1).topk(len(features)).indices])
    sae.w_dec[features] = directions
    sae.w_enc[features] = directions * sae.w_enc[~dead].norm(dim=1).median()
    sae.b_enc[features] = 0
