"""Other ways to get an automaton. Each returns None if its answer grows too large."""

import random
from collections.abc import Iterable
from typing import Any

import networkx as nx
import numpy as np
from aalpy.base import SUL, Oracle
from aalpy.learning_algs import run_Alergia, run_Lstar
from automata.fa.dfa import DFA

from gardenpath.studies.automata.extraction import FLOOR, Stage, Tree
from gardenpath.studies.automata.languages import LONGEST
from gardenpath.studies.automata.machines import MOST_STATES, canonical, from_table
from gardenpath.studies.automata.networks import Network, as_ids

RAW = {"temperature": 1.0, "floor": 0.0}  # no denoising
_MOST_HYPOTHESIS, _SAME_COSINE, _BUSIEST = 50, 0.99, 2_000


def louvain(tree: Tree, stage: Stage, alphabet: str, seed: int) -> DFA | None:
    """Communities in the graph of transitions between clusters."""
    graph = nx.from_numpy_array(stage.moves.sum(1), create_using=nx.DiGraph)
    groups = nx.community.louvain_communities(graph, seed=seed)
    community = {cluster: n for n, group in enumerate(groups) for cluster in group}
    return Stage.counted(tree, np.array([community[c] for c in stage.labels])).dfa(alphabet)


def alergia(strings: Iterable[str], alphabet: str) -> DFA | None:
    """State merging on strings alone. In AALpy's chain, a state is named by the symbol just read."""
    chain = run_Alergia([["^", *text, "$"] for text in strings] or [["^"]], "mc", eps=0.05)
    states = sorted(chain.states, key=lambda state: state is not chain.initial_state)
    number = {state: n for n, state in enumerate(states)}
    edges = {n: {t.output: number[t] for t, _ in s.transitions} for s, n in number.items()}
    accepting = [n for n, moves in edges.items() if moves.pop("$", None) is not None]
    return canonical(from_table(alphabet, edges, accepting)) if len(states) <= MOST_STATES else None


def prefix_merging(tree: Tree, alphabet: str) -> DFA | None:
    """Merge the busiest prefixes that agree on acceptance and have nearly the same vector."""
    unit = tree.vectors / np.linalg.norm(tree.vectors, axis=1, keepdims=True).clip(1e-12)
    accepts, labels = tree.probabilities[:, -1] >= FLOOR, np.full(len(unit), -1)
    leaders: list[int] = []
    for node in np.argsort(-tree.visits, kind="stable")[:_BUSIEST]:
        if labels[node] < 0:
            near = (unit @ unit[node] > _SAME_COSINE) & (accepts == accepts[node])
            labels[near & (labels < 0)] = len(leaders)
            leaders.append(node)
        if len(leaders) > MOST_STATES // 2:
            return None
    rare = labels < 0
    labels[rare] = (unit[rare] @ unit[leaders].T).argmax(1)
    return Stage.counted(tree, labels, **RAW).dfa(alphabet)


class _GaveUpError(Exception):
    """One round of L* can add states without end if the network follows no small automaton."""


class _Membership(SUL):
    """A string belongs if the network gives every step, the end included, at least FLOOR."""

    def __init__(self, network: Network, alphabet: str, most: int) -> None:
        super().__init__()
        self._network, self._alphabet, self._word = network, alphabet, ""
        self._most = most

    def answers(self, words: list[str]) -> np.ndarray:
        """[words, longest + 1]: whether each prefix belongs."""
        ids = as_ids(words, self._alphabet)
        allowed = self._network.output(self._network(ids)).softmax(-1) >= FLOOR
        steps = allowed[:, :-1].gather(2, ids[:, 1:, None])[..., 0].cumprod(1).numpy()
        return np.pad(steps, ((0, 0), (1, 0)), constant_values=1) & allowed[..., -1].numpy()

    def query(self, word: tuple) -> list[bool]:
        self.num_queries += 1
        if self.num_queries > self._most or len(word) > LONGEST:
            raise _GaveUpError
        return self.answers(["".join(word)])[0, bool(word) :].astype(bool).tolist()

    def pre(self) -> None:
        self._word = ""

    def post(self) -> None:
        """Nothing needs resetting."""

    def step(self, letter: str | None) -> bool:
        self._word += letter or ""
        return self.query(tuple(self._word))[-1]


class _TestStrings(Oracle):
    def __init__(self, alphabet: str, membership: _Membership, strings: Iterable[str]) -> None:
        super().__init__(list(alphabet), membership)
        words = sorted({text for text in strings if text}, key=lambda text: (len(text), text))
        pieces = [words[start : start + 256] for start in range(0, len(words), 256)]
        self._known = {
            w: bool(row[len(w)])
            for piece in pieces
            for w, row in zip(piece, membership.answers(piece), strict=True)
        }

    def find_cex(self, hypothesis: Any) -> tuple | None:
        if len(hypothesis.states) >= _MOST_HYPOTHESIS:
            return None
        run = hypothesis.execute_sequence
        wrong = (
            w
            for w, belongs in self._known.items()
            if run(hypothesis.initial_state, w)[-1] != belongs
        )
        return next(map(tuple, wrong), None)


def l_star(
    network: Network, alphabet: str, samples: list[str], seed: int, queries: int
) -> DFA | None:
    generator = random.Random(seed)
    noise = ["".join(generator.choices(alphabet, k=generator.randint(1, 12))) for _ in samples]
    membership = _Membership(network, alphabet, queries)
    oracle = _TestStrings(alphabet, membership, samples + noise)
    try:
        learned = run_Lstar(
            list(alphabet), membership, oracle, "dfa", cache_and_non_det_check=False, print_level=0
        )
    except _GaveUpError:
        return None
    states = sorted(learned.states, key=lambda state: state is not learned.initial_state)
    edges = {
        n: {v: states.index(t) for v, t in s.transitions.items()} for n, s in enumerate(states)
    }
    return canonical(
        from_table(alphabet, edges, [n for n, s in enumerate(states) if s.is_accepting])
    )
