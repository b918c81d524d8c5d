"""Does clamping reverse the reading (C8 to C10, R14, R15), and does the model use the features
(I1, or P1 to P3 for minimal pairs)?"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from gardenpath.claims.parts import (
    UNTESTABLE,
    Part,
    at_least,
    beside_first_rule,
    bounded,
    by_value_alone,
    foregone,
    noted,
    on_enough,
    on_structure,
    untestable,
    with_dictionaries,
)
from gardenpath.claims.reversal import (
    crossings,
    describe_reversals,
    nothing_to_clamp,
    reversal,
    unmoved,
)
from gardenpath.claims.wording import describe_shortfalls, empty_circuit, listed, literal, named
from gardenpath.data.contrasts import is_own_label, title
from gardenpath.data.folds import IN_SAMPLE
from gardenpath.runs.declarations import OWN
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import (
    Estimate,
    gap,
    mean,
    ratio,
    share_per_set,
    side_by_side,
)

_REVERSALS = {"NPZ": "C8", "NPS": "C9"}
PAPERS_RANDOM = "paper's random"
SHARED = "at shared words"
LABELLED, LABELLED_SHARED = "labelled", "labelled, at shared words"
LABELLED_RANDOM = "random, as many as labelled"
MOST, LITTLE = 0.5, 0.25  # as shares of the gap
CONTROLS = (PAPERS_RANDOM, "random", "permuted")
INERT = 0.1  # the most that a random control may shift Δp, as a share of the clamps' shift
# Wald's sequential test, of a share of 90% of draws against one of 99%. It wrongly passes the first
# at most one time in 20, and wrongly fails the second one time in 100.
_SHARES, _ODDS = (0.9, 0.99), (1 / 100, 20)
_LOOKS = (32, 57, 82)  # the first numbers of draws at which it can pass, with 0, 1 and 2 misses


def by_draw(scores: pd.DataFrame) -> pd.DataFrame:
    """Each control's mean Δp over the items, for every draw."""
    keys = list(scores.filter(["condition", "intervention", "repeat", "draw"]))
    return scores.groupby(keys, sort=False, as_index=False)[["delta_p"]].mean()


def _against_draws(
    scores: pd.DataFrame, draws: pd.DataFrame, control: str, towards_gp: bool
) -> pd.DataFrame:
    """Each draw's mean Δp as `own`, beside its set's `targeted` one; the goal is positive."""
    targeted = scores[scores["intervention"] == "targeted"].groupby("repeat")["delta_p"].mean()
    rows, sign = draws[draws["intervention"] == control], 1 if towards_gp else -1
    return rows.assign(own=sign * rows["delta_p"], targeted=sign * rows["repeat"].map(targeted))


def _wins(draws: pd.DataFrame) -> pd.Series:
    # A permutation can give the targeted plan itself, which rounding must not turn into a win.
    tied = np.isclose(draws["targeted"], draws["own"], rtol=1e-3, atol=0)
    return (draws["targeted"] > draws["own"]) & ~tied


def _stays(draws: pd.DataFrame) -> pd.Series:
    return draws["own"] <= 0


def _beats(claim: str, name: str, draws: pd.DataFrame) -> Part:
    share = share_per_set(draws, _wins)
    return at_least(claim, f"{name}: share of draws that it beats ≥ 0.95", share, 0.95)


def rounds(run: Run) -> list[range]:
    """The draws of a control that are made between looks. Several sets share all the draws, since
    their interval needs them."""
    size = run.draws(0).size
    looks = [look for look in _LOOKS if look < size and run["repeats"] == 1]
    return [range(*ends) for ends in pairwise([0, *looks, size])]


def is_decided(met: pd.Series) -> bool:
    """Whether these draws already show on which side of 95% the share that meet a rule lies."""
    low, high = _SHARES
    odds = (high / low) ** met.sum() * ((1 - high) / (1 - low)) ** (~met).sum()
    return not _ODDS[0] < odds < _ODDS[1]


