"""One finished causal run per model, for the page that compares models."""

from pathlib import Path

import pandas as pd

from gardenpath.report.published_runs import StoredRun, stored_runs
from gardenpath.runs.paths import shipped


def causal_runs(results: Path, smoke: bool = False) -> dict[str, StoredRun]:
    """From the results folder, and from the checkout's book for any model that it lacks.

    Of a model's runs, the one on the built-in stimuli with the fewest other changes is taken.
    """
    chosen: dict[str, StoredRun] = {}
    for folder in (results, shipped("notebooks").parent / "book" / "runs"):
        runs = [run for run in stored_runs(folder) if run.notebook == "causal"]
        runs.sort(
            key=lambda run: (run["stimuli"] != "builtin", run.record["command"].count(" -p "))
        )
        for run in runs:
            if (run["scale"] == "smoke") == smoke and (run.folder / "depths.csv").exists():
                chosen.setdefault(run.model, run)
    return dict(sorted(chosen.items(), key=lambda pair: pair[0].lower()))


def gather(runs: dict[str, StoredRun], table: str, columns: list[str]) -> pd.DataFrame:
    parts = [run.table(table).assign(model=model) for model, run in runs.items()]
    return pd.concat(parts or [pd.DataFrame()], ignore_index=True).reindex(
        columns=["model", *columns]
    )
