"""A minimal pair's circuit, and the cards of its features."""

import gardenpath as gp
import pytest
import tiny
from gardenpath.circuits.attribution import ERROR
from gardenpath.circuits.faithfulness import AT_THRESHOLD
from running import ROOT


@pytest.fixture(scope="module")
def saes(lm):
    return tiny.random_dictionaries(lm)


@pytest.fixture(scope="module")
def pairs():
    return gp.load_stimuli(ROOT / "data_csv/examples/agreement.csv")[:8]


@pytest.fixture(scope="module")
def effects(lm, saes, pairs):
    return gp.attribute_differences(lm, saes, pairs, 20)


def test_nothing_lies_on_the_opening_words_that_both_sides_share(effects):
    assert set(effects["role"]) == {"changed", "after", "last"}


def test_estimates_follow_real_interchanges(lm, saes, pairs, effects):
    """Random dictionaries rebuild nothing, so the whole change of an embedding is far from any one
    feature's. Later sites change less."""
    circuit = gp.find_circuit(effects, pairs, 0).query("role == 'last'")
    exact = gp.exact_differences(lm, saes, pairs, circuit)
    assert len(exact) == 40 and exact["effect"].corr(exact["exact"]) > 0.9


def test_faithfulness_is_the_share_that_an_interchange_carries(lm, saes, pairs, effects):
    fold = gp.swap_halves(pairs)[0]
    curves = gp.pair_faithfulness(lm, saes, effects, fold, 0.01, sizes=())
    kept = curves[(curves["size"] == AT_THRESHOLD) & (curves["kept"] == "circuit")]
    circuit = gp.find_circuit(effects, fold.discovery, 0.01).query(f"feature != {ERROR}")
    copied = gp.interchange(lm, saes, fold.held_out, {"circuit": circuit})
    assert len(circuit) and set(kept["nodes"]) == {len(circuit)}
    assert list(kept["gain"]) == pytest.approx(list(copied["moved"]), abs=1e-4)


def test_a_card_gives_a_features_own_activity_and_tokens(lm, saes, pairs, effects):
    nodes = gp.find_circuit(effects, pairs, 0).query(f"feature != {ERROR} and site == 'resid_1'")
    (card,) = gp.feature_cards(lm, saes, pairs, nodes[:1], tokens=300).itertuples()
    node = nodes[["site", "feature", "role"]][:1]
    for name, side in (("gp", "prefix"), ("post", "counterfactual")):
        fired = gp.activity(lm, saes, gp.version(pairs, name)).merge(node)["activation"]
        assert f"{side} {fired.sum() / len(pairs):.1f} (fires in {len(fired)})" in card.activity
    assert "⟦" in card.example and card.promotes.count("“") == 6
    assert card.promotes != card.suppresses
