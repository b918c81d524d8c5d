"""Verdicts as HTML, for the foot of a chapter and the front of the book."""

import base64
import re
from html import escape

import pandas as pd

from gardenpath.claims.parts import PROVISIONAL, combine
from gardenpath.claims.terms import BOOK_TERMS, Terms
from gardenpath.claims.wording import literal
from gardenpath.runs.declarations import CLAIMS, OWN
from gardenpath.stats.intervals import Estimate

OURS = "This project's own claim."
OWN_CONTRAST = "Clamping reverses the model's preference"


def markup(text: str) -> str:
    """Escaped HTML, in which only `code` is marked up. A backslash keeps a backtick."""
    html = escape(text).replace("\\`", "&#96;")
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html)


def badge(verdict: str) -> str:
    return f'<b class="gp-verdict gp-{escape(verdict.replace(" ", "-"))}">{escape(verdict)}</b>'


def verdict_of(parts: pd.DataFrame) -> str:
    """A claim's badge, over the way that it points or the verdict of its stand-in."""
    verdict = combine(parts["verdict"])
    column, name = (
        ("points_to", "points to") if verdict == PROVISIONAL else ("analogue", "local analogue")
    )
    others = parts[column].astype("str").fillna("")
    other = combine(others.mask(others == "", parts["verdict"]))
    if other == verdict:
        return badge(verdict)
    return f"{badge(verdict)}<br><small>{name}: {escape(other)}</small>"


def _part_verdict(part: pd.Series) -> str:
    way = f" <small>{escape(part['points_to'])}</small>" if part["points_to"] else ""
    return badge(part["verdict"]) + way


def measured(part: pd.Series) -> str:
    estimate = Estimate(part["value"], part["low"], part["high"])
    return "" if pd.isna(estimate.value) else f"{estimate:.3g}"


def html_table(header: list[str], rows: list[list[str]]) -> str:
    """Cells are HTML, and already escaped."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="gp-table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def download_link(name: str, content: bytes, saved_as: str) -> str:
    """A link that holds the whole file, so that it works offline."""
    address = f"data:text/plain;base64,{base64.b64encode(content).decode()}"
    return f'<a download="{escape(saved_as)}" href="{address}">{escape(name)}</a>'


def claim_title(name: str, terms: Terms = BOOK_TERMS) -> str:
    if name not in CLAIMS:
        return OWN_CONTRAST
    return terms.text(CLAIMS[name].statement) if terms.own else f"{name}. {CLAIMS[name].statement}"


def _source(name: str) -> str:
    published = name in CLAIMS and CLAIMS[name].published
    return f" Published: {escape(published)}." if published else OURS


def chapter_verdicts(claims: pd.DataFrame, terms: Terms = BOOK_TERMS) -> str:
    """On a user's stimuli, a note is given once, and a test that measured nothing has no row."""
    blocks, said = [], set()
    groups = dict(list(claims.groupby("claim")))
    header = ["Test", f"{'Estimate' if terms.own else 'Ours'} [95% interval]", "Verdict"]
    for name in (name for name in (*CLAIMS, OWN) if name in groups):
        parts = groups[name]
        rows = [
            [escape(terms.text(part["part"])), measured(part), _part_verdict(part)]
            for _, part in parts.iterrows()
            if measured(part) or not terms.own
        ]
        notes = list(dict.fromkeys(s for note in parts["note"] for s in note.split("\n")))
        if terms.own:
            notes = [terms.text(note, literal) for note in notes if note not in said or not rows]
            said |= set(notes)
        blocks.append(
            f'<p class="gp-claim"><b>{escape(claim_title(name, terms))}:</b> {verdict_of(parts)}<br>'
            f"<small>{'' if terms.own else _source(name)} {markup(' '.join(notes))}</small></p>"
            + (html_table(header, rows) if rows else "")
        )
    return "".join(blocks)
