"""The findings and verdict tables on the book's front page, built from the runs' `claims.csv`."""

from html import escape
from itertools import groupby

import pandas as pd

from gardenpath.report.claim_list import CLAIMS
from gardenpath.report.published_runs import BEYOND, OTHERS, RELATED, REPLICATION, StoredRun
from gardenpath.report.verdict_table import OURS, badge, html_table, markup, measured, verdict_of
from gardenpath.stats.verdicts import UNTESTABLE, combine

_GEMMA_TOO = {"C1", "C2", "C3", "C4", "C7", "C8", "C9", "C10", "C18"}
_OWN_CHAPTERS = ("robustness", "across_models")


def _link(run: StoredRun, html: str) -> str:
    return f'<a href="{escape(run.page)}.html">{html}</a>'


def _deciding_part(parts: pd.DataFrame) -> pd.Series:
    """The first comparison that has the claim's own verdict."""
    verdicts = parts["analogue"].fillna(parts["verdict"])
    return parts[verdicts == combine(verdicts)].iloc[0]


def _ours(parts: pd.DataFrame) -> str:
    part = _deciding_part(parts)
    html = f"{measured(part)}<br><small>Test: {escape(part['part'])}</small>"
    if combine(parts["verdict"]) == UNTESTABLE:
        why = parts.loc[parts["verdict"] == UNTESTABLE, "note"].fillna("").iloc[0]
        reasons = [line for line in why.split("\n") if not line.startswith("An analogue")]
        html += f"<br><small>{markup(' '.join(reasons))}</small>"
    return html


def _by_claim(run: StoredRun) -> dict:
    return dict(list(run.table("claims").groupby("claim")))


def _statement(name: str) -> str:
    return escape(f"{name}. {CLAIMS[name].statement}") + " †" * (name in _GEMMA_TOO)


def _published(name: str) -> str:
    return f"<small>{escape(CLAIMS[name].published or OURS)}</small>"


def _one_run_a_claim(runs: list[StoredRun]) -> str:
    found = {name: (run, parts) for run in runs for name, parts in _by_claim(run).items()}
    rows = [
        [_link(run, _statement(name)), _published(name), _ours(parts), verdict_of(parts)]
        for name in CLAIMS
        if name in found
        for run, parts in [found[name]]
    ]
    return html_table(["Claim", "Published", "Ours [95% interval]", "Verdict"], rows)


def replication_table(runs: list[StoredRun]) -> str:
    return _one_run_a_claim([run for run in runs if run.part == REPLICATION])


def _own_chapters(runs: list[StoredRun]) -> list[StoredRun]:
    """The fullest run of each chapter that goes beyond the paper."""
    beyond = [run for run in runs if run.part == BEYOND and run.notebook in _OWN_CHAPTERS]
    return list({run.notebook: run for run in beyond}.values())


def beyond_table(runs: list[StoredRun]) -> str:
    return _one_run_a_claim(_own_chapters(runs))


def findings(runs: list[StoredRun]) -> str:
    lines = [
        f"<li>{markup(line)} {_link(run, 'More')}</li>"
        for run in _own_chapters(runs)
        for line in run.record["summary"]
    ]
    return f'<div class="gp-finding"><b>What we found</b><ol>{"".join(lines)}</ol></div>'


def related_tables(runs: list[StoredRun]) -> str:
    """A table for each study, with a column for each run."""
    tables = []
    for notebook, group in groupby((r for r in runs if r.part == RELATED), lambda r: r.notebook):
        columns = [(run, _by_claim(run)) for run in group]
        rows = [
            [_statement(name), _published(name)]
            + [verdict_of(own[name]) if name in own else "" for _, own in columns]
            for name, claim in CLAIMS.items()
            if claim.notebook == notebook
        ]
        header = [_link(run, escape(run.title)) for run, _ in columns]
        tables.append(html_table(["Claim", "Published", *header], rows))
    return "".join(tables)


def other_runs_table(runs: list[StoredRun]) -> str:
    rows, own = [], _own_chapters(runs)
    for run in sorted(runs, key=lambda run: run.model.lower()):
        claims = run.table("claims").groupby("claim", sort=False)["verdict"].agg(combine)
        if run.part in (BEYOND, OTHERS) and run not in own and len(claims):
            groups = claims.groupby(claims).groups.items()
            cells = [f"{badge(str(v))} {escape(', '.join(names))}" for v, names in groups]
            rows.append([escape(run.model), _link(run, run.notebook), "<br>".join(cells)])
    return html_table(["Model", "Chapter", "Verdicts"], rows)


VIEWS = {
    "findings": findings,
    "replication": replication_table,
    "beyond": beyond_table,
    "others": other_runs_table,
    "related": related_tables,
}
