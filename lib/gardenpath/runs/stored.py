"""Finished runs on disk, and whether they still follow from the project's data and methods."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import nbformat
import pandas as pd

from gardenpath.messages import InputError
from gardenpath.runs.cache import METHOD_VERSIONS
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import file_hash, split_sheet, unquote_formulas
from gardenpath.runs.parameters import is_path, resolve, variant
from gardenpath.runs.run import Run, own_data

# Runs that agree in these parameters, and in their model's identity, have the same dictionaries.
_DECIDE_DICTIONARIES = ["start_token", "corpus", "features", "sites", "scale", "seed", "dtype"]
_HASHED_FILES = ("stimuli", "labels", "rules")


@dataclass(frozen=True)
class StoredRun:
    folder: Path
    record: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls(folder, json.loads((folder / "run.json").read_text("utf-8")))
        except ValueError:
            raise InputError(f"{folder / 'run.json'} is damaged. Run it again.") from None

    @classmethod
    def under(cls, results: Path) -> list[Self]:
        """The runs under a results folder or `book/runs/`, in the book's order."""
        paths = (path for name in CHAPTERS for path in results.glob(f"*/{name}/[!.]*/run.json"))
        runs = [cls.read(path.parent) for path in paths]
        order = list(CHAPTERS)
        return sorted(runs, key=lambda r: (order.index(r.notebook), r.model.lower(), r.variant))

    def __getitem__(self, parameter: str) -> Any:
        return self.run[parameter]

    @cached_property
    def run(self) -> Run:
        """As much of it as judging its tables takes."""
        known = {name: self.record[name] for name in ("design", "facts") if name in self.record}
        return Run(self.notebook, self.record["parameters"], Path(self.name), **known)

    @property
    def name(self) -> str:
        return self.record["name"]

    @property
    def model(self) -> str:
        return self.name.split("/")[0]

    @property
    def notebook(self) -> str:
        return self.record["notebook"]

    @property
    def variant(self) -> str:
        return self.name.split("/")[2]

    def damaged_files(self) -> list[str]:
        """Those that the run wrote, and that are now missing, cut short or edited."""
        paths = {
            self.folder / name: digest for name, digest in self.record.get("files", {}).items()
        }
        return [
            p.name for p, digest in paths.items() if not p.is_file() or file_hash(p)[:16] != digest
        ]

    def require_whole(self) -> None:
        if damaged := self.damaged_files():
            raise InputError(
                f"{self.folder / damaged[0]} is missing, or is not as its run wrote it. Run it again."
            )

    def edited_inputs(self) -> list[str]:
        """The user's files that are no longer what it read. An absent file cannot be checked."""
        given = self.record["parameters"]
        names = [given[p] for p in _HASHED_FILES if p in given and is_path(p, given[p])]
        paths = [split_sheet(name)[0] for name in names]
        read = self.record["inputs"].values()
        return [path.name for path in paths if path.is_file() and file_hash(path) not in read]

    def table(self, name: str) -> pd.DataFrame:
        path, names = self.folder / f"{name}.csv", {"condition": "str", "item": "str"}
        table = pd.read_csv(path, dtype=names, keep_default_na=False, na_values=[""])  # type: ignore[arg-type]
        texts = table.select_dtypes("str")
        return table.assign(**{column: unquote_formulas(texts[column]) for column in texts})

    def tables(self) -> dict[str, pd.DataFrame]:
        names = CHAPTERS[self.notebook].tables
        return {name: self.table(name) for name in names if (self.folder / f"{name}.csv").exists()}


def read_executed(file: Path) -> tuple[Any, dict[str, Any]]:
    """An executed notebook, and the stamp that ties it to its run: its `name` and `started`."""
    try:
        notebook = nbformat.read(file, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise InputError(f"{file} is cut short, or is no notebook. Run it again.") from None
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    stamps = [o.metadata["gardenpath"] for o in outputs if "gardenpath" in o.get("metadata", {})]
    if not stamps:
        raise InputError(f"{file} did not run to its end. Run it again.")
    return notebook, stamps[0]


def _changed(recorded: dict, current: dict) -> list[str]:
    return [name for name, value in recorded.items() if current.get(name, value) != value]


def _renamed(stored: StoredRun) -> bool:
    """A run's name covers its defaults and hashes its files. An absent file cannot be checked."""
    try:
        return variant(resolve(stored.notebook, stored.record["parameters"])) != stored.variant
    except InputError:
        return False


def _differs(folder: Path, digest: str) -> bool:
    """Whether another run's items are not the ones that were read, before publishing or after."""
    if not (folder / "items.csv").exists():
        return False
    as_run = StoredRun.read(folder).record.get("as_run", {}).get("items.csv")
    return digest not in (as_run, file_hash(folder / "items.csv"))


def why_stale(stored: StoredRun) -> list[str]:
    """What has changed, of its inputs, its parameters' meaning and the methods that it used."""
    record = stored.record
    methods = METHOD_VERSIONS | {"chapter": CHAPTERS[stored.notebook].version}
    methods |= {f"{name} chapter": chapter.version for name, chapter in CHAPTERS.items()}
    reasons = [f"the {name} method" for name in _changed(record["methods"], methods)]
    reasons += _changed(record.get("own_data", {}), own_data(stored.notebook))
    if _changed(record.get("scale", {}), asdict(stored.run.scale)):
        reasons.append(f"the meaning of scale {stored['scale']}")
    if _renamed(stored):
        reasons.append("an input file or a default")
    for name, digest in record.get("runs_read", {}).items():
        if _differs(stored.folder.parents[2] / name, digest):
            reasons.append(f"the run {name}")
    return reasons


def on_other_dictionaries(runs: Iterable[StoredRun]) -> dict[str, str]:
    """Each run whose parameters say that it shares a later run's dictionaries, though it does
    not, with that run's name. Another processor is enough to train other dictionaries."""
    latest: dict[tuple, tuple[str, str]] = {}
    found = {}
    for stored in sorted(runs, key=lambda stored: -stored.record["started"]):
        model = stored.record["inputs"].get("model", stored.record["model_revision"])
        settings = model, *(stored[p] for p in _DECIDE_DICTIONARIES)
        for name, digest in stored.record["inputs"].items():
            if name.startswith("dictionaries") and stored["dictionaries"] == "local":
                theirs, owner = latest.setdefault((name, *settings), (digest, stored.name))
                if digest != theirs:
                    found[stored.name] = owner
    return found