def is_settled(scores: pd.DataFrame, control: str, towards_gp: bool) -> bool:
    """Whether more draws of a control could still change its verdict, on one condition's scores."""
    draws = _against_draws(scores, by_draw(scores), control, towards_gp)
    if control == "permuted":
        return is_decided(_wins(draws)) and is_decided(_stays(draws))
    before = scores.loc[scores["intervention"] == "none", "delta_p"].mean() * (
        1 if towards_gp else -1
    )
    shifts, bound = draws["own"] - before, INERT * abs(draws["targeted"].mean() - before)
    # The mean shift, too, must be three of its standard errors from its bound.
    return is_decided(_wins(draws)) and abs(abs(shifts.mean()) - bound) >= 3 * shifts.sem()


def random_is_inert(
    name: str, scores: pd.DataFrame, draws: pd.DataFrame, towards_gp: bool, control: str
) -> list[Part]:
    """C10 for the paper's control, and R14 for our matched one."""
    claim = "C10" if control == PAPERS_RANDOM else "R14"
    text = f"{name}: random shift as a share of the targeted one, within ±{INERT}"
    delta = side_by_side(scores, "intervention", "delta_p")
    share = ratio(delta, (control, "none"), ("targeted", "none"))
    parts = [
        bounded(claim, text, share, low=-INERT, high=INERT),
        _beats(claim, name, _against_draws(scores, draws, control, towards_gp)),
    ]
    if unmoved(delta):
        return nothing_to_clamp(parts, name)
    if unmoved(delta, control):
        return [foregone(part, "The random clamps only zeroed silent features.") for part in parts]
    return on_enough(parts, scores)


def labels_matter(
    name: str, scores: pd.DataFrame, draws: pd.DataFrame, towards_gp: bool
) -> list[Part]:
    """R15. The bounds are those of the random controls: one draw in twenty."""
    text = f"{name}: Δp towards the goal, true minus permuted labels > 0"
    delta = side_by_side(scores, "intervention", "delta_p")
    lead = gap(delta, "targeted", "permuted") if towards_gp else gap(delta, "permuted", "targeted")
    draws, before = _against_draws(scores, draws, "permuted", towards_gp), mean(delta, "none")
    stay = share_per_set(draws, _stays)
    stays = at_least("R15", f"{name}: share of draws that do not cross zero ≥ 0.95", stay, 0.95)
    if not (before.high < 0 if towards_gp else before.low > 0):
        (stays,) = untestable([stays], f"{literal(name)} has no reliable preference to keep.")
    parts = [bounded("R15", text, lead, low=0), _beats("R15", name, draws), stays]
    return nothing_to_clamp(parts, name) if unmoved(delta) else on_enough(parts, scores)


def causal_claims(
    scores: pd.DataFrame,
    draws: pd.DataFrame,
    towards_gp: Mapping[str, bool],
    papers_rules: bool = True,
) -> list[Part]:
    """C8 and C9 are about the paper's rules, so a reversal by any others is the user's own."""
    reversals, controls = [], []
    for condition, direction in towards_gp.items():
        rows, name = scores[scores["condition"] == condition], title(condition)
        claim = _REVERSALS.get(condition, OWN) if papers_rules else OWN
        reversals += reversal(claim, name, rows, direction)
        drawn = draws[draws["condition"] == condition]
        for control in (PAPERS_RANDOM, "random"):
            controls += on_structure(random_is_inert(name, rows, drawn, direction, control), name)
        controls += on_structure(labels_matter(name, rows, drawn, direction), name)
    first = [
        by_value_alone(p) if p.bounds[0] == 0.95 and p.verdict != UNTESTABLE else p
        for p in controls
    ]
    return reversals + beside_first_rule(sorted(controls, key=lambda part: part.claim), first)


def _shares(name: str, copied: pd.DataFrame) -> list[Part]:
    wide = side_by_side(copied, "features", "moved")
    wide["gap"] = side_by_side(copied, "features", "gap")["syntactic"]
    carried, lead = (ratio(wide, moved, "gap") for moved in ("syntactic", ("syntactic", "random")))
    parts = [
        bounded("I1", f"{name}: share of the gap carried > {MOST}", carried, low=MOST),
        bounded(
            "I1",
            f"{name}: that, minus the share of random active features > {LITTLE}",
            lead,
            low=LITTLE,
        ),
    ]
    if wide["syntactic"].abs().max() < 1e-4:
        return untestable(parts, f"{literal(name)}: no syntactic feature was there to copy.")
    if mean(wide, "gap").low <= 0:
        return untestable(parts, f"{literal(name)}: the two versions do not reliably differ.")
    return parts


