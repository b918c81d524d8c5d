"""Results that pass and fail the claims about patching."""

import numpy as np
from gardenpath.chapters.patching import claims as patching
from invented import CANNOT, NO, YES, table


def sets(heads=0.9, neurons=0.8, random=0.1, gap=1.0):
    means = {"head chosen": heads, "neuron chosen": neurons}
    rows = table(
        ["kind", "choice"], "moved", means | {"head random": random, "neuron random": random}
    )
    gaps = gap + np.where(rows["item"] % 2, 0.1, -0.1)
    return rows.assign(
        condition="NPZ", gap=gaps, size=rows["kind"].map({"head": 10, "neuron": 100})
    )


def carried(das=0.8, **changes):
    own = sets(**changes)
    directions = table(["method"], "moved", {"DAS": das}).assign(condition="NPZ", gap=own["gap"])
    return patching.carrier_claims(own, directions)


CASES = [
    ("PA1 PA2 PA3", YES, carried),
    ("PA1", NO, lambda: carried(heads=0.4)),
    ("PA2", NO, lambda: carried(neurons=0.4)),
    ("PA1 PA2", NO, lambda: carried(random=0.75)),
    ("PA3", NO, lambda: carried(das=0.3)),
    ("PA1 PA2 PA3", CANNOT, lambda: carried(gap=0.01)),
]
