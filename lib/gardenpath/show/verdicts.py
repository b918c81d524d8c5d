"""A claim's evidence as HTML: its statement, each part against its bound, and the verdict's reason."""

import base64
import re
from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd

from gardenpath.claims.parts import (
    COLUMNS,
    INCONCLUSIVE,
    NOT_SUPPORTED,
    PROVISIONAL,
    SUPPORTED,
    combine,
)
from gardenpath.claims.terms import BOOK_TERMS, Terms
from gardenpath.claims.wording import NOT_REPRODUCED, literal, verdict_in_words
from gardenpath.runs.declarations import CLAIMS, OWN, claim_named
from gardenpath.stats.intervals import Estimate

OURS = "This project's own claim."
_TEXTS = ["note", "analogue", "points_to", "structure", "first_verdict", "substitutes"]
_GAUGE = 120  # pixels
_REASONS = {NOT_SUPPORTED: "misses its bound", INCONCLUSIVE: "has an interval that spans its bound"}


def markup(text: str) -> str:
    """Escaped HTML, in which only `code` is marked up. A backslash keeps a backtick."""
    html = escape(text).replace("\\`", "&#96;")
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html)


def html_table(header: list[str], rows: list[list[str]]) -> str:
    """Cells are HTML, and already escaped."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="gp-table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def download_link(name: str, content: bytes, saved_as: str) -> str:
    """A link that holds the whole file, so that it works offline."""
    address = f"data:text/plain;base64,{base64.b64encode(content).decode()}"
    return f'<a download="{escape(saved_as)}" href="{address}">{escape(name)}</a>'


def by_claim(claims: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each claim's rows of `claims.csv`, in the book's order and with every column of today's."""
    table = claims.reindex(columns=COLUMNS)
    table = table.assign(**table[_TEXTS].astype("str").fillna(""))
    groups = dict(list(table.groupby("claim")))
    return {name: groups[name] for name in (*CLAIMS, OWN) if name in groups}


def badge(verdict: str) -> str:
    kind = NOT_SUPPORTED if verdict == NOT_REPRODUCED else verdict
    return f'<b class="gp-verdict gp-{escape(kind.replace(" ", "-"))}">{escape(verdict)}</b>'


def _behind(parts: pd.DataFrame) -> pd.Series:
    """Each part's verdict, or the way that a provisional one points, or that of its stand-in."""
    other = parts["points_to" if combine(parts["verdict"]) == PROVISIONAL else "analogue"]
    return other.mask(other == "", parts["verdict"])


def verdict_of(parts: pd.DataFrame) -> str:
    """A claim's badge, with the way that it points or the verdict of its stand-in."""
    verdict, other = combine(parts["verdict"]), combine(_behind(parts))
    name = "points to" if verdict == PROVISIONAL else "with our stand-ins"
    aside = f" <small>({name}: {escape(other)})</small>" * (other != verdict)
    return badge(verdict_in_words(parts)) + aside


def deciding_part(parts: pd.DataFrame) -> pd.Series:
    """The first comparison that has the claim's own verdict."""
    verdicts = _behind(parts)
    return parts[verdicts == combine(verdicts)].iloc[0]


def measured(part: pd.Series) -> str:
    estimate = Estimate(part["value"], part["low"], part["high"])
    if pd.isna(estimate.value):
        return ""
    return f"{Estimate.exact(estimate.value) if pd.isna(estimate.low) else estimate:.3g}"


def _gauge(part: pd.Series) -> str:
    """The estimate and its interval, over a green band of the values that would pass."""
    numbers = part[["value", "low", "high", "above", "below"]].to_numpy(float)
    if np.isnan(numbers[0]) or np.isnan(numbers[3:]).all():
        return ""
    finite = numbers[np.isfinite(numbers)]
    if pd.isna(part["low"]):  # with nothing else to set the scale, every miss would look as wide
        finite = np.append(finite, 0)
    reach = np.ptp(finite) or 1
    places = _GAUGE * (0.15 + 0.7 * (numbers - finite.min()) / reach)
    unset = [places[0], places[0], places[0], 0, _GAUGE]
    value, low, high, above, below = np.where(np.isnan(places), unset, places).clip(0, _GAUGE)
    return (
        f'<svg class="gp-gauge" width="{_GAUGE}" height="14" aria-hidden="true">'
        f'<rect width="{_GAUGE}" height="14" fill="#e8e8e8"/>'
        f'<rect x="{above:.0f}" width="{below - above:.0f}" height="14" fill="#a8e3cf"/>'
        f'<path d="M{low:.0f} 7H{high:.0f}" stroke="#222" stroke-width="2"/>'
        f'<circle cx="{value:.0f}" cy="7" r="3.5" fill="#222"/></svg>'
    )


