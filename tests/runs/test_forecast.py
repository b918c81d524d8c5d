import pytest
import tiny
from gardenpath import inputs
from gardenpath.cli.main import main
from gardenpath.forecast import announce, forecast
from gardenpath.messages import InputError
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.run import Run


def causal(**given):
    return Run.of("causal", given)


@pytest.mark.parametrize(
    ("given", "draws"), [({}, 100), ({"scale": "large"}, 1_000), ({"draws": 7}, 7)]
)
def test_draws_follow_the_scale_unless_they_are_given(given, draws):
    assert causal(**given).scale.draws == draws


def test_the_forecast_counts_the_draws_and_only_training_that_is_still_to_do(
    tiny_folder, empty_cache
):
    few, many = (causal(model=tiny_folder, scale="smoke", draws=n) for n in (2, 50))
    items = inputs.items(few)

    def work(run):
        return sum(step.operations for step in forecast(run, items).steps)

    assert work(many) > (untrained := work(few))
    assert "Train 10 dictionaries" in str(forecast(few, items))
    inputs.dictionaries(few, inputs.model(few))
    assert 0 < work(few) < untrained and "Train" not in str(forecast(few, items))


def test_a_sweep_over_layers_is_forecast_to_grow_faster_than_the_model(tmp_path):
    def work(layers):
        folder = tiny.save_model(tmp_path / str(layers), num_hidden_layers=layers)
        return forecast(Run.of("shared_syntax", {"model": folder})).steps[-1].operations

    assert work(24) > 4 * work(6)


@pytest.mark.parametrize("given", [{"language": "parity0"}, {"scale": "smoke"}])
def test_only_the_whole_study_of_automata_is_forecast_to_take_hours(given):
    whole, part = (forecast(Run.of("automata", own)).minutes for own in ({}, given))
    assert whole > 60 and part < 10


def test_a_dry_run_covers_every_chapter_and_writes_nothing(
    tiny_folder, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(["run", *CHAPTERS, "-p", "model", tiny_folder, "--dry-run"]) == 0
    assert capsys.readouterr().out.count("GB of memory") == len(CHAPTERS)
    assert not list(tmp_path.iterdir())


def test_weights_that_cannot_fit_are_refused_before_they_load(tiny_folder, monkeypatch):
    monkeypatch.setattr("gardenpath.forecast.total_memory", lambda _: 1_000)
    with pytest.raises(InputError, match="GB of memory"):
        announce(causal(model=tiny_folder), None)


def test_a_revision_that_was_read_as_a_number_is_refused():
    with pytest.raises(InputError, match="-r revision"):
        causal(revision=123456)
