import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
from gardenpath.data import downloads
from gardenpath.messages import InputError


@pytest.fixture
def served(tmp_path, monkeypatch, empty_cache):
    """A pinned file on a loopback server."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    pinned = {
        "url": f"http://127.0.0.1:{server.server_port}/a.csv",
        "sha256": hashlib.sha256(b"right").hexdigest(),
    }
    monkeypatch.setattr(downloads, "sources", lambda: pd.DataFrame(pinned, ["a.csv"]))
    monkeypatch.delenv("GARDENPATH_DATA", raising=False)
    yield tmp_path / "a.csv"
    server.shutdown()
    server.server_close()


def test_a_wrong_download_is_refused_and_a_right_one_is_kept(served):
    served.write_text("wrong")
    with pytest.raises(InputError, match="wrong checksum"):
        downloads.fetch("a.csv")
    served.write_text("right")
    downloads.fetch("a.csv")
    served.unlink()
    assert downloads.fetch("a.csv").read_text() == "right"


def test_a_mirror_is_checked_too(served, monkeypatch):
    monkeypatch.setenv("GARDENPATH_DATA", str(served.parent))
    with pytest.raises(InputError, match="is missing"):
        downloads.fetch("a.csv")
    served.write_text("wrong")
    with pytest.raises(InputError, match="wrong checksum"):
        downloads.fetch("a.csv")
