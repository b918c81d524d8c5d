import errno
import os

import pandas as pd
import pytest
from gardenpath.cli.main import main
from gardenpath.messages import InputError
from gardenpath.runs import cache
from gardenpath.runs.files import file_hash, unquote_formulas, write_csv
from gardenpath.runs.run import Run

pytestmark = pytest.mark.usefixtures("empty_cache")


def stored(key, value):
    return cache.Entry("labels", key).table(lambda: pd.DataFrame({"x": [value]}))["x"][0]


def test_only_the_same_key_and_method_return_an_old_entry(monkeypatch):
    assert [stored({"seed": 0}, 1), stored({"seed": 0}, 2), stored({"seed": 1}, 3)] == [1, 1, 3]
    monkeypatch.setitem(cache.METHOD_VERSIONS, "labels", 99)
    assert stored({"seed": 0}, 4) == 4


@pytest.mark.parametrize("file", ["table.parquet", "entry.json"])
def test_a_truncated_entry_is_rebuilt_with_a_notice(file, capfd):
    stored({}, 1)
    path = cache.Entry("labels", {}).folder / file
    path.write_bytes(path.read_bytes()[:20])
    assert stored({}, 2) == 2
    assert "damaged" in capfd.readouterr().err


def test_removal_is_all_or_nothing():
    stored({}, 1)
    with pytest.raises(InputError, match="typo"):
        cache.remove_entries(["labels", "typo"])
    assert len(cache.remove_entries(["labels"])) == 1
    assert cache.list_entries().empty


def test_the_listing_says_how_to_remove_what_earlier_releases_left(capsys):
    stored({}, 1)
    leftover = cache.entry_folder("activations-0123456789abcdef")
    leftover.mkdir()
    (leftover / "rows.float16").write_bytes(b"rows")
    main(["cache"])
    assert main(capsys.readouterr().out.split("Run: gardenpath")[1].split()) == 0
    assert not leftover.exists() and stored({}, 2) == 1


def test_a_large_file_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    path, read = tmp_path / "weights", []
    monkeypatch.setattr(cache, "_LARGE_BYTES", 1)
    monkeypatch.setattr(cache, "file_hash", lambda path: read.append(path) or file_hash(path))
    for number, content in enumerate([b"first", b"other"]):
        path.write_bytes(content)
        os.utime(path, (number, number))
        assert cache.content_hash(path) == cache.content_hash(path) == file_hash(path)
    assert len(read) == 2


def test_a_full_disk_leaves_the_earlier_result_whole(tmp_path, monkeypatch):
    run = Run.of("behavior", {"results": str(tmp_path)})
    run.write({"a": pd.DataFrame({"x": [1]}), "b": pd.DataFrame({"x": [1]})}, [])
    before = {path.name: path.read_bytes() for path in run.folder.iterdir()}

    def fills_up(table, path):
        if path.name == "b.csv":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_csv(table, path)

    monkeypatch.setattr("gardenpath.runs.run.write_csv", fills_up)
    with pytest.raises(OSError, match="No space"):
        run.write({"a": pd.DataFrame({"x": [2]}), "b": pd.DataFrame({"x": [2]})}, [])
    assert {path.name: path.read_bytes() for path in run.folder.iterdir()} == before
    assert [path for path in run.folder.parent.iterdir() if path.is_dir()] == [run.folder]


def test_text_never_becomes_a_formula(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "+cmd|x", "'=quoted", "-that", "+comma"]
    write_csv(pd.DataFrame({"text": texts}), tmp_path / "t.csv")
    written = pd.read_csv(tmp_path / "t.csv")["text"]
    assert list(written.str[0]) == ["'", "'", "'", "'", "-", "+"]
    assert list(unquote_formulas(written)) == texts
