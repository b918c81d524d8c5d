"""What releases promised still works: the names in their guide, and the files that users stored."""

import io
import pkgutil
import re
import subprocess
import tarfile

import pytest
from running import ROOT, finish, in_process, papermill, start, table


def checked_out(commit, folder):
    paths = ["lib", "data_csv", "book/guide"]
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def test_every_name_in_the_last_releases_guide_still_loads(tmp_path):
    released = checked_out("025fe28", tmp_path)
    names = re.findall(r"autofunction:: (\S+)", (released / "book/guide/reference.md").read_text())
    offered = re.findall(r" as (\w+)", (released / "lib/gardenpath/__init__.pyi").read_text())
    names += [f"gardenpath.{name}" for name in offered]
    assert len(names) > 60 and all(pkgutil.resolve_name(name) is not None for name in names)


def test_a_copy_of_a_notebook_refuses_a_parameter_that_it_would_ignore(tmp_path):
    source = (ROOT / "notebooks/behavior.ipynb").read_text("utf-8")
    (tmp_path / "behavior.ipynb").write_text(source.replace("seed = 0", ""), "utf-8")
    output = papermill("behavior", tmp_path, succeeds=False, notebooks=tmp_path, seed=1)
    assert "would ignore seed" in output


# 0.2 compiled its training loops. Uncompiled, they give a set that is stored in the same way.
TRAIN_AS_RELEASED = """
import sys
from gardenpath.models.loading import load_model
from gardenpath.saes.loading import load_dictionaries
print(load_dictionaries(load_model(sys.argv[1]), sites="resid_1", scale="smoke").key["resid_1"])
"""
NO_COMPILER = "def njit(**options):\n    return lambda function: function\n"


@pytest.mark.parametrize(
    "release", [pytest.param("d1e0a7e", marks=pytest.mark.slow), "025fe28"], ids=["0.1", "0.2"]
)
def test_a_label_file_and_the_cache_that_a_release_made_still_run(tmp_path, tiny_folder, release):
    lib = checked_out(release, tmp_path / "released") / "lib"
    (lib / "numba.py").write_text(NO_COMPILER)
    env = {"GARDENPATH_CACHE": str(tmp_path / "cache")}
    as_released = env | {"PYTHONPATH": str(lib), "GARDENPATH_EIGHT_BIT": "0"}
    old = start("python", "-c", TRAIN_AS_RELEASED, tiny_folder, cwd=tmp_path, env=as_released)
    identity = finish(old).split()[-1]
    rows = "".join(f"resid_1/{n},subject detector,{identity},1\n" for n in range(0, 64, 4))
    (tmp_path / "mine.csv").write_text("Feature,Category,Dictionary,Format\n" + rows)
    given = {"model": tiny_folder, "scale": "smoke", "sites": "resid_1", "labels": "mine.csv"}
    given |= {"threshold": 0.001, "draws": 2}
    assert "earlier release's" in in_process(tmp_path, [["causal", given]], env)
    assert set(table(tmp_path, "causal", "features")["evidence"]) == {"from mine.csv"}
