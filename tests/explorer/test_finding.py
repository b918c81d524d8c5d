import json
from dataclasses import replace

import pytest
from gardenpath.data.folds import transfer
from gardenpath.explorer.atlas import Atlas, by_token
from gardenpath.explorer.notebook import tour
from screen import Screen, action_of, loaded, numbers, page, parsed, text


def test_a_card_shows_the_true_strongest_activation(explorer):
    atlas, (site, feature) = explorer.atlas, explorer.session.state.feature
    states = atlas.lm.record(atlas.contexts.rows.to(atlas.lm.device), [site])[site]
    top = float(atlas.saes[site].encode(states)[:, 1:, feature].max())
    assert page(explorer).select(f".gpx-card [title='{top:.2f}']")


def test_a_card_says_so_if_its_feature_never_fires_or_writes_to_no_stream(explorer, monkeypatch):
    atlas, feature = explorer.atlas, explorer.session.state.feature
    never = atlas.contexts.of(*feature)[:0]
    monkeypatch.setattr(atlas.contexts, "of", lambda *_: never)
    monkeypatch.setattr(atlas.contexts, "writes_to_stream", lambda site: False)
    atlas.evidence = atlas._evidence
    shown = text(explorer, ".gpx-card")
    assert "It never fires in" in shown and "does not write to the residual stream" in shown


def test_the_chosen_circuit_is_drawn_and_a_node_opens_its_card(explorer):
    explorer.do("open_tab", "Circuit")
    explorer.do("choose_circuit", "NPS")
    dots = page(explorer).select("circle")
    own = explorer.atlas.nodes.query("condition == 'NPS'").head(40)
    assert sorted(action_of(dot)[1] for dot in dots) == sorted(
        own[["site", "feature"]].values.tolist()
    )
    assert len({(dot["cx"], dot["cy"]) for dot in dots}) == len(dots) and page(explorer).select(
        "line"
    )
    explorer.do(*action_of(dots[-1]))
    assert dots[-1].text.startswith(f"{text(explorer, '.gpx-card h4')} at ")


def test_search_finds_labels_and_top_words(explorer):
    explorer.do("open_tab", "Search")
    explorer.do("relabel", ("resid_1", 3), "my (own) label")
    explorer.do("search", "label", "MY (own")
    assert text(explorer, "table button") == "resid_1/3"
    word = explorer.atlas.profile["word"].iloc[0]
    explorer.do("search", "top word", word.upper())
    expected = explorer.atlas.profile.query("word == @word").index
    assert set(text(explorer, "table button").split()) == {f"{s}/{f}" for s, f in expected}
    explorer.do("search", "promoted token", "zyxwvu")
    assert "tokens" in text(explorer, "[role=alert]") and not text(explorer, "table")


def test_search_ranks_a_promoted_token_as_the_direct_logits_do(explorer):
    atlas, (token,) = explorer.atlas, explorer.atlas.lm.vocabulary.continuation("a", " the")
    found, seen = by_token(atlas, "the"), atlas.contexts.rows.unique()
    ranks = {}
    for site, feature in atlas.profile.index:
        logits = atlas.lm.direct_logits(atlas.saes[site].w_dec[feature])
        ranks[site, feature] = int((logits[seen] > logits[token]).sum()) + 1
    expected = [(*node, f"“ the” ranks {rank}") for node, rank in ranks.items() if rank <= 50]
    assert expected and sorted(found.itertuples(index=False, name=None)) == sorted(expected)


@pytest.mark.usefixtures("own_folder")
def test_every_tab_opens_when_the_circuits_are_empty(tiny_folder):
    explorer = Screen(Atlas(*loaded("explore", tiny_folder, threshold=99)))
    explorer.do("compare", "The dog")
    for tab in page(explorer).select("[role=tab]"):
        explorer.do(*action_of(tab))
    assert "Lower the threshold" in text(explorer, "[role=tabpanel]")
    explorer.do("relabel", ("resid_1", 3), "subject")
    assert explorer.atlas.about("resid_1", 3)["label"] == "subject detector"


def test_the_tour_shows_the_live_cards_and_keeps_text_as_text(explorer):
    atlas, label = explorer.atlas, "<script>&amp;"
    (fold, *_), node = transfer(atlas.items, atlas.items, "all"), atlas.nodes[:1]
    fold = replace(fold, held_out=fold.held_out[:1].assign(continuations=[(" <b>", " was")]))
    feature = node["site"].item(), node["feature"].item()
    explorer.do("open_card", feature)
    explorer.do("relabel", feature, label)
    shown = parsed(tour(atlas, {fold: node.assign(value=0.0, label=label)}))
    (structure,) = json.loads(shown.div["data-states"])
    assert len(shown.select("script")) == 1
    card, (sentence,) = parsed(structure["features"][0]["card"]), structure["sentences"]
    assert card.b.text.endswith(label) and not card.select("script")
    rates = [rate.text for rate in card.select(".gpx-bars b")]
    assert any(map(float, rates)) and rates == numbers(explorer, ".gpx-card")
    assert parsed(sentence["firing"][0]).p.text == sentence["name"]
    assert parsed(sentence["predictions"][0]).span.text == "“<b>”"
