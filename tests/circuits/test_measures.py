"""Activity, overlap and exact effects, against plain twins or values worked out by hand."""

import numpy as np
import pandas as pd
import plain
import pytest
import tiny
from gardenpath.chapters.reuse.method import chance_overlap, overlap, past_first_token
from gardenpath.circuits.activity import activity
from gardenpath.circuits.attribution import ERROR, NODE, attribute, find_circuit
from gardenpath.circuits.faithfulness import exact_effects, faithfulness
from gardenpath.data.folds import Fold
from gardenpath.models.prompts import encode


@pytest.fixture(scope="module")
def saes(lm):
    return tiny.random_dictionaries(lm)


def peaks(lm, saes, prompt, site, role):
    """Each feature's largest activation over the role's tokens."""
    features = saes[site].encode(plain.activation(lm, prompt, site))
    return features[[own == role for own in prompt.roles]].amax(0).tolist()


def test_activity_is_the_largest_over_a_roles_tokens(lm, saes, items):
    items = items.iloc[[0, 4]]
    table = activity(lm, saes, items).query("site in ['attn_0', 'mlp_1']")
    expected = {
        (item, site, role, feature): value
        for item, prompt in zip(items["item"], encode(lm.vocabulary, items), strict=True)
        for site in ("attn_0", "mlp_1")
        for role in set(prompt.roles)
        for feature, value in enumerate(peaks(lm, saes, prompt, site, role))
        if value > 0
    }
    found = table.set_index(["item", *NODE])["activation"].to_dict()
    assert found == pytest.approx(expected, abs=1e-4)


def test_exact_effects_zero_one_feature_at_a_time(lm, saes, items):
    items = items[:2]
    circuit = find_circuit(attribute(lm, saes, items, 1), items, 0)
    table = exact_effects(lm, saes, items, circuit, top=3)
    assert table[NODE].equals(circuit[circuit["feature"] != ERROR][NODE][:3].reset_index(drop=True))
    for number, exact in table["exact"].items():
        plan = table.loc[[number]].assign(value=0.0)
        changes = [
            float(plain.margin(lm, p, plain.clamp_edits(saes, p, plan)) - plain.margin(lm, p))
            for p in encode(lm.vocabulary, items)
        ]
        assert exact == pytest.approx(np.mean(changes), abs=1e-4)


def nodes_of(*rows):
    return pd.DataFrame([("mlp_1", *row) for row in rows], columns=[*NODE, "effect"])


def test_chance_overlap_is_the_mean_over_equally_likely_draws():
    """One of four active features is drawn: the circuit's own node, its feature at another role,
    or either of two strangers. Errors count nowhere."""
    circuit = nodes_of(("noun", 1, -3.0), ("noun", 2, 1.0), ("noun", ERROR, 9.0))
    other = nodes_of(("noun", 7, 1.0), ("verb", ERROR, 1.0))
    active = pd.concat([other, nodes_of(("noun", 1, 1.0), ("verb", 1, 1.0), ("noun", 8, 1.0))])
    expected = {
        "IoU with positions": 1 / 4 * 1 / 2,
        "IoU without positions": 2 / 4 * 1 / 2,
        "share of effect": 2 / 4 * 3 / 4,
    }
    found = chance_overlap(circuit, other, active, 100, np.int64(0))
    assert found == pytest.approx(expected, rel=0.25)


def test_a_numpy_integer_seeds_random_circuits(lm, saes, items):
    item = items[:1]
    effects, fold = attribute(lm, saes, item, 1), Fold("NPZ", "A", item, item)
    first, second = (faithfulness(lm, saes, effects, fold, 0.1, [], s) for s in (1, np.int64(1)))
    assert first.equals(second)


@pytest.mark.parametrize(("has_start_token", "first"), [(True, "bos"), (False, "opener")])
def test_features_that_open_every_text_are_no_overlap(has_start_token, first):
    parse = pd.DataFrame(
        {"site": "embed", "role": [first, "noun"], "feature": [1, 2], "effect": 1.0}
    )
    answer = parse.assign(role=["template", "answer"], feature=[1, 3])
    assert overlap(answer, parse)["IoU without positions"] > 0
    kept = [past_first_token(nodes, has_start_token) for nodes in (answer, parse)]
    assert list(map(len, kept)) == [1, 1] and overlap(*kept)["IoU without positions"] == 0
