"""The explorer for a page with no kernel: a few sentences and features, precomputed."""

import json
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from typing import Any

import pandas as pd
import torch

from gardenpath.circuits.plans import STRENGTHS, at_strength
from gardenpath.circuits.steering import predict
from gardenpath.data.contrasts import title
from gardenpath.data.folds import Fold, subsample
from gardenpath.explorer import markup
from gardenpath.explorer.atlas import Atlas
from gardenpath.models.prompts import encode
from gardenpath.show.theme import GP, NON_GP

_SENTENCES, _PER_LABEL = 4, 2
# After Back, a browser would otherwise restore the controls without redrawing the view.
_NOT_RESTORED = 'autocomplete="off"'


def _sentence(
    atlas: Atlas, item: pd.DataFrame, clamps: pd.DataFrame, features: list
) -> dict[str, Any]:
    lm, saes = atlas.lm, atlas.saes
    (prompt,) = encode(lm.vocabulary, item)
    names = [f"“{ending.strip()}”" for ending in item["continuations"].iloc[0]]
    predictions = []
    for strength in STRENGTHS:
        prediction = predict(lm, saes, item, at_strength(clamps, strength))
        predictions.append(
            markup.heading(f"At strength {strength}")
            + markup.bars(zip(names, prediction.probabilities, strict=True), (GP, NON_GP))
            + markup.chips(f"{word} {p:.2f}" for word, p in prediction.next_words)
        )
    recorded = lm.record(torch.tensor([prompt.ids], device=lm.device), saes.sites)
    tokens = lm.vocabulary.pieces(prompt.ids)
    firing = [
        markup.shaded(
            tokens,
            [0, *saes[site].encode(recorded[site])[0, 1:, feature].tolist()],
            atlas.high(site, feature),
        )
        for site, feature in features
    ]
    return {"name": item["text"].iloc[0], "predictions": predictions, "firing": firing}


def static_explorer(atlas: Atlas, clamps: Mapping[Fold, pd.DataFrame]) -> str:
    """One structure per fold: its held-out sentences, under its clamps."""
    structures = []
    for fold, plan in clamps.items():
        strongest = plan.sort_values("effect", key=abs, ascending=False).drop_duplicates(
            ["site", "feature"]
        )
        shown = strongest.groupby("label").head(_PER_LABEL)[["site", "feature", "label"]].to_numpy()
        items = subsample(fold.held_out, _SENTENCES)
        features = [(site, feature) for site, feature, _ in shown]
        structures.append(
            {
                "name": title(fold.condition),
                "sentences": [
                    _sentence(atlas, items.loc[[n]], plan, features) for n in items.index
                ],
                "features": [
                    {"name": f"{s}/{f}: {label}", "card": atlas.card(s, f, public=True)}
                    for s, f, label in shown
                ],
            }
        )

    def choose(name: str) -> str:
        select = f'<select data-part="{name}" {_NOT_RESTORED}></select>'
        return f"<p><label>{name.capitalize()} {select}</label></p>"

    steps = f'type="range" min="0" max="{len(STRENGTHS) - 1}" value="0"'
    slider = f'<input data-part="strength" {steps} {_NOT_RESTORED}>'
    script = files(__package__).joinpath("static.js").read_text("utf-8")
    return (
        f'{markup.STYLE}<div class="gpx gpx-static" data-states="{escape(json.dumps(structures))}">'
        f"{choose('structure')}{choose('sentence')}<p><label>Clamp strength {slider}</label></p>"
        f'<div data-part="prediction"></div><hr>{choose("feature")}'
        f'<div data-part="firing"></div><div data-part="card"></div></div><script>{script}</script>'
    )
