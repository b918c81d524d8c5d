"""What each chapter declares in its folder's `chapter.toml`: parameters, tables and claims."""

import tomllib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gardenpath.runs.files import PACKAGE


@dataclass(frozen=True)
class Declaration:
    package: str  # its folder, whose `claims` module judges its tables
    order: int
    part: str  # of the book: replication, beyond or related
    parameters: list[str]  # in the order that names a run
    tables: dict[str, str]  # what each holds
    version: int = 1  # raised whenever its tables change for the same inputs
    columns: dict[str, str] = field(default_factory=dict)  # by `column` or `table.column`
    items: dict[str, str] = field(default_factory=dict)  # a table's source, if it is not `stimuli`
    methods: dict[str, str] = field(default_factory=dict)  # its test in words, by design or `any`
    claims: dict[str, dict[str, Any]] = field(default_factory=dict)
    work: dict[str, float] = field(default_factory=dict)  # its own cost, as `forecast.py` counts it
    section: str = ""  # of the paper that it replicates
    own_parameters: dict[str, dict[str, Any]] = field(default_factory=dict)
    designs: list[str] = field(default_factory=lambda: ["prefixes"])  # of stimuli that it takes
    folder: str = ""  # stands for the model in the results' path, if the chapter takes none
    reads_runs: bool = False  # if so, it runs after the others
    authors_circuits: bool = False  # with labels=paper, the authors' files replace its search
    dictionaries_optional: bool = False  # with dictionaries=none, it runs all that needs none


_FOUND = {
    path.parent.name: Declaration(
        ".".join(path.parts[-4:-1]), **tomllib.loads(path.read_text("utf-8"))
    )
    for path in PACKAGE.glob("*/*/chapter.toml")
}
CHAPTERS = dict(sorted(_FOUND.items(), key=lambda pair: (pair[1].order, pair[0])))


class Claim(NamedTuple):
    notebook: str
    statement: str
    published: str = ""  # the source's value; empty if the claim is this project's own
    gemma_too: bool = False  # the paper makes it for both its models
    design: str = "prefixes"  # of the stimuli that it is judged on
    plain: str = ""  # the statement with no term of art, for the front page
    exploratory: str = ""  # how its rule changed, or what was known, before it took this form


CLAIMS = {
    name: Claim(notebook, **fields)
    for notebook, chapter in CHAPTERS.items()
    for name, fields in chapter.claims.items()
}
OWN = "own"  # the claim that a user's own contrast reverses


def claim_named(name: str) -> Claim:
    """An earlier release's results may name a claim that has since been dropped."""
    statement = "Clamping reverses the model's preference" if name == OWN else name
    return CLAIMS.get(name, Claim("", statement))
