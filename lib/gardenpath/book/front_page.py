"""The front page, from the runs' tables: its opening figure, three answers and every verdict."""

import json
from collections import defaultdict
from collections.abc import Iterable
from html import escape
from itertools import groupby

import pandas as pd

from gardenpath.book.runs import BEYOND, OTHERS, RELATED, REPLICATION, BookRun
from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    PROVISIONAL,
    SUPPORTED,
    UNTESTABLE,
    combine,
)
from gardenpath.claims.wording import listed
from gardenpath.data.stimuli import load_stimuli
from gardenpath.runs.declarations import CHAPTERS, CLAIMS
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.runs.parameters import changed
from gardenpath.show.theme import GP, NON_GP
from gardenpath.show.verdicts import OURS, badge, html_table, markup, measured, verdict_of

_ROWS = (
    ("a comma", "the garden path, in which the last noun is what was acted on", GP),
    ("“was”", "the other reading, in which that noun begins a new statement", NON_GP),
)


def opening_figure(runs: list[BookRun]) -> str:
    """From the default model's causal run on the built-in items. It offers every NP/Z item, in the
    file's order, so that those on which the edit fails are there too."""
    run = next((run for run in runs if run.notebook == "causal" and run.part == BEYOND), None)
    if run is None:
        return ""
    doses = run.table("doses").query("condition == 'NPZ'")
    means = doses.groupby(["item", "strength"])[["p_gp", "p_non_gp"]].mean().round(4)
    items = load_stimuli().query("condition == 'NPZ'")
    strengths = sorted(doses["strength"].unique().tolist())
    stored = {
        "strengths": strengths,
        "sentences": [means.loc[item].to_numpy().tolist() for item in items["item"]],
    }
    options = "".join(f"<option>{escape(text)} …</option>" for text in items["text"])
    rows = "".join(
        f'<div class="gp-next"><span><b>{word}</b>: {meaning}</span>'
        f'<span><i style="background: {colour}"></i><output></output></span></div>'
        for word, meaning, colour in _ROWS
    )
    return (
        f'<figure class="gp-opening" data-stored="{escape(json.dumps(stored))}">'
        f'<label>The model has read <select autocomplete="off">{options}</select></label>'
        f"<p>How likely does it find each next word?</p>{rows}"
        f'<label>Edit the model’s sense of the grammar: <b></b><input type="range" value="0" '
        f'max="{len(strengths) - 1}" autocomplete="off"></label>'
        f"<figcaption>Drag the slider. The words stay the same, and only a few values inside the model "
        f'change. These are <a href="{escape(run.page)}.html#dose-and-response">stored results</a>, '
        "for sentences that played no part in choosing the edit.</figcaption></figure>"
    )


# Each with the paper's answer, the claims that decide ours, and others that are shown with them.
QUESTIONS = (
    ("Does the model rely on features of grammar?", "yes, among others", ("C8", "C9", "I1"), ()),
    ("Does it keep both readings in mind at once?", "yes", ("C12", "C14"), ()),
    ("Does it go back and correct a wrong reading?", "no", ("RC6",), ("RC1", "RC5")),
)
OUTCOMES = {
    SUPPORTED: "held",
    NOT_SUPPORTED: "failed",
    INCONCLUSIVE: "were inconclusive",
    PROVISIONAL: "are provisional",
    UNTESTABLE: "could not be tested",
}


def deciding_runs(runs: list[BookRun]) -> dict[str, BookRun]:
    """For each claim, the default model's run that is closest to the paper's."""
    own = [run for run in runs if run.model == PYTHIA and run.part in (REPLICATION, BEYOND)]
    return {name: run for run in sorted(own, key=lambda run: run.closeness) for name in run.claims}


def papers_claims(runs: list[BookRun]) -> dict[str, list[str]]:
    """Those that have been run, by verdict."""
    deciding = deciding_runs(runs)
    found: dict[str, list[str]] = {verdict: [] for verdict in OUTCOMES}
    for name, claim in CLAIMS.items():
        if claim.published and CHAPTERS[claim.notebook].part == "replication" and name in deciding:
            found[deciding[name].verdict(name)].append(name)
    return {verdict: names for verdict, names in found.items() if names or verdict != PROVISIONAL}


def tally_sentence(runs: list[BookRun]) -> str:
    found = papers_claims(runs)
    counts = listed(f"{len(names)} {OUTCOMES[verdict]}" for verdict, names in found.items())
    return f"Of the paper's {sum(map(len, found.values()))} claims, {counts}."


def _plain_link(run: BookRun, claim: str) -> str:
    return run.link(escape(CLAIMS[claim].plain), claim)


def tally(runs: list[BookRun]) -> str:
    deciding, boxes = deciding_runs(runs), []
    for verdict, names in papers_claims(runs).items():
        lines = "".join(f"<li>{_plain_link(deciding[name], name)}</li>" for name in names)
        boxes.append(f"<div>{badge(verdict)} {len(names)}<ul>{lines}</ul></div>")
    return (
        f'<p><b>{escape(tally_sentence(runs))}</b></p><div class="gp-tally">{"".join(boxes)}</div>'
    )


