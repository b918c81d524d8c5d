"""One execution of a notebook: its checked parameters, and the folder that it writes at the end."""

import json
import re
import shlex
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil

from gardenpath.messages import InputError, notice
from gardenpath.runs.cache import USED_METHODS, method_version
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import file_hash, replacing_folder, shipped, write_csv, write_text
from gardenpath.runs.parameters import (
    NOTEBOOKS,
    PARAMETERS,
    SCALES,
    Scale,
    is_path,
    overridden,
    resolve,
    run_name,
)

FORMAT_VERSION = 1
OUTPUTS = "outputs.json"  # in every run's folder: what its page showed, for a report
EXECUTED = "notebook.ipynb"  # in the folder of a run that `gardenpath run` made
_LIBRARIES = ("gardenpath", "torch", "transformers", "nnsight", "pandas", "numpy")
# What a chapter goes by when it lacks the parameter.
_ASSUMED = {name: parameter.default for name, parameter in PARAMETERS.items()}
_ASSUMED |= {"dictionaries": "local", "labels": "auto"}

Tables = Mapping[str, pd.DataFrame]  # a run's results, by the names of their files


class Version(NamedTuple):
    """One wording of an item."""

    name: str
    regions: dict[str, str]  # each one's words
    ending: str = ""  # what may follow


class Draws(NamedTuple):
    """One set's part of a random control's draws, so that more sets do not multiply them."""

    size: int
    seed: int
    first: int

    def numbered(self, scores: pd.DataFrame, intervention: str) -> pd.DataFrame:
        """The control's scores, with a `draw` number that no other set has."""
        table = scores.rename(columns={"plan": "draw"})
        return table.assign(draw=table["draw"] + self.first, intervention=intervention)


