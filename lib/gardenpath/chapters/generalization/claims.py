"""C11: does the reversal hold on new sentences?"""

from collections.abc import Mapping

import pandas as pd

from gardenpath.claims.parts import Part, missing, with_dictionaries
from gardenpath.claims.reversal import describe_reversals, reversal
from gardenpath.data.contrasts import CONTRASTS, title
from gardenpath.runs.run import Run, Tables


def generalization_claims(scores: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    parts = []
    for (source, condition), rows in scores.groupby(["set", "condition"], sort=False):
        name = f"{title(str(condition))}, {source}"
        parts += reversal("C11", name, rows, towards_gp[str(condition)])
    if "SAP" not in set(scores["set"]):
        parts.append(
            missing("C11", "SAP prefixes", "The SAP prefixes need `-p outside_data True`.")
        )
    return parts


def _unrandom(tables: Tables) -> pd.DataFrame:
    return tables["items"].query("intervention != 'random'")


def judge(run: Run, tables: Tables) -> list[Part]:
    scores = _unrandom(tables)
    towards_gp = {name: contrast.towards_gp for name, contrast in CONTRASTS.items()}
    return with_dictionaries(run, generalization_claims(scores, towards_gp))


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    return [
        f"On the `{name}` prefixes, {line}"
        for name, rows in _unrandom(tables).groupby("set", sort=False)
        for line in describe_reversals(rows)
    ]
