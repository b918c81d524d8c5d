"""`gardenpath stale`: which of the book's runs need regenerating, and why."""

from argparse import Namespace

from gardenpath.report.published_runs import book_root, find_runs
from gardenpath.report.staleness import why_stale


def main(options: Namespace) -> int:
    runs = find_runs(book_root(options.book))
    stale = {run.record["name"]: reasons for run in runs if (reasons := why_stale(run))}
    for name, reasons in stale.items():
        print(f"{name}: {', '.join(reasons)} changed")
    print(
        f"{len(stale)} of {len(runs)} runs are stale."
        + " Run `gardenpath regenerate`." * bool(stale)
    )
    return int(bool(stale))
