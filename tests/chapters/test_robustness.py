"""What is said and drawn of the ladder of dictionaries."""

import pandas as pd
from gardenpath.chapters.robustness import claims, figures, method

SMALL, LARGE = 64, 256
ACTIVE = method.ACTIVE["GP"]


def tables():
    """The two structures move in opposite ways, so their mean does not move."""
    clamps = {("NPZ", SMALL): [10, 14], ("NPZ", LARGE): [20], ("NPS", SMALL): [18, 22]}
    clamps["NPS", LARGE] = [12]
    circuits = [
        (condition, features, 10 * features, repeat, method.CLAMPS, count)
        for (condition, features), counts in clamps.items()
        for repeat, count in enumerate(counts)
    ]
    items = [
        (condition, item, item, features, measure, part, 1, 0)
        for condition in ("NPZ", "NPS")
        for features, measure in ((SMALL, ACTIVE), (LARGE, ACTIVE), (0, "DAS"))
        for item, part in enumerate([0, 0, 0, 0, 0.1, 0.5])
    ]
    of_circuits = ["condition", "features", "tokens", "repeat", "measure", "value"]
    of_items = ["condition", "item", "cluster", "features", "measure", "part", "whole", "repeat"]
    return {
        "ladder": pd.DataFrame(circuits, columns=of_circuits),
        "ladder_items": pd.DataFrame(items, columns=of_items),
    }


def test_each_structure_is_reported_apart():
    _, npz, nps = claims.ladder_findings(tables())
    assert npz.startswith("NP/Z: the clamps go from 12 to 20")
    assert nps.startswith("NP/S: the clamps go from 20 to 12")


def test_one_set_of_circuits_is_not_drawn_as_certain_and_shares_stay_in_range():
    summary = claims.ladder_summary(tables())
    assert '"area"' not in figures.ladder_chart(summary, [method.CLAMPS], "clamps").to_json()
    assert '"area"' in figures.ladder_chart(summary, [ACTIVE], "share").to_json()
    assert summary.loc[summary["measure"] == ACTIVE, "low"].min() >= 0
