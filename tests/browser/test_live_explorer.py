import re

import pandas as pd
import pytest
import standins
from gardenpath.circuits.steering import typed_item
from gardenpath.explorer.templates import share
from gardenpath.models.scoring import score
from lab import click, run_all, serving, settled, type_in, until_idle
from playwright.sync_api import expect
from running import finish, start, table

expect.set_options(timeout=60_000)
SETTINGS = {"scale": "smoke", "sites": "resid", "threshold": 0.004}
SENTENCE = "After the dog bit the mailman"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("app")


@pytest.fixture(scope="module")
def app(folder, tiny_folder):
    env = {"GARDENPATH_CACHE": str(folder / "cache")}
    with serving(folder, "--app", env=env, model=tiny_folder, **SETTINGS) as address:
        yield address


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1024, "height": 768}), []
    page.route(
        re.compile(r"^https?://(?!127\.0\.0\.1)"),
        lambda route: (problems.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert not problems


@pytest.fixture
def opened(page, app):
    page.goto(app)
    page.locator(".gpx-result").wait_for(timeout=300_000)
    click(page, "Features", "tab")
    if page.get_by_role("button", name="Train dictionaries").count():
        click(page, "Train dictionaries")
    page.locator(".gpx-card").wait_for(timeout=300_000)
    type_in(page, "Other sentence", "")
    type_in(page, "Sentence", "The dog")  # which clears any edits
    type_in(page, "Sentence", SENTENCE)
    return page


def unedited(lm):
    scores = score(lm, typed_item(lm.vocabulary, SENTENCE, [",", "was"]))
    return [share(scores[column][0]) for column in ("p_gp", "p_non_gp")]


def test_the_app_patches_at_once_and_keeps_its_edits_while_it_trains(page, app):
    page.goto(app)
    page.locator(".gpx-result").wait_for(timeout=300_000)
    type_in(page, "Sentence", "The horse raced past the barn fell.")
    type_in(page, "Other sentence", "The horse ridden past the barn fell.")
    click(page, "resid_2 at word 6")  # the last layer, at the last word
    other = page.locator("[role=tabpanel] b").nth(1).inner_text()
    edited = page.locator(".gpx-result > div").last
    expect(edited).to_contain_text(f"Log odds {other}")
    click(page, "Features", "tab")
    click(page, "Train dictionaries")
    expect(page.get_by_role("progressbar").or_(page.locator(".gpx-card")).first).to_be_visible()
    expect(page.locator(".gpx-card")).to_be_visible(timeout=300_000)
    expect(edited).to_contain_text(f"Log odds {other}")


def test_the_app_serves_no_files_and_needs_its_token(page, app, folder):
    page.goto(app)
    (folder / "private.txt").write_text("private")
    for path in ("/api/kernels", "/files/private.txt", "/api/contents/private.txt"):
        assert page.request.get(app.replace("/explorer", path)).status == 404
    page.context.clear_cookies()
    page.reload()
    assert "/login" in page.url
    opens = """address => new Promise(answer => {
        const socket = new WebSocket(address);
        socket.onopen = () => answer(true);
        socket.onerror = () => answer(false);
    })"""
    socket = app.replace("http", "ws").replace("?", "/socket?")
    assert not page.evaluate(opens, socket.split("?")[0]) and page.evaluate(opens, socket)


def test_the_keyboard_steers_and_a_reload_loses_nothing(opened, lm):
    page, numbers = opened, opened.locator(".gpx-result .gpx-bars b")
    expect(numbers).to_have_text(unedited(lm) * 2)
    for key in ["Tab"] * 7 + ["ArrowLeft", "Enter"] + ["Tab"] * 3 + ["ArrowRight"] * 4:
        page.keyboard.press(key)
    settled(page)
    expect(page.locator(".gpx-presets input").nth(1)).to_be_focused()
    expect(page.locator(".gpx-edits li")).to_contain_text(re.compile(r"“the”.*\+1.00", re.S))
    click(page, "mailman")
    page.locator(".gpx-presets input").nth(1).press("End")
    settled(page)
    steered = numbers.all_inner_texts()
    assert steered[2:] != steered[:2]

    page.reload()
    expect(numbers).to_have_text(steered)
    page.get_by_role("tab", selected=True).press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.press(" ")
    settled(page)
    page.locator("circle[tabindex='0']").press("ArrowRight")
    name = page.locator("circle:focus").text_content().split()[0]
    page.keyboard.press("Enter")
    expect(page.locator(".gpx-card h4")).to_have_text(name)
    for word in (5, 6):
        click(page, f"Remove CP verb detector at word {word}")
    expect(numbers).to_have_text(unedited(lm) * 2)


def test_refusals_are_in_sight_and_old_results_are_marked(opened):
    page = opened
    page.get_by_role("textbox", name="Sentence", exact=True).fill("")
    expect(page.get_by_text("Press Enter")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"previous sentence, “{SENTENCE}”")).to_be_in_viewport()
    type_in(page, "Open by name", "dog")
    expect(page.get_by_role("alert").filter(has_text="Name a feature")).to_be_in_viewport()


def test_every_tab_fits_and_follows_the_colour_scheme(opened):
    page = opened
    type_in(page, "Other sentence", "After the dog slept the bouillabaisse")
    click(page, "Add its slider")
    for tab in page.get_by_role("tab").all_inner_texts():
        click(page, tab, "tab")
        for width in (320, 1024):
            page.set_viewport_size({"width": width, "height": 768})
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), tab
    box = page.get_by_role("textbox", name="Note")
    for scheme, sign in (("light", -1), ("dark", 1)):
        page.emulate_media(color_scheme=scheme)
        styles = box.evaluate("e => ['color', 'backgroundColor'].map(k => getComputedStyle(e)[k])")
        ink, paper = (int(re.search(r"\d+", colour)[0]) for colour in styles)
        assert (ink - paper) * sign > 200


