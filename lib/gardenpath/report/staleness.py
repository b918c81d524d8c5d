"""Whether a published run still follows from the project's code cells, data and methods."""

from pathlib import Path

import nbformat

from gardenpath.report.published_runs import StoredRun
from gardenpath.runs.cache import METHOD_VERSIONS
from gardenpath.runs.errors import InputError
from gardenpath.runs.files import file_hash
from gardenpath.runs.parameters import is_path, resolve, variant
from gardenpath.runs.paths import shipped
from gardenpath.runs.run import own_data


def _code(notebook: Path) -> list[str]:
    cells = nbformat.read(notebook, as_version=4).cells
    return [
        c.source
        for c in cells
        if c.cell_type == "code" and "live" not in c.metadata.get("tags", [])
    ]


def _changed(recorded: dict, current: dict) -> list[str]:
    return [name for name, value in recorded.items() if current.get(name) != value]


def _own_files_changed(run: StoredRun) -> bool:
    """A user's file is hashed into the run's name. One that is not here cannot be checked."""
    if not any(is_path(name, value) for name, value in run.record["parameters"].items()):
        return False
    try:
        return variant(resolve(run.notebook, run.record["parameters"])) != run.variant
    except InputError:
        return False


def why_stale(run: StoredRun) -> list[str]:
    record, source = run.record, shipped("notebooks") / f"{run.notebook}.ipynb"
    reasons = ["its code cells"] * (_code(run.folder / "index.ipynb") != _code(source))
    reasons += _changed(record.get("own_data", {}), own_data(run.notebook))
    reasons += [f"the {kind} method" for kind in _changed(record["methods"], METHOD_VERSIONS)]
    reasons += ["an input file"] * _own_files_changed(run)
    for name, digest in record["inputs"].items():
        table = run.folder.parents[2] / name.removeprefix("run ") / "items.csv"
        if name.startswith("run ") and table.exists() and file_hash(table) != digest:
            reasons.append(f"the {name}")
    return reasons
