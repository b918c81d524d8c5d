import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from gardenpath.circuits.label_files import load_labels
from gardenpath.cli.cache import export
from gardenpath.messages import InputError
from gardenpath.runs.cache import METHOD_VERSIONS, list_entries, remove_entries
from gardenpath.saes import corpus
from gardenpath.saes.cached_sets import old_set_folder
from gardenpath.saes.loading import load_dictionaries, load_dictionary_sets
from gardenpath.saes.quality import reconstruction
from gardenpath.saes.training import RowAdam

SMALL = {"sites": "mlp_1,resid_2", "scale": "smoke"}
pytestmark = pytest.mark.usefixtures("empty_cache")


def test_a_repeat_is_the_same_alone_or_with_others_and_unlike_any_other(lm):
    together = [saes.key for saes in load_dictionary_sets(lm, **SMALL, repeats=3)]
    remove_entries(["dictionary"])
    assert (
        load_dictionaries(lm, "local", "resid_2", scale="smoke", repeat=2).key.items()
        <= together[2].items()
    )
    assert load_dictionaries(lm, **SMALL, seed=np.int64(0), repeat=np.int64(1)).key == together[1]
    keys = [*together, load_dictionaries(lm, **SMALL, seed=1).key]
    assert len({key["resid_2"] for key in keys}) == 4


def test_several_sets_share_one_pass_over_the_model(lm, monkeypatch):
    passes, record = [], lm.record
    monkeypatch.setattr(lm, "record", lambda *a, **k: passes.append(1) or record(*a, **k))
    load_dictionary_sets(lm, **SMALL, repeats=1)
    for_one = len(passes)
    remove_entries(["dictionary"])
    load_dictionary_sets(lm, **SMALL, repeats=3)
    assert len(passes) == 2 * for_one > 0


def test_sets_that_train_side_by_side_are_the_same(lm):
    in_turn = [saes.key for saes in load_dictionary_sets(lm, **SMALL, repeats=2)]
    remove_entries(["dictionary"])
    torch.set_num_threads(2)
    try:
        assert [saes.key for saes in load_dictionary_sets(lm, **SMALL, repeats=2)] == in_turn
    finally:
        torch.set_num_threads(1)


def test_a_set_counts_as_old_only_once_the_method_has_changed(lm, monkeypatch):
    identities = load_dictionaries(lm, **SMALL).key
    assert old_set_folder(identities.values()) is None
    monkeypatch.setitem(METHOD_VERSIONS, "dictionary", 99)
    assert load_dictionaries(lm, str(old_set_folder(identities.values()))).key == identities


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
    assert peak < 1.5 * len(text)  # its bytes are held, but not all its tokens
    assert rows.tolist() == list(
        lm.vocabulary.tokenizer(" " + text[:99_999], split_special_tokens=True)["input_ids"][
            : len(rows)
        ]
    )
    assert len(rows) == 30_000 and not corpus.is_start_token(lm, rows).any()


def test_one_pass_takes_half_the_steps_and_is_another_set(lm, monkeypatch):
    steps, update = [], RowAdam.update
    monkeypatch.setattr(RowAdam, "update", lambda *given: steps.append(1) or update(*given))
    settings = {"sites": "resid_2", "scale": "smoke", "tokens": 4_000}
    (once,) = load_dictionary_sets(lm, **settings, passes=1)
    for_one = len(steps)
    (twice,) = load_dictionary_sets(lm, **settings)
    assert len(steps) - for_one in (2 * for_one, 2 * for_one + 1)
    assert once.key != twice.key
