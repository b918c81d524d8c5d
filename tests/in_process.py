"""Runs several notebooks in one process, to pay for the imports once.

Usage: python in_process.py JSON FOLDER, where JSON is a list of [notebook, parameters].
"""

import json
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import frozen
import nbformat
import vl_convert
from gardenpath.show import figures
from IPython.core.interactiveshell import InteractiveShell
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook
from pretend_device import pretend_device


def run(jobs, folder):
    if not os.environ.get("DRAW_PICTURES"):  # they are slow, and one test draws every chapter's
        vl_convert.vegalite_to_png = lambda spec: b""
    if not os.environ.get("DRAW_FIGURES"):  # likewise, and their specs are written anyway
        figures.can_draw = lambda: False
    if os.environ.get("FROZEN"):
        frozen.freeze_training()
    with pretend_device() if os.environ.get("PRETEND_DEVICE") else nullcontext():
        _run_cells(jobs, folder)


def _run_cells(jobs, folder):
    shell = InteractiveShell.instance()
    for name, parameters in json.loads(jobs):
        shell.reset()
        source = load_notebook_node(str(Path(folder) / f"{name}.ipynb"))
        notebook = parameterize_notebook(source, parameters, kernel_name="python3")
        for cell in nbformat.from_dict(notebook).cells:
            is_code = cell.cell_type == "code"
            if is_code and not shell.run_cell(cell.source, store_history=True).success:
                sys.exit(f"{name} failed")


def run_forked(jobs, folder, cwd, environment, log):
    """`run`, in a child that has another process's folder, environment and output."""
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    with Path(log).open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    run(jobs, folder)


if __name__ == "__main__":
    run(*sys.argv[1:])