@dataclass(eq=False)
class Run:
    notebook: str
    parameters: dict[str, Any]
    name: Path  # fixed at the start, because it hashes files that may be edited during the run
    design: list[str] = field(default_factory=lambda: ["prefixes"])  # of its stimuli
    facts: dict[str, Any] = field(default_factory=dict)  # what verdicts need beside the tables
    example: list[Version] = field(default_factory=list)  # one item, for the top of the page
    model_revision: str = ""
    inputs: dict[str, str] = field(default_factory=dict)  # name to hash
    runs_read: dict[str, str] = field(default_factory=dict)  # other runs, with their tables' hash
    remarks: list[str] = field(default_factory=list)  # shown at the top of the page
    warnings: list[str] = field(default_factory=list)  # likewise, but prominent, and as plain text
    started: float = field(default_factory=time.time)

    @classmethod
    def of(cls, notebook: str, given: Mapping[str, Any]) -> "Run":
        parameters = resolve(notebook, given)
        return cls(notebook, parameters, run_name(notebook, parameters))

    def __getitem__(self, name: str) -> Any:
        return self.parameters.get(name, _ASSUMED[name])

    @property
    def folder(self) -> Path:
        return Path(self["results"]).expanduser() / self.name

    @property
    def revision(self) -> str | None:
        """As `load_model` takes it."""
        return None if self["revision"] == "main" else self["revision"]

    @property
    def has_own_stimuli(self) -> bool:
        return is_path("stimuli", self["stimuli"])

    @property
    def uses_authors_circuits(self) -> bool:
        """Whether the authors' files take the place of the search for features."""
        return self["labels"] == "paper" and CHAPTERS[self.notebook].authors_circuits

    @property
    def has_dictionaries(self) -> bool:
        return "sites" in self.parameters and self["dictionaries"] != "none"

    @property
    def scale(self) -> Scale:
        scale = SCALES[self["scale"]]
        return replace(scale, draws=self["draws"] or scale.draws)

    @property
    def command(self) -> str:
        given = overridden(self.parameters)
        options = "".join(f" -p {k} {shlex.quote(str(v))}" for k, v in given.items())
        return f"papermill notebooks/{self.notebook}.ipynb out.ipynb{options}"

    def varied(self, **changes: Any) -> "Run":
        """Under other settings, and with nothing that it uses noted in this run."""
        return Run(self.notebook, self.parameters | changes, self.name)

    def draws(self, repeat: int, thinned: int = 1) -> Draws:
        size = max(-(-self.scale.draws // (thinned * self["repeats"])), 2)
        mixed = np.random.SeedSequence([self["seed"], repeat]).generate_state(1)[0]
        return Draws(size, int(mixed) if repeat else self["seed"], repeat * size)

    def tell(self, heading: str, *lines: str) -> None:
        """In the terminal alone, for a result that should not wait for the run's end."""
        notice("\n  ".join([heading, *lines]))

    def warn(self, warning: str) -> None:
        """In the terminal now, and at the top of the page."""
        notice(warning)
        self.warnings.append(warning)

    def write(
        self,
        tables: Tables,
        summary: list[str],
        outputs: Sequence[dict] = (),
        figures: Mapping[str, bytes] | None = None,
    ) -> dict[str, Any]:
        """Replace the run's folder in one step, so that it never mixes two runs."""
        method_version("intervals")  # every page draws them
        record: dict[str, Any] = {
            "format": FORMAT_VERSION,
            "notebook": self.notebook,
            "name": self.name.as_posix(),
            "command": self.command,
            "parameters": {k: v for k, v in self.parameters.items() if k != "results"},
            "scale": asdict(self.scale),
            "design": self.design,
            "facts": self.facts,
            "example": self.example,
            "model_revision": self.model_revision,
            "inputs": self.inputs,
            "runs_read": self.runs_read,
            "own_data": own_data(self.notebook),
            "libraries": {name: version(name) for name in _LIBRARIES},
            "methods": {"chapter": CHAPTERS[self.notebook].version, **USED_METHODS},
            "started": round(self.started, 3),
            "seconds": round(time.time() - self.started, 1),
            "peak_memory_gb": round(peak_memory() / 1e9, 2),
            "summary": summary,
        }
        ours = partial(own_files_in, own_files(self.notebook, tables))
        with replacing_folder(self.folder, ours) as staging:
            for name, table in tables.items():
                write_csv(table, staging / f"{name}.csv")
            if outputs:
                (staging / OUTPUTS).write_text(json.dumps(list(outputs)), "utf-8")
            record["files"] = {
                path.name: file_hash(path)[:16] for path in sorted(staging.iterdir())
            }
            record["figures"] = {}  # apart from the files, since a user may edit them
            for name, content in (figures or {}).items():
                (staging / name).parent.mkdir(exist_ok=True)
                (staging / name).write_bytes(content)
                record["figures"][name] = file_hash(staging / name)[:16]
            write_record(record, staging)
        self.tell(f"results are in {self.folder}", *summary)
        return record


def write_record(record: Mapping[str, Any], folder: Path) -> None:
    write_text(json.dumps(record, indent=2) + "\n", folder / "run.json")


def own_files(notebook: str, more_tables: Iterable[str] = ()) -> set[str]:
    """What a run of this chapter may have put in its folder. Anything else there is the user's."""
    tables = [*CHAPTERS[notebook].tables, *more_tables, "claims"]
    return {*(f"{name}.csv" for name in tables), "run.json", OUTPUTS, EXECUTED}


def own_files_in(names: set[str], folder: Path) -> set[str]:
    """These names, any other tables that the folder's run wrote, as an earlier version's may have,
    and the figures that are still as it drew them."""
    try:
        record = json.loads((folder / "run.json").read_text("utf-8"))
    except (OSError, ValueError):
        return names
    names = names | {*record.get("files", ()), *record.get("as_run", ())}
    drawn = record.get("figures", {})
    present = (name for name in drawn if (folder / name).is_file())
    return names | {name for name in present if file_hash(folder / name)[:16] == drawn[name]}


def start_run(notebook: str, namespace: Mapping[str, Any]) -> Run:
    """Check the parameters among a notebook's globals. Call it in the cell after theirs."""
    given = {name: namespace[name] for name in NOTEBOOKS[notebook] if name in namespace}
    # papermill only warns about a misspelled name, so read the cell that it injected.
    declared, injected = ["", "", *namespace.get("In", [])[:-1]][-2:]
    names = _assigned(injected) if injected.startswith("# Parameters\n") else []
    run = Run.of(notebook, given | {name: namespace.get(name) for name in names})
    if "results" in _assigned(declared) and (unused := set(names) - set(_assigned(declared))):
        raise InputError(f"This copy of {notebook} would ignore {min(unused)}. Take a new copy.")
    USED_METHODS.clear()
    return run


def _assigned(cell: str) -> list[str]:
    return re.findall(r"^(\S+) = ", cell, re.MULTILINE)


def own_data(notebook: str) -> dict[str, str]:
    """Hashes of the project's stimuli and word lists, and of the pins on all outside data."""
    folder = shipped("data_csv")
    paths = sorted([*folder.glob("*.csv"), *folder.glob(f"{notebook}/*.csv")])
    return {path.relative_to(folder).as_posix(): file_hash(path)[:16] for path in paths}


def peak_memory() -> int:
    """This process's largest resident size so far, in bytes."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
