"""Each claim is given invented results that support it, and then results that must not."""

import further_cases
import mechanism_cases
import numpy as np
import pandas as pd
import patching_cases
import pytest
import recovery_cases
from gardenpath.chapters.behavior import claims as behavior
from gardenpath.chapters.causal import claims as causal
from gardenpath.chapters.circuits import claims as circuits
from gardenpath.chapters.comprehension import claims as comprehension
from gardenpath.chapters.generalization import claims as generalization
from gardenpath.chapters.probes import claims as probes
from gardenpath.chapters.readings import claims as readings
from gardenpath.chapters.reuse import claims as reuse
from gardenpath.circuits.labels import HIGH_LAYERS, LOW_LAYERS
from gardenpath.claims.parts import combine
from gardenpath.data.contrasts import OBJECT, SUBJECT
from gardenpath.runs.declarations import CLAIMS
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.runs.run import Run
from invented import CANNOT, DIRECTIONS, NO, UNSURE, YES, about, table, with_mass

SITES = ["embed", *(f"resid_{layer}" for layer in range(6))]


def behaviour(model=PYTHIA, noise=0.002, mass=0.4, **changes):
    means = {"NPZ": (0.3, 0.2, 0.01), "NPS": (0.1, -0.1, -0.2), "MVRR": (0.1, 0.05, 0.01)} | changes
    flat = {
        f"{c} {verb}": x
        for c, own in means.items()
        for verb, x in zip(("gp", "ambiguous", "post"), own, strict=True)
    }
    scores = table(["condition", "verb"], "delta_p", flat, noise)
    return behavior.behavior_claims(with_mass(scores, mass), model)


def sizes(count=65, f=3.5, random=0.0, published=True):
    nodes = pd.DataFrame({"condition": ["NPZ"] * count + ["NPS"] * 155, "feature": 1})
    means = {"NPZ circuit": f, "NPZ random": random, "NPS circuit": 0.2, "NPS random": 0}
    curves = table(["condition", "kept"], "f", means).assign(ablation="zero", size=0, span=2.0)
    return circuits.size_claims(nodes, curves, PYTHIA, published, 0.1)


def depths(words=0.7, syntax=0.7, source=circuits.AUTHORS):
    theirs = {"band": [LOW_LAYERS, HIGH_LAYERS], "kind": ["words", "syntax"]}
    rows = pd.DataFrame(theirs).assign(source=source, share=[words, syntax])
    if source != circuits.OURS:
        rows = pd.concat([rows, rows.assign(source=circuits.OURS, share=0.2)])
    return circuits.depth_claim(rows)


def signs(sign=1):
    nodes = {"label": [SUBJECT, OBJECT], "effect": [sign, -1], "condition": "NPZ"}
    return [circuits.sign_claim(pd.DataFrame(nodes))]


def clamping(
    targeted=-0.2, early=-0.1, random=0.2, mass=0.3, noise=0.002, papers=0.2, permuted=0.1
):
    npz = {"none": 0.2, "targeted": targeted, "without_last_layer": early, "random": random}
    npz |= {"paper's_random": papers, "permuted": permuted}
    means = {
        f"{c} {name}": sign * x for c, sign in (("NPZ", 1), ("NPS", -1)) for name, x in npz.items()
    }
    scores = table(["condition", "intervention"], "delta_p", means, noise).assign(
        p_non_gp=0.0, draw=0, repeat=0
    )
    return scores.assign(
        p_gp=about(np.where(scores["intervention"] == "targeted", mass, 0.3), scores)
    )


def reversal(**changes):
    scores = clamping(**changes)
    return causal.causal_claims(scores, causal.by_draw(scores), DIRECTIONS)


def generalises(**sets):
    scores = pd.concat(
        clamping(targeted=targeted).assign(set=name) for name, targeted in sets.items()
    )
    return generalization.generalization_claims(scores, DIRECTIONS)


def both_fire(weaker=0.6, ruled_out=0.2, published=True):
    means = {
        "ambiguous GP": 0.9,
        "ambiguous non-GP": weaker,
        "gp non-GP": ruled_out,
        "post GP": 0.1,
        "post non-GP": 0.9,
    }
    groups = table(["verb", "reading"], "share", means)
    groups = groups.assign(condition="NPZ", activation=groups["share"])
    return readings.feature_claims(groups, ["NPZ"], published)


def forced(to_gp=2.0, to_non_gp=2.0, random=0.0, span=2.0, number=0.9):
    """Costs in bits, which may differ between items."""
    rows = table(
        ["forced"], "surprisal", {"none": 5, "gp": 5, "non-gp": 5 - span, "random": 5 + random}
    )
    rows = rows.assign(condition="NPZ", gp_surprisal=about(3, rows))
    rows.loc[rows["forced"] == "gp", "surprisal"] += np.resize(to_gp, 12)
    rows.loc[rows["forced"] == "non-gp", "gp_surprisal"] += np.resize(to_non_gp, 12)
    agreement = table(["forced"], "agreement", {"none": 1, "gp": number, "non-gp": number})
    return readings.commitment_claims(rows, agreement.assign(condition="NPZ"))


