"""The README's figures are those of the published runs."""

import re

import pytest
from gardenpath.book import front_page
from gardenpath.book.runs import find_runs
from gardenpath.runs.declarations import CLAIMS
from gardenpath.stats.intervals import mean, ratio
from running import ROOT

README = " ".join((ROOT / "README.md").read_text("utf-8").split())
RUNS = find_runs(ROOT)


def test_the_tally_the_failures_and_the_three_answers():
    assert front_page.tally_sentence(RUNS) in README
    for name in front_page.papers_claims(RUNS)["not supported"]:
        assert CLAIMS[name].plain in README
    answers = re.findall("<b>([^<]+\\? [^<]+)</b>", front_page.answers(RUNS))
    assert len(answers) == 3 and all(f"**{answer}**" in README for answer in answers)


@pytest.mark.parametrize(("stimuli", "name"), [("paper", "The paper's"), ("builtin", "Built-in")])
@pytest.mark.parametrize(("condition", "title"), [("NPZ", "NP/Z"), ("NPS", "NP/S")])
def test_the_table(stimuli, name, condition, title):
    causal = [run for run in RUNS if run.notebook == "causal" and run.model == "pythia-70m-deduped"]
    (run,) = (run for run in causal if run["stimuli"] == stimuli)
    scores = run.table("items").query("split == 'held_out' and condition == @condition")
    before, after = (
        mean(scores[scores["intervention"] == i], "delta_p") for i in ("none", "targeted")
    )
    copies = run.table("interchange").query("features == 'syntactic' and condition == @condition")
    share = ratio(copies, "moved", "gap")
    expected = f"{before.value:+.2f} | {after} | {share.value:.0%} [{100 * share.low:.0f}, {100 * share.high:.0f}]"
    (row,) = re.findall(rf"\| {name} \| {title}[^|]*\| (.+?\] \| .+?\]) \|", README)
    assert row == expected.replace("-", "−")


@pytest.mark.parametrize("model", ["gpt2", "pythia-160m-deduped", "SmolLM2-135M-Instruct"])
def test_the_other_models_change_sign_only_with_the_last_layer(model):
    (run,) = (run for run in RUNS if run.notebook == "across_models")
    verdicts = run.table("claims").set_index("part")["verdict"]
    assert "clamping changes the sign on NP/Z too, but not reliably without" in README
    assert verdicts[f"{model}: Δp unclamped > 0"] == "supported"
    assert verdicts[f"{model}: Δp once clamped < 0"] == "supported"
    assert verdicts[f"{model}: Δp without last-layer clamps < 0"] != "supported"
