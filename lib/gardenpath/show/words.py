"""Marked-up text as HTML: an example item with its regions, and features' cards."""

import re
from collections.abc import Sequence
from html import escape

import pandas as pd

from gardenpath.runs.run import Version

# Inline, so that a notebook shows these as a report does.
_REGION = "display:inline-block;vertical-align:top;margin:0 .4em .3em 0"
_WORDS = "display:block;border-bottom:2px solid #009e73"
_CARDS = "display:grid;grid-template-columns:repeat(auto-fit,minmax(min(19em,100%),1fr));gap:.7em"
_CARD = "border:1px solid #bbb;border-radius:6px;padding:.5em .8em;font-size:.88em;overflow-wrap:anywhere"
_ON_A_CARD = {
    "promotes": "Promotes",
    "activity": "In the items",
    "example": "For example",
    "contexts": "Strongest in the model's own text",
}


def _region(name: str, words: str) -> str:
    return (
        f'<span style="{_REGION}"><span style="{_WORDS}">{escape(words)}</span>'
        f"<small>{escape(name.replace('_', ' '))}</small></span> "
    )


def example_html(versions: Sequence[Version]) -> str:
    rows = "".join(
        f"<p><small><b>{escape(each.name)}</b></small><br>"
        + "".join(_region(*region) for region in each.regions.items())
        + (f"→ {escape(each.ending)}</p>" if each.ending else "</p>")
        for each in versions
    )
    caption = '<p class="gp-caption">An example item, with the name of each region under it.</p>'
    return f'<div class="gp-example">{caption}{rows}</div>' if versions else ""


def _marked(text: str) -> str:
    return re.sub("⟦(.*?)⟧", r"<mark>\1</mark>", escape(text)).replace("\n", "<br>")


def cards_html(cards: pd.DataFrame) -> str:
    boxes = []
    for card in cards.to_dict("records"):
        effect = f"{card['effect']:+.2f}".replace("-", "−")
        label = f"{escape(card['label'])}, " if card["label"] else ""
        parts = "".join(
            f'<p style="margin:.4em 0"><small><b>{heading}</b></small><br>{_marked(card[name])}</p>'
            for name, heading in _ON_A_CARD.items()
            if card[name]
        )
        boxes.append(
            f'<div class="gp-card" style="{_CARD}"><b>{escape(card["site"])}/{card["feature"]}</b> '
            f"({label}effect {effect}){parts}</div>"
        )
    return f'<div style="{_CARDS};margin-bottom:1em">{"".join(boxes)}</div>'
