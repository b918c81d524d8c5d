"""A pretend accelerator, for machines with none. Its tensors lie in the CPU's memory, say that they
are on `mps`, and refuse what a real one would: mixed devices, NumPy, float64 and CPU generators.

Where a tensor lies is marked on its storage, so that views and parameters follow it.
"""

from contextlib import contextmanager
from threading import Thread
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps")
# These take a tensor only for its shape or its place in the graph, or may cross devices.
_ANY_DEVICE = {"copy_", "view_as", "expand_as", "grad", "backward", "__set__"}
_ANY_DEVICE |= {"_has_compatible_shallow_copy_type"}


class RefusedError(RuntimeError):
    pass


def _is_dense(value):
    return isinstance(value, Tensor) and value.layout == torch.strided


def _is_there(tensor):
    return getattr(tensor.untyped_storage(), "is_there", False)


def _put_there(result):
    for tensor in filter(_is_dense, tree_leaves(result)):
        if tensor.dtype == torch.float64:
            raise RefusedError("float64 on the device")
        tensor.untyped_storage().is_there = True
    return result


def _kind(value):
    return torch.device(value).type if isinstance(value, str | torch.device) else None


def _moved(tensor, *args, **kwargs):
    there, dtype = _is_there(tensor), tensor.dtype
    for value in (*args, kwargs.get("device"), kwargs.get("dtype")):
        if isinstance(value, Tensor):
            there, dtype = _is_there(value), value.dtype
        elif isinstance(value, torch.dtype):
            dtype = value
        elif _kind(value) == "meta":
            return tensor.to(*args, **kwargs)
        elif _kind(value):
            there = _kind(value) == DEVICE.type
    result = tensor.to(dtype, copy=there != _is_there(tensor) or kwargs.get("copy", False))
    return _put_there(result) if there else result


def _check(name, args, tensors):
    if name in ("numpy", "__array__"):
        raise RefusedError("NumPy cannot read a tensor on the device")
    if name in ("__getitem__", "__setitem__", "index_put", "index_put_") and _is_there(args[0]):
        # An index may be on the CPU, and so may a value that is copied into a slice.
        indices = tree_leaves(args[1])
        is_slice = all(isinstance(i, int | slice | type(...) | None) for i in indices)
        tensors = [] if is_slice else list(filter(_is_dense, args[2:]))
    if name not in _ANY_DEVICE and any(t.dim() and not _is_there(t) for t in tensors):
        raise RefusedError(f"{name} mixes tensors on the CPU and on the device")


class _Pretence(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if name in ("to", "cpu"):
            return _moved(*args, *["cpu"] * (name == "cpu"), **kwargs)
        if name == "_parse_to":
            return function(*args, **kwargs)
        tensors = list(filter(_is_dense, tree_leaves((args, kwargs))))
        there = any(map(_is_there, tensors))
        if name == "__get__" and there and function.__self__.__name__ in ("device", "is_cpu"):
            return DEVICE if function.__self__.__name__ == "device" else False
        if (asked := _kind(kwargs.get("device"))) in ("cpu", DEVICE.type):
            there, kwargs["device"] = asked == DEVICE.type, "cpu"
        elif there and not kwargs.get("force"):
            _check(name, args, tensors)
        if there and kwargs.get("generator") is not None:
            raise RefusedError(f"{name} draws on the device with a CPU generator")
        result = function(*args, **kwargs)
        if name == "as_tensor":  # it would share its input's storage
            result = result.clone()
        return _put_there(result) if there and name != "copy_" else result


@contextmanager
def pretend_device():
    """Within this, `device auto` picks the pretend accelerator."""
    start = Thread.run

    def in_the_pretence(thread):  # torch keeps its modes for each thread apart
        with _Pretence():
            start(thread)

    with (
        mock.patch("torch.backends.mps.is_available", lambda: True),
        mock.patch.object(Thread, "run", in_the_pretence),
        _Pretence(),
    ):
        yield DEVICE
