"""The findings and verdict tables on the book's front page, built from the runs' `claims.csv`."""

from collections import defaultdict
from html import escape
from itertools import groupby

import pandas as pd

from gardenpath.book.evidence import evidence_link
from gardenpath.book.opening import opening_figure
from gardenpath.book.runs import BEYOND, OTHERS, RELATED, REPLICATION, StoredRun
from gardenpath.book.summary import answers, tally
from gardenpath.claims.catalogue import CLAIMS
from gardenpath.claims.wording import listed
from gardenpath.display.verdicts import OURS, badge, html_table, markup, measured, verdict_of
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.model_names import GEMMA
from gardenpath.runs.parameters import changed
from gardenpath.stats.verdicts import UNTESTABLE, combine


def _link(run: StoredRun, html: str) -> str:
    return f'<a href="{escape(run.page)}.html">{html}</a>'


def _deciding_part(parts: pd.DataFrame) -> pd.Series:
    """The first comparison that has the claim's own verdict."""
    verdicts = parts["analogue"].astype("str").fillna(parts["verdict"])
    return parts[verdicts == combine(verdicts)].iloc[0]


def _ours(parts: pd.DataFrame) -> str:
    part = _deciding_part(parts)
    html = f"{measured(part)}<br><small>Test: {escape(part['part'])}</small>"
    if combine(parts["verdict"]) == UNTESTABLE:
        why = parts.loc[parts["verdict"] == UNTESTABLE, "note"].fillna("").iloc[0]
        html += f"<br><small>{markup(why)}</small>"
    return html


def _statement(name: str) -> str:
    mark = " †" if CLAIMS[name].gemma_too else ""
    return escape(f"{name}. {CLAIMS[name].statement}{mark}")


def _published(name: str) -> str:
    return f"<small>{escape(CLAIMS[name].published or OURS)}</small>"


def _statement_with_published(name: str) -> str:
    """In one cell, to leave room for a column of verdicts for each model."""
    published = CLAIMS[name].published
    source = f"Published: {published}" if published else OURS
    return f"{_statement(name)}<br><small>{escape(source)}</small>"


def _one_run_a_claim(runs: list[StoredRun], published: bool) -> str:
    """For each claim and model, the run that is closest to the paper's."""
    found: dict[str, dict] = {
        name: {} for name, claim in CLAIMS.items() if bool(claim.published) == published
    }
    for run in sorted(runs, key=lambda run: (run.model == GEMMA, run.closeness)):
        for name, parts in run.claims.items():
            found.get(name, {})[run.model] = run, parts
    rows = []
    for name, by_model in found.items():
        for run, parts in by_model.values():
            model = f"<br><small>{GEMMA}</small>" if run.model == GEMMA else ""
            claim = evidence_link(run, name, _statement(name)) + model
            rows.append([claim, _published(name), _ours(parts), verdict_of(parts)])
    return html_table(["Claim", "Published", "Ours [95% interval]", "Verdict"], rows)


def replication_table(runs: list[StoredRun]) -> str:
    return _one_run_a_claim([run for run in runs if run.part == REPLICATION], published=True)


def _own_chapters(runs: list[StoredRun]) -> list[StoredRun]:
    """The fullest run of each chapter that goes beyond the paper."""
    own = [
        name for name, chapter in CHAPTERS.items() if chapter.part == "beyond" and chapter.claims
    ]
    beyond = [run for run in runs if run.part == BEYOND and run.notebook in own]
    beyond.sort(key=lambda run: (own.index(run.notebook), len(changed(run.record["parameters"]))))
    return list({run.notebook: run for run in beyond}.values())


def beyond_table(runs: list[StoredRun]) -> str:
    replications = [run for run in runs if run.part == REPLICATION]
    return _one_run_a_claim(replications + _own_chapters(runs), published=False)


def findings(runs: list[StoredRun]) -> str:
    """The opening lines of each chapter that goes beyond the paper."""
    lines = [
        f"<li>{_link(run, escape(run.question))} {markup(' '.join(run.record['summary'][:2]))}</li>"
        for run in _own_chapters(runs)
    ]
    return f"<ul>{''.join(lines)}</ul>"


def _coverage(names: list[str], runs: list[StoredRun]) -> str:
    """No one model can test all of a study, so its runs are counted together."""
    untested = [name for name in names if not any(name in run.tested for run in runs)]
    count = f"These runs test {len(names) - len(untested)} of its {len(names)} claims."
    return f"{count} None tests {listed(untested)}." if untested else count


def related_tables(runs: list[StoredRun]) -> str:
    """A table for each study, with a column for each run."""
    blocks = []
    for notebook, group in groupby((r for r in runs if r.part == RELATED), lambda r: r.notebook):
        columns = list(group)
        names = [name for name, claim in CLAIMS.items() if claim.notebook == notebook]
        rows = [
            [_statement_with_published(name)]
            + [
                evidence_link(run, name, verdict_of(run.claims[name])) if name in run.claims else ""
                for run in columns
            ]
            for name in names
        ]
        header = [_link(run, escape(run.details or "Verdict")) for run in columns]
        blocks += [
            f"<p><b>{escape(columns[0].question)}</b> {_coverage(names, columns)}</p>",
            html_table(["Claim", *header], rows),
        ]
    return "".join(blocks)


def other_runs_table(runs: list[StoredRun]) -> str:
    rows, own = [], _own_chapters(runs)
    for run in sorted(runs, key=lambda run: run.model.lower()):
        if run.part in (BEYOND, OTHERS) and run not in own and run.claims:
            links = defaultdict(list)
            for name in run.claims:
                links[run.verdict(name)].append(evidence_link(run, name, escape(name)))
            cells = [f"{badge(verdict)} {', '.join(links[verdict])}" for verdict in sorted(links)]
            rows.append([escape(run.model), _link(run, run.notebook), "<br>".join(cells)])
    return html_table(["Model", "Chapter", "Verdicts"], rows)


VIEWS = {
    "opening": opening_figure,
    "answers": answers,
    "tally": tally,
    "findings": findings,
    "replication": replication_table,
    "beyond": beyond_table,
    "others": other_runs_table,
    "related": related_tables,
}
