import contextlib
import time

import psutil
from distributed import LocalCluster
from running import finish, start


def is_kernel(process):
    with contextlib.suppress(psutil.Error):
        return "ipykernel_launcher" in process.cmdline()
    return False


def test_a_sweep_outlives_a_killed_worker(tmp_path, tiny_folder):
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as cluster:
        command = [
            "run",
            "readings",
            "dictionaries",
            "--models",
            tiny_folder,
            "-p",
            "scale",
            "smoke",
        ]
        sweep = start(
            "gardenpath", *command, "--scheduler", cluster.scheduler_address, cwd=tmp_path
        )
        workers = [psutil.Process(worker.pid) for worker in cluster.workers.values()]
        while not (kernels := [c for w in workers for c in w.children() if is_kernel(c)]):
            assert sweep.poll() is None
            time.sleep(0.05)
        for process in [kernels[0].parent(), kernels[0]]:
            process.kill()
        closing = [line.split()[0] for line in finish(sweep).splitlines()[-3:]]
    assert closing == ["built", "ran", "ran"]
    assert len(list(tmp_path.glob("results/*/*/*/notebook.ipynb"))) == 2
