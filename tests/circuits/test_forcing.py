import math

import plain
import pytest
import torch
from gardenpath.circuits.forcing import Force, force, last_states, random_forces, reading_axis
from gardenpath.data.stimuli import version
from gardenpath.models.prompts import encode


def held_at(direction, goal):
    def edit(x):
        return torch.cat([x[:-1], x[-1:] + (goal - x[-1] @ direction) * direction])

    return edit


def test_forcing_is_holding_the_last_tokens_coordinate(any_lm, items):
    axis = reading_axis(any_lm, items)
    both = Force(axis.directions, axis.coordinates(last_states(any_lm, version(items, "gp"))))
    found = force(any_lm, items, {"none": None, "both": both, "second": both.only_in(1)})
    for name, layers in {"none": (), "both": (0, 1), "second": (1,)}.items():
        expected = []
        for prompt in encode(any_lm.vocabulary, items):
            goals = both.goals[prompt.index]
            edits = {f"resid_{n}": held_at(axis.directions[n], goals[n]) for n in layers}
            nats = (plain.log_prob(any_lm, prompt, own, edits) for own in prompt.continuations)
            expected += [-float(own) / math.log(2) for own in nats]
        assert list(found["surprisal"][found["forced"] == name]) == pytest.approx(
            expected, abs=1e-3
        )


def test_the_poles_are_the_unambiguous_versions(lm, items):
    axis = reading_axis(lm, items)
    places = [axis.place(last_states(lm, version(items, name))).mean() for name in ("post", "gp")]
    assert places == pytest.approx([0, 1], abs=1e-4) and len(axis.directions) == lm.n_layers - 1


def test_a_random_force_moves_as_far_as_the_true_one_along_another_direction(lm, items):
    axis, states = reading_axis(lm, items), last_states(lm, items)
    true = Force(axis.directions, axis.poles[1].expand(len(items), -1))
    first, second = random_forces(true, states, 2, seed=0)
    moves = [
        own.goals - torch.linalg.vecdot(states, own.directions) for own in (true, first, second)
    ]
    torch.testing.assert_close(moves[1:], [moves[0]] * 2)
    assert not torch.allclose(first.directions, second.directions)
