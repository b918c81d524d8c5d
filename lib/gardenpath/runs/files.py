"""Where files live, their fingerprints, and writes that happen whole or not at all."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import platformdirs
from filelock import FileLock

PACKAGE = Path(__file__).resolve().parents[1]


def shipped(folder: str) -> Path:
    """`notebooks` or `data_csv`: inside the package in a wheel, beside `lib/` in a checkout."""
    packaged = PACKAGE / folder
    return packaged if packaged.is_dir() else PACKAGE.parents[1] / folder


def cache_root() -> Path:
    root = Path(os.environ.get("GARDENPATH_CACHE") or platformdirs.user_cache_dir("gardenpath"))
    root.mkdir(parents=True, exist_ok=True)
    return root


# Text that a spreadsheet would run. After a sign, a number (-2.5e3) or plain words (+comma, the
# usual name for a condition) compute nothing, and are left alone.
_SIGNED_NUMBER = r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][+-]?\d+)?%?"
_PLAIN_WORDS = r"[^!-,./0-9:-@\[-^`{-~]*"  # no digits, and no ASCII punctuation but _ and -
_FORMULA = re.compile(rf"'*(?:[=@\t\r]|[+-](?!(?:{_SIGNED_NUMBER}|{_PLAIN_WORDS})\Z))")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(content: Any) -> str:
    """A short hash of JSON-like data, which may hold DataFrames."""
    text = json.dumps(content, sort_keys=True, default=lambda table: table.to_csv(index=False))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def lock_for(path: Path) -> FileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True)


@contextmanager
def replacing_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the target's place only if the block succeeds."""
    staging, retired = (target.with_name(f".{target.name}.{end}") for end in ("partial", "old"))
    with lock_for(target):
        if retired.exists() and not target.exists():  # a kill fell between the two renames
            retired.rename(target)
        for leftover in (staging, retired):
            shutil.rmtree(leftover, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            if target.exists():
                target.rename(retired)
            staging.rename(target)
            shutil.rmtree(retired, ignore_errors=True)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading quote."""
    safe = table.rename(columns=_quote_formula)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":  # text, categories or anything mixed
            safe.isetitem(place, table.iloc[:, place].map(_quote_formula).array)
    staging = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        safe.to_csv(staging, index=False, float_format="%.6g", lineterminator="\n")
        staging.replace(path)
    finally:
        staging.unlink(missing_ok=True)


def _quote_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unquote_formula(text: str) -> str:
    """Undo the quote that `write_csv` adds."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def unquote_formulas(text: pd.Series) -> pd.Series:
    return text.map(unquote_formula, na_action="ignore").astype(text.dtype)
