"""The book's downloads can be used alone, and hold no outside text."""

import json
import re
from itertools import pairwise

import pandas as pd
import pytest
from gardenpath.book.downloads import COLUMNS_FILE, filled_tables, pooled, write_downloads
from gardenpath.book.runs import find_runs
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import file_hash
from gardenpath.runs.stored import StoredRun, why_stale
from gardenpath.show.theme import MIME
from running import ROOT

RUNS = find_runs(ROOT)
DESIGN = {"draws", "strength", "duration", "mix", "amount", "size"}  # numbers that are not results


def offered(tmp_path, notebook, name, rows, **parameters):
    source, target = tmp_path / "results", tmp_path / "book"
    for folder in (source, target):
        folder.mkdir(exist_ok=True)
    pd.DataFrame(rows).to_csv(source / f"{name}.csv", index=False)
    record = {"notebook": notebook, "name": "", "parameters": parameters}
    write_downloads(StoredRun(source, record), target)
    return pd.read_csv(target / f"{name}.csv", keep_default_na=False)


def test_own_items_get_the_text_of_their_version(tmp_path):
    rows = {"condition": "NPZ", "item": 1, "verb": ["ambiguous", "post"], "m": [-0.5, 1e-07]}
    table = offered(tmp_path, "behavior", "items", rows, stimuli="builtin")
    assert list(table["sentence"]) == [
        "While the ranger hunted the deer",
        "While the ranger dozed the deer",
    ]
    assert list(table["m"]) == rows["m"]


def test_a_whole_sentence_gets_the_text_of_its_version(tmp_path):
    rows = {"condition": "NPZ", "item": 1, "version": ["garden path", "control"]}
    table = offered(tmp_path, "recovery", "rereading", rows, stimuli="builtin")
    assert list(table["sentence"].str.contains("hunted,")) == [False, True]


def test_a_table_that_only_an_earlier_release_wrote_is_still_offered(tmp_path):
    record = {"notebook": "recovery", "name": "", "parameters": {}, "files": {"blocks.csv": ""}}
    (source := tmp_path / "results").mkdir()
    (source / "run.json").write_text(json.dumps(record))
    for name in ("blocks.csv", "the users own.csv"):
        (source / name).write_text("cost\n1\n")
    assert write_downloads(StoredRun.read(source), tmp_path)[:-2] == ["blocks.csv"]


def test_a_question_gets_its_words_and_its_items_number(tmp_path):
    rows = {"condition": "NPZ", "item": ["1 ambiguous No", "2 control Yes"], "gold": ["No", "Yes"]}
    table = offered(tmp_path, "comprehension", "answers", rows, questions="builtin")
    assert list(table["number"]) == [1, 2]
    assert table["question"][0] == "Did the ranger hunt the deer?"


@pytest.mark.parametrize(
    ("notebook", "name", "stimuli", "spelled_out"),
    [
        ("causal", "items", "paper", [False, False]),
        ("causal", "items", "mine.csv", [False, False]),
        ("causal", "second_set", "builtin", [False, False]),
        ("causal", "second_set", "paper", [True, True]),
        ("people", "predictors", "builtin", [False, False]),
        ("generalization", "items", "paper", [False, True]),
    ],
)
def test_other_items_with_the_same_numbers_get_no_text(
    tmp_path, notebook, name, stimuli, spelled_out
):
    rows = {"condition": "NPZ", "item": 1, "set": ["SAP", "builtin"]}
    table = offered(tmp_path, notebook, name, rows, stimuli=stimuli)
    assert [bool(text) for text in table.get("sentence", ["", ""])] == spelled_out


