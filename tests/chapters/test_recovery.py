"""The recovery chapter's texts, and its rereading against plain passes."""

import math
from contextlib import ExitStack

import pytest
import torch
from gardenpath.chapters.recovery import method
from gardenpath.chapters.recovery.texts import CONTROL, GARDEN_PATH, whole, with_endings
from gardenpath.circuits.edited_surprisal import region_prompts
from gardenpath.circuits.forcing import reading_axis
from gardenpath.circuits.patching import matched
from gardenpath.data.regions import words_of
from gardenpath.data.stimuli import load_stimuli
from gardenpath.messages import InputError
from gardenpath.sites import stream_into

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
    with pytest.raises(InputError, match="3 of the 3 items have no words after the turning word"):
        with_endings(FEW.assign(ending=""))
    with pytest.raises(InputError, match="NPZ item 1: sentence_control should keep the verb"):
        with_endings(FEW.assign(sentence_control=FEW.sentence_control.str.replace("hunted", "ate")))


@pytest.fixture
def few():
    return ITEMS.iloc[[0, 7, 50]]  # with three verbs


def plain_bits(lm, prompt, source, new_state, heads):
    """The sentence runs beside a shadow, whose verb and noun are replaced before each block. The
    chosen heads of later words then take their outputs from the shadow."""
    base, first = lm.network.base_model, prompt.roles.index("turning word")
    sites = [stream_into(layer) for layer in range(lm.n_layers)]
    own, theirs = (lm.record(torch.tensor([each.ids]), sites) for each in (prompt, source))

    def shadow(layer):
        def hook(module, inputs):
            x, site = inputs[0][[0, 0]], sites[layer]
            for role in ("verb", "noun"):
                for here, there in matched(prompt.roles, source.roles, role):
                    x[1, here] = new_state(layer, role, own[site][0, here], theirs[site][0, there])
            return x, *inputs[1:]

        return hook

    def take(layer):
        def hook(module, inputs):
            x = inputs[0].clone().unflatten(2, (4, -1))
            for head in (n for n in range(4) if f"head_{layer}_{n}" in heads):
                x[0, first:, head] = x[1, first:, head]
            return (x.flatten(2),)

        return hook

    ids = torch.tensor([prompt.ids] * 2)
    with ExitStack() as hooks:
        for layer in range(lm.n_layers):
            for site, hook in ((f"resid_{layer}", shadow), (f"heads_{layer}", take)):
                module = base.get_submodule(lm.patch_sites[site].module)
                hooks.enter_context(module.register_forward_pre_hook(hook(layer)))
        log_probs = lm.network(ids).logits[0].log_softmax(-1)
    after = first + prompt.roles.count("turning word")
    return -float(sum(log_probs[n - 1, ids[0, n]] for n in range(after, ids.shape[1]))) / math.log(
        2
    )


@pytest.mark.parametrize("heads", [None, ["head_1_2", "head_2_0", "head_2_3"]])
def test_rereading_is_attention_to_a_shadow(any_lm, few, heads):
    axis = reading_axis(any_lm, few)
    reader = method.Rereader(any_lm, axis, few)
    paths, controls = (
        region_prompts(any_lm.vocabulary, whole(few, v)) for v in (GARDEN_PATH, CONTROL)
    )

    def reading(layer, role, own, other):
        direction = axis.directions[layer - 1] * (layer > 0 and role == "noun")
        return (other - own) @ direction * direction

    cases = {
        method.NOTHING: (controls, lambda layer, role, own, other: own),
        method.WHOLE: (controls, lambda layer, role, own, other: other),
        method.READING: (controls, lambda *given: given[2] + reading(*given)),
        method.OTHER_WORDS: (paths[1:] + paths[:1], lambda *given: given[3] - reading(*given)),
    }
    chosen = heads or list(method.head_names(any_lm).flat)
    for shown, (sources, new_state) in cases.items():
        pairs = zip(paths, sources, strict=True)
        expected = [plain_bits(any_lm, *pair, new_state, chosen) for pair in pairs]
        found = reader.surprisal(GARDEN_PATH, shown, heads)["surprisal"]
        assert list(found) == pytest.approx(expected, abs=2e-3)


def test_a_heads_estimate_follows_its_exact_change(lm, few):
    reader = method.Rereader(lm, reading_axis(lm, few), few)
    estimates = reader.by_head(method.READING).set_index("site")["change"]
    own = reader.surprisal(GARDEN_PATH, method.NOTHING)["surprisal"].sum()
    exact = estimates.index.to_series().map(
        lambda head: reader.surprisal(GARDEN_PATH, method.READING, [head])["surprisal"].sum() - own
    )
    assert estimates.corr(exact) > 0.9
    assert estimates.filter(like="head_0").eq(0).all()  # an embedding has no reading