def probing(npz=0.7, gp_only=0.95, post=0.05, npz_post=0.6, bare_is_right=False):
    means = {
        "NPZ ambiguous": npz,
        "NPS ambiguous": 0.3,
        "NPZ gp": gp_only,
        "NPS gp": 0.95,
        "NPZ post": npz_post,
        "NPS post": post,
    }
    actions = table(["condition", "verb"], "GP", means).merge(
        pd.DataFrame({"site": SITES}), how="cross"
    )
    if not bare_is_right:
        actions.loc[(actions["site"] == "embed") & (actions["verb"] == "post"), "GP"] += 0.6
    actions["non-GP"] = 1 - actions["GP"]
    rules = probes.agreement_claim, probes.both_readings_claim, probes.unambiguous_claim
    return [part for rule in rules for part in rule(actions)]


def last_probe(uas, noise=0.002):
    right = {"embed": 1, "resid_0": 7, "resid_3": 8, "resid_5": 10 * uas}
    parses = table(["site"], "directed", right, noise).assign(words=10, repeat=0)
    return probes.last_probe_claim(parses.assign(site=parses["site"].str.replace(" ", "_")), 6)


def recall(value=0.6, chance=0.1):
    rows = {
        "site": SITES,
        "condition": "NPZ",
        "method": probes.INTEGRATED,
        "recall": value,
        "chance": chance,
    }
    return probes.recall_claims(pd.DataFrame(rows), 6)


def answering(model, accuracy, said_yes=0.5):
    answers = table(["condition"], "correct", {"NPZ": accuracy, "NPS": accuracy})
    return comprehension.comprehension_claims(
        answers.assign(version="ambiguous", said_yes=said_yes), model
    )


def gated(
    control_auc=0.8,
    auc_change=0.0,
    accuracy_change=0.0,
    said_yes=1,
    iou=0.001,
    halves=0.5,
    shift=0.2,
):
    """A model that is not Gemma, and whose accuracy is at chance."""
    overlaps = pd.DataFrame({"comparison": ["question circuit", "two halves"], "condition": "NPZ"})
    overlaps["IoU with positions"] = overlaps["IoU without positions"] = [iou, halves]
    answers = table(["condition", "plan"], "auc", {"NPZ none": 0.5, "NPZ push": 0.5 + auc_change})
    correct = about(0.5 + accuracy_change * (answers["plan"] == "push"), answers)
    answers = answers.assign(correct=correct, said_yes=said_yes)
    prefixes = table(
        ["condition", "plan"], "delta_p", {"NPZ none": 0, "NPZ push": shift}, shift / 100
    )
    controls = table(["condition"], "auc", {"NPZ": control_auc}, noise=0.05)
    controls = pd.concat(controls.assign(cluster=controls["cluster"] + 12 * n) for n in range(4))
    return reuse.reuse_claims(overlaps, answers, prefixes, PYTHIA, controls)


