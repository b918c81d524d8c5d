"""Many strings as one tree of prefixes, so that the network reads each prefix once."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch

from gardenpath.studies.automata.networks import Network, as_ids
from gardenpath.studies.automata.strings import LONGEST


@dataclass(frozen=True)
class Tree:
    """Nodes are in order of length. The last column of `counts` and `probabilities` is the end."""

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
