"""The explorer in a notebook: the live widget, and the tour that stands in for it in the book."""

import json
from collections.abc import Mapping
from typing import Any

import anywidget
import pandas as pd
import torch
import traitlets

from gardenpath.circuits.plans import STRENGTHS, at_strength
from gardenpath.circuits.steering import predict
from gardenpath.data.contrasts import title
from gardenpath.data.folds import Fold, subsample
from gardenpath.explorer.actions import perform, respond
from gardenpath.explorer.atlas import FEATURE, Atlas, Feature
from gardenpath.explorer.page import render
from gardenpath.explorer.session import Session
from gardenpath.explorer.templates import SCRIPT, STYLE, macros
from gardenpath.models.prompts import encode

_SENTENCES, _PER_LABEL = 4, 2  # in the tour of each structure


class Explorer(anywidget.AnyWidget):
    """Shows a session's page, and passes on what the user does."""

    _esm, _css = SCRIPT, STYLE
    html = traitlets.Unicode().tag(sync=True)

    def __init__(self, atlas: Atlas) -> None:
        super().__init__()
        self.atlas, self.session = atlas, Session(atlas.run, atlas.lm, atlas.items, atlas)
        self.session.watchers.append(self._redraw)
        self.on_msg(self._receive)
        self._redraw()

    def do(self, action: str, *arguments: Any) -> None:
        """Any of `explorer.actions`, as if from the page: `do("slide", label, "word 6", 1)`."""
        perform(self.session, action, *arguments)

    def _redraw(self) -> None:
        self.html = render(self.session)

    def _receive(self, _: Any, message: dict[str, Any], buffers: Any) -> None:
        self.send(respond(self.session, message))


def tour(atlas: Atlas, clamps: Mapping[Fold, pd.DataFrame]) -> str:
    """HTML that needs no kernel. One structure per fold: its held-out sentences, under its clamps."""
    structures = []
    for fold, plan in clamps.items():
        strongest = plan.sort_values("effect", key=abs, ascending=False).drop_duplicates(FEATURE)
        shown = strongest.groupby("label").head(_PER_LABEL)
        features = list(zip(shown["site"], shown["feature"], strict=True))
        items = subsample(fold.held_out, _SENTENCES)
        structures.append(
            {
                "name": title(fold.condition),
                "sentences": [
                    _sentence(atlas, items.loc[[n]], plan, features) for n in items.index
                ],
                "features": [
                    _feature(atlas, *row) for row in shown[[*FEATURE, "label"]].to_numpy()
                ],
            }
        )
    return macros("tour.html").frame(json.dumps(structures), len(STRENGTHS))


def _sentence(
    atlas: Atlas, item: pd.DataFrame, clamps: pd.DataFrame, features: list[Feature]
) -> dict[str, Any]:
    lm, saes, continuations = atlas.lm, atlas.saes, item["continuations"].iloc[0]
    predictions = []
    for strength in STRENGTHS:
        predicted = predict(lm, saes, item, at_strength(clamps, strength))
        predictions.append(macros("tour.html").prediction(strength, predicted, continuations))
    (prompt,) = encode(lm.vocabulary, item)
    recorded = lm.record(torch.tensor([prompt.ids], device=lm.device), saes.sites)
    firing = []
    for site, feature in features:
        activations = [0, *saes[site].encode(recorded[site])[0, 1:, feature].tolist()]
        context = zip(lm.vocabulary.pieces(prompt.ids), activations, strict=True)
        firing.append(macros("parts.html").shaded(context, atlas.high(site, feature)))
    return {"name": item["text"].iloc[0], "predictions": predictions, "firing": firing}


def _feature(atlas: Atlas, site: str, feature: int, label: str) -> dict[str, str]:
    """`label` is the one that the clamp was chosen by, and the card has the user's own."""
    name, evidence = f"{site}/{feature}", atlas.evidence(site, feature, public=True)
    about, link = atlas.about(site, feature), atlas.link(site, feature)
    return {
        "name": f"{name}: {label}",
        "card": macros("tour.html").card(name, about, link, evidence),
    }
