import re

import pandas as pd
import pytest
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
    with serving(folder, "--app", model=tiny_folder, **SETTINGS) as address:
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
    type_in(page, "Sentence", "The dog")  # which clears any edits
    type_in(page, "Sentence", SENTENCE)
    return page


def unedited(lm):
    scores = score(lm, typed_item(lm.vocabulary, SENTENCE, [",", "was"]))
    return [share(scores[column][0]) for column in ("p_gp", "p_non_gp")]


def test_the_app_shows_progress_and_needs_its_token(page, app):
    page.goto(app)
    expect(page.get_by_role("progressbar").first).to_be_visible()
    expect(page.locator(".gpx-result")).to_be_visible(timeout=300_000)
    assert page.request.get(app.replace("/explorer", "/api/kernels")).status == 404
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
    for key in ["Tab"] * 3 + ["ArrowLeft", "Enter"] + ["Tab"] * 3 + ["ArrowRight"] * 4:
        page.keyboard.press(key)
    settled(page)
    expect(page.locator(".gpx-presets input").nth(1)).to_be_focused()
    expect(page.locator(".gpx-edits li")).to_contain_text(re.compile(r"“the”\s+\+1.00"))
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
    for tab in page.get_by_role("tab").all_inner_texts():
        click(page, tab, "tab")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    box = page.get_by_role("textbox", name="Note")
    for scheme, sign in (("light", -1), ("dark", 1)):
        page.emulate_media(color_scheme=scheme)
        styles = box.evaluate("e => ['color', 'backgroundColor'].map(k => getComputedStyle(e)[k])")
        ink, paper = (int(re.search(r"\d+", colour)[0]) for colour in styles)
        assert (ink - paper) * sign > 200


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
    finish(start(*page.locator(".gpx-command").inner_text().split(), cwd=folder))
    features = table(folder, "causal", "features")
    assert set(features["site"] + "/" + features["feature"].astype(str)) == {name}
    assert set(features["label"]) == {"subject detector"}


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
