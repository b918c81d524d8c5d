"""LaMFA: sample a network's strings, cluster their hidden states and count the transitions, merge
and denoise down to one cluster, and choose one of those stages."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from automata.fa.dfa import DFA
from automata.fa.nfa import NFA
from sklearn.cluster import KMeans

from gardenpath.studies.automata.languages import LONGEST, Language
from gardenpath.studies.automata.machines import determinise, state_after
from gardenpath.studies.automata.networks import Network, as_ids

TEMPERATURE, FLOOR = 0.1, 0.02
_WEAK_EDGE, _MOST_VECTORS = 0.1, 20_000
_LEAST_EMISSION = 0.001


@dataclass(frozen=True)
class Tree:
    """Many strings as one tree of prefixes, so that each prefix is counted once.

    Nodes are in order of length. The last column of `counts` and `probabilities` is the end.
    """

    prefixes: list[str]
    parents: np.ndarray  # [nodes]; -1 for a root
    symbols: np.ndarray  # [nodes]: what leads to it from its parent
    counts: np.ndarray  # [nodes, alphabet + 1]: how many strings go on with each symbol
    vectors: np.ndarray  # [nodes, width]
    probabilities: np.ndarray  # [nodes, alphabet + 1], the network's

    @property
    def visits(self) -> np.ndarray:
        return self.counts.sum(1)

    @property
    def levels(self) -> list[np.ndarray]:
        lengths = np.array([len(prefix) for prefix in self.prefixes])
        return np.split(np.arange(len(lengths)), np.flatnonzero(np.diff(lengths)) + 1)

    @property
    def strings(self) -> Counter[str]:
        return Counter(
            {p: int(n) for p, n in zip(self.prefixes, self.counts[:, -1], strict=True) if n}
        )

    def nats_per_string(self, probabilities: np.ndarray) -> float:
        return float(-(self.counts * np.log(probabilities.clip(1e-30))).sum() / self.visits[0])


def _grow(network: Network, alphabet: str, roots: Mapping[str, int], branch: Callable) -> Tree:
    """`branch` shares out a level's visits among next symbols."""
    prefixes: list[str] = []
    levels = []
    front = [(text, visits, -1, -1) for text, visits in roots.items()]
    for length in range(min(map(len, roots)), LONGEST + 1):
        if not (level := [node for node in front if len(node[0]) == length]):
            continue
        texts, visits, parents, symbols = map(list, zip(*level, strict=True))
        vectors = torch.cat([network(ids)[:, -1] for ids in as_ids(texts, alphabet).split(512)])
        probabilities = network.output(vectors).double().softmax(-1).numpy()
        counts = branch(texts, visits, probabilities)
        front = [node for node in front if len(node[0]) > length] + [
            (texts[n] + alphabet[v], counts[n, v], len(prefixes) + n, v)
            for n, v in np.argwhere(counts[:, :-1])
        ]
        prefixes += texts
        levels.append((parents, symbols, counts, vectors.numpy(), probabilities))
    return Tree(prefixes, *(np.concatenate(column) for column in zip(*levels, strict=True)))


def sample_tree(network: Network, alphabet: str, roots: Mapping[str, int], seed: int) -> Tree:
    """Continue each root that many times. Strings that pass the longest length never end."""
    generator = np.random.default_rng(seed)
    return _grow(network, alphabet, roots, lambda _, visits, p: generator.multinomial(visits, p))


def tree_of(network: Network, alphabet: str, strings: list[str]) -> Tree:
    steps: Counter[tuple[str, str]] = Counter()
    for text, count in Counter(strings).items():
        for place in range(len(text) + 1):
            steps[text[:place], text[place : place + 1]] += count

    def branch(texts: list[str], *_: object) -> np.ndarray:
        return np.array([[steps[text, symbol] for symbol in (*alphabet, "")] for text in texts])

    return _grow(network, alphabet, {"": len(strings)}, branch)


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


def merges(tree: Tree, labellings: list[np.ndarray], **settings: float) -> list[Stage]:
    """Every stage from each clustering down to one cluster."""
    stages = []
    for labels in labellings:
        stages.append(Stage.counted(tree, labels, **settings))
        while stages[-1].size > 1:
            stages.append(stages[-1].merged())
    return stages


def cross_entropies(stages: list[Stage], tree: Tree) -> np.ndarray:
    """Each stage's nats a string, following its likeliest edges. All stages walk the tree together."""
    offsets = np.cumsum([0, *(stage.size for stage in stages)])
    following = np.vstack(
        [stage.likeliest + offset for stage, offset in zip(stages, offsets, strict=False)]
    )
    costs = -np.log(np.vstack([stage.emissions for stage in stages]).clip(_LEAST_EMISSION))
    clusters = np.empty((len(tree.prefixes), len(stages)), np.int32)
    clusters[0] = offsets[:-1] + [stage.start for stage in stages]
    for nodes in tree.levels[1:]:
        clusters[nodes] = following[clusters[tree.parents[nodes]], tree.symbols[nodes, None]]
    node, symbol = tree.counts.nonzero()
    return tree.counts[node, symbol] @ costs[clusters[node], symbol[:, None]] / tree.visits[0]


def blind(stages: list[Stage], fresh: Tree) -> Stage:
    """The lowest BIC on fresh samples."""
    penalty = np.array([stage.outputs.size for stage in stages]) * np.log(fresh.visits.sum())
    return stages[int(np.argmin(2 * fresh.visits[0] * cross_entropies(stages, fresh) + penalty))]


def _success(stage: Stage, language: Language) -> np.ndarray:
    """[clusters, true states + 1]: the chance of going on to a valid end. The last state is dead."""
    dead = len(language.dfa.states)
    moves = [
        [language.dfa.transitions[q].get(v, dead) for q in range(dead)] + [dead]
        for v in language.symbols
    ]
    stop = np.outer(
        stage.emissions[:, -1], [q in language.dfa.final_states for q in range(dead + 1)]
    )
    step = (
        (stage.emissions[:, :-1, None] * stage.transitions).swapaxes(1, 2).reshape(stage.size, -1)
    )
    chance, targets = stop, np.array(moves)
    for _ in range(LONGEST):
        chance, before = stop + step @ chance[:, targets].reshape(-1, dead + 1), chance
        if (chance - before).max() < 1e-8:
            break
    return chance


def valid_rate(stage: Stage, language: Language) -> float:
    """The share of its non-empty strings that are valid: computed exactly, not sampled."""
    empty = stage.emissions[stage.start, -1]
    valid = _success(stage, language)[stage.start, 0] - empty * language.dfa.accepts_input("")
    return float(valid / max(1 - empty, 1e-12))


def completion_rate(stage: Stage, language: Language, starts: list[str]) -> float:
    """The chance that it completes the start of a valid string validly."""
    chance, rates = _success(stage, language), []
    for text in starts:
        cluster = stage.start
        for symbol in text:
            cluster = stage.likeliest[cluster, language.symbols.index(symbol)]
        rates.append(chance[cluster, state_after(language.dfa, text)])
    return float(np.mean(rates))


def guided(stages: list[Stage], language: Language) -> Stage:
    """As published: the best valid rate, to the precision of 10,000 samples, and then the smallest."""
    return max(stages, key=lambda stage: (round(valid_rate(stage, language), 4), -stage.size))
