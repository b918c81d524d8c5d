"""Stepping through a typed string, and through the merges."""

from html import escape

import ipywidgets as widgets

from gardenpath.studies.automata.drawing import draw, side_by_side
from gardenpath.studies.automata.machines import state_after
from gardenpath.studies.automata.trials import Trial


def stepper(trials: list[Trial]) -> widgets.VBox:
    choice = widgets.Dropdown(
        options=[(f"{t.model} on {t.language.name}", n) for n, t in enumerate(trials)],
        description="Network",
    )
    text = widgets.Text(description="String")
    read = widgets.IntSlider(description="Read", max=0)
    clusters = widgets.IntSlider(description="Clusters", min=1, continuous_update=False)
    result = widgets.HTML()

    def choose(_: object = None) -> None:
        trial = trials[choice.value]
        clusters.max = trial.chosen.first_size
        clusters.value, text.value = trial.chosen.size, trial.strings.ood[0][:20]
        update()

    def typed(_: object) -> None:
        read.max = len(text.value)
        read.value = read.max
        update()

    def update(_: object = None) -> None:
        trial, seen = trials[choice.value], text.value[: read.value]
        symbols = trial.language.symbols
        if odd := sorted(set(text.value) - set(symbols)):
            result.value = escape(
                f"{odd[0]!r} is not in this language. Use only {', '.join(symbols)}."
            )
            return
        wanted = (trial.chosen.first_size, clusters.value)
        stage = next(s for s in trial.usual_stages if (s.first_size, s.size) == wanted)
        pictures = []
        for name, dfa in (
            ("True", trial.language.dfa),
            (f"From {stage.size} clusters", stage.dfa(symbols)),
        ):
            state = None if dfa is None else state_after(dfa, seen)
            verdict = "accepts" if dfa is not None and state in dfa.final_states else "rejects"
            pictures.append(draw(dfa, f"{name}: {verdict} “{seen}”", state))
        result.value = side_by_side(*pictures)

    choice.observe(choose, "value")
    text.observe(typed, "value")
    for slider in (read, clusters):
        slider.observe(update, "value")
    choose()
    return widgets.VBox([choice, text, read, clusters, result])
