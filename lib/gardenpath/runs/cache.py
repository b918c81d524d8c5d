"""The cache: one folder per key, built once, checked on every use."""

import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.messages import InputError, notice
from gardenpath.runs.files import cache_root, file_hash, fingerprint, lock_for, replacing_folder

FORMAT_VERSION = 1
_MANIFEST = "entry.json"
_LARGE_BYTES = 2**25  # a smaller file could be rewritten within one tick of the system's clock

# Raise a method's version whenever its output changes for the same inputs, as its snapshot in
# tests/snapshots then demands. That rebuilds its entries, and makes the runs that used it stale.
METHOD_VERSIONS = {
    "scoring": 1,
    "intervals": 2,
    "corpus": 4,
    "dictionary": 4,
    "quality": 2,
    "labels": 2,
    "attribution": 2,
    "differences": 1,
    "clamps": 3,
    "edges": 2,
    "ablation": 2,
    "probe": 2,
    "parses": 1,
    "contexts": 2,
    "directions": 1,
    "interchange": 1,
    "das": 1,
    "patch": 1,
    "forcing": 1,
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
    version: int | None = None  # in place of its method's, for what was only downloaded

    @cached_property
    def name(self) -> str:
        return f"{self.kind}-{fingerprint([self.version or method_version(self.kind), self.key])}"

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


def remembered(key: Any, work_out: Callable[[], str]) -> str:
    """A short text that is slow to work out, and never changes for its key."""
    path = cache_root() / "hashes" / fingerprint(key)
    with lock_for(path):
        if not path.exists():
            staging = path.with_suffix(".partial")
            staging.write_text(work_out(), "utf-8")
            staging.replace(path)
        return path.read_text("utf-8")


def content_hash(path: Path) -> str:
    """`file_hash`, which reads a large file again only once the system says that it has changed."""
    status = path.stat()
    if status.st_size < _LARGE_BYTES:
        return file_hash(path)
    key = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return remembered(key, lambda: file_hash(path))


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
