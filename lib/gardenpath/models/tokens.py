"""From words to tokens. The start-token policy is decided here, once per model."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from gardenpath.data.cautions import typed_tokens, warn
from gardenpath.data.hub import locate, pretrained
from gardenpath.messages import InputError

START_TOKENS = ("default", "add", "add_with_space")
WORD_BOUNDARIES = ("leading", "corrected")
WORD_END = -1  # stands for any boundary, as the last token of a corrected continuation
_UNLIMITED = 1_000_000  # the context of a model with no positions, such as Mamba


@dataclass(frozen=True)
class Tokens:
    ids: tuple[int, ...]
    words: tuple[int, ...]  # the word that each token belongs to; -1 for the start token


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Any
    context: int
    bos: tuple[int, ...]  # the start token if the model's own tokenizer adds one, else empty
    first_space: bool = False  # put a space before the first word, as before any other
    corrected: bool = False  # a word's probability includes its end: see boundaries.py

    @classmethod
    def of(cls, tokenizer: Any, context: int) -> "Vocabulary":
        adds_bos = tokenizer("a")["input_ids"][0] == tokenizer.bos_token_id
        return cls(tokenizer, context, (tokenizer.bos_token_id,) if adds_bos else ())

    def following(self, start_token: str, word_boundary: str) -> "Vocabulary":
        """Under these conventions, which `load_model` explains."""
        for name, value, allowed in (
            ("start_token", start_token, START_TOKENS),
            ("word_boundary", word_boundary, WORD_BOUNDARIES),
        ):
            if value not in allowed:
                raise InputError(f"{name}={value!r} is not one of: {', '.join(allowed)}.")
        vocabulary = self if start_token == "default" else self.with_start_token()
        # SentencePiece tokenizers put that space there themselves.
        first_space = start_token == "add_with_space" and not self._spaced(self._plain("a")[:1])
        return replace(vocabulary, first_space=first_space, corrected=word_boundary == "corrected")

    def with_start_token(self) -> "Vocabulary":
        """Also for the probes, which the paper gives a start token whatever the model."""
        start = self.tokenizer.bos_token_id
        if start is None:
            start = self.tokenizer.eos_token_id
        if start is None:
            raise InputError(
                "This model's tokenizer has no start or end token to put before a text. Use "
                "start_token=default, or another model."
            )
        return replace(self, bos=(start,))

    @cached_property
    def key(self) -> dict[str, str]:
        """For cache keys: how texts start, if not as the tokenizer starts them."""
        if self.first_space:
            return {"start_token": "add_with_space"}
        usual = Vocabulary.of(self.tokenizer, self.context)
        return {} if self.bos == usual.bos else {"start_token": "add"}

    @cached_property
    def special_ids(self) -> frozenset[int]:
        return frozenset(self.tokenizer.convert_tokens_to_ids(self.special_tokens))

    @cached_property
    def boundaries(self) -> frozenset[int]:
        """The tokens that show that the word before them has ended, as the end of a text does."""
        return self.special_ids | self._spaced(range(len(self.tokenizer)))

    def _plain(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]

    def _spaced(self, ids: Sequence[int]) -> frozenset[int]:
        """Those that begin with white space. Each is read after a word, since some tokenizers
        drop the space that opens a text."""
        word = self._plain("a")
        texts = self.tokenizer.batch_decode(
            [word, *([*word, token] for token in ids)], clean_up_tokenization_spaces=False
        )
        firsts = (text.removeprefix(texts[0])[:1] for text in texts[1:])
        return frozenset(token for token, first in zip(ids, firsts, strict=True) if first.isspace())

    @cached_property
    def special_tokens(self) -> list[str]:
        added = self.tokenizer.added_tokens_decoder.values()
        return sorted(
            {*self.tokenizer.all_special_tokens, *(t.content for t in added if t.special)}
        )

    def warn_of_typed_tokens(self, texts: Iterable[tuple[str, str]]) -> None:
        """`texts` are pairs of a name, for the message, and a text."""
        lines = [
            f"{name}: {warning}"
            for name, text in texts
            for warning in typed_tokens(text, self.special_tokens)
        ]
        warn("Some text spells a special token:", lines, 2)

    def encode(
        self, text: str, word_starts: Sequence[int] | None = None, template: bool = False
    ) -> Tokens:
        """Words are split at spaces unless `word_starts` gives their character offsets.

        Text that spells a special token stays text, except in a chat `template`.
        """
        if word_starts is None:
            word_starts = [word.start() for word in re.finditer(r"\S+", text)]
        if self.first_space and not template and not text[:1].isspace():
            text, word_starts = " " + text, [start + 1 for start in word_starts]
        encoded = self.tokenizer(
            text,
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=not template,
        )
        ids = tuple(encoded["input_ids"])
        bos = () if template else self.bos
        if len(bos + ids) > self.context:
            raise InputError(
                f"{text[:40]!r}… has {len(bos + ids):,} tokens, and the model reads at most "
                f"{self.context:,}. Shorten it."
            )
        words = []
        for start, end in encoded["offset_mapping"]:
            # A token of spaces alone belongs to the word that follows it.
            first_letter = end - len(text[start:end].lstrip())
            words.append(max(bisect_right(word_starts, first_letter) - 1, 0))
        return Tokens(bos + ids, (-1,) * len(bos) + tuple(words))

    def continuation(self, text: str, continuation: str, template: bool = False) -> tuple[int, ...]:
        """All the tokens that `continuation` adds to `text`."""
        before = self.encode(text, template=template).ids
        after = self.encode(text + continuation, template=template).ids
        if after[: len(before)] != before or after == before:
            raise InputError(
                f"The continuation {continuation!r} merges with the end of {text!r} into one "
                "token, so it has no probability of its own. End the prefix at a word."
            )
        return after[len(before) :]

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return self.tokenizer.batch_decode([[token] for token in ids])


def load_vocabulary(model: str, revision: str | None = None) -> Vocabulary:
    """The tokenizer and context length, without loading any weights."""
    source, commit = locate(model, revision)
    config = pretrained(AutoConfig, source, commit, trust_remote_code=False).get_text_config()
    limits = [getattr(config, name, None) for name in ("max_position_embeddings", "max_seq_len")]
    context = next((limit for limit in limits if limit and limit > 0), _UNLIMITED)
    tokenizer = pretrained(AutoTokenizer, source, commit, trust_remote_code=False)
    return Vocabulary.of(tokenizer, context)
