import numpy as np
import pandas as pd
import pytest
import torch
from gardenpath.studies.continuity import answers, prompts
from gardenpath.studies.continuity.signals import Signal, embed, model_inputs
from gardenpath.studies.continuity.sweeps import unit_error
from gardenpath.studies.continuity.widget import sliders

IDS = (5, 9, 300, 17, 41, 8)
DURATIONS = torch.tensor([[1, 1, 0.3, 0.5, 2, 1], [1, 1, 1, 0.1, 0.1, 1]])


def test_unit_durations_reproduce_the_ordinary_pass(any_lm):
    assert unit_error(any_lm, ["While the ranger hunted the deer"]) < 1e-4


@pytest.mark.parametrize(
    ("timing", "times"),
    [("code", [0, 1, 1.3, 1.8, 3.8, 4.8]), ("rebuttal", [0, 1, 2, 2.3, 2.8, 4.8])],
)
@pytest.mark.parametrize("any_lm", ["gpt2"], indirect=True)
def test_attention_matches_the_formula_worked_by_hand(any_lm, timing, times):
    base, d = any_lm.network.base_model, DURATIONS[0]
    table = base.wpe.weight
    positions = torch.stack(
        [(1 - t % 1) * table[int(t)] + t % 1 * table[int(t) + 1] for t in times]
    )
    block = base.h[0]
    q, k, v = (
        block.attn.c_attn(block.ln_1(base.wte.weight[list(IDS)] + positions))
        .view(6, 3, 4, 4)
        .unbind(1)
    )
    expected = torch.zeros(6, 4, 4)
    for i in range(6):
        for head in range(4):
            weights = d[: i + 1] * (k[: i + 1, head] @ q[i, head] / 4**0.5).exp()
            expected[i, head] = weights / weights.sum() @ v[: i + 1, head]
    seen = []
    with block.attn.c_proj.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        base(**model_inputs(any_lm, Signal.of(embed(any_lm, IDS), d[None], timing)))
    torch.testing.assert_close(seen[0][0], expected.flatten(1), atol=1e-4, rtol=0)


def test_two_halves_in_one_place_count_as_one_token(any_lm):
    whole = Signal.of(embed(any_lm, IDS))
    order = [0, 1, 2, 2, 3, 4, 5]
    halves = Signal(
        whole.embeddings[:, order],
        torch.tensor([[1, 1, 0.5, 0.5, 1, 1, 1]]),
        whole.positions[:, order],
    )
    found, expected = (
        any_lm.network.base_model(
            **model_inputs(any_lm, s), output_hidden_states=True
        ).hidden_states[1][0, -1]
        for s in (halves, whole)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


def test_a_perfect_counter_has_slope_one():
    rows = [
        {"duration": k / 4, "count": k} | {d: float(d == str(k)) for d in answers.DIGITS}
        for k in (1, 2, 3, 4)
    ]
    found = answers.sensitivity(
        pd.DataFrame(rows).assign(task="t", cluster=0, channel="both", n=4)
    ).iloc[0]
    names = ["correct", "auc", "counterfactual", "slope", "ranked_first"]
    assert list(found[names]) == pytest.approx([1, 1, 0.25, 1, 4])


def test_channels_agree_only_at_full_duration(lm):
    items = prompts.counting_items(1, 0).head(1)
    curves = answers.shrink(
        lm, items, np.array([0.2, 1.0]), "code", ("both", "positions", "mask", "control")
    )
    assert list(curves.groupby("duration")["count"].agg(lambda own: own.round(4).nunique())) == [
        4,
        1,
    ]


def test_shapes_of_a_line_a_step_and_a_bump():
    curves = {
        "line": [0, 0.25, 0.5, 0.75, 1],
        "step": [0, 0, 1, 1, 1],
        "bump": [0.2, 0.2, 0.7, 0.4, 0.4],
    }
    table = (
        pd.DataFrame(curves).assign(mix=curves["line"]).melt("mix", var_name="name", value_name="p")
    )
    found = answers.shapes(table, ["name"])
    assert list(found["steepness"]) == pytest.approx([1, 4, 4])
    assert list(found["overshoot"]) == pytest.approx([0, 0, 0.3])


def test_the_sliders_answer_and_explain_mistakes(lm):
    text, other, duration, mix, result = sliders(lm).children
    text.value, other.value = "So [him] was", "them"
    shown = {result.value}
    for slider in (duration, mix):
        slider.value = 0.5
        shown.add(result.value)
    assert len(shown) == 3
    other.value = "<b>several other words"
    assert "number of tokens" in result.value and "<b>" not in result.value
