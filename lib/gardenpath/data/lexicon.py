"""The model-written word lists behind the grammar, generated prefixes and sampling."""

from functools import cache

import pandas as pd

from gardenpath.runs.paths import shipped


@cache
def lexicon() -> dict[str, list[str]]:
    """Words by class. A repeated word is drawn more often."""
    table = pd.read_csv(shipped("data_csv") / "lexicon.csv")
    return {str(name): list(words) for name, words in table.groupby("class")["word"]}
