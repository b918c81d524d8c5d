"""A set of dictionaries with its labels, by whichever version of the library is on the path."""

import sys
from pathlib import Path

from against_release import RELEASE
from gardenpath.circuits.labels import label_features
from gardenpath.data.treebank import load_treebank
from gardenpath.models.loading import load_model
from gardenpath.runs.files import cache_root
from gardenpath.runs.parameters import SCALES
from gardenpath.saes.corpus import sampled_rows
from gardenpath.saes.folders import native_file
from gardenpath.saes.loading import load_dictionaries
from gardenpath.saes.quality import loss_recovered, reconstruction
from gardenpath.saes.store import Dictionaries
from stopwatch import MODEL, NAME, TASK, report, timed

SCALE = sys.argv[4]
lm = load_model(MODEL, "cpu")
count = SCALES[SCALE].treebank_sentences
sentences = load_treebank("builtin", count).train[:count]


def labelled_set(**which):
    return len(label_features(lm, load_dictionaries(lm, scale=SCALE, **which), sentences))


def quality():
    """The cold runs' two sets, on the same text that neither has seen."""
    paths = Path(cache_root().parent, RELEASE).glob("entries/dictionary-*/*.safetensors")
    released = Dictionaries(lm, RELEASE, {path.stem: native_file(path) for path in paths})
    rows, means = sampled_rows(lm, SCALES[SCALE].unseen_tokens // 2, "unseen"), []
    for saes in (load_dictionaries(lm, scale=SCALE), released):
        streams = [site for site in saes.sites if site.startswith("resid")]
        explained = reconstruction(lm, saes, rows)["variance_explained"].mean()
        recovered = loss_recovered(lm, saes, rows[:40], streams)["loss_recovered"].mean()
        means.append(f"{explained:.3f} and {recovered:.3f}")
    return f"variance explained and loss recovered: ours {means[0]}, {RELEASE} {means[1]}"


if TASK == "quality":
    note, seconds = timed(quality)
    report(seconds, None, note=note)
else:
    further = {"seed": 1} if NAME == RELEASE else {"repeat": 1}
    answer, seconds = timed(lambda: labelled_set(**further if TASK == "further_set" else {}))
    report(seconds, answer)
