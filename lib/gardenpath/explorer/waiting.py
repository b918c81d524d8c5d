"""Slow work as a page shows it: the steps so far, or why it failed. This imports nothing slow."""

import io
import re
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

from gardenpath.messages import InputError

_BAR = re.compile(r"(.+?): +(\d+)% \|.*\| (.*)")  # as `messages.progress` draws one


class Work:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.changed = changed
        self.steps: dict[str, tuple[int | None, str]] = {}  # each one's percentage and time left
        self.problem = ""

    def report(self, line: str) -> None:
        bar = _BAR.fullmatch(line)
        # A new dict, since another thread may be drawing the last.
        self.steps = self.steps | ({bar[1]: (int(bar[2]), bar[3])} if bar else {line: (None, "")})
        self.changed()

    def attempt(self, job: Callable[[], None]) -> None:
        """The job's steps are the lines that its progress bars and notices write to the terminal."""
        terminal, self.problem = sys.__stderr__, ""
        sys.__stderr__ = _Tee(terminal, self.report)  # type: ignore[misc, assignment]
        try:
            job()
        except (InputError, OSError) as error:
            print(f"gardenpath: {error}", file=sys.stderr)
            self.problem = str(error)
        except Exception as error:
            traceback.print_exc()
            self.problem = f"{error!r}. The terminal has the details."
        finally:
            sys.__stderr__ = terminal  # type: ignore[misc]
        self.steps = {}


class _Tee(io.TextIOBase):
    """Passes on what the thread that made it writes."""

    encoding = "utf-8"

    def __init__(self, terminal: Any, report: Callable[[str], None]) -> None:
        self._terminal, self._report, self._thread = terminal, report, threading.get_ident()

    def write(self, text: str) -> int:
        self._terminal.write(text)
        self._terminal.flush()
        for line in text.replace("\x1b[A", "").splitlines():  # nested bars move the cursor up
            if line.strip() and threading.get_ident() == self._thread:
                self._report(line.strip().removeprefix("gardenpath: "))
        return len(text)
