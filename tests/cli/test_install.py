import re
import sys
import zipfile

import pytest
from running import ROOT, finish, start


def test_help_imports_neither_torch_nor_pandas(tmp_path):
    output = finish(
        start("python", "-X", "importtime", f"{sys.prefix}/bin/gardenpath", "--help", cwd=tmp_path)
    )
    assert "regenerate" in output and not re.search(r"\| +(torch|pandas)$", output, re.M)


@pytest.mark.slow
def test_the_wheel_does_the_main_job_outside_the_checkout(tmp_path, tiny_folder):
    finish(start("python", "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT))
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    env = {"PYTHONPATH": str(tmp_path / "site")}
    where = "from gardenpath.runs.files import shipped; print(shipped('data_csv'))"
    assert str(tmp_path) in finish(start("python", "-c", where, cwd=tmp_path, env=env))
    command = ["gardenpath", "run", "readings", "--models", tiny_folder, "-p", "scale", "smoke"]
    assert "\nran " in finish(start(*command, "-p", "sites", "resid_1", cwd=tmp_path, env=env))
