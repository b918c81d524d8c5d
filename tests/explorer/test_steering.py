import pandas as pd
import plain
import pytest
from gardenpath.circuits.activity import activity
from gardenpath.circuits.clamps import clamp
from gardenpath.circuits.interchange import interchange
from gardenpath.circuits.plans import choose_clamps
from gardenpath.circuits.steering import predict
from gardenpath.data.rules import load_rules, rules_for
from gardenpath.explorer.actions import ACTIONS, respond
from gardenpath.messages import InputError
from gardenpath.models.scoring import score
from screen import action_of, button, numbers, page, press, text

FEATURE = ("resid_1", 3)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ((" ", ",", "was"), "Type a sentence"),
        (("dog " * 5000, ",", "was"), "Shorten it"),
        (("The dog", "was here", " was  here"), "two different"),
    ],
)
def test_results_are_marked_as_old_until_a_refused_sentence_is_corrected(explorer, typed, message):
    old = explorer.session.state.sentence
    explorer.do("read", *typed)
    explorer.do("open_tab", "Circuit")
    assert message in text(explorer, "[data-sentence] + [role=alert]")
    assert f"previous sentence, “{old}”" in text(explorer, ".gpx-note")
    assert page(explorer).select(".gpx-stale .gpx-result")
    assert page(explorer).select_one("[data-sentence] input")["value"] == typed[0]
    explorer.do("read", "The dog", ",", "was")
    assert not page(explorer).select(".gpx-stale") and not text(explorer, "[role=alert]")


@pytest.mark.parametrize("typed", ["dog", "The 🐕 ate the 🍰", '"><script>alert(1)</script> ran'])
def test_odd_text_works_and_stays_text_on_every_tab(explorer, typed):
    explorer.do("read", typed, "<script>", "was")
    explorer.do("compare", f"So {typed}")
    explorer.do("relabel", explorer.session.state.feature, "<script>")
    explorer.do("note", explorer.session.state.feature, '"><script>')
    explorer.do("slide", "<script>", "word 1", 1)
    explorer.do("search", "label", "<script>")
    explorer.do("show_python", True)
    for tab in page(explorer).select("[role=tab]"):
        explorer.do(*action_of(tab))
        assert not page(explorer).select("script") and not text(explorer, "[role=alert]")
    assert "".join(text(explorer, "[aria-label=Surprisal] span").split()) == "".join(typed.split())


def test_a_slider_is_a_clamp_and_outlives_a_new_continuation(explorer):
    atlas, session = explorer.atlas, explorer.session
    explorer.do("slide", FEATURE, "word 5", 2)
    explorer.do("read", session.state.sentence, ".", "was")
    row = {"site": "resid_1", "role": "word 5", "feature": 3, "value": 2 * atlas.high(*FEATURE)}
    row["raised"] = True
    expected = clamp(atlas.lm, atlas.saes, session.first.item, {0: pd.DataFrame([row])})
    assert session.steered().log_odds == pytest.approx(expected["m"][0], abs=1e-3)
    assert session.steered() != session.first.unclamped
    press(explorer, "Remove resid_1/3")
    assert (
        not page(explorer).select(".gpx-edits li") and session.steered() == session.first.unclamped
    )


def test_a_listed_features_slider_acts_at_the_word_where_it_was_listed(explorer):
    press(explorer, "Attribute")
    _, feature, word = action_of(page(explorer).select_one("table button"))
    elsewhere = "word 2" if word == "word 1" else "word 1"
    explorer.do("choose_word", elsewhere)
    explorer.do("open_card", feature, word)
    press(explorer, "Add its slider")
    explorer.do("choose_word", elsewhere)
    explorer.do(*action_of(page(explorer).select_one(".gpx-edits input")), "-1")
    assert [row[:3] for row in explorer.session.clamps()] == [(feature[0], word, feature[1])]


