"""Time ours and each baseline in turn, check that they agree, and write results/bench.csv.

Each timing has a process of its own, for its peak memory. A task's rows are saved as it ends.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cold_run
import numpy as np
import pandas as pd
import patching_task

HERE = Path(__file__).parent
TASKS = ("cold_run", "training", "attribution", "clamping", "scoring", "patching")
# The first peer of each task is the one that is timed by default.
PEERS = {
    "attribution": {"published": "as_published.py", "published, frozen": "as_published.py"},
    "training": {"SAELens": "peer_packages.py", "sparsify": "peer_packages.py"},
    "clamping": {"a trace per prefix and draw": "as_published.py"},
    "scoring": {"minicons": "peer_packages.py"},
}
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers_python", help="the Python of the peers' environment")
    parser.add_argument("tasks", nargs="*", help=f"any of {', '.join(TASKS)}; by default all")
    parser.add_argument("--avx2", action="store_true", help="hold to AVX2; writes bench-avx2.csv")
    parser.add_argument("--resume", action="store_true", help="skip tasks that the table has")
    parser.add_argument("--all-peers", action="store_true", help="also each task's other peers")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--scale", default="standard", help="of cold_run; smoke tries it out")
    options = parser.parse_intermixed_args()
    if unknown := set(options.tasks) - set(TASKS):
        parser.error(f"There is no task {', '.join(unknown)}. Choose from: {', '.join(TASKS)}.")
    return options


def compare(task, options):
    with tempfile.TemporaryDirectory() as folder:

        def timed(name, program):
            python = options.peers_python if program == "peer_packages.py" else sys.executable
            subprocess.run([python, HERE / program, task, name, folder], check=True)
            return json.loads(Path(folder, f"{name}.json").read_text())

        chosen = list(PEERS[task].items())[: None if options.all_peers else 1]
        first = timed("ours", "our_side.py")
        peers = {name: timed(name, program) for name, program in chosen}
        ours = timed("ours", "our_side.py")
    ours["seconds"] = (first["seconds"] + ours["seconds"]) / 2
    if task != "training":  # there, the peer trains until it explains as much as we do
        for peer in peers.values():
            expected = ours["answer"][: len(peer["answer"])]
            np.testing.assert_allclose(peer["answer"], expected, rtol=0.02, atol=0.02)
    return ours, peers


def rows_of(task, ours, peers, threads):
    rate = ours.get("rate", np.nan)
    rows = [
        {
            "task": f"{task} ({name})" if number else task,
            "ours_s": ours["seconds"],
            "peer": name,
            "peer_s": peer["seconds"],
            "ratio": peer["seconds"] / ours["seconds"],
            "share_of_multiply_rate": ours.get("operations", np.nan) / ours["seconds"] / rate,
            "gflops": rate / 1e9,
            "threads": threads,
            "ours_gb": ours["gb"],
            "peer_gb": peer["gb"],
            "note": peer.get("note", ""),
        }
        for number, (name, peer) in enumerate(peers.items())
    ]
    return pd.DataFrame(rows).round(2)


def main():
    options = parse()
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], options.threads)
    name = "bench"
    if options.avx2:
        os.environ |= AVX2
        name += "-avx2"
    if options.scale != "standard":
        name += f"-{options.scale}"
    path, cache = Path("results", f"{name}.csv"), Path("results", f"{name}-cache").resolve()
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["GARDENPATH_CACHE"] = str(cache)  # training finds the cold run's text there
    table = pd.read_csv(path) if path.exists() else pd.DataFrame({"task": []}, dtype="str")
    for task in options.tasks or TASKS:
        earlier = table["task"].str.split().str[0] == task
        if options.resume and earlier.any():
            continue
        if task == "cold_run":
            rows = pd.DataFrame([cold_run.measure(cache, options.scale)]).round(2)
            rows = rows.assign(task=task, threads=options.threads)
        elif task == "patching":
            rows = patching_task.rows(options.peers_python).assign(threads=options.threads)
        else:
            rows = rows_of(task, *compare(task, options), options.threads)
        table = pd.concat([table[~earlier], rows], ignore_index=True)
        table.to_csv(path, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
