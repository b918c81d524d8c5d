"""The notebooks, end to end."""

import ast
import re
import shutil
import symtable

import jupytext
import nbformat
import pandas as pd
import pytest
from gardenpath.cli.main import main
from gardenpath.data.downloads import fetch
from gardenpath.data.stimuli import VERSIONS, load_stimuli, version
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.models.scoring import score
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.parameters import NOTEBOOKS, PARAMETERS
from running import (
    ROOT,
    assert_claims_are_judged,
    in_process,
    jobs_for,
    papermill,
    result_folder,
    table,
)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_pairs_are_in_sync_output_free_and_declare_their_defaults(name):
    notebook, script = (
        jupytext.read(ROOT / "notebooks" / f"{name}.{end}") for end in ("ipynb", "py")
    )
    assert [(c.source, c.metadata.get("tags")) for c in notebook.cells] == [
        (c.source, c.metadata.get("tags")) for c in script.cells
    ]
    assert not any(cell.get("outputs") for cell in notebook.cells)
    (cell,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    declared = {line.targets[0].id: line.value.value for line in ast.parse(cell.source).body}
    assert declared == {parameter: PARAMETERS[parameter].default for parameter in NOTEBOOKS[name]}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_cell_overwrites_a_parameter(name):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    for cell in [cell for cell in notebook.cells if cell.cell_type == "code"][1:]:
        table = symtable.symtable(cell.source, name, "exec")
        written = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
        assert not written & set(NOTEBOOKS[name])


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_chapter_needs_only_gp_and_its_own_folder(name):
    script = (ROOT / "notebooks" / f"{name}.py").read_text("utf-8")
    own = "gardenpath.explorer" if name == "explore" else CHAPTERS[name].package
    imported = re.findall(r"^ *(?:from|import) (gardenpath\.\S+)", script, re.MULTILINE)
    assert [module for module in imported if not module.startswith(own)] == []


def test_a_chapter_opens_in_jupyter_and_saving_it_updates_its_script(tmp_path):
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks", copy_function=shutil.copy)
    script = tmp_path / "notebooks" / "behavior.py"
    script.touch()  # Jupyter refuses a notebook that is much newer than its script
    before = script.read_text()
    files = jupytext.TextFileContentsManager(root_dir=str(tmp_path))
    opened = files.get("notebooks/behavior.ipynb")
    opened["content"].cells.append(nbformat.v4.new_code_cell("mine = 1"))
    files.save(opened, "notebooks/behavior.ipynb")
    assert script.read_text() == before + "\n# %%\nmine = 1\n"


def test_behavior_and_causal_on_the_real_model(tmp_path):
    in_process(tmp_path, [["behavior", {"scale": "smoke"}]])
    papermill("causal", tmp_path, scale="smoke", sites="resid_3-4")
    assert_claims_are_judged(tmp_path, ["behavior", "causal"])
    behavior, causal = table(tmp_path, "behavior", "items"), table(tmp_path, "causal", "items")
    unclamped = causal.query("split == 'held_out' and intervention == 'none'")
    both = unclamped.merge(
        behavior.query("verb == 'ambiguous'"), on=["condition", "item"], validate="1:1"
    )
    assert len(both) == 12 and list(both["p_gp_x"]) == pytest.approx(list(both["p_gp_y"]), rel=5e-3)
    assert set(causal["intervention"]) == {"none", "targeted", "random"}
    assert {"site", "feature", "role", "effect", "label", "value"} <= set(
        table(tmp_path, "causal", "features")
    )
    assert "its numbers mean nothing" in (tmp_path / "out.ipynb").read_text("utf-8")


def test_the_papers_items_give_the_reference_values():
    try:
        fetch("gp-mechanisms/data_csv/gp_same_len.csv")
    except InputError as error:
        pytest.skip(str(error))
    lm, items = load_model("pythia-70m-deduped"), load_stimuli("paper")
    means = [
        x
        for v in VERSIONS
        for x in score(lm, version(items, v)).groupby("condition", sort=False)["delta_p"].mean()
    ]
    reference = [0.1812, -0.1128, 0.0365, 0.1914, 0.0578, 0.0679, 0.0104, -0.2238, 0.0128]
    assert means == pytest.approx(reference, abs=0.001)


def test_a_misspelled_parameter_fails_before_anything_loads(tmp_path):
    assert "Did you mean model?" in papermill("causal", tmp_path, succeeds=False, modle="gpt2")
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_a_users_own_language_runs_or_is_refused(tmp_path):
    malformed = [["automata", {"language": "(ab"}]]
    assert "is malformed" in in_process(tmp_path, malformed, succeeds=False)
    in_process(tmp_path, [["automata", {"language": "(ab|ba)*", "scale": "smoke"}]])
    assert set(table(tmp_path, "automata", "automata")["language"]) == {"(ab|ba)*"}


@pytest.mark.slow
def test_a_new_contrast_runs_in_three_chapters(tmp_path, tiny_folder):
    given = {
        "model": tiny_folder,
        "scale": "smoke",
        "stimuli": str(ROOT / "data_csv/coordination.csv"),
    }
    in_process(tmp_path, jobs_for(["behavior", "circuits", "causal"], sites="resid", **given))
    assert set(table(tmp_path, "causal", "claims")["claim"]) == {
        "own",
        *CHAPTERS["causal"].claims,
    } - {"C8", "C9", "P1", "P2", "P3"}
    assert set(table(tmp_path, "circuits", "nodes")["condition"]) == {"coordination"}


def test_whole_sentences_come_back_with_their_own_columns(tmp_path, tiny_folder):
    text = "Item;Condition;Sentence;Critical word;word\n01;<b>a;The dog ran off.;ran;1,50\n01;+b;A dog sat.;3;NA\n"
    (tmp_path / "mine.csv").write_text(text)
    papermill(
        "behavior", tmp_path, model=tiny_folder, stimuli="mine.csv", results=tmp_path / "results"
    )
    regions = pd.read_csv(
        result_folder(tmp_path, "behavior") / "regions.csv", dtype=str, keep_default_na=False
    )
    critical = regions.query("region == 'critical'")
    assert critical[["Item", "Condition", "word", "region_text"]].to_numpy().tolist() == [
        ["01", "<b>a", "1,50", "ran"],
        ["01", "+b", "NA", "sat."],
    ]
    assert list(table(tmp_path, "behavior", "words")["word_model"][:2]) == ["The", "dog"]
    outputs = [
        o
        for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells
        for o in cell.get("outputs", [])
    ]
    assert not any("<b>a" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert main(["report", str(tmp_path / "out.ipynb"), "-o", str(tmp_path / "mine.html")]) == 0
