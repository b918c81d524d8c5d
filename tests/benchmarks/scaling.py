"""Time and peak memory at once and ten times the items, and the training tokens.

Each has a new process. The tokens repeat the default corpus, which costs what new text would.
"""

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
from gardenpath.models.streaming import stream
from gardenpath.runs.parameters import SCALES
from gardenpath.runs.run import peak_memory
from gardenpath.saes.corpus import in_batches, sampled_rows
from gardenpath.saes.loading import load_dictionaries
from gardenpath.saes.training import Recipe, TrainingRows, train


def more_items(times):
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


def more_tokens(times):
    lm = load_model("pythia-70m-deduped")
    rows = sampled_rows(lm, SCALES["standard"].corpus_tokens, "training 0").repeat(times, 1)
    started = time.perf_counter()
    ((_, spill),) = stream(lm, in_batches(lm, rows), ["embed"])
    train(TrainingRows(spill), Recipe(2_048), lm.device)
    print(
        f"{rows.numel()} tokens: {time.perf_counter() - started:.1f} s, {peak_memory() / 1e9:.2f} GB"
    )


if sys.argv[1:]:
    globals()[sys.argv[1]](int(sys.argv[2]))
else:
    for what in ("more_items", "more_tokens"):
        for times in ("1", "10"):
            subprocess.run([sys.executable, __file__, what, times], check=True)
