"""Continuity's gates, its controls and the sentences that report them."""

import numpy as np
import pandas as pd
import pytest
from gardenpath.claims.parts import combine
from gardenpath.runs.run import Run
from gardenpath.studies.continuity import answers, choose, claims
from gardenpath.studies.continuity.prompts import SIZES, all_tasks
from gardenpath.studies.continuity.sweeps import HELD
from invented import CANNOT, NO, UNSURE, YES, about, table

TASKS = all_tasks(SIZES["smoke"]._replace(items=6, prompts=12), 0)


def verdict(parts, claim):
    return combine(part.verdict for part in parts if part.claim == claim)


def gated(**accuracy):
    rows = pd.DataFrame({"task": list(TASKS), "accuracy": [accuracy.get(t, 0.1) for t in TASKS]})
    return rows.assign(passes=rows["accuracy"] >= 0.6)


def opening(parts, gates):
    run = Run.of("continuity", {})
    run.facts["million_parameters"] = 135
    return claims.findings(run, {"gates": gates}, parts)


def test_a_gate_is_the_accuracy_that_the_experiment_finds(lm):
    curves = answers.shrink(lm, TASKS["words"], np.array([0.5, 1.0]), "code")
    said = curves.query("duration == 1")[answers.DIGITS].to_numpy().argmax(1)
    # A random model is seldom right, so half the true counts are set to what it says.
    tasks = {"words": TASKS["words"].assign(n=(said + np.arange(6) % 2) % 10)}
    tasks["properties"] = TASKS["properties"]
    found = answers.accuracies(lm, tasks).set_index("task")
    mixed = answers.interpolate(lm, tasks["properties"], ["Yes", "No"], 3)
    correct = answers.graded(mixed, tasks["properties"])["correct"]
    assert list(found.loc["words"]) == [6, 0.5, False]
    assert list(found.loc["properties"])[:2] == [len(correct), correct.mean()] and len(correct)


def test_skipped_tasks_leave_their_claims_untestable_with_the_reason(lm):
    accuracy = gated(**{"words, few-shot": 0.6})
    assert answers.distorted(accuracy, "passed") == ["words, few-shot"]
    tasks = {task: own if task == "words, few-shot" else own.head(0) for task, own in TASKS.items()}
    channels = ("both", "positions", "control")
    curves = pd.concat(
        answers.shrink(lm, tasks[task], np.array([0.5, 1.0]), "code", channels)
        for task in (*claims.WORD_TASKS, "events")
    )
    parts = claims.counting_claims(answers.sensitivity(curves).assign(correct=1.0))
    parts = claims.with_skipped(parts, accuracy, ["words, few-shot"])
    assert verdict(parts, "CT4") != CANNOT and parts[0].part.startswith("words, few-shot")
    assert verdict(parts, "CT3") == CANNOT and "10% on events, under 60%" in parts[-1].note


def test_a_task_that_passes_but_is_left_out_says_so():
    accuracy = gated(words=0.7, sums=0.9, logic=0.9)
    kept = {how: answers.distorted(accuracy, how) for how in ("all", "passed", "counting")}
    assert kept == {"all": list(TASKS), "passed": ["words", "sums", "logic"], "counting": ["words"]}
    (part,) = claims.with_skipped(claims.sum_claims(pd.DataFrame()), accuracy, kept["counting"])
    assert part.verdict == CANNOT and "90% on sums, but this run leaves the task out" in part.note


def test_the_smallest_model_that_passes_is_named(tiny_folder, capsys):
    small = gated(words=0.7, sums=np.nan).assign(model="small", parameters=1)
    large = gated(words=0.9, logic=0.6, sums=np.nan).assign(model="large", parameters=2)
    found = choose.smallest_passing(pd.concat([large, small]))["smallest that passes"]
    assert list(found[["words", "logic", "events", "sums"]]) == ["small", "large", "none", "none"]
    choose.main([tiny_folder, "--scale", "smoke"])
    printed = capsys.readouterr().out
    assert all(task in printed for task in TASKS) and "%" in printed
    with pytest.raises(SystemExit, match="is not valid"):
        choose.main([tiny_folder, "no such model"])


@pytest.mark.parametrize(
    ("learned", "held_kl", "held_row", "claim"),
    [(True, 0.1, YES, YES), (True, 2, NO, NO), (False, 0.1, CANNOT, CANNOT)],
)
def test_held_shifts_have_rows_and_rotary_positions_no_verdict(learned, held_kl, held_row, claim):
    moved = table(["change"], "kl", {"scale": 1, "shift": 0.1, HELD.replace(" ", "_"): held_kl})
    moved = moved.assign(
        amount=np.where(moved["change"] == "scale", 0.5, 10), same_top=moved["kl"] < 1.5
    )
    parts = claims.position_claims(moved, learned)
    assert [p.verdict for p in parts if p.part.startswith("first token held")] == [held_row] * 2
    assert verdict(parts, "CT6") == verdict(parts, "CT7") == claim
    assert f"12 keep their top token through every shift, and {12 * (held_kl < 1)} do" in (
        claims.first_token(moved)
    )


@pytest.mark.parametrize(
    ("pairs", "steepness", "expected"), [(6, 2, YES), (6, 9, NO), (4, 2, CANNOT)]
)
def test_a_verdict_on_operators_needs_five_pairs_of_them(pairs, steepness, expected):
    shapes = table(["path"], "steepness", {"direct": steepness}).assign(
        cluster=np.arange(12) % pairs, correct=1, first_true=True, second_true=False
    )
    shapes["overshoot"] = about(0.01, shapes)
    parts = claims.logic_claims(shapes)
    assert verdict(parts, "CT9") == expected


@pytest.mark.parametrize(
    ("trained", "random", "expected"),
    [(True, False, YES), (True, True, UNSURE), (False, True, NO), (False, False, NO)],
)
def test_a_pass_counts_only_if_random_weights_fail(trained, random, expected):
    splits = (table(["word"], "kl", {"a": 0.1 * passes}) for passes in (trained, random))
    assert verdict(claims.quarter_claims(*splits), "CT10") == expected


def test_the_opening_gives_the_slope_once_the_model_can_count():
    slopes = {f"words {channel}": 0.4 for channel in ("both", "positions", "control")}
    measured = table(["task", "channel"], "slope", slopes, 0).assign(gain=0.0, correct=1.0)
    parts = claims.counting_claims(measured)
    _, found, reach = opening(parts, gated(words=1))
    assert "a slope of 0.40" in found and "135 million parameters it can do 1 of the 7" in reach
