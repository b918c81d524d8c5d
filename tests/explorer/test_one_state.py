"""Whatever is done, in whatever order, the page is what a fresh start would compute."""

import random
from copy import deepcopy
from pathlib import Path

import pytest
from gardenpath.explorer.actions import ACTIONS
from gardenpath.explorer.atlas import Atlas
from gardenpath.explorer.notebook import Explorer
from gardenpath.explorer.page import render
from gardenpath.explorer.session import Session, script
from gardenpath.explorer.templates import share
from gardenpath.runs.files import write_csv
from screen import action_of, loaded, numbers, page, run_script

SENTENCES = ["The dog ran", "While the man ate the cake", "Oh, a dog fell.", "", "dog " * 99]
TEXTS = [",", "was", "galloped off", "the", "detector", "resid_1/3", "resid_9/1", "", "<i>=x"]


def typed_into(field, generator):
    if field.name == "select":
        return generator.choice(field.select("option"))["value"]
    if field["type"] == "range":
        return str(generator.randint(-4, 8) / 4)
    if "sentence" in field.parent.text.lower() and field.parent.name == "label":
        return generator.choice([*SENTENCES, field["value"], field["value"]])
    return generator.choice([generator.choice(TEXTS), field["value"]])


def random_action(explorer, generator, done):
    """One of the controls on the page, with a leaning to the kinds that were tried least."""
    controls = {}
    for control in page(explorer).select("[data-action]"):
        controls.setdefault(action_of(control)[0], []).append(control)
    weights = [(8 if name == "open_tab" else 1) / (1 + done.count(name)) ** 2 for name in controls]
    control = generator.choice(controls[generator.choices(list(controls), weights)[0]])
    fields = [control] if control.name in ("input", "select") else control.select("input, select")
    return [*action_of(control), *(typed_into(field, generator) for field in fields)]


def random_edit(session, generator):
    """One that has an effect, which a control picked at random seldom does."""
    state, target = session.state, generator.choice(list(session.atlas.groups))
    if generator.random() < 0.3:
        target = generator.choice(session.members(target))
    if state.other and generator.random() < 0.4:
        return ["interchange", target, state.word, state.other_word]
    return ["slide", target, state.word, generator.choice([-1, 0.5, 2])]


def edit_in_a_spreadsheet(atlas, generator):
    table = atlas.annotations.table.copy()
    chosen = table["Feature"].isin(generator.sample(list(table["Feature"]), 5))
    table.loc[chosen, "Category"] = generator.choice(["subject detector", "object detector"])
    write_csv(table, atlas.annotations.path)


@pytest.mark.parametrize("seed", range(2))
def test_after_each_random_action_the_page_and_script_are_fresh(reopen, monkeypatch, seed):
    explorer, spare, generator, done = (
        Explorer(reopen().atlas),
        reopen().atlas,
        random.Random(seed),
        [],
    )
    atlas = explorer.atlas
    monkeypatch.setattr("gardenpath.models.loading.load_model", lambda *_: atlas.lm)
    monkeypatch.setattr("gardenpath.saes.loading.load_dictionaries", lambda *_: atlas.saes)
    explorer.do("compare", "While the man slept the cake")
    explorer.do("open_tab", ["Compare", "Patch"][seed])
    edited = 0
    for turn in range(40):
        if generator.random() < 0.15:
            edit_in_a_spreadsheet(atlas, generator)
        action = random_action(explorer, generator, done)
        if turn % 4 == 0:
            action = random_edit(explorer.session, generator)
        explorer.do(*action)
        done.append(action[0])

        spare.open_label_file()
        fresh = Session(spare.run, spare.lm, spare.items, spare)
        fresh.state, fresh.written = deepcopy(explorer.session.state), explorer.session.written
        assert explorer.html == render(fresh), done

        names = {}
        exec(script(explorer.session), names)
        assert numbers(explorer)[2:] == [share(p) for p in names["prediction"].probabilities], done
        assert names.get("second_prediction", fresh.second_steered()) == fresh.second_steered()
        edited += names["prediction"] != fresh.first.unclamped
    assert edited > 15 and len(set(done)) > len(ACTIONS) / 2


def test_the_open_script_follows_a_relabelling_and_runs_alone(explorer):
    label, (feature, *_) = max(explorer.atlas.groups.items(), key=lambda group: len(group[1]))
    explorer.do("slide", label, "word 6", 2)
    explorer.do("show_python", True)
    before = explorer.session.steered()
    explorer.do("relabel", feature, "irrelevant")
    after = run_script(explorer)["prediction"]
    assert after != before and numbers(explorer)[2:] == [share(p) for p in after.probabilities]


@pytest.mark.usefixtures("own_folder")
def test_the_script_reads_the_sentence_with_the_runs_start_token(tiny_folder):
    explorer = Explorer(Atlas(*loaded("explore", tiny_folder, start_token="add")))
    explorer.do("show_python", True)
    assert explorer.atlas.lm.vocabulary.bos
    assert run_script(explorer)["prediction"] == explorer.session.first.unclamped


def test_a_script_that_the_last_release_wrote_still_runs(explorer):
    explorer.do("compare", "The man slept and the deer")
    explorer.do("interchange", ("resid_0", 1), "word 6", "word 3")
    active = explorer.session.first.active.query("site == 'resid_1' and role == 'word 5'")
    feature = int(active["feature"].iloc[0])
    explorer.do("slide", ("resid_1", feature), "word 5", -1)
    written, names = Path(__file__).with_name("released_script.txt").read_text("utf-8"), {}
    written = written.replace("'word 5', 3", f"'word 5', {feature}")
    exec(written.replace("'MODEL'", repr(explorer.atlas.run["model"])), names)
    assert names["prediction"] == explorer.session.steered() != explorer.session.first.unclamped
    assert names["second_prediction"] == explorer.session.second_steered()