def short_answer(verdicts: Iterable[str]) -> str:
    found = set(verdicts)
    if found == {SUPPORTED}:
        return "Yes."
    if SUPPORTED in found:
        return "In part."
    return "Not on this evidence." if NOT_SUPPORTED in found else "We cannot tell."


def _how_sure(deciding: dict[str, BookRun], claims: list[str]) -> str:
    sets = min(deciding[name].record["parameters"].get("repeats", 1) for name in claims)
    if sets == 1:
        return "This rests on one search for features, and another could change it."
    return (
        f"This allows for the choice of sentences, and for {sets} separate searches for features."
    )


def _other_models(runs: list[BookRun], claims: tuple[str, ...]) -> str:
    """How many of the deciding tests each other model passes, since it may not behave alike."""
    counts = []
    for run in runs:
        if run.model != PYTHIA and (own := [name for name in claims if name in run.claims]):
            verdicts = [verdict for name in own for verdict in run.claims[name]["verdict"]]
            link = run.link(escape(run.model), own[0])
            counts.append(f"{link} {verdicts.count(SUPPORTED)} of {len(verdicts)}")
    return f" Deciding tests that other models pass: {', '.join(counts)}." if counts else ""


def answers(runs: list[BookRun]) -> str:
    deciding, blocks = deciding_runs(runs), []
    for question, published, decisive, others in QUESTIONS:
        if not (shown := [name for name in (*decisive, *others) if name in deciding]):
            continue
        verdicts = {name: deciding[name].verdict(name) for name in shown}
        answer = short_answer(verdicts[name] for name in shown if name in decisive)
        lines = "".join(
            f"<li>{badge(verdicts[name])} {_plain_link(deciding[name], name)}</li>"
            for name in shown
        )
        sureness = _how_sure(deciding, shown) + _other_models(runs, decisive)
        blocks.append(
            f'<div class="gp-finding gp-answer"><p><b>{question} {answer}</b> The paper says {published}.</p>'
            f'<ul class="gp-evidence">{lines}</ul><p><small>{sureness}</small></p></div>'
        )
    return "".join(blocks)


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


def _one_run_a_claim(runs: list[BookRun], published: bool) -> str:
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
            claim = run.link(_statement(name), name) + model
            rows.append([claim, _published(name), _ours(parts), verdict_of(parts)])
    return html_table(["Claim", "Published", "Ours [95% interval]", "Verdict"], rows)


def replication_table(runs: list[BookRun]) -> str:
    return _one_run_a_claim([run for run in runs if run.part == REPLICATION], published=True)


def _own_chapters(runs: list[BookRun]) -> list[BookRun]:
    """The fullest run of each chapter that goes beyond the paper."""
    own = [
        name for name, chapter in CHAPTERS.items() if chapter.part == "beyond" and chapter.claims
    ]
    beyond = [run for run in runs if run.part == BEYOND and run.notebook in own]
    beyond.sort(key=lambda run: (own.index(run.notebook), len(changed(run.record["parameters"]))))
    return list({run.notebook: run for run in beyond}.values())


def beyond_table(runs: list[BookRun]) -> str:
    replications = [run for run in runs if run.part == REPLICATION]
    return _one_run_a_claim(replications + _own_chapters(runs), published=False)


def findings(runs: list[BookRun]) -> str:
    """The opening lines of each chapter that goes beyond the paper."""
    lines = [
        f"<li>{run.link(escape(run.question))} {markup(' '.join(run.record['summary'][:2]))}</li>"
        for run in _own_chapters(runs)
    ]
    return f"<ul>{''.join(lines)}</ul>"


def _coverage(names: list[str], runs: list[BookRun]) -> str:
    """No one model can test all of a study, so its runs are counted together."""
    untested = [name for name in names if not any(name in run.tested for run in runs)]
    count = f"These runs test {len(names) - len(untested)} of its {len(names)} claims."
    return f"{count} None tests {listed(untested)}." if untested else count


def related_tables(runs: list[BookRun]) -> str:
    """A table for each study, with a column for each run."""
    blocks = []
    for notebook, group in groupby((r for r in runs if r.part == RELATED), lambda r: r.notebook):
        columns = list(group)
        names = [name for name, claim in CLAIMS.items() if claim.notebook == notebook]
        rows = [
            [_statement_with_published(name)]
            + [
                run.link(verdict_of(run.claims[name]), name) if name in run.claims else ""
                for run in columns
            ]
            for name in names
        ]
        header = [run.link(escape(run.details or "Verdict")) for run in columns]
        blocks += [
            f"<p><b>{escape(columns[0].question)}</b> {_coverage(names, columns)}</p>",
            html_table(["Claim", *header], rows),
        ]
    return "".join(blocks)


def other_runs_table(runs: list[BookRun]) -> str:
    rows, own = [], _own_chapters(runs)
    for run in sorted(runs, key=lambda run: run.model.lower()):
        if run.part in (BEYOND, OTHERS) and run not in own and run.claims:
            links = defaultdict(list)
            for name in run.claims:
                links[run.verdict(name)].append(run.link(escape(name), name))
            cells = [f"{badge(verdict)} {', '.join(links[verdict])}" for verdict in sorted(links)]
            rows.append([escape(run.model), run.link(run.notebook), "<br>".join(cells)])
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
