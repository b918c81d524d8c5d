import numpy as np
import pytest
from gardenpath.messages import InputError
from gardenpath.runs.model_names import short_name
from gardenpath.runs.parameters import resolve, variant
from gardenpath.sites import select_sites


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"modle": "gpt2"}, "Did you mean model.*It takes: model, revision"),
        ({"scale": "huge"}, "standard or smoke or large"),
        ({"stimuli": "missing.csv"}, "builtin, paper or the path"),
        ({"model": "gemma2"}, "gemma-2-2b"),
        ({"repeats": 3, "model": "gemma-2-2b"}, "needs -p dictionaries local"),
        ({"seed": 1.5}, "whole number"),
        ({"sites": "layer three"}, "resid/6"),
        ({"labels": "paper"}, "dictionaries=local"),
        ({"model": "gpt2", "dictionaries": "published"}, "not gpt2"),
        ({"model": "gemma-2-2b", "corpus": "ewt"}, "dictionaries local"),
    ],
)
def test_bad_values_name_the_good_ones(given, message):
    with pytest.raises(InputError, match=message):
        resolve("causal", given)


def test_a_numpy_integer_is_a_seed():
    assert type(resolve("causal", {"seed": np.int64(3)})["seed"]) is int


def test_defaults_follow_the_model():
    gemma = resolve("causal", {"model": "google/gemma-2-2b"})
    assert (gemma["dictionaries"], gemma["labels"], variant(gemma)) == (
        "published",
        "paper",
        "default",
    )
    assert resolve("causal", {"model": "gemma-2-2b", "dictionaries": "local"})["labels"] == "auto"
    assert (
        variant(resolve("causal", {"dictionaries": "local", "outside_data": "false"})) == "default"
    )


def test_different_inputs_get_different_folders(tmp_path):
    names = set()
    for folder, text in (("a", "one"), ("b", "two"), ("b", "edited")):
        (tmp_path / folder / "checkpoint").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "items.csv").write_text(text)
        names.add(variant(resolve("causal", {"stimuli": str(tmp_path / folder / "items.csv")})))
    assert len(names) == 3
    assert short_name(str(tmp_path / "a/checkpoint")) != short_name(str(tmp_path / "b/checkpoint"))


def test_sites_come_in_execution_order():
    assert select_sites("resid_1, embed,all_0", 6) == [
        "embed",
        "attn_0",
        "mlp_0",
        "resid_0",
        "resid_1",
    ]
    assert select_sites("resid/3", 12) == ["resid_3", "resid_7", "resid_11"]
    assert len(select_sites("all", 6)) == 19
    with pytest.raises(InputError, match="layers 0 to 5"):
        select_sites("mlp_4-6", 6)
