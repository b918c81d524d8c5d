"""The front page, from the runs' tables: its opening figure, three answers and every verdict."""

import json
from collections import defaultdict
from html import escape
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from gardenpath.book.pages import PUBLISHED
from gardenpath.book.report import chart_element
from gardenpath.book.runs import BEYOND, OTHERS, RELATED, REPLICATION, BookRun, main_runs
from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    PROVISIONAL,
    SUPPORTED,
    UNTESTABLE,
    combine,
)
from gardenpath.claims.wording import NOT_REPRODUCED, listed, verdict_in_words
from gardenpath.data.stimuli import load_stimuli
from gardenpath.runs.declarations import CHAPTERS, CLAIMS
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.show.theme import GP, MIME, NON_GP
from gardenpath.show.verdicts import (
    OURS,
    badge,
    deciding_part,
    html_table,
    markup,
    measured,
    verdict_of,
)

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


class Question(NamedTuple):
    text: str
    published: str  # the paper's answer
    deciding: tuple[str, ...]
    beside: tuple[str, ...] = ()  # further claims that are shown with those
    any_will_do: bool = False  # or else all the deciding claims must hold
    first: tuple[str, ...] = ()  # the claims that first decided it, if they were others


QUESTIONS = (
    Question(
        "Does the model rely on features of grammar?",
        "yes, among others",
        ("C8", "C9", "I1"),
        ("R15",),
        first=("C8", "C9", "C10"),
    ),
    Question(
        "Does it keep both readings in mind at once?",
        "yes",
        ("K1",),
        ("C12", "C14"),
        first=("C12", "C14"),
    ),
    Question("Does it go back and correct a wrong reading?", "no", ("RC9", "RC10"), ("RC8",), True),
)
_ANSWERS = {SUPPORTED: "yes", NOT_SUPPORTED: "no"}
OUTCOMES = {
    SUPPORTED: "held",
    NOT_SUPPORTED: "failed",
    NOT_REPRODUCED: NOT_REPRODUCED,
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
            found[verdict_in_words(deciding[name].claims[name])].append(name)
    return {verdict: names for verdict, names in found.items() if names}


def tally_sentence(runs: list[BookRun]) -> str:
    found = papers_claims(runs)
    counts = listed(f"{len(names)} {OUTCOMES[verdict]}" for verdict, names in found.items())
    return f"Of the paper's {sum(map(len, found.values()))} claims, {counts}."


def _plain_link(run: BookRun, claim: str) -> str:
    return run.link(escape(CLAIMS[claim].plain or CLAIMS[claim].statement), claim)


def tally(runs: list[BookRun]) -> str:
    deciding, boxes = deciding_runs(runs), []
    for verdict, names in papers_claims(runs).items():
        lines = "".join(f"<li>{_plain_link(deciding[name], name)}</li>" for name in names)
        boxes.append(f"<div>{badge(verdict)} {len(names)}<ul>{lines}</ul></div>")
    return (
        f'<p><b>{escape(tally_sentence(runs))}</b></p><div class="gp-tally">{"".join(boxes)}</div>'
    )


def short_answer(parts: pd.DataFrame, any_will_do: bool = False) -> str:
    """From the deciding claims' rows of `claims.csv`: one answer, or one for each structure."""
    said = {}
    for structure, own in parts.groupby("structure", sort=False):
        verdicts = set(own.groupby("claim")["verdict"].agg(combine))
        verdict = combine(verdicts)
        if any_will_do and len(verdicts) > 1:
            verdict = SUPPORTED if SUPPORTED in verdicts else INCONCLUSIVE
        said[structure] = _ANSWERS.get(verdict, "we cannot tell")
    if len(set(said.values())) == 1:
        return f"{said.popitem()[1].capitalize()}."
    clauses = [f"{answer} on {structure}" for structure, answer in said.items()]
    text = "; ".join(sorted(clauses, key=lambda clause: not clause.startswith("yes")))
    return f"{text[0].upper()}{text[1:]}."


def answer_to(
    question: Question, deciding: dict[str, BookRun], claims: tuple[str, ...] = ()
) -> str:
    """By the question's deciding claims, or by these others. Empty if none has been run."""
    parts = [
        deciding[name].claims[name] for name in claims or question.deciding if name in deciding
    ]
    return short_answer(pd.concat(parts), question.any_will_do) if parts else ""


def _picture(run: BookRun, claim: str) -> str:
    """The chart that stands above a claim's evidence on its page, with its caption."""
    cells = json.loads((run.folder / PUBLISHED).read_text("utf-8"))["cells"]
    spec = None
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        spec = output["data"].get(MIME, spec)
        if spec and claim in output["metadata"].get("claims", ()):
            return f'{chart_element(spec)}<p class="gp-caption">{markup(spec["description"])}</p>'
    return ""


def answers(runs: list[BookRun]) -> str:
    deciding, blocks = deciding_runs(runs), []
    for question in QUESTIONS:
        if not (answer := answer_to(question, deciding)):
            continue
        shown = [name for name in (*question.deciding, *question.beside) if name in deciding]
        lines = "".join(
            f"<li>{badge(verdict_in_words(deciding[n].claims[n]))} {_plain_link(deciding[n], n)}</li>"
            for n in shown
        )
        notes = []
        if question.first:
            notes.append(
                f"Exploratory: we let {listed(question.deciding)} decide this after seeing results. By "
                f"the paper's own tests ({listed(question.first)}): {answer_to(question, deciding, question.first)}"
            )
        if others := main_runs(runs).get("across_models"):
            notes.append(f"See {others.link('other models')}.")
        blocks.append(
            f'<div class="gp-finding gp-answer"><p><b>{question.text} {escape(answer)}</b> The paper says '
            f"{question.published}.</p>{_picture(deciding[shown[0]], shown[0])}"
            f'<ul class="gp-evidence">{lines}</ul><p><small>{" ".join(notes)}</small></p></div>'
        )
    return "".join(blocks)


def _ours(parts: pd.DataFrame) -> str:
    part = deciding_part(parts)
    html = f"{measured(part)}<br><small>Test: {escape(part['part'])}</small>"
    if combine(parts["verdict"]) == UNTESTABLE:
        why = parts.loc[parts["verdict"] == UNTESTABLE, "note"].iloc[0]
        html += f"<br><small>{markup(why)}</small>"
    return html


def _statement(name: str) -> str:
    mark = " †" if CLAIMS[name].gemma_too else ""
    return escape(
        f"{name}. {CLAIMS[name].statement}{mark}{' (exploratory)' * bool(CLAIMS[name].exploratory)}"
    )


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
    return [run for name, run in main_runs(runs).items() if CHAPTERS[name].part == "beyond"]


def beyond_table(runs: list[BookRun]) -> str:
    replications = [run for run in runs if run.part == REPLICATION]
    return _one_run_a_claim(replications + _own_chapters(runs), published=False)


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
        header = [
            run.link(escape("Verdict" if CHAPTERS[notebook].folder else run.model))
            for run in columns
        ]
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
    "replication": replication_table,
    "beyond": beyond_table,
    "others": other_runs_table,
    "related": related_tables,
}
