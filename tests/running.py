"""Running the product's commands as a user does."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from gardenpath.book.downloads import explained, filled_tables
from gardenpath.runs.declarations import CHAPTERS, CLAIMS
from gardenpath.runs.parameters import NOTEBOOKS
from gardenpath.runs.stored import StoredRun
from in_process import run_forked

ROOT = Path(__file__).resolve().parents[1]
PRELOADED = [
    "gardenpath.searching",
    "gardenpath.show.page",
    "papermill",
    "IPython",
    "transformers.modeling_layers",
]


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


def papermill(notebook, cwd, env=None, succeeds=True, notebooks=ROOT / "notebooks", **parameters):
    source = notebooks / f"{notebook}.ipynb"
    return finish(
        start("papermill", source, "out.ipynb", *options(**parameters), cwd=cwd, env=env), succeeds
    )


def result_folder(cwd, notebook):
    (record,) = cwd.glob(f"results/*/{notebook}/[!.]*/run.json")
    return record.parent


def in_process(cwd, jobs, env=None, notebooks=ROOT / "notebooks", succeeds=True):
    arguments = json.dumps(jobs), notebooks
    if any(name.startswith("HF_") for name in env or {}):  # the hub reads these on import
        script = ROOT / "tests/in_process.py"
        return finish(start("python", script, *arguments, cwd=cwd, env=env), succeeds)
    # Forking from a process that has only imported the libraries saves ten seconds a call.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        arguments += cwd, os.environ | (env or {}), log.name
        child = context.Process(target=run_forked, args=arguments)
        child.start()
        child.join(timeout=900)
        child.kill()
        output = log.read()
    assert child.exitcode is not None and (child.exitcode == 0) == succeeds, output[-4000:]
    return output


def jobs_for(names, **given):
    return [[name, {k: v for k, v in given.items() if k in NOTEBOOKS[name]}] for name in names]


def table(cwd, notebook, name):
    return pd.read_csv(result_folder(cwd, notebook) / f"{name}.csv")


def assert_claims_are_judged(cwd, notebooks):
    for notebook in notebooks:
        expected = {
            name
            for name, claim in CLAIMS.items()
            if claim.notebook == notebook and claim.design == "prefixes"
        }
        assert set(table(cwd, notebook, "claims")["claim"]) == expected
        written = {path.stem for path in result_folder(cwd, notebook).glob("*.csv")}
        assert written <= {"claims", *CHAPTERS[notebook].tables}
        stored = StoredRun.read(result_folder(cwd, notebook))
        columns = explained(stored, filled_tables(notebook, stored.folder))
        assert columns.query("meaning == ''").to_numpy().tolist() == [], notebook


def assert_same_verdicts(judged, stored):
    """Tables are stored to six digits, so the numbers agree only nearly."""
    judged, stored = (each.sort_values(["claim", "part"]) for each in (judged, stored))
    texts, numbers = ["claim", "part", "verdict"], ["value", "low", "high"]
    assert judged[texts].to_numpy().tolist() == stored[texts].to_numpy().tolist()
    np.testing.assert_allclose(judged[numbers].astype(float), stored[numbers], rtol=0.01, atol=1e-3)
