"""Surprisal, word by word."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from gardenpath.data.cautions import warn
from gardenpath.data.regions import word_starts, words_of
from gardenpath.messages import InputError, progress
from gardenpath.models.boundaries import word_corrections
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.prompts import by_length, pad
from gardenpath.models.tracing import Edit


def word_surprisal(
    lm: LanguageModel,
    sentences: Sequence[str],
    edits: Callable[[list[int]], Mapping[str, Edit]] | None = None,
) -> pd.DataFrame:
    """`surprisal` in bits for each `word_number` (from 1) of each `sentence_index`.

    A word sums its tokens, attached punctuation included. A model with no start token cannot
    score a first word, which is then missing rather than zero. The `texts` of loaded sentences are
    also cut where a region ends; a token that lies across such a cut counts for the earlier word.
    `edits` serves `surprisal_under`: it gives the edits for a batch, from its sentences' indices.
    """
    sentences = _checked(sentences)
    lm.vocabulary.warn_of_typed_tokens((f"sentence {n}", s) for n, s in enumerate(sentences))
    encoded = [lm.vocabulary.encode(sentence, word_starts(sentence)) for sentence in sentences]
    bits: dict[int, np.ndarray] = {}
    groups = list(by_length([len(tokens.ids) for tokens in encoded], lm.batch_tokens // 4))
    for group in progress(groups, "Scoring sentences"):
        ids = pad([encoded[index].ids for index in group]).to(lm.device)
        row, place = (torch.arange(size, device=lm.device) for size in ids.shape)
        if edits:
            log_probs = lm.logits(lm.run(ids, edits(group))).log_softmax(-1)
        else:
            log_probs = lm.predict(ids, row[:, None], place).log_softmax(-1)
        picked = log_probs.gather(2, ids[:, 1:, None])[..., 0]  # [rows, tokens - 1]
        require_finite(picked, "the logits")
        for index, own, after in zip(group, picked.cpu().double().numpy(), log_probs, strict=True):
            length = len(encoded[index].ids)
            nats = np.append(np.nan, own)[:length]  # nothing predicts the first token
            if lm.vocabulary.corrected:
                nats += word_corrections(lm.vocabulary, encoded[index], after[:length])
            bits[index] = -nats / math.log(2)
    rows = []
    for index, (sentence, tokens) in enumerate(zip(sentences, encoded, strict=True)):
        for number, word in enumerate(words_of(sentence)):
            own = bits[index][np.equal(tokens.words, number)]
            rows.append((index, number + 1, word, len(own), own.sum()))
    columns = ["sentence_index", "word_number", "word", "n_tokens", "surprisal"]
    warn(
        "These words have no token of their own, so their surprisal counts for the word before:",
        [f"sentence {index}: {word!r}" for index, _, word, n_tokens, _ in rows if not n_tokens],
    )
    return pd.DataFrame(rows, columns=columns)


def _checked(sentences: Sequence[str]) -> list[str]:
    """An empty list passes: stimuli need not have full sentences."""
    if isinstance(sentences, pd.DataFrame | dict) or not pd.api.types.is_list_like(sentences):
        raise InputError(
            f"word_surprisal takes a list of sentences, not a {type(sentences).__name__}. Give "
            "[sentence], one column of a table, or the `texts` of loaded sentences."
        )
    listed = list(sentences)
    for index, sentence in enumerate(listed):
        if not isinstance(sentence, str) or not sentence.strip():
            raise InputError(f"Sentence {index} is {sentence!r}. Each needs at least one word.")
    return listed
