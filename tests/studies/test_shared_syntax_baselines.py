"""The cached measurements against plain ones, SS5's baselines and the stability of the heads."""

import numpy as np
import pandas as pd
import pytest
from gardenpath.circuits.patching import Group
from gardenpath.claims.parts import combine
from gardenpath.models import shortcuts
from gardenpath.studies.shared_syntax import claims, heads, patching
from gardenpath.studies.shared_syntax.pairs import SIZES, minimal_pairs, own_judgements, sizes_for
from invented import CANNOT, NO, YES, table

PAIRS = minimal_pairs(4, 2, 0)
KNOW, WONDER = (PAIRS[PAIRS["construction"] == name] for name in ("know", "wonder"))


@pytest.fixture(autouse=True)
def _shortcut_in_tiny_layers(monkeypatch):
    monkeypatch.setattr(shortcuts, "_FEWEST_WEIGHTS", 0)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=0)


def test_only_a_larger_models_standard_head_maps_get_fewer_pairs():
    assert sizes_for("standard", 144) == SIZES["standard"]
    assert sizes_for("standard", 384) == SIZES["standard"]._replace(heads=25)
    assert sizes_for("large", 384) == SIZES["large"]


@pytest.mark.parametrize("any_lm", ["gpt_neox", "gpt2", "opt"], indirect=True)
def test_leaving_out_repeated_rows_changes_no_odds(any_lm):
    plans = [(["head_0_1", "head_2_0"], "last"), (["head_0_2"], "last"), (["mlp_1"], "cue")]
    plain = patching._patches.__wrapped__(any_lm, KNOW, plans)
    assert_same(patching._patches(any_lm, KNOW, plans), plain)


def test_cached_directions_and_judgements_equal_plain_ones(lm, monkeypatch):
    sites = ["resid_0", "resid_1"]
    directions = patching.fit_directions(lm, KNOW, WONDER, sites, 3, 0)
    found = patching.direction_swaps(lm, pd.concat([KNOW, WONDER]), KNOW, sites, 3, 0)
    assert_same(found, patching.evaluate(lm, KNOW, sites, directions))
    sentences, plans = own_judgements(PAIRS, 1).iloc[3:8], {"b": ([(1, 0)], 2), "a": ([(2, 1)], 0)}
    together = patching.judgements(lm, sentences, plans)
    monkeypatch.setattr(patching, "_JUDGED_TOGETHER", 2)
    assert_same(patching.judgements(lm, sentences, plans), together)


def test_only_new_pairs_or_heads_are_measured_again(lm, empty_cache, monkeypatch):
    made = []
    monkeypatch.setattr(patching, "Group", lambda *given: made.append(1) or Group(*given))
    counts = []
    for pairs, head in ((KNOW, 0), (KNOW, 0), (KNOW, 1), (WONDER, 1)):
        patching.head_sets(lm, pairs, {"one": [(1, head)]})
        counts.append(len(made))
    assert counts == [1, 1, 2, 3]


def test_a_clear_choice_is_stable_and_a_tie_is_not():
    odds = np.tile([9.0, 8, 7, 0, 0, 0], (20, 1))
    clear = heads.stability({"a": odds, "b": odds}, ["a", "b"], 3)
    assert clear[["layer", "head"]].to_numpy().tolist() == [[0, 0], [0, 1], [0, 2]]
    assert set(clear["share"]) == set(clear["same_three"]) == {1}
    odds[:, 4] = 7 + np.linspace(-1, 0.99, 20)
    tied = heads.stability({"a": odds}, ["a"], 3).set_index(["layer", "head"])
    assert tied.loc[(1, 1), "share"] == pytest.approx(0.5, abs=0.05)
    assert tied.loc[(0, 2), "share"] == tied["same_three"].iloc[0] and tied["chosen"].sum() == 3


def test_the_baselines_are_other_heads_of_the_same_layers_and_the_controls_own():
    triple, maps = [(0, 1), (2, 0), (2, 3)], {"control": np.arange(24.0)[None]}
    sets = heads.rival_sets(maps, triple, 8, 20, 0)
    assert sets.pop("other") == triple and sets.pop("unrelated") == [(2, 7), (2, 6), (2, 5)]
    assert len(sets) == 20
    for drawn in sets.values():
        assert [layer for layer, _ in drawn] == [0, 2, 2] and not set(drawn) & set(triple)


@pytest.mark.parametrize(
    ("random", "unrelated", "knows_control", "expected"),
    [(0.1, 0.1, True, YES), (0.5, 0.1, True, NO), (0.1, 0.5, True, NO), (0.1, 0.1, False, CANNOT)],
)
def test_ss5_must_beat_both_baselines_in_both_directions(
    random, unrelated, knows_control, expected
):
    rows = table(["family"], "other", {"filler-gap": 0.9, "NPI": 0.4})
    rows = rows.assign(whole=1.0, unrelated=unrelated, **{"random 0": 0.0, "random 1": random})
    assert combine(p.verdict for p in claims.baseline_claims(rows, knows_control)) == expected
