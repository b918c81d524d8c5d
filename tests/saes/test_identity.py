"""A published dictionary is known again, however a cache stores it."""

import hf_xet
import numpy as np
import pytest
import standins
from gardenpath.circuits.label_files import load_labels
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.runs.cache import Entry, entry_folder
from gardenpath.runs.files import file_hash, fingerprint
from gardenpath.saes.loading import load_dictionaries
from gardenpath.saes.published import gemma_scope_file
from huggingface_hub import constants

NAME = gemma_scope_file("resid_1")
LAYOUTS = {  # what each kind of cache calls a file's real copy
    "blob": file_hash,
    "shared blob": lambda path: hf_xet.hash_files([str(path)])[0].hash,
    "no links": lambda path: path.name,
}


@pytest.fixture
def in_cache(tiny_folder, tmp_path, monkeypatch):
    """Gives the dictionaries' identities in a fresh cache, and the one that 0.1.0 gave there."""
    lm = load_model(tiny_folder)
    lm.name = "gemma-2-2b"

    def identities(layout, weight=1.0):
        hub = tmp_path / f"{layout} {weight}"
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub))
        path = standins.snapshot(hub, NAME[0]) / NAME[1]
        path.parent.mkdir(parents=True)
        np.savez(path, W_enc=np.full((16, 4), weight))
        if layout != "no links":
            path.symlink_to(path.rename(hub / LAYOUTS[layout](path)))
        former = fingerprint([NAME, path.resolve().name])
        return load_dictionaries(lm, "published", "resid_1").key, former

    return identities


def label_file(folder, identity):
    path = folder / "labels.csv"
    path.write_text(f"Feature,Category,Dictionary\nresid_1/3,subject detector,{identity}\n")
    return path


def test_label_files_from_any_cache_open_in_any_other(in_cache, tmp_path):
    found = [in_cache(layout) for layout in LAYOUTS]
    assert len({former for _, former in found}) == 3
    for identities, former in found:
        assert identities == found[0][0]
        assert list(load_labels(label_file(tmp_path, former), identities, True)["feature"]) == [3]


def test_other_weights_have_another_identity(in_cache, tmp_path):
    (first, _), (second, former) = (in_cache("no links", weight) for weight in (2.0, 3.0))
    with pytest.raises(InputError, match="would mean nothing"):
        load_labels(label_file(tmp_path, first["resid_1"]), second, True)
    with pytest.raises(InputError, match="would mean nothing"):
        load_labels(label_file(tmp_path, former), {"resid_1": "another model's"}, True)


def test_marks_dictionaries_that_an_earlier_release_downloaded_are_kept(
    tiny_folder, empty_cache, monkeypatch
):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    lm = load_model(tiny_folder)
    lm.name = "pythia-70m-deduped"
    folder = Entry("dictionary", {}).get(lambda new: (new / "ae.pt").write_bytes(b"weights"))
    stored = folder.rename(entry_folder(f"dictionary-{fingerprint([3, {'marks': 'mlp_1'}])}"))
    assert load_dictionaries(lm, "published", "mlp_1").files["mlp_1"].path == stored / "ae.pt"
