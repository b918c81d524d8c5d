"""Whatever goes wrong, the message is one line and no folder mixes two runs."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import papermill
import pytest
from gardenpath.cli.main import main
from gardenpath.cli.run import Job
from gardenpath.runs.stored import read_executed
from running import ROOT, finish, options, result_folder, start

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


def command(model):
    return ["gardenpath", "run", "behavior", "--force", *options(model=model, scale="smoke")]


@posix
@pytest.mark.slow
def test_two_runs_at_once_under_a_memory_cap_leave_one_whole_run(tmp_path, tiny_folder):
    def cap():
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (12 * 2**30,) * 2)

    for run in [start(*command(tiny_folder), cwd=tmp_path, preexec_fn=cap) for _ in range(2)]:
        finish(run)
    folder = result_folder(tmp_path, "behavior")
    _, stamp = read_executed(folder / "notebook.ipynb")
    assert stamp["started"] == json.loads((folder / "run.json").read_text())["started"]


def test_a_notebook_is_not_put_beside_another_runs_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = Job.of("behavior", {})

    def overtaken(source, log, *_, **__):
        stamp = {"gardenpath": {"name": job.run.name.as_posix(), "started": 1}}
        notebook = json.loads(source.read_text("utf-8"))
        notebook["cells"][1]["outputs"] = [
            {"output_type": "display_data", "data": {}, "metadata": stamp}
        ]
        log.write_text(json.dumps(notebook))
        job.run.folder.mkdir(parents=True)
        (job.run.folder / "run.json").write_text('{"started": 2}')

    monkeypatch.setattr(papermill, "execute_notebook", overtaken)
    assert "Another run replaced" in job.execute().detail
    assert not (job.run.folder / "notebook.ipynb").exists()


def test_a_kernel_that_dies_leaves_its_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = (ROOT / "notebooks/behavior.ipynb").read_text("utf-8")
    Path("dies.ipynb").write_text(source.replace("seed = 0", "import os; os._exit(1)"), "utf-8")
    monkeypatch.setattr(Job, "source", Path("dies.ipynb"))
    outcome = Job.of("behavior", {}).execute()
    assert outcome.status == "failed" and Path(outcome.detail.split("See ")[1]).exists()


@posix
def test_ctrl_c_gets_one_line(tmp_path, tiny_folder):
    run = start(*command(tiny_folder), cwd=tmp_path, start_new_session=True)
    run.stdout.readline()
    while run.poll() is None and '"completed"' not in "".join(
        log.read_text() for log in tmp_path.glob("results/logs/*.ipynb")
    ):
        time.sleep(0.2)
    os.killpg(run.pid, signal.SIGINT)
    assert finish(run, succeeds=False).split() == (
        ["gardenpath:", "stopped.", "The", "same", "command", "resumes", "from", "here."]
    )


def test_unusable_paths_get_a_message(tmp_path, capsys):
    cut = tmp_path / "cut.ipynb"
    cut.write_text((ROOT / "notebooks/behavior.ipynb").read_text("utf-8")[:500], "utf-8")
    assert main(["publish", str(cut), "--book", str(ROOT)]) == 2
    assert main(["run", "behavior", "-p", "results", str(cut / "below")]) == 2
    first, second = capsys.readouterr().err.splitlines()
    assert "cut short" in first and "not under a file" in second
