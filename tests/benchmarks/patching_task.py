"""The task `patching`, on the 24 agreement pairs: gpt2's residual and head maps beside
TransformerLens's, in both directions and with the same values, and then the whole chapter.

Each side of a map runs as `python patching_task.py SIDE MAP FILE`, in its own environment.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

PAIRS = Path(__file__).parents[2] / "data_csv/examples/agreement.csv"
MODEL, LAYERS, HEADS = "openai-community/gpt2", 12, 12
CHAPTER_TARGETS = {"gpt2": 60, "pythia-410m-deduped": 300}  # seconds, on two cores


def ours(which):
    """A function that gives the mean of `moved`, by layer and then by position or head."""
    import gardenpath as gp

    lm, pairs = gp.load_model(MODEL), gp.load_stimuli(PAIRS)
    gp.patch(lm, pairs[:1], "resid_10")  # loads what is imported on first use

    def residual():
        sites = ["embed", *(f"resid_{layer}" for layer in range(LAYERS - 1))]
        cells = gp.patch(lm, gp.by_word(pairs), sites, exact=True)
        return cells.groupby(["site", "role"], sort=False)["moved"].mean()

    def heads():
        names = [f"head_{layer}_{head}" for layer in range(LAYERS) for head in range(HEADS)]
        plans = {name: [gp.State(name, role) for role in pairs["roles"][0]] for name in names}
        return gp.patch(lm, pairs, plans).groupby("plan", sort=False)["moved"].mean()

    return {"residual": residual, "heads": heads}[which]


def transformer_lens(which):
    import torch
    from transformer_lens import patching
    from transformer_lens.model_bridge import TransformerBridge

    torch.set_grad_enabled(False)
    model = TransformerBridge.boot_transformers(MODEL, device="cpu")
    with PAIRS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))

    def tokens(column, space=""):
        texts = [space + row[column] for row in rows]
        return torch.tensor(model.tokenizer(texts, add_special_tokens=False)["input_ids"])

    first, second = tokens("prefix"), tokens("counterfactual")
    good, bad = tokens("good", " "), tokens("bad", " ")
    patch = {
        "residual": patching.get_act_patch_resid_pre,
        "heads": patching.get_act_patch_attn_head_out_all_pos,
    }[which]

    def margin(logits):
        return (logits[:, -1].gather(1, good) - logits[:, -1].gather(1, bad)).mean()

    def both_ways():
        (a, from_first), (b, from_second) = map(model.run_with_cache, (first, second))
        there = margin(a) - patch(model, first, from_second, margin)
        back = patch(model, second, from_first, margin) - margin(b)
        return ((there + back) / 2).flatten()

    model(first)
    return both_ways


def timed_map(python, side, which):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "timing.json")
        subprocess.run([python, __file__, side, which, file], check=True)
        return json.loads(file.read_text())


def map_row(which, peers_python):
    own = timed_map(sys.executable, "ours", which)
    peer = timed_map(peers_python, "transformer_lens", which)
    np.testing.assert_allclose(own["values"], peer["values"], atol=1e-3)
    return {
        "task": f"patching ({which})",
        "ours_s": own["seconds"],
        "peer": "TransformerLens",
        "peer_s": peer["seconds"],
        "ratio": peer["seconds"] / own["seconds"],
        "note": f"ratio of processor times {peer['processor'] / own['processor']:.1f}",
    }


def chapter_row(model):
    """From the command to its end, with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("gardenpath"), "run", "patching"]
        command += ["-p", "stimuli", PAIRS.resolve(), "-p", "model", model]
        started = time.perf_counter()
        subprocess.run(
            ["env", f"GARDENPATH_CACHE={folder}/cache", *command], cwd=folder, check=True
        )
        seconds = time.perf_counter() - started
        (record,) = Path(folder).glob("results/*/patching/*/run.json")
        gb = json.loads(record.read_text())["peak_memory_gb"]
    note = f"the target is {CHAPTER_TARGETS[model]} s"
    return {"task": f"patching (chapter, {model})", "ours_s": seconds, "ours_gb": gb, "note": note}


def rows(peers_python):
    maps = [map_row(which, peers_python) for which in ("residual", "heads")]
    return pd.DataFrame([*maps, *map(chapter_row, CHAPTER_TARGETS)]).round(2)


def main(side, which, file):
    work = {"ours": ours, "transformer_lens": transformer_lens}[side](which)
    wall, processor = time.perf_counter(), time.process_time()
    values = work().tolist()
    times = {"seconds": time.perf_counter() - wall, "processor": time.process_time() - processor}
    Path(file).write_text(json.dumps(times | {"values": values}))
    print(f"patching ({which}), {side}: {times['seconds']:.1f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
