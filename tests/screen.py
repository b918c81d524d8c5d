"""Reading and working the explorer's page without a browser."""

import json
from functools import lru_cache

from bs4 import BeautifulSoup
from gardenpath import inputs
from gardenpath.explorer.actions import perform
from gardenpath.explorer.page import render
from gardenpath.explorer.preparing import Preparation
from gardenpath.explorer.session import Session
from gardenpath.runs.run import Run
from gardenpath.searching import search


class Screen:
    """Like the widget, but it draws only the pages that a test looks at."""

    def __init__(self, atlas, session=None):
        self.atlas = atlas
        self.session = session or Session(atlas.run, atlas.lm, atlas.items, atlas)
        self.session.state.tab = "Features" if atlas else "Patch"
        self._drawn = lru_cache(1)(lambda: render(self.session))
        self.session.watchers.append(self._drawn.cache_clear)

    @property
    def html(self):
        return self._drawn()

    def do(self, *action):
        perform(self.session, *action)


def loaded(notebook, model, **given):
    """A run, its model, dictionaries and items. So low a threshold gives a tiny model's circuits
    every label."""
    settings = {"model": model, "scale": "smoke", "sites": "resid", "threshold": 0.004}
    run = Run.of(notebook, settings | given)
    lm = inputs.model(run)
    return run, lm, inputs.dictionaries(run, lm)[0], inputs.items(run)


def without_dictionaries(lm, **given):
    run = Run.of("explore", {"model": lm.origin[0], "scale": "smoke", "seed": 99} | given)
    items = inputs.items(run)
    return Screen(None, Session(run, lm, items, Preparation(run, lm, items, lambda: None)))


def searched(run, lm, saes, items):
    return search(run, lm, [saes], inputs.folds(run, items))


@lru_cache(1)
def parsed(html):
    return BeautifulSoup(html, "html.parser")


def page(explorer):
    return parsed(explorer.html)


def text(explorer, selector):
    return " ".join(" ".join(e.get_text() for e in page(explorer).select(selector)).split())


def numbers(explorer, selector=".gpx-result"):
    """The two continuations' probabilities, column by column."""
    return text(explorer, f"{selector} .gpx-bars b").split()


def action_of(control):
    return json.loads(control["data-action"])


def button(explorer, caption):
    found = (b for b in page(explorer).select("button") if caption in b.get("aria-label", b.text))
    return action_of(next(found))


def press(explorer, caption):
    explorer.do(*button(explorer, caption))


def run_script(explorer):
    names = {}
    exec(page(explorer).select_one(".gpx-code").text, names)
    return names