CASES = [
    ("C1 C2 C3", YES, behaviour),
    ("C1", NO, lambda: behaviour(NPS=(-0.15, -0.1, -0.2))),
    ("C2", NO, lambda: behaviour(NPS=(0.1, 0.05, -0.2))),
    ("C3", NO, lambda: behaviour(NPZ=(0.3, 0.2, -0.02))),
    ("C3", NO, lambda: behaviour(GEMMA)),
    ("C3", UNSURE, lambda: behaviour(noise=0.15)),
    ("C4 C7", YES, sizes),
    ("C4", NO, lambda: sizes(count=90)),
    ("C7", NO, lambda: sizes(f=1.0)),
    ("C7", NO, lambda: sizes(random=4.0)),
    ("C4 C7", CANNOT, lambda: sizes(published=False)),
    ("C5", YES, depths),  # though our own labels would fail it
    ("C5", NO, lambda: depths(words=0.3)),
    ("C5", NO, lambda: depths(syntax=0.3)),
    ("C5", CANNOT, lambda: depths(source=circuits.OURS)),
    ("C6", YES, signs),
    ("C6", NO, lambda: signs(-1)),
    ("C8 C9 C10", YES, reversal),
    ("C8 C9", NO, lambda: reversal(targeted=0.05)),
    ("C8 C9", NO, lambda: reversal(early=0.05)),
    ("C8 C9", NO, lambda: reversal(mass=0.1)),
    ("C10", NO, lambda: reversal(papers=0.1)),
    ("C10", YES, lambda: reversal(random=0.1)),
    ("C10", CANNOT, lambda: reversal(noise=0)),
    ("R14 R15", YES, reversal),
    ("R14", NO, lambda: reversal(random=0.1)),
    ("R15", NO, lambda: reversal(permuted=-0.05)),
    ("C3", CANNOT, lambda: behaviour(mass=0.03)),
    ("C10", UNSURE, lambda: reversal(noise=0.1)),
    ("C8 C9 C10", CANNOT, lambda: reversal(targeted=0.2, noise=0)),
    ("C11", YES, lambda: generalises(generated=-0.2, SAP=-0.2)),
    ("C11", NO, lambda: generalises(generated=0.1, SAP=-0.2)),
    ("C11", CANNOT, lambda: generalises(generated=-0.2)),
    ("C12", YES, both_fire),
    ("C12", NO, lambda: both_fire(weaker=0.4)),
    ("C12", NO, lambda: both_fire(ruled_out=0.7)),
    ("C12", CANNOT, lambda: both_fire(weaker=0.4, published=False)),
    ("K1 K2", YES, forced),
    ("K1", NO, lambda: forced(to_gp=0)),
    ("K1", NO, lambda: forced(to_non_gp=0)),
    ("K1", NO, lambda: forced(random=2)),
    ("K1", NO, lambda: forced(to_gp=[6, 0], to_non_gp=[0, 6])),  # each item commits, its own way
    ("K1", CANNOT, lambda: forced(to_gp=0, span=0)),
    ("K1", CANNOT, lambda: forced(number=0.1)),
    ("K2", NO, lambda: forced(number=0.1)),
    ("C15", CANNOT, lambda: probing(bare_is_right=True)),
    ("C16", UNSURE, lambda: last_probe(0.69, noise=2)),
    ("C13 C14 C15", YES, probing),
    ("C13", NO, lambda: probing(npz=0.4)),
    ("C14", NO, lambda: probing(npz=0.93, gp_only=0.99)),
    ("C14", NO, lambda: probing(gp_only=0.65, npz_post=0.3)),
    ("C14", CANNOT, lambda: probing(gp_only=0.6)),  # no verb moves the probe
    ("C15", NO, lambda: probing(post=0.6)),
    ("C16", YES, lambda: last_probe(0.5)),
    ("C16", NO, lambda: last_probe(0.75)),
    ("C17", YES, recall),
    ("C17", NO, lambda: recall(value=0.4)),
    ("C17", NO, lambda: recall(chance=0.7)),
    ("C18", YES, lambda: answering(GEMMA, 0.8)),
    ("C18", NO, lambda: answering(GEMMA, 0.45)),
    ("C18", NO, lambda: answering(PYTHIA, 0.8)),
    ("C18", CANNOT, lambda: answering(PYTHIA, 0.5)),
    ("C19", NO, lambda: gated(iou=0.1)),
    ("C19", CANNOT, lambda: gated(halves=0.01)),
    ("C20", CANNOT, lambda: gated(shift=0)),
    ("C19 C20", YES, gated),
    ("C19 C20", CANNOT, lambda: gated(control_auc=0.5)),
    ("C20", NO, lambda: gated(auc_change=0.1)),  # which accuracy could not show
    ("C20", NO, lambda: gated(accuracy_change=0.1, said_yes=0.5)),
]


CASES += further_cases.CASES + mechanism_cases.CASES + recovery_cases.CASES
CASES += patching_cases.CASES


def test_a_share_of_draws_that_differs_between_sets_is_inconclusive():
    sets = [clamping(permuted=value).assign(repeat=n) for n, value in enumerate([0.1, 0.1, -0.05])]
    scores = pd.concat(sets).query("condition == 'NPZ'")
    *_, stays = causal.labels_matter("NP/Z", scores, causal.by_draw(scores), False)
    assert stays.verdict == UNSURE and stays.estimate.value == pytest.approx(2 / 3)


def share_passed(share, generator, trials=2_000):
    """How often the sequential test stops early and passes, when `share` of all draws meet a rule."""
    passed = 0
    for met in generator.random((trials, 100)) < share:
        for draws in causal.rounds(Run.of("causal", {}))[:-1]:
            so_far = met[: draws.stop]
            if causal.is_decided(so_far):
                passed += so_far.mean() >= 0.95
                break
    return passed / trials


def test_controls_that_stop_early_seldom_pass_wrongly_and_mostly_pass_rightly():
    generator = np.random.default_rng(0)
    assert share_passed(0.9, generator) < 0.06 and share_passed(0.99, generator) > 0.85
    assert causal.rounds(Run.of("causal", {"repeats": 5})) == [range(20)]


def test_a_model_with_one_answer_is_not_shown_to_be_at_chance():
    verdicts = [[p.verdict for p in answering(PYTHIA, 0.5, yes)[:2]] for yes in (0.5, 0)]
    assert verdicts == [[YES, YES], [CANNOT, CANNOT]]


@pytest.mark.parametrize(("claims", "verdict", "results"), CASES)
def test_verdict(claims, verdict, results):
    parts = results()
    for claim in claims.split():
        own = [part.verdict for part in parts if part.claim == claim]
        assert own and combine(own) == verdict


@pytest.mark.parametrize("wanted", [YES, NO])
def test_every_claim_can_pass_and_fail(wanted):
    met = {name for names, verdict, _ in CASES if verdict == wanted for name in names.split()}
    # CT11's test can refute its claim, but cannot tell it from a duller account.
    assert set(CLAIMS) - met == ({"CT11"} if wanted == YES else set())


def test_a_draw_that_ties_with_the_clamps_is_not_beaten():
    scores = clamping(permuted=-0.2 + 1e-6, noise=0).query("condition == 'NPZ'")
    _, beats, _ = causal.labels_matter("NP/Z", scores, causal.by_draw(scores), False)
    assert beats.estimate.value == 0
