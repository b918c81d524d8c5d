"""Running the product's commands as a user does."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def start(*command, cwd, env=None, **options):
    program = [str(Path(sys.executable).with_name(command[0])), *map(str, command[1:])]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    return subprocess.Popen(program, cwd=cwd, env=os.environ | (env or {}), **options)


def finish(process, succeeds=True):
    output, _ = process.communicate(timeout=900)
    assert (process.returncode == 0) == succeeds, output[-4000:]
    return output


def options(**parameters):
    return [str(word) for name, value in parameters.items() for word in ("-p", name, value)]


def papermill(notebook, cwd, env=None, succeeds=True, **parameters):
    source = ROOT / "notebooks" / f"{notebook}.ipynb"
    return finish(
        start("papermill", source, "out.ipynb", *options(**parameters), cwd=cwd, env=env), succeeds
    )


def result_folder(cwd, notebook):
    (record,) = cwd.glob(f"results/*/{notebook}/[!.]*/run.json")
    return record.parent
