"""The guide's examples, command by command, and what can be made of their runs."""

import contextlib
import json
import re
import shlex
import shutil
from html import unescape

import nbformat
import pandas as pd
import pytest
import tiny
import yaml
from bs4 import BeautifulSoup
from gardenpath.book.downloads import explained
from gardenpath.cli.main import build_parser, main
from gardenpath.cli.run import plan
from gardenpath.runs.stored import StoredRun
from running import ROOT, finish, in_process, start

PAGES = ("A reading experiment", "Agreement", "Three models")


def commands(page):
    examples = (ROOT / "book/guide/examples.md").read_text("utf-8").replace("\\\n", "")
    text = examples.split(f"\n## {page}\n")[1].split("\n## ")[0]
    return [shlex.split(line) for line in re.findall(r"^gardenpath (.+)", text, re.M)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, tiny_folder):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(ROOT / "data_csv/examples", folder / "data_csv/examples")
    listed = [words for page in PAGES for words in commands(page)]
    larger = tiny.save_model(folder / "a-larger", hidden_size=32)

    def small(words):
        models = [larger, tiny_folder] if "--models" in words else [tiny_folder]
        return [*words, "--models", *models, "-p", "scale", "smoke"]

    with contextlib.chdir(folder):
        assert not any(main(words) for words in listed if words[0] == "check")
        first, *rest = (small(words) for words in listed if words[0] == "run")
        assert main(first) == 0
        jobs = [job for words in rest for job in plan(build_parser().parse_args(words))]
        gathering = ["across_models", {"scale": "smoke"}]
        in_process(folder, [*([job.notebook, job.given] for job in jobs), gathering])
        assert not any(main(words) for words in listed if words[0] == "report")
    return folder


def result(folder, pattern):
    (path,) = folder.glob(f"results/*/{pattern}.csv")
    return pd.read_csv(path)


def test_the_reading_experiments_effects_follow_from_its_regions(folder):
    regions = result(folder, "behavior/stimuli-reading*/regions").query("region == 'critical'")
    cells = regions.groupby(["verb", "comma"])["surprisal"].mean()
    cost = cells[:, "absent"] - cells[:, "present"]
    effects = result(folder, "behavior/stimuli-reading*/effects").set_index(["region", "term"])
    assert effects.loc[("critical", "comma"), "value"] == pytest.approx(cost.mean(), abs=1e-3)
    interaction = cost["transitive"] - cost["intransitive"]
    assert effects.loc[("critical", "verb:comma"), "value"] == pytest.approx(interaction, abs=1e-3)


def test_agreement_is_tested_by_interchange_on_every_item(folder):
    scores = result(folder, "behavior/stimuli-agreement*/items").pivot(
        index="item", columns="version", values="m"
    )
    copied = result(folder, "causal/stimuli-agreement-??????_scale*/interchange")
    assert {"circuit", "random"} <= set(copied["features"]) and "syntactic" not in set(
        copied["features"]
    )
    gaps = copied.query("features == 'circuit'").set_index("item")["gap"].sort_index()
    assert list(gaps) == pytest.approx(list(scores["prefix"] - scores["counterfactual"]), abs=1e-3)
    claims = set(result(folder, "causal/stimuli-agreement-??????_scale*/claims")["claim"])
    assert {"P1", "P2"} <= claims and "I1" not in claims
    assert set(result(folder, "circuits/*/nodes")["role"]) <= {"before", "changed", "after", "last"}


def test_own_rules_replace_the_derived_ones(folder):
    tried = set(result(folder, "causal/*rules*/variations")["intervention"])
    assert {name for name in tried if " at " in name} == {
        "raise plural noun at changed",
        "zero singular noun at changed",
    }


def test_a_report_holds_its_own_runs_and_no_other_design(folder):
    reading, agreement = (
        unescape((folder / f"{n}.html").read_text("utf-8")) for n in ("reading", "agreement")
    )
    assert "The term verb:comma is" in reading and "Effects of the factors" in reading
    assert "gardenpath run behavior" in reading and "agreement.csv" not in reading
    assert "ranger" not in reading and "Minimal pairs" not in reading
    assert agreement.count("<section") == 4 and agreement.count("data-chart=") > 6
    assert not re.search(r'(src|href)="(?!data:|#)', reading + agreement)


