"""Small pieces of HTML for the explorer. Every piece of text is escaped here."""

from collections.abc import Iterable, Sequence
from html import escape

from gardenpath.circuits.steering import Prediction
from gardenpath.show.theme import GP, NON_GP

STYLE = """<style>
.gpx { line-height: 1.45; overflow-wrap: anywhere; }
.gpx h5 { font-size: 0.95em; font-weight: bold; margin: 0.8em 0 0.2em; color: inherit; }
.gpx p { margin: 0.15em 0; }
.gpx small { opacity: 0.8; }
.gpx-columns { display: flex; flex-wrap: wrap; gap: 0 2em; }
.gpx-columns > div { flex: 1 1 240px; min-width: 0; }
.gpx-bars { display: grid; grid-template-columns: auto minmax(40px, 1fr) auto; gap: 2px 8px;
  align-items: center; font-size: 0.9em; }
.gpx-bars i { display: block; height: 0.8em; }
.gpx-histogram { display: flex; align-items: flex-end; gap: 1px; height: 50px; }
.gpx-histogram i { flex: 1; background: #009E73; }
.gpx-token { border: 1px solid #8886; border-radius: 3px; padding: 0 3px; white-space: pre; }
.gpx-message { border-left: 3px solid #CC79A7; padding-left: 0.6em; }
.gpx select { max-width: 100%; }
</style>"""


def visible(token: str) -> str:
    return escape(token.replace("\n", "↵"))


def share(value: float) -> str:
    """A probability or a rate, with at least two digits that are not zeros."""
    if value == 0:
        return "0"
    return f"{value:.3f}" if value >= 0.01 else f"{value:#.2g}"


def block(*parts: str) -> str:
    return f'<div class="gpx tex2jax_ignore">{"".join(parts)}</div>'


def columns(*parts: str) -> str:
    return f'<div class="gpx-columns">{"".join(f"<div>{part}</div>" for part in parts)}</div>'


def heading(text: str) -> str:
    return f"<h5>{escape(text)}</h5>"


def paragraph(text: str) -> str:
    return f"<p>{visible(text)}</p>"


def message(text: str) -> str:
    return block(f'<p class="gpx-message" role="alert">{escape(text)}</p>') if text else ""


def chips(tokens: Iterable[str]) -> str:
    return "<p>" + " ".join(f'<span class="gpx-token">{visible(t)}</span>' for t in tokens) + "</p>"


def bars(rows: Iterable[tuple[str, float]], colors: Sequence[str] = ("#8A8A8A",)) -> str:
    """Labelled shares between 0 and 1."""
    cells = "".join(
        f"<span>{visible(name)}</span><i style='width:{100 * value:.1f}%;"
        f"background:{colors[n % len(colors)]}'></i><b>{share(value)}</b>"
        for n, (name, value) in enumerate(rows)
    )
    return f'<div class="gpx-bars">{cells}</div>'


def shaded(tokens: Sequence[str], activations: Sequence[float], top: float) -> str:
    spans = (
        f"<span title='{value:.2f}' style='background:rgba(0,158,115,{0.75 * min(value / top, 1):.2f})'>"
        f"{visible(token)}</span>"
        if value > 0
        else visible(token)
        for token, value in zip(tokens, activations, strict=True)
    )
    return f"<p>{''.join(spans)}</p>"


def histogram(counts: Sequence[int], top: float) -> str:
    columns = "".join(
        f"<i title='{n}' style='height:{100 * n / max(counts):.0f}%'></i>" for n in counts
    )
    axis = f"<small>activation from 0 to {top:.2f}; the tallest bar is {max(counts)} tokens</small>"
    return f'<div class="gpx-histogram" role="img" aria-label="histogram">{columns}</div>{axis}'


def prediction_html(title: str, prediction: Prediction, continuations: Sequence[str]) -> str:
    names = [f"“{ending.strip()}”" for ending in continuations]
    return (
        heading(title)
        + bars(zip(names, prediction.probabilities, strict=True), (GP, NON_GP))
        + paragraph(f"Log odds {prediction.log_odds:+.2f}")
        + chips(f"{word} {share(p)}" for word, p in prediction.next_words)
        + paragraph(f"Sampled: …{prediction.sampled}")
    )
