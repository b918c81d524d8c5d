"""Reading features and the paper's control, on cases worked by hand."""

import pandas as pd
import tiny
from gardenpath.circuits.activity import reading_features
from gardenpath.circuits.plans import dictionary_controls


def nodes(*features):
    return pd.DataFrame({"site": "embed", "feature": features})


def test_words_before_the_verb_belong_to_neither_reading():
    circuit = pd.DataFrame({"role": ["lead_in", "pre_verb", "verb", "noun"]})
    circuit = circuit.assign(site="resid_5", feature=1, label="subject detector")
    assert list(reading_features(circuit, 6)["role"]) == ["verb", "noun"]


def test_the_papers_control_keeps_values_and_gives_each_feature_its_own_stand_in(lm):
    clamps = nodes(1, 2, 1).assign(role=["noun", "noun", "verb"], value=[0, 2, 3])
    plans = dictionary_controls(clamps, tiny.random_dictionaries(lm), 50, 0)
    for plan in plans.values():
        first, second, third = plan["feature"]
        assert first == third != second and not {first, second} & {1, 2}
        assert list(plan["value"]) == [0, 2, 3]
    assert pd.concat(plans.values())["feature"].nunique() > 30