def interchange_claims(copied: pd.DataFrame) -> list[Part]:
    groups = copied.groupby(copied["condition"].map(title), sort=False)
    return [p for name, rows in groups for p in on_structure(_shares(str(name), rows), str(name))]


def _pair_shares(name: str, copied: pd.DataFrame) -> list[Part]:
    wide = side_by_side(copied, "features", "moved")
    wide["gap"] = side_by_side(copied, "features", "gap")["circuit"]
    lead = ratio(wide, ("circuit", "random"), "gap")
    tests = [
        ("P1", "circuit", "share of the gap carried", ratio(wide, "circuit", "gap"), MOST),
        ("P1", "circuit", "that, minus the share of random active features", lead, LITTLE),
        ("P2", SHARED, "share carried from shared words", ratio(wide, SHARED, "gap"), MOST),
    ]
    if LABELLED in wide:
        lead = ratio(wide, (LABELLED, LABELLED_RANDOM), "gap")
        tests += [
            ("P3", LABELLED, "share of the gap carried", ratio(wide, LABELLED, "gap"), MOST),
            ("P3", LABELLED, "that, minus the share of random active features", lead, LITTLE),
        ]
    parts = []
    for claim, plan, text, estimate, least in tests:
        part = [bounded(claim, f"{name}: {text} > {least}", estimate, low=least)]
        if wide[plan].abs().max() < 1e-4:
            part = untestable(part, f"{literal(name)}: no feature there differs between the two.")
        elif mean(wide, "gap").low <= 0:
            part = untestable(
                part, f"{literal(name)}: the model does not reliably make the contrast."
            )
        parts += part
    return parts


def pair_claims(copied: pd.DataFrame) -> list[Part]:
    parts = []
    for condition, rows in copied.groupby("condition", sort=False):
        name = title(str(condition))
        parts += [replace(part, structure=name) for part in _pair_shares(name, rows)]
    return sorted(parts, key=lambda part: part.claim)


def _with_labels(run: Run) -> str:
    names = run.facts.get("own_labels", [])
    quoted = listed(f"“{literal(name)}”" for name in names)
    return f"labelled {quoted}" if 0 < len(names) <= 4 else "that have your labels"


def describe_copies(run: Run, copied: pd.DataFrame) -> list[str]:
    lines, where = [], "the last region's" if "regions" in run.design else "the noun's"
    which = f"features {_with_labels(run)}" if run.facts.get("own_labels") else "syntactic features"
    for condition, rows in copied.groupby("condition", sort=False):
        shares = {name: ratio(own, "moved", "gap") for name, own in rows.groupby("features")}
        lines.append(
            f"{named(str(condition))}: copying {where} {which} between the two unambiguous "
            f"versions carries {shares['syntactic']:z.0%} of the gap between them, against "
            f"{shares['random']:z.0%} for random features."
        )
    return lines


def describe_pair_copies(run: Run, copied: pd.DataFrame, copies: pd.DataFrame) -> list[str]:
    """A line for each condition's circuit, after one for the user's labels if there are any."""
    of_labels, of_circuits = [], []
    for condition, rows in copied.groupby("condition", sort=False):
        shares = {name: ratio(own, "moved", "gap") for name, own in rows.groupby("features")}
        sizes = copies[copies["condition"] == condition].set_index("features")["size"]
        opening = f"{named(str(condition))}: on {rows['item'].nunique():,} held-out items, copying"
        if LABELLED in shares:
            of_labels.append(
                f"{opening} the {sizes[LABELLED]:.0f} circuit features {_with_labels(run)} "
                + _carries(shares[LABELLED], shares[LABELLED_RANDOM], shares[LABELLED_SHARED])
            )
        whole = "whole " if LABELLED in shares else ""
        of_circuits.append(
            f"{opening} the {whole}circuit's {sizes['circuit']:.0f} features "
            + _carries(shares["circuit"], shares["random"], shares[SHARED])
        )
    return of_labels + of_circuits


def _carries(share: Estimate, random: Estimate, shared: Estimate) -> str:
    return (
        f"between a prefix and its counterfactual carries {share:z.0%} of the gap in their log odds, "
        f"against {random:z.0%} for random features. From the words that the two share, it carries "
        f"{shared:z.0%}."
    )


