"""Where runs are placed, and the tables that the front page makes of them."""

import json
import re
from unittest.mock import patch

import pandas as pd
import pytest
import yaml
from gardenpath.book import front_page
from gardenpath.book.runs import BEYOND, OTHERS, RELATED, REPLICATION, BookRun
from gardenpath.chapters.across_models.method import causal_runs, left_out, note_sources
from gardenpath.claims.parts import Part, claims_table, missing, with_substitute
from gardenpath.cli.publish import publish_runs
from gardenpath.runs.cache import USED_METHODS
from gardenpath.runs.parameters import resolve, run_name
from gardenpath.runs.run import Run
from gardenpath.stats.intervals import Estimate
from invented import CANNOT, NO, UNSURE, YES


def stored(root, notebook, parts=(), **given):
    values = resolve(notebook, given)
    name = run_name(notebook, values)
    record = {"notebook": notebook, "name": name.as_posix(), "parameters": values}
    (root / name).mkdir(parents=True)
    (root / name / "run.json").write_text(json.dumps(record))
    run = Run.of(notebook, given)
    claims_table(parts, run).to_csv(root / name / "claims.csv", index=False)
    return BookRun(root / name, record)


def rows(html):
    cells = (re.findall("<td>(.*?)</td>", row, re.S) for row in html.split("<tr>")[2:])
    return [[" ".join(re.sub("<.*?>", " ", cell).split()) for cell in row] for row in cells]


@pytest.mark.parametrize(
    ("notebook", "given", "part"),
    [
        ("circuits", {"stimuli": "paper", "dictionaries": "published"}, REPLICATION),
        (
            "circuits",
            {"stimuli": "paper", "model": "gemma-2-2b", "node_threshold": 0.12},
            REPLICATION,
        ),
        ("reuse", {"questions": "paper", "model": "gemma-2-2b"}, REPLICATION),
        ("circuits", {"stimuli": "paper", "node_threshold": 0.3}, OTHERS),
        ("causal", {"stimuli": "paper", "scale": "smoke"}, OTHERS),
        ("causal", {"stimuli": "paper", "model": "gpt2"}, OTHERS),
        ("causal", {}, BEYOND),
        ("robustness", {"stimuli": "paper", "grid": "full"}, BEYOND),
        ("across_models", {}, BEYOND),
        ("automata", {}, RELATED),
    ],
)
def test_parameters_place_a_run(tmp_path, notebook, given, part):
    assert stored(tmp_path, notebook, **given).part == part


def test_the_replication_shows_the_closest_run_and_its_deciding_part(tmp_path):
    parts = [
        Part("C4", "one", YES, Estimate(1, 0.5, 1.5)),
        Part("C4", "two", NO, Estimate(-2, -3, -1)),
    ]
    runs = [
        stored(tmp_path, "circuits", parts, stimuli="paper", dictionaries="published"),
        stored(tmp_path, "circuits", [missing("C4", "size", "Needs more.")], stimuli="paper"),
        stored(tmp_path, "circuits", parts[:1], stimuli="paper", model="gemma-2-2b"),
    ]
    pythia, gemma = rows(front_page.replication_table(runs))
    assert pythia[0] == "C4. Circuits are small †" and pythia[2:] == ["−2 [−3, −1] Test: two", NO]
    assert gemma[0].endswith("gemma-2-2b") and gemma[3] == YES
    assert rows(front_page.replication_table(runs[1:2]))[0][2] == "Test: size Needs more."


def test_the_other_tables_each_take_their_own_runs(tmp_path):
    runs = [
        stored(tmp_path, "robustness", [Part("R2", "test", NO)], grid="full"),
        stored(tmp_path, "robustness", [Part("R2", "test", YES)]),
        stored(
            tmp_path, "causal", [Part("C8", "test", YES), Part("C9", "test", YES)], model="gpt2"
        ),
        stored(tmp_path, "automata", [Part("AU2", "test", NO)]),
    ]
    assert [(row[0][:2], row[3]) for row in rows(front_page.beyond_table(runs))] == [("R2", NO)]
    assert rows(front_page.other_runs_table(runs)) == [
        ["gpt2", "causal", "supported C8 , C9"],
        ["pythia-70m-deduped", "robustness", "supported R2"],
    ]
    assert [row[1] for row in rows(front_page.related_tables(runs))[:3]] == ["", NO, ""]


