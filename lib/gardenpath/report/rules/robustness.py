"""R1 to R12: this project's own claims about the mechanism."""

from collections.abc import Iterator, Mapping

import pandas as pd

from gardenpath.data.contrasts import title
from gardenpath.report.claims import Part, bounded, missing, share_of, untestable
from gardenpath.stats.intervals import Estimate, bootstrap, correlation, gap, mean, side_by_side
from gardenpath.stats.verdicts import SUPPORTED, between

SAME_DIRECTION = 0.7  # the cosine from which two decoder rows count as one feature
PREDICTORS = {
    "R8": ("surprisal", None),
    "R9": ("delta_p", None),
    "R10": ("balance", None),
    "R11": ("balance", "surprisal"),
}


def _towards_goal(
    scores: pd.DataFrame, towards_gp: Mapping[str, bool], across: str, column: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each condition's paired scores, signed so that the clamps' goal is positive."""
    for condition, rows in scores.groupby("condition", sort=False):
        signed = rows[column] * (1 if towards_gp[str(condition)] else -1)
        yield title(str(condition)), side_by_side(rows.assign(signed=signed), across, "signed")


def crossings(scores: pd.DataFrame, towards_gp: Mapping[str, bool], by: str) -> pd.DataFrame:
    """Whether Δp is reliably on the goal's side once clamped, and was on the other side before."""
    rows = []
    for setting, own in scores.groupby(by, sort=False):
        for name, wide in _towards_goal(own, towards_gp, "intervention", "delta_p"):
            crossed = between(mean(wide, "targeted"), low=0) == SUPPORTED
            rows.append((setting, name, crossed, crossed and mean(wide, "none").high < 0))
    return pd.DataFrame(rows, columns=[by, "structure", "on_goal_side", "reverses"])


def dictionary_claims(reversed_: pd.DataFrame, matches: pd.DataFrame) -> list[Part]:
    parts = [
        share_of("R1", f"{name}: settings in which it reverses", rows["reverses"], 0.8)
        for name, rows in reversed_.groupby("structure", sort=False)
    ]
    if reversed_["setting"].nunique() < 5:
        parts = untestable(parts, "The rule needs five settings: add `-p grid full`.", True)
    table = matches.assign(
        close=matches["cosine"] >= SAME_DIRECTION,
        cluster=matches.groupby(["site", "feature"]).ngroup(),
    )
    close = f"share with a counterpart at cosine ≥ {SAME_DIRECTION} > 0.5"
    return [
        *parts,
        bounded("R2", close, mean(table, "close"), low=0.5),
        bounded(
            "R2",
            "share whose counterpart has the same label > 0.5",
            mean(table, "same_label"),
            low=0.5,
        ),
    ]


def method_claims(steered: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    full = steered[steered["strength"] == 1]
    return [
        bounded(
            "R3",
            f"{name}: Δp towards the goal, features minus {other} > 0",
            gap(wide, "features", other),
            low=0,
        )
        for name, wide in _towards_goal(full, towards_gp, "method", "delta_p")
        for other in ("neurons", "mean direction")
    ]


def control_claims(controls: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    """On m, since an untrained model's probabilities are too small to move whatever happens."""
    parts = []
    for name, wide in _towards_goal(controls, towards_gp, "intervention", "m"):
        for control, before in (("shuffled labels", "none"), ("untrained", "untrained, none")):
            columns = [control, before, "targeted", "none"]
            share = bootstrap(wide, columns, lambda c, b, t, n: (c - b) / abs(t - n))
            parts.append(
                bounded("R4", f"{name}, {control}: share of the shift in m < 0.5", share, high=0.5)
            )
    return parts


def unseen_claims(unseen: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    parts = []
    for kind, own in unseen.groupby("set", sort=False):
        for name, wide in _towards_goal(own, towards_gp, "intervention", "m"):
            for plan, which in (
                ("targeted", ""),
                ("without last layer", " without last-layer clamps"),
            ):
                text = f"{name}, unseen {kind}: shift in m towards the goal{which} > 0"
                parts.append(bounded("R5", text, gap(wide, plan, "none"), low=0))
    return parts or [missing("R5", "unseen continuations", "These exist for NP/Z and NP/S only.")]


def probe_claims(parses: pd.DataFrame, towards_gp: Mapping[str, bool]) -> list[Part]:
    parts = []
    for name, wide in _towards_goal(
        parses.eval("lean = GP - `non-GP`"), towards_gp, "intervention", "lean"
    ):
        parts += [
            bounded(
                "R6",
                f"{name}: the probe moves towards the goal",
                gap(wide, "targeted", "none"),
                low=0,
            ),
            bounded(
                "R6",
                f"{name}: once clamped, it prefers the goal's parse",
                mean(wide, "targeted"),
                low=0,
            ),
        ]
    return parts


def people_correlations(people: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (claim, condition, f"{x} beyond {given}" if given else x.replace("delta_p", "Δp"))
        + correlation(own, x, "slowdown", given)
        for claim, (x, given) in PREDICTORS.items()
        for condition, own in people.groupby("condition", sort=False)
    ]
    return pd.DataFrame(rows, columns=["claim", "condition", "predictor", *Estimate._fields])


def people_claims(correlations: pd.DataFrame, command: str) -> list[Part]:
    if correlations.empty:
        why = f"The reading times are outside data. Run `{command} -p outside_data True`."
        return [missing(claim, "correlation with slowdowns", why) for claim in PREDICTORS]
    return [
        bounded(claim, f"{title(condition)}: r for {predictor} > 0", Estimate(*numbers), low=0)
        for claim, condition, predictor, *numbers in correlations.to_numpy()
    ]


def model_claims(scores: pd.DataFrame) -> list[Part]:
    parts = []
    for model, rows in scores[scores["condition"] == "NPZ"].groupby("model", sort=False):
        wide = side_by_side(rows, "intervention", "delta_p")
        parts += [
            bounded("R12", f"{model}: Δp unclamped > 0", mean(wide, "none"), low=0),
            bounded("R12", f"{model}: Δp once clamped < 0", mean(wide, "targeted"), high=0),
        ]
    if len(parts) < 4:
        return [missing("R12", "two models or more", "Run `causal` on at least two models first.")]
    return parts
