"""The explorer as an app: Jupyter Server, with one page and one socket in place of its kernels.

Nothing that imports torch is imported until the page is showing.
"""

import io
import json
import queue
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from jupyter_server.auth.decorator import ws_authenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado import web, websocket
from traitlets.config import Config

from gardenpath.explorer.templates import macros
from gardenpath.messages import InputError
from gardenpath.runs.run import Run

_BAR = re.compile(r"(.+?): +(\d+)% \|.*\| (.*)")  # as `runs.progress` draws one
Answer = Callable[[dict[str, Any]], None]


class Worker(threading.Thread):
    """Loads the run and then does actions in order, in a thread that leaves the server free to
    show its progress. `show` is given each new page."""

    def __init__(self, run: Run, show: Callable[[str], None]) -> None:
        super().__init__(daemon=True)  # so that Ctrl-C need not wait for training to end
        self._run, self._show = run, show
        self._requests: queue.SimpleQueue[tuple[dict[str, Any], Answer]] = queue.SimpleQueue()
        self._steps: dict[str, tuple[int | None, str]] = {}  # each one's percentage and time left
        self.html = ""
        self._draw_loading()

    def submit(self, message: dict[str, Any], answer: Answer) -> None:
        self._requests.put((message, answer))

    def run(self) -> None:
        while not (respond := self._load()):
            # The user corrects the input and asks to try again.
            message, answer = self._requests.get()
            answer({"answered": message["id"]})
        while True:
            message, answer = self._requests.get()
            answer(respond(message))

    def _load(self) -> Callable[[dict[str, Any]], dict[str, Any]] | None:
        self._steps.clear()
        try:
            with _listening(self._report):
                self._report("Loading the model")
                # Here, because torch takes seconds to import and the page is already showing.
                from gardenpath import inputs
                from gardenpath.explorer.actions import respond
                from gardenpath.explorer.atlas import Atlas
                from gardenpath.explorer.page import render
                from gardenpath.explorer.session import Session

                items = inputs.items(self._run)
                lm = inputs.model(self._run, items)
                self._report("Loading or training dictionaries")
                (saes,) = inputs.dictionaries(self._run, lm)
                self._report("Labelling features and finding circuits")
                session = Session(Atlas(self._run, lm, saes, items))
            session.watchers.append(lambda: self._draw(render(session)))
            self._draw(render(session))
        except (InputError, OSError) as error:
            print(f"gardenpath: {error}", file=sys.stderr)
            self._draw_loading(str(error))
        except Exception as error:
            traceback.print_exc()
            self._draw_loading(f"{error!r}. The terminal has the details.")
        else:
            return lambda message: respond(session, message)
        return None

    def _report(self, line: str) -> None:
        bar = _BAR.fullmatch(line)
        self._steps |= {bar[1]: (int(bar[2]), bar[3])} if bar else {line: (None, "")}
        self._draw_loading()

    def _draw_loading(self, problem: str = "") -> None:
        self._draw(macros("app.html").loading(dict(self._steps), problem))

    def _draw(self, html: str) -> None:
        self.html = html
        self._show(html)


class _Tee(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, terminal: Any, report: Callable[[str], None]) -> None:
        self._terminal, self._report = terminal, report

    def write(self, text: str) -> int:
        self._terminal.write(text)
        self._terminal.flush()
        for line in text.replace("\x1b[A", "").splitlines():  # nested bars move the cursor up
            if line.strip():
                self._report(line.strip().removeprefix("gardenpath: "))
        return len(text)


@contextmanager
def _listening(report: Callable[[str], None]) -> Iterator[None]:
    """Pass on each line that the library's progress bars and notices write to the terminal."""
    terminal = sys.__stderr__
    sys.__stderr__ = _Tee(terminal, report)  # type: ignore[misc, assignment]
    try:
        yield
    finally:
        sys.__stderr__ = terminal  # type: ignore[misc]


class AppServer(ServerApp):
    default_services = ("auth", "security")  # type: ignore[assignment]  # no kernels or files


class _Page(JupyterHandler):
    @web.authenticated
    def get(self) -> None:
        self.finish(macros("app.html").frame())


class _Socket(WebSocketMixin, websocket.WebSocketHandler, JupyterHandler):  # type: ignore[misc]
    def initialize(self, worker: Worker, pages: set["_Socket"]) -> None:
        self._worker, self._pages = worker, pages

    @ws_authenticated
    async def get(self) -> None:  # type: ignore[override]
        await super().get()

    def open(self) -> None:  # type: ignore[override]
        super().open()
        self._pages.add(self)
        self.tell({"html": self._worker.html})

    def on_message(self, text: str | bytes) -> None:
        loop = self.serverapp.io_loop  # type: ignore[union-attr]
        self._worker.submit(json.loads(text), lambda answer: loop.add_callback(self.tell, answer))

    def on_close(self) -> None:
        self._pages.discard(self)

    def tell(self, message: dict[str, Any]) -> None:
        if self in self._pages and self.ws_connection and not self.ws_connection.is_closing():
            self.write_message(message)


def app_server(run: Run, flags: list[str]) -> ServerApp:
    """Ready to `start`. Every open page shows the same state, which outlives a reload."""
    # Root is no danger here, as the app runs no code of a visitor's.
    defaults = {"default_url": "/explorer", "open_browser": True, "allow_root": True}
    server = AppServer.instance(config=Config(ServerApp=defaults))
    server.initialize(flags, find_extensions=False)
    pages: set[_Socket] = set()

    def show(html: str) -> None:
        for page in pages:
            page.tell({"html": html})

    worker = Worker(run, lambda html: server.io_loop.add_callback(show, html))
    page = url_path_join(server.base_url, "explorer")
    socket = (f"{page}/socket", _Socket, {"worker": worker, "pages": pages})
    server.web_app.add_handlers(".*", [(page, _Page), socket])
    server.io_loop.add_callback(worker.start)
    return server
