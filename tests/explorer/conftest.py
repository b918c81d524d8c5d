from copy import copy

import pytest
from gardenpath.explorer.atlas import Atlas
from screen import Screen, loaded


@pytest.fixture(scope="session")
def shared_atlas(tiny_folder, tmp_path_factory):
    """Slow to build, so tests take copies, which differ only in their label file."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("no_labels"))
        return Atlas(*loaded("explore", tiny_folder))


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """Where this test's labels.csv goes."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def reopen(shared_atlas, own_folder):
    def opened():
        atlas = copy(shared_atlas)
        atlas.open_label_file()
        return Screen(atlas)

    return opened


@pytest.fixture
def explorer(reopen):
    return reopen()
