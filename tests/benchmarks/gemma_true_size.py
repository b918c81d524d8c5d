"""Time and memory of the causal notebook at Gemma-2-2b's true size, with random weights.

Usage: python tests/benchmarks/gemma_true_size.py FOLDER [-p NAME VALUE ...]
FOLDER gets 12 GB of stand-in files, which later calls reuse. The numbers in the results mean nothing.
"""

import json
import sys
from pathlib import Path

import torch
from gardenpath import load_stimuli
from transformers import AutoModelForCausalLM, Gemma2Config

sys.path.insert(0, str(Path(__file__).parents[1]))

import standins
import tiny
from running import ROOT, start


def build(hub):
    folder = standins.snapshot(hub, "google/gemma-2-2b")
    config = Gemma2Config(bos_token_id=0, eos_token_id=0)  # its defaults are the 2B model's
    network = AutoModelForCausalLM.from_config(config, dtype=torch.float32)  # as it is published
    # Small writes keep the stream's scale steady, so that one threshold a kind stays sparse.
    for block in network.model.layers:
        for norm in (block.post_attention_layernorm, block.post_feedforward_layernorm):
            norm.weight.data.fill_(-0.9)
    network.save_pretrained(folder, max_shard_size="5GB")
    # Like Gemma's, this has a token for each word of the stimuli.
    texts = [load_stimuli(name).filter(like="sentence_") for name in ("builtin", "paper")]
    words = tuple(
        text for table in texts for text in table.to_numpy().flat if isinstance(text, str)
    )
    tiny.tokenizer(True, 8000, words).save_pretrained(folder)
    standins.gemma_scope(hub, 2304, 2048, 16_384, {"attn": 1.7, "mlp": 0.25, "resid": 2.8})


folder = Path(sys.argv[1]).resolve()
if not (folder / "hub").exists():
    build(folder / "hub")
env = {
    "HF_HUB_CACHE": str(folder / "hub"),
    "HF_HUB_OFFLINE": "1",
    "GARDENPATH_CACHE": str(folder / "cache"),
}
command = ["papermill", ROOT / "notebooks/causal.ipynb", "out.ipynb", "-p", "model", "gemma-2-2b"]
if start(*command, *sys.argv[2:], cwd=folder, env=env, stdout=None, stderr=None).wait():
    sys.exit(1)
record = json.loads(
    max(folder.glob("results/*/*/*/run.json"), key=lambda p: p.stat().st_mtime).read_text()
)
print(f"MEASURED {record['command']}: {record['seconds']} s, {record['peak_memory_gb']} GB")
