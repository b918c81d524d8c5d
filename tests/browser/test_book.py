import json
import re
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from gardenpath.book.runs import stale_runs
from gardenpath.runs.declarations import CLAIMS
from gardenpath.show.theme import MIME
from playwright.sync_api import expect
from running import ROOT

stale = cache(stale_runs)
BUILT = ROOT / "_build/html/book"
pytestmark = pytest.mark.skipif(not BUILT.exists(), reason="the book is not built; run `make book`")


# Whatever reaches past the screen's edge. Only a chart or a table may scroll within its own frame.
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(
    ".gp-chart, .gp-table, .pst-scrollable-table-container, .gp-opening, .gp-finding, .gp-claim")]
    .filter(e => e.getBoundingClientRect().right > innerWidth + 1 || (e.scrollWidth > e.clientWidth + 1
        && !e.matches(".gp-chart, .gp-table:not(.gp-stacked), .pst-scrollable-table-container")))
    .map(e => `${e.className}: ${e.innerText.slice(0, 60)}`)"""
TEXT_SIZES = """() => [...document.querySelectorAll(".gp-chart svg.marks")].map(svg =>
    Math.min(...[...svg.querySelectorAll("text")].map(text => parseFloat(getComputedStyle(text).fontSize)))
    * svg.getBoundingClientRect().width / svg.viewBox.baseVal.width)"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=BUILT.parent)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def phone(browser):
    context = browser.new_context(viewport={"width": 360, "height": 740}, color_scheme="dark")
    context.set_default_timeout(120_000)  # the other worker's notebooks compete for the cores
    yield context
    context.close()


@pytest.fixture
def page(phone, site):
    page, problems = phone.new_page(), []
    page.route(
        re.compile(r"^https?://(?!127\.0\.0\.1)"),
        lambda route: (problems.append(route.request.url), route.abort()),
    )
    page.on("pageerror", problems.append)
    page.on("console", lambda line: line.type == "error" and problems.append(line.text))
    yield page
    page.close()
    assert not problems


def assert_it_fits_a_phone(page):
    assert not page.evaluate(CUT_OFF)
    assert min(page.evaluate(TEXT_SIZES), default=7) >= 7
    page.set_viewport_size({"width": 390, "height": 740})
    page.emulate_media(color_scheme="light")
    page.evaluate("dispatchEvent(new Event('resize'))")
    assert not page.evaluate(CUT_OFF)


def pages():
    """A chapter's pages are alike, so all but its first are left to the slow tests."""
    seen = set()
    for path in sorted(ROOT.glob("book/runs/*/*/*/index.ipynb")):
        chapter = path.parts[-3]
        marks = [pytest.mark.slow] if chapter in seen else []
        seen.add(chapter)
        yield pytest.param(path, id="/".join(path.parts[-4:-1]), marks=marks)


@pytest.mark.parametrize("source", list(pages()))
def test_every_chart_draws_offline_and_nothing_is_dead(page, site, source):
    text = source.read_text("utf-8")
    outputs = [output for cell in json.loads(text)["cells"] for output in cell.get("outputs", [])]
    page.goto(f"{site}/{source.relative_to(ROOT).with_suffix('.html').as_posix()}")
    drawn = page.locator(".gp-chart").filter(has=page.locator("svg.marks .role-mark path"))
    expect(drawn).to_have_count(sum(MIME in output["data"] for output in outputs), timeout=60_000)
    expect(page.locator(".gp-finding li").first).to_be_visible()
    name = "/".join(source.parts[-4:-1])
    expect(page.locator(".gp-stale")).to_have_count(int(name in stale(ROOT)))
    assert not re.search(
        r"jupyter\.widget|VBox\(|\wWarning:|site-packages|/tmp/|/home/|/root/|boundaries; \.", text
    )
    assert_it_fits_a_phone(page)


def test_a_tap_beside_a_mark_shows_its_tooltip(browser):
    page = browser.new_page(viewport={"width": 390, "height": 740}, has_touch=True)
    page.goto((BUILT / "intro.html").as_uri())
    mark = page.locator(".gp-chart .mark-symbol.role-mark").last.locator("path").first
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] - 5)
    expect(page.locator("#vg-tooltip-element.visible")).to_contain_text("value")
    page.close()


def test_the_front_pages_slider_reverses_the_reading_from_a_file(browser):
    page = browser.new_page()
    page.goto((BUILT / "intro.html").as_uri())

    def percentages():
        return [float(text[:-1]) for text in page.locator(".gp-next output").all_inner_texts()]

    comma, was = percentages()
    page.locator(".gp-opening input").fill("4")
    assert comma > was and percentages()[0] < percentages()[1]
    page.close()


@pytest.mark.parametrize(("name", "least"), [("intro", 20), ("verdicts", len(CLAIMS) / 2)])
def test_every_verdict_links_to_its_evidence(page, site, name, least):
    page.goto(f"{site}/book/{name}.html")
    expect(page.locator(".gp-chart svg.marks")).to_have_count(3 * (name == "intro"))
    assert_it_fits_a_phone(page)
    links = page.locator("a[href*='#claim-']").evaluate_all(
        "all => all.map(a => a.getAttribute('href'))"
    )
    assert len(set(links)) > least
    read = cache(lambda path: (BUILT / path).read_text("utf-8"))
    for path, anchor in (link.split("#") for link in set(links)):
        assert read(path).count(f'<div class="gp-claim" id="{anchor}"') == 1, (path, anchor)


def test_a_term_links_to_the_glossary_at_its_first_use_only(page, site):
    page.goto(f"{site}/book/departures.html")
    link = page.locator("a.gp-term[href$='#term-Treebank']")
    expect(link).to_have_count(1)
    link.click()
    expect(page.locator("dt:target")).to_contain_text("Treebank")


def test_search_finds_a_word_that_only_a_caption_or_verdict_has(page, site):
    page.goto(f"{site}/search.html?q=cancels")  # in C3's plain statement
    expect(page.locator("#search-results a[href*='/behavior/']").first).to_be_visible(
        timeout=60_000
    )


def test_the_explorer_page_works_without_a_kernel(page, site):
    path = next(BUILT.glob("runs/*/explore/*/index.html"))
    page.goto(f"{site}/{path.relative_to(BUILT.parent).as_posix()}")
    for control, value, changes in (
        ("structure", "1", "words"),
        ("sentence", "2", "words"),
        ("feature", "1", "card"),
        ("strength", "4", "prediction"),
    ):
        before, element = (
            page.inner_text(f"[data-part={changes}]"),
            page.locator(f"[data-part={control}]"),
        )
        (element.fill if control == "strength" else element.select_option)(value)
        assert before and page.inner_text(f"[data-part={changes}]") != before

    def shown():
        values = page.locator(".gpx-static :is(select, input)").evaluate_all(
            "all => all.map(e => e.value)"
        )
        return values, page.inner_text("[data-part=prediction]")

    changed = shown()
    page.goto(f"{site}/book/glossary.html")
    page.go_back()
    returned = shown()
    page.goto(f"{page.url}?afresh")
    assert returned in (changed, shown())
