import json
import shutil

import pytest
import yaml
from gardenpath.cli.main import main
from running import ROOT, finish, result_folder, start


def test_check_needs_no_torch(tmp_path):
    script = (
        "import sys; from gardenpath.cli.main import main; main(); print('torch' in sys.modules)"
    )
    output = finish(
        start("python", "-c", script, "check", ROOT / "data_csv/stimuli.csv", cwd=tmp_path)
    )
    assert "verb[hunted] determiner[the] noun[deer]" in output
    assert output.endswith("OK: 144 stimulus items.\nFalse\n")


def test_check_shows_tokens_without_weights(tmp_path, tiny_folder, capsys):
    shutil.copytree(tiny_folder, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    assert (
        main(["check", str(ROOT / "data_csv/stimuli.csv"), "--model", str(tmp_path / "model")]) == 0
    )
    assert "|" in capsys.readouterr().out.splitlines()[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "casual"], "Choose from: behavior"),
        (["run", "causal", "behavior", "-p", "sed", "1"], "Did you mean seed"),
        (["check", str(ROOT / "LICENSE")], "lacks the columns"),
        (["cache", "remove", "nothing"], "No cache entry"),
        (["publish", "nowhere", "--book", str(ROOT)], "no executed notebook"),
    ],
)
def test_mistakes_get_a_message(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_run_survives_a_failure_skips_what_is_done_and_publishes(
    tmp_path, tiny_folder, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gardenpath.cli.run.is_folder", lambda model: False)
    (tmp_path / "broken").mkdir()
    command = ["run", "behavior", "-p", "scale", "smoke", "--models"]
    assert main([*command, "broken", tiny_folder]) == 1
    assert main([*command, tiny_folder]) == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if line and " s  " in line]
    assert [line.split()[0] for line in lines[:3]] == ["failed", "ran", "skipped"]
    assert "no config.json" in lines[0]

    (tmp_path / "_toc.yml").write_text("parts: [{caption: Guide, chapters: [{file: book/guide}]}]")
    assert main(["publish", str(result_folder(tmp_path, "behavior"))]) == 0
    published, guide = yaml.safe_load((tmp_path / "_toc.yml").read_text())["parts"]
    page = json.loads((tmp_path / f"{published['chapters'][0]['file']}.ipynb").read_text("utf-8"))
    assert guide["caption"] == "Guide" and "papermill" not in page["metadata"]

    record = tmp_path / published["chapters"][0]["file"].replace("index", "run.json")
    assert main(["stale"]) == 0
    shutil.copy(result_folder(tmp_path, "behavior") / "notebook.ipynb", "old.ipynb")
    record.write_text(record.read_text().replace('"scoring": ', '"scoring": 9'))
    assert [main([command]) for command in ("stale", "regenerate", "stale")] == [1, 0, 0]
    assert "the scoring method changed" in capsys.readouterr().out

    shutil.copy(result_folder(tmp_path, "behavior") / "notebook.ipynb", "out.ipynb")
    assert [main(["publish", name]) for name in ("out.ipynb", "old.ipynb")] == [0, 2]
