"""Automata as SVG, with no system package."""

import cmath
from collections import defaultdict
from html import escape

from automata.fa.dfa import DFA

from gardenpath.show.theme import INK

_RADIUS, _MOST_DRAWN, _LIT = 13, 30, "#F0E442"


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
