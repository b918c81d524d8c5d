"""Test a language model on your own stimuli, from a sheet to a report."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gardenpath.messages import InputError

_HOMES = dict.fromkeys(["stale", "judge", "regenerate", "report"], "publish")  # modules
_YOURS = {
    "check": "Show how a file of stimuli, questions, labels or rules is read.",
    "run": "Execute notebooks, for each model, revision and seed.",
    "report": "Write finished runs into one offline HTML file.",
    "explore": "Open the explorer, as an app or in JupyterLab.",
    "cache": "List, remove or export what is cached.",
}
_THE_BOOKS = {
    "publish": "Put finished runs into the book.",
    "judge": "Judge the book's runs again from their tables, with no model.",
    "stale": "List the book's runs that no longer match the methods or data.",
    "regenerate": "Rerun and republish the book's stale runs. It can resume.",
}
_EXAMPLE = """for example:
  gardenpath check items.csv -p factors a,b
  gardenpath run behavior --models gpt2 distilgpt2 -p stimuli items.csv -p factors a,b
  gardenpath report items.csv

`gardenpath COMMAND -h` says more."""
_RUNNING = """notebooks for your own stimuli, the cheapest first:
  behavior        surprisal, accuracy, cell means and effects
  patching        which layers, heads and neurons carry a contrast
  circuits        which features carry it; this trains dictionaries
  causal          a held-out test of those features
  across_models   one table and figure from a sweep of models or revisions

their main parameters:
  stimuli         your sheet: a CSV, FILE.xlsx or FILE.xlsx#Sheet
  factors         its design's columns, as in a,b
  counterfactual  the factor that swaps good and bad, if several do
  model           a Hugging Face id or a folder

The guide lists the book's other notebooks and parameters."""


def _overview() -> str:
    groups = {"your experiment:": _YOURS, "keeping up a book:": _THE_BOOKS}
    blocks = [
        "\n".join([heading, *(f"  {name:12}{summary}" for name, summary in own.items())])
        for heading, own in groups.items()
    ]
    return "\n\n".join([__doc__, *blocks])


def build_parser() -> argparse.ArgumentParser:
    layout: Any = {"formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = argparse.ArgumentParser(
        "gardenpath", "%(prog)s [-h] COMMAND ...", _overview(), _EXAMPLE, **layout
    )
    commands = parser.add_subparsers(
        prog="gardenpath", dest="command", metavar="COMMAND", required=True, help=argparse.SUPPRESS
    )

    def command(name: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, description=(_YOURS | _THE_BOOKS)[name], **layout)

    run = command("run")
    run.epilog = _RUNNING
    run.add_argument("notebooks", nargs="+", metavar="NOTEBOOK", help="one or more of those below")
    run.add_argument("--models", nargs="+", default=[], metavar="MODEL", help="such as gpt2")
    run.add_argument(
        "--revisions", nargs="+", default=[], metavar="REVISION", help="such as step1000"
    )
    run.add_argument("--seeds", nargs="+", default=[], type=int, metavar="SEED")
    run.add_argument("--force", action="store_true", help="also rerun jobs that are finished")

    run.add_argument(
        "--dry-run", action="store_true", help="only say what it would fetch, train and cost"
    )

    stale = command("stale")
    stale.add_argument("--warn", action="store_true", help="succeed even if some are stale")
    judge = command("judge")
    regenerate = command("regenerate")
    regenerate.add_argument("--all", action="store_true", help="also those that are not stale")
    for sweep in (run, regenerate):
        sweep.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    publish = command("publish")
    publish.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="a run's folder or executed notebook"
    )
    for on_book in (publish, stale, judge, regenerate):
        on_book.add_argument("--book", type=Path, default=Path(), help="the folder with _toc.yml")

    report = command("report")
    report.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN",
        help="a stimuli file, for all its current runs; or a run's folder or executed notebook",
    )
    report.add_argument(
        "--results", type=Path, default=Path("results"), help="where a stimuli file's runs are"
    )
    report.add_argument("-o", "--output", type=Path, default=Path("report.html"), metavar="FILE")
    report.add_argument("--title", default="gardenpath report")

    check = command("check")
    check.add_argument("file", metavar="FILE")
    check.add_argument("--model", help="also show this model's tokens; no weights are loaded")

    cache = command("cache")
    actions = cache.add_subparsers(dest="action")
    actions.add_parser("list", help="entries and their sizes (the default)")
    remove = actions.add_parser("remove", help="remove entries by name or by kind")
    remove.add_argument("names", nargs="+", metavar="NAME")
    export = actions.add_parser("export", help="copy a set of dictionaries to a folder")
    export.add_argument("folder", type=Path, metavar="FOLDER")
    export.add_argument("--set", help="the set's name in the listing, if there are several")

    explore = command("explore")
    explore.epilog = "Any other option, such as --allow-root, goes to Jupyter."
    explore.add_argument("--app", action="store_true", help="open it running, with no notebook")
    explore.add_argument("--port", type=int, default=8888)
    explore.add_argument("--no-browser", action="store_true", help="only print the address")

    for takes_parameters in (run, explore, check):
        takes_parameters.add_argument(
            "-p",
            dest="parameters",
            nargs=2,
            action="append",
            default=[],
            metavar=("NAME", "VALUE"),
            help="set a notebook parameter, as with papermill",
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    options, others = parser.parse_known_args(arguments)
    if others and options.command != "explore":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    options.jupyter = others
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack some of a user's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Each command imports only what it needs, so that help answers at once.
        home = _HOMES.get(options.command, options.command)
        module = importlib.import_module(f"gardenpath.cli.{home}")
        return getattr(module, options.command)(options) or 0
    except (InputError, OSError) as error:
        print(f"gardenpath: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\ngardenpath: stopped. The same command resumes from here.", file=sys.stderr)
        return 130
