"""`gardenpath publish`: the only thing that writes under `book/`."""

import json
import re
from argparse import Namespace
from itertools import groupby
from pathlib import Path
from typing import Any

import nbformat
import yaml

from gardenpath.book import columns
from gardenpath.book.downloads import write_downloads
from gardenpath.book.pages import PUBLISHED, find_execution, heading, is_removed, reader_cells
from gardenpath.book.runs import (
    BEYOND,
    OTHERS,
    RELATED,
    REPLICATION,
    StoredRun,
    book_root,
    find_runs,
)
from gardenpath.display.theme import MIME
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import replacing_folder

_DOWNLOADS = "## Downloads"
_CAPTIONS = {"replication": REPLICATION, "beyond": BEYOND, "related": RELATED}


def _draws_charts(root: Path) -> bool:
    """Whether the book loads our extension. Any other gets each chart as a picture."""
    path = root / "_config.yml"
    config = yaml.safe_load(path.read_text("utf-8")) if path.exists() else None
    extensions = ((config or {}).get("sphinx") or {}).get("extra_extensions") or []
    return any(name.startswith("gardenpath.") for name in extensions)


def _page(notebook: Any, record: dict[str, Any], files: list[str], live_charts: bool) -> Any:
    cells = [c for c in reader_cells(notebook, record) if not c.source.startswith(_DOWNLOADS)]
    if is_removed(cells[0]):  # the chapter's own title is about another design
        title = re.sub(r"([^\w\s]|_)", r"\\\1", heading(record))
        cells.insert(0, nbformat.v4.new_markdown_cell(f"# {title}"))
    links = "\n".join(
        f"- {{download}}`{name}`: {columns.contents(record['notebook'], name)}" for name in files
    )
    cells.append(nbformat.v4.new_markdown_cell(f"{_DOWNLOADS}\n\n{links}"))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
        for output in cell.get("outputs", []):
            if {MIME, "image/png"} <= set(output.data):
                del output.data["image/png" if live_charts else MIME]
    kept = {name: notebook.metadata[name] for name in ("kernelspec", "language_info")}
    # A book that executed the page would do so with the default parameters, not this run's.
    return nbformat.v4.new_notebook(
        cells=cells, metadata=kept | {"mystnb": {"execution_mode": "off"}}
    )


def _precedence(run: StoredRun) -> tuple[int, int]:
    """A related study has no model of its own, so the run that tests most of it leads."""
    tested = len(run.tested) if run.part == RELATED else 0
    return (REPLICATION, BEYOND, RELATED, OTHERS).index(run.part), -tested


def _chapter_entry(runs: list[StoredRun]) -> dict[str, Any]:
    """A chapter's main run under the question that it asks, with its other runs beneath it."""
    main, *others = sorted(runs, key=_precedence)
    entry: dict[str, Any] = {"file": f"book/{main.page}", "title": main.question}
    if others:
        entry["sections"] = [
            {"file": f"book/{run.page}", "title": run.details or run.title} for run in others
        ]
    return entry


def _write_contents(root: Path) -> None:
    """Rewrite the runs in `_toc.yml`. Prose pages stay, after the runs of their part."""
    path = root / "_toc.yml"
    contents, runs = yaml.safe_load(path.read_text("utf-8")), find_runs(root)

    def prose(pages: list[dict]) -> list[dict]:
        return [page for page in pages if not page.get("file", "").startswith("book/runs/")]

    if "parts" in contents:
        parts: dict[str, list] = {caption: [] for caption in _CAPTIONS.values()}
        for notebook, own in groupby(runs, lambda run: run.notebook):
            parts[_CAPTIONS[CHAPTERS[notebook].part]].append(_chapter_entry(list(own)))
        settings = {part.get("caption"): part for part in contents["parts"]}
        for part in contents["parts"]:
            parts.setdefault(part.get("caption"), []).extend(prose(part["chapters"]))
        contents["parts"] = [
            settings.get(caption, {"caption": caption}) | {"chapters": pages}
            for caption, pages in parts.items()
            if pages
        ]
    else:
        key = "sections" if contents.get("format") == "jb-article" else "chapters"
        listed = [{"file": f"book/{run.page}", "title": run.title} for run in runs]
        contents[key] = prose(contents.get(key) or []) + listed
    path.write_text(yaml.safe_dump(contents, sort_keys=False), "utf-8")


def publish(paths: list[Path], root: Path) -> None:
    for notebook, folder, record in [find_execution(path) for path in paths]:
        target = root / "book" / "runs" / record["name"]
        with replacing_folder(target) as staging:
            files = write_downloads(StoredRun(folder, record), staging)
            page = _page(notebook, record, files, _draws_charts(root))
            text = json.dumps(page, ensure_ascii=False, separators=(",", ":"))
            (staging / PUBLISHED).write_text(text + "\n", "utf-8")
        print(f"published {target}")
    _write_contents(root)


def main(options: Namespace) -> None:
    publish(options.runs, book_root(options.book))
