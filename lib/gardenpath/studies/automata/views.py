"""What the chapter shows: automata as SVG, hidden states, tables of scores, and a widget."""

import cmath
from collections import defaultdict
from html import escape
from string import digits

import altair as alt
import ipywidgets as widgets
import numpy as np
import pandas as pd
from automata.fa.dfa import DFA
from sklearn.decomposition import PCA

from gardenpath.show.theme import INK, PALETTE
from gardenpath.studies.automata.machines import regular_expression, state_after
from gardenpath.studies.automata.trials import BLIND, GUIDED, Trial

_RADIUS, _MOST_DRAWN, _LIT = 13, 30, "#F0E442"
_ANY_DIGIT = f"({'|'.join(digits)})"


def _at(point: complex) -> str:
    return f"{point.real:.0f},{point.imag:.0f}"


def _text(point: complex, text: str) -> str:
    place = f'x="{point.real:.0f}" y="{point.imag + 4:.0f}"'
    return f'<text {place} text-anchor="middle" fill="{INK}" stroke="none">{escape(text)}</text>'


def _arrow(path: str, tip: complex, heading: complex) -> str:
    barbs = (tip - 8 * heading / abs(heading) * cmath.exp(1j * turn) for turn in (0.4, -0.4))
    return f'<path d="{path}"/><polygon points="{" ".join(map(_at, (tip, *barbs)))}" fill="{INK}"/>'


def _edge(start: complex, end: complex, label: str) -> str:
    if start == end:  # a loop, on the side away from the centre
        out = start / abs(start) if start else -1j
        a, b, c, d = (
            start + out * r * cmath.exp(1j * turn)
            for r, turn in ((_RADIUS, -0.5), (46, -0.5), (46, 0.5), (_RADIUS, 0.5))
        )
        return _arrow(f"M{_at(a)} C{_at(b)} {_at(c)} {_at(d)}", d, d - c) + _text(
            start + 45 * out, label
        )
    side = -1j * (end - start) / abs(end - start)
    bend = (start + end) / 2 + 18 * side
    a, b = (point + _RADIUS * (bend - point) / abs(bend - point) for point in (start, end))
    return _arrow(f"M{_at(a)} Q{_at(bend)} {_at(b)}", b, b - bend) + _text(
        bend + (1 + 2 * len(label)) * side, label
    )


def _span(symbols: str) -> str:
    """0123 reads 0–3."""
    run = len(symbols) > 2 and ord(symbols[-1]) - ord(symbols[0]) == len(symbols) - 1
    return f"{symbols[0]}–{symbols[-1]}" if run else ",".join(symbols)


def draw(dfa: DFA | None, caption: str, lit: int | None = None) -> str:
    """States stand on a circle. The start has an arrow, and accepting states a second ring."""
    if dfa is None or len(dfa.states) > _MOST_DRAWN:
        picture = "<p>Too large to draw.</p>"
    else:
        count = len(dfa.states)
        ring = max(50, 11 * count) * (count > 1)
        places = [-ring * cmath.exp(2j * cmath.pi * n / count) for n in range(count)]
        entry = places[0] + _RADIUS * 1j
        parts = [_arrow(f"M{_at(entry + 22j)} L{_at(entry)}", entry, -1j)]
        for state, place in enumerate(places):
            labels: dict[int, str] = defaultdict(str)
            for symbol, target in sorted(dfa.transitions[state].items()):
                labels[target] += symbol
            parts += [_edge(place, places[target], _span(own)) for target, own in labels.items()]
        for state, place in enumerate(places):
            centre = f'cx="{place.real:.0f}" cy="{place.imag:.0f}" fill="{_LIT if state == lit else "white"}"'
            radii = (_RADIUS, _RADIUS - 3)[: 1 + (state in dfa.final_states)]
            parts += [*(f'<circle {centre} r="{r}"/>' for r in radii), _text(place, str(state))]
        half = max(ring, 50) + 60
        high = half if count > 2 else 62
        picture = (
            f'<svg viewBox="{-half} {-high} {2 * half} {2 * high}" role="img" aria-label="{escape(caption)}" '
            f'fill="none" stroke="{INK}" font-size="12" style="background:white;width:100%">{"".join(parts)}</svg>'
        )
    return f'<div style="flex:1 1 220px;max-width:340px">{picture}<p class="gp-caption">{escape(caption)}</p></div>'


