"""Activations kept in the cache for the next set of dictionaries, within a bound on their size."""

import math
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TypeVar

from gardenpath.messages import InputError
from gardenpath.runs.cache import Entry, make_room
from gardenpath.runs.files import lock_for

Recorded = TypeVar("Recorded")
Opened = TypeVar("Opened")
_DEFAULT_GB = "4"  # a default run on pythia-70m-deduped keeps 3


def recordings_limit() -> float:
    """The most that kept activations may fill, in bytes."""
    setting = os.environ.get("GARDENPATH_ACTIVATIONS_GB") or _DEFAULT_GB
    try:
        gigabytes = float(setting)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise InputError(
            f"GARDENPATH_ACTIVATIONS_GB={setting} is not valid. Use a number from 0 up."
        )
    return gigabytes * 1e9


def recordings(
    entries: Mapping[str, Entry],
    record: Callable[[list[str]], Iterator[tuple[str, Recorded]]],
    write: Callable[[Recorded, Path], None],
    read: Callable[[Path], Opened],
) -> Iterator[tuple[str, Opened]]:
    """Yield each site, in the order of `entries`, with what `read` makes of its entry's folder.

    The generator `record` is given the sites that the cache lacks, and yields them in order.
    A folder may be gone as soon as `read` returns.
    """
    limit = recordings_limit()
    missing = [site for site, entry in entries.items() if not entry.folder.exists()]
    fresh = record(missing)

    def build(site: str, recorded: Recorded | None, folder: Path) -> None:
        if recorded is None:  # it was there at the start, and is damaged or has been dropped
            ((_, recorded),) = record([site])
        write(recorded, folder)

    for site, entry in entries.items():
        recorded = next(fresh)[1] if site in missing else None
        with lock_for(entry.folder):
            opened = read(entry.get(partial(build, site, recorded)))
        del recorded
        make_room(entry, limit, spared=entries.values())
        yield site, opened
