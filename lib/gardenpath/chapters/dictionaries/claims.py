"""The chapter's finding. It makes no claim of its own."""

from pathlib import Path

import pandas as pd

from gardenpath.claims.parts import POOR_LOSS, Part
from gardenpath.claims.wording import literal
from gardenpath.runs.run import Run, Tables


def over_sets(table: pd.DataFrame, by: str) -> pd.DataFrame:
    return table.drop(columns="repeat").groupby(by, sort=False, as_index=False).mean()


def judge(run: Run, tables: Tables) -> list[Part]:
    return []


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    sites, known = over_sets(tables["sites"], "site"), over_sets(tables["audit"], "label").dropna()
    poor = list(sites.loc[~(sites["loss_recovered"] >= POOR_LOSS), "site"])
    lines = [
        f"The median site has {sites['variance_explained'].median():.0%} of its variance explained "
        f"and {sites['loss_recovered'].median():.0%} of its loss recovered, "
        f"with {sites['dead'].median():.0%} of features dead.",
        f"Sites that recover under {POOR_LOSS:.0%} of the loss: {', '.join(poor) or 'none'}.",
    ]
    if len(known):
        weights = known["features"] / known["features"].sum()
        confirmed, chance = (weights.dot(known[column]) for column in ("confirmed", "chance"))
        worst = known.sort_values("confirmed", kind="stable").iloc[0]
        treebank = "ewt" if run["outside_data"] else literal(Path(run["treebank"]).name)
        lines.append(
            f"{confirmed:.0%} of labels hold on {run.facts['audited_sentences']:,} unseen "
            f"`{treebank}` sentences, against {chance:.0%} by chance. The least reliable is "
            f"{worst['label']}, at {worst['confirmed']:.0%}."
        )
    return lines
