"""Outside data, fetched by pinned URL and checksum or read from a mirror."""

import os
from pathlib import Path

import pandas as pd
import pooch

from gardenpath.messages import InputError
from gardenpath.runs.files import cache_root, file_hash, shipped


def sources() -> pd.DataFrame:
    return pd.read_csv(shipped("data_csv") / "sources.csv", index_col="path")


def fetch(path: str) -> Path:
    """The local copy of one of `sources()`."""
    url, checksum = map(str, sources().loc[path][["url", "sha256"]])
    if mirror := os.environ.get("GARDENPATH_DATA"):
        copy, stand_ins = Path(mirror, path), Path(mirror, "checksums.csv")
        if stand_ins.exists():  # a mirror may declare that it holds other versions on purpose
            checksum = pd.read_csv(stand_ins, index_col="path")["sha256"].get(path, checksum)
        if not copy.is_file() or file_hash(copy) != checksum:
            problem = "has the wrong checksum" if copy.is_file() else "is missing"
            raise InputError(f"{copy} {problem}. Get it from {url}, or unset GARDENPATH_DATA.")
        return copy
    target = cache_root() / "downloads" / path
    try:
        return Path(pooch.retrieve(url, f"sha256:{checksum}", target.name, target.parent))
    except ValueError:
        raise InputError(
            f"The download of {url} has the wrong checksum and was discarded. Try again; if it "
            "recurs, something between you and the server is changing the file."
        ) from None
    except OSError as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). Check your connection, or save "
            f"it as {path} in a folder that GARDENPATH_DATA names."
        ) from None
