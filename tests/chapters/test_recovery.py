"""The recovery chapter's texts, and its measures against plain passes."""

import math

import pandas as pd
import pytest
import recovery_cases
import tiny
import torch
from gardenpath.chapters.recovery import texts as recovery_texts
from gardenpath.chapters.recovery.claims import pattern
from gardenpath.chapters.recovery.method import (
    copy_from_control,
    fired_by_word,
    later_surprisal,
    run_blocked,
)
from gardenpath.chapters.recovery.texts import CONTROL, GARDEN_PATH, whole, with_endings
from gardenpath.circuits.patching import State
from gardenpath.data.regions import words_of
from gardenpath.data.stimuli import load_stimuli
from gardenpath.messages import InputError

ITEMS = load_stimuli()
FEW = ITEMS.iloc[[0, 2, 49]].reset_index(drop=True)


def test_a_control_differs_from_its_garden_path_by_the_cue_alone():
    ours, controls = whole(with_endings(ITEMS), GARDEN_PATH), whole(ITEMS, CONTROL)
    assert (ours.texts, controls.texts) == (list(ITEMS.sentence_full), list(ITEMS.sentence_control))
    for n in ITEMS.index[ITEMS["condition"] != "MVRR"]:
        control = list(zip(words_of(controls.texts[n]), controls.regions[n], strict=True))
        assert [word for word, role in control if role == "cue"] in ([","], ["that"])
        without_cue = [(word, role) for word, role in control if role != "cue"]
        assert without_cue == list(zip(words_of(ours.texts[n]), ours.regions[n], strict=True))


def test_stimuli_that_cannot_be_followed_are_refused():
    with pytest.raises(InputError, match="3 of the 3 items have no whole sentence"):
        with_endings(FEW.assign(ending=""))
    with pytest.raises(InputError, match="NPZ item 1: sentence_control should keep the verb"):
        with_endings(FEW.assign(sentence_control=FEW.sentence_control.str.replace("hunted", "ate")))


def test_the_length_control_has_the_same_words_as_the_long_phrase():
    texts = recovery_texts.lengthened(FEW).query("condition == 'NPZ' and item == '1'")
    long = texts[texts["modifier"].str.contains("last week")].set_index(["version", "lengthened"])
    assert list(long["text"][CONTROL]) == [
        "While the ranger hunted, the deer that we heard about last week ran",
        "While the ranger that we heard about last week hunted, the deer ran",
    ]


def test_every_built_in_item_has_a_sequel_that_does_not_repeat_its_verb():
    versions = recovery_texts.next_sentences(ITEMS)
    stated = versions[recovery_texts.STATED]
    assert len(stated) == 96 and stated["text"][0] == "The ranger hunted the deer. The deer was"
    for item, endings in zip(ITEMS.to_dict("records"), stated["continuations"], strict=False):
        assert item["text"].split()[item["roles"].index("verb")] not in " ".join(endings).split()


def test_a_blocked_token_has_no_say_and_no_block_changes_nothing(any_lm):
    ids, other = torch.tensor([[5, 6, 7, 8, 9]]), torch.tensor([[5, 60, 7, 8, 9]])
    readers, blocked = torch.arange(5)[None] > 1, torch.arange(5)[None] == 1
    free = run_blocked(any_lm, ids[:, :4], readers[:, :4], torch.zeros(1, 4, dtype=torch.bool))
    torch.testing.assert_close(free, any_lm.run(ids[:, :4]), atol=1e-4, rtol=1e-4)
    first, second = (run_blocked(any_lm, each, readers, blocked)[:, 2:] for each in (ids, other))
    torch.testing.assert_close(first, second)
    assert not torch.allclose(any_lm.run(ids)[:, 2:], any_lm.run(other)[:, 2:], atol=1e-3)