def test_a_click_that_arrives_after_its_word_is_gone_changes_nothing(explorer):
    explorer.do("read", "The dog", ",", "was")
    explorer.do("slide", FEATURE, "word 6", 1)
    assert "has no word 6" in text(explorer, "[role=alert]") and not explorer.session.state.steering


def test_a_fault_of_ours_is_answered_and_undone(explorer, monkeypatch):
    def fail(session):
        session.state.word = "word 99"
        raise RuntimeError("out of memory")

    monkeypatch.setitem(ACTIONS, "reset", (fail, "edits"))
    assert "out of memory" in respond(explorer.session, {"id": 1, "action": ["reset"]})["failure"]
    assert explorer.session.state.word == "word 6"


def test_an_unlikely_continuation_gets_a_readable_number(explorer):
    explorer.do("read", "The dog", "zyx wvu tsr qpo nml kji hgf edc", "was")
    expected = score(explorer.atlas.lm, explorer.session.first.item)["p_gp"][0]
    assert 0 < expected < 1e-46  # which float32 cannot hold
    assert float(numbers(explorer)[0]) == pytest.approx(expected, rel=0.06, abs=0)


@pytest.mark.parametrize("name", ["dog", "resid_9/1", "resid_1/99999"])
def test_a_wrong_name_is_explained_beside_its_box(explorer, name):
    explorer.do("look_up", name)
    box = page(explorer).select_one("[aria-label='Open by name']")
    assert box["value"] == name and "resid_" in box.parent.find_next_sibling().text
    explorer.do("look_up", "Resid_1/3")
    assert text(explorer, ".gpx-card h4") == "resid_1/3" and not text(explorer, "[role=alert]")


def test_attribution_is_marked_as_an_estimate_and_can_be_measured(explorer):
    atlas, session = explorer.atlas, explorer.session
    press(explorer, "Attribute")
    assert text(explorer, ".gpx-estimated").count("≈") == 15 and not text(explorer, ".gpx-exact")
    press(explorer, "Measure exact")
    plans = {n: session.attribute().iloc[[n]].assign(value=0.0) for n in range(15)}
    exact = (
        clamp(atlas.lm, atlas.saes, session.first.item, plans)["m"]
        - session.first.unclamped.log_odds
    )
    shown = [float(number) for number in text(explorer, ".gpx-exact").split()]
    assert shown == pytest.approx(list(exact), abs=1e-3)


def by_token(prefix, atlas, features):
    """Their summed activation at each of a prefix's tokens, from plain hooks."""
    states = {site: plain.activation(atlas.lm, prefix.prompt, site) for site in atlas.saes.sites}
    return sum(atlas.saes[site].encode(states[site])[:, number] for site, number in features)


def listed(cell):
    return [float(number) for number in cell.replace("·", " ").split()]


def test_words_are_shaded_by_the_feature_or_by_its_labels_sum(explorer):
    atlas, first = explorer.atlas, explorer.session.first
    label, members = max(atlas.groups.items(), key=lambda group: len(group[1]))
    for action, features in ((("open_card", members[0]), members[:1]), (("shade", label), members)):
        explorer.do(*action)
        shown, expected = (
            listed(text(explorer, ".gpx-words small")),
            by_token(first, atlas, features),
        )
        assert any(shown) and shown == pytest.approx(expected.tolist(), abs=0.006)
    ours, theirs = (
        table.set_index(["site", "role", "feature"])["activation"].to_dict()
        for table in (first.active, activity(atlas.lm, atlas.saes, first.item))
    )
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("word", ["deer", "wriggling"])
def test_compare_shows_the_values_that_it_copies_at_a_word_of_several_tokens(explorer, word):
    atlas, session = explorer.atlas, explorer.session
    explorer.do("read", "While the man slept, the bouillabaisse", ",", "was")
    explorer.do("compare", f"While the man ate the {word}")
    explorer.do("open_tab", "Compare")
    assert list(session.words.values())[3:] == ["slept", ",", "the", "bouillabaisse"]
    own, other = session.first.places("word 7"), session.second.places("word 6")
    assert len(own) > len(other) and "left alone" in text(explorer, "[data-key=tokens]")
    rows = [row for row in page(explorer).select("tr") if "Interchange" in row.text]
    for row in (rows[0], *rows[-2:]):
        *cells, control = row.select("td.gpx-number")
        action = action_of(control.button)
        explorer.do(*action)
        features = session.members(session.state.swaps[0].target)
        for cell, prefix in zip(cells, (session.first, session.second), strict=True):
            values = by_token(prefix, atlas, features)[-len(other) :].tolist()
            assert listed(cell.find(string=True)) == pytest.approx(values, abs=0.006)
        if any(site != "resid_2" for site, _ in features):  # where only the last token counts
            assert session.steered().log_odds != session.first.unclamped.log_odds
        explorer.do("reset")


