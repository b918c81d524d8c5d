"""C13 to C17: what do parse probes make of a garden path?"""

from pathlib import Path

import pandas as pd

from gardenpath.claims.parts import (
    Part,
    at_least,
    beside_first_rule,
    bounded,
    by_bounds_alone,
    by_value_alone,
    foregone,
    missing,
    on_enough,
    on_structure,
    with_dictionaries,
    with_substitute,
)
from gardenpath.claims.reversal import READINGS, weaker_reading_lives
from gardenpath.claims.wording import describe_shortfalls, literal, named
from gardenpath.data.contrasts import title
from gardenpath.probes.readout import INTEGRATED, within_reach
from gardenpath.runs.run import Run, Tables
from gardenpath.sites import layer_of
from gardenpath.stats.intervals import (
    PROPORTION,
    SIGNED_UNIT,
    Estimate,
    mean,
    per_set,
    ratio,
)

_PREFERRED = {"NPZ": "GP", "NPS": "non-GP"}
_UNAMBIGUOUS = (("NPZ", "gp", "GP"), ("NPS", "gp", "GP"), ("NPS", "post", "non-GP"))


def _count_probes(rows: pd.DataFrame, column: str, least: float) -> Estimate:
    """How many sites' means pass `least`: from those that reliably do, to those that may."""
    means = [mean(own, column) for _, own in rows.groupby("site")]
    return Estimate(
        sum(own.value > least for own in means),
        sum(own.low > least for own in means),
        sum(not own.high <= least for own in means),
    )


def _leaning(actions: pd.DataFrame, condition: str, verb: str, reading: str) -> Estimate:
    rows = actions[(actions["condition"] == condition) & (actions["verb"] == verb)]
    lean = (rows["GP"] - rows["non-GP"]) * (1 if reading == "GP" else -1)
    return _count_probes(rows.assign(lean=lean), "lean", 0)


def _early(actions: pd.DataFrame) -> tuple[pd.DataFrame, str, int]:
    """The paper leaves its last probe out of C13 and C14, and allows one more to differ."""
    sites = list(actions["site"].unique())
    early = actions[actions["site"].isin(sites[:-1])]
    return early, f"probes, of the first {len(sites) - 1},", max(len(sites) - 2, 1)


def agreement_claim(actions: pd.DataFrame) -> list[Part]:
    (early, tally, needed), parts = _early(actions), []
    for condition, reading in _PREFERRED.items():
        text = f"{title(condition)}: {tally} that lean {reading} ≥ {needed}"
        part = at_least("C13", text, _leaning(early, condition, "ambiguous", reading), needed)
        parts += on_enough([part], early[early["condition"] == condition])
    return beside_first_rule(parts, list(map(by_value_alone, parts)))


def both_readings_claim(actions: pd.DataFrame) -> list[Part]:
    (early, tally, needed), parts = _early(actions), []
    for key, rows in early[early["condition"].isin(list(_PREFERRED))].groupby(
        "condition", sort=False
    ):
        name, ambiguous = title(str(key)), rows[rows["verb"] == "ambiguous"]
        keeping = _count_probes(ambiguous.assign(p=ambiguous[READINGS].min(axis=1)), "p", 0.1)
        text = f"{name}: {tally} whose weaker reading averages over 0.1 ≥ {needed}"
        parts += on_structure(on_enough([at_least("C14", text, keeping, needed)], rows), name)
        long = rows.melt(list(rows.columns.drop(READINGS)), READINGS, "reading", "p")
        parts.append(weaker_reading_lives("C14", str(key), long, "p"))
    return parts


def unambiguous_claim(actions: pd.DataFrame) -> list[Part]:
    """An embedding holds the word and nothing of its context, so its probe is the control."""
    sites, parts = actions["site"].nunique(), []
    for condition, verb, reading in _UNAMBIGUOUS:
        name, most = f"{title(condition)}, {reading}-only verbs", sites // 2 + 1
        text = f"{name}: probes of {sites} that are right ≥ {most}"
        part = at_least("C15", text, _leaning(actions, condition, verb, reading), most)
        parts += on_enough([part], actions[actions["condition"] == condition])
    first = list(map(by_value_alone, parts))
    bare = actions[actions["site"] == "embed"]
    if all(_leaning(bare, *case).value for case in _UNAMBIGUOUS):
        why = "A probe on bare embeddings is right too, so this shows only that the verbs differ."
        parts = [foregone(part, why) for part in parts]
    return beside_first_rule(parts, first)


def last_probe_claim(parses: pd.DataFrame, n_layers: int) -> list[Part]:
    """The paper compares the blocks, so the embedding is left out."""
    last, text = f"resid_{n_layers - 1}", "its UAS minus the lowest other block's < 0"
    wide = parses.pivot_table("directed", ["cluster", "repeat", "words"], "site")
    others = wide.drop(columns=["embed", last], errors="ignore")
    if last not in wide or others.columns.empty:
        return [missing("C16", text, "The last block and another one must both be probed.")]
    margins = ratio(wide.reset_index(), (last, str(others.sum().idxmin())), "words")
    part = bounded("C16", text, margins, high=0)
    return beside_first_rule([part], [bounded("C16", text, Estimate.exact(margins.value), high=0)])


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
    n_layers, actions, recall = run.facts["n_layers"], tables["actions"], tables["recall"]
    first = [
        by_value_alone(part) if part.bounds[0] else by_bounds_alone([part])[0]
        for part in both_readings_claim(actions)
    ]
    with_more = pd.concat([actions, tables.get("more_verbs")])
    parts = agreement_claim(actions) + beside_first_rule(both_readings_claim(with_more), first)
    parts += unambiguous_claim(actions) + last_probe_claim(tables["parses"], n_layers)
    shared = recall_claims(within_reach(recall), n_layers)
    parts += with_dictionaries(run, beside_first_rule(shared, recall_claims(recall, n_layers)))
    if run["probes"] != "local":
        return parts
    trees = literal(Path(run["treebank"]).name)
    return with_substitute(parts, f"smaller probes, trained here on the `{trees}` treebank")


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
    return lines + describe_shortfalls(run, parts)
