"""The explorer as an app: Jupyter Server, with one page and one socket in place of its kernels.

Nothing that imports torch is imported until the page is showing.
"""

import json
import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from jupyter_server.auth.decorator import ws_authenticated
from jupyter_server.base.handlers import JupyterHandler, Template404
from jupyter_server.base.websocket import WebSocketMixin
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado import web, websocket
from traitlets.config import Config

from gardenpath.explorer.templates import macros
from gardenpath.explorer.waiting import Work
from gardenpath.runs.run import Run

Answer = Callable[[dict[str, Any]], None]


class Worker(threading.Thread):
    """Loads the model and then does actions in order, in a thread that leaves the server free to
    show its progress. `show` is given each new page."""

    def __init__(self, run: Run, show: Callable[[str], None]) -> None:
        super().__init__(daemon=True)  # so that Ctrl-C need not wait for it
        self._run, self._show = run, show
        self._requests: queue.SimpleQueue[tuple[dict[str, Any], Answer]] = queue.SimpleQueue()
        self._respond: Callable[[dict[str, Any]], dict[str, Any]] | None = None
        self._loading = Work(self._draw_loading)
        self._draw_loading()

    def submit(self, message: dict[str, Any], answer: Answer = lambda _: None) -> None:
        self._requests.put((message, answer))

    def run(self) -> None:
        self._loading.attempt(self._load)
        while not self._respond:
            self._draw_loading()
            message, answer = self._requests.get()  # the user asks to try again
            answer({"answered": message["id"]})
            self._loading.attempt(self._load)
        while True:
            message, answer = self._requests.get()
            answer(self._respond(message))

    def _load(self) -> None:
        self._loading.report("Loading the model")
        # Here, because torch takes seconds to import and the page is already showing.
        from gardenpath import inputs
        from gardenpath.explorer.actions import respond
        from gardenpath.explorer.page import render
        from gardenpath.explorer.preparing import Preparation
        from gardenpath.explorer.session import Session

        items = inputs.items(self._run)
        lm = inputs.model(self._run, items, forecast=False)
        refresh = partial(self.submit, {"id": 0, "action": ["refresh"]})
        preparation = Preparation(self._run, lm, items, refresh)
        session = Session(self._run, lm, items, preparation)
        session.watchers.append(lambda: self._draw(render(session)))
        self._draw(render(session))
        if not preparation.offer and not preparation.problem:  # the dictionaries are at hand
            self.submit({"id": 0, "action": ["prepare"]})
        self._respond = partial(respond, session)

    def _draw_loading(self) -> None:
        self._draw(macros("app.html").loading(self._loading))

    def _draw(self, html: str) -> None:
        self.html = html
        self._show(html)


class AppServer(ServerApp):
    default_services = ("auth", "security")  # type: ignore[assignment]  # no kernels or contents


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
    # Jupyter serves the working folder here, whatever its services.
    files = (url_path_join(server.base_url, "files/.*"), Template404)
    server.web_app.add_handlers(".*", [(page, _Page), socket, files])
    server.io_loop.add_callback(worker.start)
    return server
