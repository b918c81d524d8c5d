"""The text that dictionaries train on and are judged on, as rows of token ids."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from gardenpath.data.grammar import lexicon
from gardenpath.data.treebank import load_treebank
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.sampling import sample
from gardenpath.runs.cache import Entry, method_version
from gardenpath.runs.files import InputFile, fingerprint
from gardenpath.runs.parameters import CORPUS_BYTES

ROW_TOKENS = 24
_PIECE_ROWS = 512  # a killed run loses at most one piece
_MIN_TOKENS = 1_000
_PART_CHARACTERS = 20_000  # of a line, read and tokenised at once


def _pieces(lm: LanguageModel, tokens: int, stream: str) -> list[Entry]:
    total = -(-tokens // ROW_TOKENS)
    shared = {"model": lm.key, "stream": stream, "openers": lexicon()["opener"]}
    keys = (
        shared | {"piece": start, "rows": min(_PIECE_ROWS, total - start)}
        for start in range(0, total, _PIECE_ROWS)
    )
    return [Entry("corpus", key, f"{lm.name} {stream}") for key in keys]


def sampled_rows(lm: LanguageModel, tokens: int, stream: str) -> Tensor:
    """The model's own text [rows, ROW_TOKENS]. Each `stream` is an independent sample."""
    starts = 1 + len(lm.vocabulary.bos)
    openers = torch.tensor([lm.vocabulary.encode(w).ids[:starts] for w in lexicon()["opener"]])

    def build(key: Mapping[str, Any], folder: Path) -> None:
        seed = int(fingerprint([stream, key["piece"]]), 16)
        generator = torch.Generator().manual_seed(seed)
        ids = openers[torch.randint(len(openers), (key["rows"],), generator=generator)]
        ids = sample(lm, ids.to(lm.device), ROW_TOKENS, generator)
        save_file({"ids": ids.int().cpu()}, folder / "ids.safetensors")

    pieces = progress(_pieces(lm, tokens, stream), "Sampling text")
    folders = [piece.get(partial(build, piece.key)) for piece in pieces]
    return torch.cat([load_file(folder / "ids.safetensors")["ids"] for folder in folders]).long()


def _parts(text: str) -> Iterator[str]:
    """Bounded pieces of a line, each but the first starting at a space where there is one."""
    start = 0
    while start < len(text):
        end = start + _PART_CHARACTERS
        if end < len(text) and (space := text.rfind(" ", start + 1, end)) > 0:
            end = space
        yield text[start:end]
        start = end


def _file_lines(source: str) -> Iterator[str]:
    """A file's lines that are not blank, read as they are needed. Long ones are cut at a space."""
    advice = f"{Path(source).name} is not UTF-8 text. Save it again with that encoding."
    rest = ""
    held = source if isinstance(source, InputFile) else InputFile.read(source, CORPUS_BYTES)
    with io.TextIOWrapper(io.BytesIO(held.content), "utf-8-sig") as file:
        while True:
            try:
                part = file.readline(_PART_CHARACTERS)
            except UnicodeDecodeError:
                raise InputError(advice) from None
            if "\0" in part:
                raise InputError(advice)
            line, rest = rest + part, ""
            if len(part) == _PART_CHARACTERS and not part.endswith("\n") and " " in line:
                line, _, rest = line.rpartition(" ")
            if line.strip():
                yield line.removesuffix("\n")
            if not part:
                return


def packed_rows(lm: LanguageModel, lines: Iterable[str], tokens: int) -> Tensor:
    """Running text cut into rows [rows, ROW_TOKENS], up to about `tokens` in all.

    Text that spells a special token stays text.
    """
    ids: list[int] = []
    tokenise = partial(lm.vocabulary.tokenizer, add_special_tokens=False, split_special_tokens=True)
    for part in (part for line in lines for part in _parts(" " + line)):
        ids += tokenise(part)["input_ids"]
        if len(ids) >= tokens:
            break
    bos = torch.tensor(lm.vocabulary.bos, dtype=torch.long)
    length = ROW_TOKENS - len(bos)
    rows = torch.tensor(ids[: min(tokens, len(ids)) // length * length]).long().view(-1, length)
    return torch.cat([bos.expand(len(rows), -1), rows], dim=1)


def is_start_token(lm: LanguageModel, ids: Tensor) -> Tensor:
    """True wherever one falls: sampled text may start a new document in the middle of a row."""
    return torch.isin(ids, ids.new_tensor(lm.start_tokens))


def in_batches(lm: LanguageModel, rows: Tensor) -> tuple[Tensor, ...]:
    return rows.split(max(lm.batch_tokens // ROW_TOKENS, 1))


@dataclass(frozen=True)
class Corpus:
    """Its key is known without sampling, so a warm run never touches the text."""

    key: dict[str, Any]
    tokens: int
    text_rows: Tensor | None = None  # None for the model's own text

    def rows(self, lm: LanguageModel) -> Tensor:
        if self.text_rows is not None:
            return self.text_rows
        return sampled_rows(lm, self.tokens, f"training {self.key['seed']}")


def plan_corpus(lm: LanguageModel, source: str | list[str], tokens: int, seed: int) -> Corpus:
    """`source` is a value of the `corpus` parameter, or lines of text."""
    if source == "sampled":
        key = {"method": method_version("corpus"), "openers": lexicon()["opener"]}
        return Corpus(key | {"tokens": tokens, "seed": seed}, tokens)
    lines: Iterable[str]
    if isinstance(source, list):
        lines = source
    elif source == "ewt":
        lines = [sentence.text for sentence in load_treebank("ewt").train]
    else:
        lines = _file_lines(source)
    rows = packed_rows(lm, lines, tokens)
    if rows.numel() < _MIN_TOKENS and isinstance(source, str):
        raise InputError(
            f"corpus={source} has about {rows.numel()} tokens. Give at least {_MIN_TOKENS:,}, and "
            f"ideally {tokens:,}."
        )
    return Corpus({"ids": fingerprint(rows.tolist())}, rows.numel(), rows)
