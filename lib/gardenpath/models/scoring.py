"""The one path from hidden states to probabilities.

Hidden states may hold several copies of a batch, one per intervention:
[copies * rows, tokens - shared, width].
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.data.verbs import up_to_the_verb
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.prompts import Batch, batches, encode, with_keys
from gardenpath.models.surprisal import boundary_log_prob
from gardenpath.models.tokens import WORD_END


def read_out(
    lm: LanguageModel, batch: Batch, hidden: Tensor, shared: int = 0
) -> tuple[Tensor, Tensor]:
    """Log-probabilities of the continuations [copies, prompts, continuations], and of every
    token directly after the prompt [copies, prompts, vocabulary]."""
    hidden = hidden.unflatten(0, (-1, len(batch.ids)))
    return _read_out(lm, batch, lambda row, place: lm.logits(hidden[:, row, place - shared]))


def _read_out(
    lm: LanguageModel, batch: Batch, logits_at: Callable[[Tensor, Tensor], Tensor]
) -> tuple[Tensor, Tensor]:
    """`logits_at` gives [copies, n, vocabulary] for n rows and places of the batch."""
    row, place, token, slot = batch.targets
    length = batch.ids.shape[1]
    spots, spot_of_target = (row * length + place).unique(return_inverse=True)
    log_probs = logits_at(spots // length, spots % length).log_softmax(-1)
    picked = log_probs[:, spot_of_target, token]
    if lm.vocabulary.corrected:
        ends = boundary_log_prob(lm.vocabulary, log_probs)  # [copies, spots]
        picked = torch.where(token == WORD_END, ends[:, spot_of_target], picked)
    require_finite(picked, "the logits")
    totals = picked.new_zeros(len(picked), int(slot.max()) + 1).index_add(1, slot, picked)
    if len(spots) > len(batch.prompts):
        log_probs = log_probs[:, torch.searchsorted(spots, batch.ends[0] * length + batch.ends[1])]
    totals = totals.unflatten(1, (len(batch.prompts), -1))
    if lm.vocabulary.corrected:
        totals = totals - _known_boundary(lm, batch, log_probs)[..., None]
    return totals, log_probs


def _known_boundary(lm: LanguageModel, batch: Batch, log_probs: Tensor) -> Tensor:
    """log p(the prompt's last word has ended) [copies, prompts] where every continuation takes
    that as given, and 0 where one of them, such as a comma, adds to that word."""
    given = [
        all(tokens[0] in lm.vocabulary.boundaries for tokens in prompt.continuations)
        for prompt in batch.prompts
    ]
    ended = boundary_log_prob(lm.vocabulary, log_probs)
    return ended.where(torch.tensor(given, device=ended.device), 0.0)


def by_reading(log_probs: Tensor) -> Tensor:
    """[..., 2] from [..., continuations]: the first half of them are GP, and the rest non-GP."""
    return log_probs.unflatten(-1, (2, -1)).logsumexp(-1)


def margin(lm: LanguageModel, batch: Batch, hidden: Tensor) -> Tensor:
    """m = log p(GP) - log p(non-GP), as [copies, prompts]."""
    row, place, token, _ = batch.targets
    if len(token) == sum(len(prompt.continuations) for prompt in batch.prompts):
        # Single tokens share a normaliser, so the rest of the vocabulary is not needed.
        states = hidden.unflatten(0, (-1, len(batch.ids)))[:, row, place]
        scores = lm.logits(states, token).unflatten(1, (len(batch.prompts), -1))
    else:
        scores, _ = read_out(lm, batch, hidden)
    gp, non_gp = by_reading(scores).unbind(-1)
    return gp - non_gp


def measures(log_probs: Tensor) -> dict[str, np.ndarray]:
    """The result columns, flattened, from log-probabilities [..., continuations]."""
    gp, non_gp = by_reading(log_probs.cpu().double()).flatten(0, -2).numpy().T
    p_gp, p_non_gp = np.exp(gp), np.exp(non_gp)
    return {"p_gp": p_gp, "p_non_gp": p_non_gp, "delta_p": p_gp - p_non_gp, "m": gp - non_gp}


def _unedited_logits(lm: LanguageModel, batch: Batch, row: Tensor, place: Tensor) -> Tensor:
    return lm.predict(batch.ids, row, place)[None]


def score(lm: LanguageModel, items: pd.DataFrame) -> pd.DataFrame:
    """Each item's `p_gp`, `p_non_gp`, their difference `delta_p` and log ratio `m`."""
    tables = []
    groups = list(batches(encode(lm.vocabulary, items), lm.batch_tokens, lm.device))
    for batch in progress(groups, "Scoring"):
        log_probs, _ = _read_out(lm, batch, partial(_unedited_logits, lm, batch))
        indices = [prompt.index for prompt in batch.prompts]
        tables.append(pd.DataFrame({"prompt": indices, **measures(log_probs)}))
    return with_keys(pd.concat(tables), items)


def verb_bias(lm: LanguageModel, verbs: pd.DataFrame) -> pd.DataFrame:
    """Graded verbs with their `bias`: the log odds, straight after each, that an object follows."""
    items = up_to_the_verb(verbs)
    biases = items.assign(bias=score(lm, items)["m"].to_numpy())
    return verbs.merge(biases.groupby(["condition", "verb"], as_index=False)["bias"].mean())
