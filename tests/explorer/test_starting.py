import os
import queue

import nbformat
import pytest
from gardenpath.cli.explore import working_copy
from gardenpath.cli.main import main
from gardenpath.cli.run import Job
from gardenpath.explorer.app import Worker
from gardenpath.messages import InputError
from running import ROOT, finish, start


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


def test_a_copy_of_an_earlier_notebook_is_set_aside_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = working_copy(Job.of("explore", {}))
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("mine = 1")]), copy)
    before = copy.read_bytes()
    assert "Explorer(atlas)" in working_copy(Job.of("explore", {})).read_text("utf-8")
    assert [path.read_bytes() for path in tmp_path.glob("earlier-*.ipynb")] == [before]


@pytest.mark.parametrize("flag", ["--ip", "--ip=127.0.0.2", "--ServerApp.ip=127.0.0.2"])
def test_the_address_cannot_be_changed(flag, capsys):
    assert main(["explore", "--app", flag]) == 2 and "127.0.0.1 only" in capsys.readouterr().err


def test_other_commands_still_refuse_unknown_options():
    with pytest.raises(SystemExit):
        main(["stale", "--allow-root"])


def refusal(folder, *flags):
    """In a process of its own, which must get as far as its server without the slow imports."""
    env = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(folder))
    env["PYTHONPROFILEIMPORTTIME"] = "1"
    command = ["gardenpath", "explore", "--no-browser", "--port", 0, *flags]
    output = finish(start(*command, cwd=folder, env=env), succeeds=False)
    imported = {line.split()[-1] for line in output.splitlines() if line.startswith("import time")}
    assert "tornado" in imported and "torch" not in imported
    return output


def test_it_does_not_start_without_a_token(tmp_path):
    (tmp_path / "jupyter_server_config.py").write_text("c.IdentityProvider.token = ''")
    assert "ask for no token" in refusal(tmp_path, "--app")


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="this is not root")
def test_root_is_told_how_to_start_jupyterlab(tmp_path):
    assert "add --allow-root" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("stimuli", str(ROOT / "data_csv/examples/reading.csv"), "reading.csv"),
        ("stimuli", str(ROOT / "data_csv/lexicon.csv"), "lexicon.csv"),
        ("annotations", "~no such user/labels.csv", "cannot name a file"),
    ],
)
def test_a_bad_file_is_refused_before_the_server_starts(name, value, message, capsys, monkeypatch):
    monkeypatch.setattr("gardenpath.cli.explore._app", lambda *_: pytest.fail("it started"))
    assert main(["explore", "--app", "-p", name, value]) == 2 and message in capsys.readouterr().err


def test_whole_sentences_are_refused_before_the_server_starts(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("gardenpath.cli.explore._app", lambda *_: pytest.fail("it started"))
    path = tmp_path / "sentences.csv"
    path.write_text(
        "item,condition,region_opening,region_critical\n"
        '1,comma,"While the chef ate, the soup",boiled.\n'
        "1,none,While the chef ate the soup,boiled.\n"
    )
    assert main(["explore", "--app", "-p", "stimuli", str(path)]) == 2
    assert "holds whole sentences" in capsys.readouterr().err


def test_the_app_works_before_its_features_and_tries_them_again(
    shared_atlas, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.csv").write_text("Feature,Category\nnonsense,subject\n")
    pages = queue.SimpleQueue()

    def shown_until(text):
        while text not in (shown := pages.get(timeout=300)):
            pass
        return shown

    worker = Worker(shared_atlas.run, pages.put)
    worker.start()
    assert "gpx-card" not in shown_until("gpx-result")
    for action in (["read", "A dog fell.", ",", "was"], ["open_tab", "Annotate"]):
        worker.submit({"id": 1, "action": action})
    assert "Try again" in shown_until("row 2, Feature")  # cached dictionaries need no asking
    (tmp_path / "labels.csv").unlink()
    worker.submit({"id": 2, "action": ["prepare"]})
    shown = shown_until("gpx-card")
    assert "Feature 1 of" in shown and "A dog fell." in shown