def test_a_features_slider_at_zero_overrides_its_labels_and_so_does_its_rule(explorer):
    atlas, session = explorer.atlas, explorer.session
    nodes = atlas.labelled(atlas.nodes.query("condition == 'NPZ' and role == 'noun'"))
    site, number, label = nodes.iloc[0][["site", "feature", "label"]]
    explorer.do("slide", label, "word 6", 2)
    whole, log_odds = session.steered().log_odds, []
    for amount in (-0.001, 0.001, 0):
        explorer.do("slide", (site, number), "word 6", amount)
        log_odds.append(session.steered().log_odds)
    assert max(log_odds) - min(log_odds) < abs(whole - log_odds[2]) / 20
    press(explorer, "Save 2 rules")
    plan = choose_clamps(nodes, rules_for(load_rules("rules.csv"), "NPZ"), atlas.labels)
    assert plan.query("site == @site and feature == @number")["pull"].item() == 0


def test_a_slider_shows_where_it_moves_a_feature_and_never_moves_it_the_other_way(explorer):
    atlas, session = explorer.atlas, explorer.session
    active = session.first.active.query("role == 'word 5'")
    site, number, now = active.iloc[0][["site", "feature", "activation"]]
    for high, amount, goal in ((now / 3, 1, now), (2 * now, 0.5, 1.5 * now), (now, -0.5, now / 2)):
        atlas.high = lambda *_, high=high: float(high)
        explorer.do("slide", (site, number), "word 5", amount)
        shown = text(explorer, ".gpx-movement")
        assert shown.startswith(f"{now:.2f} → {goal:.2f}")
        is_unmoved = session.steered().log_odds == pytest.approx(session.first.unclamped.log_odds)
        assert is_unmoved == ("already above" in shown) == (goal == now)


def test_one_click_interchanges_as_the_librarys_verb_does(explorer):
    atlas, session = explorer.atlas, explorer.session
    explorer.do("open_tab", "Compare")
    explorer.do("compare", "The man slept and the deer")
    explorer.do("choose_other_word", "word 3")
    _, label, *_ = button(explorer, "Interchange")
    press(explorer, "Interchange")
    nodes = pd.DataFrame(session.members(label), columns=["site", "feature"]).assign(role="word 6")
    second = session.second.item.assign(roles=[("a", "b", "word 6", "c", "d", "e")])
    expected = interchange(atlas.lm, atlas.saes, session.first.item, {0: nodes}, second)["moved"][0]
    moved = session.first.unclamped.log_odds - session.steered().log_odds
    moved += session.second_steered().log_odds - session.second.unclamped.log_odds
    assert abs(expected) > 1e-3 and moved / 2 == pytest.approx(expected, abs=1e-4)
    assert "interchanged, “deer” with the other sentence’s “slept”" in text(explorer, ".gpx-edits")
    press(explorer, "Remove the interchange")
    assert session.steered() == session.first.unclamped


def test_predict_refuses_a_role_that_the_sentence_lacks(explorer):
    atlas, item = explorer.atlas, explorer.session.first.item
    plan = pd.DataFrame([{"site": "resid_1", "role": "noun", "feature": 3, "value": 1.0}])
    with pytest.raises(InputError, match="no role 'noun'"):
        predict(atlas.lm, atlas.saes, item, plan)
    copies = plan.assign(role="word 6", source_role="word 7")
    with pytest.raises(InputError, match="no role 'word 7'"):
        predict(atlas.lm, atlas.saes, item, plan[:0], copies=copies, source=item)


