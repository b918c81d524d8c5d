"""Garden-path prefixes with a verb between two verbs, or a noun phrase that lasts longer."""

from collections.abc import Sequence

import pandas as pd
import torch

from gardenpath.data.stimuli import version
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Prompt, encode, with_keys
from gardenpath.models.scoring import measures
from gardenpath.runs.progress import progress
from gardenpath.studies.continuity.forward import Signal, embed, predict
from gardenpath.studies.continuity.mixing import path_between

STRETCHES = (0.25, 0.5, 1.0, 2.0, 4.0)
_NOUN_PHRASE = ("determiner", "modifier", "noun")


def _scored(lm: LanguageModel, prompt: Prompt, signal: Signal, **columns: Sequence) -> pd.DataFrame:
    log_probs = predict(lm, signal)[:, [tokens[0] for tokens in prompt.continuations]]
    return pd.DataFrame({"prompt": prompt.index, **columns, **measures(log_probs)})


def _keyed(tables: list[pd.DataFrame], items: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    empty = pd.DataFrame(columns=["prompt", *columns, "delta_p", "m"]).astype({"prompt": int})
    return with_keys(pd.concat(tables or [empty]), items)


def _one_token_each(prompt: Prompt) -> bool:
    return all(len(tokens) == 1 for tokens in prompt.continuations)


def slide_verb(lm: LanguageModel, items: pd.DataFrame, count: int) -> pd.DataFrame:
    """Scores as `mix` goes from the GP-only verb to the non-GP-only one, where both are as long."""
    mixes, tables = torch.linspace(0, 1, count), []
    ends = zip(
        *(encode(lm.vocabulary, version(items, name)) for name in ("gp", "post")), strict=True
    )
    for gp, post in progress(list(ends), "Sliding verbs"):
        if len(gp.ids) == len(post.ids) and _one_token_each(gp):
            signal = Signal.of(path_between(lm, gp.ids, post.ids, mixes))
            tables.append(_scored(lm, gp, signal, mix=mixes.double().numpy().round(6).tolist()))
    return _keyed(tables, items, ["mix"])


def stretch(lm: LanguageModel, items: pd.DataFrame, timing: str) -> pd.DataFrame:
    """Scores by the `duration` of a `span`: the noun phrase or, as a control, the word before the verb."""
    tables, spans = [], {"noun phrase": _NOUN_PHRASE, "control": ("pre_verb",)}
    index = pd.MultiIndex.from_product([spans, STRETCHES], names=["span", "duration"]).to_frame()
    for prompt in progress(encode(lm.vocabulary, items), "Stretching"):
        if _one_token_each(prompt):
            inside = torch.tensor(
                [[role in own for role in prompt.roles] for own in spans.values()]
            )
            durations = torch.where(inside[:, None], torch.tensor(STRETCHES)[:, None], 1).flatten(
                0, 1
            )
            signal = Signal.of(embed(lm, prompt.ids), durations, timing)
            tables.append(_scored(lm, prompt, signal, **index.to_dict("list")))
    return _keyed(tables, items, ["span", "duration"])
