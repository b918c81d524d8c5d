"""Which sets of local dictionaries the cache holds, whichever version trained them."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gardenpath.messages import InputError
from gardenpath.runs.cache import METHOD_VERSIONS, entry_folder, is_intact, manifests
from gardenpath.runs.files import cache_root, replacing_folder

_COLUMNS = ["entry", "model", "set", "site", "recipe", "identity", "is_old"]
# Version 0.1 gave its entries no fields, only this description.
_OLD_ABOUT = re.compile(r"(?P<model>.+) set (?P<set>\w+) (?P<site>\S+) (?P<recipe>\(.*\))")


def training_version() -> str:
    """Changes whenever the same settings would train other dictionaries."""
    return f"{METHOD_VERSIONS['corpus']}.{METHOD_VERSIONS['dictionary']}"


def cached_dictionaries() -> pd.DataFrame:
    """A row for each, with the `identity` that label files know it by. It `is_old` if training
    would no longer give it."""
    rows = []
    for name, manifest in manifests("dictionary").items():
        fields = manifest.get("fields")
        if not fields and (old := _OLD_ABOUT.fullmatch(manifest["about"])):
            fields = old.groupdict()
        if fields:
            (digest,) = manifest["files"].values()
            is_old = fields.get("version") != training_version()
            rows.append({"entry": name, **fields, "identity": digest[:16], "is_old": is_old})
    return pd.DataFrame(rows, columns=_COLUMNS)


def set_holding(identity: str) -> str | None:
    """The name that `gardenpath cache export --set` takes, if that dictionary is cached."""
    table = cached_dictionaries()
    return next(iter(table.loc[table["identity"] == identity, "set"]), None)


def copy_entries(entries: Iterable[str], folder: Path) -> None:
    with replacing_folder(folder.resolve()) as staging:
        for source in map(entry_folder, entries):
            if not is_intact(source):
                raise InputError(f"{source.name} is damaged. Rerun a notebook to rebuild it.")
            for file in source.glob("*.safetensors"):
                shutil.copy(file, staging)


def old_set_folder(identities: Iterable[str]) -> Path | None:
    """A folder with the set that holds one of these dictionaries, if an earlier method trained it."""
    table = cached_dictionaries()
    names = table.loc[table["identity"].isin(list(identities)) & table["is_old"], "set"]
    if names.empty:
        return None
    folder = cache_root() / "sets" / names.iloc[0]
    if not folder.exists():
        copy_entries(table.loc[table["set"] == names.iloc[0], "entry"], folder)
    return folder
