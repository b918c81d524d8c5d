"""The notebooks on a stand-in for Gemma's files."""

from pathlib import Path

import pandas as pd
import pytest
import standins
from gardenpath.runs.parameters import NOTEBOOKS
from running import assert_claims_are_judged, in_process, jobs_for, papermill, result_folder, table


@pytest.fixture(scope="module")
def gemma(tmp_path_factory):
    return standins.narrow_gemma(tmp_path_factory.mktemp("gemma"))


def test_the_gemma_command(tmp_path, gemma):
    output = papermill("causal", tmp_path, gemma, model="gemma-2-2b", draws=4)
    assert result_folder(tmp_path, "causal") == tmp_path / "results/gemma-2-2b/causal/draws-4"
    assert "explain under 50% of the variance" in output
    assert set(table(tmp_path, "causal", "features")["value"]) == {0, 100}
    assert "as coded" in set(table(tmp_path, "causal", "variations")["intervention"])
    assert set(table(tmp_path, "causal", "second_set")["half"]) == {"paper (in sample)"}
    items = table(tmp_path, "causal", "items")
    assert items["draw"].nunique() == 4 and len(items.query("intervention == 'targeted'")) == 96
    assert_claims_are_judged(tmp_path, ["causal"])


@pytest.mark.slow
def test_every_chapter_that_takes_published_dictionaries_works_with_gemma(tmp_path, gemma):
    given = {
        "model": "gemma-2-2b",
        "scale": "smoke",
        "sites": "all_20,resid_25",
        "questions": "paper",
    }
    notebooks = [
        "comprehension",
        *(name for name, takes in NOTEBOOKS.items() if "dictionaries" in takes),
    ]
    jobs = jobs_for(notebooks, **given)
    dict(jobs)["causal"]["labels"] = "auto"
    dict(jobs)["comprehension"]["outside_data"] = True
    boolq = standins.snapshot(Path(gemma["HF_HUB_CACHE"]), "google/boolq", "dataset") / "data"
    boolq.mkdir()
    invented = {
        "question": ["is it red", "is it blue"],
        "answer": [True, False],
        "passage": "It is red.",
    }
    pd.DataFrame(invented).to_parquet(boolq / "validation-00000-of-00001.parquet")
    in_process(tmp_path, jobs, gemma)
    assert_claims_are_judged(tmp_path, notebooks)
    assert "BoolQ" in set(table(tmp_path, "comprehension", "table_4")["task"])
