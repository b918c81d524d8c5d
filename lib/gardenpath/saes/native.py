"""This project's dictionary file: safetensors that say which model and site they describe."""

from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

from gardenpath.runs.errors import InputError
from gardenpath.saes.dictionary import Dictionary

FORMAT_VERSION = 1


def save_dictionary(sae: Dictionary, path: Path, site: str, model: str, revision: str) -> None:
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
