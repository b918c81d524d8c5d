import math

import gardenpath as gp
import pandas as pd
import plain
import pytest
import tiny
import torch
from gardenpath.circuits.faithfulness import Ablation, ablate
from gardenpath.circuits.labels import label_by_side
from gardenpath.data.examples import load_examples
from gardenpath.models.prompts import encode
from running import ROOT

EXAMPLES = ROOT / "data_csv/examples"


@pytest.fixture(scope="module")
def saes(lm):
    return tiny.random_dictionaries(lm)


@pytest.fixture(scope="module")
def pairs():
    return gp.load_stimuli(EXAMPLES / "agreement.csv").head(6)


def test_surprisal_under_clamps_is_that_of_plain_hooks(lm, saes, pairs):
    places = {"site": ["embed", "mlp_1"], "role": ["changed", "after"]}
    plan = pd.DataFrame(places).assign(feature=3, value=5.0)
    words = gp.surprisal_under(lm, saes, pairs, {"none": gp.NO_CLAMPS, "mine": plan})
    critical = words.query("region == 'critical'").groupby("plan")["surprisal"].agg(list)
    for name, own in (("none", gp.NO_CLAMPS), ("mine", plan)):
        expected = [
            -plain.log_prob(lm, p, p.continuations[0], plain.clamp_edits(saes, p, own)).item()
            for p in encode(lm.vocabulary, pairs)
        ]
        assert [math.log(2) * bits for bits in critical[name]] == pytest.approx(expected, abs=1e-4)
    assert critical["mine"] != pytest.approx(critical["none"], abs=1e-3)


def test_copying_a_words_embedding_gives_the_sources_surprisal_after_it(lm, saes):
    texts = {"a": "While|the|dog ran off.", "b": "While|a|dog ran off."}
    rows = [
        (item, name, text.replace("dog", item))
        for item in ("dog", "ranger")
        for name, text in texts.items()
    ]
    read = gp.load_sentences(pd.DataFrame(rows, columns=["item", "condition", "sentence"]))
    copied = gp.surprisal_under(lm, saes, read, {"word": gp.State("embed", "2")}, source="b")
    unedited = read.with_own_columns(read.words(gp.word_surprisal(lm, read.texts)))
    wanted = unedited.query("region == '3' and condition == 'b'")["surprisal"]
    later = copied.query("region == '3' and condition == 'a'")["surprisal"]
    assert list(later) == pytest.approx(list(wanted), abs=1e-4)
    assert list(later) != pytest.approx(list(unedited["surprisal"][later.index]), abs=1e-4)
    with pytest.raises(gp.InputError, match="no condition 'c'"):
        gp.surprisal_under(lm, saes, read, {"word": gp.State("embed", "2")}, source="c")


def test_a_planted_feature_is_labelled_by_contrast_and_passes_the_audit(lm):
    """Feature 0 reads one dimension, in which only the last tokens of one label's words are high."""
    marked, plain_words = [f"{a}{b}#" for a in "qxz" for b in "jkv"], "QXZJKV"
    # A label may share its name with a column.
    examples = {
        "site": [f"a *{w}* b" for w in marked],
        "other": [f"the *{w}*" for w in plain_words],
    }
    sae = tiny.random_dictionary(lm.width, features=2)
    sae.b_dec.zero_()
    table = lm.network.get_input_embeddings().weight
    mark = table[lm.vocabulary.encode("the q#").ids[-1]]
    others = table[[lm.vocabulary.encode(f"the {w}").ids[-1] for w in plain_words]]
    sae.w_enc[0] = torch.linalg.pinv(torch.cat([mark[None], others]))[:, 0]
    sae.b_enc[:] = torch.tensor([-0.5, 100.0])  # feature 1 fires everywhere
    labels, audit = gp.label_by_contrast(lm, tiny.dictionaries_of(lm, {"embed": sae}), examples)
    assert list(labels["label"]) == ["site", "unclear"]
    assert labels["high"][0] == pytest.approx(1.0, abs=1e-3)
    assert audit.iloc[0].tolist() == ["site", 1, 1.0, 0.5]


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ({"a": ["no mark"], "b": ["the *one*"]}, "row 0, sentence: mark one word"),
        ({"a": ["*Cats* nap"], "b": ["the *one*"]}, "put one before"),
        ({"a": ["the *cat*"] * 9, "b": ["the *one*"]}, "1 for 'a'"),
    ],
)
def test_unusable_examples_are_refused(examples, message):
    with pytest.raises(gp.InputError, match=message):
        load_examples(examples)


def test_sides_label_nothing_before_the_change_nor_in_a_balanced_sheet(lm, saes, pairs):
    labels = label_by_side(lm, saes, pairs)
    assert set(labels["label"]) == {"prefix feature", "counterfactual feature"}
    assert "before" not in set(labels["role"])
    swap = {"prefix": "counterfactual", "counterfactual": "prefix"}
    mirrored = pairs.rename(columns=swap).assign(item=pairs["item"] + "b")
    balanced = gp.load_stimuli(pd.concat([pairs, mirrored], ignore_index=True))
    assert label_by_side(lm, saes, balanced).empty


def test_ablating_a_feature_at_a_region_is_clamping_it_to_zero(lm, saes, pairs):
    active = gp.activity(lm, saes, pairs).query("site == 'resid_1' and role == 'after'")
    node = active.nlargest(1, "activation")
    ablated = ablate(lm, saes, pairs, [Ablation(node, keep=False)])
    clamped = gp.clamp(lm, saes, pairs, {"zero": node.assign(value=0.0)})
    assert list(ablated["m"]) == pytest.approx(list(clamped["m"]), abs=1e-4)
    assert list(ablated["m"]) != pytest.approx(list(gp.score(lm, pairs)["m"]), abs=1e-4)
