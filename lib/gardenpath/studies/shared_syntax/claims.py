"""SS1 to SS10, and the results in plain sentences."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import pandas as pd

from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    SUPPORTED,
    Part,
    at_least,
    beside_first_rule,
    bounded,
    combine,
    missing,
    noted,
    share_of,
    untestable,
)
from gardenpath.claims.wording import listed
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import gap, jackknife, ratio
from gardenpath.studies.shared_syntax.heads import (
    MIN_CONSTRUCTIONS,
    Maps,
    as_maps,
    estimate,
    known,
    mean_correlation,
    similarities,
    studied,
)
from gardenpath.studies.shared_syntax.pairs import CONTROL, FILLER_GAP, NPI
from gardenpath.studies.shared_syntax.patching import DAS, FULL, LEFT_OUT, Head

STRENGTHS, TESTED = (0.8, 1.0, 1.5, 2.0), 1.5  # factors on the steered heads
_NEEDS = {"SS4": (FILLER_GAP, NPI), "SS5": (FILLER_GAP, NPI)}
_BETWEEN_FAMILIES = {
    SUPPORTED: "each family's heads also carry part of the other's effect, more than random or unrelated heads do",
    NOT_SUPPORTED: "at least one family's heads carry too little of the other's effect to count as shared",
    INCONCLUSIVE: "it is unclear whether the two families share heads",
}


def similarity_claims(maps: Maps, families: Mapping[str, Sequence[str]]) -> list[Part]:
    gaps, npis = (mean_correlation(maps, families[name]) for name in (FILLER_GAP, NPI))
    control = mean_correlation(maps, families[FILLER_GAP], [CONTROL] if CONTROL in maps else [])
    halves = similarities({name: maps[name] for name in families[NPI]}).query("first == second")
    return [
        bounded("SS1", "mean r among filler-gap constructions > 0.7", estimate(gaps), low=0.7),
        bounded(
            "SS1",
            "that, minus their r with the control > 0.3",
            estimate(gaps - control, limit=2),
            low=0.3,
        ),
        bounded(
            "SS4", "mean r, filler-gap minus NPI > 0.2", estimate(gaps - npis, limit=2), low=0.2
        ),
        at_least("SS4", "mean split-half r of NPI maps ≥ 0.8", halves["r"].mean(), 0.8),
    ]


def depth_claim(stable: pd.DataFrame, n_layers: int) -> list[Part]:
    top = stable[stable["chosen"] & (stable["family"] == FILLER_GAP)]
    early = top["layer"] < 2 * n_layers / 3
    return [share_of("SS3", "top heads in the first two thirds of the layers", early, 1)]


def recovery_claims(patched: pd.DataFrame) -> list[Part]:
    """From rows with the ODDS of `own` and of the `other` family's heads, and of the `whole` stream."""
    seen = patched[patched["split"] == "ID"]
    gaps = seen[seen["family"] == FILLER_GAP]
    splits = (
        patched[patched["family"] == FILLER_GAP]
        .pivot_table("own", "cluster", "split")
        .reset_index()
    )
    return [
        bounded(
            "SS2",
            "recovery by three heads chosen on other constructions > 0.5",
            ratio(gaps, "own", "whole"),
            low=0.5,
        ),
        *(
            bounded(
                "SS5",
                f"recovery of {name} by the other family's heads > 0.25",
                ratio(rows, "other", "whole"),
                low=0.25,
            )
            for name, rows in seen.groupby("family", sort=False)
        ),
        bounded("SS6", "three heads: OOD over ID odds > 0.8", ratio(splits, "OOD", "ID"), low=0.8),
    ]


def baseline_claims(baselines: pd.DataFrame, knows_control: bool) -> list[Part]:
    """SS5 also needs the `other` family's heads to do better, both ways, than heads that have
    nothing to do with it: the `random` triples, and those of the `unrelated` task."""
    parts = []
    for name, rows in baselines.groupby("family", sort=False):
        beaten = rows.filter(like="random").mean() < rows["other"].mean()
        parts.append(share_of("SS5", f"{name}: random triples beaten by those heads", beaten, 0.95))
        text = f"{name}: their recovery minus that of an unrelated task's heads > 0"
        if "unrelated" not in rows or not knows_control:
            parts.append(missing("SS5", text, "The model cannot do the unrelated task."))
            continue
        lead = jackknife(rows, ["other", "unrelated", "whole"], lambda a, b, whole: (a - b) / whole)
        parts.append(bounded("SS5", text, lead, low=0))
    return parts


