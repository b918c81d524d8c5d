from itertools import product

import pytest
import torch
from gardenpath.data.treebank import Sentence, load_treebank
from gardenpath.messages import InputError
from gardenpath.probes.decoding import attachment, beam_search, parse
from gardenpath.probes.probe import (
    ASTRAY,
    S1_HEADS_S2,
    SHIFT,
    Probe,
    oracle,
    stray_states,
    train_probe,
    training_examples,
)
from gardenpath.probes.store import folder_probes
from hypothesis import given
from hypothesis import strategies as st


@st.composite
def trees(draw):
    order = draw(st.permutations(range(1, draw(st.integers(2, 9)))))
    heads = {word: draw(st.sampled_from(order[:n])) if n else 0 for n, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@given(trees())
def test_the_oracle_rebuilds_exactly_the_projective_trees(heads):
    spans = [sorted(arc) for arc in enumerate(heads, 1)]
    crossing = any(a < c < b < d for (a, b), (c, d) in product(spans, spans))
    steps = oracle(heads)
    assert (steps is None) == crossing
    if steps:
        arcs = [
            (s2, s1) if action == S1_HEADS_S2 else (s1, s2)
            for s1, s2, action in steps
            if action != SHIFT
        ]
        assert sorted(arcs) == list(enumerate(heads, 1))


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_finds_the_best_of_all_action_sequences(seed):
    torch.manual_seed(seed)
    probe, states = Probe(6, 12).requires_grad_(False), 8 * torch.randn(4, 6)

    def completions(stack, read):
        if stack == [0] and read == 4:
            yield 0.0, {}
        elif len(stack) > 1:
            *rest, s2, s1 = stack
            scores = probe(states[[s1 - 1]], states[[s2 - 1]], torch.tensor([s2 == 0])).log_softmax(
                -1
            )[0]
            moves = [
                (read < 4, [*stack, read + 1], read + 1, {}),
                (s2, [*rest, s1], read, {s2: s1}),
                (s2 or read == 4, [*rest, s2], read, {s1: s2}),
            ]
            for score, (legal, after, now_read, arc) in zip(scores.tolist(), moves, strict=True):
                if legal:
                    yield from (
                        (score + total, arc | arcs) for total, arcs in completions(after, now_read)
                    )

    _, best = max(completions([0, 1], 1), key=lambda result: result[0])
    assert beam_search(probe, states[None], beam=200)[0].tolist() == [
        best[word] for word in range(1, 5)
    ]


def test_a_probe_learns_from_states_that_hold_the_syntax_and_not_from_noise():
    sentences = load_treebank(sentences=900).train
    codes = {}
    numbers = [
        codes.setdefault((s.relations[n], s.relations[head - 1]), len(codes))
        for s in sentences
        for n, head in enumerate(s.heads)
    ]
    informative = torch.nn.functional.one_hot(torch.tensor(numbers)).float()
    noise = torch.randn(informative.shape, generator=torch.Generator().manual_seed(0))
    uas = []
    for states in (informative, noise):
        probe = train_probe(states, training_examples(sentences), "paper", 200, 0)
        counts = attachment(sentences[:60], parse(probe, states, sentences[:60])).sum()
        uas.append(counts["directed"] / counts["words"])
    assert uas[0] > 0.85 and uas[1] < 0.45


def test_undirected_scores_compare_with_gold_and_skip_punctuation():
    gold = Sentence("", (), (), ("X", "X", "X", "PUNCT"), (2, 0, 2, 2), ())
    assert attachment([gold], [[0, 1, 2, 1]]).iloc[0].tolist() == [0, 3, 1, 2]


def test_the_authors_files_load_from_a_folder(tmp_path):
    state = {"root": torch.randn(4)}
    for layer, size in (("0", 8), ("2", 8), ("4", 3)):
        state |= {
            f"transform.{layer}.weight": torch.randn(size, 8),
            f"transform.{layer}.bias": torch.randn(size),
        }
    torch.save(state, tmp_path / "layer1.pt")
    (path,) = folder_probes(str(tmp_path), ["embed", "resid_1"]).values()
    x = expected = torch.randn(2, 8)
    for layer in "024":
        expected = (expected if layer == "0" else expected.relu()) @ state[
            f"transform.{layer}.weight"
        ].T + state[f"transform.{layer}.bias"]
    torch.testing.assert_close(Probe.load(path, 4)(x[:, :4], x[:, 4:]), expected)
    with pytest.raises(InputError, match="4 wide, and this model 16"):
        Probe.load(path, 16)


def test_stray_states_are_those_that_only_a_wrong_action_reaches():
    # In "cats chase mice", only making "mice" the head of "chase" puts it directly on the root.
    assert stray_states(oracle([2, 0, 2]), 3) == [(3, 0, ASTRAY)]
