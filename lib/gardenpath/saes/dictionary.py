"""The one dictionary type, x = b_dec + features @ w_dec + error, and this project's file for it."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from gardenpath.messages import InputError
from gardenpath.models.products import linear, top_k


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Any centring or scaling of the input is folded into the weights."""

    w_enc: Tensor  # [features, width]
    b_enc: Tensor  # [features]
    w_dec: Tensor  # [features, width]
    b_dec: Tensor  # [width]
    threshold: Tensor | None = None  # [features]: JumpReLU
    k: int = 0  # TopK, if not 0
    grouped: bool = False  # keep the largest in each of k blocks, not the k largest

    @property
    def n_features(self) -> int:
        return self.w_dec.shape[0]

    @property
    def width(self) -> int:
        return self.w_dec.shape[1]

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def to(self, device: torch.device) -> "Dictionary":
        moved: dict = {name: t.to(device, torch.float32) for name, t in self.tensors.items()}
        return replace(self, **moved)

    def encode(self, x: Tensor) -> Tensor:
        """Activations [..., features] of x [..., width]."""
        scores = linear(x, self.w_enc, self.b_enc)
        if self.threshold is not None:
            return scores.relu() * (scores > self.threshold)
        if not self.k:
            return scores.relu()
        if self.grouped:
            blocks = scores.unflatten(-1, (self.k, -1))
            values, where = blocks.max(-1, keepdim=True)
            return torch.zeros_like(blocks).scatter_(-1, where, values.relu()).flatten(-2)
        flat = scores.reshape(-1, self.n_features)
        values, where = top_k(flat, self.k)
        return torch.zeros_like(flat).scatter_(-1, where, values.relu()).view_as(scores)

    def active(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The row, feature and activation wherever a feature fires on x [rows, width]."""
        if self.k and not self.grouped:
            values, where = top_k(linear(x, self.w_enc, self.b_enc), self.k)
            row, slot = (values > 0).nonzero().T
            return row, where[row, slot], values[row, slot]
        features = self.encode(x)
        row, feature = features.nonzero().T
        return row, feature, features[row, feature]

    def decode(self, features: Tensor) -> Tensor:
        return linear(features, self.w_dec.T, self.b_dec)

    def only(self, features: Tensor) -> "Dictionary":
        """These features alone, in this order. They fire as before unless they compete, in TopK."""
        rows: dict = {name: t[features] for name, t in self.tensors.items() if name != "b_dec"}
        return replace(self, **rows)


FORMAT_VERSION = 1


def save_dictionary(sae: Dictionary, path: Path, site: str, model: str, revision: str) -> None:
    """`revision` is the model's identity."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in sae.tensors.items()}
    # One field, because safetensors orders several at random and the file's hash is its identity.
    about = f"{FORMAT_VERSION} {sae.k} {site} {revision} {model}"
    save_file(tensors, path, {"gardenpath": about})


def describe(path: Path) -> dict[str, str]:
    """The file's `k`, `site`, `revision` and `model`; empty if it is not one of ours."""
    with safe_open(path, "pt") as file:
        about = (file.metadata() or {}).get("gardenpath")
    if not about:
        return {}
    version, *values = about.split(" ", 4)
    if int(version) > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}. Upgrade gardenpath to open it.")
    return dict(zip(("k", "site", "revision", "model"), values, strict=True))


def load_native(path: Path) -> Dictionary:
    tensors: dict = load_file(path)
    return Dictionary(**tensors, k=int(describe(path)["k"]))
