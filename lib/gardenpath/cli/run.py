"""`gardenpath run`: notebooks × models × revisions × seeds, here or on a Dask cluster."""

import ast
import contextlib
import shlex
import time
from argparse import Namespace
from dataclasses import dataclass
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import papermill
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from gardenpath.messages import OUT_OF_MEMORY, InputError, notice
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import lock_for, shipped
from gardenpath.runs.model_names import is_folder
from gardenpath.runs.parameters import NOTEBOOKS, PARAMETERS, is_path
from gardenpath.runs.run import EXECUTED, Run
from gardenpath.runs.stored import StoredRun, read_executed, why_stale

# Without this, the kernel opens every job with a warning about eavesdropping.
_ENCRYPTED = Config(KernelManager={"transport_encryption": "auto"})


def typed(pairs: list[list[str]]) -> dict[str, Any]:
    """Command-line parameters, with numbers read as numbers."""
    values: dict[str, Any] = {pair[0]: pair[1] for pair in pairs}
    for name, text in values.items():
        if name in PARAMETERS and not isinstance(PARAMETERS[name].default, str):
            with contextlib.suppress(ValueError, SyntaxError):
                values[name] = ast.literal_eval(text)
    return values


class Outcome(NamedTuple):
    status: str
    seconds: float
    detail: str  # the results folder, which holds its log, or the error and where its log is


@dataclass(frozen=True)
class Job:
    notebook: str
    given: dict[str, Any]
    run: Run
    cwd: Path  # relative paths mean the same on every worker
    after: float = 0  # a run that started by this time does not count as this job's

    @classmethod
    def of(cls, notebook: str, given: dict[str, Any], after: float = 0) -> "Job":
        if notebook not in NOTEBOOKS:
            raise InputError(
                f"There is no notebook {notebook!r}. Choose from: {', '.join(NOTEBOOKS)}."
            )
        return cls(notebook, given, Run.of(notebook, given), Path.cwd(), after)

    @property
    def source(self) -> Path:
        return shipped("notebooks") / f"{self.notebook}.ipynb"

    @property
    def reads_other_runs(self) -> bool:
        return CHAPTERS[self.notebook].reads_runs

    def finished(self) -> bool:
        """Whether this version has run it, and it is whole and not stale. A folder can change unseen."""
        folders = [v for k, v in self.given.items() if is_path(k, v) and (self.cwd / v).is_dir()]
        if folders or is_folder(self.run["model"]) or self.reads_other_runs:
            return False
        try:
            stored = StoredRun.read(self.cwd / self.run.folder)
            stored.require_whole()
            read_executed(stored.folder / EXECUTED)
        except (InputError, FileNotFoundError):
            return False
        is_current = stored.record["libraries"]["gardenpath"] == version("gardenpath")
        return is_current and stored.record["started"] > self.after and not why_stale(stored)

    def execute(self) -> Outcome:
        """A failure is returned, not raised, and leaves the notebook so far as its log."""
        notice(f"running {self.run.name}")
        started = time.time()
        logs = (self.cwd / self.run.folder).parents[2] / "logs"
        log = logs / f"{'_'.join(self.run.name.parts)}.ipynb"
        with lock_for(log):  # a second run of this job waits its turn
            problem = self._execute(log)
        if problem:
            return Outcome("failed", time.time() - started, f"{problem} See {log}")
        return Outcome("ran", time.time() - started, str(self.run.folder))

    def _execute(self, log: Path) -> str:
        """What went wrong, if anything did."""
        folder = self.cwd / self.run.folder
        try:
            papermill.execute_notebook(
                self.source,
                log,
                self.given,
                cwd=self.cwd,
                progress_bar=False,
                autosave_cell_every=0,
                shutdown_kernel="immediate",
                config=_ENCRYPTED,
            )
        except papermill.PapermillExecutionError as error:
            return error.evalue or f"{error.ename}."
        except DeadKernelError:
            return f"The system stopped it, most likely for this reason: {OUT_OF_MEMORY}"
        except RuntimeError as error:  # the kernel did not start
            return f"{error}."
        # Plain papermill can write the same folder, and takes only this lock.
        with lock_for(folder):
            _, own = read_executed(log)
            if own["name"] != self.run.name.as_posix():
                return "An input file changed as it started. Run it again."
            if StoredRun.read(folder).record["started"] != own["started"]:
                return "Another run replaced its results. Run it again."
            log.replace(folder / EXECUTED)
        return ""


def _on_cluster(jobs: list[Job], address: str) -> list[Outcome]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from None
    outcomes = []
    with client:
        # Dask reruns the job of a worker that dies, and the cache lets it resume.
        for future in client.map(Job.execute, jobs, pure=False):
            try:
                outcomes.append(future.result())
            except KilledWorker:
                outcomes.append(Outcome("failed", 0, "its workers kept dying; see Dask's logs"))
    return outcomes


def sweep(jobs: list[Job], force: bool = False, scheduler: str | None = None) -> list[Outcome]:
    """Each job's outcome. A job that reads other runs' results waits for them all, and jobs that
    need the same dictionaries or probes wait for each other at the cache's locks."""
    outcomes = {job.run.name: Outcome("skipped", 0, str(job.run.folder)) for job in jobs}
    for last in (False, True):
        waiting = [j for j in jobs if j.reads_other_runs == last and (force or not j.finished())]
        if waiting:
            done = _on_cluster(waiting, scheduler) if scheduler else map(Job.execute, waiting)
            outcomes |= zip((job.run.name for job in waiting), done, strict=True)
    print()
    for name, (status, seconds, detail) in outcomes.items():
        print(f"{status:8}{seconds:6.0f} s  {f'{name}: ' if status == 'failed' else ''}{detail}")
    return [outcomes[job.run.name] for job in jobs]


def plan(options: Namespace) -> list[Job]:
    """Every job, checked before any starts. Each notebook gets the parameters that it takes."""
    given = typed(options.parameters)
    taken = {name for notebook in options.notebooks for name in NOTEBOOKS.get(notebook, ())}
    models = [{"model": model} for model in options.models] or [{}]
    revisions = [{"revision": revision} for revision in options.revisions] or [{}]
    seeds = [{"seed": seed} for seed in options.seeds] or [{}]
    jobs = {}
    for model, revision, seed, notebook in product(models, revisions, seeds, options.notebooks):
        others = taken - set(NOTEBOOKS.get(notebook, ()))
        chosen = given | model | revision | seed
        job = Job.of(notebook, {k: v for k, v in chosen.items() if k not in others})
        jobs[job.run.name] = job
    return list(jobs.values())


def _print_forecasts(jobs: list[Job]) -> None:
    from gardenpath import inputs  # torch takes seconds to import, and only this needs it here
    from gardenpath.forecast import forecast

    for job in jobs:
        given = None
        if {"model", "stimuli"} <= set(job.run.parameters):
            given = inputs.stimuli(job.run)
        print(f"{job.run.name} would:\n  {forecast(job.run, given)}")


def run(options: Namespace) -> int:
    jobs = plan(options)
    if options.dry_run:
        _print_forecasts(jobs)
        return 0
    outcomes = sweep(jobs, options.force, options.scheduler)
    if [outcome.status for outcome in outcomes] == ["skipped"]:
        record = StoredRun.read(jobs[0].run.folder).record
        print(*(f"  {line}" for line in record["summary"]), sep="\n")
    done = [str(j.run.folder) for j, o in zip(jobs, outcomes, strict=True) if o.status != "failed"]
    if done:
        print(f"\nFor a report in one file: gardenpath report {shlex.join(done)}")
    return int(any(outcome.status == "failed" for outcome in outcomes))