def test_saved_rules_give_the_same_prediction_on_a_stimulus(explorer):
    atlas, session = explorer.atlas, explorer.session
    explorer.do("slide", FEATURE, "word 6", 1.5)
    explorer.do("slide", ("resid_0", 1), "word 4", -0.5)
    press(explorer, "Save 2 rules")
    assert "-p rules rules.csv" in text(explorer, ".gpx-command")
    rules = rules_for(load_rules("rules.csv"), "NPZ")
    plan = choose_clamps(atlas.nodes, rules, atlas.labels)
    held = clamp(atlas.lm, atlas.saes, atlas.items[:1], {0: plan})
    assert held["m"][0] == pytest.approx(session.steered().log_odds, abs=1e-3)
    explorer.do("slide", FEATURE, "word 6", 1)
    assert not text(explorer, ".gpx-command")  # the file no longer holds what is on screen


def test_a_typed_word_needs_a_role_and_no_other_file_is_replaced(explorer, tmp_path):
    explorer.do("read", "The dog chased the cat", ",", "was")
    explorer.do("slide", "subject detector", "word 3", -1)
    assert "its word needs a role" in text(explorer, ".gpx-edits")
    explorer.do("give_role", "word 3", "verb")
    (tmp_path / "rules.csv").write_text("mine")
    press(explorer, "Save 1 rule")
    assert "Choose another name" in text(explorer, "[role=alert]")
    assert (tmp_path / "rules.csv").read_text() == "mine"
    explorer.do("aim_rules", "new.csv", "NPS")
    press(explorer, "Save 1 rule")
    assert load_rules("new.csv").iloc[0].tolist()[:4] == ["NPS", "verb", "zero", "subject detector"]


def test_after_a_restart_saved_rules_are_recognised_or_replaced_on_request(reopen, tmp_path):
    def saved(amount):
        explorer = reopen()
        explorer.do("slide", FEATURE, "word 6", amount)
        press(explorer, "Save 1 rule")
        return explorer

    saved(1)
    assert text(saved(1), ".gpx-command")
    explorer = saved(2)
    assert "already holds other rules" in text(explorer, "[role=alert]")
    assert load_rules("rules.csv")["strength"].item() == 1
    press(explorer, "Replace them")
    assert load_rules("rules.csv")["strength"].item() == 2 and text(explorer, ".gpx-command")


@pytest.mark.parametrize("name", ["~no such user/r.csv", "a\0.csv", "", "r" * 300 + ".csv"])
def test_a_bad_name_for_the_rules_is_explained(explorer, name):
    explorer.do("slide", FEATURE, "word 6", 1)
    explorer.do("aim_rules", name, "")
    press(explorer, "Save 1 rule")
    assert "name" in text(explorer, "[role=alert]").lower() and not text(explorer, ".gpx-command")


def test_a_label_steers_and_saves_just_the_features_that_have_it(explorer):
    atlas, session = explorer.atlas, explorer.session
    explorer.do("slide", "mine", "word 6", 2)
    assert "it moves no feature" in text(explorer, ".gpx-edits") and button(
        explorer, "Save 0 rules"
    )
    outside = next(("resid_1", n) for n in range(64) if ("resid_1", n) not in atlas.in_circuits)
    explorer.do("relabel", outside, "mine")
    assert session.members("mine") == [outside] and session.steered() != session.first.unclamped
    press(explorer, "Save 1 rule")
    plan = choose_clamps(atlas.nodes, rules_for(load_rules("rules.csv"), "NPZ"), atlas.labels)
    held = clamp(atlas.lm, atlas.saes, atlas.items[:1], {0: plan})
    assert held["m"][0] == pytest.approx(session.steered().log_odds, abs=1e-3)
