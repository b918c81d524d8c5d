"""Packed and cached passes against one pass a signal."""

import pytest
import torch
from gardenpath.models.loading import with_random_weights
from gardenpath.studies.continuity import answers, prompts, signals, sweeps
from gardenpath.studies.continuity.answers import answer_tokens
from gardenpath.studies.continuity.signals import Signal, divergence, embed, predict

IDS = (5, 9, 300, 17, 41, 8)
DURATIONS = torch.tensor([[1, 1, 0.3, 0.5, 2, 1], [1, 1, 1, 0.1, 0.1, 1], [1, 1, 1, 1, 1, 1]])


def varied(lm):
    """Rows that share starts, repeat, end inside each other and differ in one channel alone."""
    timed = Signal.of(embed(lm, IDS), DURATIONS)
    mixed = Signal.of(signals.path_between(lm, IDS, (5, 9, 7, 17, 41, 8), torch.linspace(0, 1, 3)))
    others = [Signal.of(embed(lm, ids)) for ids in (IDS[:3], IDS[::-1], IDS * 3)]
    return [timed, timed.only("mask"), timed.only("positions"), mixed, *others]


@pytest.mark.parametrize("size", [12, 256])
def test_packs_equal_separate_passes(any_lm, size, monkeypatch):
    monkeypatch.setattr(signals, "_pack_size", lambda _: size)
    found = signals.predictions(any_lm, varied(any_lm), "Testing")
    for signal, log_probs in zip(varied(any_lm), found, strict=True):
        torch.testing.assert_close(log_probs, predict(any_lm, signal), atol=1e-4, rtol=0)


def test_a_stopped_run_resumes_and_another_model_starts_afresh(lm, empty_cache, monkeypatch):
    monkeypatch.setattr(signals, "_pack_size", lambda _: 12)
    monkeypatch.setattr(signals, "_TOKENS_A_PIECE", 12)
    run, packs = signals._run, []

    def stopping_once(model, pack, vectors):
        packs.append(tuple(pack))
        if len(packs) == 3:
            raise KeyboardInterrupt
        return run(model, pack, vectors)

    monkeypatch.setattr(signals, "_run", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        signals.all_last_states(lm, varied(lm), "Testing")
    signals.all_last_states(lm, varied(lm), "Testing")
    assert len(packs) == len(set(packs)) + 1 > 4
    untrained = with_random_weights(lm, 1)
    with torch.no_grad():  # so that the two differ in nothing that they are given
        untrained.network.get_input_embeddings().weight.copy_(embed(lm, tuple(range(700)))[0])
    first, second = (signals.all_last_states(m, varied(m), "Testing")[0] for m in (lm, untrained))
    assert not torch.allclose(first, second, atol=0.01)


def test_mixtures_and_quarters_equal_separate_passes(lm):
    item = prompts.logic_items().head(1).assign(first="So him was", second="So them was")
    found = answers.interpolate(lm, item, ["Yes", "No"], 3)
    ending, tokens = answer_tokens(lm, ["Yes", "No"])
    ends = (lm.vocabulary.encode(item[side][0] + ending).ids for side in ("first", "second"))
    path = signals.path_between(lm, *ends, torch.linspace(0, 1, 3))
    yes, no = answers.answer_probabilities(predict(lm, Signal.of(path)), tokens).T
    assert list(found["p"]) == pytest.approx(yes / (yes + no), abs=1e-5)

    start = lm.vocabulary.encode("Yesterday I saw the").ids
    dog, tail = (lm.vocabulary.continuation("So", word) for word in (" dog", " and"))
    ids, durations = start + dog + tail, [1] * len(start) + [0.25] * 4 + [1] * len(tail)
    split = Signal.of(embed(lm, start + dog * 4 + tail), torch.tensor([durations]))
    expected = divergence(predict(lm, Signal.of(embed(lm, ids))), predict(lm, split))
    assert sweeps.quarters(lm, ["cat", "dog"], "code")["kl"][1] == pytest.approx(
        expected[0], abs=1e-5
    )


def test_generating_from_a_cache_equals_rereading(any_lm):
    ids, durations = torch.tensor([IDS, IDS]), DURATIONS[:2]
    found = sweeps.continued(any_lm, ids, durations, 4, "rebuttal")
    for _ in range(4):
        log_probs = predict(any_lm, Signal.of(embed(any_lm, ids), durations, "rebuttal"))
        ids = torch.cat([ids, log_probs.argmax(1, keepdim=True)], dim=1)
        durations = torch.cat([durations, torch.ones(2, 1)], dim=1)
    assert torch.equal(found, ids)


@pytest.mark.parametrize("any_lm", ["gpt2"], indirect=True)
def test_a_held_shift_leaves_the_first_token_at_zero(any_lm):
    moved, _ = sweeps.shift_and_scale(any_lm, ["So him was"], hold_first=True)
    ids = torch.tensor([any_lm.vocabulary.encode("So him was").ids])
    usual = torch.arange(ids.shape[1])[None]

    def at(positions):
        logits = any_lm.network(ids, position_ids=positions, attention_mask=torch.ones_like(ids))
        return logits.logits[:, -1].log_softmax(-1)

    kl = moved[moved["amount"] == 10].set_index("change")["kl"]
    for change, positions in ((sweeps.SHIFT, usual + 10), (sweeps.HELD, usual + 10 * (usual > 0))):
        assert kl[change] == pytest.approx(divergence(at(usual), at(positions))[0], abs=1e-4)
