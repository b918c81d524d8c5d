"""The cache: one folder per key, built once, checked on every use."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.messages import InputError, notice
from gardenpath.runs.files import cache_root, file_hash, fingerprint, lock_for, replacing_folder

FORMAT_VERSION = 1
_MANIFEST = "entry.json"

# Raise a method's version whenever its output changes for the same inputs, as its snapshot in
# tests/snapshots then demands. That rebuilds its entries, and makes the runs that used it stale.
METHOD_VERSIONS = {
    "scoring": 1,
    "intervals": 2,
    "corpus": 3,
    "activations": 1,
    "dictionary": 3,
    "quality": 2,
    "labels": 2,
    "attribution": 2,
    "clamps": 2,
    "edges": 2,
    "ablation": 2,
    "probe": 2,
    "parses": 1,
    "contexts": 2,
    "directions": 1,
    "interchange": 1,
    "das": 1,
    "patch": 1,
    "words": 1,
    "answers": 1,
    "network": 3,
    "extraction": 1,
    "signals": 1,
    "patching": 1,
}
USED_METHODS: dict[str, int] = {}  # since this process's run started, for its record


def method_version(name: str) -> int:
    USED_METHODS[name] = METHOD_VERSIONS[name]
    return METHOD_VERSIONS[name]


@dataclass(frozen=True)
class Entry:
    """`key` holds everything that affects the content; `about` describes it to people in listings,
    and `fields` to programs."""

    kind: str
    key: Mapping[str, Any]
    about: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.kind}-{fingerprint([method_version(self.kind), self.key])}"

    @property
    def folder(self) -> Path:
        return entry_folder(self.name)

    def ready(self) -> bool:
        """Whether the entry is whole. A damaged one is removed, with a notice."""
        with lock_for(self.folder):
            if not self.folder.exists():
                return False
            if is_intact(self.folder):
                return True
            notice(f"cache entry {self.name} is damaged and will be rebuilt")
            shutil.rmtree(self.folder)
            return False

    def get(self, build: Callable[[Path], object]) -> Path:
        """The entry's folder, filled by `build` unless this or another process already has."""
        with lock_for(self.folder):
            if not self.ready():
                with replacing_folder(self.folder) as staging:
                    build(staging)
                    files = {path.name: file_hash(path) for path in staging.iterdir()}
                    manifest = {
                        "format": FORMAT_VERSION,
                        "about": self.about,
                        "fields": dict(self.fields),
                        "files": files,
                    }
                    (staging / _MANIFEST).write_text(json.dumps(manifest), "utf-8")
        return self.folder

    def table(self, build: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        folder = self.get(lambda staging: build().to_parquet(staging / "table.parquet"))
        return pd.read_parquet(folder / "table.parquet")


def entry_folder(name: str) -> Path:
    return cache_root() / "entries" / name


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _MANIFEST).read_text("utf-8"))
    except (FileNotFoundError, ValueError):
        return {"about": "(damaged)", "files": {}}


def is_intact(folder: Path) -> bool:
    files = _manifest(folder)["files"]
    return bool(files) and all(
        (folder / name).exists() and file_hash(folder / name) == digest
        for name, digest in files.items()
    )


def manifests(kind: str) -> dict[str, dict[str, Any]]:
    """By name, what each entry of a kind says of itself: `about`, `files` and perhaps `fields`."""
    return {path.name: _manifest(path) for path in sorted(cache_root().glob(f"entries/{kind}-*"))}


def make_room(used: Entry, limit: float, spared: Iterable[Entry]) -> None:
    """Hold the entries of a kind to `limit` bytes, after one of them was `used`.

    Those unused for longest go first, and then that one. The others that its job needs are
    `spared`, since a job that goes through more than fits would otherwise never find any.
    """
    found = {}
    with suppress(FileNotFoundError):  # here and below, another run may have just removed it
        os.utime(used.folder)
    for folder in cache_root().glob(f"entries/{used.kind}-*"):
        with suppress(FileNotFoundError):
            found[folder] = folder.stat().st_mtime, sum(f.stat().st_size for f in folder.iterdir())
    total = sum(size for _, size in found.values())
    others = sorted(found.keys() - {entry.folder for entry in spared}, key=found.__getitem__)
    for folder in [*others, used.folder]:
        if total > limit and folder in found:
            with lock_for(folder):
                shutil.rmtree(folder, ignore_errors=True)
            total -= found[folder][1]


def list_entries() -> pd.DataFrame:
    rows = [
        (folder.name, sum(f.stat().st_size for f in folder.iterdir()), _manifest(folder)["about"])
        for folder in sorted(cache_root().glob("entries/[!.]*"))
    ]
    return pd.DataFrame(rows, columns=["entry", "bytes", "about"])


def remove_entries(names: list[str]) -> list[str]:
    """Remove entries by name or by kind. Nothing is removed if any name matches none."""
    entries = list(list_entries()["entry"])
    matches = {name: [e for e in entries if name in (e, e.split("-")[0])] for name in names}
    if unknown := [name for name, found in matches.items() if not found]:
        raise InputError(f"No cache entry or kind is named {unknown}. See `gardenpath cache`.")
    removed = sorted({entry for found in matches.values() for entry in found})
    for entry in removed:
        folder = entry_folder(entry)
        with lock_for(folder):
            shutil.rmtree(folder, ignore_errors=True)
    return removed
