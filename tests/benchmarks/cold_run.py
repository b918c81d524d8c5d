"""The whole `causal` command from an empty cache, and how good the dictionaries that it trains are."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODEL = "pythia-70m-deduped"
NOTEBOOK = Path(__file__).resolve().parents[2] / "notebooks/causal.ipynb"


def measure(cache, scale):
    """The kernel's start and the imports count, but not the model's download."""
    download = f"import gardenpath; gardenpath.load_model({MODEL!r})"
    subprocess.run([sys.executable, "-c", download], check=True)
    shutil.rmtree(cache)
    command = [sys.executable, "-m", "papermill", NOTEBOOK, "out.ipynb"]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        settings = ["-p", "scale", scale, "-p", "device", "cpu"]
        subprocess.run([*command, *settings], cwd=folder, check=True)
        seconds = time.perf_counter() - started
        (record,) = Path(folder).glob("results/*/causal/*/run.json")
        gb = json.loads(record.read_text())["peak_memory_gb"]
    note = subprocess.check_output([sys.executable, __file__, scale], text=True)
    return {"ours_s": seconds, "ours_gb": gb, "note": note.strip()}


def quality(scale):
    """On text that the dictionaries have not seen."""
    # Imported here, so that the process that does the timing stays small.
    import gardenpath as gp
    from gardenpath.runs.parameters import SCALES
    from gardenpath.saes.corpus import sampled_rows
    from gardenpath.saes.quality import loss_recovered, reconstruction

    lm = gp.load_model(MODEL, "cpu")
    saes = gp.load_dictionaries(lm, scale=scale)
    rows = sampled_rows(lm, SCALES[scale].unseen_tokens // 2, "unseen")
    streams = [site for site in saes.sites if site.startswith("resid")]
    explained = reconstruction(lm, saes, rows)["variance_explained"].mean()
    recovered = loss_recovered(lm, saes, rows[:40], streams)["loss_recovered"].mean()
    return f"variance explained {explained:.3f}, loss recovered {recovered:.3f}"


if __name__ == "__main__":
    print(quality(sys.argv[1]))
