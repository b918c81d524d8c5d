"""A run's results are those of the files that it names, whenever they are saved."""

import hashlib
import shutil
from pathlib import Path

import pandas as pd
import pytest
from gardenpath import inputs
from gardenpath.cli.main import main
from gardenpath.data.treebank import generate_conllu
from gardenpath.runs.run import Run
from gardenpath.saes.corpus import plan_corpus
from running import ROOT

PAIRS = ROOT / "data_csv/examples/agreement.csv"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def sheet(verb):
    return saved("mine.csv", f"item,condition,sentence\n1,a,The dog {verb}\n1,b,A dog {verb}\n")


def test_stimuli_saved_during_a_run_change_neither_its_results_nor_its_hash():
    run, before = Run.of("behavior", {"stimuli": sheet("ran")}), Path("mine.csv").read_bytes()
    sheet("slept")
    assert inputs.stimuli(run).texts == ["The dog ran", "A dog ran"]
    digest = hashlib.sha256(before).hexdigest()
    assert run.inputs["stimuli mine.csv"] == digest and digest[:6] in run.name.name
    assert Run.of("behavior", {"stimuli": "mine.csv"}).name != run.name


def test_a_workbooks_sheet_is_read_once_too():
    pd.read_csv(sheet("ran")).to_excel("mine.xlsx", sheet_name="Pilot", index=False)
    run = Run.of("behavior", {"stimuli": "mine.xlsx#Pilot"})
    Path("mine.xlsx").unlink()
    assert inputs.stimuli(run).texts == ["The dog ran", "A dog ran"]


def test_every_other_file_is_read_as_it_was_when_the_run_began(lm):
    files = {
        "stimuli": shutil.copy(PAIRS, "pairs.csv"),
        "labels": saved("labels.csv", "Feature,Category\nresid_1/3,subject detector\n"),
        "rules": saved("rules.csv", "label,role,action\nsubject detector,last,raise\n"),
        "treebank": saved("trees.conllu", generate_conllu(40)),
        "corpus": saved("text.txt", "The dog ran into the old forest.\n" * 4_000),
    }

    def read(run):
        return [
            inputs.items(run)["text"].tolist(),
            inputs.has_examples(run),
            inputs.rules(run).to_dict(),
            inputs.treebank(run).key,
            plan_corpus(lm, run["corpus"], 20_000, 0).key,
            run.inputs,
        ]

    expected, run = read(Run.of("causal", files)), Run.of("causal", files)
    for name in files.values():
        saved(name, "saved over")
    assert read(run) == expected


def finished(text, **given):
    run = Run.of("behavior", {"stimuli": "mine.csv"} | given)
    inputs.stimuli(run)
    run.write({"items": pd.DataFrame({"x": [1]})}, [], [{"text/html": f"<p>{text}</p>"}])
    return str(run.folder)


def test_a_report_of_a_stimuli_file_has_its_current_runs_and_what_differs(capsys):
    sheet("ran")
    old = finished("before the edit")
    sheet("slept")
    assert main(["report", "mine.csv"]) == 2
    assert "has changed since its last run" in capsys.readouterr().err

    new = finished("after the edit")
    finished("with a start token", start_token="add")
    assert main(["report", "mine.csv"]) == 0
    report = Path("report.html").read_text("utf-8")
    assert "after the edit" in report and "with a start token" in report
    assert "before the edit" not in report
    assert "start_token" in report.partition("What differs")[2].partition("</table>")[0]

    assert main(["report", old, new]) == 0
    report = Path("report.html").read_text("utf-8")
    assert "contents of stimuli mine.csv" in report and "mine.csv has been edited since" in report
