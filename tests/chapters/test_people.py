import numpy as np
import pandas as pd
import pytest
from gardenpath.chapters.people.method import (
    limits_table,
    slowdowns,
    smallest_detectable,
)
from gardenpath.messages import InputError
from running import assert_claims_are_judged, in_process, jobs_for, table
from scipy import stats


@pytest.fixture
def benchmark():
    try:
        return slowdowns()
    except InputError as error:
        pytest.skip(str(error))


def test_the_ceiling_is_the_correlation_with_simulated_true_slowdowns():
    generator, items = np.random.default_rng(0), 4_000
    true = generator.normal(size=(items, 3))
    # With equal signal and noise, the posterior mean is half the measurement.
    estimates = (true + generator.normal(size=(items, 3))) / 2
    keys = pd.DataFrame({"condition": "NPZ", "item": range(items), "cluster": range(items)})
    words = keys.loc[keys.index.repeat(3)].assign(slowdown=estimates.flatten(), error=0.5**0.5)
    found = limits_table(words, keys).iloc[0]
    assert found["ceiling"] == pytest.approx(np.corrcoef(true.sum(1), estimates.sum(1))[0, 1], 0.03)
    assert found["ceiling_if_errors_agree"] < found["ceiling"]


def test_the_detectable_correlation_is_found_four_times_in_five():
    r = smallest_detectable(24)
    x, noise = np.random.default_rng(0).normal(size=(2, 4_000, 24))
    tests = stats.pearsonr(x, r * x + (1 - r**2) ** 0.5 * noise, axis=1)
    assert (tests.pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.03)


def test_the_benchmark_is_read_the_right_way_round(benchmark):
    means = benchmark.groupby("condition")[["slowdown"]].mean()
    assert dict(means["slowdown"]) == pytest.approx({"MVRR": 376, "NPZ": 337, "NPS": 135}, abs=2)


def test_the_chapter_judges_every_claim_and_stores_no_human_item(benchmark, tmp_path, tiny_folder):
    given = {"model": tiny_folder, "scale": "smoke", "sites": "resid", "outside_data": True}
    in_process(tmp_path, jobs_for(["people"], threshold=0.001, **given))
    assert_claims_are_judged(tmp_path, ["people"])
    predictors = table(tmp_path, "people", "predictors")
    assert len(predictors) == 72 and not {"slowdown", "text"} & set(predictors)
    assert list(table(tmp_path, "people", "limits")["items"]) == [24, 24, 24, 72]
