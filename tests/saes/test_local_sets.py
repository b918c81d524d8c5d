import json
import tracemalloc
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from gardenpath.circuits.label_files import load_labels
from gardenpath.circuits.labels import label_features
from gardenpath.cli.cache import export
from gardenpath.data.treebank import load_treebank
from gardenpath.messages import InputError
from gardenpath.models.rough import is_rough
from gardenpath.models.streaming import Spill
from gardenpath.runs.cache import list_entries, remove_entries
from gardenpath.saes import corpus
from gardenpath.saes.loading import load_dictionaries, load_dictionary_sets
from gardenpath.saes.quality import reconstruction
from gardenpath.saes.training_rows import TrainingRows, write_rows

SMALL = {"sites": "mlp_1,resid_2", "scale": "smoke"}
pytestmark = pytest.mark.usefixtures("empty_cache")


def kept_bytes():
    entries = list_entries()
    return entries.loc[entries["entry"].str.startswith("activations"), "bytes"].sum()


def test_a_repeat_is_the_same_alone_or_with_others_and_unlike_any_other(lm):
    together = [saes.key for saes in load_dictionary_sets(lm, **SMALL, repeats=3)]
    remove_entries(["dictionary", "activations"])
    assert (
        load_dictionaries(lm, "local", "resid_2", scale="smoke", repeat=2).key.items()
        <= together[2].items()
    )
    assert load_dictionaries(lm, **SMALL, seed=np.int64(0), repeat=np.int64(1)).key == together[1]
    keys = [*together, load_dictionaries(lm, **SMALL, seed=1).key]
    assert len({key["resid_2"] for key in keys}) == 4


def test_a_further_set_and_its_labels_never_run_the_model(lm, monkeypatch):
    sentences = load_treebank("builtin", 40).train[:40]
    label_features(lm, load_dictionaries(lm, **SMALL), sentences)
    with monkeypatch.context() as patch:
        patch.setattr(lm, "run", None)
        saes = load_dictionaries(lm, **SMALL, repeat=1)
        labels = label_features(lm, saes, sentences)
    remove_entries(["labels", "activations"])
    pd.testing.assert_frame_equal(labels, label_features(lm, saes, sentences))


@pytest.mark.parametrize("share", [0, 0.6])
def test_kept_activations_stay_within_their_bound_and_change_nothing(lm, monkeypatch, share):
    expected, limit = load_dictionaries(lm, **SMALL).key, share * kept_bytes()
    remove_entries(["dictionary"])
    monkeypatch.setenv("GARDENPATH_ACTIVATIONS_GB", str(limit / 1e9))
    load_dictionaries(lm, **SMALL, seed=1)
    assert load_dictionaries(lm, **SMALL).key == expected
    assert limit / 2 <= kept_bytes() <= limit


def test_damaged_activations_are_recorded_again(lm, empty_cache):
    expected = load_dictionaries(lm, **SMALL).key
    remove_entries(["dictionary"])
    next(empty_cache.glob("entries/activations-*/rows.float16")).write_bytes(b"")
    assert load_dictionaries(lm, **SMALL).key == expected


def test_full_precision_has_its_own_entries(lm, monkeypatch):
    if not is_rough(lm):
        pytest.skip("this processor has no eight-bit products")
    rough, entries = load_dictionaries(lm, **SMALL).key, len(list_entries())
    monkeypatch.setenv("GARDENPATH_EIGHT_BIT", "0")
    assert load_dictionaries(lm, **SMALL).key != rough and len(list_entries()) == 2 * entries


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"features": 7}, "too few"),
        ({"features": 2**31}, "GB of memory"),
        ({"repeat": -1}, "whole number"),
        ({"repeat": 1, "source": "published"}, "no repeats"),
    ],
)
def test_impossible_sets_are_refused_before_any_work(lm, given, message):
    with pytest.raises(InputError, match=message):
        load_dictionaries(lm, **SMALL, **given)
    assert list_entries().empty


def test_labels_for_a_set_of_the_first_release_stay_usable(lm, empty_cache, tmp_path):
    old = load_dictionaries(lm, **SMALL, seed=5).key
    for path in empty_cache.glob("entries/dictionary-*/entry.json"):
        manifest = json.loads(path.read_text())
        site = manifest.pop("fields")["site"]
        manifest["about"] = f"tiny set 0123abcd {site} (64 features, 212 tokens of sampled, seed 0)"
        path.write_text(json.dumps(manifest))
    labels = tmp_path / "labels.csv"
    labels.write_text(f"Feature,Category,Dictionary\nresid_2/3,subject detector,{old['resid_2']}\n")
    with pytest.raises(InputError, match="cache export FOLDER --set 0123abcd"):
        load_labels(labels, load_dictionaries(lm, **SMALL).key, published=False)
    export(tmp_path / "old", "0123abcd")
    exported = load_dictionaries(lm, str(tmp_path / "old"))
    assert list(load_labels(labels, exported.key, published=False)["feature"]) == [3]


def test_a_pass_gives_each_kept_row_once(tmp_path):
    x = torch.randn(40, 50, 10, 4, generator=torch.Generator().manual_seed(0)) + 9
    kept, spill = x[..., 0] > 8, Spill()
    for piece in x:
        spill.append(piece)
    write_rows(spill, tmp_path, list(kept))
    with closing(TrainingRows(tmp_path)) as rows:
        found = torch.cat([block.float() for block in rows.blocks(np.random.default_rng(0))])
    restored = (found * rows.scale + rows.mean).sort(0).values
    torch.testing.assert_close(restored, x[kept].sort(0).values, atol=5e-3, rtol=0)


def test_reconstruction_leaves_out_a_start_token_in_the_middle_of_a_row(lm):
    saes = tiny.dictionaries_of(lm, {"resid_1": tiny.random_dictionary(16)})
    rows = torch.randint(1, 700, (8, 10), generator=torch.Generator().manual_seed(0))
    ending = torch.cat([rows, torch.full((8, 1), lm.vocabulary.tokenizer.bos_token_id)], dim=1)
    pd.testing.assert_frame_equal(reconstruction(lm, saes, ending), reconstruction(lm, saes, rows))


def test_a_corpus_of_one_long_line_is_read_in_pieces_and_gives_the_same_tokens(lm, tmp_path):
    text = "the dog <s> gave them some " * 400_000
    (tmp_path / "long.txt").write_text(text)
    tracemalloc.start()
    rows = corpus.plan_corpus(lm, str(tmp_path / "long.txt"), 30_000, 0).rows(lm).flatten()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(text)
    assert rows.tolist() == list(
        lm.vocabulary.tokenizer(" " + text[:99_999], split_special_tokens=True)["input_ids"][
            : len(rows)
        ]
    )
    assert len(rows) == 30_000 and not corpus.is_start_token(lm, rows).any()
