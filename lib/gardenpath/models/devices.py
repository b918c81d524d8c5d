"""The device and dtype, the memory there, and what stays in float32 whatever the dtype."""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from gardenpath.messages import InputError

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def pick_device(name: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind, found in present.items() if found]
    device = torch.device(usable[0] if name == "auto" else name)
    if device.type not in usable or (device.index or 0) >= max(torch.cuda.device_count(), 1):
        raise InputError(f"device={name} is not on this machine. Use auto or one of {usable}.")
    return device


def _container_limits() -> list[int]:
    """The memory limits of this process's Linux control group, and of the groups above it.

    Docker, Kubernetes and SLURM set these, and the host's total says nothing of them.
    """
    files = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            if not controllers:  # version 2
                files.append(_GROUPS / level / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(_GROUPS / "memory" / level / "memory.limit_in_bytes")
    limits = [file.read_text().strip() for file in files if os.access(file, os.R_OK)]
    return [int(limit) for limit in limits if limit.isdigit()]  # "max" is no limit


def total_memory(device: torch.device) -> int:
    """Total, not free, so that batch sizes and thus results do not depend on other programs."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return min([psutil.virtual_memory().total, *_container_limits()])


def pick_dtype(name: str, device: torch.device, parameters: int) -> torch.dtype:
    """float32 unless it would fill half an accelerator; half precision crawls on most CPUs."""
    if name != "auto":
        return getattr(torch, name)
    share = 0.8 if device.type == "cpu" else 0.5
    return torch.float32 if 4 * parameters < share * total_memory(device) else torch.bfloat16


_PIECE = 8_192  # rows of the unembedding that exist in float32 at once


def keep_head_in_float32(network: Any, ids: Tensor) -> None:
    """Change a half-precision model in place. `ids` [rows, tokens] are any that it can read.

    Pythia's logits lie near 1,000, where bfloat16 counts in steps of 4 or 8.
    """
    head = network.get_output_embeddings()
    if network.dtype == torch.float32 or not isinstance(head, nn.Linear):
        return
    if norm := _norm_before(head, network, ids):
        norm.float().register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))
    head.forward = partial(_unembed, head)  # type: ignore[method-assign]


def _norm_before(head: nn.Module, network: Any, ids: Tensor) -> nn.Module | None:
    """The norm whose output the head reads directly, found by watching one pass."""
    outputs: dict[nn.Module, Any] = {}
    read: list[Tensor] = []
    with ExitStack() as hooks:
        for module in network.modules():
            if type(module).__name__.endswith("Norm"):
                hooks.enter_context(
                    module.register_forward_hook(lambda m, _, output: outputs.update({m: output}))
                )
        hooks.enter_context(head.register_forward_pre_hook(lambda _, inputs: read.extend(inputs)))
        network(ids)
    for norm, output in outputs.items():
        if read and isinstance(output, Tensor) and output.data_ptr() == read[0].data_ptr():
            return norm
    return None


def _unembed(head: nn.Linear, hidden: Tensor) -> Tensor:
    """Logits [..., vocabulary]. The weights stay as they are: the embedding may share them."""

    def product(states: Tensor, weights: Tensor) -> Tensor:
        return states @ weights.float().T

    # A checkpoint stops the backward pass from holding every piece's float32 copy.
    multiply = partial(checkpoint, product, use_reentrant=False)
    logits = torch.cat([multiply(hidden.float(), rows) for rows in head.weight.split(_PIECE)], -1)
    return logits if head.bias is None else logits + head.bias
