"""A model's identity: a hash of the files that hold its weights, configuration and tokenizer.

It is the same at every commit and in every folder that has those files, whatever lies beside them.
"""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

from gardenpath.data.hub import WEIGHTS, cached_file, explaining_refusals, hub_file
from gardenpath.messages import InputError
from gardenpath.runs.cache import content_hash, remembered
from gardenpath.runs.files import fingerprint
from gardenpath.runs.model_names import hub_id

# These count only where there is no tokenizer.json, which holds all that they do.
_VOCABULARIES = (
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "tokenizer.model",
    "spiece.model",
    "sentencepiece.bpe.model",
    "tekken.json",
)
_OTHERS = (
    "config.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "adapter_config.json",
    "adapter_model.safetensors",
)
# The main branches when version 0.2 came out, so that what it stored opens without the hub.
_RELEASED = {
    "e93a9faa9c77e5d09219f6c868bfc7a1bd65593c": "6a61100f9ac3c60d",  # pythia-70m-deduped
    "582159a2dfe3e712a8d47ae83dec95ae3bde8e7e": "bccb69247955cc04",  # pythia-160m-deduped
    "c4fc8d586d62df497f1f9b69d66d3ca419992d3e": "3dbe953232569810",  # pythia-410m-deduped
    "607a30d783dfa663caf39e06633721c8d4cfcd7e": "37a10e1edf922969",  # gpt2
    "12fd25f77366fa6b3b4b768ec3050bf629380bac": "e79d17ee347e850c",  # SmolLM2-135M-Instruct
    "a10cc1512eabd3dde888204e902eca88bddb4951": "414bcbbc041a0c89",  # SmolLM2-360M-Instruct
    "31b70e2e869a7173562077fd711b654946d38674": "38b1f7e991e36fe8",  # SmolLM2-1.7B-Instruct
}
_FORMERLY_HASHED = {".safetensors", ".bin", ".json", ".txt", ".model", ".jinja"}

Digest = Callable[[str], str | None]  # a file's SHA-256 by its name, or None if there is none


def _identity(digest: Digest, fetch: Callable[[str], Path]) -> tuple[str, bool]:
    """The identity, and whether the weights and a vocabulary were all there."""

    def read(name: str) -> dict:
        return json.loads(fetch(name).read_text("utf-8"))

    first = read("config.json").get("transformers_weights")
    first = first or next(filter(digest, WEIGHTS), WEIGHTS[0])
    weights = set(read(first)["weight_map"].values()) if first.endswith(".json") else {first}
    vocabulary = ["tokenizer.json"] if digest("tokenizer.json") else _VOCABULARIES
    found = {name: own for name in (*weights, *vocabulary, *_OTHERS) if (own := digest(name))}
    return fingerprint(found), weights <= found.keys() and not found.keys().isdisjoint(vocabulary)


def _of_folder(folder: Path) -> tuple[str, bool]:
    def digest(name: str) -> str | None:
        return content_hash(folder / name) if (folder / name).exists() else None

    return _identity(digest, folder.joinpath)


def _on_hub(repo: str, commit: str) -> str:
    """The hub states the hash of each large file, so only small ones are downloaded."""
    fetch = partial(hub_file, repo, revision=commit)

    def digest(name: str) -> str | None:
        try:
            etag = get_hf_file_metadata(hf_hub_url(repo, name, revision=commit)).etag or ""
        except errors.HfHubHTTPError as error:
            if error.response.status_code == 404:
                return None
            raise
        return etag if re.fullmatch("[0-9a-f]{64}", etag) else content_hash(fetch(name))

    with explaining_refusals(repo):
        identity, is_whole = _identity(digest, fetch)
    if not is_whole:
        raise InputError(f"huggingface.co no longer has the files of {repo} at {commit[:8]}.")
    return identity


def _folder_of(source: str, commit: str | None) -> Path:
    return hub_file(source, "config.json", commit).parent if commit else Path(source)


def model_identity(source: str, commit: str | None) -> str:
    """Of a model that has been loaded from where `locate` found it."""
    return _of_folder(_folder_of(source, commit))[0]


def identity_at(repo: str, commit: str) -> str:
    """Of any commit. The hub is asked only if its cache lacks the files, and only once."""
    if config := cached_file(repo, "config.json", commit):
        identity, is_whole = _of_folder(config.parent)
        if is_whole:
            return identity
    return _RELEASED.get(commit) or remembered([repo, commit], partial(_on_hub, repo, commit))


def is_former_name(revision: str, model: str, source: str, commit: str | None) -> bool:
    """Whether a `revision` of `model`, as releases before 0.3 stored it, is the model that was
    loaded from `source`. They stored a commit or, for a folder, a hash of nearly all its files."""
    if len(revision) == 40 and (repo := hub_id(model.replace("--", "/"))):
        return revision == commit or identity_at(repo, revision) == model_identity(source, commit)
    files = [p for p in _folder_of(source, commit).iterdir() if p.suffix in _FORMERLY_HASHED]
    return revision == fingerprint({path.name: content_hash(path) for path in files})
