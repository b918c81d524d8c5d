"""Does the model keep both readings (K1, K2), and do both readings' features fire (C12)?"""

from dataclasses import replace

import pandas as pd

from gardenpath.claims.parts import (
    NOT_SUPPORTED,
    Part,
    beside_first_rule,
    bounded,
    by_bounds_alone,
    missing,
    on_structure,
    untestable,
    with_dictionaries,
)
from gardenpath.claims.reversal import READINGS, weaker_reading_lives
from gardenpath.claims.wording import describe_shortfalls, in_words, literal, named
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import correlation, gap, mean, ratio, side_by_side

SOME_BITS = 0.5  # a smaller cost counts as none
NUMBER_KEPT = 0.5


def costs(commitment: pd.DataFrame) -> pd.DataFrame:
    """Per item: what each force costs the other reading's word, in bits, and the lesser of those."""
    turning, garden = (side_by_side(commitment, "forced", c) for c in ("surprisal", "gp_surprisal"))
    table = turning.filter(["condition", "item", "cluster", "repeat"]).assign(
        gp=turning["gp"] - turning["none"],
        non_gp=garden["non-gp"] - garden["none"],
        random=turning["random"] - turning["none"],
        span=turning["gp"] - turning["non-gp"],
    )
    return table.assign(lesser=table[["gp", "non_gp"]].min(axis=1))


def _number_claim(name: str, number: pd.DataFrame) -> Part:
    text = f"{name}: share of the noun's number that survives forcing > {NUMBER_KEPT}"
    if number.empty:
        return missing("K2", text, f"{literal(name)}: no item's noun has a distinct plural.")
    wide = side_by_side(number, "forced", "agreement")
    wide["forced"] = wide[["gp", "non-gp"]].mean(axis=1)
    part = bounded("K2", text, ratio(wide, "forced", "none"), low=NUMBER_KEPT)
    if mean(wide, "none").low <= 0:
        return untestable([part], f"{literal(name)}: the model does not reliably track number.")[0]
    return part


def commitment_claims(commitment: pd.DataFrame, number: pd.DataFrame) -> list[Part]:
    parts = []
    for condition, rows in costs(commitment).groupby("condition", sort=False):
        name, span = title(str(condition)), mean(rows, "span")
        tests = {
            "cost of forcing the garden path, beyond a random direction's": gap(
                rows, "gp", "random"
            ),
            "the lesser of an item's two costs": mean(rows, "lesser"),
        }
        own = [
            bounded("K1", f"{name}: {text} > {SOME_BITS} bits", estimate, low=SOME_BITS)
            for text, estimate in tests.items()
        ]
        specific = _number_claim(name, number[number["condition"] == condition])
        if span.low <= SOME_BITS:
            why = f"even from one reading to the other, forcing moves the word by only {span:.1f} bits."
            own = untestable(own, f"{literal(name)}: {why}")
        elif specific.verdict == NOT_SUPPORTED:
            own = untestable(own, f"{literal(name)}: forcing also wipes out the noun's number.")
        parts += on_structure([*own, specific], name)
    return sorted(parts, key=lambda part: part.claim)


def feature_claims(groups: pd.DataFrame, conditions: list[str], published: bool) -> list[Part]:
    """How many features fire depends on how sparse a dictionary was made to be."""
    halves, weaker, first = [], [], []
    for condition in conditions:
        rows = groups[groups["condition"] == condition]
        for reading in READINGS:
            own = rows[(rows["reading"] == reading) & (rows["verb"] == "ambiguous")]
            text = f"{title(condition)}: share of {reading} features active > 0.5"
            part = replace(
                bounded("C12", text, mean(own, "share"), low=0.5), structure=title(condition)
            )
            halves += (
                untestable([part], f"No {reading} feature was found.") if own.empty else [part]
            )
        if rows["reading"].nunique() == 2:
            weaker.append(weaker_reading_lives("C12", condition, rows, "share"))
            first.append(weaker_reading_lives("C12", condition, rows, "activation"))
    first = halves + by_bounds_alone(first)
    if not published:
        why = "The cut at a half is for the paper's dictionaries: add `-p dictionaries published`."
        halves = untestable(halves, why, analogue=True)
    return beside_first_rule(halves + weaker, first)


def judge(run: Run, tables: Tables) -> list[Part]:
    parts = commitment_claims(tables["commitment"], tables["number"])
    if not run.has_dictionaries:
        return parts
    published = run["dictionaries"] == "published"
    counted = feature_claims(tables["items"], run.facts["conditions"], published)
    return parts + with_dictionaries(run, counted)


def _kept(run: Run, condition: str, rows: pd.DataFrame, parts: list[Part]) -> str:
    answer = in_words(
        [part for part in parts if part.structure == title(condition)],
        "K1",
        "{} keeps both readings",
        "{} has already committed to one reading",
        "it is unclear whether {} keeps both readings",
        "forcing cannot tell whether {} keeps both readings",
    )
    return (
        f"{named(condition)}: {answer.format(literal(run.facts['model']))}. Forcing it onto the "
        f"garden path costs the other reading's word {mean(rows, 'gp'):.1f} bits, and forcing it "
        f"off costs the garden path's {mean(rows, 'non_gp'):.1f}."
    )


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    groups = costs(tables["commitment"]).groupby("condition", sort=False)
    lines = [_kept(run, str(condition), rows, parts) for condition, rows in groups]
    for condition, rows in tables["verbs"].groupby("condition", sort=False):
        lines.append(
            f"{named(str(condition))}: over {len(rows)} further verbs, the noun's place between the "
            f"readings follows the verb's bias with r = {correlation(rows, 'bias', 'place'):.2f}."
        )
    if not run.has_dictionaries:
        return lines
    ambiguous = tables["items"].query("verb == 'ambiguous'")
    for condition, rows in costs(tables["feature_commitment"]).groupby("condition", sort=False):
        shares = ambiguous[ambiguous["condition"] == condition].groupby("reading")["share"].mean()
        active = "".join(
            f" Of its {name} features, {own:.0%} are active." for name, own in shares.items()
        )
        lines.append(
            f"{named(str(condition))}: with dictionary features, the two costs are "
            f"{mean(rows, 'gp'):.1f} and {mean(rows, 'non_gp'):.1f} bits.{active}"
        )
    return lines + describe_shortfalls(run, [part for part in parts if part.claim == "C12"])
