"""Exact questions about deterministic automata."""

from collections.abc import Iterable

import numpy as np
from automata.fa.dfa import DFA
from automata.fa.gnfa import GNFA
from automata.fa.nfa import NFA

MOST_STATES = 500
_LENGTHS = range(1, 41)


def determinise(nfa: NFA) -> DFA | None:
    """The minimal DFA, or None if the subsets pass MOST_STATES: they can grow exponentially."""
    nfa = nfa.eliminate_lambda()
    subsets = [frozenset([nfa.initial_state])]
    for subset in subsets:
        for symbol in nfa.input_symbols:
            targets = (nfa.transitions.get(state, {}).get(symbol, ()) for state in subset)
            if (following := frozenset().union(*targets)) not in subsets:
                subsets.append(following)
        if len(subsets) > MOST_STATES:
            return None
    return canonical(DFA.from_nfa(nfa))


def canonical(dfa: DFA) -> DFA:
    """Minimal, without a dead state, and numbered in order of each state's shortest string."""
    dfa = dfa.to_partial(minify=True)
    order = [dfa.initial_state]
    for state in order:
        edges = dfa.transitions[state]
        order += [s for s in dict.fromkeys(edges[v] for v in sorted(edges)) if s not in order]
    transitions = {
        n: {v: order.index(t) for v, t in sorted(dfa.transitions[s].items())}
        for n, s in enumerate(order)
    }
    return from_table(dfa.input_symbols, transitions, {order.index(s) for s in dfa.final_states})


def from_table(symbols: Iterable[str], transitions: dict, accepting: Iterable[int]) -> DFA:
    """State 0 starts, and a missing edge rejects."""
    return DFA(
        states=set(transitions),
        input_symbols=set(symbols),
        transitions=transitions,
        initial_state=0,
        final_states=set(accepting),
        allow_partial=True,
    )


def state_after(dfa: DFA, text: str) -> int | None:
    state = dfa.initial_state
    for symbol in text:
        if (state := dfa.transitions[state].get(symbol)) is None:
            return None
    return state


def counterexample(found: DFA, true: DFA) -> str | None:
    """A shortest string on which the two disagree, or None if they are equivalent."""
    difference = found.to_complete().symmetric_difference(true.to_complete())
    # Breadth first over states: automata-lib would list every string of that length.
    queue, seen = [(difference.initial_state, "")], {difference.initial_state}
    for state, text in queue:
        if state in difference.final_states:
            return text
        for symbol, target in sorted(difference.transitions[state].items()):
            if target not in seen:
                seen.add(target)
                queue.append((target, text + symbol))
    return None


def precision_and_recall(found: DFA, true: DFA) -> tuple[float, float]:
    """By counting strings at each length to 40, averaged over the lengths that have any."""
    machines = (found.to_complete().intersection(true.to_complete()), found, true)
    both, *totals = ([dfa.count_words_of_length(n) for n in _LENGTHS] for dfa in machines)
    precision, recall = (
        [b / t for b, t in zip(both, total, strict=True) if t] or [0.0] for total in totals
    )
    return float(np.mean(precision)), float(np.mean(recall))


def regular_expression(dfa: DFA) -> str | None:
    """A short one, if there is any: state elimination explodes on all but small automata."""
    loops = sum(t <= s for s, edges in dfa.transitions.items() for t in set(edges.values()))
    if dfa.isempty() or loops > 8 or len(dfa.states) > 20:
        return None
    pattern = GNFA.from_dfa(dfa).to_regex() or "()"
    return pattern if len(pattern) <= 300 else None