def side_by_side(*pictures: str) -> str:
    return f'<div style="display:flex;flex-wrap:wrap;align-items:flex-end;gap:12px">{"".join(pictures)}</div>'


def expressions(true: DFA, found: DFA | None, model: str) -> list[str]:
    """Both automata's regular expressions, each under its own name."""

    def written(dfa: DFA | None) -> str:
        if dfa is not None and dfa.isempty():
            return "none, since it accepts no string"
        pattern = None if dfa is None else regular_expression(dfa)
        return f"`{pattern.replace(_ANY_DIGIT, '[0-9]')}`" if pattern else "too long to print"

    return [
        f"The true language's regular expression: {written(true)}",
        f"That of the automaton recovered from {model}: {written(found)}",
    ]


def hidden_states(trials: list[Trial]) -> pd.DataFrame:
    """The commonest prefixes' vectors on their first two principal components."""
    tables = []
    for trial in trials:
        tree, dfa = trial.tree, trial.language.dfa
        nodes = np.argsort(-tree.visits, kind="stable")[:250]
        x, y = PCA(2, svd_solver="full").fit_transform(tree.vectors[nodes]).astype(float).round(2).T
        prefixes = [tree.prefixes[node] for node in nodes]
        states = [str(state_after(dfa, p)).replace("None", "dead") for p in prefixes]
        columns = {"language": trial.language.name, "model": trial.model, "x": x, "y": y}
        quoted = [f"“{prefix}”" for prefix in prefixes]  # or a reader of the CSV takes 01 for 1
        columns |= {"prefix": quoted, "state": states, "cluster": trial.chosen.labels[nodes]}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def states_chart(states: pd.DataFrame) -> alt.ConcatChart:
    shapes = alt.Scale(range=["circle", "square", "triangle", "diamond", "cross"])
    charts = [
        alt.Chart(own, title=f"{model} on {str(language)[:20]}", width=150, height=150)
        .mark_point(size=30, opacity=0.8)
        .encode(
            alt.X("x:Q", title="component 1"),
            alt.Y("y:Q", title="component 2"),
            alt.Color("state:N", title="true state", scale=alt.Scale(range=list(PALETTE))),
            alt.Shape("state:N", title="true state", scale=shapes),
            tooltip=["prefix", "state", "cluster"],
        )
        for (language, model), own in states.groupby(["language", "model"], sort=False)
    ]
    return alt.concat(*charts, columns=3)


def extractions(scores: pd.DataFrame) -> pd.DataFrame:
    """For each language and model, as text: the guided automaton's scores, then the blind one's."""

    def written(method: str) -> pd.DataFrame:
        cells = scores[scores["method"] == method].groupby(["language", "model"], sort=False)
        return pd.DataFrame(
            {
                "valid": cells["valid"].mean().map("{:.1%}".format),
                "valid, OOD": cells["ood"].mean().map("{:.1%}".format),
                "recall": cells["recall"].mean().map("{:.2f}".format),
                "states": cells["states"].agg(
                    lambda own: ", ".join(f"{n:.0f}".replace("inf", "many") for n in own)
                ),
                "exact": cells["exact"].agg(lambda own: f"{own.sum()} of {len(own)}"),
            }
        )

    table = written(GUIDED) + " (" + written(BLIND) + ")"
    networks = scores.groupby(["language", "model"], sort=False)
    for column, own in (("valid", "network_valid"), ("valid, OOD", "network_ood")):
        table[column] = networks[own].mean().map("{:.1%} → ".format) + table[column]
    return table.reset_index()


def by_procedure(judged: pd.DataFrame) -> pd.DataFrame:
    """`claims.procedures`, with a row for each claim and a column for each procedure."""
    values = judged["value"].map("{:z.3g}: ".format).mask(judged["value"].isna(), "")
    cells = judged.assign(
        procedure=judged["optimiser"] + ", " + judged["selection"], text=values + judged["verdict"]
    )
    return cells.pivot_table(
        "text", "claim", "procedure", aggfunc="first", sort=False
    ).reset_index()


def stepper(trials: list[Trial]) -> widgets.VBox:
    """Steps through a typed string, and through the merges."""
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
