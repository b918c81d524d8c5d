"""Activations for more text than memory holds: one layer at a time, spilled to disk."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from gardenpath.data.treebank import Sentence
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import by_length, pad
from gardenpath.runs.files import cache_root
from gardenpath.sites import layer_of, site_order, stream_into


class Spill:
    """A list of tensors in a nameless file, which the system reclaims even after a kill."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=cache_root())  # noqa: SIM115
        self._offsets: list[int] = []
        self._reading = threading.Lock()  # several dictionaries may train on it at once

    def append(self, tensor: Tensor) -> None:
        self._offsets.append(self._file.seek(0, 2))
        np.save(self._file, tensor.cpu().numpy())

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Tensor:
        with self._reading:
            self._file.seek(self._offsets[index])
            return torch.from_numpy(np.load(self._file))

    def __del__(self) -> None:
        self._file.close()


def stream(
    lm: LanguageModel, batches: Sequence[Tensor], sites: Sequence[str]
) -> Iterator[tuple[str, Spill]]:
    """Yield each site with its activations [rows, tokens, width] for every batch of ids.

    Each block runs once, from the residual stream that the last one left on disk.
    """
    states: Spill | None = None
    next_layer = 0
    for layer, group in groupby(sorted(sites, key=site_order), key=layer_of):
        wanted = list(group)
        exit_site = stream_into(layer + 1)
        spills = {site: Spill() for site in {*wanted, exit_site}}
        # A caller's bar moves once a site, which may be an hour away if many layers lie between.
        what = f"Running layers {next_layer} to {layer}"
        for index, ids in enumerate(progress(batches, what) if layer > next_layer else batches):
            resume = (next_layer, states[index].to(lm.device)) if states and next_layer else None
            recorded = lm.record(ids.to(lm.device), spills, resume=resume)
            for site, activation in recorded.items():
                spills[site].append(activation)
        states, next_layer = spills[exit_site], layer + 1
        for site in wanted:
            yield site, spills.pop(site)


def word_states(
    lm: LanguageModel, sentences: Sequence[Sentence], sites: Sequence[str], for_probes: bool = False
) -> Iterator[tuple[str, Tensor]]:
    """Yield each site with [words, width], words in corpus order.

    A word is its last token, where it is first seen whole. Probes follow the paper instead:
    a start token for every model, and the mean over a word's tokens.
    """
    vocabulary = lm.vocabulary.with_start_token() if for_probes else lm.vocabulary
    ids, slots, total = [], [], 0
    for sentence in sentences:
        tokens = vocabulary.encode(sentence.text, sentence.starts)
        words = list(tokens.words)
        if not for_probes:
            words = [-1 if a == b else a for a, b in zip(words, [*words[1:], -1], strict=True)]
        ids.append(tokens.ids)
        slots.append([total + word if word >= 0 else -1 for word in words])
        total += len(sentence.forms)
    groups = list(by_length([len(each) for each in ids], lm.batch_tokens))
    places = [pad([slots[index] for index in group], -1) for group in groups]
    counts = torch.bincount(torch.cat([place[place >= 0] for place in places]), minlength=total)
    # A word inside the token that began the last one, as in "cannot", takes that token's state.
    source = torch.where(counts > 0, torch.arange(total), 0).cummax(0).values
    for site, spill in stream(lm, [pad([ids[i] for i in group]) for group in groups], sites):
        states = torch.zeros(total, lm.sites[site].width)
        for place, activations in zip(places, iter(spill), strict=True):
            states.index_add_(0, place[place >= 0], activations[place >= 0])
        yield site, states.div_(counts.clamp(min=1)[:, None])[source]
