"""Invented results, for testing the rules that judge claims."""

import numpy as np
import pandas as pd

YES, NO, UNSURE, CANNOT = "supported", "not supported", "inconclusive", "untestable"
DIRECTIONS = {"NPZ": False, "NPS": True}


def table(keys, column, means, noise=0.002):
    """Twelve items around each of `means`, whose keys are space-separated values of `keys`."""
    generator = np.random.default_rng(0)
    return pd.DataFrame(
        dict(zip(keys, (word.replace("_", " ") for word in key.split()), strict=True))
        | {"item": n, "cluster": n, column: mean + generator.normal(0, noise)}
        for key, mean in means.items()
        for n in range(12)
    )
