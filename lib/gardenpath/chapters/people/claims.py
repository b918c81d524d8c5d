"""R8 to R11 and H1 to H7: the model against people."""

from itertools import combinations

import pandas as pd

from gardenpath.chapters.people.method import with_people
from gardenpath.claims.parts import Part, bounded, missing, with_dictionaries
from gardenpath.claims.wording import in_words, listed, named
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import Estimate, correlation, gap, side_by_side

PREDICTORS = {
    "R8": ("surprisal", None),
    "R9": ("delta_p", None),
    "R10": ("balance", None),
    "R11": ("balance", "surprisal"),
}
POOLED = {
    "H1": ("surprisal", "slowdown", None),
    "H2": ("delta_p", "slowdown", None),
    "H3": ("balance", "slowdown", None),
    "H4": ("balance", "slowdown", "surprisal"),
    "H6": ("delta_p", "took_gp", None),
    "H7": ("balance", "took_gp", None),
}
ON_FEATURES = ("R10", "R11", "H3", "H4", "H7")
OUTCOMES = {"slowdown": "slowdowns", "took_gp": "continuations"}


def _predictor(name: str, given: str | None) -> str:
    return f"{name} beyond {given}" if given else name.replace("delta_p", "Δp")


def people_correlations(people: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (claim, condition, _predictor(x, given), *correlation(own, x, "slowdown", given))
        for claim, (x, given) in PREDICTORS.items()
        for condition, own in people.groupby("condition", sort=False)
    ]
    return pd.DataFrame(rows, columns=["claim", "condition", "predictor", *Estimate._fields])


def pooled_correlations(people: pd.DataFrame) -> pd.DataFrame:
    """Over all items, with structure as a covariate: each variable loses its structure's mean."""
    rows = []
    for claim, (x, y, given) in POOLED.items():
        columns = [name for name in (x, y, given) if name]
        table = people.dropna(subset=columns)
        means = table.groupby(list(table.filter(["condition", "repeat"])))[columns].transform(
            "mean"
        )
        table = table.assign(**{name: table[name] - means[name] for name in columns})
        items = len(table.drop_duplicates(["condition", "item"]))
        estimate = correlation(table, x, y, given)
        rows.append((claim, OUTCOMES[y], _predictor(x, given), items, *estimate))
    return pd.DataFrame(rows, columns=["claim", "outcome", "predictor", "items", *Estimate._fields])


def people_claims(correlations: pd.DataFrame) -> list[Part]:
    return [
        bounded(claim, f"{title(condition)}: r for {predictor} > 0", Estimate(*numbers), low=0)
        for claim, condition, predictor, *numbers in correlations.to_numpy()
    ]


def pooled_claims(pooled: pd.DataFrame) -> list[Part]:
    return [
        bounded(claim, f"{items} items: r of {x} with {outcome} > 0", Estimate(*numbers), low=0)
        for claim, outcome, x, items, *numbers in pooled.to_numpy()
    ]


def order_claims(people: pd.DataFrame) -> list[Part]:
    """Each pair of structures that people reliably order. Items with one number share their nouns,
    so they are paired, and take the first structure's verbs as their clusters."""
    table = people.drop(columns="repeat", errors="ignore").drop_duplicates(["condition", "item"])
    table = table.assign(cluster=table.groupby("item")["cluster"].transform("first"))
    table = table.rename(columns={"condition": "structure"})
    human, model = (side_by_side(table, "structure", c) for c in ("slowdown", "surprisal_3_words"))
    by_difficulty = table.groupby("structure")["slowdown"].mean().sort_values(ascending=False)
    parts = []
    for harder, easier in combinations(by_difficulty.index, 2):
        if gap(human, harder, easier).low > 0:
            text = f"extra surprisal in bits, {title(harder)} minus {title(easier)} > 0"
            parts.append(bounded("H5", text, gap(model, harder, easier), low=0))
    return parts or [missing("H5", "order", "People reliably order no two of these structures.")]


