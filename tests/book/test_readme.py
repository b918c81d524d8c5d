"""The README's findings are those of the published runs."""

import re

from gardenpath.book import front_page
from gardenpath.book.runs import find_runs
from gardenpath.runs.declarations import CLAIMS
from running import ROOT

README = " ".join((ROOT / "README.md").read_text("utf-8").split())
RUNS = find_runs(ROOT)


def test_the_tally_the_failures_and_the_three_answers():
    assert front_page.tally_sentence(RUNS) in README
    for name in front_page.papers_claims(RUNS)["not supported"]:
        assert CLAIMS[name].plain in README
    answers = re.findall("<b>([^<]+\\? [^<]+)</b>", front_page.answers(RUNS))
    assert len(answers) == 3 and all(f"**{answer}**" in README for answer in answers)


def test_the_reservation_about_shuffled_labels():
    assert "edits with shuffled labels too often reverse it as well" in README
    assert front_page.deciding_runs(RUNS)["R15"].verdict("R15") == "not supported"
