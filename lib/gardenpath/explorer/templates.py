"""The templates in `web`, which make all of the explorer's HTML and escape all of its text.

This imports nothing slow, so that the app's page shows at once.
"""

import json
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

_WEB = Path(__file__).with_name("web")
SCRIPT, STYLE = ((_WEB / name).read_text("utf-8") for name in ("view.js", "view.css"))


def does(*action: Any) -> Markup:
    """The attribute by which a control names its action. `view.js` adds the control's value."""
    return Markup('data-action="{}"').format(json.dumps(action, default=int))


def share(value: float) -> str:
    """A probability or a rate, with at least two digits that are not zeros."""
    if value == 0:
        return "0"
    return f"{value:.3f}" if value >= 0.01 else f"{value:#.2g}"


def by_token(values: list[float]) -> str:
    return " · ".join(f"{value:.2f}" for value in values)


def visible(token: str) -> str:
    return token.replace("\n", "↵")


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_WEB),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"share": share, "by_token": by_token, "visible": visible}
TEMPLATES.globals |= {"does": does, "script": Markup(SCRIPT), "style": Markup(STYLE)}


def macros(template: str) -> Any:
    """A template's macros, as functions that return HTML."""
    return TEMPLATES.get_template(template).module
