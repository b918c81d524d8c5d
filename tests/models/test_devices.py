import gardenpath as gp
import pytest
import torch
from gardenpath.models import devices
from pretend_device import RefusedError, pretend_device

CPU = torch.device("cpu")


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": "1000000"}),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "1000000"}),
        ("4:cpu:/\n3:memory:/docker/a1", {"memory/memory.limit_in_bytes": "1000000"}),
    ],
)
def test_the_automatic_dtype_respects_a_containers_limit(tmp_path, monkeypatch, groups, files):
    monkeypatch.setattr(devices, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(devices, "_GROUPS", tmp_path)
    assert devices.pick_dtype("auto", CPU, 300_000, torch.bfloat16) == torch.float32
    for name, text in (files | {"cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert devices.total_memory(CPU) == 1_000_000
    assert devices.pick_dtype("auto", CPU, 300_000, torch.bfloat16) == torch.bfloat16


@pytest.mark.parametrize(
    "slip",
    [
        lambda there: there + torch.ones(2),
        lambda there: torch.ones(2)[there.long()],
        lambda there: there[:1].numpy(),
        lambda there: there.double(),
        lambda there: torch.rand(2, device=there.device, generator=torch.Generator()),
    ],
)
def test_the_pretend_device_refuses_what_a_real_one_would(slip):
    slip(torch.ones(2))
    with pretend_device() as device, pytest.raises(RefusedError):
        slip(torch.ones(2).to(device))


def test_dictionaries_and_probes_train_on_a_device(tiny_folder, empty_cache):
    """The chapters meet the pretend device in their snapshots, where training is frozen."""
    with pretend_device() as device:
        lm = gp.load_model(tiny_folder)
        saes = gp.load_dictionaries(lm, sites="resid_1", scale="smoke")
        assert lm.device == device == saes["resid_1"].w_dec.device
        assert gp.trained_probes(lm, gp.load_treebank().train[:20], ["resid_1"], "small", 3, 0)
