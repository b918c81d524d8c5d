"""Training strings as a tree of prefixes, so that a batch runs each distinct prefix once."""

from typing import NamedTuple

import numpy as np


class Batch(NamedTuple):
    """The distinct prefixes of some strings. Each comes after its parent."""

    symbols: np.ndarray  # [prefixes]: the last symbol, or "begin" for the empty prefix
    lengths: np.ndarray  # [prefixes]
    parents: np.ndarray  # [prefixes]: the prefix without its last symbol, or -1
    counts: np.ndarray  # [prefixes, alphabet + 1]: how many strings go on with each symbol, or end


class Examples:
    def __init__(self, strings: list[str], symbols: str) -> None:
        self.count = len(strings)
        self.batch_size = 64 if len(strings) > 64 else 10
        self._size = len(symbols) + 1
        prefixes = sorted({text[:n] for text in set(strings) for n in range(len(text) + 1)})
        number = {prefix: n for n, prefix in enumerate(prefixes)}
        self._symbols = np.array([symbols.index(p[-1]) if p else len(symbols) for p in prefixes])
        self._lengths = np.array([len(prefix) for prefix in prefixes])
        self._parents = np.array([number[prefix[:-1]] for prefix in prefixes])
        # [strings, 1 + longest]: each string's prefixes and what follows them, padded with -1
        self._paths = np.full((len(strings), self._lengths.max() + 1), -1)
        self._next = self._paths.copy()
        for row, text in enumerate(strings):
            self._paths[row, : len(text) + 1] = [number[text[:n]] for n in range(len(text) + 1)]
            self._next[row, : len(text) + 1] = [*map(symbols.index, text), len(symbols)]

    def batch(self, rows: np.ndarray) -> Batch:
        """Of the strings with these numbers, which may repeat."""
        paths = self._paths[rows]
        real = paths >= 0
        own, places = np.unique(paths[real], return_inverse=True)
        cells = places * self._size + self._next[rows][real]
        counts = np.bincount(cells, minlength=len(own) * self._size).astype(np.float32)
        parents = own.searchsorted(self._parents[own])
        parents[0] = -1
        return Batch(self._symbols[own], self._lengths[own], parents, counts.reshape(len(own), -1))
