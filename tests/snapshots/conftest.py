"""Snapshots: a few numbers that sum up what a method or a chapter gives, with its version.

Numbers may move only when the version is raised, which rebuilds the method's cache entries and
marks the runs that used it as stale. `pytest tests/snapshots --record` then stores the new ones.
"""

import json
import zlib
from pathlib import Path

import frozen
import numpy as np
import pytest

RECORDED = Path(__file__).with_name("recorded")
_NOT_KEYS = ["evidence", "model"]  # these hold rounded numbers, and a temporary folder's name


def summed_up(tables):
    """For each column of numbers: its root mean square, and a mean that weighs each row by its
    text, and so moves if numbers change rows. The order of the rows does not matter."""
    numbers = {}
    for name, table in tables.items():
        text = table.select_dtypes(exclude=["number", "bool"])
        text = text.drop(columns=_NOT_KEYS, errors="ignore").sort_index(axis=1)
        weights = np.array([zlib.crc32(repr(list(row)).encode()) for row in text.to_numpy()])
        numbers[f"{name}: rows"] = len(table)
        for column, values in table.select_dtypes(["number", "bool"]).items():
            values = np.nan_to_num(values.to_numpy(float, na_value=0), posinf=0, neginf=0)
            if len(values):
                numbers[f"{name}.{column}: size"] = np.sqrt(np.mean(values**2))
                numbers[f"{name}.{column}: mean"] = np.mean(values * weights / 2**32)
    return {name: float(f"{number:.6g}") for name, number in numbers.items()}


def moved(before, now, tolerance):
    """What differs by more than `tolerance`, as a share of its column's size. New tables and
    columns do not count."""
    sizes = {name: before.get(name.replace(": mean", ": size")) for name in before}
    return [
        f"{name}: {before[name]} is now {now.get(name)}"
        for name in before
        if name not in now or abs(now[name] - before[name]) > tolerance * sizes[name] + 1e-6
    ]


@pytest.fixture
def snapshot(request):
    def check(name, version, tables, tolerance=2e-3):
        path, now = RECORDED / f"{name}.json", summed_up(tables)
        before = json.loads(path.read_text()) if path.exists() else {"version": 0}
        if before["version"] >= version:
            changes = "\n".join(moved(before["numbers"], now, tolerance))
            assert not changes, f"{name} has moved. If that is meant, raise its version.\n{changes}"
            if before["version"] == version and set(now) == set(before["numbers"]):
                return
            now |= before["numbers"]  # small moves must not add up
        assert request.config.getoption("--record"), (
            f"{name} has a new version, table or column. Run `pytest tests/snapshots --record`."
        )
        path.write_text(json.dumps({"version": version, "numbers": now}, indent=0) + "\n")

    return check


@pytest.fixture(scope="session")
def frozen_folder(tmp_path_factory):
    return frozen.save_model(tmp_path_factory.mktemp("models") / "frozen")
