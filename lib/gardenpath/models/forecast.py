"""Saying what a long job will cost before it starts."""

import shutil
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import torch

from gardenpath.messages import InputError, notice
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.products import linear
from gardenpath.sites import layer_of

_CPU_SIZE = 768  # of the square matrices that are timed


def _best_seconds(work: Callable[[], torch.Tensor]) -> float:
    seconds = []
    for _ in range(7):
        start = time.perf_counter()
        work()[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


@cache
def multiply_rate(device: torch.device) -> float:
    """Floating-point operations a second, at best, in a dense product."""
    size = _CPU_SIZE if device.type == "cpu" else 4096
    matrix = torch.ones(size, size, device=device)
    return 2 * size**3 / _best_seconds(lambda: linear(matrix, matrix))


def pass_cost(lm: LanguageModel) -> float:
    """Operations to take one token through the blocks."""
    weights = sum(p.numel() for p in lm.network.base_model.parameters())
    return 2.0 * (weights - lm.network.get_input_embeddings().weight.numel())


def pass_cost_to(lm: LanguageModel, sites: Iterable[str]) -> float:
    """`pass_cost` for a pass that stops once it has reached these sites."""
    return pass_cost(lm) * (max(map(layer_of, sites)) + 1) / lm.n_layers


def overhead_at(lm: LanguageModel, share: float) -> float:
    """Time outside the dense products, from its `share` of them in a model 512 wide. It grows with
    the width, and they grow with its square."""
    return share * min(512 / lm.width, 1)


def minutes_for(lm: LanguageModel, operations: float) -> float:
    return operations / (0.8 * multiply_rate(lm.device)) / 60


def in_words(minutes: float) -> str:
    return f"about {minutes / 60:.1f} hours" if minutes >= 90 else f"about {minutes:.0f} minutes"


def forecast(lm: LanguageModel, what: str, operations: float) -> None:
    minutes = minutes_for(lm, operations)
    if minutes >= 90:
        notice(
            f"{what} will take {in_words(minutes)} on this {lm.device.type}. To cut "
            "that, use a GPU, fewer items or fewer sites, such as -p sites resid/6."
        )
    elif minutes >= 1.5:
        notice(f"{what} will take {in_words(minutes)}, once; the result is cached.")


def require_disk(what: str, size: float, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free
    if size > free:
        raise InputError(
            f"{what} needs {size / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f} GB free. "
            "Free some space, move the cache (GARDENPATH_CACHE, HF_HOME) or use fewer sites."
        )
