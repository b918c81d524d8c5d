"""Choosing a stage: blind, from the network's own samples, or guided by the true language."""

import numpy as np

from gardenpath.studies.automata.extraction import Stage
from gardenpath.studies.automata.languages import Language
from gardenpath.studies.automata.machines import state_after
from gardenpath.studies.automata.strings import LONGEST
from gardenpath.studies.automata.trees import Tree

_LEAST_EMISSION = 0.001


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
