"""A run's folder is whole or says that it is not, and the user's own files in it survive."""

import errno
from pathlib import Path

import pandas as pd
import pytest
from gardenpath.cli.main import main
from gardenpath.cli.run import Job
from gardenpath.messages import InputError
from gardenpath.runs.run import Run
from gardenpath.runs.stored import StoredRun
from running import ROOT


def write(run, x):
    run.write({"items": pd.DataFrame({"x": [x] * 3})}, [], [{"text/html": f"<p>x is {x}</p>"}])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(first := Run.of("behavior", {}), 1)
    return first


def test_a_rerun_keeps_the_users_files_and_none_of_its_own_old_ones(run):
    (run.folder / "figures").mkdir()
    for name in ("analysis.R", "mine.csv", "figures/one.pdf", "effects.csv", "notebook.ipynb"):
        (run.folder / name).write_text("kept\nand\nwhole")
    write(run, 2)
    left = {path.relative_to(run.folder).as_posix() for path in run.folder.rglob("*.*")}
    assert left == {"analysis.R", "mine.csv", "figures/one.pdf"} | {
        "items.csv",
        "run.json",
        "outputs.json",
    }
    assert main(["report", str(run.folder)]) == 0
    assert "x is 2" in (report := Path("report.html").read_text()) and "mine.csv" not in report


def test_the_users_files_survive_a_kill_between_the_renames(run):
    retired = run.folder.with_name(".default.old")
    retired.mkdir()
    (retired / "analysis.R").touch()
    write(run, 2)
    assert (run.folder / "analysis.R").exists() and not retired.exists()


def test_a_folder_that_cannot_be_replaced_loses_neither_run(run, monkeypatch):
    rename = Path.rename

    def open_in_a_spreadsheet(path, target):
        if path == run.folder:
            raise PermissionError(errno.EACCES, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", open_in_a_spreadsheet)
    with pytest.raises(InputError, match="Access is denied.*new files are in .*default.2"):
        write(run, 2)
    assert [
        each.table("items")["x"][0]
        for each in sorted(StoredRun.under(Path("results")), key=lambda each: each.folder)
    ] == [1, 2]


def test_a_report_that_fails_leaves_the_last_one(run, monkeypatch):
    assert main(["report", str(run.folder)]) == 0
    before, write_text = Path("report.html").read_bytes(), Path.write_text

    def fills_up(path, text, encoding):
        write_text(path, text[:100], encoding)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", fills_up)
    assert main(["report", str(run.folder)]) == 2
    assert Path("report.html").read_bytes() == before


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("x\n1\n")])
@pytest.mark.parametrize("name", ["items.csv", "run.json", "notebook.ipynb"])
def test_a_run_with_a_missing_or_cut_file_is_not_finished(run, harm, name):
    notebook = (ROOT / "book/runs/gpt2/behavior/default/index.ipynb").read_bytes()
    (run.folder / "notebook.ipynb").write_bytes(notebook)
    assert Job.of("behavior", {}).finished()
    harm(run.folder / name)
    assert not Job.of("behavior", {}).finished()


def test_a_cut_table_is_not_reported(run, capsys):
    (run.folder / "items.csv").write_text("x\n1\n")
    assert main(["report", str(run.folder)]) == 2
    assert "items.csv is missing, or is not as its run wrote it" in capsys.readouterr().err
