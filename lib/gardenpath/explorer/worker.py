"""The app's one thread of computation, which leaves the server free to show its progress."""

import io
import queue
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gardenpath.explorer.templates import TEMPLATES
from gardenpath.messages import InputError
from gardenpath.runs.run import Run

_BAR = re.compile(r"(.+?): +(\d+)% \|.*\| (.*)")  # as `runs.progress` draws one
Answer = Callable[[dict[str, Any]], None]


class Worker(threading.Thread):
    """Loads the run and then does actions in order. `show` is given each new page."""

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
                from gardenpath.explorer.session import Session
                from gardenpath.explorer.view import render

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
        template = TEMPLATES.get_template("loading.html")
        self._draw(template.render(steps=dict(self._steps), problem=problem))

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
