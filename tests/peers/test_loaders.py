import os
import subprocess
from pathlib import Path

import pytest
import torch
from gardenpath.saes.loading import load_dictionaries
from safetensors.torch import load_file

PEERS = os.environ.get("GARDENPATH_PEERS")
pytestmark = pytest.mark.skipif(
    not PEERS, reason="SAELens and sparsify are compared by `make peers`"
)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("peers")
    script = Path(__file__).with_name("write_with_peers.py")
    subprocess.run(
        [PEERS, script, folder], check=True, env=os.environ | {"SPARSIFY_DISABLE_TRITON": "1"}
    )
    return folder


@pytest.mark.parametrize(
    "name", ["standard", "uncentred", "jumprelu", "topk", "rescaled", "sparsify", "groupmax"]
)
def test_our_activations_equal_the_packages_own(lm, written, name):
    sae = load_dictionaries(lm, str(written / name))["resid_1"].to(torch.device("cpu"))
    expected = load_file(written / f"{name}.expected")
    features = sae.encode(expected["x"])
    torch.testing.assert_close(features, expected["features"], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(sae.decode(features), expected["output"], atol=1e-3, rtol=1e-4)
