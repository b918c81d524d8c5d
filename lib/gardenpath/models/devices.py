"""Choosing a device and dtype, and sizing work to the memory there."""

import psutil
import torch

from gardenpath.runs.errors import InputError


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


def total_memory(device: torch.device) -> int:
    """Total, not free, so that batch sizes and thus results do not depend on other programs."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return psutil.virtual_memory().total


def pick_dtype(name: str, device: torch.device, parameters: int) -> torch.dtype:
    """float32 unless it would fill half an accelerator; half precision crawls on most CPUs."""
    if name != "auto":
        return getattr(torch, name)
    share = 0.8 if device.type == "cpu" else 0.5
    return torch.float32 if 4 * parameters < share * total_memory(device) else torch.bfloat16