def audit_by_label(audit: pd.DataFrame) -> pd.DataFrame:
    """The user's labels, over all halves and sets."""
    own = audit[audit["label"].map(is_own_label).astype(bool)]
    counts = (
        own[["confirmed", "chance"]].mul(own["features"], axis=0).assign(features=own["features"])
    )
    means = counts.astype(float).fillna(0).groupby(own["label"], sort=False).mean()
    shares = means[["confirmed", "chance"]].div(means["features"], axis=0)
    return shares.assign(features=means["features"].round().astype(int)).reset_index()[
        list(audit)[:4]
    ]


def describe_audit(audit: pd.DataFrame) -> str:
    each = (
        f"{row.confirmed:.0%} of those labelled “{literal(str(row.label))}” (by chance, {row.chance:.0%})"
        if pd.notna(row.confirmed)
        else f"none, since no feature is labelled “{literal(str(row.label))}”"
        for row in audit_by_label(audit).itertuples()
    )
    return (
        "In the audit, on example words kept out of the labelling, these features met their label's "
        f"rule again: {listed(each)}."
    )


def in_sample(run: Run) -> bool:
    """Whether the features are the authors', tested on the items that they chose them on."""
    return (run["labels"], run["stimuli"]) == ("paper", "paper")


def _tested(run: Run, tables: Tables) -> pd.DataFrame:
    """The main test's scores, under every intervention."""
    scores = pd.concat([tables["items"], tables["variations"]])
    return scores if in_sample(run) else scores[scores["split"] == "held_out"]


def _may_cancel(run: Run, scores: pd.DataFrame) -> dict[str, str]:
    """Why, for each condition that is not reversed and whose prefixes may lie on both sides."""
    rows = scores[scores["condition"].isin(run.facts.get("without_a_side", []))]
    return {
        str(name): f"{literal(str(name))}: its pairs share too few continuations or changes to be "
        "put on one side, so clamps may cancel and a reversal cannot be tested."
        for name, own in rows.groupby("condition", sort=False)
        if not crossings(own, run.facts["towards_gp"], "split")["reverses"].all()
    }


def judge(run: Run, tables: Tables) -> list[Part]:
    papers_rules = run["rules"] == "builtin" and run.design == ["prefixes"]
    scores, towards_gp = _tested(run, tables), run.facts["towards_gp"]
    cancelled = _may_cancel(run, scores)
    tested = {name: way for name, way in towards_gp.items() if name not in cancelled}
    parts = causal_claims(scores, tables["draws"], tested, papers_rules)
    for name, why in cancelled.items():
        own = causal_claims(scores, tables["draws"], {name: towards_gp[name]}, papers_rules)
        parts += untestable(own, why)
    if "pairs" in run.design:
        parts += pair_claims(tables["interchange"])
    else:
        parts += interchange_claims(tables["interchange"])
    parts = with_dictionaries(run, parts)
    if in_sample(run):
        return noted(parts, "In sample: the features were chosen on these items.")
    return parts


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    opening = "In sample, " if in_sample(run) else ""
    scores = _tested(run, tables)
    cancelled = _may_cancel(run, scores)
    scores = scores[~scores["condition"].isin(list(cancelled))]
    lines = [opening + line for line in describe_reversals(scores)]
    if run.has_own_stimuli and lines:
        lines[0] = lines[0].replace("Δp goes", "Δp = p(GP) − p(non-GP) goes")
    lines += cancelled.values()
    lines += [empty_circuit(condition, "threshold") for condition in run.facts["empty_circuits"]]
    for name, rows in tables["second_set"].groupby("half") if "second_set" in tables else ():
        found = "" if name == IN_SAMPLE else ", with features found on all of the others"
        lines += [f"On the `{name}` items{found}, {line}" for line in describe_reversals(rows)]
    if "pairs" in run.design:  # their main test is the interchange
        clamped = [f"Under clamps, {line}" for line in lines]
        lines = describe_pair_copies(run, tables["interchange"], tables["copies"]) + clamped
    else:
        lines += describe_copies(run, tables["interchange"])
    if "audit" in tables:  # beside the test of the labels
        first = len(run.facts["conditions"]) if "pairs" in run.design else len(lines)
        lines.insert(first, describe_audit(tables["audit"]))
    return lines + describe_shortfalls(run, parts)
