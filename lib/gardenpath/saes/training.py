"""Training a TopK dictionary: its rows, its gradients, its optimiser and its schedule.

Only k features a row are active, so the decoder and every gradient are sparse sums, and the
encoder's is the one dense product in a step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from gardenpath.models.products import linear, top_k
from gardenpath.models.streaming import Spill
from gardenpath.saes.dictionary import Dictionary

_SHUFFLE_ROWS = 16_384  # rows in memory at once, whatever the size of the corpus
_BETAS = (0.7, 0.9)  # a run has a few hundred steps, too few for Adam's usual long memory
_EPSILON = 1e-8
_RATE_SHARES = {"w_enc": 0.4}  # of the learning rate: the encoder's rows are the shorter
_REVIVE_EVERY = 24  # steps
# A processor with instructions for bfloat16 multiplies it two or three times as fast as float32.
_HAS_BFLOAT16 = torch.backends.cpu.get_cpu_capability() == "AVX512" and any(
    torch.cpu.get_capabilities().get(name) for name in ("amx_bf16", "avx512_bf16")
)
_SCORED_AT_ONCE = 2**24  # scores, so that a large dictionary's take little memory
_WORTH_ROUNDING = 2**16  # weights in an encoder


@dataclass(frozen=True)
class Recipe:
    features: int
    k: int = 32
    passes: float = 2.0
    batch: int = 512
    rate: float = 0.008
    seed: int = 0
    repeat: int = 0  # with the seed, it decides the initialisation and the order of the rows


class TrainingRows:
    """A site's activations as (x - mean) / scale, without outliers. Threads may share it.

    `kept` holds a mask [rows, tokens] for each piece [rows, tokens, width] of the activations.
    """

    def __init__(self, activations: Spill, kept: Sequence[Tensor] | None = None) -> None:
        self._activations = activations
        norms = [piece.norm(dim=-1).flatten() for piece in iter(activations)]
        masks = [mask.flatten() for mask in kept] if kept else [norm >= 0 for norm in norms]
        # First tokens have huge norms and would take over the loss.
        limit = 3 * torch.cat(norms)[torch.cat(masks)].median()
        self._places = [
            (mask & (norm <= limit)).nonzero()[:, 0]
            for mask, norm in zip(masks, norms, strict=True)
        ]
        self._blocks = min(-(-len(self) // _SHUFFLE_ROWS), len(activations))
        sample = self._read(np.arange(0, len(activations), self._blocks))
        self.mean = sample.mean(0)
        self.scale = sample.sub_(self.mean).square_().mean().sqrt()

    def __len__(self) -> int:
        return sum(map(len, self._places))

    def _read(self, pieces: np.ndarray) -> Tensor:
        return torch.cat(
            [self._activations[n].flatten(0, -2).index_select(0, self._places[n]) for n in pieces]
        )

    def blocks(self, random: np.random.Generator) -> Iterator[Tensor]:
        """One pass, as blocks [rows, width] of pieces from all over the corpus."""
        for pieces in np.array_split(random.permutation(len(self._places)), self._blocks):
            yield self._read(pieces).sub_(self.mean).div_(self.scale)

    def batches(self, size: int, random: np.random.Generator) -> Iterator[Tensor]:
        """Shuffled batches [about `size`, width], pass after pass without end."""
        while True:
            for block in self.blocks(random):
                order = torch.from_numpy(random.permutation(len(block)))
                for rows in order.tensor_split(max(round(len(block) / size), 1)):
                    yield block.index_select(0, rows)


def train(rows: TrainingRows, recipe: Recipe, device: torch.device) -> Dictionary:
    random = np.random.default_rng(np.random.SeedSequence(recipe.seed, spawn_key=[recipe.repeat]))
    sae = _initial(next(rows.blocks(random)), recipe, random).to(device)
    adam = RowAdam(sae.tensors)
    steps = max(int(recipe.passes * len(rows) / recipe.batch), 1)
    fired = torch.zeros(recipe.features, device=device)
    for step, x in zip(range(1, steps + 1), rows.batches(recipe.batch, random), strict=False):
        gradients, error, counts = sparse_gradients(x.to(device), sae)
        warm_up, decay = 20 * step / steps, (steps - step + 1) / (0.5 * steps)
        adam.update(gradients, recipe.rate * min(1, warm_up, decay))
        sae.w_dec.div_(sae.w_dec.norm(dim=1, keepdim=True))
        fired += counts
        if step % _REVIVE_EVERY == 0 and step < 0.7 * steps:
            _revive(sae, fired < 5, error)
            fired.zero_()

    mean, scale = rows.mean.to(device), rows.scale.to(device)
    b_enc, b_dec = sae.b_enc * scale - sae.w_enc @ mean, sae.b_dec * scale + mean
    return Dictionary(sae.w_enc, b_enc, sae.w_dec, b_dec, k=sae.k)


def _initial(x: Tensor, recipe: Recipe, random: np.random.Generator) -> Dictionary:
    """Start each feature at a data point plus noise."""
    points = x[random.integers(len(x), size=recipe.features)]
    noise = torch.from_numpy(random.standard_normal(points.shape, np.float32))
    w_dec = normalize(normalize(points) + normalize(noise))
    zeros = torch.zeros(recipe.features), torch.zeros(x.shape[1])
    return Dictionary(0.15 * w_dec, zeros[0], w_dec, zeros[1], k=min(recipe.k, recipe.features))


def _chosen(x: Tensor, sae: Dictionary) -> tuple[Tensor, Tensor]:
    """Each row's largest scores and their features [n, k], in mixed precision if that is quicker."""
    w_enc, b_enc = sae.w_enc, sae.b_enc
    if _HAS_BFLOAT16 and x.is_cpu and w_enc.numel() >= _WORTH_ROUNDING:
        x, w_enc, b_enc = x.bfloat16(), w_enc.bfloat16(), b_enc.bfloat16()
    pieces = x.split(max(_SCORED_AT_ONCE // sae.n_features, 256))
    values, indices = zip(*(top_k(linear(p, w_enc, b_enc), sae.k) for p in pieces), strict=True)
    return torch.cat(values), torch.cat(indices)


def sparse_gradients(x: Tensor, sae: Dictionary) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """Gradients of half the summed squared error over x [n, width], the errors, and how often
    each feature was chosen."""
    values, indices = _chosen(x, sae)
    values = values.float().relu().requires_grad_()
    decoded = embedding_bag(indices, sae.w_dec, per_sample_weights=values, mode="sum")
    error = (sae.b_dec - x).add_(decoded.detach())
    (d_values,) = torch.autograd.grad(decoded, values, error)
    values = values.detach()
    d_scores = d_values * (values > 0)

    # NumPy has a radix sort for small integers, which is ten times faster than torch's sort.
    chosen = indices.flatten().cpu().numpy().astype(np.min_scalar_type(sae.n_features))
    order = torch.from_numpy(chosen.argsort(kind="stable")).to(x.device)
    counts = torch.bincount(indices.flatten(), minlength=sae.n_features)
    rows, offsets = order // sae.k, counts.cumsum(0) - counts

    def by_feature(table: Tensor, weights: Tensor) -> Tensor:
        """For each feature, a weighted sum of the rows of table [n, ...] that chose it."""
        weights = weights.flatten().index_select(0, order)
        return embedding_bag(rows, table, offsets, mode="sum", per_sample_weights=weights)

    gradients = {
        "w_enc": by_feature(x, d_scores),
        "b_enc": by_feature(x.new_ones(len(x), 1), d_scores)[:, 0],
        "w_dec": by_feature(error, values),
        "b_dec": error.sum(0),
    }
    return gradients, error, counts


class RowAdam:
    """Adam with one mean square for each row of a matrix, not one for each weight. That trains as
    well, and touches a third less memory."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self._weights = {name: weight.view(len(weight), -1) for name, weight in weights.items()}
        self._momenta = {name: torch.zeros_like(w) for name, w in self._weights.items()}
        self._squares = {name: w.new_zeros(len(w), 1) for name, w in self._weights.items()}
        self._taken = 0

    def update(self, gradients: dict[str, Tensor], rate: float) -> None:
        self._taken += 1
        first, second = (1 - beta**self._taken for beta in _BETAS)  # Adam's corrections for bias
        for name, weight in self._weights.items():
            gradient = gradients[name].view_as(weight)
            square = gradient.norm(dim=1, keepdim=True).square() / weight.shape[1]
            momentum = self._momenta[name].lerp_(gradient, 1 - _BETAS[0])
            size = (self._squares[name].lerp_(square, 1 - _BETAS[1]) / second).sqrt() + _EPSILON
            weight.addcmul_(momentum, _RATE_SHARES.get(name, 1) * rate / first / size, value=-1)


def _revive(sae: Dictionary, dead: Tensor, error: Tensor) -> None:
    """Point features that no longer fire at what the worst-fitted rows still lack."""
    features = dead.nonzero()[: len(error), 0]
    directions = -normalize(error[error.norm(dim=1).topk(len(features)).indices])
    sae.w_dec[features] = directions
    sae.w_enc[features] = directions * sae.w_enc[~dead].norm(dim=1).median()
    sae.b_enc[features] = 0
