"""Surprisal, word by word and region by region.

Tokenizers put a space at the start of the next word, so a word's own tokens never say that it has
ended: "mat" may yet become "matron". Corrected word probabilities, after Pimentel and Meister (2024)
and Oh and Schuler (2024), move the probability of a boundary from the word after it to the word
before it:

    p(word | context) = p(its tokens | context) * p(boundary after it) / p(boundary before it)
"""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import lru_cache
from itertools import pairwise
from os.path import commonprefix

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.data.cautions import listing, warn
from gardenpath.data.formulas import compares_first_words
from gardenpath.data.regions import word_starts, words_of
from gardenpath.data.sentences import Sentences, by_region
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.prompts import by_length, pad
from gardenpath.models.tokens import Tokens, Vocabulary
from gardenpath.models.tracing import Edit

Edits = Callable[[list[int]], Mapping[str, Edit]]  # for a batch, from its sentences' indices


def word_surprisal(
    lm: LanguageModel, sentences: Sequence[str], edits: Edits | None = None
) -> pd.DataFrame:
    """`surprisal` in bits for each `word_number` (from 1) of each `sentence_index`.

    A word sums its tokens, attached punctuation included. A model with no start token cannot
    score a first word, which is then missing rather than zero. The `texts` of loaded sentences are
    also cut where a region ends; a token that lies across such a cut counts for the earlier word.
    `edits` serves `surprisal_under`: it gives the edits for a batch, from its sentences' indices.
    """
    sentences = _checked(sentences)
    encoded = _encoded(lm.vocabulary, sentences)
    lm.vocabulary.warn_of_typed_tokens((f"sentence {n}", s) for n, s in enumerate(sentences))
    rows = []
    for index, log_probs in enumerate(_token_log_probs(lm, encoded, edits)):
        tokens, nats = encoded[index], log_probs[:, 0]
        if lm.vocabulary.corrected:
            nats = nats + _corrections(lm.vocabulary, tokens, *log_probs[:, 1:].T)
        for number, word in enumerate(words_of(sentences[index])):
            bits = -nats[np.equal(tokens.words, number)] / math.log(2)
            rows.append((index, number + 1, word, len(bits), float(bits.sum())))
    columns = ["sentence_index", "word_number", "word", "n_tokens", "surprisal"]
    warn(
        "These words have no token of their own, so their surprisal counts for the word before:",
        [f"sentence {index}: {word!r}" for index, _, word, n_tokens, _ in rows if not n_tokens],
    )
    return pd.DataFrame(rows, columns=columns)