def test_a_study_counts_the_claims_that_any_model_could_test(tmp_path):
    first = [Part("CT1", "a", YES), Part("CT2", "a", CANNOT), Part("CT3", "a", CANNOT)]
    second = [Part("CT1", "a", YES), Part("CT2", "a", NO), Part("CT3", "a", CANNOT)]
    folder = tmp_path / "book" / "runs"
    runs = [
        stored(folder, "continuity", first, model="gpt2"),
        stored(folder, "continuity", second, model="pythia-160m-deduped"),
    ]
    assert "test 2 of its 11 claims. None tests CT3, CT4" in front_page.related_tables(runs)
    (tmp_path / "_toc.yml").write_text("parts: []")
    publish_runs([], tmp_path)
    main, appendix = yaml.safe_load((tmp_path / "_toc.yml").read_text())["parts"]
    assert main["chapters"][0]["file"] == f"book/{runs[1].page}"
    assert appendix["chapters"] == [{"file": f"book/{runs[0].page}", "title": "Continuity: gpt2"}]


def test_a_model_that_cannot_be_compared_is_named(tmp_path):
    for model, split in (("distilgpt2", "held_out"), ("gemma-2-2b", "discovery")):
        folder = stored(tmp_path, "causal", model=model).folder
        pd.DataFrame({"split": [split], "condition": "NPZ"}).to_csv(folder / "items.csv")
        (folder / "depths.csv").touch()
    assert "distilgpt2" in [run.model for run in causal_runs(tmp_path)]
    assert left_out(tmp_path) == {"gemma-2-2b": "its run has no held-out NP/Z items"}


def test_a_users_run_replaces_the_books_only_on_the_built_in_stimuli(tmp_path):
    def after_running(**given):
        folder = stored(tmp_path, "causal", **given).folder
        pd.DataFrame({"split": ["held_out"], "condition": "NPZ"}).to_csv(folder / "items.csv")
        (folder / "depths.csv").touch()
        (chosen,) = (run for run in causal_runs(tmp_path) if run.model == "pythia-70m-deduped")
        return chosen.folder == folder

    assert not after_running(stimuli="paper")
    assert after_running(sites="resid", seed=1)


def test_a_comparison_is_as_old_as_its_oldest_causal_run(tmp_path):
    source = stored(tmp_path, "causal")
    source.record["methods"] = {"chapter": 0, "clamps": 0}
    (source.folder / "items.csv").touch()
    with patch.dict(USED_METHODS, clear=True):
        note_sources(Run.of("across_models", {}), [source], {}, [])
        assert USED_METHODS == {"causal chapter": 0, "clamps": 0}


def test_the_tally_takes_the_closest_run_and_names_failures(tmp_path):
    papers = [Part("C8", "a", YES), Part("C9", "a", YES), Part("C9", "b", NO), Part("I1", "a", NO)]
    runs = [
        stored(tmp_path, "causal", papers, stimuli="paper"),
        stored(tmp_path, "causal", [Part("C9", "a", YES)]),
        stored(tmp_path, "causal", [Part("C10", "a", YES)], model="gpt2", stimuli="paper"),
    ]
    assert front_page.papers_claims(runs) == {YES: ["C8"], NO: ["C9"]}
    assert "stimuli-paper/index.html#claim-C9" in front_page.tally(runs)


def test_a_failure_with_our_substitutes_is_not_counted_as_the_papers(tmp_path):
    parts = with_substitute([Part("C8", "a", NO)], "small dictionaries")
    run = stored(tmp_path, "causal", parts, stimuli="paper")
    assert front_page.tally_sentence([run]).endswith("1 did not reproduce with our substitutes.")


@pytest.mark.parametrize(
    ("verdicts", "any_will_do", "answer"),
    [
        ((YES, YES, YES, YES), False, "Yes."),
        ((YES, NO, YES, YES), False, "Yes on NP/S; no on NP/Z."),
        ((CANNOT, YES, YES, YES), False, "Yes on NP/S; we cannot tell on NP/Z."),
        ((NO, YES, NO, NO), True, "Yes on NP/Z; no on NP/S."),
        ((NO, UNSURE, NO, UNSURE), True, "We cannot tell."),
    ],
)
def test_a_question_is_answered_structure_by_structure(verdicts, any_will_do, answer):
    parts = {"structure": ["NP/Z", "NP/Z", "NP/S", "NP/S"], "claim": ["RC9", "RC10"] * 2}
    table = pd.DataFrame(parts).assign(verdict=verdicts)
    assert front_page.short_answer(table, any_will_do) == answer


def test_a_claim_that_moved_is_not_read_from_its_old_chapter(tmp_path):
    run = stored(tmp_path, "robustness", [Part("R2", "a", YES), Part("R8", "a", YES)])
    assert list(run.claims) == ["R2"]
