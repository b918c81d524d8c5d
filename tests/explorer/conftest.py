import pytest
from gardenpath.explorer.atlas import Atlas
from gardenpath.explorer.explorer import Explorer
from screen import loaded


@pytest.fixture(scope="session")
def experiment(tiny_folder):
    return loaded("explore", tiny_folder)


@pytest.fixture
def reopen(experiment, tmp_path, monkeypatch):
    """Opens an explorer in this test's own folder, where its labels.csv goes."""
    monkeypatch.chdir(tmp_path)
    return lambda: Explorer(Atlas(*experiment))


@pytest.fixture
def explorer(reopen):
    return reopen()
