"""`gardenpath cache`: list, remove and export."""

from argparse import Namespace
from pathlib import Path

from gardenpath.messages import InputError
from gardenpath.runs.cache import METHOD_VERSIONS, list_entries, remove_entries
from gardenpath.runs.files import cache_root
from gardenpath.saes.cached_sets import cached_dictionaries, copy_entries


def export(folder: Path, chosen: str | None) -> None:
    local = cached_dictionaries()
    own = local[local["set"] == chosen] if chosen else local
    if own["set"].nunique() != 1:
        sets = local.groupby(["set", "model", "recipe"]).size()
        listed = [
            f"{' '.join(key)}, {count} sites" for key, count in zip(sets.index, sets, strict=True)
        ]
        raise InputError(
            "\n  ".join(["Name one of these sets with --set:", *listed])
            if listed
            else "No local dictionaries are cached. `gardenpath run dictionaries` trains them."
        )
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Choose a new or empty folder.")
    copy_entries(own["entry"], folder)
    print(f"Exported {len(own)} dictionaries. Use them with: -p dictionaries {folder}")


def cache(options: Namespace) -> None:
    if options.action == "export":
        export(options.folder, options.set)
    elif options.action == "remove":
        print(f"Removed {len(remove_entries(options.names))} entries.")
    else:
        entries = list_entries().sort_values(["about", "entry"])
        for entry, size, about in entries.to_numpy():
            print(f"{entry:29}{size / 1e6:9.1f} MB  {about}")
        print(f"{len(entries)} entries, {entries['bytes'].sum() / 1e6:,.1f} MB, in {cache_root()}")
        if unused := sorted({name.split("-")[0] for name in entries["entry"]} - {*METHOD_VERSIONS}):
            print(f"Some are no longer used. Run: gardenpath cache remove {' '.join(unused)}")