_IN_WORDS = {
    "surprisal": "the model's surprise",
    "Δp": "its preference for the garden path",
    "balance": "the balance of its features",
}


def within_structures(correlations: pd.DataFrame) -> str:
    hits = (correlations["low"] > 0).groupby(correlations["claim"]).sum()
    return (
        f"Of {correlations['condition'].nunique()} structures taken alone, surprisal reliably "
        f"predicts which sentences slow people down in {hits['R8']}, Δp in {hits['R9']} and the "
        f"features in {hits['R10']}; the features add to surprisal in {hits['R11']}."
    )


def _who_predicts(pooled: pd.DataFrame, outcome: str, what: str) -> str:
    rows = pooled[(pooled["outcome"] == outcome) & pooled["predictor"].isin(list(_IN_WORDS))]
    names = rows["predictor"].map(_IN_WORDS) + rows["value"].map(" (r = {:.2f})".format)
    names, reliable = names.str.replace("-", "−"), rows["low"] > 0
    if not reliable.any():
        return f"{what} is not reliably predicted by {' or '.join(names)}."
    failures = "" if reliable.all() else f", but not by {' or '.join(names[~reliable])}"
    return f"{what} is reliably predicted by {listed(names[reliable])}{failures}."


def _order(parts: list[Part], sizes: pd.DataFrame) -> str:
    def ranked(column: str, unit: str) -> str:
        rows = sizes.sort_values(column, ascending=False)[["condition", column]].to_numpy()
        return listed(f"{value:{unit}} on {named(name)}" for name, value in rows)

    answer = in_words(
        parts,
        "H5",
        "The model orders the structures by difficulty as people do.",
        "The model does not order the structures by difficulty as people do.",
        "It is unclear whether the model orders the structures by difficulty as people do.",
        "The order of the structures could not be tested.",
    )
    return (
        f"{answer} People lose, in milliseconds, {ranked('slowdown', '.0f')}. The model's extra "
        f"surprisal, in bits, is {ranked('surprisal_3_words', '.1f')}."
    )


def judge(run: Run, tables: Tables) -> list[Part]:
    """People's own figures are not ours to store, so this fetches them again."""
    if not run["outside_data"]:
        why = f"The benchmark is outside data. Run `{run.command} -p outside_data True`."
        claims = [*PREDICTORS, *POOLED, "H5"]
        return [missing(claim, "comparison with people", why) for claim in claims]
    people = with_people(tables["predictors"])
    parts = people_claims(people_correlations(people)) + pooled_claims(pooled_correlations(people))
    parts += order_claims(people)
    on_features = with_dictionaries(run, [part for part in parts if part.claim in ON_FEATURES])
    return [part for part in parts if part.claim not in ON_FEATURES] + on_features


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    if not run["outside_data"]:
        return ["The comparison with people was not run, since it needs outside data."]
    people = with_people(tables["predictors"])
    pooled, limits = pooled_correlations(people), tables["limits"].iloc[-1]
    slowing = _who_predicts(pooled, "slowdowns", "Which sentences of a structure slow people most")
    beyond = pooled.set_index("claim").loc["H4"]
    adds = "add" if beyond["low"] > 0 else "do not reliably add"
    partial = Estimate(beyond["value"], beyond["low"], beyond["high"])
    return [
        f"{slowing} The features {adds} to the surprise (partial r = {partial:.2f}).",
        _who_predicts(pooled, "continuations", "Which reading people give a prefix"),
        _order(parts, tables["sizes"]),
        within_structures(people_correlations(people)),
        f"What this cannot show: weak links. Even pooled, {limits['items']} items can be expected to "
        f"detect only an r of {limits['detectable']:.2f} or more, and noise in the reading times caps "
        f"r at about {limits['ceiling']:.2f}. Nor does a correlation show a shared mechanism.",
    ]
