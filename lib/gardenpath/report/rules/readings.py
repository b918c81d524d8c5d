"""C12 to C17: are both readings present, in features and in probes?"""

import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.report.claims import Part, at_least, bounded, untestable
from gardenpath.runs.site_names import layer_of
from gardenpath.stats.intervals import Estimate, gap, mean, side_by_side

READINGS = ["GP", "non-GP"]
_RULED_OUT_BY = {"GP": "post", "non-GP": "gp"}
_PREFERRED = {"NPZ": "GP", "NPS": "non-GP"}


def _weaker_reading_lives(claim: str, condition: str, table: pd.DataFrame, column: str) -> Part:
    """`table` has a row per item, `verb` and `reading`."""
    weaker = str(table[table["verb"] == "ambiguous"].groupby("reading")[column].mean().idxmin())
    wide = side_by_side(table[table["reading"] == weaker], "verb", column)
    text = f"{title(condition)}: the weaker ({weaker}) reading, ambiguous minus ruled out > 0"
    return bounded(claim, text, gap(wide, "ambiguous", _RULED_OUT_BY[weaker]), low=0)


def feature_claims(groups: pd.DataFrame, conditions: list[str]) -> list[Part]:
    parts = []
    for condition in conditions:
        rows = groups[groups["condition"] == condition]
        for reading in READINGS:
            own = rows[(rows["reading"] == reading) & (rows["verb"] == "ambiguous")]
            text = f"{title(condition)}: share of {reading} features active > 0.5"
            part = bounded("C12", text, mean(own, "share"), low=0.5)
            parts += untestable([part], f"No {reading} feature was found.") if own.empty else [part]
        if rows["reading"].nunique() == 2:
            parts.append(_weaker_reading_lives("C12", condition, rows, "share"))
    return parts


def action_claims(actions: pd.DataFrame) -> list[Part]:
    """The paper leaves its last probe out of C13 and C14, and allows one more to differ."""
    sites = list(actions["site"].unique())
    early = actions[actions["site"].isin(sites[:-1])]
    needed = max(len(sites) - 2, 1)
    tally = f"probes, of the first {len(sites) - 1},"

    def leaning(table: pd.DataFrame, condition: str, verb: str, reading: str) -> float:
        rows = table[(table["condition"] == condition) & (table["verb"] == verb)]
        winners = rows.groupby("site")[READINGS].mean().idxmax(axis=1)
        return float((winners == reading).sum()) if len(rows) else float("nan")

    parts = []
    for condition, reading in _PREFERRED.items():
        name, rows = title(condition), early[early["condition"] == condition]
        count = leaning(early, condition, "ambiguous", reading)
        parts.append(
            at_least("C13", f"{name}: {tally} that lean {reading} ≥ {needed}", count, needed)
        )
        if len(rows):
            ambiguous = rows[rows["verb"] == "ambiguous"]
            weaker = ambiguous[READINGS].min(axis=1).groupby(ambiguous["site"]).mean()
            text = f"{name}: {tally} whose weaker reading averages over 0.1 ≥ {needed}"
            parts.append(at_least("C14", text, (weaker > 0.1).sum(), needed))
            long = rows.melt(["condition", "item", "cluster", "verb"], READINGS, "reading", "p")
            parts.append(_weaker_reading_lives("C14", condition, long, "p"))
    most = len(sites) // 2 + 1
    for condition, verb, reading in (
        ("NPZ", "gp", "GP"),
        ("NPS", "gp", "GP"),
        ("NPS", "post", "non-GP"),
    ):
        text = f"{title(condition)}, {reading}-only verbs: probes of {len(sites)} that are right ≥ {most}"
        parts.append(at_least("C15", text, leaning(actions, condition, verb, reading), most))
    return sorted(parts, key=lambda part: part.claim)


def last_probe_claim(uas: pd.Series, n_layers: int) -> list[Part]:
    """`uas` is indexed by site."""
    blocks, last = uas.drop("embed", errors="ignore"), f"resid_{n_layers - 1}"
    margin = blocks.get(last, float("nan")) - blocks.drop(last, errors="ignore").min()
    return [
        bounded("C16", "its UAS minus the lowest other block's < 0", Estimate.exact(margin), high=0)
    ]


def recall_claims(recall: pd.DataFrame, n_layers: int) -> list[Part]:
    rows = recall[
        recall["method"].str.startswith("AtP") & recall["condition"].isin(list(_PREFERRED))
    ]
    depth = rows["site"].map(layer_of).astype(int)
    upper = depth.between(n_layers / 2, n_layers * 3 / 4)
    parts = []
    for where, own, least in (
        ("the embedding", rows[depth < 0], 0.5),
        ("upper-middle layers", rows[upper], 0.25),
    ):
        lead = Estimate.exact((own["recall"] - own["chance"]).mean())
        parts.append(at_least("C17", f"recall at {where} ≥ {least}", own["recall"].mean(), least))
        parts.append(bounded("C17", f"recall at {where} minus chance > 0", lead, low=0))
    return parts
