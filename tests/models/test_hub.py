"""The hub's real client, against a server on this machine that fails in each known way."""

import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import standins
from gardenpath.chapters.comprehension.method import boolq
from gardenpath.data.hub import explaining_refusals
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.models.tokens import load_vocabulary
from gardenpath.saes.loading import load_dictionaries
from huggingface_hub import HfFileSystem, constants

REPO = "someone/tiny"


class Failing(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if self.server.failure == "mid-file":
            self.reply(200, {"X-Repo-Commit": standins.COMMIT, "ETag": "a", "Content-Length": "99"})
        elif self.server.failure != "hang up":
            status, *said = self.server.failure
            self.reply(status, dict(zip(["X-Error-Code", "X-Error-Message"], said, strict=False)))

    do_GET = do_POST = do_HEAD

    def reply(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        """Quiet."""


@pytest.fixture
def hub(tmp_path, monkeypatch, empty_cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", address)
        monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between the client's retries
        HfFileSystem.clear_instance_cache()
        yield server
        server.shutdown()
    HfFileSystem.clear_instance_cache()


def published(model):
    lm = SimpleNamespace(name=model, n_layers=2, sites={"mlp_1": SimpleNamespace(width=1)})
    lm.require_sites, lm.checkpoint = lambda: None, ""
    return load_dictionaries(lm, "published", "mlp_1")


FETCHES = {
    "settings": lambda: load_model("someone/else"),
    "weights": lambda: load_model(REPO),
    "tokenizer": lambda: load_vocabulary(REPO),
    "Gemma Scope": lambda: published("gemma-2-2b"),
    "Marks": lambda: published("pythia-70m-deduped"),
}
FAILURES = [
    ("hang up", "dropped"),
    ("mid-file", "dropped"),
    ((402, "EgressLimitReached"), "allowance"),
    ((402, ""), "allowance"),
    ((429, ""), "too many requests"),
]


@pytest.mark.parametrize(("failure", "advice"), FAILURES)
def test_a_run_goes_on_without_boolq_and_says_why(hub, capfd, failure, advice):
    hub.failure = failure
    assert boolq(4) is None
    (line,) = (line for line in capfd.readouterr().err.splitlines() if "without BoolQ" in line)
    assert advice in line


def test_a_revision_that_does_not_exist_is_named(hub):
    hub.failure = 404, "RevisionNotFound"
    with pytest.raises(InputError, match="no such revision"):
        load_model("gpt2", revision="step7")


@pytest.mark.parametrize("what", FETCHES)
@pytest.mark.parametrize(("failure", "advice"), FAILURES)
def test_a_failed_download_gets_one_line(hub, tiny_folder, tmp_path, what, failure, advice):
    lacking = "tok*" if what == "tokenizer" else "*.safetensors"
    shutil.copytree(
        tiny_folder,
        standins.snapshot(tmp_path, REPO),
        ignore=shutil.ignore_patterns(lacking),
        dirs_exist_ok=True,
    )
    hub.failure = failure
    with pytest.raises(InputError, match=advice) as caught:
        FETCHES[what]()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ((403, "GatedRepo"), "Accept its licence"),
        ((404, "RepoNotFound"), "Check the spelling"),
        ((403, "", "Enable access to gated repositories"), "It says: Enable access"),
        ((403, ""), "Check your connection"),
    ],
)
def test_the_hubs_refusals_are_explained(hub, failure, advice):
    hub.failure = failure
    with pytest.raises(InputError, match=advice):
        load_model("gemma-2-2b")


@pytest.mark.parametrize(
    ("detail", "advice"),
    [
        ("Request middleware error: error sending request for url (http://127.0.0.1)", "dropped"),
        ("Request error: HTTP status client error (402 Payment Required), domain: x", "allowance"),
        ("Request error: HTTP status client error (429 Too Many Requests), domain: x", "too many"),
    ],
)
def test_xets_failures_are_told_apart_by_their_text(detail, advice):
    """The texts are those of hf_xet 1.8."""
    with pytest.raises(InputError, match=advice), explaining_refusals(REPO):
        raise RuntimeError(f"Task error: File reconstruction error: CAS Client Error: {detail}")


def test_other_errors_are_not_blamed_on_the_hub():
    with pytest.raises(json.JSONDecodeError), explaining_refusals(REPO):
        json.loads("{")
