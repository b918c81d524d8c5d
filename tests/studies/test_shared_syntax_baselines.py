"""The cached measurements against plain ones, SS5's baselines and the stability of the heads."""

import numpy as np
import pandas as pd
import pytest
import torch
from gardenpath.claims.parts import combine
from gardenpath.studies.shared_syntax import claims, heads, patching
from gardenpath.studies.shared_syntax.pairs import SIZES, minimal_pairs, own_judgements, sizes_for
from gardenpath.studies.shared_syntax.patching import Patcher
from invented import CANNOT, NO, YES, table

PAIRS = minimal_pairs(4, 2, 0)
KNOW, WONDER = (PAIRS[PAIRS["construction"] == name] for name in ("know", "wonder"))


@pytest.fixture(autouse=True)
def _shortcut_in_tiny_layers(monkeypatch):
    monkeypatch.setattr(patching, "_FEWEST_WEIGHTS", 0)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=0)


def test_only_a_larger_models_standard_head_maps_get_fewer_pairs():
    assert sizes_for("standard", 144) == SIZES["standard"]
    assert sizes_for("standard", 384) == SIZES["standard"]._replace(heads=25)
    assert sizes_for("large", 384) == SIZES["large"]


def test_repeated_rows_are_multiplied_once_and_near_repeats_are_not(monkeypatch):
    generator, sizes = torch.Generator().manual_seed(0), []
    rows, weight, bias = (torch.randn(s, generator=generator) for s in ((3, 20), (5, 20), (5,)))

    def counting(x, *rest):
        sizes.append(x.shape[:-1].numel())
        return torch.nn.functional.linear(x, *rest)

    monkeypatch.setattr(patching, "linear", counting)
    x = rows[torch.tensor([[0, 1, 2, 0], [2, 1, 1, 0]])]
    near = x.clone()
    near[1, 1, -1] += 1
    for each in (x, near):
        torch.testing.assert_close(
            patching.once_per_row(each, weight, bias), each @ weight.T + bias
        )
    assert sizes == [3, 8]


@pytest.mark.parametrize("any_lm", ["gpt_neox", "gpt2", "opt"], indirect=True)
def test_cached_maps_equal_plain_ones(any_lm):
    patcher, sets = Patcher(any_lm, KNOW, ["heads"]), {"a": [(0, 1), (2, 0)], "b": [(1, 3)]}
    both = pd.concat([WONDER, KNOW])
    assert patching.head_maps(any_lm, both)["know"] == pytest.approx(patcher.head_map(), abs=1e-4)
    plain = np.column_stack([patcher.head_sets(list(sets.values())), patcher.whole_stream()])
    found = patching.head_sets(any_lm, both, sets).loc[KNOW.index]
    assert found[["a", "b", "whole"]].to_numpy() == pytest.approx(plain, abs=1e-4)
    regions = Patcher(any_lm, KNOW, ["attn", "mlp"]).region_map()
    assert_same(patching.region_maps(any_lm, KNOW)[list(regions)], regions)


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
    monkeypatch.setattr(patching, "Patcher", lambda *given: made.append(1) or Patcher(*given))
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
