"""Running many jobs: shared work first, then the jobs, and a closing table."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gardenpath.cli.jobs import Job, Outcome
from gardenpath.cli.shared_work import shared_work
from gardenpath.runs.errors import InputError


def _after(task: Any, _finished: Sequence[Outcome]) -> Outcome:
    """Dask holds a task back until the futures among its arguments are done."""
    return task.execute()


def _schedule(jobs: list[Job], submit: Callable[..., Any]) -> list[Any]:
    """What `submit` gives for each shared piece of work, and then for each job."""
    work = [(each, submit(_after, each, [])) for each in shared_work(jobs)]
    needs = [[done for each, done in work if job in each.users] for job in jobs]
    return [done for _, done in work] + [
        submit(_after, *task) for task in zip(jobs, needs, strict=True)
    ]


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
        for future in _schedule(jobs, lambda *task: client.submit(*task, pure=False)):
            try:
                outcomes.append(future.result())
            except KilledWorker:
                outcomes.append(Outcome("failed", 0, "its workers kept dying; see Dask's logs"))
    return outcomes


def sweep(jobs: list[Job], force: bool = False, scheduler: str | None = None) -> list[Outcome]:
    """Each job's outcome. A job that reads other runs' results waits for them all."""
    outcomes: dict[Path, Outcome] = {}
    lines: list[Outcome] = []
    for last in (False, True):
        waiting = [j for j in jobs if j.reads_other_runs == last and (force or not j.finished())]
        if waiting:
            done = (
                _on_cluster(waiting, scheduler)
                if scheduler
                else _schedule(waiting, lambda call, *given: call(*given))
            )
            lines += done[: -len(waiting)]
            outcomes |= {
                job.run.name: o for job, o in zip(waiting, done[-len(waiting) :], strict=True)
            }
    ordered = [
        outcomes.get(job.run.name) or Outcome("skipped", 0, str(job.run.folder)) for job in jobs
    ]
    for job, outcome in zip(jobs, ordered, strict=True):
        name = f"{job.run.name}: " if outcome.status == "failed" else ""
        lines.append(outcome._replace(detail=name + outcome.detail))
    print(
        "",
        *(f"{status:8}{seconds:6.0f} s  {detail}" for status, seconds, detail in lines),
        sep="\n",
    )
    return ordered
