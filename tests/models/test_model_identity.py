"""A model is known by its files, in a stand-in for the hub's cache and for the hub."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import standins
import tiny
from gardenpath.messages import InputError
from gardenpath.models.identity import model_identity
from gardenpath.models.loading import load_model
from gardenpath.runs.cache import list_entries
from gardenpath.runs.files import file_hash, fingerprint
from gardenpath.saes.dictionary import save_dictionary
from gardenpath.saes.loading import load_dictionaries
from huggingface_hub import constants
from transformers import AutoModelForCausalLM

REPO, OLD, NEW = "someone/tiny", "a" * 40, "b" * 40
SMALL = {"sites": "resid_1", "scale": "smoke"}


@pytest.fixture
def commit(tmp_path, monkeypatch, tiny_folder, empty_cache):
    """Puts the tiny model in the hub's cache, as the main branch's latest commit."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def add(name):
        folder = standins.snapshot(tmp_path / "hub", REPO, commit=name)
        return shutil.copytree(tiny_folder, folder, dirs_exist_ok=True)

    return add


def stored_by_a_release(tmp_path, revision, model="someone--tiny"):
    (folder := tmp_path / "stored").mkdir()
    sae = tiny.random_dictionary(16)
    save_dictionary(sae, folder / "resid_1.safetensors", "resid_1", model, revision)
    return str(folder)


def test_a_new_commit_of_the_same_files_keeps_what_was_trained(commit):
    commit(OLD)
    before = load_dictionaries(load_model(REPO), **SMALL).key, len(list_entries())
    folder = commit(NEW)
    for beside in ("README.md", "generation_config.json", "pytorch_model.bin", "merges.txt"):
        (folder / beside).write_text("{}")
    lm = load_model(REPO)
    assert lm.revision == NEW
    assert (load_dictionaries(lm, **SMALL).key, len(list_entries())) == before


@pytest.mark.parametrize(
    "name", ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"]
)
def test_each_file_that_is_read_counts(commit, name):
    commit(OLD)
    with (commit(NEW) / name).open("ab") as file:
        file.write(b" ")
    assert model_identity(REPO, OLD) != model_identity(REPO, NEW)


def test_every_shard_counts(tiny_folder, tmp_path):
    network = AutoModelForCausalLM.from_pretrained(tiny_folder)
    network.save_pretrained(tmp_path, max_shard_size="40KB")
    index = json.loads((tmp_path / "model.safetensors.index.json").read_text())
    shards, identities = set(index["weight_map"].values()), {model_identity(str(tmp_path), None)}
    for shard in shards:
        (tmp_path / shard).write_bytes(b"other")
        identities.add(model_identity(str(tmp_path), None))
    assert len(identities) == len(shards) + 1 > 2


def test_an_earlier_commit_is_compared_offline_in_the_hubs_cache(commit, tiny_folder, tmp_path):
    commit(OLD)
    stored, latest = stored_by_a_release(tmp_path, OLD), commit(NEW)
    for same in (REPO, tiny_folder):
        assert load_dictionaries(load_model(same), stored).sites == ["resid_1"]
    tiny.save_model(latest, seed=1)
    with pytest.raises(InputError, match="weights, configuration or tokenizer differ"):
        load_dictionaries(load_model(REPO), stored)


def test_a_commit_that_cannot_be_seen_is_not_trusted(commit, tmp_path):
    (commit(OLD) / "model.safetensors").unlink()
    commit(NEW)
    with pytest.raises(InputError, match="could not be compared.*Check your connection"):
        load_dictionaries(load_model(REPO), stored_by_a_release(tmp_path, OLD))


def test_an_earlier_releases_hash_of_a_folder_still_names_it(lm, tiny_folder, tmp_path):
    former = fingerprint({path.name: file_hash(path) for path in Path(tiny_folder).iterdir()})
    stored = stored_by_a_release(tmp_path, former, lm.name)
    assert former != lm.identity and load_dictionaries(lm, stored).sites == ["resid_1"]
    with pytest.raises(InputError, match="differ"):
        load_dictionaries(load_model(tiny.save_model(tmp_path / "other", seed=1)), stored)


class OldCommit(BaseHTTPRequestHandler):
    """Serves a folder as the hub does: only a large file's tag is its SHA-256."""

    def do_HEAD(self):
        path = self.server.folder / self.path.rpartition("/")[2]
        self.server.asked.append((self.command, path.name))
        content = path.read_bytes() if path.exists() else b""
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", OLD)
        self.send_header("Content-Length", str(len(content)))
        if content:
            self.send_header("ETag", file_hash(path)[: 64 if path.stem == "model" else 40])
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_GET = do_HEAD

    def log_message(self, *_):
        """Quiet."""


@pytest.mark.parametrize("seed", [0, 1])
def test_the_hub_is_asked_once_and_sends_no_weights(commit, tmp_path, monkeypatch, seed):
    commit(NEW)
    lm, stored = load_model(REPO), stored_by_a_release(tmp_path, OLD)

    def opens():
        try:
            return load_dictionaries(lm, stored).sites == ["resid_1"]
        except InputError as error:
            assert "differ" in str(error)
            return False

    with ThreadingHTTPServer(("127.0.0.1", 0), OldCommit) as server:
        server.folder, server.asked = Path(tiny.save_model(tmp_path / "old", seed=seed)), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        online = opens()
        server.shutdown()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert online == opens() == (seed == 0)
    assert ("HEAD", "model.safetensors") in server.asked
    assert ("GET", "model.safetensors") not in server.asked
