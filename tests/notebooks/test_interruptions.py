"""Real smoke runs that are killed, duplicated and corrupted."""

import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest
from gardenpath.cli.main import main
from gardenpath.data.stimuli import stimulus_path
from gardenpath.saes import corpus
from running import ROOT, in_process, options, result_folder, start


def own_cache(folder):
    return {"GARDENPATH_CACHE": str(folder / "cache")}


def launch(folder, model):
    """The quickest chapter that trains and labels dictionaries."""
    source, given = ROOT / "notebooks/dictionaries.ipynb", options(model=model, scale="smoke")
    return start("papermill", source, "out.ipynb", *given, cwd=folder, env=own_cache(folder))


def completed(folder, model):
    jobs = [["dictionaries", {"model": model, "scale": "smoke"}]]
    return in_process(folder, jobs, own_cache(folder))


def tables(folder):
    paths = result_folder(folder, "dictionaries").glob("*.csv")
    return {path.name: path.read_text("utf-8") for path in paths}


def built(folder, kind):
    """When each entry of a kind was written."""
    return {
        p.parent.name: p.stat().st_mtime_ns
        for p in folder.glob(f"cache/entries/{kind}-*/entry.json")
    }


@pytest.fixture(scope="module")
def reference(tmp_path_factory, tiny_folder):
    folder = tmp_path_factory.mktemp("reference")
    completed(folder, tiny_folder)
    return folder, tables(folder)


def test_a_killed_run_leaves_no_result_and_resumes_to_the_same_tables(
    tmp_path, tiny_folder, reference
):
    run = launch(tmp_path, tiny_folder)
    while not built(tmp_path, "dictionary"):
        assert run.poll() is None
        time.sleep(0.005)
    for process in [*psutil.Process(run.pid).children(recursive=True), psutil.Process(run.pid)]:
        process.kill()
    run.communicate()
    finished = built(tmp_path, "dictionary") | built(tmp_path, "corpus")
    assert not (tmp_path / "results").exists()
    completed(tmp_path, tiny_folder)
    assert finished.items() <= (built(tmp_path, "dictionary") | built(tmp_path, "corpus")).items()
    assert tables(tmp_path) == reference[1]


def test_sampling_resumes_from_its_last_piece(lm, empty_cache, monkeypatch):
    monkeypatch.setattr(corpus, "_PIECE_ROWS", 4)
    real, calls = corpus.sample, []

    def dies_once(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(corpus, "sample", dies_once)
    with pytest.raises(KeyboardInterrupt):
        corpus.sampled_rows(lm, 12 * 24, "test")
    assert len(corpus.sampled_rows(lm, 12 * 24, "test").unique(dim=0)) == 12 and len(calls) == 4


def test_two_runs_at_once_agree(tmp_path, tiny_folder, reference):
    with ThreadPoolExecutor() as pool:  # each thread waits for a process of its own
        list(pool.map(completed, [tmp_path] * 2, [tiny_folder] * 2))
    assert tables(tmp_path) == reference[1]
    assert len(built(tmp_path, "dictionary")) == 10


def test_a_truncated_dictionary_is_retrained_alone(tiny_folder, reference):
    folder, expected = reference
    (path,) = folder.glob("cache/entries/*/mlp_1.safetensors")
    path.write_bytes(path.read_bytes()[:100])
    before = built(folder, "*")
    assert "is damaged and will be rebuilt" in completed(folder, tiny_folder)
    assert [name for name, _ in built(folder, "*").items() - before.items()] == [path.parent.name]
    assert tables(folder) == expected


@pytest.mark.slow
def test_exported_dictionaries_and_edited_stimuli_rerun_only_what_changed(
    tmp_path, tiny_folder, reference, monkeypatch
):
    folder, _ = reference
    monkeypatch.setenv("GARDENPATH_CACHE", str(folder / "cache"))
    assert main(["cache", "export", str(tmp_path / "shared")]) == 0
    (tmp_path / "mine.csv").write_text(
        stimulus_path("builtin").read_text().replace("ranger", "warden")
    )
    given = {"model": tiny_folder, "scale": "smoke", "sites": "resid"}
    in_process(folder, [["causal", given]])
    before = built(folder, "*")
    in_process(tmp_path, [["causal", given | {"dictionaries": "shared", "stimuli": "mine.csv"}]])
    kinds = [name.split("-")[0] for name, _ in built(folder, "*").items() - before.items()]
    assert set(kinds) == {"attribution", "clamps", "interchange", "das", "contexts"}
    assert kinds.count("attribution") == 1
    old, new = (
        pd.read_csv(result_folder(f, "causal") / "items.csv").query("condition == 'NPS'")
        for f in (folder, tmp_path)
    )
    pd.testing.assert_frame_equal(old, new)
