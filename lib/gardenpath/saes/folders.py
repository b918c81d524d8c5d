"""Finding the dictionaries in a folder, and which site of which model each describes."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from safetensors import SafetensorError
from torch import nn

from gardenpath.messages import InputError, notice
from gardenpath.models.identity import is_former_name
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.cache import content_hash
from gardenpath.runs.files import fingerprint
from gardenpath.saes import formats
from gardenpath.saes.dictionary import Dictionary, describe, load_native
from gardenpath.saes.store import Stored

_HOOKS = {
    "hook_resid_post": ("resid", "output"),
    "hook_mlp_out": ("mlp", "output"),
    "hook_attn_out": ("attn", "output"),
    "attn.hook_z": ("attn", "input"),
}


def native_file(path: Path) -> Stored:
    return Stored(path, load_native, content_hash(path)[:16])


def scan_folder(lm: LanguageModel, folder: Path, sites: list[str]) -> dict[str, Stored]:
    """The folder's dictionaries for `sites`, in our format, SAELens's, sparsify's or Marks's."""
    found: dict[str, Stored] = {}
    for path in _weight_files(folder.absolute()):
        site, read = _identify(lm, path)
        if site in found:
            raise InputError(
                f"{found[site].path} and {path} both describe {site}. Use a folder with one "
                "dictionary for each site: of several seeds or trainers, keep one."
            )
        if read is load_native and site in sites:
            found[site] = native_file(path)
        elif site in sites:
            hashes = [content_hash(file) for file in (path, *path.parent.glob("cfg.json"))]
            found[site] = Stored(path, read, fingerprint(hashes))
    if not found:
        raise InputError(
            f"{folder} has no dictionary for the chosen sites. It should hold files from "
            "`gardenpath cache export`, or folders written by SAELens, sparsify or "
            "dictionary_learning."
        )
    return found


def _weight_files(folder: Path) -> list[Path]:
    paths = sorted([*folder.rglob("*.safetensors"), *folder.rglob("ae.pt")])
    # sparsify keeps its best checkpoint inside the folder of its last one.
    best = [
        path
        for path in paths
        if path.name == "sae.safetensors" and "best" in path.relative_to(folder).parts
    ]
    if best and len(best) < len(paths):
        notice(f"using the last checkpoint in {folder}; name its best/ folder to use that instead")
        return [path for path in paths if path not in best]
    return paths


def _identify(lm: LanguageModel, path: Path) -> tuple[str, Callable[[Path], Dictionary]]:
    """The file's site, which is empty if it is no dictionary, and its reader."""
    if path.name == "sae_weights.safetensors":
        settings = formats.settings_beside(path)
        _require_model(lm, path, settings.get("model_name"))
        hook = settings.get("hook_name") or settings.get("hook_point") or "(no hook_name)"
        layer_norm = any(isinstance(module, nn.LayerNorm) for module in lm.network.modules())
        return _site(lm, path, hook), partial(formats.read_saelens, layer_norm=layer_norm)
    if path.name == "sae.safetensors":
        # With several seeds, sparsify puts each in a folder inside the module's.
        module = path.parents[1] if re.fullmatch(r"seed\d+", path.parent.name) else path.parent
        if module.with_name("config.json").exists():
            _require_model(lm, path, formats.settings_beside(module, "config.json").get("model"))
        return _site(lm, path, module.name), formats.read_sparsify
    if path.name == "ae.pt":
        _require_model(lm, path, formats.trainer_settings(path).get("lm_name"))
        site = re.sub("_(out|post)_layer_?", "_", path.parent.parent.name)
        return _site(lm, path, site), formats.read_marks
    try:
        about = describe(path)
    except SafetensorError:
        raise InputError(f"{path} is damaged. Replace it with a fresh copy.") from None
    if about:
        _require_weights(lm, path, about["model"], about["revision"])
    return about.get("site", ""), load_native


def _require_weights(lm: LanguageModel, path: Path, model: str, revision: str) -> None:
    """`revision` is the model's identity or, from releases before 0.3, a commit or folder's hash."""
    if revision == lm.identity:
        return
    trained_on = f"{path} was trained on {model} (revision {revision[:8]})"
    try:
        if lm.origin and is_former_name(revision, model, *lm.origin):
            return
    except InputError as error:
        raise InputError(
            f"{trained_on}, which could not be compared with this model. {error}"
        ) from None
    raise InputError(
        f"{trained_on}, not on {lm.name} (revision {lm.revision[:8]}), whose weights, configuration "
        "or tokenizer differ. Use that model, or -p dictionaries local."
    )


def _require_model(lm: LanguageModel, path: Path, stated: str | None) -> None:
    def plain(name: str) -> str:
        return re.split("/|--", name.rstrip("/"))[-1].lower().replace("gpt2-small", "gpt2")

    # A folder's short name ends in a hash of its path.
    if stated and not re.fullmatch(re.escape(plain(stated)) + "(-[0-9a-f]{6})?", plain(lm.name)):
        raise InputError(
            f"{path} was trained on {stated}, not on {lm.name}. Use that model, or "
            "-p dictionaries local."
        )


def _site(lm: LanguageModel, path: Path, hook: str) -> str:
    """From a TransformerLens hook, a module path or a site's own name."""
    names = {"blocks.0.hook_resid_pre": "embed", "embed_in": "embed", "embed_tokens": "embed"}
    for name, site in lm.sites.items():
        names[name] = name
        if site.side == "output":
            names[site.module] = name
        if name.startswith("resid"):
            names[f"blocks.{site.layer + 1}.hook_resid_pre"] = name
        for suffix, (kind, side) in _HOOKS.items():
            if name.startswith(kind) and site.side == side:
                names[f"blocks.{site.layer}.{suffix}"] = name
    hook = hook.removeprefix(f"{lm.network.base_model_prefix}.")
    if hook not in names:
        raise InputError(
            f"{path} reads {hook}, which is not a site of {lm.name}. Its sites are the embedding "
            f"and the attention, MLP and block outputs of layers 0 to {lm.n_layers - 1}."
        )
    return names[hook]
