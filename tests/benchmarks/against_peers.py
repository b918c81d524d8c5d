"""Time ours and each peer in turn, check that they agree, and write results/bench.csv.

Usage: python against_peers.py PEERS_PYTHON [TASK ...]
Each timing has a process of its own, for its peak memory, and leaves out loading.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
OURS, PUBLISHED = [sys.executable, HERE / "our_side.py"], [sys.executable, HERE / "as_published.py"]
PACKAGES = [sys.argv[1], HERE / "peer_packages.py"]
PEERS = {
    "attribution": {"published": PUBLISHED, "published, frozen": PUBLISHED},
    "training": {"sparsify": PACKAGES, "SAELens": PACKAGES},
    "clamping": {"a trace per prefix and draw": PUBLISHED},
    "scoring": {"minicons": PACKAGES},
}


def timed(program, task, name, folder):
    subprocess.run([*program, task, name, folder], check=True)
    return json.loads((folder / f"{name}.json").read_text())


def compare(task, folder):
    first = timed(OURS, task, "ours", folder)
    peers = {name: timed(program, task, name, folder) for name, program in PEERS[task].items()}
    ours = timed(OURS, task, "ours", folder)
    seconds = (first["seconds"] + ours["seconds"]) / 2
    rows = []
    for name, peer in sorted(
        peers.items(), key=lambda pair: (task == "training") * pair[1]["seconds"]
    ):
        if task != "training":  # there, the peer trains until it explains as much as we do
            expected = ours["answer"][: len(peer["answer"])]
            np.testing.assert_allclose(peer["answer"], expected, rtol=0.02, atol=0.02)
        rows.append(
            {
                "task": f"{task} ({name})" if rows else task,
                "ours_s": seconds,
                "peer": name,
                "peer_s": peer["seconds"],
                "ratio": peer["seconds"] / seconds,
                "share_of_multiply_rate": ours["operations"] / seconds / ours["rate"],
                "gflops": ours["rate"] / 1e9,
                "threads": ours["threads"],
                "ours_gb": ours["gb"],
                "peer_gb": peer["gb"],
                "note": peer.get("note", ""),
            }
        )
    return rows


with tempfile.TemporaryDirectory() as scratch:
    table = pd.DataFrame(
        row for task in sys.argv[2:] or PEERS for row in compare(task, Path(scratch))
    )
Path("results").mkdir(exist_ok=True)
table.round(2).to_csv("results/bench.csv", index=False)
print(table.round(2).to_string(index=False))
