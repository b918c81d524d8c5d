import json
import shutil

import pytest
from gardenpath.report.published_runs import find_runs, stored_runs
from gardenpath.report.staleness import why_stale
from running import ROOT


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("index.ipynb", "chapter = Chapter(run)", "chapter = None", "its code cells"),
        ("run.json", '"stimuli.csv": "', '"stimuli.csv": "0', "stimuli.csv"),
        ("run.json", '"clamps": ', '"clamps": 9', "the clamps method"),
        ("index.ipynb", "## Verdicts", "## Results", None),
    ],
)
def test_code_data_and_methods_make_a_run_stale_and_prose_does_not(
    tmp_path, file, old, new, reason
):
    source = next(run for run in find_runs(ROOT) if run.notebook == "behavior")
    path = shutil.copytree(source.folder, tmp_path / source.record["name"]) / file
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    assert why_stale(stored_runs(tmp_path)[0]) == [reason] * bool(reason)


def test_a_page_of_other_runs_goes_stale_with_them(tmp_path):
    (page,) = (run for run in find_runs(ROOT) if run.notebook == "across_models")
    shutil.copytree(page.folder, tmp_path / page.record["name"])
    name = next(iter(json.loads((page.folder / "run.json").read_text())["inputs"]))
    (other := tmp_path / name.removeprefix("run ")).mkdir(parents=True)
    (other / "items.csv").write_text("other results")
    assert why_stale(stored_runs(tmp_path)[0]) == [f"the {name}"]
