import pandas as pd
import pytest
from gardenpath.circuits.label_files import require_rule_dictionaries
from gardenpath.circuits.plans import at_strength, choose_clamps, permuted_controls
from gardenpath.data.cautions import InputWarning
from gardenpath.data.label_table import read_labels
from gardenpath.data.rules import load_rules, rules_for
from gardenpath.messages import InputError

RULES = """Role;Action;Label;Feature;Condition;Strength;Dictionary
Noun;Raise;subject;;NP/Z;;
noun;zero;plural noun;;;0,5;
verb;raise;;resid_1/7;;2;abc
verb;raise;;resid_1/9;nps;;
"""
LABELS = pd.DataFrame(
    {
        "site": "resid_1",
        "feature": [1, 2, 3, 7],
        "label": ["subject detector", "plural noun", "plural noun", "unclear"],
        "high": [1.0, 2.0, 4.0, 8.0],
    }
)
CIRCUIT = LABELS.head(2).assign(role="noun")


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.csv").write_text(RULES)
    return load_rules(tmp_path / "rules.csv")


def test_a_label_acts_within_the_circuit_and_a_feature_anywhere(rules):
    def chosen(condition):
        clamps = choose_clamps(CIRCUIT, rules_for(rules, condition), LABELS)
        return sorted(clamps[["feature", "role", "value", "pull"]].to_numpy().tolist())

    assert chosen("NPZ") == [[1, "noun", 1, 1], [2, "noun", 0, 0.5], [7, "verb", 16, 1]]
    assert chosen("NPS") == [[2, "noun", 0, 0.5], [7, "verb", 16, 1], [9, "verb", 3, 1]]


def test_doses_and_controls_keep_each_rules_strength(rules):
    clamps = choose_clamps(CIRCUIT, rules_for(rules, "NPZ"), LABELS)
    assert sorted(at_strength(clamps, 0.5)["pull"]) == [0.25, 0.5, 0.5]
    for plan in permuted_controls(clamps, CIRCUIT, 4, seed=0).values():
        assert sorted(plan["feature"]) == [1, 2, 7] and plan["pull"].equals(clamps["pull"])


def test_loaded_rules_load_again(rules):
    pd.testing.assert_frame_equal(load_rules(rules), rules)


def test_a_named_feature_needs_its_own_dictionary(rules):
    require_rule_dictionaries(rules, "rules.csv", {"resid_1": "abc"}, False)
    with pytest.raises(InputError, match="row 4, describes the resid_1 dictionary abc"):
        require_rule_dictionaries(rules, "rules.csv", {"resid_1": "other"}, False)
    with pytest.raises(InputError, match="no site with a dictionary named 'resid_1'"):
        require_rule_dictionaries(rules, "rules.csv", {"embed": "abc"}, False)


def test_all_faults_are_listed_by_row():
    rows = [("noun", "boost", "a", "", ""), ("noun", "zero", "b", "embed/1", "")]
    rows += [
        ("noun", "zero", "", "12", ""),
        ("noun", "zero", "c", "", "-1"),
        ("noun", "raise", "c", "", ""),
    ]
    with pytest.raises(InputError) as raised:
        load_rules(pd.DataFrame(rows, columns=["role", "action", "label", "feature", "strength"]))
    for expected in ("0, action", "1, label and feature", "2, feature", "3, strength", "as row 3"):
        assert expected in str(raised.value)


def test_a_label_is_any_text_but_a_likely_slip_is_pointed_out():
    categories = ["Plural noun", "plural Noun", "(Subject)", "subjct detector"]
    table = pd.DataFrame({"Feature": [f"embed/{n}" for n in range(4)], "Category": categories})
    with pytest.warns(InputWarning, match="row 3.*'subject detector'"):
        labels = read_labels(table)["label"].tolist()
    assert labels == ["Plural noun", "Plural noun", "subject detector", "subjct detector"]
