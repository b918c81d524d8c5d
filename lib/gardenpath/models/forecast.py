"""Saying what a long job will cost before it starts."""

import shutil
import time
from functools import cache
from pathlib import Path

import torch

from gardenpath.models.language_model import LanguageModel
from gardenpath.models.products import linear
from gardenpath.runs.errors import InputError
from gardenpath.runs.progress import notice


@cache
def multiply_rate(device: torch.device) -> float:
    """Floating-point operations a second, at best, in a dense product."""
    size = 768 if device.type == "cpu" else 4096
    matrix, seconds = torch.ones(size, size, device=device), []
    for _ in range(5):
        start = time.perf_counter()
        linear(matrix, matrix)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return 2 * size**3 / min(seconds)


def pass_cost(lm: LanguageModel) -> float:
    """Operations to take one token through the blocks."""
    weights = sum(p.numel() for p in lm.network.base_model.parameters())
    return 2.0 * (weights - lm.network.get_input_embeddings().weight.numel())


def minutes_for(lm: LanguageModel, operations: float) -> float:
    return operations / (0.8 * multiply_rate(lm.device)) / 60


def forecast(lm: LanguageModel, what: str, operations: float) -> None:
    minutes = minutes_for(lm, operations)
    if minutes >= 90:
        notice(
            f"{what} will take about {minutes / 60:.1f} hours on this {lm.device.type}. To cut "
            "that, use a GPU, fewer items or fewer sites, such as -p sites resid/6."
        )
    elif minutes >= 1.5:
        notice(f"{what} will take about {minutes:.0f} minutes, once; the result is cached.")


def require_disk(what: str, size: float, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free
    if size > free:
        raise InputError(
            f"{what} needs {size / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f} GB free. "
            "Free some space, move the cache (GARDENPATH_CACHE, HF_HOME) or use fewer sites."
        )
