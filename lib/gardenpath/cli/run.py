"""`gardenpath run`: notebooks × models × seeds, here or on a Dask cluster."""

import json
from argparse import Namespace
from itertools import product

from gardenpath.cli.jobs import Job, Outcome, typed
from gardenpath.runs.errors import InputError
from gardenpath.runs.parameters import NOTEBOOKS


def plan(options: Namespace) -> list[Job]:
    """Every job, checked before any starts. Each notebook gets the parameters that it takes."""
    given = typed(options.parameters)
    taken = {name for notebook in options.notebooks for name in NOTEBOOKS.get(notebook, ())}
    models = [{"model": model} for model in options.models] or [{}]
    seeds = [{"seed": seed} for seed in options.seeds] or [{}]
    jobs = {}
    for model, seed, notebook in product(models, seeds, options.notebooks):
        others = taken - set(NOTEBOOKS.get(notebook, ()))
        job = Job.of(notebook, {k: v for k, v in given.items() if k not in others} | model | seed)
        jobs[job.run.name] = job
    return list(jobs.values())


def on_cluster(jobs: list[Job], address: str) -> list[Outcome]:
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
        # Dask reruns the job of a worker that dies, and the cache lets it resume. Jobs that need
        # the same dictionaries wait on the cache's lock for the one that builds them.
        for future in client.map(Job.execute, jobs, pure=False):
            try:
                outcomes.append(future.result())
            except KilledWorker:
                outcomes.append(Outcome("failed", 0, "its workers kept dying; see Dask's logs"))
    return outcomes


def main(options: Namespace) -> int:
    jobs = plan(options)
    waiting = [job for job in jobs if options.force or not job.finished()]
    done = (
        on_cluster(waiting, options.scheduler) if options.scheduler else map(Job.execute, waiting)
    )
    outcomes = {job.run.name: outcome for job, outcome in zip(waiting, done, strict=True)}
    print()
    for job in jobs:
        outcome = outcomes.get(job.run.name) or Outcome("skipped", 0, str(job.run.folder))
        name = f"{job.run.name}: " if outcome.status == "failed" else ""
        print(f"{outcome.status:8}{outcome.seconds:6.0f} s  {name}{outcome.detail}")
        if len(jobs) == 1 and outcome.status == "skipped":
            record = json.loads((job.run.folder / "run.json").read_text("utf-8"))
            print(*(f"  {line}" for line in record["summary"]), sep="\n")
    return int(any(outcome.status == "failed" for outcome in outcomes.values()))
