"""Results that pass and fail each claim beyond the paper's twenty."""

import numpy as np
import pandas as pd
from gardenpath.chapters.across_models.claims import model_claims
from gardenpath.chapters.robustness import claims as robustness
from gardenpath.studies.automata import claims as automata
from gardenpath.studies.automata.trials import BASELINES
from gardenpath.studies.continuity import claims as continuity
from gardenpath.studies.shared_syntax import claims as syntax
from invented import CANNOT, DIRECTIONS, NO, YES, about, table, with_mass


def clamped(column, across="intervention", **means):
    """NP/Z is pushed down and NP/S, mirrored, up."""
    both = {f"{c} {k}": sign * x for c, sign in (("NPZ", 1), ("NPS", -1)) for k, x in means.items()}
    return table(["condition", across], column, both)


def beyond(good):
    end, rival = (-0.2, 0.1) if good else (0.21, -0.3)
    scores = with_mass(clamped("delta_p", none=0.2, targeted=end, without_last_layer=end))
    matches = pd.DataFrame(
        {"site": "embed", "feature": range(9), "cosine": 0.5 + 0.4 * good, "same_label": 1.0}
    )
    steered = clamped("delta_p", "method", features=-0.2, neurons=rival, mean_direction=0.1)
    return [
        *robustness.recurrence_claims(matches),
        *robustness.method_claims(steered.assign(strength=1), DIRECTIONS),
        *robustness.unseen_claims(scores.assign(set="words", m=scores["delta_p"]), DIRECTIONS),
        *model_claims(pd.concat(scores.assign(model=name) for name in "ab")),
    ]


def shared(good, kept=4):
    generator, high = np.random.default_rng(0), 0.9 if good else 0.1
    families = {"filler-gap": list("abcd"), "NPI": list("wxyz")}
    shapes = {name: generator.normal(size=48) for name in [*"abcdwxyz", "control"]}
    shapes |= dict.fromkeys("abcd" if good else "wxyz", generator.normal(size=48))
    maps = {name: shape + generator.normal(0, 0.1, (12, 48)) for name, shape in shapes.items()}
    patched = table(
        ["family", "split"],
        "own",
        {"filler-gap ID": high, "filler-gap OOD": high**2, "NPI ID": high},
    )
    odds = {
        "DAS ID": 2,
        "DAS OOD": 1,
        "probe ID": 1 if good else 2,
        "DAS,_others_only ID": 2 * high,
    }
    swaps = table(
        ["method", "split"], "odds", odds | {"full_vector ID": 1, "full_vector OOD": high}
    )
    judged = table(["plan"], "correct", {"×_1.0": 0.5, "×_1.5": high, "random_0": 0.5})
    top = pd.DataFrame({"layer": [1, 2, 3 if good else 5], "chosen": True, "family": "filler-gap"})
    parts = [
        *syntax.similarity_claims(maps, families),
        *syntax.depth_claim(top, 6),
        *syntax.recovery_claims(patched.assign(other=about(high, patched), whole=1.0)),
        *syntax.direction_claims(swaps.assign(family="filler-gap", selectivity=about(1.0, swaps))),
        *syntax.steering_claims(judged.assign(family="filler-gap"), True),
    ]
    return syntax.with_enough(parts, {name: own[:kept] for name, own in families.items()})


def continuous(good, accuracy=1.0):
    slopes = (
        {"both": 1, "positions": 0.9, "control": 0}
        if good
        else {"both": 0.2, "positions": 0, "control": 0.3}
    )
    means = {
        f"{task} {c}": x
        for task in ("words", "words,_few-shot", "events")
        for c, x in slopes.items()
    }
    measured = (
        table(["task", "channel"], "slope", means).eval("gain = slope").assign(correct=accuracy)
    )
    moved = table(["change"], "kl", {"scale": good, "shift": 0.5}).assign(same_top=good)
    shapes = table(["path"], "overshoots", {"direct": 0.1 if good else 0.6, "detour": 0.5})
    shapes = shapes.assign(
        correct=accuracy,
        overshoot=about(0.01, shapes),
        steepness=about(2 if good else 9, shapes),
        first_true=True,
        second_true=False,
        condition="NPZ",
    )
    return [
        *continuity.unit_claim(0 if good else 0.01),
        *continuity.counting_claims(measured),
        *continuity.sum_claims(measured.query("task == 'events'").eval("switches = slope")),
        *continuity.position_claims(
            moved.assign(amount=moved["change"].map({"scale": 0.5, "shift": 10})), True
        ),
        *continuity.property_claims(shapes),
        *continuity.logic_claims(shapes),
        *continuity.quarter_claims(*(table(["word"], "kl", {"a": kl}) for kl in (0.1 * good, 0))),
    ]


def extracted(good, added=37):
    groups = dict.fromkeys(["alter", "mdY", "end0"], "local") | dict.fromkeys(
        ["parity0", "div3"], "global"
    )
    groups |= {f"other{n}": "added" for n in range(added)}
    levels = [
        groups,
        ["LSTM", "GPT-tiny", "GPT-nano", "wide LSTM"],
        range(3),
        ["blind", "guided", *BASELINES],
    ]
    rows = pd.MultiIndex.from_product(
        levels, names=["language", "model", "seed", "method"]
    ).to_frame(index=False)
    rows["group"] = rows["language"].map(groups)
    guided, ours = rows["method"] == "guided", rows["group"] == "added"
    scores = rows.assign(
        exact=np.where(guided, good | ours, (rows["method"] == "blind") == good),
        valid=np.where(rows["method"] == "blind", 1.0, np.nan),
        network_valid=1 - 0.5 * good * (rows["group"] == "global"),
        network_ood=0.5, ood=float(good), recall=1.0, states=3 + good * (rows["model"] == "GPT-nano"),
    )  # fmt: skip
    return automata.paper_claims(scores, scores[~ours]) + automata.general_claims(scores)


def numbered(prefix, count):
    return " ".join(f"{prefix}{n}" for n in range(1, count + 1))


CASES = [
    (claims, verdict, lambda f=results, g=good: f(g))
    for claims, results in (
        ("R2 R3 R5 R12", beyond),
        (numbered("SS", 10), shared),
        (numbered("CT", 10), continuous),
        (numbered("AU", 10), extracted),
    )
    for verdict, good in ((YES, True), (NO, False))
] + [
    ("SS1 SS4", CANNOT, lambda: shared(True, kept=3)),
    ("CT2 CT3 CT4 CT5 CT8 CT9 CT11", CANNOT, lambda: continuous(True, accuracy=0.5)),
    ("CT11", CANNOT, lambda: continuous(True)),
    ("CT11", NO, lambda: continuous(False)),
    ("AU6", CANNOT, lambda: extracted(True, added=10)),
]