def test_draws_are_pooled_by_item_and_only_once():
    rows = [["1", "none", "", "5"], ["1", "random", "0", "1"], ["1", "random", "1", "2"]]
    rows += [["2", "random", "0", "-4"]]
    table = pooled(pd.DataFrame(rows, columns=["item", "intervention", "draw", "m"])).fillna("")
    assert list(table["m"]) == ["5", "1.5", "-4"] and list(table["draws"]) == ["", "2", "1"]
    assert pooled(table).equals(table)
    by_draw = pd.DataFrame({"draw": ["0", "1"], "m": ["1", "2"]})
    assert pooled(by_draw).equals(by_draw)


def test_publishing_a_run_does_not_stale_the_page_that_read_it(tmp_path):
    page = next(run for run in RUNS if run.notebook == "across_models")
    source, target = tmp_path / "results", tmp_path / "runs" / "m" / "causal" / "default"
    own = tmp_path / "runs" / page.record["name"]
    for folder in (source, target, own):
        folder.mkdir(parents=True)
    (source / "items.csv").write_text("item,draw,m\n1,0,1\n1,1,2\n")
    record = page.record | {"runs_read": {"m/causal/default": file_hash(source / "items.csv")}}
    (own / "run.json").write_text(json.dumps(record))
    (own / "index.ipynb").write_bytes((page.folder / "index.ipynb").read_bytes())
    (reader,) = StoredRun.under(tmp_path / "runs")
    causal = StoredRun(source, page.record | {"notebook": "causal"})
    causal.record.pop("as_run")
    write_downloads(causal, target)
    assert "the run m/causal/default" not in why_stale(reader)
    (source / "items.csv").write_text("item,draw,m\n1,0,3\n")
    write_downloads(causal, target)
    assert "the run m/causal/default" in why_stale(reader)


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.record["name"])
def test_published_tables_have_distinct_keys_and_explained_columns(run):
    meanings = pd.read_csv(run.folder / COLUMNS_FILE).dropna()
    declared = {"claims", *CHAPTERS[run.notebook].tables}
    for path in (path for path in filled_tables(run.notebook, run.folder) if path.stem in declared):
        table = pd.read_csv(path)
        assert list(meanings.loc[meanings["file"] == path.name, "column"]) == list(table), path.name
        keys = [name for name in table if table[name].dtype.kind != "f" or name in DESIGN]
        assert not table.duplicated(keys).any(), path.name


CURRENT = [run for run in RUNS if not why_stale(run)]


def page_of(run):
    return json.loads((run.folder / "index.ipynb").read_text("utf-8"))["cells"]


@pytest.mark.parametrize("run", CURRENT, ids=lambda run: run.name)
def test_every_chart_links_a_table_that_is_there(run):
    outputs = [output["data"] for cell in page_of(run) for output in cell.get("outputs", [])]
    for chart, caption in pairwise(outputs):
        if MIME in chart:
            names = re.findall(r'class="gp-data" href="(.*?)"', "".join(caption["text/html"]))
            assert names and all(len(pd.read_csv(run.folder / name)) for name in names)


@pytest.mark.parametrize("run", CURRENT, ids=lambda run: run.name)
def test_an_exercises_columns_are_in_its_tables_and_its_join_keeps_every_row(run):
    tasks = "".join(
        "".join(c["source"]) for c in page_of(run) if "## Try it" in "".join(c["source"])
    )
    for task in tasks.split("\n- "):
        quoted = re.findall(r"`([\w.]+)`", task)
        tables = [pd.read_csv(run.folder / name) for name in quoted if name.endswith(".csv")]
        if tables:
            columns = {name for name in quoted if not name.endswith(".csv")}
            assert columns <= {name for table in tables for name in table}, task
        if task.startswith("Join"):
            keys = re.search(r" on `(\w+)` and `(\w+)`", task).groups()
            one, many = sorted(tables, key=len)
            joined = many.merge(one, on=keys, suffixes=("", " again"), validate="many_to_one")
            ours = many[many["set"] != "SAP"] if "set" in many else many  # its text is outside data
            assert joined[list(many)].equals(ours.reset_index(drop=True))
