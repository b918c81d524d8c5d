"""One typed sentence, with and without clamps, and with features copied from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import torch
from torch import Tensor
from transformers import DynamicCache

from gardenpath.circuits.attribution import NODE
from gardenpath.circuits.checks import require_columns, require_roles
from gardenpath.circuits.clamps import Clamper
from gardenpath.circuits.interchange import Copier
from gardenpath.data.stimuli import spaced
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Batch, encode
from gardenpath.models.sampling import draw, sample
from gardenpath.models.scoring import measures, read_out
from gardenpath.models.tokens import Vocabulary
from gardenpath.models.tracing import Edit
from gardenpath.saes.store import Dictionaries

MAX_TOKENS = 64
COPY = [*NODE, "source_role"]  # the columns of a table of copies
_SAMPLED_TOKENS, _NEXT_WORDS = 6, 5
_NEW_WORDS = (" the", " a")  # continuations that leave a sentence's tokens as they are


def typed_item(vocabulary: Vocabulary, text: str, continuations: Sequence[str]) -> pd.DataFrame:
    """A sentence as a table of one item. It has no known structure, so each word is its own role."""
    words, endings = text.split(), [ending.strip() for ending in continuations]
    if not words:
        raise InputError("Type the beginning of a sentence.")
    if not all(endings) or len(set(endings)) < 2:
        raise InputError("Give two different continuations.")
    text = " ".join(words)
    if len(text) > 20 * MAX_TOKENS or len(vocabulary.encode(text).ids) > MAX_TOKENS:
        raise InputError(f"That is over {MAX_TOKENS} tokens. Shorten it.")
    item = {
        "condition": "typed",
        "item": "1",
        "cluster": 0,
        "text": text,
        "roles": tuple(f"word {number}" for number in range(1, len(words) + 1)),
        "continuations": tuple(spaced(ending, text) for ending in endings),
    }
    return pd.DataFrame([item])


@dataclass(frozen=True)
class Prediction:
    probabilities: list[float]  # of the two continuations
    next_words: list[tuple[str, float]]
    sampled: str
    log_odds: float  # of the first continuation against the second


def predict(
    lm: LanguageModel,
    saes: Dictionaries,
    item: pd.DataFrame,
    plan: pd.DataFrame,
    seed: int = 0,
    copies: pd.DataFrame | None = None,
    source: pd.DataFrame | None = None,
) -> Prediction:
    """The same seed draws the same random numbers, so samples differ only through the edits.

    Each row of `copies` gives a feature, at `role`, the value that it has at `source_role` in the
    unedited item `source`. At each site the copies come first, and then the plan's clamps.
    """
    (prompt,) = encode(lm.vocabulary, item)
    batch, clamper = Batch([prompt], lm.device), Clamper(saes, [plan])
    require_roles(clamper.roles, prompt.roles)
    stages = [] if copies is None else _copying(lm, saes, batch, copies, source)
    stages.append(clamper.edits(batch))
    edits = {site: partial(_in_turn, stages, site) for stage in stages for site in stage}
    cache = DynamicCache(config=lm.network.config)
    scores, following = read_out(lm, batch, lm.run(batch.ids, edits, cache=cache))
    cache.batch_select_indices(batch.ends[0])
    if extra := batch.ids.shape[1] - len(prompt.ids):
        cache.crop(-extra)
    generator = torch.Generator().manual_seed(int(seed))
    sampled = sample(lm, draw(following[0], generator), _SAMPLED_TOKENS, generator, cache)
    top = following[0, 0].exp().topk(_NEXT_WORDS)
    next_words = zip(lm.vocabulary.pieces(top.indices.tolist()), top.values.tolist(), strict=True)
    text = lm.vocabulary.tokenizer.decode(sampled[0])
    log_probs = scores[0, 0].cpu().double()  # an unlikely phrase is below float32's range
    log_odds = measures(log_probs[None])["m"].item()
    if prompt.ids != lm.vocabulary.encode(item["text"].item()).ids and (
        item["continuations"].item() != _NEW_WORDS
    ):  # a continuation joined the last token, but what comes next must follow all of the sentence
        whole = predict(
            lm, saes, item.assign(continuations=[_NEW_WORDS]), plan, seed, copies, source
        )
        return replace(whole, probabilities=log_probs.exp().tolist(), log_odds=log_odds)
    return Prediction(log_probs.exp().tolist(), list(next_words), text, log_odds)


def _copying(
    lm: LanguageModel,
    saes: Dictionaries,
    batch: Batch,
    copies: pd.DataFrame,
    source: pd.DataFrame | None,
) -> list[dict[str, Edit]]:
    """The edits for each pair of roles."""
    require_columns(copies, COPY, "A table of copies")
    if source is None:
        raise InputError("Copies need a `source`: the item to copy from.")
    (prompt,) = encode(lm.vocabulary, source)
    require_roles(copies["role"], batch.prompts[0].roles)
    require_roles(copies["source_role"], prompt.roles)
    stages = []
    for (role, source_role), rows in copies.groupby(["role", "source_role"], sort=False):
        # A copier pairs tokens that have the same role.
        roles = tuple(str(role) if own == source_role else "" for own in prompt.roles)
        stages.append(Copier(lm, saes, [rows]).edits(batch, [replace(prompt, roles=roles)]))
    return stages


def _in_turn(stages: Sequence[Mapping[str, Edit]], site: str, x: Tensor) -> Tensor:
    for stage in stages:
        edited = stage[site](x) if site in stage else None
        x = x if edited is None else edited
    return x
