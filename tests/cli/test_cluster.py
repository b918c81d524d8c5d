import contextlib
import re
import time

import psutil
import pytest
from distributed import Client, LocalCluster
from running import ROOT, finish, start


def is_kernel(process):
    with contextlib.suppress(psutil.Error):
        return "ipykernel_launcher" in process.cmdline()
    return False


@pytest.mark.slow
def test_a_sweep_outlives_a_killed_worker(tmp_path, tiny_folder):
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**settings) as cluster:
        command = ["run", "readings", "dictionaries", "--models", tiny_folder]
        command += ["-p", "scale", "smoke", "-p", "sites", "resid"]
        sweep = start(
            "gardenpath", *command, "--scheduler", cluster.scheduler_address, cwd=tmp_path
        )
        workers = [psutil.Process(worker.pid) for worker in cluster.workers.values()]
        while not (kernels := [c for w in workers for c in w.children() if is_kernel(c)]):
            assert sweep.poll() is None
            time.sleep(0.05)
        for process in [kernels[0].parent(), kernels[0]]:
            process.kill()
        closing = [line.split()[0] for line in finish(sweep).splitlines()[-4:-2]]
    assert closing == ["ran", "ran"]
    assert len(list(tmp_path.glob("results/*/*/*/notebook.ipynb"))) == 2


@pytest.mark.slow
def test_the_guides_recipe_gives_workers_their_threads(monkeypatch):
    def threads():
        import torch

        return torch.get_num_threads()

    guide = (ROOT / "book/guide/running.md").read_text("utf-8")
    wanted = min(2, psutil.cpu_count(logical=False))  # MKL takes no more than there are cores
    for name in re.findall(r"(\w+_NUM_THREADS)=\d", guide):
        monkeypatch.setenv(name, str(wanted))
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **settings) as c, Client(c) as client:
        assert client.submit(threads).result() == wanted
