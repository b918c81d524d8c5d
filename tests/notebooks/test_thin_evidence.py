"""Too few items, or an empty circuit, give a message and no verdict."""

import json
import re

import pandas as pd
import pytest
from gardenpath.runs.parameters import NOTEBOOKS
from running import ROOT, in_process, jobs_for, result_folder, table


def summary(cwd, notebook):
    text = " ".join(json.loads((result_folder(cwd, notebook) / "run.json").read_text())["summary"])
    assert not re.search(r"\bnan", text), text
    return text


@pytest.mark.slow
def test_four_verbs_give_no_verdict(tmp_path, tiny_folder):
    items = pd.read_csv(ROOT / "data_csv/stimuli.csv").query("condition == 'NPZ'")
    items[:12].to_csv(tmp_path / "few.csv", index=False)
    names = ["behavior", "circuits", "causal", "readings", "probes", "reuse"]
    given = {"model": tiny_folder, "scale": "smoke", "stimuli": "few.csv", "sites": "resid"}
    in_process(tmp_path, jobs_for(names, **given))
    for name in names:
        claims = table(tmp_path, name, "claims").query("claim != 'C16'")  # it uses no stimuli
        assert set(claims["verdict"]) == {"untestable"} and summary(tmp_path, name)
        assert claims["note"].str.contains("at least 5 clusters").any()
    assert "too few distinct verbs" in summary(tmp_path, "behavior")


def test_one_awkward_item_in_half_precision(tmp_path, tiny_folder):
    item = pd.read_csv(ROOT / "data_csv/coordination.csv")[:1].assign(condition="a `b` c")
    for column in ("sentence_ambiguous", "sentence_gp", "sentence_post"):
        item[column] = item[column].str.replace(" ", "\u200d ", n=1)
    item.to_csv(tmp_path / "one.csv", index=False)
    given = {"model": tiny_folder, "stimuli": "one.csv", "dtype": "bfloat16"}
    output = in_process(tmp_path, [["behavior", given]])
    page = (result_folder(tmp_path, "behavior") / "outputs.json").read_text("utf-8")
    assert "a &#96;b&#96; c: there are too few" in page and "<code>b</code>" not in page
    for shown in (output, page):
        assert "one.csv, row 2, sentence_gp: it holds the invisible" in shown
        assert "rounded to bfloat16" in shown
    assert "no interval" in summary(tmp_path, "behavior")


@pytest.mark.slow
def test_an_empty_circuit_is_a_result(tmp_path, tiny_folder):
    names = [
        name for name, takes in NOTEBOOKS.items() if {"threshold", "node_threshold"} & {*takes}
    ]
    given = {"model": tiny_folder, "scale": "smoke", "threshold": 500, "node_threshold": 500}
    in_process(tmp_path, jobs_for(names, sites="resid", **given))
    assert all(summary(tmp_path, name) for name in names)
    for name in ("causal", "circuits"):
        assert "Lower `" in summary(tmp_path, name)
    assert set(table(tmp_path, "causal", "claims")["verdict"]) == {"untestable"}


def test_reuse_can_leave_out_the_structures_that_fail_the_gate(tmp_path, tiny_folder):
    # Random weights pass no gate, so a copy of the chapter is told that NP/Z does.
    source = (ROOT / "notebooks/reuse.ipynb").read_text("utf-8")
    gate = "if not claims.why_unanswerable(controls, name)"
    assert source.count(gate) == 1
    (tmp_path / "passes.ipynb").write_text(source.replace(gate, "if name == 'NPZ'"), "utf-8")
    (tmp_path / "fails.ipynb").write_text(source, "utf-8")
    given = {"model": tiny_folder, "scale": "smoke", "sites": "resid", "structures": "answerable"}
    jobs = [["passes", given], ["fails", given]]
    output = in_process(tmp_path, jobs, notebooks=tmp_path, succeeds=False)
    assert "fails failed" in output and "No structure passes the gate" in output
    assert set(table(tmp_path, "reuse", "answers")["condition"]) == {"NPZ"}
