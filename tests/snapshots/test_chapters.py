"""Every chapter's tables, on the frozen model, dictionaries and probes. See conftest.py."""

import pandas as pd
import pytest
from gardenpath.runs.parameters import NOTEBOOKS
from running import in_process, jobs_for, result_folder

SETTINGS = {"scale": "smoke", "sites": "all_1-2", "repeats": 2}
SETTINGS |= {"threshold": 0.01, "node_threshold": 0.05}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, frozen_folder):
    """The folder in which every chapter has run, offline and with no mirror."""
    folder = tmp_path_factory.mktemp("chapters")
    offline = {"HF_HUB_OFFLINE": "1", "GARDENPATH_DATA": str(folder / "nothing")}
    own = {"GARDENPATH_CACHE": str(folder / "cache"), "FROZEN": "1"}
    in_process(folder, jobs_for(NOTEBOOKS, model=frozen_folder, **SETTINGS), offline | own)
    return folder


@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if name != "automata"])
def test_a_chapters_tables(snapshot, finished, name):
    """Claims and intervals are left out: they follow from the tables, with no rerun."""
    paths = sorted(result_folder(finished, name).glob("*.csv"))
    tables = {path.stem: pd.read_csv(path) for path in paths if path.stem != "claims"}
    tables = {
        table: rows.drop(columns=["low", "high"], errors="ignore") if "low" in rows else rows
        for table, rows in tables.items()
        if table != "table_4"
    }
    snapshot(f"chapter-{name}", 1, tables)
