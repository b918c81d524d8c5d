"""Arc-standard parsing. Words count from 1, 0 is the root, and s1 is the top of the stack."""

from collections.abc import Sequence

SHIFT, S1_HEADS_S2, S2_HEADS_S1 = 0, 1, 2
ASTRAY = 3  # no action: the state cannot occur on the way to the right tree


def oracle(heads: Sequence[int]) -> list[tuple[int, int, int]] | None:
    """(s1, s2, action) for each state with two stack entries; None if arcs cross."""
    head = (-1, *heads)
    waiting = [head.count(word) for word in range(len(head))]
    stack, following, steps = [0, 1], 2, []
    while len(stack) > 1:
        s2, s1 = stack[-2:]
        if head[s2] == s1:
            action = S1_HEADS_S2
            waiting[head[stack.pop(-2)]] -= 1
        elif head[s1] == s2 and not waiting[s1] and (s2 or following == len(head)):
            action = S2_HEADS_S1
            waiting[head[stack.pop()]] -= 1
        elif following < len(head):
            action = SHIFT
            stack.append(following)
            following += 1
        else:
            return None
        steps.append((s1, s2, action))
    return steps


def stray_states(steps: Sequence[tuple[int, int, int]], words: int) -> list[tuple[int, int, int]]:
    """(s1, s2, ASTRAY) for the pairs that one wrong action reaches and the oracle never does."""
    stack, read, reached = [0, 1], 1, set()
    for s1, s2, action in steps:
        after = {SHIFT: [*stack, read + 1], S1_HEADS_S2: [*stack[:-2], s1], S2_HEADS_S1: stack[:-1]}
        legal = {SHIFT: read < words, S1_HEADS_S2: s2 > 0, S2_HEADS_S1: s2 > 0}
        reached |= {(new[-1], new[-2]) for move, new in after.items() if legal[move]}
        stack, read = after[action], read + (action == SHIFT)
    return [(*pair, ASTRAY) for pair in sorted(reached - {step[:2] for step in steps})]
