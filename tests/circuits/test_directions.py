import pandas as pd
import plain
import pytest
import tiny
import torch
from gardenpath.chapters.robustness.method import counterparts
from gardenpath.circuits.clamps import clamp
from gardenpath.circuits.directions import mean_directions, neuron_directions, steer
from gardenpath.data.stimuli import continuation_sets, with_continuations
from gardenpath.models.prompts import Batch, encode
from gardenpath.models.scoring import margin, score
from gardenpath.saes.dictionary import Dictionary

PLAN = pd.DataFrame(
    {
        "site": "resid_1",
        "role": "noun",
        "feature": [3, 4],
        "value": [2.0, 0.0],
        "label": ["up", "down"],
    }
)


def test_steering_moves_each_token_as_far_as_the_clamps(lm, items):
    saes, eye = tiny.random_dictionaries(lm), torch.eye(16)
    means = mean_directions(PLAN, {"resid_1 up": 5 * eye[0] + 5 * eye[2], "resid_1 down": eye[1]})
    direction = means["resid_1", "noun"]
    assert direction[:3].tolist() == pytest.approx([0.5, -(0.5**0.5), 0.5])
    assert int(neuron_directions(lm, items, PLAN, means)["resid_1", "noun"].count_nonzero()) == 2
    found = steer(lm, saes, items, PLAN, {"mean": means}).groupby("method")["m"].agg(list)
    expected = []
    for prompt in encode(lm.vocabulary, items):
        clamped = plain.clamp_edits(saes, prompt, PLAN)["resid_1"]
        edit = {
            "resid_1": lambda x, f=clamped: x + (f(x) - x).norm(dim=1, keepdim=True) * direction
        }
        expected.append(float(plain.margin(lm, prompt, edit)))
    assert found["mean"] == pytest.approx(expected, abs=1e-3)
    assert found["features"] == pytest.approx(
        list(clamp(lm, saes, items, {0: PLAN})["m"]), abs=1e-4
    )


@pytest.mark.parametrize("own", [(" him", " them", " ever", " any"), None])
def test_a_reading_sums_over_its_set(lm, items, own):
    items = (
        items.assign(continuations=[own] * len(items))
        if own
        else with_continuations(items, "phrases")
    )
    prompts, found = encode(lm.vocabulary, items), score(lm, items)
    each = torch.tensor(
        [[plain.log_prob(lm, p, tokens) for tokens in p.continuations] for p in prompts]
    )
    gp, non_gp = (half.double().exp().sum(1) for half in each.chunk(2, dim=1))
    assert list(found["m"]) == pytest.approx((gp / non_gp).log().tolist(), abs=1e-3)
    batch = Batch(prompts, lm.device)
    assert margin(lm, batch, lm.run(batch.ids))[0].tolist() == pytest.approx(
        list(found["m"]), abs=1e-3
    )


def test_each_set_lists_its_gp_half_first():
    for _, readings in continuation_sets().groupby(["set", "condition"])["reading"]:
        half = len(readings) // 2
        assert list(readings) == ["GP"] * half + ["non-GP"] * half


def test_counterparts_survive_renumbering_and_rescaling(lm):
    sae = tiny.random_dictionary(16)
    other = Dictionary(sae.w_enc, sae.b_enc, 3 * sae.w_dec.roll(5, 0), sae.b_dec)
    labels = pd.DataFrame({"site": "resid_1", "feature": [8, 9], "label": "up"})
    found = counterparts(
        PLAN, *(tiny.dictionaries_of(lm, {"resid_1": d}) for d in (sae, other)), labels
    )
    assert list(found["counterpart"]) == [8, 9] and list(found["same_label"]) == [1, 0]
    assert list(found["cosine"]) == pytest.approx([1, 1])
