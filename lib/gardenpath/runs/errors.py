"""The one error type for problems that a user can fix."""


class InputError(ValueError):
    """Names a cause and its fix, and prints without a traceback in notebooks."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]
