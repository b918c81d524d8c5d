"""What each chapter declares in its folder's `chapter.toml`."""

import tomllib
from dataclasses import dataclass, field
from typing import Any

from gardenpath.runs.paths import PACKAGE


@dataclass(frozen=True)
class Declaration:
    order: int
    part: str  # of the book: replication, beyond or related
    parameters: list[str]  # in the order that names a run
    tables: dict[str, str]  # what each holds
    columns: dict[str, str] = field(default_factory=dict)  # by `column` or `table.column`
    items: dict[str, str] = field(default_factory=dict)  # a table's source, if it is not `stimuli`
    claims: dict[str, dict[str, Any]] = field(default_factory=dict)
    evidence: dict[str, list[str]] = field(default_factory=dict)  # claims, by their section's title
    own_parameters: dict[str, dict[str, Any]] = field(default_factory=dict)
    designs: list[str] = field(default_factory=lambda: ["prefixes"])  # of stimuli that it takes
    folder: str = ""  # stands for the model in the results' path, if the chapter takes none
    reads_runs: bool = False  # if so, it runs after the others


_FOUND = {
    path.parent.name: Declaration(**tomllib.loads(path.read_text("utf-8")))
    for path in PACKAGE.glob("*/*/chapter.toml")
}
CHAPTERS = dict(sorted(_FOUND.items(), key=lambda pair: (pair[1].order, pair[0])))
