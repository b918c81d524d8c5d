import pandas as pd
import pytest
import standins
import torch
from gardenpath.chapters.reuse.method import overlap
from gardenpath.circuits.label_files import Annotations, as_coded, load_labels, paper_nodes
from gardenpath.circuits.labels import assign_labels, audit, profile_of
from gardenpath.data.contrasts import CLAUSE_END, OBJECT, SUBJECT, UNCLEAR, WORD
from gardenpath.data.treebank import COMPARISONS, load_treebank, word_classes
from gardenpath.messages import InputError
from gardenpath.saes.dictionary import Dictionary

NODES = pd.DataFrame(
    {
        "condition": "NPZ",
        "position": 5,
        "site": "resid_1",
        "role": "noun",
        "feature": [3, 8],
        "label": [SUBJECT, UNCLEAR],
    }
)


def test_planted_detectors_get_their_labels_and_noise_gets_none():
    words = word_classes(load_treebank(sentences=600).train)
    noise = torch.rand(len(words), generator=torch.Generator().manual_seed(0)) < 0.3
    planted = [words[own] for own, _ in COMPARISONS.values()] + [words["form"] == "dog", noise]
    states = 1.5 * torch.tensor([column.tolist() for column in planted]).float().T
    identity = Dictionary(torch.eye(7), torch.zeros(7), torch.eye(7), torch.zeros(7))
    profile = profile_of(identity, states, words).assign(site="embed")
    labels = assign_labels(profile)
    assert list(labels["label"]) == [*COMPARISONS, WORD, UNCLEAR]
    assert list(labels["high"]) == pytest.approx([3] * 7)
    assert labels["evidence"][0] == "fires on 100% of subjects, 0% of non-subject nouns"
    shuffled = profile_of(identity, states.flip(0), words).assign(site="embed")
    assert [audit(labels, p)["confirmed"].mean() for p in (profile, shuffled)] == [1, 0]


def test_the_authors_format_as_coded_and_as_described(tmp_path, monkeypatch):
    standins.mirror(tmp_path)
    monkeypatch.setenv("GARDENPATH_DATA", str(tmp_path))
    nodes = paper_nodes("gemma-2-2b").query("condition == 'NPZ'")
    assert list(nodes["role"]) == ["opener", "verb", "noun", "noun", "determiner", "noun"]
    assert list(nodes["label"][:3]) == [WORD, CLAUSE_END, CLAUSE_END]
    coded = as_coded(nodes, "NPZ").set_index(["feature", "role"])["value"]
    assert [coded[key] for key in ((5, "verb"), (5, "noun"), (8, "determiner"), (9, "noun"))] == [
        100,
        0,
        100,
        0,
    ]
    assert 6 not in coded.index.get_level_values("feature")  # the misspelled row is never clamped


def test_annotations_resume_and_keep_what_others_wrote(tmp_path):
    path = tmp_path / "labels.csv"
    first, second = (Annotations(path, NODES, {"resid_1": "0123"}, False) for _ in range(2))
    first.record("resid_1", 3, OBJECT)
    first.record_note("resid_1", 3, OBJECT, "=a, “note”")
    path.write_text(pd.read_csv(path, dtype=str).assign(Mine="kept").to_csv(index=False, sep=";"))
    second.record("resid_1", 8, WORD)
    reopened = Annotations(path, NODES[:1], {"resid_1": "0123"}, False)
    assert list(reopened.of("resid_1", 3)[["Category", "Annotation", "Mine"]]) == [
        OBJECT,
        "=a, “note”",
        "kept",
    ]
    assert list(load_labels(path, {"resid_1": "0123"}, False)["label"]) == [OBJECT, WORD]
    with pytest.raises(InputError, match="0123, but this run has other"):
        Annotations(path, NODES, {"resid_1": "other"}, False)


def test_a_file_with_no_dictionary_column_is_for_published_dictionaries(tmp_path):
    (tmp_path / "l.csv").write_text("Feature,Category\nresid_1/3,Subject\n")
    assert list(load_labels(tmp_path / "l.csv", {"resid_1": "x"}, True)["label"]) == [SUBJECT]
    with pytest.raises(InputError, match="that was published"):
        load_labels(tmp_path / "l.csv", {"resid_1": "x"}, False)


def test_reuse_at_a_later_word_counts_only_without_positions():
    result = overlap(NODES.assign(effect=[3.0, -1.0]), NODES[:1].assign(role="answer"))
    assert list(result.values()) == [0, 0.5, 0.75]
