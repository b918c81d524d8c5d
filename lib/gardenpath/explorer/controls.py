"""Shared behaviour of the explorer's controls."""

from collections.abc import Callable
from typing import Any

import altair as alt
import ipywidgets as widgets

from gardenpath.explorer import markup
from gardenpath.messages import InputError
from gardenpath.show.theme import mime_bundle


class Panel:
    """Runs one action at a time, and shows a refusal beside the controls that caused it."""

    def __init__(self) -> None:
        self.status = named(widgets.HTML(), "status")
        self._busy = False

    def act(self, action: Callable[[], object]) -> None:
        # An action that sets other controls must not trigger their actions in turn.
        if self._busy:
            return
        self._busy = True
        try:
            self.status.value = ""
            action()
        except (InputError, OSError) as error:
            self.status.value = markup.message(str(error))
        finally:
            self._busy = False

    def on_change(self, action: Callable[[], object], *controls: Any) -> None:
        for control in controls:
            control.observe(lambda _: self.act(action), "value")

    def button(self, text: str, action: Callable[[], object]) -> widgets.Button:
        button = widgets.Button(description=text)
        button.on_click(lambda _: self.act(action))
        return button


def named(widget: Any, name: str) -> Any:
    """Give a widget a CSS class, for themes and browser tests."""
    widget.add_class(f"gpx-{name}")
    return widget


def wide(width: str = "560px") -> widgets.Layout:
    return widgets.Layout(width=width, max_width="97%")


def row(*children: Any) -> widgets.HBox:
    return widgets.HBox(children, layout=widgets.Layout(flex_flow="row wrap"))


def draw(output: widgets.Output, chart: alt.TopLevelMixin) -> None:
    # Capturing with `with output:` can leave papermill waiting for ever.
    data = mime_bundle(chart, picture=False)
    output.outputs = ({"output_type": "display_data", "data": data, "metadata": {}},)
