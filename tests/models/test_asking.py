import numpy as np
import pandas as pd
import pytest
from gardenpath.data.questions import load_questions
from gardenpath.messages import InputError
from gardenpath.models.asking import PROMPTS, as_prompts, ask, prompt_trials, with_auc
from gardenpath.models.scoring import score
from gardenpath.runs.parameters import resolve
from gardenpath.stats.intervals import mean
from scipy.stats import mannwhitneyu

QUESTIONS = load_questions("builtin").query("number <= 2")


def plain_auc(answers):
    yes, no = (answers.loc[answers["gold"] == gold, "m"] for gold in ("Yes", "No"))
    return mannwhitneyu(yes, no).statistic / len(yes) / len(no)


def test_sharing_prefixes_changes_no_score(any_lm):
    mixed = QUESTIONS.sample(frac=1, random_state=0)
    plain = score(any_lm, as_prompts(any_lm.vocabulary, mixed, True, "quiz"))
    answers = ask(any_lm, mixed, True, "quiz")
    assert list(answers["item"]) == list(mixed["item"])
    assert list(answers["m"]) == pytest.approx(list(plain["m"]), abs=1e-3)


def test_the_auc_ignores_a_bias_and_has_a_plain_bootstraps_interval():
    generator, items = np.random.default_rng(0), 40
    answers = pd.DataFrame(
        {"cluster": np.repeat(range(items), 3), "gold": ["Yes", "No", "No"] * items}
    )
    signal = (answers["gold"] == "Yes") + generator.normal(size=len(answers))
    answers = answers.assign(m=signal.round(1) + 50, condition="NPZ")  # always Yes, and with ties
    found = mean(with_auc(answers, ["condition"]), "auc")
    assert found.value == pytest.approx(plain_auc(answers))
    by_cluster = answers.set_index("cluster")
    resampled = [
        plain_auc(by_cluster.loc[generator.integers(items, size=items)]) for _ in range(400)
    ]
    assert [found.low, found.high] == pytest.approx(
        np.quantile(resampled, [0.025, 0.975]), abs=0.025
    )


def test_each_condition_and_version_has_its_own_auc(lm):
    for _, rows in ask(lm, QUESTIONS).groupby(["condition", "version"]):
        assert rows["auc"].mean() == pytest.approx(plain_auc(rows))


def test_the_best_prompt_has_the_highest_auc_on_the_easy_questions(lm):
    trials = prompt_trials(lm, "best", False)
    assert len(trials.drop_duplicates(["prompt", "chat"])) == 2 * len(PROMPTS)
    assert trials["auc"][0] == trials["auc"].max() > trials["auc"].min()
    with pytest.raises(InputError, match="Drop chat_template"):
        resolve("comprehension", {"prompt": "best", "chat_template": True})
