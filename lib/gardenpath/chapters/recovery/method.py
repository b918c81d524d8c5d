"""Rereading: the turning word and those after it find other keys and values at the verb and noun.

Those are worked out from another residual stream, at the tokens' own positions. The verb and the noun
themselves, and whatever lies between them and the turning word, stay as they were.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.chapters.recovery.texts import CONTROL, GARDEN_PATH, whole
from gardenpath.circuits.edited_surprisal import region_prompts
from gardenpath.circuits.forcing import Axis, random_directions
from gardenpath.circuits.patching import matched
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS, Prompt
from gardenpath.models.reruns import CleanRun, Shown
from gardenpath.sites import stream_into

NOTHING, WHOLE, READING, REST, RANDOM = "nothing", "control", "reading", "the rest", "random"
OTHER_VERB, OTHER_NOUN, OTHER_WORDS = "another verb", "another noun", "another verb and noun"
ALL, RESTORING, OPPOSING, OTHERS = "all", "restoring", "opposing", "others"
_BOTH = ("verb", "noun")
_ROLES = {WHOLE: _BOTH, OTHER_WORDS: _BOTH, OTHER_VERB: ("verb",), NOTHING: ()}  # or else the noun
_ITEMS_AT_ONCE, _HEADS = 12, 10


def _cut_after_turning_word(prompt: Prompt) -> Prompt:
    end = len(prompt.roles) - prompt.roles[::-1].index("turning word")
    return replace(
        prompt, ids=prompt.ids[:end], roles=prompt.roles[:end], continuations=(prompt.ids[end:],)
    )


class Rereader:
    """A few items' unedited runs. Prompt n is item n's garden path, and their controls follow."""

    def __init__(self, lm: LanguageModel, axis: Axis, items: pd.DataFrame) -> None:
        self.lm, self.axis, self.keys = lm, axis, items[KEYS].reset_index(drop=True)
        versions = (region_prompts(lm.vocabulary, whole(items, v)) for v in (GARDEN_PATH, CONTROL))
        self.run = CleanRun(lm, [_cut_after_turning_word(p) for own in versions for p in own], ())
        sites = map(stream_into, range(lm.n_layers))
        self._streams = torch.stack([self.run.states[site] for site in sites])
        # The embedding has no context, and so no reading.
        self._directions = torch.cat([torch.zeros_like(axis.directions[:1]), axis.directions])

    def _prompts(self, version: str) -> np.ndarray:
        return np.arange(len(self.keys)) + len(self.keys) * (version == CONTROL)

    def _donors(self) -> np.ndarray:
        """For each item, the next one that has another verb."""
        clusters, count = self.keys["cluster"].to_numpy(), len(self.keys)
        return np.array(
            [(n + np.argmax(np.roll(clusters, -n) != clusters[n])) % count for n in range(count)]
        )

    def _shown(self, version: str, shown: str, seed: int) -> Shown:
        is_other = shown in (OTHER_VERB, OTHER_NOUN, OTHER_WORDS)
        sources = self._prompts(version)[self._donors()] if is_other else self._prompts(CONTROL)
        prompts, tokens = self.run.prompts, self.run.tokens
        found = [
            (own, here, tokens[source, there], role == "noun")
            for own, source in zip(self._prompts(version), sources, strict=True)
            for role in _ROLES.get(shown, ("noun",))
            for here, there in matched(prompts[own].roles, prompts[source].roles, role)
        ]
        prompt, slot, source, is_noun = np.array(found, int).reshape(-1, 4).T
        own, other = self._streams[:, tokens[prompt, slot]], self._streams[:, source]
        directions = self._directions[:, None]  # [layers, 1, width]
        distances = torch.linalg.vecdot(other - own, directions) * own.new_tensor(is_noun)
        if shown == RANDOM:
            directions = random_directions(self._directions, 1, seed)[0][:, None]
        reading = distances[..., None] * directions
        # Other words come without their reading, as the rest of the control's state does.
        streams = {WHOLE: other, READING: own + reading, RANDOM: own + reading}
        return Shown(prompt, slot, streams.get(shown, other - reading))

    def _bits(self, version: str, shown: str, heads: Tensor | None = None, seed: int = 0) -> Tensor:
        """[items]: the surprisal of all that follows the turning word. `heads` is [layers, heads]."""
        own, prompts = self._prompts(version), self.run.prompts
        first = np.full(len(prompts), self.run.span)
        first[own] = [prompts[n].roles.index("turning word") for n in own]
        final = self.run.reread(first, self._shown(version, shown, seed), heads)
        targets = [
            (n, slot, token)
            for n in own
            for slot, token in enumerate(prompts[n].continuations[0], len(prompts[n].ids) - 1)
        ]
        prompt, slot, token = torch.tensor(targets, device=final.device).T
        log_probs = self.lm.logits(final[prompt, slot]).log_softmax(-1).gather(1, token[:, None])
        return -final.new_zeros(len(own)).index_add(0, prompt % len(own), log_probs[:, 0]) / np.log(
            2
        )

    def surprisal(
        self, version: str, shown: str, heads: Sequence[str] | None = None, seed: int = 0
    ) -> pd.DataFrame:
        """Each item's, when all heads or only these are `shown` something else."""
        mask = None
        if heads is not None:
            mask = self._streams.new_tensor(np.isin(head_names(self.lm), list(heads)))
        bits = self._bits(version, shown, mask, seed).tolist()
        return self.keys.assign(version=version, shown=shown, surprisal=bits)

    def by_head(self, shown: str) -> pd.DataFrame:
        """The `change` in the garden paths' summed surprisal from each head alone, to first order."""
        names = head_names(self.lm)
        shares = self._streams.new_zeros(names.shape).requires_grad_()
        (slopes,) = torch.autograd.grad(self._bits(GARDEN_PATH, shown, shares).sum(), shares)
        return pd.DataFrame(
            {"site": names.flatten(), "shown": shown, "change": slopes.flatten().tolist()}
        )

    def shifts(self) -> pd.DataFrame:
        """How far each control's noun lies from its garden path's, towards the non-GP reading."""
        nouns = [len(p.roles) - 1 - p.roles[::-1].index("noun") for p in self.run.prompts]
        states = self._streams[1:, self.run.tokens[np.arange(len(nouns)), nouns]]
        garden_path, control = np.split(self.axis.place(states.transpose(0, 1)), 2)
        return self.keys.assign(shift=garden_path - control)


def head_names(lm: LanguageModel) -> np.ndarray:
    """[layers, heads]."""
    heads = range(lm.patch_sites["heads_0"].units)
    return np.array([[f"head_{layer}_{n}" for n in heads] for layer in range(lm.n_layers)])


def rereaders(lm: LanguageModel, axis: Axis, items: pd.DataFrame) -> Iterator[Rereader]:
    """The items are dealt out in turn, so that each group has several verbs."""
    count, ordered = -(-len(items) // _ITEMS_AT_ONCE), items.sort_values("cluster", kind="stable")
    return (Rereader(lm, axis, ordered.iloc[start::count]) for start in range(count))


def head_sets(estimates: pd.DataFrame) -> dict[str, list[str]]:
    """Those that restore most when shown the control, and those that do worst without the first
    reading: ten each, or a quarter of a small model's."""
    whole, reading = (
        estimates[estimates["shown"] == name].set_index("site")["change"]
        for name in (WHOLE, READING)
    )
    size = max(min(_HEADS, len(whole) // 4), 1)
    opposing = list(reading.nlargest(size).index)
    return {
        RESTORING: list(whole.nsmallest(size).index),
        OPPOSING: opposing,
        OTHERS: list(reading.index.difference(opposing)),
    }
