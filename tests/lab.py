"""Driving the explorer in a browser, as `gardenpath explore` opens it."""

import re
import socket
import threading
from contextlib import contextmanager

import psutil
from running import options, start


@contextmanager
def serving(folder, *flags, env=None, **parameters):
    """Yield the address that the explorer prints, token included."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = folder / "jupyter"
    names = ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    env = dict.fromkeys(names, str(settings)) | (env or {})
    if "--app" not in flags:
        # Tests may run as root, and Lab's news and extension checks would go to the network.
        settings.mkdir(exist_ok=True)
        (settings / "jupyter_server_config.py").write_text(
            "c.LabApp.news_url, c.LabApp.extension_manager = None, 'readonly'\n"
            "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n"
        )
        flags = [*flags, "--allow-root", "--expose-app-in-browser"]
    command = ["gardenpath", "explore", "--no-browser", "--port", port, *flags]
    server = start(*command, *options(**parameters), cwd=folder, env=env)
    try:
        pattern = re.compile(r"http://127.0.0.1:\d+/\S+\?token=\w+")
        address = next(filter(None, map(pattern.search, server.stdout)))[0]
        threading.Thread(target=server.stdout.read, daemon=True).start()  # a full pipe would block
        yield address
    finally:
        for process in [*psutil.Process(server.pid).children(recursive=True), server]:
            process.kill()
        server.wait()


def until_idle(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
        timeout=120_000,
    )


def run_all(page, address):
    page.goto(address)
    until_idle(page)
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    page.locator(".gpx-result").wait_for(timeout=600_000)


def settled(page):
    """Wait until every action has been answered and drawn."""
    page.locator(".gpx-explorer[aria-busy=false]").wait_for()


def type_in(page, name, text):
    box = page.get_by_role("textbox", name=name, exact=True)
    box.fill(text)
    box.press("Enter")
    settled(page)


def click(page, name, role="button"):
    page.locator(".gpx-explorer").get_by_role(role, name=name).first.click()
    settled(page)