def _part_row(part: pd.Series, terms: Terms) -> str:
    other = part["points_to"] or part["analogue"]
    verdict = badge(part["verdict"]) + f" <small>{escape(other)}</small>" * bool(other)
    cells = escape(terms.text(part["part"])), measured(part), _gauge(part), verdict
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _reason(parts: pd.DataFrame, terms: Terms) -> str:
    verdict, part = combine(_behind(parts)), deciding_part(parts)
    if combine(parts["verdict"]) not in (verdict, PROVISIONAL) or not measured(part):
        return ""  # the notes say why it could not be tested
    if verdict == SUPPORTED:
        return "Every part meets its bound."
    text = literal(terms.text(part["part"]))
    return f"“{text}” {_REASONS[verdict]}: {measured(part)}." if verdict in _REASONS else ""


def _history(name: str, parts: pd.DataFrame) -> list[str]:
    claim, first = claim_named(name), parts["first_verdict"].iloc[0]
    lines = [f"Published: {claim.published}." if claim.published else OURS]
    if substitutes := dict.fromkeys(filter(None, "; ".join(parts["substitutes"]).split("; "))):
        lines.append(f"Our substitutes: {'; '.join(substitutes)}.")
    if claim.exploratory:
        lines.append(f"Exploratory: {claim.exploratory}.")
    if first and first != combine(parts["verdict"]):
        lines.append(f"Under its first rule it is {first}.")
    return lines


def _statement(name: str, terms: Terms) -> str:
    claim = claim_named(name)
    return escape(terms.text(claim.statement if terms.own else claim.plain or claim.statement))


def _evidence(name: str, parts: pd.DataFrame, terms: Terms, said: set[str]) -> str:
    """On a user's stimuli, a note is given once, and a test that measured nothing has no row."""
    rows = [_part_row(p, terms) for _, p in parts.iterrows() if measured(p) or not terms.own]
    notes = list(dict.fromkeys(line for note in parts["note"] for line in note.split("\n")))
    if terms.own:
        notes = [note for note in notes if note not in said or not rows]
        said |= set(notes)
    lines = [_reason(parts, terms), *(terms.text(note, literal) for note in notes)]
    lines += [] if terms.own else _history(name, parts)
    code = "" if terms.own or name == OWN else f" <small>{name}</small>"
    return (
        f'<div class="gp-claim" id="claim-{name}">'
        f"<p>{verdict_of(parts)} <b>{_statement(name, terms)}.</b>{code}</p>"
        + f'<table class="gp-parts"><tbody>{"".join(rows)}</tbody></table>' * bool(rows)
        + f"<p><small>{markup(' '.join(filter(None, lines)))}</small></p></div>"
    )


def evidence_html(
    claims: pd.DataFrame, places: Sequence[Sequence[str]], terms: Terms = BOOK_TERMS
) -> tuple[list[str], str]:
    """For each place on a page, the evidence for the claims that it names. And for the page's foot,
    a link to each of those, and the evidence for any others."""
    groups, said = by_claim(claims), set[str]()
    placed = [name for place in places for name in place]

    def of(names: Sequence[str]) -> str:
        return "".join(_evidence(n, groups[n], terms, said) for n in names if n in groups)

    blocks = list(map(of, places))
    links = "".join(
        f'<li>{verdict_of(parts)} <a href="#claim-{name}">{_statement(name, terms)}</a></li>'
        for name, parts in groups.items()
        if name in placed
    )
    foot = f'<ul class="gp-evidence">{links}</ul>' * bool(links)
    return blocks, foot + of([name for name in groups if name not in placed])
