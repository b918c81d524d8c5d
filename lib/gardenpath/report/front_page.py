"""The verdict tables on the book's front page, built from the runs' `claims.csv`."""

from html import escape

import pandas as pd

from gardenpath.report.claims import CLAIMS
from gardenpath.report.published_runs import REPLICATION, PublishedRun
from gardenpath.report.verdict_table import badge, html_table, markup, measured, verdict_of
from gardenpath.stats.verdicts import UNTESTABLE, combine

_GEMMA_TOO = {"C1", "C2", "C3", "C4", "C7", "C8", "C9", "C10", "C18"}


def _link(run: PublishedRun, html: str) -> str:
    return f'<a href="{escape(run.page)}.html">{html}</a>'


def _deciding_part(parts: pd.DataFrame) -> pd.Series:
    """The first comparison that has the claim's own verdict."""
    verdicts = parts["analogue"].fillna(parts["verdict"])
    return parts[verdicts == combine(verdicts)].iloc[0]


def replication_table(runs: list[PublishedRun]) -> str:
    found = {
        name: (run, parts)
        for run in runs
        if run.part == REPLICATION
        for name, parts in run.claims.groupby("claim")
    }
    rows = []
    for name, claim in CLAIMS.items():
        statement = escape(f"{name}. {claim.statement}") + " †" * (name in _GEMMA_TOO)
        published = f"<small>{escape(claim.published)}</small>"
        if name not in found:
            rows.append([statement, published, "not run", badge(UNTESTABLE)])
            continue
        run, parts = found[name]
        part = _deciding_part(parts)
        ours = f"{measured(part)}<br><small>Test: {escape(part['part'])}</small>"
        if combine(parts["verdict"]) == UNTESTABLE:
            why = parts.loc[parts["verdict"] == UNTESTABLE, "note"].fillna("").iloc[0]
            reasons = [line for line in why.split("\n") if not line.startswith("An analogue")]
            ours += f"<br><small>{markup(' '.join(reasons))}</small>"
        rows.append([_link(run, statement), published, ours, verdict_of(parts)])
    return html_table(["Claim", "Published", "Ours [95% interval]", "Verdict"], rows)


def other_runs_table(runs: list[PublishedRun]) -> str:
    rows = []
    for run in runs:
        claims = run.claims.groupby("claim", sort=False)["verdict"].agg(combine)
        if run.part != REPLICATION and len(claims):
            groups = claims.groupby(claims).groups.items()
            cells = [f"{badge(str(v))} {escape(', '.join(names))}" for v, names in groups]
            model, notebook, _ = run.record["name"].split("/")
            rows.append([escape(model), _link(run, notebook), "<br>".join(cells)])
    return html_table(["Model", "Chapter", "Verdicts"], rows)
