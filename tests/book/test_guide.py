import re
import shlex

import pytest
import yaml
from gardenpath.book.runs import find_runs
from gardenpath.cli.main import build_parser
from gardenpath.cli.run import plan
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.parameters import PARAMETERS, is_path, resolve
from running import ROOT

GUIDE = ROOT / "book/guide"


def test_every_parameter_is_documented_with_its_default():
    documented = re.findall(
        r"^\| `(\w+)` \| `(.+?)`", (GUIDE / "parameters.md").read_text("utf-8"), re.M
    )
    assert dict(documented) == {name: str(p.default) for name, p in PARAMETERS.items()}


def test_the_guides_commands_are_valid(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = "\n".join(path.read_text("utf-8") for path in [ROOT / "README.md", *GUIDE.glob("*.md")])
    text = re.sub(r"```text\n.*?```", "", text, flags=re.S)  # these name a reader's own files
    lines = re.findall(r"^gardenpath (.+)", text.replace("\\\n", ""), re.M)
    commands = [build_parser().parse_args(shlex.split(line, comments=True)) for line in lines]
    sweeps = [plan(options) for options in commands if options.command == "run"]
    assert sweeps and all(sweeps)


def test_the_library_example_runs(tiny_folder):
    (code,) = re.findall(r"```python\n(.*?)```", (GUIDE / "reference.md").read_text("utf-8"), re.S)
    assert len(code.splitlines()) <= 12 and code.count("import") == 1
    code = code.replace('"pythia-70m-deduped"', repr(tiny_folder))
    exec(code.replace("load_dictionaries(lm)", "load_dictionaries(lm, scale='smoke')"), names := {})
    assert len(names["scores"]) == 2 * 24


def test_the_example_of_surprisal_under_an_intervention_runs(tiny_folder, monkeypatch):
    monkeypatch.chdir(ROOT)
    _, code = re.findall(
        r"```python\n(.*?)```", (GUIDE / "causal-tests.md").read_text("utf-8"), re.S
    )
    code = code.replace('"pythia-70m-deduped"', repr(tiny_folder))
    exec(code.replace("load_dictionaries(lm)", "load_dictionaries(lm, scale='smoke')"), names := {})
    for table in (names["clamped"], names["copied"]):
        assert len(table.query("region == 'critical'")) == 2 * 24


def test_the_papermill_commands_of_the_guide_and_the_book_are_valid(monkeypatch):
    monkeypatch.chdir(ROOT)
    pages = [ROOT / "README.md", *ROOT.glob("book/**/*.md"), *ROOT.glob("notebooks/*.py")]
    texts = [path.read_text("utf-8").replace("\\\n", "") for path in pages]
    texts += [run.record["command"] for run in find_runs(ROOT)]
    commands = re.findall(r"papermill notebooks/(\w+)\.ipynb \S+([^`\n]*)", "\n".join(texts))
    assert len(commands) > len(find_runs(ROOT))
    for notebook, options in commands:
        flags, names, values = (shlex.split(options, comments=True)[n::3] for n in range(3))
        assert set(flags) <= {"-p"}
        given = {name: yaml.safe_load(value) for name, value in zip(names, values, strict=True)}
        # A file of the reader's own is not here.
        resolve(
            notebook, {k: v for k, v in given.items() if k not in PARAMETERS or not is_path(k, v)}
        )


@pytest.mark.parametrize("name", CHAPTERS)
def test_every_claim_has_one_place_for_its_evidence(name):
    script = (ROOT / f"notebooks/{name}.py").read_text("utf-8")
    places = re.findall(r"gp\.show\.evidence\((.*?)\)", script, re.S)
    placed = re.findall(r'"([A-Z]+\d+)"', "".join(places))
    assert sorted(placed) == sorted(CHAPTERS[name].claims)
