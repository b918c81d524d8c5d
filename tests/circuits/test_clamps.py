import pandas as pd
import plain
import pytest
import tiny
import torch
from gardenpath.circuits.activity import activity
from gardenpath.circuits.clamps import NO_CLAMPS, Clamper, clamp
from gardenpath.circuits.plans import (
    at_strength,
    choose_clamps,
    derive_contrast,
    permuted_controls,
    random_controls,
    variations,
)
from gardenpath.circuits.steering import predict, typed_item
from gardenpath.data.contrasts import CLAUSE_END, CONTRASTS, OBJECT, SUBJECT, Rule
from gardenpath.models.prompts import Batch, encode
from gardenpath.models.scoring import score

COLUMNS = ["site", "role", "feature", "value"]
PLAN = pd.DataFrame(
    [
        ("embed", "verb", 3, 2.0),
        ("attn_1", "noun", 5, 0.0),
        ("attn_1", "noun", 6, 3.0),
        ("mlp_1", "determiner", 1, 1.0),
        ("resid_2", "noun", 9, 4.0),
    ],
    columns=COLUMNS,
)
CIRCUIT = pd.DataFrame(
    {
        "site": "resid_1",
        "role": "noun",
        "feature": [4, 2, 9, 7, -1],
        "label": [SUBJECT, OBJECT, CLAUSE_END, "unclear", "error"],
        "high": [1.0, 2, 3, 4, 0],
    }
)


def test_batched_plans_equal_hooks_on_one_sentence(any_lm, items):
    saes = tiny.random_dictionaries(any_lm)
    plans = {"all": PLAN, "some": PLAN[1:3]}
    scores = clamp(any_lm, saes, items, plans).set_index(["item", "plan"])["m"]
    for prompt, item in zip(encode(any_lm.vocabulary, items), items["item"], strict=True):
        for name, plan in plans.items():
            expected = plain.margin(any_lm, prompt, plain.clamp_edits(saes, prompt, plan))
            assert scores[item, name] == pytest.approx(float(expected), abs=1e-3)


def test_a_rule_that_raises_lowers_no_feature_and_nor_do_its_controls(lm, items):
    saes, item = tiny.random_dictionaries(lm), items[:1]
    (prompt,) = encode(lm.vocabulary, item)
    active = activity(lm, saes, item).query("site == 'resid_1' and role == 'determiner'")
    high = active["activation"].median()
    rules = [Rule(SUBJECT, "determiner", True)]  # one token, so each feature has one activation
    clamps = choose_clamps(active.assign(label=SUBJECT, high=high), rules)
    above = clamps[clamps["activation"] > high]
    plans = {"none": NO_CLAMPS, "all": clamps, "above": above, "set": above.drop(columns="raised")}
    m = clamp(lm, saes, item, plans | {"zeroed": above.assign(value=0.0)}).set_index("plan")["m"]
    expected = plain.margin(lm, prompt, plain.clamp_edits(saes, prompt, clamps))
    assert m["all"] == pytest.approx(float(expected), abs=1e-3)
    assert (m - m["none"]).abs().gt(1e-4).to_list() == [False, True, False, True, True]
    controls = random_controls(above[:1], active, 2, 0)
    assert controls[0]["raised"].all()
    matched = clamp(lm, saes, item, controls, matched_to=above[:1])["m"]
    assert matched.to_list() == pytest.approx([m["none"]] * 2, abs=1e-4)


def test_an_empty_clamp_changes_nothing(any_lm, items):
    saes, expected = tiny.random_dictionaries(any_lm), score(any_lm, items)["m"].to_numpy()
    for plan in (NO_CLAMPS, at_strength(PLAN, 0)):
        result = clamp(any_lm, saes, items, {"none": plan})
        assert result["m"].to_numpy() == pytest.approx(expected, abs=1e-4)
        assert result["disturbance"].max() < 1e-5


