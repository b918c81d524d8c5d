"""The device, the memory there, and how wide the weights can be held in it."""

import os
from pathlib import Path

import psutil
import torch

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


def pick_dtype(
    name: str, device: torch.device, parameters: int, stored: torch.dtype
) -> torch.dtype:
    """How the blocks' weights are held. All arithmetic is in float32, whatever this is."""
    # Activations, dictionaries and the system need the other two thirds.
    if name == "float32" or (name == "auto" and 3 * 4 * parameters < total_memory(device)):
        return torch.float32
    if stored.itemsize == 2:  # which loses nothing, where the other 16-bit format would
        return stored
    return torch.float16 if name == "auto" else getattr(torch, name)
