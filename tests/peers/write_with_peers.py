"""Run in the peers' environment: each package saves dictionaries, with its own activations."""

import sys
from pathlib import Path

import sae_lens
import sparsify
import torch
from safetensors.torch import save_file

root = Path(sys.argv[1])
torch.manual_seed(0)
x = torch.randn(20, 16)


def randomised(sae):
    for name, weight in sae.named_parameters():
        weight.data = torch.rand_like(weight) if name == "threshold" else torch.randn_like(weight)
    return sae


def expect(name, features, output):
    save_file(
        {"x": x, "features": features.detach(), "output": output.detach()},
        root / f"{name}.expected",
    )


for name, (kind, settings) in {
    "standard": ("Standard", {}),
    "uncentred": ("Standard", {"apply_b_dec_to_input": False}),
    "jumprelu": ("JumpReLU", {}),
    "topk": ("TopK", {"k": 4}),
    "rescaled": ("TopK", {"k": 4, "rescale_acts_by_decoder_norm": True}),
}.items():
    config = getattr(sae_lens, f"{kind}SAEConfig")(d_in=16, d_sae=64, **settings)
    config.metadata.hook_name = "blocks.1.hook_resid_post"
    sae = randomised(getattr(sae_lens, f"{kind}SAE")(config))
    sae.save_model(root / name / "sae")
    expect(name, sae.encode(x), sae(x))

for name, activation in {"sparsify": "topk", "groupmax": "groupmax"}.items():
    config = sparsify.SaeConfig(num_latents=64, k=4, activation=activation)
    sae = randomised(sparsify.Sae(16, config))
    sae.save_to_disk(root / name / "layers.1")
    encoded = sae.encode(x)
    features = torch.zeros(20, 64).scatter(1, encoded.top_indices, encoded.top_acts)
    expect(name, features, sae.decode(encoded.top_acts, encoded.top_indices))
