"""What a notebook puts on its page, as `gp.show`: sentences, tables, charts and its frame."""

from gardenpath.claims.reversal import describe_reversals
from gardenpath.claims.wording import literal, named
from gardenpath.data.contrasts import title
from gardenpath.show.charts import (
    DELTA_P,
    LOG_ODDS,
    VERBS,
    against_controls,
    dots,
    intervals,
    lines,
    scatter,
)
from gardenpath.show.page import Page, cards, chart, evidence, html, label_audit, say, source, table

__all__ = [
    "DELTA_P",
    "LOG_ODDS",
    "VERBS",
    "Page",
    "against_controls",
    "cards",
    "chart",
    "describe_reversals",
    "dots",
    "evidence",
    "html",
    "intervals",
    "label_audit",
    "lines",
    "literal",
    "named",
    "say",
    "scatter",
    "source",
    "table",
    "title",
]
