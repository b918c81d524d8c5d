"""H1, H4, H5, H8 and H9: the model against people."""

from itertools import combinations

import pandas as pd

from gardenpath.chapters.people.method import with_people
from gardenpath.claims.parts import (
    SUPPORTED,
    Part,
    beside_first_rule,
    bounded,
    missing,
    with_dictionaries,
)
from gardenpath.claims.wording import in_words, listed, literal, named
from gardenpath.data.contrasts import title
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import Estimate, correlation, gap, side_by_side

# Each claim's predictor, and what is accounted for first.
POOLED = {"H1": ("surprisal", None), "H4": ("balance", "surprisal")}
NATURAL, FORCED = "surprisal_3_words", "forced_3_words"


def _predictor(name: str, given: str | None) -> str:
    return f"{name} beyond {given}" if given else name


def _measured(people: pd.DataFrame) -> dict[str, tuple[str, str | None]]:
    return {claim: pair for claim, pair in POOLED.items() if pair[0] in people}


def pooled_correlations(people: pd.DataFrame) -> pd.DataFrame:
    """Over all items, with structure as a covariate: each variable loses its structure's mean."""
    rows = []
    for claim, (x, given) in _measured(people).items():
        columns = [name for name in (x, "slowdown", given) if name]
        table = people.dropna(subset=columns)
        groups = table.groupby(list(table.filter(["condition", "repeat"])))
        table = table.assign(**(table[columns] - groups[columns].transform("mean")))
        items = len(table.drop_duplicates(["condition", "item"]))
        rows.append((claim, _predictor(x, given), items, *correlation(table, x, "slowdown", given)))
    return pd.DataFrame(rows, columns=["claim", "predictor", "items", *Estimate._fields])


def pooled_claims(people: pd.DataFrame) -> list[Part]:
    """Their first rule asked the same of each structure alone."""
    parts = [
        bounded(claim, f"{items} items: r of {x} with slowdowns > 0", Estimate(*numbers), low=0)
        for claim, x, items, *numbers in pooled_correlations(people).to_numpy()
    ]
    first = [
        bounded(claim, "", correlation(own, x, "slowdown", given), low=0)
        for claim, (x, given) in _measured(people).items()
        for _, own in people.groupby("condition")
    ]
    return beside_first_rule(parts, first)


def each_item_once(people: pd.DataFrame) -> pd.DataFrame:
    """For what does not depend on the dictionaries."""
    return people.drop(columns="repeat", errors="ignore").drop_duplicates(["condition", "item"])


def size_claims(people: pd.DataFrame) -> list[Part]:
    groups = each_item_once(people).groupby("condition", sort=False)
    text = "{}: extra surprisal in bits, forced minus natural > 0"
    return [
        bounded("H8", text.format(title(str(c))), gap(own, FORCED, NATURAL), low=0)
        for c, own in groups
    ]


def order_claims(people: pd.DataFrame, claim: str = "H5", column: str = NATURAL) -> list[Part]:
    """Each pair of structures that people reliably order. Items with one number share their nouns,
    so they are paired, and take the first structure's verbs as their clusters."""
    table = each_item_once(people)
    table = table.assign(cluster=table.groupby("item")["cluster"].transform("first"))
    table = table.rename(columns={"condition": "structure"})
    human, model = (side_by_side(table, "structure", c) for c in ("slowdown", column))
    by_difficulty = table.groupby("structure")["slowdown"].mean().sort_values(ascending=False)
    parts = []
    for harder, easier in combinations(by_difficulty.index, 2):
        if gap(human, harder, easier).low > 0:
            text = f"extra surprisal in bits, {title(harder)} minus {title(easier)} > 0"
            parts.append(bounded(claim, text, gap(model, harder, easier), low=0))
    return parts or [missing(claim, "order", "People reliably order no two of these structures.")]


def judge(run: Run, tables: Tables) -> list[Part]:
    """People's own figures are not ours to store, so this fetches them again."""
    if not run["outside_data"]:
        why = f"The benchmark is outside data. Run `{run.command} -p outside_data True`."
        return [
            missing(claim, "comparison with people", why) for claim in CHAPTERS["people"].claims
        ]
    people = with_people(tables["predictors"])
    surprisal, *features = pooled_claims(people)
    parts = [
        surprisal,
        *order_claims(people),
        *size_claims(people),
        *order_claims(people, "H9", FORCED),
    ]
    return parts + (with_dictionaries(run, features) if features else [])


def _order(parts: list[Part], claim: str, who: str) -> str:
    return in_words(
        parts,
        claim,
        f"{who} orders the structures by difficulty as people do",
        f"{who} does not order the structures by difficulty as people do",
        f"it is unclear whether {who} orders the structures by difficulty as people do",
        "the order of the structures could not be tested",
    )


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    if not run["outside_data"]:
        return ["The comparison with people was not run, since it needs outside data."]
    sizes, limits, model = tables["sizes"], tables["limits"].iloc[-1], literal(run.facts["model"])

    def ranked(column: str, spec: str) -> str:
        rows = sizes.sort_values(column, ascending=False)[["condition", column]].to_numpy()
        return listed(f"{value:{spec}} on {named(name)}" for name, value in rows)

    predicts = [
        f"{what} {'predicts' if part.verdict == SUPPORTED else 'does not reliably predict'} which "
        f"sentences of a structure slow people most (r = {part.estimate:.2f})."
        for claim, what in (
            ("H1", "Its surprisal"),
            ("H4", "Beyond that, the balance of its features"),
        )
        for part in parts
        if part.claim == claim
    ]
    return [
        f"People lose, in milliseconds, {ranked('slowdown', '.0f')}. The model's extra surprisal, in "
        f"bits, is {ranked(NATURAL, '.1f')}: {_order(parts, 'H5', model)}.",
        f"Forced onto the garden path, it is {ranked(FORCED, '.1f')}: {_order(parts, 'H9', 'it then')}.",
        " ".join(predicts),
        f"What this cannot show: weak links. Even pooled, {limits['items']} items can be expected to "
        f"detect only an r of {limits['detectable']:.2f} or more, and noise in the reading times caps "
        f"r at about {limits['ceiling']:.2f}. Nor does a correlation show a shared mechanism.",
    ]
