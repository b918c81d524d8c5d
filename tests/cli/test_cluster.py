import time

import psutil
from distributed import LocalCluster
from running import finish, start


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
            "behavior",
            "--models",
            tiny_folder,
            "--seeds",
            0,
            1,
            "-p",
            "scale",
            "smoke",
        ]
        sweep = start(
            "gardenpath", *command, "--scheduler", cluster.scheduler_address, cwd=tmp_path
        )
        worker = psutil.Process(cluster.workers[0].pid)
        while not (kernels := worker.children()):
            assert sweep.poll() is None
            time.sleep(0.05)
        for process in [worker, *kernels]:
            process.kill()
        assert finish(sweep).count("ran ") == 2
    assert len(list(tmp_path.glob("results/*/behavior/*/notebook.ipynb"))) == 2
