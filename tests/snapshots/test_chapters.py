"""Every chapter's tables, on the frozen model, dictionaries and probes. See conftest.py."""

import pandas as pd
import pytest
from gardenpath.book.downloads import write_downloads
from gardenpath.book.judging import judged
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.parameters import NOTEBOOKS
from gardenpath.runs.stored import StoredRun
from running import (
    assert_claims_are_judged,
    assert_same_verdicts,
    in_process,
    jobs_for,
    result_folder,
    table,
)

SETTINGS = {"scale": "smoke", "sites": "all_1-2", "repeats": 2}
SETTINGS |= {"threshold": 0.01, "node_threshold": 0.05}


@pytest.fixture(scope="module")
def finished(tmp_path_factory, frozen_folder):
    """The folder in which every chapter has run: offline, with no mirror, and on a pretend
    accelerator, which fails a chapter that a real one would refuse."""
    folder = tmp_path_factory.mktemp("chapters")
    offline = {"HF_HUB_OFFLINE": "1", "GARDENPATH_DATA": str(folder / "nothing")}
    own = {"GARDENPATH_CACHE": str(folder / "cache"), "FROZEN": "1", "DRAW_PICTURES": "1"}
    own |= {"PRETEND_DEVICE": "1"}
    in_process(folder, jobs_for(NOTEBOOKS, model=frozen_folder, **SETTINGS), offline | own)
    return folder


@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if name != "automata"])
def test_a_chapters_tables(snapshot, finished, name):
    """Claims and intervals are left out: they follow from the tables, with no rerun."""
    paths = sorted(result_folder(finished, name).glob("*.csv"))
    tables = {path.stem: pd.read_csv(path) for path in paths if path.stem != "claims"}
    tables.pop("table_4", None)  # its intervals are text
    for rows in tables.values():
        if "low" in rows:
            del rows["low"], rows["high"]
    snapshot(f"chapter-{name}", CHAPTERS[name].version, tables)


def test_every_chapter_judges_its_claims_and_keeps_its_sets_apart(finished):
    assert_claims_are_judged(finished, NOTEBOOKS)
    repeated = {
        "causal": "interchange",
        "circuits": "nodes",
        "probes": "actions",
        "reuse": "answers",
    }
    for name, own in (repeated | {"generalization": "items", "robustness": "methods"}).items():
        assert set(table(finished, name, own)["repeat"]) == {0, 1}
    assert (
        table(finished, "causal", "features").groupby("repeat")["feature"].agg(tuple).nunique() == 2
    )
    people = table(finished, "people", "claims").query("claim == 'H1'").iloc[0]
    assert people["verdict"] == "untestable" and "-p outside_data True" in people["note"]
    compared = set(table(finished, "across_models", "items")["model"])
    assert compared == {result_folder(finished, "causal").parts[-3]}


@pytest.mark.parametrize("name", [name for name in NOTEBOOKS if CHAPTERS[name].claims])
def test_the_tables_as_published_give_the_runs_own_verdicts(finished, name, tmp_path):
    stored = StoredRun.read(result_folder(finished, name))
    write_downloads(stored, tmp_path)
    (tmp_path / "claims.csv").write_text(",".join(stored.table("claims")) + "\n")
    claims, finding = judged(StoredRun.read(tmp_path))
    assert_same_verdicts(claims, stored.table("claims"))
    assert len(finding) == len(stored.record["summary"]) - 1  # less the note on smoke runs
