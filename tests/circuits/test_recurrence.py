"""Spans, word detectors, reading features and the paper's control, on cases worked by hand."""

import gardenpath as gp
import pandas as pd
import pytest
import tiny
import torch
from gardenpath.chapters.causal.method import number_pairs
from gardenpath.chapters.robustness.method import span_overlap
from gardenpath.circuits.activity import reading_features
from gardenpath.circuits.contexts import word_detectors
from gardenpath.circuits.plans import dictionary_controls
from gardenpath.saes.dictionary import Dictionary


def with_directions(lm, w_dec):
    sae = Dictionary(w_dec, torch.zeros(len(w_dec)), w_dec, torch.zeros(16))
    return tiny.dictionaries_of(lm, {"embed": sae}, str(w_dec.tolist()))


def nodes(*features):
    return pd.DataFrame({"site": "embed", "feature": features})


def test_a_rotated_pair_has_the_same_span(lm):
    axes = torch.eye(16)
    other = torch.stack([axes[0] + axes[1], axes[0] - axes[1], axes[5], axes[6]])
    own = torch.stack([axes[0], axes[1] + axes[5]])
    found = span_overlap(
        nodes(0, 1), with_directions(lm, own), nodes(0, 1), with_directions(lm, other), nodes(2, 3)
    )
    assert list(found["within"]) == pytest.approx([1, 0.5], abs=1e-5)
    assert list(found["random"]) == pytest.approx([0, 0.5], abs=1e-5)


def test_a_feature_that_fires_on_one_word_is_its_detector(lm):
    (dog,), (him,), (ever,) = (
        lm.vocabulary.continuation("So", w) for w in (" dog", " him", " ever")
    )
    states = lm.record(torch.tensor([[dog, him, ever]]), ["embed"])["embed"][0]
    readers = torch.linalg.pinv(states).T  # each gives 1 on its own word and 0 on the others
    saes = with_directions(lm, torch.stack([readers[0], readers.sum(0)]))
    found = word_detectors(lm, saes, torch.tensor([[dog, dog, him, ever]] * 3), ["embed"])
    assert found[["feature", "word"]].to_numpy().tolist() == [[0, "dog"]]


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


def test_number_pairs_differ_in_verb_and_number():
    items = gp.load_stimuli()
    plural, singular = number_pairs(
        items[items["text"].str.endswith((" deer", " witness"))].query("condition != 'MVRR'")
    )
    assert list(zip(plural["text"], singular["text"], strict=True)) == [
        ("The judge interrupted the witnesses", "The judge thought the witness"),
        ("The judge thought the witnesses", "The judge interrupted the witness"),
    ]
