import pytest
from gardenpath import inputs
from gardenpath.chapters.causal import method
from gardenpath.runs.run import Run


def causal(**given):
    return Run.of("causal", given)


@pytest.mark.parametrize(
    ("given", "draws"), [({}, 100), ({"scale": "large"}, 1_000), ({"draws": 7}, 7)]
)
def test_draws_follow_the_scale_unless_they_are_given(given, draws):
    assert causal(**given).scale.draws == draws


def test_the_forecast_counts_the_draws_and_only_training_that_is_still_to_do(
    tiny_folder, empty_cache, monkeypatch
):
    counted = []
    monkeypatch.setattr(method, "minutes_for", lambda _, work: counted.append(work) or 0)
    few, many = (causal(model=tiny_folder, scale="smoke", draws=n) for n in (2, 50))
    lm, items = inputs.model(few), inputs.items(few)
    folds = inputs.folds(few, items)
    method.forecast_run(many, lm, items, folds)
    method.forecast_run(few, lm, items, folds)
    inputs.dictionaries(few, lm)
    method.forecast_run(few, lm, items, folds)
    assert counted[0] > counted[1] > counted[2] > 0
