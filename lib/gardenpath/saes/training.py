"""Training a TopK dictionary with one dense product a step, in eight bits where that is faster.

Only k features a row are active, so the decoder and every gradient are sparse sums.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from gardenpath.models.products import linear, rough_linear
from gardenpath.models.streaming import Spill
from gardenpath.saes.dictionary import Dictionary, top_k

_SHUFFLE_ROWS = 16_384  # rows in memory at once, whatever the size of the corpus
_REVIVE_EVERY = 24  # steps
_BETAS = (0.8, 0.97)  # a run has a few hundred steps, too few for Adam's usual long memory


@dataclass(frozen=True)
class Recipe:
    features: int
    k: int = 32
    passes: float = 1.75
    batch: int = 512
    rate: float = 0.004
    seed: int = 0


def sparse_gradients(
    x: Tensor, sae: Dictionary, scores: Tensor | None = None
) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """Gradients of the mean squared error over x [n, width], the errors, and firing counts.

    `scores` [n, features] may stand in for the encoder's exact ones.
    """
    scores = linear(x, sae.w_enc, sae.b_enc) if scores is None else scores
    values, indices = top_k(scores, sae.k)  # [n, k]
    values = values.relu().requires_grad_()
    decoded = embedding_bag(indices, sae.w_dec, per_sample_weights=values, mode="sum")
    error = decoded.detach() + sae.b_dec - x
    d_output = error * (2 / len(x))
    (d_values,) = torch.autograd.grad(decoded, values, d_output)
    values = values.detach()
    d_scores = d_values * (values > 0)

    # Regroup the active entries by feature, so that each feature sums over its own rows.
    flat = indices.flatten()
    # NumPy has a radix sort for small integers, which is over ten times faster than torch's sort.
    small = flat.cpu().numpy().astype(np.min_scalar_type(sae.n_features))
    order = torch.from_numpy(small.argsort(kind="stable")).to(x.device)
    counts = torch.bincount(flat, minlength=sae.n_features)
    rows, offsets = order // sae.k, counts.cumsum(0) - counts

    def by_feature(table: Tensor, weights: Tensor) -> Tensor:
        weights = weights.flatten()[order]
        return embedding_bag(rows, table, offsets, mode="sum", per_sample_weights=weights)

    gradients = {
        "w_enc": by_feature(x, d_scores),
        "b_enc": by_feature(x.new_ones(len(x), 1), d_scores)[:, 0],
        "w_dec": by_feature(d_output, values),
        "b_dec": d_output.sum(0),
    }
    return gradients, error, counts


def train(activations: Spill, recipe: Recipe, device: torch.device) -> Dictionary:
    generator = torch.Generator().manual_seed(recipe.seed)
    first = next(_shuffled_rows(activations, generator, torch.inf))
    # First tokens have huge norms and would take over the loss.
    limit = float(3 * first.norm(dim=1).median())
    first = first[first.norm(dim=1) <= limit]
    mean = first.mean(0)
    scale = (first - mean).square().mean().sqrt()

    total = sum(int((piece.norm(dim=-1) <= limit).sum()) for piece in iter(activations))
    steps = max(int(recipe.passes * total / recipe.batch), 1)
    sae = _initial((first - mean) / scale, recipe, generator).to(device)
    optimiser = torch.optim.Adam(sae.tensors.values(), recipe.rate, _BETAS, fused=True)
    fired = torch.zeros(recipe.features, device=device)

    def batches() -> Iterator[Tensor]:
        while True:
            for rows in _shuffled_rows(activations, generator, limit):
                rows = rows.sub_(mean).div_(scale).to(device)
                yield from rows.tensor_split(max(len(rows) // recipe.batch, 1))

    for step, x in zip(range(1, steps + 1), batches(), strict=False):
        scores = rough_linear(sae.w_enc, once=True)(x, sae.b_enc)
        gradients, error, counts = sparse_gradients(x, sae, scores)
        for name, weight in sae.tensors.items():
            weight.grad = gradients[name]
        warm_up, decay = 20 * step / steps, (steps - step + 1) / (0.5 * steps)
        optimiser.param_groups[0]["lr"] = recipe.rate * min(1, warm_up, decay)
        optimiser.step()
        sae.w_dec.div_(sae.w_dec.norm(dim=1, keepdim=True))
        fired += counts
        if step % _REVIVE_EVERY == 0 and step < 0.7 * steps:
            _revive(sae, fired < 5, error)
            fired.zero_()

    mean, scale = mean.to(device), scale.to(device)
    b_enc, b_dec = sae.b_enc * scale - sae.w_enc @ mean, sae.b_dec * scale + mean
    return Dictionary(sae.w_enc.detach(), b_enc, sae.w_dec.detach(), b_dec, k=sae.k)


def _shuffled_rows(
    activations: Spill, generator: torch.Generator, limit: float
) -> Iterator[Tensor]:
    """One pass over the rows whose norm is within `limit`, as shuffled blocks [rows, width]."""
    order = torch.randperm(len(activations), generator=generator)
    piece_rows = activations[0].shape[:-1].numel()
    for group in order.tensor_split(-(-len(order) * piece_rows // _SHUFFLE_ROWS)):
        rows = torch.cat([activations[index].flatten(0, -2) for index in group.tolist()])
        shuffle = torch.randperm(len(rows), generator=generator)
        yield rows.index_select(0, shuffle[rows.norm(dim=1)[shuffle] <= limit])


def _initial(x: Tensor, recipe: Recipe, generator: torch.Generator) -> Dictionary:
    """Start each feature at a data point plus noise."""
    points = x[torch.randint(len(x), (recipe.features,), generator=generator)]
    w_dec = normalize(normalize(points) + normalize(torch.randn(points.shape, generator=generator)))
    zeros = torch.zeros(recipe.features), torch.zeros(x.shape[1])
    return Dictionary(0.3 * w_dec, zeros[0], w_dec, zeros[1], k=min(recipe.k, recipe.features))


def _revive(sae: Dictionary, dead: Tensor, error: Tensor) -> None:
    """Point features that no longer fire at what the worst-fitted rows still lack."""
    features = dead.nonzero()[: len(error), 0]
    directions = -normalize(error[error.norm(dim=1).topk(len(features)).indices])
    sae.w_dec[features] = directions
    sae.w_enc[features] = directions * sae.w_enc[~dead].norm(dim=1).median()
    sae.b_enc[features] = 0
