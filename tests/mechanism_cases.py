"""Results that pass and fail the claims about interchange, spans, rivals and gradation."""

import numpy as np
import pandas as pd
from further_cases import clamped
from gardenpath.chapters.causal.claims import interchange_claims, pair_claims
from gardenpath.chapters.probes.claims import item_claims
from gardenpath.chapters.readings.claims import gradation_claims
from gardenpath.chapters.robustness import claims as rules
from gardenpath.chapters.robustness.method import at_equal_disturbance
from invented import CANNOT, DIRECTIONS, NO, UNSURE, YES, about, table


def copying(number=0.0, gap=1.0, noise=0.002, sets=(0,), **changes):
    shares = {"syntactic": 0.9, "without_last_layer": 0.7, "random": 0, "other": 0.3, "DAS": 0.9}
    copied = table(["features"], "moved", shares | changes, noise).assign(condition="NPZ")
    copied["gap"] = about(gap, copied)
    copied = pd.concat(
        copied.assign(repeat=n, moved=copied["moved"] + offset) for n, offset in enumerate(sets)
    )
    numbers = table(["condition"], "moved", {"NPZ": number}).assign(gap=1.0)
    return interchange_claims(copied, numbers)


def copying_pairs(gap=1.0, noise=0.002, **changes):
    shares = {"circuit": 0.9, "at_shared_words": 0.7, "random": 0.1} | changes
    copied = table(["features"], "moved", shares, noise)
    return pair_claims(copied.assign(condition="a", gap=about(gap, copied)))


def copying_labelled(share, random=0.1):
    return copying_pairs(labelled=share, **{"random,_as_many_as_labelled": random})


def spans(within, random):
    rows = pd.DataFrame({"site": "embed", "feature": range(9), "random": random})
    return rules.span_claims(rows.assign(within=about(within, rows)))


def steering(features, cost):
    """Both rivals move by 1 for a disturbance of 1, at full strength."""
    full = clamped("m", "method", features=-features, neurons=-1, mean_direction=-1)
    full["disturbance"] = np.where(full["method"] == "features", cost, 1)
    steered = pd.concat(
        full.assign(strength=s, m=s * full["m"], disturbance=s * full["disturbance"])
        for s in (0, 0.5, 1)
    ).assign(delta_p=lambda rows: rows["m"], repeat=0)
    matched = at_equal_disturbance(steered)
    assert np.allclose(matched["disturbance"], min(cost, 1))
    return rules.method_claims(steered, DIRECTIONS) + rules.disturbance_claims(matched, DIRECTIONS)


def unseen(goal, random):
    scores = clamped("m", none=1, targeted=-1, random=random).assign(set="words")
    probability = np.where(scores["intervention"] == "targeted", goal, 0.1)
    return rules.unseen_goal_claims(
        scores.assign(p_gp=about(probability, scores), p_non_gp=about(probability, scores)),
        DIRECTIONS,
    )


def graded(curve):
    bias = np.linspace(-1, 1, 50)
    share = curve(bias) + np.random.default_rng(0).normal(0, 0.05, 50)
    verbs = pd.DataFrame({"condition": "NPZ", "cluster": range(50), "bias": bias})
    return gradation_claims(
        pd.concat(
            [verbs.assign(reading="GP", share=share), verbs.assign(reading="non-GP", share=-share)],
            ignore_index=True,
        )
    )


def item_by_item(slope):
    scores = table(["condition"], "m", {"NPZ": 0}, noise=1)
    lean = slope * scores["m"] + np.random.default_rng(1).normal(0, 0.1, 12)
    return item_claims(
        scores.drop(columns="m").assign(site="resid_3", GP=lean, **{"non-GP": 0}), scores
    )


def idle_untrained_model():
    scores = clamped("m", none=1, targeted=-1, shuffled_labels=0.9)
    idle = scores.query("intervention == 'none'")
    both = [idle.assign(intervention=name) for name in ("untrained", "untrained, none")]
    return rules.control_claims(pd.concat([scores, *both]), DIRECTIONS)


def probe_already_there():
    parses = clamped("GP", none=-0.2, targeted=-0.4).assign(**{"non-GP": 0})
    return rules.probe_claims(parses, DIRECTIONS)


CASES = [
    ("I1 I2 I3 I4 I5", YES, copying),
    ("I1 I3 I4", NO, lambda: copying(syntactic=0.27)),
    ("I1", NO, lambda: copying(random=0.8)),
    ("I1", UNSURE, lambda: copying(sets=(-0.4, 0, 0.4))),
    ("I2", NO, lambda: copying(without_last_layer=0.2)),
    ("I4", CANNOT, lambda: copying(DAS=0.1)),
    ("I5", NO, lambda: copying(number=0.5)),
    ("I1 I2 I3 I4 I5", CANNOT, lambda: copying(syntactic=0, noise=0)),
    ("I1 I2 I3 I4", CANNOT, lambda: copying(gap=-1.0)),
    ("P1 P2", YES, copying_pairs),
    ("P1", NO, lambda: copying_pairs(circuit=0.4)),
    ("P1", NO, lambda: copying_pairs(random=0.8)),
    ("P2", NO, lambda: copying_pairs(at_shared_words=0.2)),
    ("P2", CANNOT, lambda: copying_pairs(at_shared_words=0, noise=0)),
    ("P1 P2", CANNOT, lambda: copying_pairs(gap=-1.0)),
    ("P3", YES, lambda: copying_labelled(0.8)),
    ("P3", NO, lambda: copying_labelled(0.3)),
    ("P3", NO, lambda: copying_labelled(0.8, random=0.7)),
    ("R13", YES, lambda: spans(0.7, 0.1)),
    ("R13", NO, lambda: spans(0.3, 0.1)),
    ("R13", NO, lambda: spans(0.7, 0.8)),
    ("R16 R17", YES, lambda: steering(2, cost=1)),
    ("R16", YES, lambda: steering(2, cost=4)),
    ("R17", NO, lambda: steering(2, cost=4)),
    ("R16", NO, lambda: steering(0.5, cost=0.1)),
    ("R17", YES, lambda: steering(0.5, cost=0.1)),
    ("R18 R19", YES, lambda: unseen(0.2, 1)),
    ("R18 R19", NO, lambda: unseen(0.05, -0.5)),
    ("R20", YES, lambda: graded(lambda bias: bias)),
    ("R20", NO, lambda: graded(lambda bias: -bias)),
    ("R20", UNSURE, lambda: graded(lambda bias: bias > 0.3)),
    ("R22", YES, lambda: item_by_item(1)),
    ("R22", NO, lambda: item_by_item(-1)),
    ("R4", CANNOT, idle_untrained_model),
    ("R6", CANNOT, probe_already_there),
]
