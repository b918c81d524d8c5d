"""What makes a published run stale, and judging runs again from their tables."""

import json
import shutil

import pandas as pd
import pytest
from gardenpath.book.judging import judged
from gardenpath.book.runs import find_runs, stale_runs
from gardenpath.chapters.behavior import claims as behavior
from gardenpath.cli.main import main
from gardenpath.messages import InputError
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.stored import StoredRun, on_other_dictionaries, why_stale
from running import ROOT, assert_same_verdicts, finish, in_process, start

CLAIMS = "lib/gardenpath/chapters/behavior/claims.py"
VERSIONS = "lib/gardenpath/runs/cache.py"
NOTEBOOK = "notebooks/behavior.ipynb"
PUBLISHED = {run.name: run for run in find_runs(ROOT)}


@pytest.fixture(scope="module")
def results(tmp_path_factory, tiny_folder):
    cwd = tmp_path_factory.mktemp("run")
    in_process(cwd, [["behavior", {"model": tiny_folder, "scale": "smoke"}]])
    return cwd / "results"


@pytest.fixture
def checkout(tmp_path, results):
    for folder in ("lib", "notebooks", "data_csv"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copytree(results, tmp_path / "book/runs")
    (tmp_path / "_toc.yml").touch()
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def stale(checkout, *flags, succeeds):
    env = {"PYTHONPATH": str(checkout / "lib")}
    return finish(start("gardenpath", "stale", *flags, cwd=checkout, env=env), succeeds)


def test_a_method_an_input_and_a_parameters_meaning_make_a_run_stale(checkout):
    edit(checkout / VERSIONS, '"scoring": ', '"scoring": 9')
    edit(checkout / "lib/gardenpath/runs/declarations.py", "version: int = ", "version: int = 9")
    edit(checkout / "lib/gardenpath/runs/parameters.py", "items=6", "items=7")
    edit(checkout / "data_csv/stimuli.csv", "ranger", "warden")
    output = stale(checkout, succeeds=False)
    assert "the scoring method, stimuli.csv, the meaning of scale smoke changed" in output
    assert "Warning: 1 of 1 runs" in stale(checkout, "--warn", succeeds=True)


def test_wording_moved_code_a_rule_and_an_unused_method_do_not(checkout):
    edit(checkout / NOTEBOOK, "People slow down", "Readers slow down")
    edit(checkout / CLAIMS, "NEAR_ZERO = 0.05", "NEAR_ZERO = 0.06")
    edit(checkout / VERSIONS, '"clamps": ', '"clamps": 9')
    (checkout / CLAIMS).rename(checkout / "lib/gardenpath/elsewhere.py")
    assert stale(checkout, succeeds=True) == "0 of 1 runs are stale.\n"


@pytest.mark.parametrize("changed", ["its chapter", "a run that it read"])
def test_a_run_goes_stale_with(results, changed):
    (run,) = StoredRun.under(results)
    change, reason = {
        "its chapter": ({"methods": {"chapter": 0}}, "the chapter method"),
        "a run that it read": ({"runs_read": {run.name: "an earlier hash"}}, f"the run {run.name}"),
    }[changed]
    assert why_stale(StoredRun(run.folder, run.record | change)) == [reason]


def test_of_two_runs_that_should_share_dictionaries_and_do_not_the_earlier_is_stale(tmp_path):
    def publish(name, started, digest, **parameters):
        record = PUBLISHED["pythia-70m-deduped/causal/repeats-5"].record
        record = record | {"name": name, "started": started, "inputs": {"dictionaries": digest}}
        (folder := tmp_path / "book/runs" / name).mkdir(parents=True)
        record["parameters"] = record["parameters"] | parameters
        (folder / "run.json").write_text(json.dumps(record))

    publish("m/causal/earlier", 1, "one set")
    publish("m/causal/same", 2, "another")
    publish("m/causal/latest", 3, "another")
    publish("m/causal/other-seed", 4, "a third", seed=1)
    assert on_other_dictionaries(find_runs(tmp_path)) == {"m/causal/earlier": "m/causal/latest"}
    assert "shares with m/causal/latest" in stale_runs(tmp_path)["m/causal/earlier"][-1]


def test_the_books_current_runs_share_the_dictionaries_that_they_should():
    assert on_other_dictionaries(run for run in PUBLISHED.values() if not why_stale(run)) == {}


@pytest.mark.parametrize(
    "name", [n for n, run in PUBLISHED.items() if CHAPTERS[run.notebook].claims]
)
def test_a_published_run_has_the_verdicts_that_its_tables_give(name):
    """After changing a rule, `gardenpath judge` brings the book up to date."""
    try:
        claims, finding = judged(PUBLISHED[name])
    except InputError as error:  # people's reading times are outside data
        pytest.skip(str(error))
    except KeyError:
        assert "the chapter method" in why_stale(PUBLISHED[name])
        pytest.skip("an earlier version of its chapter stored other tables")
    assert_same_verdicts(claims, PUBLISHED[name].table("claims"))
    assert finding == PUBLISHED[name].record["summary"]


def test_a_changed_rule_reaches_a_published_page_with_no_rerun(tmp_path, monkeypatch, capsys):
    run = PUBLISHED["gpt2/behavior/default"]
    copy = shutil.copytree(run.folder, tmp_path / "book/runs" / run.name)
    (tmp_path / "_toc.yml").touch()
    monkeypatch.setattr(behavior, "NEAR_ZERO", 0.123)
    assert main(["judge", "--book", str(tmp_path)]) == 0
    assert f"C3 was {run.verdict('C3')}, and is" in capsys.readouterr().out
    assert pd.read_csv(copy / "claims.csv")["part"].str.contains("±0.123").sum() == 2
    assert "within ±0.123" in (copy / "index.ipynb").read_text("utf-8")
