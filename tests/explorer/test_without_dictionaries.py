"""Surprisal, cuts and patches, which need only the model."""

import plain
import pytest
import tiny
from gardenpath.circuits.patching import by_word, patch
from gardenpath.circuits.steering import marks_apart
from gardenpath.data.regions import words_of
from gardenpath.explorer.atlas import Atlas
from gardenpath.explorer.notebook import Explorer
from gardenpath.messages import InputError
from gardenpath.models.loading import load_model
from gardenpath.models.surprisal import word_surprisal
from running import ROOT
from screen import action_of, loaded, numbers, page, press, run_script, text, without_dictionaries

PAIRS = str(ROOT / "data_csv/examples/agreement.csv")
HORSE = "The horse raced past the barn fell."


@pytest.fixture
def explorer(lm, own_folder):
    return without_dictionaries(lm)


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("“He slept,” (she said).", "“ He slept ,” ( she said )."),
        ("It's  3.5 o'clock - well-timed!", "It's 3.5 o'clock - well-timed !"),
    ],
)
def test_punctuation_stands_apart_from_its_word(lm, typed, words):
    assert words_of(marks_apart(lm.vocabulary, typed)) == words.split()


def test_a_whole_sentence_shows_surprisal_and_is_cut_where_it_is_clicked(explorer, lm):
    session = explorer.session
    explorer.do("read", HORSE, ",", "was")
    *shown, fell, stop = map(float, text(explorer, ".gpx-surprisal small").split())
    expected = word_surprisal(lm, [HORSE])["surprisal"].to_list()
    assert shown[0] > 0 and [*shown[1:], fell + stop] == pytest.approx(expected[1:], abs=0.11)
    assert session.first.text == "The horse raced past the barn"
    explorer.do(*action_of(page(explorer).select(".gpx-surprisal button")[2]))
    assert session.first.text == "The horse raced" and session.state.word == "word 3"
    (first, p), (second, q), *_ = session.first.likely.items()
    press(explorer, f"{first} as the first")
    press(explorer, f"{second} as the second")
    assert session.first.unclamped.probabilities == pytest.approx([p, q], rel=1e-3)
    press(explorer, f"{second} as the first")
    assert session.state.continuations == (second, first)


def test_the_second_sentence_follows_the_first_and_never_blocks_it(explorer, lm, monkeypatch):
    session = explorer.session
    explorer.do("read", HORSE, ",", "was")
    explorer.do("compare", "The horse that was raced past the barn fell.")
    explorer.do("cut", HORSE, 4)
    assert session.second.text == "The horse that was raced past"
    explorer.do("choose_other_word", "word 2")
    explorer.do("read", "The cow that was raced past", ",", "was")
    assert session.state.other_word == "word 6"

    def prefix(typed, endings, real=session.prefix):
        if "horse" in typed and "is" in endings:
            raise InputError("It cannot be scored.")
        return real(typed, endings)

    monkeypatch.setattr(session, "prefix", prefix)
    explorer.do("read", "The cow", "is", "was")
    assert session.first.text == "The cow" and session.second is None
    assert text(explorer, "[data-key='problem other']") == "It cannot be scored."
    assert "horse" in page(explorer).select_one("[data-key=other] input")["value"]


@pytest.mark.parametrize("kind", ["gpt_neox", "gemma2"])
def test_a_sheet_of_pairs_opens_on_maps_whose_cells_do_what_they_show(kind, tmp_path):
    lm = load_model(tiny.save_model(tmp_path / kind, kind))
    explorer = without_dictionaries(lm, stimuli=PAIRS)
    explorer.do("open_item", "1")
    first, second = explorer.session.first, explorer.session.second
    assert (first.text, second.text) == ("The author of the report", "The authors of the report")
    before, gap = first.unclamped.log_odds, second.unclamped.log_odds - first.unclamped.log_odds
    cells = page(explorer).select(".gpx-cells td button")
    assert len(cells) == 4 * 5 + 3 * 4
    expected = patch(lm, by_word(explorer.session.items[1:2]), "head", "last").query(
        "site == 'head_0_3'"
    )
    assert f"{(expected['moved'] / expected['gap']).item():.1%} as a mean" in cells[-1]["title"]
    for cell in (cells[6], cells[9], cells[-1]):
        explorer.do("reset")
        explorer.do(*action_of(cell))
        share = (explorer.session.steered().log_odds - before) / gap
        assert share and 100 * share == pytest.approx(int(cell.text), abs=0.51)
    explorer.do("show_python", True)
    assert run_script(explorer)["prediction"] == explorer.session.steered()
    explorer.do("cut", first.text, 2)
    assert not explorer.session.state.patches


def test_sentences_with_no_gap_get_no_map_and_feature_tabs_offer_training(explorer):
    explorer.do("compare", explorer.session.first.text)
    assert "no gap" in text(explorer, "[role=tabpanel]")
    for tab in page(explorer).select("[role=tab]")[1:]:
        explorer.do(*action_of(tab))
        assert "takes about" in text(explorer, "[role=tabpanel]")
        assert text(explorer, "[role=tabpanel] button") == "Train dictionaries"


def test_a_model_with_no_sites_predicts_and_says_what_it_cannot_do(tmp_path):
    lm = load_model(tiny.save_model(tmp_path, "mamba", state_size=4, max_position_embeddings=None))
    explorer = without_dictionaries(lm)
    first = explorer.session.first
    assert first.unclamped.log_odds == pytest.approx(
        float(plain.margin(lm, first.prompt)), abs=1e-4
    )
    assert len(numbers(explorer)) == 4 and first.likely
    for tab in ("Patch", "Features"):
        explorer.do("open_tab", tab)
        assert "can be scored, but" in text(explorer, "[role=tabpanel]")


@pytest.mark.usefixtures("own_folder")
def test_features_can_be_labelled_and_saved_as_rules_on_a_sheet_of_pairs(tiny_folder):
    explorer = Explorer(Atlas(*loaded("explore", tiny_folder, stimuli=PAIRS)))
    for tab in page(explorer).select("[role=tab]"):
        explorer.do(*action_of(tab))
    press(explorer, "Accept and next")
    explorer.do("slide", explorer.session.state.feature, "word 2", 1)
    press(explorer, "Save 1 rule")
    assert not text(explorer, "[role=alert]") and "-p stimuli" in text(explorer, ".gpx-command")
    assert explorer.session.written["rules.csv"][1]["role"].item() == "changed"
