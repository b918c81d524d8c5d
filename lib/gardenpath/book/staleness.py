"""Whether a published run still follows from the project's code, data and methods."""

from pathlib import Path

from gardenpath.book.runs import StoredRun, find_runs
from gardenpath.runs.cache import METHOD_VERSIONS
from gardenpath.runs.code import cell_code, library_code
from gardenpath.runs.errors import InputError
from gardenpath.runs.executed import read_record
from gardenpath.runs.files import file_hash
from gardenpath.runs.parameters import resolve, variant
from gardenpath.runs.paths import shipped
from gardenpath.runs.run import own_data


def _changed(recorded: dict, current: dict) -> list[str]:
    return [name for name, value in recorded.items() if current.get(name) != value]


def _renamed(run: StoredRun) -> bool:
    """A run's name covers its defaults and hashes its files. An absent file cannot be checked."""
    try:
        return variant(resolve(run.notebook, run.record["parameters"])) != run.variant
    except InputError:
        return False


def _differs(published: Path, digest: str) -> bool:
    """Whether another run's items are not the ones that were read, before publishing or after."""
    if not (published / "items.csv").exists():
        return False
    as_run = read_record(published).get("as_run", {}).get("items.csv")
    return digest not in (as_run, file_hash(published / "items.csv"))


def why_stale(run: StoredRun) -> list[str]:
    """What has changed, of the things that decide a run's numbers and verdicts."""
    record, reasons = run.record, []
    source = shipped("notebooks") / f"{run.notebook}.ipynb"
    if cell_code(run.folder / "index.ipynb") != cell_code(source):
        reasons.append("its code cells")
    recorded, current = set(record.get("code", "").split()), library_code(run.notebook)
    if recorded != set(current):
        new = sorted({name for digest, name in current.items() if digest not in recorded})
        reasons += [f"`{name}`" for name in new] if 0 < len(new) <= 5 else ["the library"]
    reasons += _changed(record.get("own_data", {}), own_data(run.notebook))
    reasons += [f"the {kind} method" for kind in _changed(record["methods"], METHOD_VERSIONS)]
    if _renamed(run):
        reasons.append("an input file or a default")
    for name, digest in record.get("runs_read", {}).items():
        if _differs(run.folder.parents[2] / name, digest):
            reasons.append(f"the run {name}")
    return reasons


def stale_runs(root: Path) -> dict[str, list[str]]:
    return {run.record["name"]: why for run in find_runs(root) if (why := why_stale(run))}
