"""From an executed notebook to the cells that a reader of its run should see."""

import json
from pathlib import Path
from typing import Any

import nbformat

from gardenpath.claims.terms import Terms
from gardenpath.messages import InputError
from gardenpath.runs.files import write_text
from gardenpath.runs.parameters import changed, is_path
from gardenpath.runs.run import EXECUTED
from gardenpath.runs.stored import StoredRun, read_executed

PUBLISHED = "index.ipynb"
_LEFT_OUT = {"injected-parameters", "remove-cell", "live"}  # a page's widgets have no kernel


def find_execution(path: Path) -> tuple[Any, StoredRun]:
    """The executed notebook, and the results of that same execution."""
    file = path
    if path.is_dir():
        file = path / PUBLISHED if (path / PUBLISHED).is_file() else path / EXECUTED
    if file.suffix != ".ipynb" or not file.is_file():
        raise InputError(
            f"{path} holds no executed notebook. Give a folder made by `gardenpath run`, or the "
            "notebook that papermill wrote."
        )
    notebook, stamp = read_executed(file)
    given = notebook.metadata.get("papermill", {}).get("parameters", {})
    folder = Path(given.get("results", "results"), stamp["name"])
    if file.name in (PUBLISHED, EXECUTED) and (file.parent / "run.json").exists():
        folder = file.parent
    if not (folder / "run.json").exists():
        raise InputError(f"{folder} is missing. Work from the folder where you ran {file.name}.")
    stored = StoredRun.read(folder)
    if stored.record["started"] != stamp["started"]:
        raise InputError(f"{folder} is from a later run than {file}. Use that run's notebook.")
    stored.require_whole()
    return notebook, stored


def heading(record: dict[str, Any]) -> str:
    """Such as "Behavior: reading.csv, gpt2 (start_token add)"."""
    given = record["parameters"]
    about = [Path(given[name]).name for name in ("stimuli", "model") if name in given]
    about = [text for text in about if text != "builtin"]
    name = record["notebook"].replace("_", " ").capitalize()
    settings = [
        f"{parameter} {Path(value).name if is_path(parameter, value) else value}"
        for parameter, value in changed(given).items()
        if parameter != "stimuli"
    ]
    return (
        name
        + (f": {', '.join(about)}" if about else "")
        + (f" ({', '.join(settings)})" if settings else "")
    )


def reader_cells(notebook: Any, record: dict[str, Any]) -> list[Any]:
    """A cell tagged `for-NAME` is left out unless the run's design is one that it names. One tagged
    `own-stimuli` is only for a user's, one tagged `book-stimuli` only for ours or the paper's, and
    one tagged `with-dictionaries` only for a run that has them."""
    cells, run = [], StoredRun(Path(), record).run
    terms = Terms.of(run)
    left_out = _LEFT_OUT | {"book-stimuli" if terms.own else "own-stimuli"}
    left_out |= set() if run.has_dictionaries else {"with-dictionaries"}
    for cell in notebook.cells:
        tags = list(cell.metadata.get("tags", []))
        meant_for = {tag.removeprefix("for-") for tag in tags if tag.startswith("for-")}
        is_foreign = meant_for and meant_for.isdisjoint(record.get("design", ["prefixes"]))
        if left_out.isdisjoint(tags) and not is_foreign:
            cell.metadata = nbformat.from_dict({"tags": tags})
            if cell.cell_type == "code":
                cell.outputs = [each for each in cell.outputs if each.output_type != "stream"]
            else:
                cell.source = terms.prose(cell.source)
            cells.append(cell)
    return cells


def write_page(page: Any, folder: Path) -> None:
    text = json.dumps(page, ensure_ascii=False, separators=(",", ":"))
    write_text(text + "\n", folder / PUBLISHED)
