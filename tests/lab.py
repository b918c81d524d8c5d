"""Driving the explorer in JupyterLab, as `gardenpath explore` opens it."""

import re
import socket
from contextlib import contextmanager

import psutil
from running import options, start


@contextmanager
def serving(folder, **parameters):
    """Yield the explorer's address, token included."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = folder / "jupyter"
    settings.mkdir(exist_ok=True)
    # Tests may run as root, and Lab's news and extension checks would go to the network.
    (settings / "jupyter_server_config.py").write_text(
        "c.ServerApp.allow_root = c.LabApp.expose_app_in_browser = True\n"
        "c.LabApp.news_url, c.LabApp.extension_manager = None, 'readonly'\n"
        "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n"
    )
    env = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(settings))
    command = ["gardenpath", "explore", "--no-browser", "--port", port, *options(**parameters)]
    server = start(*command, cwd=folder, env=env)
    try:
        addresses = (
            re.search(r"(http://127.0.0.1:\d+/lab)(\?token=\w+)", line) for line in server.stdout
        )
        base, token = next(filter(None, addresses)).groups()
        yield f"{base}/tree/{next(folder.glob('explore-*.ipynb')).name}{token}"
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        server.communicate()


def run_all(page, address):
    page.goto(address)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
        timeout=120_000,
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    page.locator(".gpx-result .gpx-bars").first.wait_for(timeout=600_000)


def type_in(page, name, text):
    box = page.locator(f".gpx-{name} input")
    box.fill(text)
    box.press("Enter")


def slide(page, name, value):
    readout = page.locator(".widget-slider", has_text=name).locator(".widget-readout")
    readout.fill(str(value))
    readout.press("Enter")
