"""Where files live, their fingerprints, and writes that happen whole or not at all."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import pandas as pd
import platformdirs
from filelock import FileLock

from gardenpath.messages import InputError

PACKAGE = Path(__file__).resolve().parents[1]
Owned = Callable[[Path], Collection[str]]


def shipped(folder: str) -> Path:
    """`notebooks` or `data_csv`: inside the package in a wheel, beside `lib/` in a checkout."""
    packaged = PACKAGE / folder
    return packaged if packaged.is_dir() else PACKAGE.parents[1] / folder


def cache_root() -> Path:
    root = Path(os.environ.get("GARDENPATH_CACHE") or platformdirs.user_cache_dir("gardenpath"))
    root.mkdir(parents=True, exist_ok=True)
    return root


def require_disk(what: str, size: float, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free
    if size > free:
        raise InputError(
            f"{what} needs {size / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f} GB free. "
            "Free some space, move the cache (GARDENPATH_CACHE, HF_HOME) or use fewer sites."
        )


# Text that a spreadsheet would run. After a sign, a number (-2.5e3) or plain words (+comma, the
# usual name for a condition) compute nothing, and are left alone.
_SIGNED_NUMBER = r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][+-]?\d+)?%?"
_PLAIN_WORDS = r"[^!-,./0-9:-@\[-^`{-~]*"  # no digits, and no ASCII punctuation but _ and -
_FORMULA = re.compile(rf"'*(?:[=@\t\r]|[+-](?!(?:{_SIGNED_NUMBER}|{_PLAIN_WORDS})\Z))")


def user_path(name: str | Path) -> Path:
    """With `~` as the home folder."""
    try:
        if "\0" not in str(name):
            return Path(name).expanduser()
    except RuntimeError:  # as for ~name, if there is no such user
        pass
    raise InputError(f"{str(name)!r} cannot name a file. For your home folder, begin it with ~/.")


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """The file that a user's path names, and the sheet in `FILE.xlsx#Sheet`."""
    path = user_path(source)
    if named := re.fullmatch(r"(.+?\.xls[xm])#(.*)", path.name, re.IGNORECASE):
        return path.with_name(named[1]), named[2]
    return path, None


class InputFile(str):
    """A user's file name, with the bytes that the file held when a run began. The run hashes and
    parses only these, so saving the file meanwhile changes nothing."""

    content: bytes

    @classmethod
    def read(cls, name: str, most_bytes: int = -1) -> Self:
        held = cls(name)
        with (path := split_sheet(name)[0]).open("rb") as file:
            held.content = file.read(min(most_bytes, path.stat().st_size))
        return held


def read_bytes(source: str | Path) -> bytes:
    if isinstance(source, InputFile):
        return source.content
    if not (path := split_sheet(source)[0]).is_file():
        raise InputError(f"There is no file {path}.")
    return path.read_bytes()


def input_hash(source: str | Path) -> str:
    return hashlib.sha256(read_bytes(source)).hexdigest()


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
def replacing_file(target: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the target's place only if the block succeeds."""
    staging = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        yield staging
        staging.replace(target)
    finally:
        staging.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    with replacing_file(path) as staging:
        staging.write_text(text, "utf-8")


@contextmanager
def replacing_folder(target: Path, ours: Owned | None = None) -> Iterator[Path]:
    """Yield an empty folder that takes the target's place only if the block succeeds.

    If `ours` lists the files of a folder that may be replaced, all others are the user's and are kept.
    """
    staging, retired = (target.with_name(f".{target.name}.{end}") for end in ("partial", "old"))
    with lock_for(target):
        if retired.exists() and not target.exists():  # a kill fell between the two renames
            retired.rename(target)
        _clear(retired, target, ours)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            if target.exists():
                _retire(target, retired, staging)
            staging.rename(target)
            _clear(retired, target, ours)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _retire(target: Path, retired: Path, staging: Path) -> None:
    try:
        target.rename(retired)
    except OSError as error:  # as on Windows, while a program has one of its files open
        kept = staging.rename(target.with_name(f"{target.name}.{time.strftime('%Y%m%d-%H%M%S')}"))
        raise InputError(
            f"{target} could not be replaced ({error.strerror}), so the new files are in {kept}. "
            "Close any program that has a file of the first open, and run again."
        ) from None


def _clear(retired: Path, target: Path, ours: Owned | None) -> None:
    """Remove a replaced folder, once the user's own files have moved to its successor."""
    if ours is not None and retired.exists():
        _keep(retired, target, {retired / name for name in ours(retired)})
    shutil.rmtree(retired, ignore_errors=True)


def _keep(folder: Path, successor: Path, dropped: set[Path]) -> None:
    """A file whose name is taken, such as an edited figure, becomes `edited-NAME`."""
    for path in set(folder.iterdir()) - dropped:
        new = successor / path.name
        is_mixed = new.is_dir() or any(each.parent == path for each in dropped)
        if is_mixed and path.is_dir() and not path.is_symlink():
            new.mkdir(exist_ok=True)
            _keep(path, new, dropped)
            continue
        while os.path.lexists(new):
            new = new.with_name(f"edited-{new.name}")
        path.rename(new)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write atomically."""
    with replacing_file(path) as staging:
        staging.write_bytes(csv_text(table).encode())


def csv_text(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading quote."""
    safe = table.rename(columns=_quote_formula)
    for place, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":  # text, categories or anything mixed
            safe.isetitem(place, table.iloc[:, place].map(_quote_formula).array)
    return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _quote_formula(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unquote_formula(text: str) -> str:
    """Undo the quote that `write_csv` adds."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def unquote_formulas(text: pd.Series) -> pd.Series:
    return text.map(unquote_formula, na_action="ignore").astype(text.dtype)
