import pandas as pd
import pytest
from gardenpath.circuits.attribution import NODE
from gardenpath.circuits.label_files import load_labels
from gardenpath.data.label_table import feature_names
from gardenpath.explorer.atlas import Atlas
from gardenpath.messages import InputError
from screen import button, loaded, page, press, searched, text


def sheet():
    return pd.read_csv("labels.csv", dtype=str, keep_default_na=False).set_index("Feature")


def change(name, **cells):
    table = sheet()
    table.loc[name, list(cells)] = list(cells.values())
    table.to_csv("labels.csv")


@pytest.fixture
def annotating(explorer):
    """At the second feature, so that the file exists."""
    explorer.do("open_tab", "Annotate")
    press(explorer, "Accept and next")
    return explorer, text(explorer, ".gpx-card h4")


@pytest.mark.parametrize("noticed", [False, True])
def test_accepting_queries_a_label_that_was_changed_outside(annotating, noticed):
    explorer, name = annotating
    accept = button(explorer, "Accept and next")
    change(name, Category="irrelevant", Annotation="theirs")
    if noticed:
        explorer.do("refresh")
    explorer.do(*accept)
    assert "irrelevant" in text(explorer, "[role=alert]")
    assert "Feature 2 of" in text(explorer, ".gpx-progress")
    press(explorer, "Accept and next")
    row = sheet().loc[[name]].iloc[0]
    assert list(row[["Category", "Annotation", "Reviewed"]]) == ["irrelevant", "theirs", "yes"]


def test_a_note_and_an_outside_label_are_both_kept(annotating):
    explorer, name = annotating
    change(name, Category="irrelevant")
    explorer.do("note", explorer.session.state.feature, "mine")
    assert list(sheet().loc[[name]].iloc[0][["Category", "Annotation"]]) == ["irrelevant", "mine"]


def test_a_second_press_of_the_same_button_accepts_nothing(annotating, reopen):
    explorer, _ = annotating
    accept = button(explorer, "Accept and next")
    explorer.do(*accept)
    explorer.do(*accept)
    again = reopen()
    again.do("open_tab", "Annotate")
    for each in (explorer, again):
        assert "Feature 3 of" in text(each, ".gpx-progress")
        assert "2 reviewed" in text(each, ".gpx-progress")


def test_a_file_that_breaks_while_open_is_reported_and_left_alone(annotating, tmp_path):
    explorer, _ = annotating
    whole = (tmp_path / "labels.csv").read_text()
    (tmp_path / "labels.csv").write_text("Feature,Category\nnonsense,subject\n")
    press(explorer, "Accept and next")
    assert "row 2" in text(explorer, "[role=alert]") and list(sheet().index) == ["nonsense"]
    (tmp_path / "labels.csv").write_text(whole)
    press(explorer, "Accept and next")
    assert not text(explorer, "[role=alert]")


@pytest.mark.parametrize("dropped", [[], ["Reviewed", "Annotation"]])
def test_every_row_counts_as_it_does_in_causal(annotating, reopen, dropped):
    sheet().assign(Category="subject").drop(columns=dropped).to_csv("labels.csv")
    explorer = reopen()
    assert list(explorer.atlas.groups) == ["subject detector"]
    explorer.do("open_tab", "Annotate")
    press(explorer, "Accept and next")
    assert "yes" in set(sheet()["Reviewed"])


def test_an_empty_dictionary_cell_is_explained_and_then_filled(annotating, reopen):
    _, name = annotating
    sheet().reset_index().assign(Dictionary=lambda t: t["Dictionary"].mask(t.index == 1)).to_csv(
        "labels.csv", index=False
    )
    explorer = reopen()
    assert "Dictionary is empty in row 3." in text(explorer, ".gpx-card")
    press(explorer, "Complete the file")
    assert name in set(feature_names(load_labels("labels.csv", explorer.atlas.saes.key, False)))
    assert "Dictionary is empty" not in text(explorer, ".gpx-card")


@pytest.mark.parametrize("others", ["", "0123"])
def test_empty_cells_do_not_let_in_another_sets_labels(annotating, reopen, others):
    table = sheet()
    table.assign(Dictionary=["", *[others] * (len(table) - 1)]).to_csv("labels.csv")
    with pytest.raises(InputError, match="labels.csv, row .*would mean nothing"):
        reopen()


def test_causal_keeps_its_clamps_apart_from_the_relabelled_feature(explorer, tiny_folder):
    def clamps(**given):
        causal = loaded("causal", tiny_folder, **given)
        table = pd.concat(each.clamps.assign(half=each.fold.name) for each in searched(*causal))
        return table[[*NODE, "value", "half"]].assign(name=feature_names).reset_index(drop=True)

    before = clamps()
    site, feature, name = before.iloc[0][["site", "feature", "name"]]
    explorer.do("relabel", (site, feature), "irrelevant")
    kept = before[before["name"] != name].reset_index(drop=True)
    assert len(kept) and clamps(labels="labels.csv").equals(kept)


@pytest.mark.usefixtures("own_folder")
def test_the_file_lists_the_halves_features_and_an_older_one_is_completed(tiny_folder):
    # At this threshold the halves find features that the whole set of items does not.
    inputs = loaded("explore", tiny_folder, threshold=0.1)
    halves = pd.concat(found.circuit for found in searched(*inputs))
    needed, atlas = set(feature_names(halves.query("feature >= 0"))), Atlas(*inputs)
    assert needed - set(feature_names(atlas.nodes))
    atlas.annotations.table[:1].to_csv("labels.csv", index=False)
    atlas.annotations.refresh()
    assert "causal takes them to be unclear" in atlas.annotations.gaps[0]
    atlas.annotations.complete()
    assert needed <= set(sheet().index) and not atlas.annotations.gaps


def test_relabelling_keeps_the_automatic_label_in_sight_and_can_be_undone(annotating):
    explorer, name = annotating
    before, feature = sheet(), explorer.session.state.feature
    automatic = explorer.atlas.about(*feature)["label"]
    explorer.do("relabel", feature, "one")
    explorer.do("relabel", feature, "two")
    assert f"Automatic label: {automatic}" in text(explorer, ".gpx-card")
    undo = button(explorer, "Undo, back to “one”")
    explorer.do(*undo)
    explorer.do(*undo)
    assert set(sheet().loc[[name], "Category"]) == {"one"}
    press(explorer, f"Undo, back to “{automatic}”")
    assert sheet().equals(before) and "Undo" not in text(explorer, ".gpx-card")


def test_a_refused_note_stays_in_its_box_and_no_note_is_a_review(annotating):
    explorer, name = annotating
    before, feature = sheet(), explorer.session.state.feature
    explorer.do("note", feature, "")
    assert sheet().equals(before)
    change(name, Annotation="theirs")
    explorer.do("note", list(feature), "mine")
    explorer.do("open_tab", "Features")
    assert "theirs" in text(explorer, "[role=alert]")
    assert page(explorer).select_one("[aria-label=Note]")["value"] == "mine"
    explorer.do("note", feature, "mine")
    assert list(sheet().loc[[name]].iloc[0][["Annotation", "Reviewed"]]) == ["mine", "no"]
    assert "is not saved" not in text(explorer, ".gpx-card")
