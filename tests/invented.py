"""Invented results, for testing the rules that judge claims."""

import numpy as np
import pandas as pd

YES, NO, UNSURE, CANNOT = "supported", "not supported", "inconclusive", "untestable"
DIRECTIONS = {"NPZ": False, "NPS": True}


def about(mean, rows, noise=0.002):
    """Nearly the same for each row, since equal values have no interval."""
    return mean + np.random.default_rng(1).normal(0, noise, len(rows))


def with_mass(scores, mass=0.4):
    return scores.assign(p_gp=about(mass / 2, scores), p_non_gp=mass / 2)


def table(keys, column, means, noise=0.002):
    """Twelve items around each of `means`, whose keys are space-separated values of `keys`."""
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        dict(zip(keys, (word.replace("_", " ") for word in key.split()), strict=True))
        | {"item": n, "cluster": n, column: mean + generator.normal(0, noise)}
        for key, mean in means.items()
        for n in range(12)
    )
