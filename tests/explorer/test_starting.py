import os
import queue

import nbformat
import pytest
from gardenpath.cli.explore import working_copy
from gardenpath.cli.main import main
from gardenpath.cli.run import Job
from gardenpath.explorer.worker import Worker
from gardenpath.messages import InputError
from running import finish, start


def test_a_reused_copy_keeps_its_cells_and_takes_the_new_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = working_copy(Job.of("explore", {"annotations": "a/labels.csv", "results": "elsewhere"}))
    notebook = nbformat.read(copy, 4)
    notebook.cells.append(nbformat.v4.new_code_cell("mine = 1"))
    nbformat.write(notebook, copy)
    for given, path in (({"annotations": "b/labels.csv"}, "b/labels.csv"), ({}, "labels.csv")):
        assert working_copy(Job.of("explore", given)) == copy
        sources = [cell.source for cell in nbformat.read(copy, 4).cells]
        injected = [source for source in sources if source.startswith("# Parameters")]
        assert injected == [f'# Parameters\nannotations = "{path}"\n'] and "mine = 1" in sources
    copy.write_text("{")
    with pytest.raises(InputError, match="damaged"):
        working_copy(Job.of("explore", {}))


@pytest.mark.parametrize("flag", ["--ip", "--ip=127.0.0.2", "--ServerApp.ip=127.0.0.2"])
def test_the_address_cannot_be_changed(flag, capsys):
    assert main(["explore", "--app", flag]) == 2 and "127.0.0.1 only" in capsys.readouterr().err


def test_other_commands_still_refuse_unknown_options():
    with pytest.raises(SystemExit):
        main(["stale", "--allow-root"])


def refusal(folder, *flags):
    env = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(folder))
    command = ["gardenpath", "explore", "--no-browser", "--port", 0, *flags]
    return finish(start(*command, cwd=folder, env=env), succeeds=False)


def test_it_does_not_start_without_a_token(tmp_path):
    (tmp_path / "jupyter_server_config.py").write_text("c.IdentityProvider.token = ''")
    assert "ask for no token" in refusal(tmp_path, "--app")


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="this is not root")
def test_root_is_told_how_to_start_jupyterlab(tmp_path):
    assert "add --allow-root" in refusal(tmp_path)


def test_the_app_says_why_it_cannot_start_and_tries_again(experiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.csv").write_text("Feature,Category\nnonsense,subject\n")
    pages = queue.SimpleQueue()

    def shown_until(text):
        shown = ""
        while text not in shown:
            shown += pages.get(timeout=300)
        return shown

    worker = Worker(experiment[0], pages.put)
    worker.start()
    assert "Loading or training dictionaries" in shown_until("row 2, Feature")
    (tmp_path / "labels.csv").unlink()
    worker.submit({"id": 1, "action": ["refresh"]}, lambda _: None)
    assert "Unedited" in shown_until("gpx-result")