def plain_tokens(lm, item, version):
    """A sentence's ids, and where its noun ends and its turning word ends."""
    text = item["sentence_full" if version == GARDEN_PATH else "sentence_control"]
    prefix = text.removesuffix(item["ending"]).strip()
    ends = (prefix, f"{prefix} {item['ending'].split()[0]}")
    return torch.tensor([lm.vocabulary.encode(text).ids]), *(
        len(lm.vocabulary.encode(each).ids) for each in ends
    )


def test_blocking_costs_match_a_plain_pass(lm):
    item = FEW.iloc[1]
    ids, noun_end, turn_end = plain_tokens(lm, item, CONTROL)
    noun_start = len(lm.vocabulary.encode("As the lioness hunted, the young").ids)
    allowed = torch.ones(ids.shape[1], ids.shape[1]).tril()
    bits = []
    for blocked in (slice(0), slice(noun_start, noun_end)):
        allowed[noun_end:, blocked] = 0
        log_probs = lm.network(ids, attention_mask=allowed.log()[None, None]).logits.log_softmax(-1)
        later = range(turn_end, ids.shape[1])
        bits.append(-sum(log_probs[0, n - 1, ids[0, n]] for n in later).item() / math.log(2))
    found = [later_surprisal(lm, FEW, CONTROL, role)["bits"][1] for role in (None, "noun")]
    assert found == pytest.approx(bits, abs=1e-3)


def test_the_distance_is_the_plain_kl_and_the_last_state_closes_it_at_the_noun_alone(lm):
    plans = {"last": State(f"resid_{lm.n_layers - 1}", "noun"), "first": State("resid_0", "noun")}
    table = copy_from_control(lm, tiny.random_dictionaries(lm), FEW, plans)
    last = table.query("features == 'last'").set_index(["where", "condition", "item"]).sort_index()
    for item in FEW.to_dict("records"):
        log_probs = []
        for version in (CONTROL, GARDEN_PATH):
            ids, noun_end, _ = plain_tokens(lm, item, version)
            log_probs.append(lm.network(ids).logits[0, noun_end - 1 :].log_softmax(-1))
        kl = (log_probs[0].exp() * (log_probs[0] - log_probs[1])).sum(-1)
        noun, later = (
            last.loc[w, item["condition"], item["item"]] for w in ("noun", "later words")
        )
        assert [noun["apart"], noun["closed"]] == pytest.approx([kl[0].item()] * 2, abs=1e-3)
        assert [later["apart"], later["closed"]] == pytest.approx(
            [kl[1:].sum().item(), 0], abs=1e-3
        )
    assert (
        table.query("features == 'first' and where == 'later words'")["closed"].abs().min() > 1e-4
    )


def test_the_features_that_fire_at_a_word_are_those_of_a_plain_pass(lm):
    saes, item = tiny.random_dictionaries(lm), FEW.iloc[0]
    nodes = pd.DataFrame({"site": "resid_1", "role": "verb", "feature": range(48), "reading": "GP"})
    for version in (GARDEN_PATH, CONTROL):
        ids, noun_end, turn_end = plain_tokens(lm, item, version)
        fired = saes["resid_1"].encode(lm.record(ids, ["resid_1"])["resid_1"][0, noun_end:turn_end])
        found = fired_by_word(lm, saes, FEW[:1], version, nodes).query("role == 'turning word'")
        assert list(found["fired"]) == (fired > 0).any(0).tolist()


@pytest.mark.parametrize(
    ("later", "cost", "words"),
    [
        (0.4, 1.0, "the pattern of repair"),
        (0.0, 1.0, "the pattern of reanalysis"),
        (0.4, 0.2, "neither repair nor reanalysis, and the first parse lingers"),
        (0.0, 0.2, "neither repair nor reanalysis"),
    ],
)
def test_the_pattern_follows_the_chapters_table(later, cost, words):
    parts = recovery_cases.depending(later=later) + recovery_cases.looking_back(garden_path=cost)
    assert pattern(parts) == words
