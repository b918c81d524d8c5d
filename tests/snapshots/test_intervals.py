"""Every kind of interval, on unequal clusters and on one set or three. See conftest.py."""

import numpy as np
import pandas as pd
from gardenpath.runs.cache import METHOD_VERSIONS
from gardenpath.stats import intervals
from gardenpath.stats.effects import factorial_effects


def invented(sets):
    cluster = np.repeat(range(10), [1, 1, 2, 2, 3, 3, 4, 4, 8, 8])
    # Waves stand in for noise, since a generator's stream may change with numpy's version.
    x, y, z = np.sin(np.outer([1.7, 2.9, 4.3], np.arange(sets * len(cluster)) ** 1.5))
    return pd.DataFrame(
        {
            "cluster": np.tile(cluster, sets),
            "repeat": np.arange(sets).repeat(len(cluster)),
            "x": x,
            "y": 2 + x + y,
            "z": z + x,
            "p_gp": x**4,
            "correct": x > -0.8,
            "after": y > -0.5,
            "always": True,
            "auc": intervals.auc_values(pd.Series(x + z), pd.Series(x > 0)),
        }
    )


def estimates(table):
    return {
        "mean": intervals.mean(table, "x"),
        "probability": intervals.mean(table, "p_gp"),
        "accuracy": intervals.mean(table, "correct"),
        "all correct": intervals.mean(table, "always"),
        "AUC": intervals.mean(table, "auc"),
        "gap": intervals.gap(table, "y", "z"),
        "change in accuracy": intervals.gap(table, "after", "correct"),
        "ratio": intervals.ratio(table, "x", "y"),
        "jackknife": intervals.jackknife(table, ["x", "y"], np.multiply),
        "correlation": intervals.correlation(table, "y", "z"),
        "partial correlation": intervals.correlation(table, "y", "z", "x"),
        "median": intervals.median(table.drop_duplicates("cluster"), "y"),
        "value of each set": intervals.per_set(table, lambda rows: rows["y"].max()),
        "share of each set": intervals.share_per_set(table, lambda rows: rows["correct"]),
    }


def test_intervals(snapshot):
    one, three = estimates(invented(1)), estimates(invented(3))
    tables = {name: pd.DataFrame([one[name], three[name]]) for name in one}
    rows = np.arange(36)
    regions = invented(1).assign(cluster=rows // 2, sentence_index=rows, region="verb")
    levels = pd.DataFrame({"within": rows % 2, "between": rows < 14}).astype(str)
    effects = factorial_effects(regions, levels, "y")
    snapshot("intervals", METHOD_VERSIONS["intervals"], tables | {"effects": effects}, 1e-5)
