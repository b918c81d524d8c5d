"""Sliders for one span's duration, and for a mixture of two words."""

from html import escape

import ipywidgets as widgets
import torch

from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.studies.continuity.signals import Signal, path_between, predict

_MOST_TOKENS = 100


def next_words(
    lm: LanguageModel, text: str, other: str, duration: float, mix: float, timing: str = "code"
) -> dict[str, float]:
    """The likeliest next tokens when the [span] in `text` has a duration and is mixed with `other`."""
    before, _, rest = text.partition("[")
    span, closed, after = rest.partition("]")
    if not (closed and span.strip()):
        raise InputError("Put [square brackets] around the words to change.")
    first = lm.vocabulary.encode(before + span + after, [0, len(before), len(before + span)])
    second = lm.vocabulary.encode(before + other + after).ids if mix else first.ids
    if len(first.ids) > _MOST_TOKENS:
        raise InputError(f"That is over {_MOST_TOKENS} tokens. Shorten it.")
    if len(second) != len(first.ids):
        raise InputError(
            f"{span!r} and {other!r} differ in their number of tokens. Try another word."
        )
    durations = torch.tensor([[duration if part == 1 else 1.0 for part in first.words]])
    signal = Signal.of(path_between(lm, first.ids, second, torch.tensor([mix])), durations, timing)
    top = predict(lm, signal)[0].exp().topk(6)
    return dict(zip(lm.vocabulary.pieces(top.indices.tolist()), top.values.tolist(), strict=True))


def sliders(lm: LanguageModel, timing: str = "code") -> widgets.VBox:
    settings = {"continuous_update": False, "layout": {"width": "95%"}}
    controls = {
        "text": widgets.Text("While the man [held] the dog", description="Text", **settings),
        "other": widgets.Text("slept", description="Mix with", **settings),
        "duration": widgets.FloatSlider(1, min=0.1, max=2, description="Duration", **settings),
        "mix": widgets.FloatSlider(0, min=0, max=1, step=0.05, description="Mixture", **settings),
    }
    result = widgets.HTML()

    def update(_: object = None) -> None:
        try:
            found = next_words(lm, **{name: c.value for name, c in controls.items()}, timing=timing)
            result.value = "<br>".join(
                f"<code>{escape(repr(t))}</code> {p:.3f}" for t, p in found.items()
            )
        except InputError as error:
            result.value = escape(str(error))

    for control in controls.values():
        control.observe(update, "value")
    update()
    return widgets.VBox([*controls.values(), result])
