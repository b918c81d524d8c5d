from contextlib import nullcontext

import pandas as pd
import tiny
import torch
from gardenpath.circuits.clamps import NO_CLAMPS, Clamper, clamp_prompts
from gardenpath.models.products import linear
from gardenpath.models.prompts import Batch, encode
from gardenpath.models.sampling import TEMPERATURE, draw
from gardenpath.models.scoring import margin
from gardenpath.models.shortcuts import once_per_row, shortcuts


def test_shortcuts_change_no_score_and_no_gradient(any_lm, items):
    prompts = encode(any_lm.vocabulary, items)
    batch = Batch(prompts + prompts[:3], any_lm.device)  # so that many prefixes repeat
    sizes = torch.tensor([1.0, 0.5]).repeat_interleave(len(batch.ids))[:, None, None]
    results = []
    for context in (nullcontext(), shortcuts(any_lm, batch, 2, alike=True)):
        change = torch.zeros(2 * len(batch.ids), batch.ids.shape[1], 16, requires_grad=True)
        with context:
            edits = {"embed": lambda x, change=change: sizes * x + change}
            m = margin(any_lm, batch, any_lm.run(batch.ids.repeat(2, 1), edits))
        results.append((m, *torch.autograd.grad(m.sum(), change)))
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def test_only_distinct_rows_are_multiplied_even_if_they_differ_late(monkeypatch):
    generator = torch.Generator().manual_seed(0)
    weight, bias, rows = (torch.randn(s, generator=generator) for s in ((256, 256), 256, (5, 256)))
    repeated, counts = rows.repeat(4, 1, 1), []
    nearly = repeated.clone()
    nearly[3, 2, -1] += 1
    monkeypatch.setattr(
        "gardenpath.models.shortcuts.linear",
        lambda x, *others: counts.append(x.shape[:-1].numel()) or linear(x, *others),
    )
    for x in (repeated, nearly):
        found = once_per_row(x, weight, bias)
        torch.testing.assert_close(found, x @ weight.T + bias, atol=1e-4, rtol=1e-4)
    assert counts == [5, 20]


def test_clamps_are_the_same_without_repeats(any_lm, items, monkeypatch):
    plan = pd.DataFrame({"site": ["mlp_0", "resid_1"], "role": ["noun", "verb"], "value": 3.0})
    plans = [NO_CLAMPS, *(plan.assign(feature=n) for n in (1, 2, 2))]
    prompts, saes = encode(any_lm.vocabulary, items), tiny.random_dictionaries(any_lm)
    plain = clamp_prompts(any_lm, prompts, Clamper(saes, plans))
    monkeypatch.setattr("gardenpath.models.shortcuts._FEWEST_WEIGHTS", 0)
    quick = clamp_prompts(any_lm, prompts, Clamper(saes, plans))
    pd.testing.assert_frame_equal(quick, plain, atol=1e-4)


def test_draws_follow_the_tempered_probabilities():
    logits = torch.tensor([0.0, 2.0, -30.0, 1.0])
    drawn = draw(logits.expand(20_000, -1), torch.Generator().manual_seed(0))
    shares = drawn.flatten().bincount(minlength=4) / len(drawn)
    torch.testing.assert_close(shares, (logits / TEMPERATURE).softmax(0), atol=0.01, rtol=0)
