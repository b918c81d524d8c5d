"""Runs several notebooks in one process, to pay for the imports once.

Usage: python in_process.py JSON [FOLDER], where JSON is a list of [notebook, parameters].
"""

import json
import os
import sys
from pathlib import Path

import nbformat
import vl_convert
from gardenpath.runs.paths import shipped
from IPython.core.interactiveshell import InteractiveShell
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

if not os.environ.get("DRAW_PICTURES"):  # they are slow, and one test draws every chapter's
    vl_convert.vegalite_to_png = lambda spec: b""
shell = InteractiveShell.instance()
folder = Path(sys.argv[2]) if sys.argv[2:] else shipped("notebooks")
for name, parameters in json.loads(sys.argv[1]):
    shell.reset()
    source = load_notebook_node(str(folder / f"{name}.ipynb"))
    notebook = nbformat.from_dict(parameterize_notebook(source, parameters, kernel_name="python3"))
    for cell in notebook.cells:
        if cell.cell_type == "code" and not shell.run_cell(cell.source, store_history=True).success:
            sys.exit(f"{name} failed")
