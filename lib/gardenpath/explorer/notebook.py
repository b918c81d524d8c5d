"""The explorer in a notebook: the live widget, and the tour that stands in for it in the book."""

import json
from collections.abc import Mapping
from typing import Any

import anywidget
import pandas as pd
import torch
import traitlets

from gardenpath import inputs
from gardenpath.circuits.labels import label_fit
from gardenpath.circuits.plans import STRENGTHS, at_strength
from gardenpath.circuits.steering import predict
from gardenpath.data.contrasts import title
from gardenpath.data.folds import Fold, subsample
from gardenpath.data.treebank import word_classes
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
    structures, words = [], word_classes(inputs.labelling_sentences(atlas.run))
    for fold, plan in clamps.items():
        strongest = plan.sort_values("effect", key=abs, ascending=False)
        strongest = strongest.drop_duplicates(FEATURE, ignore_index=True)
        fit = label_fit(strongest, atlas.profile, words)
        shown = strongest.loc[fit.sort_values(ascending=False, kind="stable").index]
        shown = shown.groupby("label").head(_PER_LABEL)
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
    tokens = lm.vocabulary.pieces(prompt.ids)
    # [tokens, features]. A text's first token is unlike any other, and is left out.
    active = {site: saes[site].encode(recorded[site])[0] for site in saes.sites}
    for activations in active.values():
        activations[0] = 0
    firing = []
    for site, feature in features:
        context = list(zip(tokens, active[site][:, feature].tolist(), strict=True))
        firing.append(macros("tour.html").firing(context, atlas.high(site, feature)))
    by_token: list[dict[str, list[str]]] = [{} for _ in tokens]
    for site, feature, label in clamps.drop_duplicates(FEATURE)[[*FEATURE, "label"]].to_numpy():
        for position in active[site][:, feature].nonzero().flatten().tolist():
            by_token[position].setdefault(label, []).append(f"{site}/{feature}")
    return {
        "name": item["text"].iloc[0],
        "predictions": predictions,
        "firing": firing,
        "words": macros("tour.html").by_token(zip(tokens, by_token, strict=True)),
    }


def _feature(atlas: Atlas, site: str, feature: int, label: str) -> dict[str, str]:
    """`label` is the one that the clamp was chosen by, and the card has the user's own."""
    name, evidence = f"{site}/{feature}", atlas.evidence(site, feature, public=True)
    about, link = atlas.about(site, feature), atlas.link(site, feature)
    return {
        "name": f"{name}: {label}",
        "card": macros("tour.html").card(name, about, link, evidence),
    }
