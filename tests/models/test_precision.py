"""Weights that are held in 16 bits, with all arithmetic in float32."""

import pytest
import tiny
import torch
from gardenpath.circuits.patching import patch
from gardenpath.models import products
from gardenpath.models.loading import load_model
from gardenpath.models.scoring import score
from transformers import AutoModelForCausalLM


def stored_in(dtype, folder, kind, **changes):
    path = tiny.save_model(folder, kind, **changes)
    AutoModelForCausalLM.from_pretrained(path, dtype=dtype).save_pretrained(path)
    return path


@pytest.mark.parametrize(
    ("kind", "changes"), [*((kind, {}) for kind in tiny.CONFIGS), *tiny.WITHOUT_SITES.items()]
)
def test_narrow_weights_give_the_scores_of_wide_ones(tmp_path, items, monkeypatch, kind, changes):
    monkeypatch.setattr(products, "_WIDENED_ROWS", 5)
    path = stored_in(torch.bfloat16, tmp_path, kind, **{"hidden_size": 24} | changes)
    narrow, wide = (load_model(path, "cpu", dtype) for dtype in ("bfloat16", "float32"))
    assert torch.bfloat16 in {weight.dtype for weight in narrow.network.parameters()}
    assert list(score(narrow, items)["m"]) == pytest.approx(list(score(wide, items)["m"]), abs=1e-4)
    assert narrow.key == wide.key


def test_gradients_pass_through_narrow_weights_unchanged(tmp_path, items):
    path = stored_in(torch.bfloat16, tmp_path, "gemma2")
    narrow, wide = (
        patch(load_model(path, "cpu", d), items, exact=0) for d in ("bfloat16", "float32")
    )
    assert not narrow["exact"].all()
    assert list(narrow["moved"]) == pytest.approx(list(wide["moved"]), abs=1e-4)


def test_weights_stored_in_16_bits_are_not_rounded_to_the_other_format(tmp_path, items):
    """Pythia's are float16, and rounding them to bfloat16 would move m by nats."""
    path = stored_in(torch.float16, tmp_path, "gpt_neox")
    narrow, wide = (load_model(path, "cpu", dtype) for dtype in ("bfloat16", "float32"))
    assert list(score(narrow, items)["m"]) == pytest.approx(list(score(wide, items)["m"]), abs=1e-4)


def test_rounded_weights_have_cache_entries_of_their_own(tiny_folder, lm):
    rounded = load_model(tiny_folder, "cpu", "bfloat16")
    assert (rounded.rounded_to, lm.rounded_to) == ("bfloat16", "") and rounded.key != lm.key


@pytest.mark.skipif(not products.has_fast_products(torch.ones(1)), reason="oneDNN is not in use")
def test_a_failed_allocation_says_that_memory_ran_out(monkeypatch):
    def fail(*_):
        raise RuntimeError("could not create a primitive")

    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", fail)
    with pytest.raises(MemoryError, match="ran out of memory"):
        products.linear(torch.ones(64, 8), torch.ones(8, 8))
