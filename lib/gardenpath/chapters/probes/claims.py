"""C13 to C17, and R22: what do parse probes make of a garden path?"""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from gardenpath.claims.parts import Part, at_least, bounded, noted, on_enough, with_dictionaries
from gardenpath.claims.reversal import READINGS, weaker_reading_lives
from gardenpath.claims.wording import describe_shortfalls, literal, named
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.sites import layer_of
from gardenpath.stats.intervals import (
    PROPORTION,
    SIGNED_UNIT,
    Estimate,
    across_sets,
    correlation,
    per_set,
    share_per_set,
)

INTEGRATED = "AtP-IG on probabilities"  # the paper's method, of the two in a recall table
_PREFERRED = {"NPZ": "GP", "NPS": "non-GP"}


def _count_probes(actions: pd.DataFrame, meets: Callable[[pd.DataFrame], pd.Series]) -> Estimate:
    """`meets` takes one seed's rows, and says yes or no for each site."""
    sites = actions["site"].nunique()
    # Rounding makes a whole count whole again, since it may be exactly what a claim needs.
    return Estimate(*(round(share * sites, 9) for share in share_per_set(actions, meets)))


def _keep_both(actions: pd.DataFrame) -> pd.Series:
    weaker = actions[READINGS].min(axis=1).groupby(actions["site"].to_numpy()).mean()
    return weaker > 0.1


def action_claims(actions: pd.DataFrame) -> list[Part]:
    """The paper leaves its last probe out of C13 and C14, and allows one more to differ."""
    sites = list(actions["site"].unique())
    early = actions[actions["site"].isin(sites[:-1])]
    needed = max(len(sites) - 2, 1)
    tally = f"probes, of the first {len(sites) - 1},"

    def leaning(table: pd.DataFrame, condition: str, verb: str, reading: str) -> Estimate:
        def leans(rows: pd.DataFrame) -> pd.Series:
            return rows.groupby("site")[READINGS].mean().idxmax(axis=1) == reading

        own = table[(table["condition"] == condition) & (table["verb"] == verb)]
        return _count_probes(own, leans)

    parts = []
    for condition, reading in _PREFERRED.items():
        name, rows = title(condition), early[early["condition"] == condition]
        count = leaning(early, condition, "ambiguous", reading)
        text = f"{name}: {tally} that lean {reading} ≥ {needed}"
        parts += on_enough([at_least("C13", text, count, needed)], rows)
        if len(rows):
            ambiguous = rows[rows["verb"] == "ambiguous"]
            keeping = _count_probes(ambiguous, _keep_both)
            text = f"{name}: {tally} whose weaker reading averages over 0.1 ≥ {needed}"
            parts += on_enough([at_least("C14", text, keeping, needed)], rows)
            long = rows.melt(list(rows.columns.drop(READINGS)), READINGS, "reading", "p")
            parts.append(weaker_reading_lives("C14", condition, long, "p"))
    most = len(sites) // 2 + 1
    for condition, verb, reading in (
        ("NPZ", "gp", "GP"),
        ("NPS", "gp", "GP"),
        ("NPS", "post", "non-GP"),
    ):
        text = f"{title(condition)}, {reading}-only verbs: probes of {len(sites)} that are right ≥ {most}"
        right = at_least("C15", text, leaning(actions, condition, verb, reading), most)
        parts += on_enough([right], actions[actions["condition"] == condition])
    return sorted(parts, key=lambda part: part.claim)


def item_claims(actions: pd.DataFrame, scores: pd.DataFrame) -> list[Part]:
    """From one site's actions and the model's own scores, both on ambiguous prefixes."""
    table = actions.merge(scores).eval("lean = GP - `non-GP`")
    return [
        bounded(
            "R22",
            f"{title(str(condition))}: r between the {site} probe's lean and m > 0",
            correlation(rows, "lean", "m"),
            low=0,
        )
        for (condition, site), rows in table.groupby(["condition", "site"], sort=False)
    ]


def last_probe_claim(uas: pd.DataFrame, n_layers: int) -> list[Part]:
    """`uas` is indexed by site, with a column for each seed."""
    last, margins = f"resid_{n_layers - 1}", []
    for _, own in uas.drop("embed", errors="ignore").items():
        margins.append(own.get(last, float("nan")) - own.drop(last, errors="ignore").min())
    text = "its UAS minus the lowest other block's < 0"
    return [bounded("C16", text, across_sets(margins, SIGNED_UNIT), high=0)]


def recall_claims(recall: pd.DataFrame, n_layers: int) -> list[Part]:
    rows = recall[(recall["method"] == INTEGRATED) & recall["condition"].isin(list(_PREFERRED))]
    depth = rows["site"].map(layer_of).astype(int)
    upper = depth.between(n_layers / 2, n_layers * 3 / 4)
    parts = []
    for where, own, least in (
        ("the embedding", rows[depth < 0], 0.5),
        ("upper-middle layers", rows[upper], 0.25),
    ):
        recalled = per_set(own, lambda rows: rows["recall"].mean(), PROPORTION)
        lead = per_set(own, lambda rows: (rows["recall"] - rows["chance"]).mean(), SIGNED_UNIT)
        parts.append(at_least("C17", f"recall at {where} ≥ {least}", recalled, least))
        parts.append(bounded("C17", f"recall at {where} minus chance > 0", lead, low=0))
    return parts


def best_site(accuracy: pd.DataFrame) -> str:
    """Of the probes, which come before the two baselines."""
    probes = accuracy[accuracy["measure"] == "UAS"].iloc[:-2]
    return str(probes.set_index("parser")["value"].idxmax())


def _best_on_ambiguous(tables: Tables) -> pd.DataFrame:
    actions, best = tables["actions"], best_site(tables["accuracy"])
    return actions[(actions["verb"] == "ambiguous") & (actions["site"] == best)]


def judge(run: Run, tables: Tables) -> list[Part]:
    n_layers = run.facts["n_layers"]
    parts = action_claims(tables["actions"])
    if "seeds" in tables:  # results of version 0.2 lack it
        uas = tables["seeds"].pivot_table("uas", "site", "repeat")
        parts += last_probe_claim(uas, n_layers)
    if run["probes"] == "local":
        trees = literal(Path(run["treebank"]).name)
        analogue = "An analogue of the paper's test, with probes retrained on"
        parts = noted(
            parts, f"{'The probes were trained on' if run.has_own_stimuli else analogue} {trees}."
        )
    parts += item_claims(_best_on_ambiguous(tables), tables["scores"])
    return parts + with_dictionaries(run, recall_claims(tables["recall"], n_layers))


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    uas = tables["accuracy"].query("measure == 'UAS'").set_index("parser")["value"]
    best = best_site(tables["accuracy"])
    lines = [
        f"The best probe ({best}) reaches a UAS of {uas[best]:.3f}, against {uas.iloc[-2]:.3f} on "
        f"random weights and {uas.iloc[-1]:.3f} for attaching each word to the next."
    ]
    for condition, rows in _best_on_ambiguous(tables).groupby("condition", sort=False):
        lines.append(
            f"{named(str(condition))}: that probe gives the GP parse {rows['GP'].mean():.2f} "
            f"and the non-GP parse {rows['non-GP'].mean():.2f}."
        )
    return lines + describe_shortfalls(parts)
