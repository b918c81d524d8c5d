"""What the model makes of typed text. No label or choice of the user's enters here."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache

import pandas as pd

from gardenpath.circuits.activity import prompt_activity
from gardenpath.circuits.attribution import ERROR, NODE, attribute_prompts
from gardenpath.circuits.clamps import NO_CLAMPS, Clamper, clamp_prompts
from gardenpath.circuits.patching import matched, patch
from gardenpath.circuits.steering import (
    COPY,
    PATCH,
    Prediction,
    marks_apart,
    next_log_probs,
    predict,
    typed_item,
)
from gardenpath.data.regions import spaced, words_of
from gardenpath.data.roles import align
from gardenpath.explorer.atlas import FEATURE, Atlas
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.models.surprisal import with_start_token, word_surprisal

PLAN = [*NODE, "value", "pull", "raised"]  # the columns of a table of clamps
ATTRIBUTED = 15  # features listed by their effect
_KEPT = 32  # results for each sentence, so that a redraw computes only what has changed
_LIKELY, _TOKENS_TRIED = 8, 40
_MAP_OPERATIONS = 3e11  # on a map's exact cells: a second or two on two cores
_FEWEST_EXACT = 5
_SENTENCE_END = re.compile(r"[.!?…]['\"”’)]*\Z")


def partners(first: Sequence[str], second: Sequence[str]) -> dict[int, int]:
    """Which words correspond, by their places. Those that differ are matched from their end."""
    own, other = align(first, second)
    return dict(sorted(pair for role in set(own) for pair in matched(own, other, role)))


class Sentence:
    """All that was typed. It can be cut after any word, a mark of punctuation being one."""

    def __init__(self, lm: LanguageModel, text: str) -> None:
        self.text = marks_apart(lm.vocabulary, text)
        self.words = words_of(self.text)
        self.bits: list[float] = word_surprisal(lm, [self.text])["surprisal"].to_list()
        # As in the chapters, a first word is scored after a start token.
        self.needed_start = bool(lm.vocabulary.document_start and not lm.vocabulary.bos)
        if self.needed_start:
            self.bits[0] = word_surprisal(with_start_token(lm), self.words[:1])["surprisal"].sum()
        self.is_whole = bool(_SENTENCE_END.search(text))

    @property
    def usual_cut(self) -> int:
        """A whole sentence is cut before its last real word, and a beginning is kept as it is."""
        real = [n for n, word in enumerate(self.words) if any(map(str.isalnum, word))]
        return max([1, *real]) if self.is_whole else len(self.words)

    def cut(self, words: int) -> str:
        return self.text[: (*self.text.starts, None)[words]].rstrip()


class Prefix:
    """A sentence up to its cut, with two continuations. A word is named like `word 6`."""

    def __init__(
        self, lm: LanguageModel, atlas: Atlas | None, text: str, continuations: Sequence[str]
    ) -> None:
        self._lm, self._atlas, self.text = lm, atlas, text
        divided = marks_apart(lm.vocabulary, text)
        self.item = typed_item(lm.vocabulary, divided, continuations)
        self.words = dict(zip(self.item["roles"][0], words_of(divided), strict=True))
        (self.prompt,) = encode(lm.vocabulary, self.item)
        self.unclamped = predict(lm, None, self.item, NO_CLAMPS)
        self.edited, self.patched = lru_cache(_KEPT)(self._edited), lru_cache(_KEPT)(self._patched)

    @property
    def last_word(self) -> str:
        return list(self.words)[-1]

    def places(self, word: str) -> list[int]:
        """Of its tokens. A last word has none if a continuation joins it."""
        return [place for place, role in enumerate(self.prompt.roles) if role == word]

    def partners(self, other: "Prefix") -> dict[str, str]:
        """The last words always go together, since the continuations are read there."""
        own, theirs = ([*list(each.words.values())[:-1], ""] for each in (self, other))
        names, other_names = list(self.words), list(other.words)
        return {names[here]: other_names[there] for here, there in partners(own, theirs).items()}

    @cached_property
    def likely(self) -> dict[str, float]:
        """The likeliest next tokens, among those that are the same token when they are typed."""
        vocabulary, found = self._lm.vocabulary, {}
        top = next_log_probs(self._lm, vocabulary.encode(self.text).ids).exp().topk(_TOKENS_TRIED)
        for token, p in zip(top.indices.tolist(), top.values.tolist(), strict=True):
            word = vocabulary.pieces([token])[0].strip()
            with suppress(InputError):
                if vocabulary.continuation(self.text, spaced(word, self.text)) == (token,):
                    found[word] = p
        return dict(list(found.items())[:_LIKELY])

    def _patched(self, source: "Prefix", sites: str, word: str | None) -> pd.DataFrame:
        """The table of `patch`, at one word or at all."""
        own = {there: here for here, there in self.partners(source).items()}
        others = source.item.assign(roles=[tuple(own.get(each, "alone") for each in source.words)])
        words = [here for there, here in own.items() if self.places(here) and source.places(there)]
        if not (words := [each for each in words if word in (each, None)]):
            raise InputError("The other sentence has no token to copy here. Choose another word.")
        affordable = int(_MAP_OPERATIONS / (len(self.prompt.ids) * self._lm.pass_cost))
        exact = max(affordable, _FEWEST_EXACT)
        return patch(self._lm, self.item, sites, words, exact=exact, others=others)

    def _edited(
        self, clamps: tuple, copies: tuple, patches: tuple, source: "Prefix | None"
    ) -> Prediction:
        if not (clamps or copies or patches):
            return self.unclamped
        return predict(
            self._lm,
            self._atlas.saes if self._atlas else None,
            self.item,
            pd.DataFrame(list(clamps), columns=PLAN),
            copies=pd.DataFrame(list(copies), columns=COPY) if copies else None,
            source=source.item if source else None,
            patches=pd.DataFrame(list(patches), columns=PATCH) if patches else None,
        )

    @cached_property
    def _by_token(self) -> pd.DataFrame:
        assert self._atlas
        places = range(len(self.prompt.ids))
        numbered = replace(self.prompt, roles=tuple(map(str, places)))
        fired = prompt_activity(self._lm, self._atlas.saes, [numbered]).astype({"role": int})
        table = fired.set_index([*FEATURE, "role"])["activation"].unstack(fill_value=0.0)
        return table.reindex(columns=places, fill_value=0.0)

    def activations(self, features: Sequence | None = None) -> pd.DataFrame:
        """A column for each token's place, and a row for each feature: by default, all that fire."""
        if features is None:
            return self._by_token
        return self._by_token.reindex(pd.MultiIndex.from_tuples(features, names=FEATURE)).fillna(0)

    @cached_property
    def active(self) -> pd.DataFrame:
        """As `activity` gives it: by `role`, the largest `activation` over the word's tokens."""
        largest = {word: self._by_token[self.places(word)].max(axis=1) for word in self.words}
        table = pd.concat(largest, names=["role"]).rename("activation").reset_index()
        return table[table["activation"] > 0]

    @cached_property
    def effects(self) -> pd.DataFrame:
        """An estimate of what zeroing each feature does to the log odds, largest first."""
        assert self._atlas
        saes, steps = self._atlas.saes, self._atlas.run.scale.steps
        effects = attribute_prompts(self._lm, saes, [self.prompt], steps)
        features = effects[(effects["feature"] != ERROR) & (effects["role"] != "bos")]
        return features.sort_values("effect", key=abs, ascending=False, kind="stable")

    @cached_property
    def exact(self) -> list[float]:
        """What zeroing each of the first `effects` really does."""
        assert self._atlas
        nodes = self.effects.head(ATTRIBUTED).assign(value=0.0)
        plans = [NO_CLAMPS, *(nodes.iloc[[n]] for n in range(len(nodes)))]
        clamper = Clamper(self._atlas.saes, plans)
        m = clamp_prompts(self._lm, [self.prompt], clamper)["m"].to_numpy()
        return (m[1:] - m[0]).tolist()
