"""Whether a model can do each task undistorted. If it cannot, distorting the task shows nothing."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gardenpath.models.language_model import LanguageModel
from gardenpath.studies.continuity import counting, mixing, prompts
from gardenpath.studies.continuity.rules import MIN_ACCURACY
from gardenpath.studies.continuity.sizes import Sizes

Tasks = Mapping[str, pd.DataFrame]  # each one's items
ANSWERS = {"properties": ["Yes", "No"], "logic": ["1", "0"]}  # the other tasks take a digit


def all_tasks(sizes: Sizes, seed: int) -> Tasks:
    counts = prompts.counting_items(sizes.items, seed).groupby("task", sort=False)
    return {str(task): items for task, items in counts} | {
        "sums": prompts.sum_items(sizes.items, seed),
        "properties": prompts.property_items(sizes.prompts, seed),
        "logic": prompts.logic_items(),
    }


def _correct(lm: LanguageModel, task: str, items: pd.DataFrame) -> pd.Series:
    """For each item that the model's tokenizer allows. These are the experiments themselves, run
    only at their undistorted ends."""
    if task in ANSWERS:
        return mixing.graded(mixing.interpolate(lm, items, ANSWERS[task], 2), items)["correct"]
    if task == "sums" and not counting.splits_digits(lm):
        return pd.Series(dtype=float)
    whole = counting.shrink(lm, items, np.ones(1), "code")
    return whole["n"] == whole[counting.DIGITS].to_numpy().argmax(1)


def accuracies(lm: LanguageModel, tasks: Tasks) -> pd.DataFrame:
    """For each `task`: the `items` used, the `accuracy` on them, and whether that `passes`."""
    found = {task: _correct(lm, task, items) for task, items in tasks.items()}
    table = pd.DataFrame(
        [(task, len(own), own.astype(float).mean()) for task, own in found.items()],
        columns=["task", "items", "accuracy"],
    )
    return table.assign(passes=table["accuracy"] >= MIN_ACCURACY)


def only_passed(tasks: Tasks, gates: pd.DataFrame) -> Tasks:
    """The tasks, with no items left in those that the model failed."""
    passes = gates.set_index("task")["passes"]
    return {task: items if passes[task] else items.head(0) for task, items in tasks.items()}


def to_distort(tasks: Tasks, gates: pd.DataFrame, distort: str) -> Tasks:
    """The tasks, with no items left in those that this value of `distort` leaves out."""
    if distort == "counting":
        gates = gates.assign(passes=gates["passes"] & ~gates["task"].isin(["sums", *ANSWERS]))
    return tasks if distort == "all" else only_passed(tasks, gates)