def sentence_surprisal(
    lm: LanguageModel, sentences: Sentences
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The words and the regions of loaded sentences, with their `surprisal` in bits.

    Nothing predicts a first word but a start token. So where the model's tokenizer adds none, a
    region that opens any sentence is scored again after one, and all of a suite is if its
    predictions include a first word. The regions' `after_start_token` says which were.
    """
    lm = reader_of(lm, sentences)
    words = sentences.words(word_surprisal(lm, sentences.texts))
    regions = _regions(lm, words)
    opening = regions["region"].isin({own[0] for own in sentences.regions})
    if opening.any() and lm.vocabulary.document_start and not lm.vocabulary.bos:
        started = with_start_token(lm)
        again = _regions(started, sentences.words(word_surprisal(started, sentences.texts)))
        regions.loc[opening] = again[opening]
    return words, regions


def reader_of(lm: LanguageModel, sentences: Sentences) -> LanguageModel:
    """The model as it must read these sentences for their predictions to be judged."""
    return with_start_token(lm) if compares_first_words(sentences) else lm


def with_start_token(lm: LanguageModel) -> LanguageModel:
    started = copy(lm)  # it shares the network
    started.vocabulary = lm.vocabulary.with_start_token()
    return started


def _regions(lm: LanguageModel, words: pd.DataFrame) -> pd.DataFrame:
    regions = by_region(words)
    n_tokens = words.groupby(["sentence_index", "region"], sort=False)["n_tokens"].sum().to_numpy()
    # A region that lies inside another's token has no surprisal of its own, which is not zero.
    regions["surprisal"] = regions["surprisal"].where(n_tokens > 0)
    return regions.assign(after_start_token=bool(lm.vocabulary.bos))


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


def _encoded(vocabulary: Vocabulary, sentences: list[str]) -> list[Tokens]:
    encoded, problems = [], []
    for sentence in sentences:
        try:
            encoded.append(vocabulary.encode(sentence, word_starts(sentence)).require_known())
        except InputError as error:
            problems.append(f"{sentence[:60]!r}: {error}")
    if problems:
        raise InputError(listing("Some sentences cannot be scored:", problems))
    return encoded


def _token_log_probs(
    lm: LanguageModel, encoded: list[Tokens], edits: Edits | None
) -> list[np.ndarray]:
    """[tokens, 3] for each sentence: log p(the token) and, if words are corrected, log p(a word
    ends after it) and log p(a word with no space follows it)."""
    lengths = [len(tokens.ids) for tokens in encoded]
    # Made before the logits: small arrays left among those would keep their memory from being reused.
    found = [np.full((length, 3), np.nan) for length in lengths]  # nothing predicts a first token
    for group in progress(list(by_length(lengths, lm.batch_tokens // 4)), "Scoring sentences"):
        ids = pad([encoded[index].ids for index in group]).to(lm.device)
        row, place = (torch.arange(size, device=lm.device) for size in ids.shape)
        if edits:
            log_probs = lm.logits(lm.run(ids, edits(group))).log_softmax(-1)
        else:
            log_probs = lm.predict(ids, row[:, None], place).log_softmax(-1)
        picked = log_probs.gather(2, ids[:, 1:, None])[..., 0]  # [rows, tokens - 1]
        require_finite(picked, "the logits")
        for index, own, after in zip(group, picked.cpu().numpy(), log_probs, strict=True):
            length = lengths[index]
            found[index][1:, 0] = own[: length - 1]
            if lm.vocabulary.corrected:
                _, opening = _masks(
                    lm.vocabulary.boundaries, lm.vocabulary.special_ids, len(after.T)
                )
                found[index][:, 1] = boundary_log_prob(lm.vocabulary, after[:length]).cpu().numpy()
                start = len(lm.vocabulary.bos)
                found[index][:start, 2] = after[:start].cpu()[:, opening].logsumexp(-1).numpy()
    if not edits:
        # Rounding depends on the batch, and the same tokens must have the very same values.
        for first, second in pairwise(sorted(range(len(found)), key=lambda n: encoded[n].ids)):
            shared = len(commonprefix([encoded[first].ids, encoded[second].ids]))
            found[second][:shared] = found[first][:shared]
    return found


def boundary_log_prob(vocabulary: Vocabulary, log_probs: Tensor) -> Tensor:
    """log p(a word ends here) [...], from next-token log-probabilities [..., vocabulary]."""
    ending, _ = _masks(vocabulary.boundaries, vocabulary.special_ids, log_probs.shape[-1])
    return log_probs[..., ending.to(log_probs.device)].logsumexp(-1)


def _corrections(
    vocabulary: Vocabulary, tokens: Tokens, ends: np.ndarray, opens: np.ndarray
) -> np.ndarray:
    """What to add to each token's log-probability [tokens]. A word that is cut from the last with
    no space, like a comma, moves none."""
    corrections = np.zeros(len(tokens.ids))
    for place in range(1, len(tokens.ids)):
        word, word_before = tokens.words[place], tokens.words[place - 1]
        if word != word_before and tokens.ids[place] in vocabulary.boundaries:
            corrections[place] -= ends[place - 1]
            corrections[place - 1] += ends[place - 1]
        elif word_before < 0:
            # A first word with no space competes only with others that have none.
            corrections[place] -= opens[place - 1]
    corrections[-1] += ends[-1]
    return corrections


@lru_cache(maxsize=4)
def _masks(boundaries: frozenset[int], special: frozenset[int], size: int) -> tuple[Tensor, Tensor]:
    """Which of the model's tokens [size] end a word, and which can open a text with no space.
    The end of the text does both."""
    ending = torch.tensor([token in boundaries for token in range(size)])
    return ending, ~ending | torch.tensor([token in special for token in range(size)])
