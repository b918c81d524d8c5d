"""Print each model's undistorted accuracy, and the smallest model that passes each task's gate.

    python -m gardenpath.studies.continuity.choose SmolLM2-135M-Instruct SmolLM2-360M-Instruct

Nothing is distorted, so this takes a small part of the chapter's time, and the chapter then finds
these answers in the cache.
"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

import pandas as pd

from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.runs.parameters import resolve
from gardenpath.studies.continuity.answers import accuracies
from gardenpath.studies.continuity.prompts import SIZES, all_tasks


def _gates_of(run: dict[str, Any]) -> pd.DataFrame:
    lm = load_model(run["model"], run["device"], run["dtype"])
    gates = accuracies(lm, all_tasks(SIZES[run["scale"]], run["seed"]))
    return gates.assign(model=lm.name, parameters=lm.network.num_parameters())


def smallest_passing(gates: pd.DataFrame) -> pd.DataFrame:
    """A row for each task and a column for each model, from several models' `accuracies`."""
    by_size = gates.sort_values("parameters", kind="stable")
    table = by_size.pivot_table("accuracy", "task", "model", sort=False, dropna=False)
    smallest = by_size[by_size["passes"]].groupby("task")["model"].first()
    return table.assign(**{"smallest that passes": smallest.reindex(table.index).fillna("none")})


def main(arguments: Sequence[str]) -> None:
    parser = ArgumentParser(description="Compare models on continuity's undistorted tasks.")
    parser.add_argument("models", nargs="+", help="short names, Hugging Face ids or folders")
    parser.add_argument("--scale", default="standard")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    given = {"scale": options.scale, "seed": options.seed}
    try:
        runs = [resolve("continuity", given | {"model": model}) for model in options.models]
        gates = pd.concat(map(_gates_of, runs), ignore_index=True)
    except InputError as error:
        sys.exit(f"gardenpath: {error}")
    print(smallest_passing(gates).to_string(float_format="{:.1%}".format, na_rep="no items"))


if __name__ == "__main__":
    main(sys.argv[1:])
