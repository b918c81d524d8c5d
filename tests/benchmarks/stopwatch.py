"""What the timed programs share. It imports nothing of ours, so the peers can use it."""

import json
import resource
import sys
import time
from pathlib import Path

TASK, NAME, FOLDER = sys.argv[1], sys.argv[2], Path(sys.argv[3])
MODEL = "EleutherAI/pythia-70m-deduped"


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def report(seconds, answer, **more):
    gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
    record = {"seconds": seconds, "answer": answer, "gb": gb, **more}
    (FOLDER / f"{NAME}.json").write_text(json.dumps(record))
    print(f"{TASK}, {NAME}: {seconds:.1f} s", more.get("note", ""), flush=True)


def variance_explained(x, reconstructed):
    return float(1 - (reconstructed - x).square().sum() / (x - x.mean(0)).square().sum())
