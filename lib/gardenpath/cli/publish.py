"""The commands that hand on finished runs: `report`, and `publish` with the book's upkeep."""

import re
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
import yaml

from gardenpath.book.downloads import COLUMNS_FILE, contents, write_downloads
from gardenpath.book.judging import rejudge
from gardenpath.book.pages import PUBLISHED, find_execution, heading, reader_cells, write_page
from gardenpath.book.report import current_runs, read_section, report_html
from gardenpath.book.runs import (
    BEYOND,
    OTHERS,
    RELATED,
    REPLICATION,
    BookRun,
    book_root,
    find_runs,
    main_runs,
    stale_runs,
)
from gardenpath.cli.run import Job, sweep
from gardenpath.messages import InputError
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import replacing_folder, split_sheet, write_text
from gardenpath.runs.run import own_files, own_files_in
from gardenpath.show.theme import MIME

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
    if (
        not cells[0].source.startswith("# ") or cells[0].cell_type == "code"
    ):  # the chapter's own title is about another design
        title = re.sub(r"([^\w\s]|_)", r"\\\1", heading(record))
        cells.insert(0, nbformat.v4.new_markdown_cell(f"# {title}"))
    links = "\n".join(
        f"- {{download}}`{name}`: {contents(record['notebook'], name)}" for name in files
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


def _in_contents(run: BookRun) -> str:
    section = CHAPTERS[run.notebook].section
    return run.question + (f" ({'§' * section[0].isdigit()}{section})" if section else "")


def _write_contents(root: Path) -> None:
    """Rewrite the runs in `_toc.yml`. Prose pages stay, after the runs of their part."""
    path = root / "_toc.yml"
    toc, runs = yaml.safe_load(path.read_text("utf-8")), find_runs(root)

    def prose(pages: list[dict]) -> list[dict]:
        return [page for page in pages if not page.get("file", "").startswith("book/runs/")]

    if "parts" in toc:
        parts: dict[str, list] = {caption: [] for caption in _CAPTIONS.values()}
        main = list(main_runs(runs).values())
        for run in main:
            entry = {"file": f"book/{run.page}", "title": _in_contents(run)}
            parts[_CAPTIONS[CHAPTERS[run.notebook].part]].append(entry)
        settings = {part.get("caption"): part for part in toc["parts"]}
        for part in toc["parts"]:
            parts.setdefault(part.get("caption"), []).extend(prose(part["chapters"]))
        others = [
            {"file": f"book/{run.page}", "title": run.title} for run in runs if run not in main
        ]
        parts[OTHERS] = others + parts.pop(OTHERS, [])  # last of all
        toc["parts"] = [
            settings.get(caption, {"caption": caption}) | {"chapters": pages}
            for caption, pages in parts.items()
            if pages
        ]
    else:
        key = "sections" if toc.get("format") == "jb-article" else "chapters"
        listed = [{"file": f"book/{run.page}", "title": run.title} for run in runs]
        toc[key] = prose(toc.get(key) or []) + listed
    write_text(yaml.safe_dump(toc, sort_keys=False), path)


def publish_runs(paths: list[Path], root: Path) -> None:
    for notebook, stored in [find_execution(path) for path in paths]:
        target = root / "book" / "runs" / stored.name
        ours = own_files(stored.notebook) | {PUBLISHED, COLUMNS_FILE}
        with replacing_folder(target, partial(own_files_in, ours)) as staging:
            files = write_downloads(stored, staging)
            write_page(_page(notebook, stored.record, files, _draws_charts(root)), staging)
        print(f"published {target}")
    _write_contents(root)


def publish(options: Namespace) -> None:
    publish_runs(options.runs, book_root(options.book))


def stale(options: Namespace) -> int:
    root = book_root(options.book)
    found = stale_runs(root)
    for name, reasons in found.items():
        print(f"{name}: {', '.join(reasons)} changed")
    count = f"{len(found)} of {len(find_runs(root))} runs are stale."
    print(f"Warning: {count} Run `gardenpath regenerate`." if found else count)
    return 1 if found and not options.warn else 0


def judge(options: Namespace) -> None:
    for run in find_runs(book_root(options.book)):
        if CHAPTERS[run.notebook].claims:
            before = {name: run.verdict(name) for name in run.claims}
            try:
                rejudge(run)
            except KeyError as lacking:  # an earlier version of its chapter stored other tables
                print(f"{run.name} keeps its verdicts until it is run again: it lacks {lacking}")
            now = BookRun.read(run.folder)
            for name in now.claims:
                if (verdict := now.verdict(name)) != before.get(name):
                    print(f"{run.name}: {name} was {before.get(name, 'absent')}, and is {verdict}")


def regenerate(options: Namespace) -> int:
    """Finished jobs wait in the results folder, so a second call takes up where the first stopped."""
    root, failed = book_root(options.book), False
    for last in (False, True):  # a page that reads other runs goes stale when they change
        due = stale_runs(root)
        runs = [
            run
            for run in find_runs(root)
            if (options.all or run.name in due) and CHAPTERS[run.notebook].reads_runs == last
        ]
        jobs = [Job.of(r.notebook, r.record["parameters"], r.record["started"]) for r in runs]
        sources = [  # the runs that a page gathers, which need no pages of their own
            Job.of(notebook, given, run.record["started"] if options.all else 0)
            for run in runs
            for notebook, given in run.run.facts.get("made_from", [])
        ]
        if sources and any(o.status == "failed" for o in sweep(sources, False, options.scheduler)):
            failed = True
            break
        if jobs:
            outcomes = zip(jobs, sweep(jobs, scheduler=options.scheduler), strict=True)
            done = [job.run.folder for job, outcome in outcomes if outcome.status != "failed"]
            publish_runs(done, root)
            failed |= len(done) < len(jobs)
    print("Some runs failed." if failed else "The book's runs are up to date.")
    return int(failed)


def report(options: Namespace) -> None:
    if options.output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so name it NAME.html, not {options.output}.")
    runs: list[Path] = []
    for path in options.runs:
        is_stimuli = split_sheet(path)[0].is_file() and path.suffix != ".ipynb"
        runs += current_runs(path, options.results) if is_stimuli else [path]
    sections = [read_section(path) for path in dict.fromkeys(runs)]
    html = report_html(sections, options.title)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    write_text(html, options.output)
    print(f"wrote {options.output} ({options.output.stat().st_size / 1e6:.1f} MB)")
