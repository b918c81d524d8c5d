import os

import pytest
import tiny
import torch
from gardenpath.models.loading import load_model
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="store snapshots of new versions")


def pytest_collection_modifyitems(items):
    """Files that run whole notebooks go first, so that no worker is left with one at the end."""
    slow = {"snapshots", "notebooks", "cli", "test_released.py"}
    items.sort(key=lambda item: not slow & {item.path.parent.name, item.path.name})


@pytest.fixture(scope="session", autouse=True)
def _own_cache_and_one_thread(tmp_path_factory):
    os.environ["GARDENPATH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GARDENPATH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    return tiny.save_model(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def lm(tiny_folder):
    return load_model(tiny_folder)


@pytest.fixture(scope="session", params=list(tiny.CONFIGS))
def any_lm(request, tmp_path_factory):
    """A model of each architecture in turn."""
    return load_model(tiny.save_model(tmp_path_factory.mktemp(request.param), request.param))


@pytest.fixture
def items():
    return tiny.mixed_items()
