"""What a notebook puts on its page, as `gp.show`: sentences, tables, charts and its frame."""

from gardenpath.claims.reversal import describe_reversals
from gardenpath.claims.wording import literal, named
from gardenpath.data.contrasts import title
from gardenpath.show.charts import (
    DELTA_P,
    LOG_ODDS,
    VERBS,
    against_controls,
    before_and_after,
    dots,
    intervals,
    lines,
    scatter,
)
from gardenpath.show.page import Page, cards, chart, html, label_audit, say, source, table

__all__ = [
    "DELTA_P",
    "LOG_ODDS",
    "VERBS",
    "Page",
    "against_controls",
    "before_and_after",
    "cards",
    "chart",
    "describe_reversals",
    "dots",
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
