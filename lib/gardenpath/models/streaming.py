"""Activations for more text than memory holds: one layer at a time, spilled to disk."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from gardenpath.models.language_model import LanguageModel
from gardenpath.models.rough import RoughModel
from gardenpath.runs.paths import cache_root
from gardenpath.runs.site_names import layer_of, site_order, stream_into


class Spill:
    """A list of tensors in a nameless file, which the system reclaims even after a kill."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=cache_root())  # noqa: SIM115
        self._offsets: list[int] = []

    def append(self, tensor: Tensor) -> None:
        self._offsets.append(self._file.seek(0, 2))
        np.save(self._file, tensor.cpu().numpy())

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Tensor:
        self._file.seek(self._offsets[index])
        return torch.from_numpy(np.load(self._file))

    def __del__(self) -> None:
        self._file.close()


def stream(
    lm: LanguageModel,
    batches: Sequence[Tensor],
    sites: Sequence[str],
    rough: RoughModel | None = None,
) -> Iterator[tuple[str, Spill]]:
    """Yield each site with its activations [rows, tokens, width] for every batch of ids.

    Each block runs once, from the residual stream that the last one left on disk.
    """
    states: Spill | None = None
    next_layer = 0
    for layer, group in groupby(sorted(sites, key=site_order), key=layer_of):
        wanted = list(group)
        exit_site = stream_into(layer + 1)
        spills = {site: Spill() for site in {*wanted, exit_site}}
        for index, ids in enumerate(batches):
            resume = (next_layer, states[index].to(lm.device)) if states and next_layer else None
            with rough.in_use(from_start=True) if rough else nullcontext():
                recorded = lm.record(ids.to(lm.device), spills, resume=resume)
            for site, activation in recorded.items():
                spills[site].append(activation)
        states, next_layer = spills[exit_site], layer + 1
        for site in wanted:
            yield site, spills.pop(site)
