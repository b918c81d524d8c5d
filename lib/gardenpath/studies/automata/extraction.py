"""LaMFA: cluster hidden states, count transitions, then merge and denoise down to one cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from automata.fa.dfa import DFA
from automata.fa.nfa import NFA
from sklearn.cluster import KMeans

from gardenpath.studies.automata.machines import determinise
from gardenpath.studies.automata.trees import Tree

TEMPERATURE, FLOOR = 0.1, 0.02
_WEAK_EDGE, _MOST_VECTORS = 0.1, 20_000


@dataclass(frozen=True)
class Stage:
    """A probabilistic automaton over clusters."""

    labels: np.ndarray  # [nodes]: each prefix's cluster
    moves: np.ndarray  # [clusters, alphabet, clusters], counted
    outputs: np.ndarray  # [clusters, alphabet + 1], counted
    first_size: int  # the K of the k-means that it descends from
    temperature: float = TEMPERATURE
    floor: float = FLOOR

    @classmethod
    def counted(cls, tree: Tree, labels: np.ndarray, **settings: float) -> "Stage":
        labels = np.unique(labels, return_inverse=True)[1]
        size, alphabet = labels.max() + 1, tree.counts.shape[1] - 1
        moves, outputs = np.zeros((size, alphabet, size)), np.zeros((size, alphabet + 1))
        np.add.at(moves, (labels[tree.parents[1:]], tree.symbols[1:], labels[1:]), tree.visits[1:])
        np.add.at(outputs, labels, tree.counts)
        return cls(labels, moves, outputs, int(size), **settings)

    @property
    def size(self) -> int:
        return len(self.outputs)

    @property
    def start(self) -> int:
        return int(self.labels[0])

    @cached_property
    def emissions(self) -> np.ndarray:
        """O(v | c), with the rare ones zeroed."""
        shares = _normalised(self.outputs)
        return _normalised(shares * (shares >= self.floor))

    @cached_property
    def transitions(self) -> np.ndarray:
        """P(c' | c, v), sharpened; zero for a symbol that c does not emit."""
        sharp = _normalised(_normalised(self.moves) ** (1 / self.temperature))
        return sharp * (self.emissions[:, :-1, None] > 0)

    @cached_property
    def likeliest(self) -> np.ndarray:
        """[clusters, alphabet]: the likeliest next cluster, or the same one where there is no edge."""
        return np.where(
            self.transitions.any(2), self.transitions.argmax(2), np.arange(self.size)[:, None]
        )

    def merged(self) -> "Stage":
        """Join the two clusters that behave most alike, and recount."""
        described = np.hstack([self.transitions.reshape(self.size, -1), self.emissions])
        described /= np.linalg.norm(described, axis=1, keepdims=True)
        alike = described @ described.T - 3 * np.tri(self.size)
        kept, gone = np.unravel_index(alike.argmax(), alike.shape)

        def folded(counts: np.ndarray, axis: int) -> np.ndarray:
            counts = counts.swapaxes(0, axis).copy()
            counts[kept] += counts[gone]
            return np.delete(counts, gone, 0).swapaxes(0, axis)

        labels = np.where(self.labels == gone, kept, self.labels - (self.labels > gone))
        return replace(
            self,
            labels=labels,
            moves=folded(folded(self.moves, 0), 2),
            outputs=folded(self.outputs, 0),
        )

    def dfa(self, alphabet: str) -> DFA | None:
        """Determinised and minimised; None if that would be too large."""
        edges = {
            c: {
                v: set(np.flatnonzero(row >= _WEAK_EDGE).tolist())
                for v, row in zip(alphabet, rows, strict=True)
            }
            for c, rows in enumerate(self.transitions)
        }
        accepting = set(np.flatnonzero(self.emissions[:, -1]).tolist())
        return determinise(
            NFA(
                states=set(edges),
                input_symbols=set(alphabet),
                transitions=edges,
                initial_state=self.start,
                final_states=accepting,
            )
        )


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(-1, keepdims=True).clip(1e-300)


def clusterings(tree: Tree, sizes: Sequence[int], seed: int) -> list[np.ndarray]:
    """k-means labels for each size. A prefix weighs as much as the strings that pass through it."""
    fitted = np.argsort(-tree.visits, kind="stable")[:_MOST_VECTORS]
    distinct, which = np.unique(tree.vectors[fitted].round(3), axis=0, return_inverse=True)
    weights = np.bincount(which, tree.visits[fitted])
    return [
        KMeans(size, max_iter=50, random_state=seed)
        .fit(distinct, sample_weight=weights)
        .predict(tree.vectors)
        for size in sorted({min(size, len(distinct)) for size in sizes})
    ]


def merges(stage: Stage) -> Iterator[Stage]:
    yield stage
    while stage.size > 1:
        yield (stage := stage.merged())
