"""Time and peak memory at once and ten times the built-in stimuli, each in a new process."""

import subprocess
import sys
import tempfile
import time

import pandas as pd
from gardenpath.circuits.attribution import attribute_prompts
from gardenpath.data.stimuli import load_stimuli, stimulus_path
from gardenpath.models.loading import load_model
from gardenpath.models.prompts import encode
from gardenpath.models.scoring import score
from gardenpath.runs.run import peak_memory
from gardenpath.saes.loading import load_dictionaries


def measure(times):
    base = pd.read_csv(stimulus_path("builtin"))
    sentences = list(base.filter(like="sentence_"))
    copies = [
        base.assign(item=base["item"] + 100 * n, **{c: f"{n} " + base[c] for c in sentences})
        for n in range(times)
    ]
    lm = load_model("pythia-70m-deduped")
    saes = load_dictionaries(lm, sites="resid_4")
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(copies).to_csv(f"{folder}/items.csv")
        marks = [time.perf_counter()]
        items = load_stimuli(f"{folder}/items.csv")
    marks.append(time.perf_counter())
    score(lm, items)
    marks.append(time.perf_counter())
    attribute_prompts(lm, saes, encode(lm.vocabulary, items), 10)
    marks.append(time.perf_counter())
    seconds = dict(
        zip(
            ["read", "score", "attribute one site"],
            pd.Series(marks).diff()[1:].round(2),
            strict=True,
        )
    )
    print(f"{len(items)} items: {seconds} s, {peak_memory() / 1e9:.2f} GB")


if sys.argv[1:]:
    measure(int(sys.argv[1]))
else:
    for times in ("1", "10"):
        subprocess.run([sys.executable, __file__, times], check=True)
