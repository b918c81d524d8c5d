"""What a user is told: errors that they can fix, notices and progress.

The last two go to the real terminal, so that papermill shows them and pages do not.
"""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


class InputError(ValueError):
    """Names a cause and its fix, and prints without a traceback in notebooks."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


OUT_OF_MEMORY = (
    "The machine ran out of memory. Close other programs, or use -p dtype float16, fewer sites or a "
    "smaller model. `gardenpath run --dry-run` says how much a run needs."
)
_FORMAT = "{desc}: {percentage:3.0f}% |{bar:20}| {elapsed} gone, {remaining} left"


def progress(steps: Iterable[Any] | None, what: str, total: int | None = None) -> tqdm:
    """A bar with the time left; steps that finish within two seconds stay silent."""
    return tqdm(steps, what, total, file=sys.__stderr__, bar_format=_FORMAT, delay=2, mininterval=2)


class DownloadBar(tqdm):
    """For the hub's client, whose own bars would go to a notebook that nobody is watching."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"file": sys.__stderr__, "delay": 2})


def notice(message: str) -> None:
    print(f"gardenpath: {message}", file=sys.__stderr__, flush=True)
