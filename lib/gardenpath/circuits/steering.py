"""One typed sentence, with and without clamps, and with activations copied from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import regex
import torch
from torch import Tensor
from transformers import DynamicCache

from gardenpath.circuits.attribution import NODE
from gardenpath.circuits.checks import require_columns, require_roles
from gardenpath.circuits.clamps import Clamper
from gardenpath.circuits.interchange import Copier
from gardenpath.circuits.patching import State
from gardenpath.data.regions import Divided, spaced, word_starts
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Batch, encode
from gardenpath.models.sampling import draw, sample
from gardenpath.models.scoring import measures, read_out, score
from gardenpath.models.tokens import Vocabulary
from gardenpath.models.tracing import Edit
from gardenpath.saes.store import Dictionaries

MAX_TOKENS = 64
COPY = [*NODE, "source_role"]  # the columns of a table of copies
PATCH = ["site", "role", "source_role"]  # and of patches, which copy a whole site or head
_WORD_OR_MARKS = regex.compile(r"\w(?:\S*\w)?|[^\w\s]+")
_SAMPLED_TOKENS, _NEXT_WORDS = 6, 5
_NEW_WORDS = (" the", " a")  # continuations that leave a sentence's tokens as they are


def _tidied(vocabulary: Vocabulary, text: str) -> str:
    if not (text := " ".join(text.split())):
        raise InputError("Type a sentence, or its beginning.")
    if len(text) > 20 * MAX_TOKENS or len(vocabulary.encode(text).ids) > MAX_TOKENS:
        raise InputError(f"That is over {MAX_TOKENS} tokens. Shorten it.")
    return text


def marks_apart(vocabulary: Vocabulary, text: str) -> Divided:
    """The text with its punctuation as words of their own, wherever that has its own tokens."""
    text = _tidied(vocabulary, text)
    starts = [found.start() for found in _WORD_OR_MARKS.finditer(text)]
    owners = set(vocabulary.encode(text, starts).words)
    kept = {start for number, start in enumerate(starts) if number in owners}
    return Divided(text, sorted(kept | set(word_starts(text))))


def typed_item(vocabulary: Vocabulary, text: str, continuations: Sequence[str]) -> pd.DataFrame:
    """A sentence as a table of one item. It has no known structure, so each word is its own role."""
    tidy, endings = _tidied(vocabulary, text), [" ".join(each.split()) for each in continuations]
    if not all(endings) or len(set(endings)) < 2:
        raise InputError("Give two different continuations.")
    starts = word_starts(text if text == tidy else tidy)
    item = {
        "condition": "typed",
        "item": "1",
        "cluster": 0,
        "text": tidy,
        "word_starts": starts,
        "roles": tuple(f"word {number}" for number in range(1, len(starts) + 1)),
        "continuations": tuple(spaced(ending, tidy) for ending in endings),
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
    saes: Dictionaries | None,
    item: pd.DataFrame,
    plan: pd.DataFrame,
    seed: int = 0,
    copies: pd.DataFrame | None = None,
    source: pd.DataFrame | None = None,
    patches: pd.DataFrame | None = None,
) -> Prediction:
    """The same seed draws the same random numbers, so samples differ only through the edits.

    Each row of `copies` gives a feature, at `role`, the value that it has at `source_role` in the
    unedited item `source`. A row of `patches` does that for a whole site or head, and needs no
    dictionaries. At each site the patches come first, then the copies, and then the plan's clamps.
    """
    (prompt,) = encode(lm.vocabulary, item)
    batch, generator = Batch([prompt], lm.device), torch.Generator().manual_seed(int(seed))
    stages = _copying(lm, None, batch, patches, source) + _copying(lm, saes, batch, copies, source)
    if len(plan):
        if saes is None:
            raise InputError("A plan of clamps needs dictionaries.")
        clamper = Clamper(saes, [plan])
        require_roles(clamper.roles, prompt.roles)
        stages.append(clamper.edits(batch))
    if not stages and not lm.has_sites:
        return _without_sites(lm, item, generator)
    edits = {site: partial(_in_turn, stages, site) for stage in stages for site in stage}
    cache = DynamicCache(config=lm.network.config)
    scores, following = read_out(lm, batch, lm.run(batch.ids, edits, cache=cache))
    cache.batch_select_indices(batch.ends[0])
    if extra := batch.ids.shape[1] - len(prompt.ids):
        cache.crop(-extra)
    sampled = sample(lm, draw(following[0], generator), _SAMPLED_TOKENS, generator, cache)
    text = lm.vocabulary.tokenizer.decode(sampled[0])
    log_probs = scores[0, 0].cpu().double()  # an unlikely phrase is below float32's range
    log_odds = measures(log_probs[None])["m"].item()
    if prompt.ids != lm.vocabulary.encode(item["text"].item()).ids and (
        item["continuations"].item() != _NEW_WORDS
    ):  # a continuation joined the last token, but what comes next must follow all of the sentence
        apart = item.assign(continuations=[_NEW_WORDS])
        whole = predict(lm, saes, apart, plan, seed, copies, source, patches)
        return replace(whole, probabilities=log_probs.exp().tolist(), log_odds=log_odds)
    return Prediction(log_probs.exp().tolist(), _next_words(lm, following[0, 0]), text, log_odds)


def next_log_probs(lm: LanguageModel, ids: Sequence[int]) -> Tensor:
    """[vocabulary], unedited and for any model."""
    first, last = (torch.tensor([place], device=lm.device) for place in (0, len(ids) - 1))
    return lm.predict(torch.tensor([ids], device=lm.device), first, last)[0].log_softmax(-1)


def _next_words(lm: LanguageModel, log_probs: Tensor) -> list[tuple[str, float]]:
    top = log_probs.exp().topk(_NEXT_WORDS)
    return list(zip(lm.vocabulary.pieces(top.indices.tolist()), top.values.tolist(), strict=True))


def _without_sites(lm: LanguageModel, item: pd.DataFrame, generator: torch.Generator) -> Prediction:
    """Such a model may have no cache of keys and values either, so each token takes a whole pass."""
    scores, ids = score(lm, item).iloc[0], lm.vocabulary.encode(item["text"].item()).ids
    sampled: list[int] = []
    while len(sampled) < _SAMPLED_TOKENS:
        sampled.append(int(draw(next_log_probs(lm, [*ids, *sampled])[None], generator)))
    return Prediction(
        scores[["p_gp", "p_non_gp"]].to_list(),
        _next_words(lm, next_log_probs(lm, ids)),
        lm.vocabulary.tokenizer.decode(sampled),
        scores["m"],
    )


def _copying(
    lm: LanguageModel,
    saes: Dictionaries | None,
    batch: Batch,
    copies: pd.DataFrame | None,
    source: pd.DataFrame | None,
) -> list[dict[str, Edit]]:
    """The edits for each pair of roles: of features, or with no `saes` of whole sites."""
    if copies is None:
        return []
    if saes is None and "feature" in copies:
        raise InputError("Copies of features need dictionaries.")
    require_columns(copies, PATCH if saes is None else COPY, "A table of copies")
    if source is None:
        raise InputError("Copies need a `source`: the item to copy from.")
    (prompt,) = encode(lm.vocabulary, source)
    require_roles(copies["role"], batch.prompts[0].roles)
    require_roles(copies["source_role"], prompt.roles)
    stages = []
    for (role, source_role), rows in copies.groupby(["role", "source_role"], sort=False):
        # A copier pairs tokens that have the same role.
        roles = tuple(str(role) if own == source_role else "" for own in prompt.roles)
        plan = [State(site, str(role)) for site in rows["site"]] if saes is None else rows
        stages.append(Copier(lm, saes, [plan]).edits(batch, [replace(prompt, roles=roles)]))
    return stages


def _in_turn(stages: Sequence[Mapping[str, Edit]], site: str, x: Tensor) -> Tensor:
    for stage in stages:
        edited = stage[site](x) if site in stage else None
        x = x if edited is None else edited
    return x
