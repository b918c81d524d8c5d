"""From words to tokens. The start-token policy is decided here, once per model."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from os.path import commonprefix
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
    unknown: tuple[str, ...] = ()  # words that the model has no tokens for

    def require_known(self) -> "Tokens":
        """For text that is scored: a word's stand-in has a probability, but it is not the word's."""
        if self.unknown:
            raise InputError(
                f"The model's vocabulary lacks {', '.join(map(repr, self.unknown))}. Reword or "
                "remove it, or choose another model."
            )
        return self


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Any
    context: int
    bos: tuple[int, ...]  # what comes before every text: by default, what the tokenizer puts there
    size: int = sys.maxsize  # of the model's embedding, which may be less than the tokenizer's
    first_space: bool = False  # put a space before the first word, as before any other
    corrected: bool = False  # a word's probability includes its end: see surprisal.py

    @classmethod
    def of(cls, tokenizer: Any, context: int, size: int = sys.maxsize) -> "Vocabulary":
        # The opening token need not be `bos_token`: XGLM opens with </s>, and others with [CLS].
        encoded = tokenizer("a", return_special_tokens_mask=True)
        added = len(list(takewhile(bool, encoded["special_tokens_mask"])))
        bos = tuple(token for token in encoded["input_ids"][:added] if token < size)
        return cls(tokenizer, context, bos, size)

    @property
    def usual(self) -> "Vocabulary":
        """With no convention but the tokenizer's own."""
        return Vocabulary.of(self.tokenizer, self.context, self.size)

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

    @property
    def document_start(self) -> tuple[int, ...]:
        """The tokenizer's opening, or else the token between documents; empty if there is neither."""
        named = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        usable = tuple(token for token in named if token is not None and token < self.size)
        return self.bos or usable[:1]

    def with_start_token(self) -> "Vocabulary":
        """For scoring a first word, and for the probes, which the paper gives one whatever the model."""
        if not self.document_start:
            raise InputError(
                "This model has no start or end token to put before a text. Without one it cannot "
                "score a first word, take start_token=add or be probed. Choose another model."
            )
        return replace(self, bos=self.document_start)

    @cached_property
    def key(self) -> dict[str, str]:
        """For cache keys: how texts start, if not as the tokenizer starts them."""
        if self.first_space:
            return {"start_token": "add_with_space"}
        return {} if self.bos == self.usual.bos else {"start_token": "add"}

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
        words: list[int] = []
        read: set[int] = set()
        unread: set[int] = set()
        for token, (start, end) in zip(ids, encoded["offset_mapping"], strict=True):
            # A token of spaces alone belongs to the word that follows it.
            first_letter = end - len(text[start:end].lstrip())
            word = max(bisect_right(word_starts, first_letter) - 1, 0)
            words.append(word)
            read.update(range(word, bisect_right(word_starts, end - 1)))
            # Many models use one token both for unknown words and in their templates.
            is_typed = template and text[start:end] == self.tokenizer.unk_token
            if token >= self.size or (token == self._unknown_id and not is_typed):
                unread.add(word)
        # A tokenizer with no token for unknown words leaves them out.
        unread |= set(range(len(word_starts))) - read
        cuts = [*word_starts, len(text)]
        unknown = tuple(text[cuts[word] : cuts[word + 1]].strip() for word in sorted(unread))
        return Tokens(bos + ids, (-1,) * len(bos) + tuple(words), unknown)

    @cached_property
    def _unknown_id(self) -> int | None:
        return self.tokenizer.unk_token_id

    def branch(
        self,
        text: str,
        continuations: Sequence[str],
        template: bool = False,
        word_starts: Sequence[int] | None = None,
    ) -> tuple[Tokens, list[tuple[int, ...]]]:
        """The tokens of `text` that stay as they are before every continuation, and each one's
        further tokens. "does" and "n't" become "doesn" and "'t", so they branch before "does"."""
        own = self.encode(text, word_starts, template).require_known()
        whole = [self.encode(text + end, None, template).require_known() for end in continuations]
        shared = len(commonprefix([tokens.ids for tokens in (own, *whole)]))
        if not shared:  # nothing would predict the first token
            if template:
                raise InputError(f"{text!r} shares no token with its continuations.")
            return self.with_start_token().branch(text, continuations, False, word_starts)
        if any(len(tokens.ids) == shared for tokens in whole):
            raise InputError(f"A continuation adds no token to {text!r}. Give it a word or a mark.")
        return Tokens(own.ids[:shared], own.words[:shared]), [each.ids[shared:] for each in whole]

    def continuation(self, text: str, continuation: str) -> tuple[int, ...]:
        """All the tokens that `continuation` adds to `text`, where it must change none."""
        shared, (added,) = self.branch(text, [continuation])
        if shared.ids != self.encode(text).ids:
            raise InputError(
                f"{continuation!r} merges with the end of {text!r}, so it has no token of its own."
            )
        return added

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return self.tokenizer.batch_decode([[token] for token in ids])


def load_vocabulary(model: str, revision: str | None = None) -> Vocabulary:
    """The tokenizer and context length, without loading any weights."""
    source, commit = locate(model, revision)
    config = pretrained(AutoConfig, source, commit, trust_remote_code=False).get_text_config()
    limits = [getattr(config, name, None) for name in ("max_position_embeddings", "max_seq_len")]
    context = next((limit for limit in limits if limit and limit > 0), _UNLIMITED)
    return Vocabulary.of(
        _load_tokenizer(source, commit), context, getattr(config, "vocab_size", sys.maxsize)
    )


def _load_tokenizer(source: str, commit: str | None) -> Any:
    advice = "Save the model's tokenizer beside it with save_pretrained, as tokenizer.json."
    try:
        tokenizer = pretrained(AutoTokenizer, source, commit, trust_remote_code=False)
    except InputError:
        raise
    except (ValueError, TypeError, ImportError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{source} has no tokenizer that loads ({reason}). {advice}") from None
    # With no files, transformers makes a tokenizer that has only its special tokens.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise InputError(f"{source} has no tokenizer. {advice}")
    if not tokenizer.is_fast:
        raise InputError(
            f"{source} has a slow tokenizer, {type(tokenizer).__name__}, which cannot say where "
            "in a text each token lies. Give it a tokenizer.json, or choose another model."
        )
    return tokenizer