def test_circuits_and_causal_mean_the_same_circuit(folder):
    curves = result(folder, "circuits/*/faithfulness").query("size == 0 and kept == 'circuit'")
    copied = result(folder, "causal/stimuli-agreement-??????_scale*/interchange")
    moved = copied.query("features == 'circuit'").sort_values("item")["moved"]
    assert list(curves.sort_values("item")["gain"]) == pytest.approx(list(moved), abs=1e-3)


def test_with_own_labels_the_finding_is_about_those(folder):
    (record,) = folder.glob("results/*/causal/*labels*/run.json")
    _, first, audit, *_ = json.loads(record.read_text("utf-8"))["summary"]
    assert "labelled “singular noun” and “plural noun”" in first and "In the audit" in audit


def test_a_sweep_gives_one_table_in_order_of_size(folder):
    models = result(folder, "across_models/*/models").query("measure == 'effect'")
    assert [name[:4] for name in models["model"].unique()] == ["tiny", "a-la"]
    for model, rows in models.groupby("model"):
        (path,) = folder.glob(f"results/{model}/behavior/stimuli-attraction*/effects.csv")
        assert list(rows["value"]) == list(pd.read_csv(path)["value"])
    assert "across 2 models" in (folder / "attraction.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["reading", "agreement", "attraction"])
def test_a_report_speaks_of_the_users_experiment_alone(folder, name):
    page = BeautifulSoup((folder / f"{name}.html").read_text("utf-8"), "html.parser")
    for element in page.select("script, style, pre, details"):
        element.decompose()
    charts = " ".join(chart["data-chart"] for chart in page.select(".gp-chart"))
    ours = r"\bGP\b|[Gg]arden.path|paper|Published|\b[CIPR]A?\d+\b(?!\w)"
    assert re.findall(ours, page.get_text(" ")) == [] and "GP" not in charts
    assert page.select(".gp-example") and all(chart.img for chart in page.select(".gp-chart"))
    assert "We ran" in page.get_text() and not page.select("tbody:empty")


def test_a_factor_named_like_one_of_our_columns_keeps_its_own_meaning(folder):
    (run,) = folder.glob("results/*/behavior/stimuli-reading*")
    key = explained(StoredRun.read(run), [run / "regions.csv"]).set_index("column")["meaning"]
    assert key["verb"] == key["comma"] != key["surprisal"]


def test_each_chart_is_saved_at_a_columns_width(folder):
    (figures,) = folder.glob("results/*/behavior/stimuli-reading*/figures")
    specs = sorted(figures.glob("*.vl.json"))
    assert len(specs) == 4
    for name in (spec.name.removesuffix(".vl.json") for spec in specs):
        assert 'width="234pt"' in (figures / f"{name}.svg").read_text("utf-8")[:400]
        assert (figures / f"{name}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.slow
def test_a_users_book_shows_the_stored_run_and_does_not_execute_it(folder):
    book, (run,) = folder / "mine", folder.glob("results/*/behavior/stimuli-reading*")
    book.mkdir()
    (book / "intro.md").write_text("# Mine")
    (book / "_config.yml").write_text("execute: {execute_notebooks: force, timeout: 1}")
    (book / "_toc.yml").write_text("{format: jb-book, root: intro}")
    assert main(["publish", str(run), "--book", str(book)]) == 0
    (listed,) = yaml.safe_load((book / "_toc.yml").read_text())["chapters"]
    nbformat.validate(nbformat.read(book / f"{listed['file']}.ipynb", 4))
    assert "Executing notebook" not in finish(start("jupyter-book", "build", ".", cwd=book))
    page = unescape((book / f"_build/html/{listed['file']}.html").read_text("utf-8"))
    summary = json.loads((run / "run.json").read_text("utf-8"))["summary"]
    assert all(line in page for line in summary) and "ranger" not in page
    assert page.count("_images/") >= 3  # this book lacks our extension, so charts are pictures
