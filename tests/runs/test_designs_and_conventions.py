import pytest
from gardenpath import inputs
from gardenpath.chapters.behavior.method import under_each_start
from gardenpath.cli.main import build_parser
from gardenpath.cli.run import plan
from gardenpath.messages import InputError
from gardenpath.models.surprisal import word_surprisal
from gardenpath.runs.run import Run
from running import ROOT

EXAMPLES = ROOT / "data_csv/examples"


def test_each_revision_of_a_sweep_has_its_own_folder():
    options = build_parser().parse_args(["run", "behavior", "--revisions", "step1", "main"])
    assert [job.run.name.name for job in plan(options)] == ["revision-step1", "default"]


def test_a_runs_conventions_reach_its_model_and_match_the_pages_comparison(lm, tiny_folder):
    own = inputs.model(Run.of("behavior", {"model": tiny_folder, "start_token": "add_with_space"}))
    readers = own, under_each_start(lm)["add_with_space"], lm
    first, same, default = (word_surprisal(each, ["The dog ran"])["surprisal"] for each in readers)
    assert first.equals(same) and first.notna().all() and default.isna()[0]


@pytest.mark.parametrize(
    ("notebook", "given", "message"),
    [
        ("readings", {"stimuli": EXAMPLES / "agreement.csv"}, "can: behavior, circuits, patching"),
        ("causal", {"rules": EXAMPLES / "number_rules.csv"}, "row 2, role: 'changed' is not one"),
        ("behavior", {"factors": "a,b"}, "factors is for whole sentences"),
        ("behavior", {"factors": "a,b,c,d"}, "up to 3"),
        ("causal", {"revision": "step1", "dictionaries": "published"}, "finished model"),
    ],
)
def test_a_mismatch_is_found_before_any_model_loads(notebook, given, message):
    with pytest.raises(InputError, match=message):
        inputs.items(Run.of(notebook, given))