def direction_claims(swaps: pd.DataFrame) -> list[Part]:
    def wide(rows: pd.DataFrame, column: str) -> pd.DataFrame:
        keyed = rows.assign(key=rows["method"] + " " + rows["split"])
        return keyed.pivot_table(column, "cluster", "key").reset_index()

    odds, selectivity = wide(swaps, "odds"), wide(swaps, "selectivity")
    gaps = wide(swaps[swaps["family"] == FILLER_GAP], "odds")
    columns = [f"{method} {split}" for method in (FULL, DAS) for split in ("OOD", "ID")]
    overfit = jackknife(odds, columns, lambda a, b, c, d: a / b - c / d)
    kept = ratio(odds, f"{FULL} OOD", f"{FULL} ID")
    return [
        bounded("SS6", "full vector: OOD over ID odds > 0.8", kept, low=0.8),
        bounded("SS7", "OOD/ID ratio, full vector minus DAS > 0", overfit, low=0),
        bounded("SS9", "DAS over probe, odds > 1.5", ratio(odds, "DAS ID", "probe ID"), low=1.5),
        bounded(
            "SS9",
            "DAS over probe, selectivity < 1.2",
            ratio(selectivity, "DAS ID", "probe ID"),
            high=1.2,
        ),
        bounded(
            "SS10",
            "odds, fitted on others over fitted on itself > 0.5",
            ratio(gaps, f"{LEFT_OUT} ID", "DAS ID"),
            low=0.5,
        ),
    ]


def steering_claims(judged: pd.DataFrame, on_blimp: bool) -> list[Part]:
    wide = judged[judged["family"] == FILLER_GAP].pivot_table("correct", "cluster", "plan")
    beaten = wide.filter(like="random").mean() < wide[f"× {TESTED}"].mean()
    gain = gap(wide.reset_index(), f"× {TESTED}", "× 1.0")
    parts = [
        bounded("SS8", f"filler-gap accuracy gained at × {TESTED} > 0", gain, low=0),
        share_of("SS8", "random triples beaten", beaten, 0.95),
    ]
    return (
        parts
        if on_blimp
        else noted(parts, "On the project's own pairs; BLiMP needs `-p outside_data True`.")
    )


def with_enough(parts: Sequence[Part], kept: Mapping[str, Sequence[str]]) -> list[Part]:
    """Withdraw the claims about a family that the model mostly fails."""
    judged = []
    for part in parts:
        short = [
            f for f in _NEEDS.get(part.claim, (FILLER_GAP,)) if len(kept[f]) < MIN_CONSTRUCTIONS
        ]
        why = f"Fewer than {MIN_CONSTRUCTIONS} {' and '.join(short)} constructions pass the behavioural check."
        judged += untestable([part], why) if short else [part]
    return judged


def judge(run: Run, tables: Tables) -> list[Part]:
    behaviour, recovered = tables["behaviour"], recovery_claims(tables["recovery"])
    knows_control = behaviour.loc[behaviour["family"] == CONTROL, "kept"].any()
    parts = [
        *similarity_claims(as_maps(tables["head_maps"]), studied(behaviour)),
        *depth_claim(tables["stability"], run.facts["n_layers"]),
        *recovered,
        *baseline_claims(tables["baselines"], knows_control),
        *direction_claims(tables["directions"]),
        *steering_claims(tables["judgements"], run["outside_data"]),
    ]
    first = with_enough([part for part in recovered if part.claim == "SS5"], known(behaviour))
    return beside_first_rule(with_enough(parts, known(behaviour)), first)


def _written(heads: Sequence[Head]) -> str:
    return listed(f"{layer}.{head}" for layer, head in heads)


def chosen_heads(top: Mapping[str, Sequence[Head]], stable: pd.DataFrame) -> list[str]:
    """Which heads were chosen, and how often resampled pairs choose them again."""
    same = stable.groupby("family")["same_three"].first()
    return [
        f"The top heads, as layer.head, are {_written(top[FILLER_GAP])} for filler-gap and "
        f"{_written(top[NPI])} for NPIs. Heads in both lists: "
        f"{_written([head for head in top[FILLER_GAP] if head in top[NPI]])}.",
        f"When the pairs are resampled, the same three come out {same[FILLER_GAP]:.0%} of the time "
        f"for filler-gap, and {same[NPI]:.0%} for NPIs.",
    ]


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    """What the study claimed, what this run found, and how far this model can speak to it."""
    behaviour, similar = tables["behaviour"], tables["similarity"].set_index(["first", "second"])
    r = {
        family: similar.loc[list(combinations(names, 2)), "r"].mean()
        for family, names in studied(behaviour).items()
    }
    recovered = next(part.estimate.value for part in parts if part.claim == "SS2")
    between = _BETWEEN_FAMILIES.get(
        combine(part.verdict for part in parts if part.claim == "SS5"),
        "whether the two families share heads could not be tested",
    )
    kept = behaviour.loc[behaviour["family"] != CONTROL, "kept"]
    millions = run.facts["million_parameters"]
    return [
        "Kumon and Yanaka claim that constructions with a gap, such as “who the nurse followed”, "
        "share a few attention heads, and that those which allow a word like “ever” do not.",
        f"Here the heads' effects correlate at {r[FILLER_GAP]:.2f} among the first family and "
        f"{r[NPI]:.2f} among the second, three heads carry {recovered:.0%} of a gap's effect, and "
        f"{between}.",
        f"With {millions:,} million parameters this model knows {kept.sum()} of the "
        f"{len(kept)} constructions, but a small model cannot refute a result on their models of "
        "a billion and more.",
    ]
