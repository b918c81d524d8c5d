"""Beam search over a probe's actions, and attachment scores for the trees that it finds."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import pandas as pd
import torch
from torch import Tensor

from gardenpath.data.treebank import Sentence
from gardenpath.probes.probe import S1_HEADS_S2, SHIFT, Probe

BEAM = 10


def beam_search(probe: Probe, states: Tensor, beam: int = BEAM) -> Tensor:
    """Heads [sentences, words] from states [sentences, words, width] of equal length."""
    count, words, _ = states.shape
    # The first layer is linear in each word, so apply it once a word, not once a state.
    first = probe.transform[0]
    padded = torch.cat([probe.root.expand(count, 1, -1), probe.standardise(states)], dim=1)
    as_s1, as_s2 = (padded @ half.T for half in first.get_parameter("weight").chunk(2, dim=1))
    as_s1 += first.get_parameter("bias")

    with torch.device(states.device):
        sentence = torch.arange(count)[:, None]
        stack = torch.zeros(count, 1, words + 2, dtype=torch.long)  # [sentences, beam, slots]
        stack[..., 1] = 1
        heads, score = torch.zeros_like(stack), torch.zeros(count, 1)
        top, read = torch.ones(2, count, 1, dtype=torch.long)  # s1's slot, and words shifted
    for _ in range(2 * words - 1):
        s1, s2 = (stack.gather(2, (top - n).clamp(min=0)[..., None])[..., 0] for n in (0, 1))
        hidden = probe.transform[1:-1](as_s1[sentence, s1] + as_s2[sentence, s2])
        on_track = torch.nn.functional.logsigmoid(hidden @ probe.on_track)
        log_probs = probe.transform[-1](hidden).log_softmax(-1) + on_track[..., None]
        legal = torch.stack([read < words, top > 1, (top > 1) | (read == words)], dim=-1)
        totals = (score[..., None] + log_probs).masked_fill(~legal, -torch.inf).flatten(1)
        score, best = totals.topk(min(beam, totals.shape[1]))
        # Where too few moves are legal, spare places repeat the best one and stay at -inf.
        best = torch.where(score.isfinite(), best, best[:, :1])
        parent, action = best // 3, best % 3
        stack, heads, top, read, s1, s2 = (
            t[sentence, parent] for t in (stack, heads, top, read, s1, s2)
        )
        shifts, s1_heads = action == SHIFT, action == S1_HEADS_S2
        head, dependant = torch.where(s1_heads, s1, s2), torch.where(s1_heads, s2, s1)
        heads.scatter_(2, dependant.masked_fill(shifts, 0)[..., None], head[..., None])
        read, top = read + shifts, top + torch.where(shifts, 1, -1)
        stack.scatter_(2, top[..., None], torch.where(shifts, read, head)[..., None])
    return heads[:, 0, 1 : words + 1]


def parse(probe: Probe, states: Tensor, sentences: Sequence[Sentence]) -> list[list[int]]:
    """Each sentence's heads, from the states [words, width] of all of them."""
    lengths = [len(sentence.heads) for sentence in sentences]
    starts, by_length = [0, *accumulate(lengths)], defaultdict(list)
    for index, length in enumerate(lengths):
        by_length[length].append(index)
    parsed: dict[int, list[int]] = {}
    for length, group in by_length.items():
        batch = torch.stack([states[starts[index] :][:length] for index in group])
        parsed |= zip(group, beam_search(probe, batch.to(probe.root.device)).tolist(), strict=True)
    return [parsed[index] for index in range(len(sentences))]


def attachment(sentences: Sequence[Sentence], predicted: Sequence[Sequence[int]]) -> pd.DataFrame:
    """Per sentence, the `words` that are not punctuation, and how many of their gold arcs were
    found `directed` and `undirected`."""
    rows = []
    for number, (sentence, heads) in enumerate(zip(sentences, predicted, strict=True)):
        arcs = set(enumerate(heads, 1))
        gold = [a for a in enumerate(sentence.heads, 1) if sentence.tags[a[0] - 1] != "PUNCT"]
        either_way = sum(arc in arcs or arc[::-1] in arcs for arc in gold)
        rows.append((number, len(gold), sum(arc in arcs for arc in gold), either_way))
    return pd.DataFrame(rows, columns=["cluster", "words", "directed", "undirected"])


def next_word_baseline(sentences: Sequence[Sentence]) -> pd.DataFrame:
    """Attach every word to the one after it."""
    return attachment(sentences, [[*range(2, len(each.heads) + 1), 0] for each in sentences])