@pytest.mark.slow
def test_labels_and_edits_made_in_the_app_run_in_causal(opened, folder):
    page = opened
    click(page, "Annotate", "tab")
    name = page.locator(".gpx-card h4").inner_text()
    page.get_by_role("combobox", name="Label").select_option("subject detector")
    settled(page)
    page.get_by_role("textbox", name="Note").fill("<script>mine</script>")
    # Slowly enough for the next feature to come up between the clicks.
    page.get_by_role("button", name="Accept and next").dblclick(delay=400)
    settled(page)
    expect(page.locator(".gpx-progress")).to_contain_text(
        re.compile(r"Feature 2 of.*\s1 rev", re.S)
    )
    saved = pd.read_csv(folder / "labels.csv").query("Reviewed == 'yes'")
    assert set(zip(saved["Feature"], saved["Annotation"], strict=True)) == {
        (name, "<script>mine</script>")
    }

    click(page, "Compare", "tab")
    type_in(page, "Other sentence", "After the dog slept the mailman")
    click(page, "Interchange")
    type_in(page, "Open by name", name)
    click(page, "Add its slider")
    page.get_by_role("slider", name=name).fill("1.5")
    expect(page.locator(".gpx-edits li")).to_have_count(2)
    click(page, "Save 1 rule")
    env = {"GARDENPATH_CACHE": str(folder / "cache")}
    finish(start(*page.locator(".gpx-command").inner_text().split(), cwd=folder, env=env))
    features = table(folder, "causal", "features")
    assert set(features["site"] + "/" + features["feature"].astype(str)) == {name}
    assert set(features["label"]) == {"subject detector"}


def test_keys_only_browse_the_labels_and_every_quick_skip_counts(opened):
    page, card = opened, opened.locator(".gpx-card")
    click(page, "Annotate", "tab")
    place = int(page.locator(".gpx-progress").inner_text().split()[1])
    page.get_by_role("button", name="Skip").click(click_count=3)
    expect(page.locator(".gpx-progress")).to_contain_text(f"Feature {place + 3} of")
    menu = card.get_by_role("combobox", name="Label")
    before = menu.input_value()
    for last in ("Escape", "Enter"):
        menu.press("ArrowUp" if before == "no activations" else "ArrowDown")
        settled(page)
        assert menu.input_value() != before and "Undo" not in card.inner_text()
        menu.press(last)
        settled(page)
        assert (menu.input_value() == before) == (last == "Escape")
    click(page, f"Undo, back to “{before}”")
    expect(menu).to_have_value(before)


def test_a_dropped_connection_comes_back_with_the_edits(page, app):
    sockets = []
    page.route_web_socket(
        "**/socket", lambda ours: sockets.append((ours, ours.connect_to_server()))
    )
    page.goto(app)
    type_in(page, "Sentence", "A cat sat")
    for end in sockets[0]:
        end.close()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    expect(page.get_by_text("Reconnecting")).to_be_hidden()
    click(page, "cat")
    expect(page.get_by_text("Likely after “cat”")).to_be_visible()


@pytest.mark.slow
def test_published_dictionaries_on_another_architecture_link_and_script(page, tmp_path):
    env = standins.narrow_gemma(tmp_path)
    settings = {"model": "gemma-2-2b", "scale": "smoke", "sites": "attn_17,resid_20"}
    with serving(tmp_path, "--app", env=env, **settings) as address:
        page.goto(address)
        page.locator(".gpx-result").wait_for(timeout=300_000)
        type_in(page, "Other sentence", "While the ranger slept, the deer")
        click(page, "head_3_1 at word 6")
        click(page, "Features", "tab")
        click(page, "Load the published dictionaries")
        page.locator(".gpx-card").wait_for(timeout=300_000)
        type_in(page, "Open by name", "attn_17/7")
        expect(page.get_by_role("link", name="Neuronpedia")).to_have_attribute(
            "href", "https://www.neuronpedia.org/gemma-2-2b/17-gemmascope-att-16k/7"
        )
        page.locator(".gpx-presets input").first.press("End")
        click(page, "Show Python")
        shown = page.locator(".gpx-result > div").last.inner_text()
        code = page.locator(".gpx-code").inner_text()
    printed = finish(start("python", "-c", code, cwd=tmp_path, env=env))
    log_odds = float(re.search(r"log_odds=(.*)\)", printed)[1])
    assert "clamped, 1 copied" in shown and f"Log odds {log_odds:+.2f}" in shown


@pytest.mark.slow
def test_the_notebook_works_before_and_after_a_reload(page, tmp_path, tiny_folder, lm):
    page.set_viewport_size({"width": 1024, "height": 3000})
    with serving(tmp_path, model=tiny_folder, **SETTINGS) as address:
        run_all(page, address)
        type_in(page, "Sentence", SENTENCE)
        numbers = page.locator(".gpx-result .gpx-bars b")
        expect(numbers).to_have_text(unedited(lm) * 2)
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.reload()
        until_idle(page)
        expect(numbers).to_have_text(unedited(lm) * 2)
        click(page, "Annotate", "tab")
        page.get_by_role("button", name="Accept and next").press("Enter")
        expect(page.locator(".gpx-progress")).to_contain_text("Feature 2 of")