def test_disturbance_is_the_divergence_without_the_two_continuations(lm, items):
    saes, item = tiny.random_dictionaries(lm), items[:1]
    (prompt,) = encode(lm.vocabulary, item)
    batch = Batch([prompt], lm.device)
    rest = [token for token in range(700) if (token,) not in prompt.continuations]
    p, q = (
        lm.logits(lm.run(batch.ids, edits)[:, -1])[0, rest].softmax(0)
        for edits in ({}, Clamper(saes, [PLAN]).edits(batch))
    )
    assert clamp(lm, saes, item, {0: PLAN})["disturbance"][0] == pytest.approx(
        float(p @ (p / q).log()), rel=1e-3
    )


def test_a_matched_control_moves_another_direction_by_the_same_distance(lm, items):
    saes, plan = tiny.random_dictionaries(lm), PLAN[-1:]
    batch = Batch(encode(lm.vocabulary, items[:2]), lm.device)
    x = lm.record(batch.ids, ["resid_2"])["resid_2"].repeat(2, 1, 1)
    edit = Clamper(saes, [plan, plan.assign(feature=20)], matched=True).edits(batch)["resid_2"]
    targeted, control = (edit(x) - x).unflatten(0, (2, -1))[:, batch.at("noun")]
    torch.testing.assert_close(control.norm(dim=1), targeted.norm(dim=1))
    assert torch.cosine_similarity(control, saes["resid_2"].w_dec[20:21]).abs().min() > 0.999


def test_rules_choose_clamps_and_empty_groups_stay_visible():
    clamps = choose_clamps(CIRCUIT, CONTRASTS["NPZ"].rules)
    assert clamps[["role", "feature", "value"]].to_numpy().tolist() == [
        ["noun", 4, 1],
        ["noun", 2, 0],
        ["verb", 9, 3],
        ["noun", 9, 0],
    ]
    rules = CONTRASTS["NPS"].rules
    plans = variations(choose_clamps(CIRCUIT, rules), rules, n_layers=2)
    assert plans["zero CP verb at verb"].empty and plans["without last layer"].empty


def test_controls_are_seeded_distinct_and_drawn_from_the_right_pool():
    clamps = choose_clamps(CIRCUIT, CONTRASTS["NPS"].rules)
    active = pd.DataFrame(
        {"site": "resid_1", "role": ["noun"] * 10 + ["verb"] * 10, "feature": range(20)}
    )
    first, again, other = (
        [tuple(p["feature"]) for p in random_controls(clamps, active, 50, seed).values()]
        for seed in (0, 0, 1)
    )
    assert first == again != other and all(a != b for a, b in first)
    assert {feature for draw in first for feature in draw} == set(range(10)) - {2, 4}
    assert set(pd.concat(permuted_controls(clamps, CIRCUIT, 50, 0))["feature"]) == {2, 4, 7, 9}


def test_a_new_contrasts_rules_follow_its_unambiguous_versions():
    gp, post = (
        CIRCUIT[["site", "role", "feature"]][:3].assign(activation=a)
        for a in ([0.1, 2, 1], [3, 0.5, 1.1])
    )
    rules = derive_contrast("mine", CIRCUIT, gp, post, towards_gp=False).rules
    assert set(rules) == {Rule(SUBJECT, "noun", True), Rule(OBJECT, "noun", False)}


def test_steered_samples_do_not_depend_on_the_continuations(any_lm):
    saes, plan = tiny.random_dictionaries(any_lm), PLAN[:1].assign(role="word 2", value=20.0)
    short, long = (
        typed_item(any_lm.vocabulary, "The dog ran", pair)
        for pair in ((",", "."), ("galloping", "wriggly"))
    )
    steered = predict(any_lm, saes, long, plan)
    assert (
        steered.sampled
        == predict(any_lm, saes, short, plan).sampled
        != predict(any_lm, saes, short, NO_CLAMPS).sampled
    )
    assert steered.probabilities[0] == pytest.approx(
        clamp(any_lm, saes, long, {0: plan})["p_gp"][0], rel=1e-3, abs=0
    )
