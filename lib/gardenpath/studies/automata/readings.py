"""What the clusters recovered from the garden-path language make of its two readings."""

import pandas as pd

from gardenpath.studies.automata.trials import Trial

_VERBS = {"e": "ambiguous", "t": "GP-only", "i": "non-GP-only"}


def clusters_at_the_noun(trial: Trial) -> pd.DataFrame:
    """After each verb, up to two adjectives and the noun: the cluster, and the chance that it
    gives a comma (GP) and a verb (non-GP). Prefixes that were never sampled are missing."""
    stage, node = trial.chosen, {prefix: n for n, prefix in enumerate(trial.tree.prefixes)}
    comma, verb = map(trial.language.symbols.index, "cv")
    rows = []
    for letter, kind in _VERBS.items():
        for prefix in (p for n in range(3) if (p := f"wn{letter}{'a' * n}n") in node):
            cluster = stage.labels[node[prefix]]
            rows.append(
                (trial.model, kind, prefix, cluster, *stage.emissions[cluster, [comma, verb]])
            )
    return pd.DataFrame(rows, columns=["model", "verb", "prefix", "state", "p_gp", "p_non_gp"])
