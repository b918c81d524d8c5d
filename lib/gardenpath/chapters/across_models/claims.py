"""R12, and the sentences that sum up the page."""

from collections.abc import Mapping

import pandas as pd

from gardenpath.claims import carriers
from gardenpath.claims.parts import (
    INCONCLUSIVE,
    NOT_SUPPORTED,
    SUPPORTED,
    UNTESTABLE,
    Part,
    beside_first_rule,
    combine,
    missing,
)
from gardenpath.claims.reversal import outcome, reversal
from gardenpath.claims.wording import listed, literal, named
from gardenpath.runs.run import Run, Tables
from gardenpath.sites import layer_of


def model_claims(scores: pd.DataFrame) -> list[Part]:
    groups = scores[scores["condition"] == "NPZ"].groupby("model", sort=False)
    if len(groups) < 2:
        return [missing("R12", "two models or more", "Run `causal` on at least two models first.")]
    by_model = [reversal("R12", str(model), rows, False) for model, rows in groups]
    signs = [part for own in by_model for part in own[:2]]
    return beside_first_rule([part for own in by_model for part in own], signs)


def judge(run: Run, tables: Tables) -> list[Part]:
    return [] if "comparison" in run.design else model_claims(tables["items"])


def _grouped(by_model: pd.Series, wordings: Mapping[str, str] | None = None) -> str:
    """Such as "yes in a and b; no in c"."""
    groups = by_model.groupby(by_model.map(wordings) if wordings else by_model, sort=False)
    if len(groups) == 1 and len(by_model) > 2:
        return f"{next(iter(groups.groups))} in all {len(by_model)} models"
    return "; ".join(f"{said} in {literal(listed(own.index))}" for said, own in groups)


def _clamping(run: Run, scores: pd.DataFrame) -> list[str]:
    lines, sets = [], listed(f"`{literal(name)}`" for name in dict.fromkeys(run.facts["stimuli"]))
    for condition, rows in scores.query("condition in ('NPZ', 'NPS')").groupby(
        "condition", sort=False
    ):
        outcomes = pd.Series(
            {model: outcome(own) for model, own in rows.groupby("model", sort=False)}
        )
        lines.append(f"Clamped on the {sets} items, {named(str(condition))} {_grouped(outcomes)}.")
    return lines or ["No model has a held-out `causal` run yet."]


_ANSWERS = {
    SUPPORTED: "yes",
    NOT_SUPPORTED: "no",
    INCONCLUSIVE: "unclear",
    UNTESTABLE: "untestable",
}
_QUESTIONS = {
    "Does it keep both readings?": ("K1", "builtin"),
    "Does it with the paper's items?": ("K1", "paper"),
    "Does it repair?": ("RC9", "builtin"),
    "Does it reanalyse?": ("RC10", "builtin"),
}


def answers(tests: pd.DataFrame, claim: str, stimuli: str = "builtin") -> str:
    """Each model's verdict on one set of items, structure by structure."""
    rows = tests[(tests["claim"] == claim) & (tests["stimuli"] == stimuli)]
    return " ".join(
        f"On {literal(str(name))}, {_grouped(own.groupby('model', sort=False)['verdict'].agg(combine), _ANSWERS)}."
        for name, own in rows.groupby("structure", sort=False)
    )


def _carriers(tables: Tables) -> pd.DataFrame:
    """A row for each condition and model that reliably tells the two versions apart."""
    rows = []
    for (condition, model), stream in tables["stream"].groupby(["condition", "model"], sort=False):
        if carriers.lacks_gap(stream):
            continue
        heads, sets, features = (
            table[(table["condition"] == condition) & (table["model"] == model)]
            for table in (tables["heads"], tables["sets"], tables["features"])
        )
        site, layers = carriers.arrival(stream) or "embed", stream["site"].map(layer_of).max() + 1
        head = str(carriers.shares(heads, "site").idxmax())
        circuit = features[features["features"] == "circuit"]
        rows.append(
            {
                "condition": condition,
                "model": model,
                "layer": layer_of(site),
                "depth": (layer_of(site) + 1) / layers,
                "head": head,
                "share": carriers.shares(heads, "site")[head],
                "attention": heads.loc[heads["site"] == head, "attention"].mean(),
                "neurons": carriers.enough_units(sets, "neuron"),
                "features": circuit["size"].mean(),
                "carried": circuit["moved"].sum() / circuit["gap"].sum() if len(circuit) else None,
            }
        )
    return pd.DataFrame(rows)


def _span(values: pd.Series, spec: str) -> str:
    return " to ".join(dict.fromkeys(format(end, spec) for end in (values.min(), values.max())))


def _neurons(own: pd.DataFrame) -> str:
    found, sentences = own["neurons"].dropna(), []
    if len(found):
        sentences.append(f"It takes {_span(found, ',.0f')} neurons to carry over half of it.")
    if short := [literal(model) for model in own.loc[own["neurons"].isna(), "model"]]:
        sentences.append(
            f"In {listed(short)}, no set of neurons that we tried reliably carries half."
        )
    if len(known := own.dropna(subset="carried")):
        counts = known["features"].dropna()
        count = f"{_span(counts, ',.0f')} " if len(counts) == len(known) else ""
        sentences.append(
            f"In the {len(known)} with dictionaries, the circuit's {count}features at the noun "
            f"carry {_span(known['carried'], '.0%')}."
        )
    return " ".join(sentences)


def _where_it_is_carried(tables: Tables) -> list[str]:
    lines, table = [], _carriers(tables)
    for condition, stream in tables["stream"].groupby("condition", sort=False):
        own = table[table["condition"] == condition] if len(table) else table
        name = named(str(condition))
        if len(own):
            models = f"{len(own)} models" if len(own) > 1 else literal(own["model"].iloc[0])
            lines.append(
                f"{name}: In {models}, the reading arrives at the noun {_span(own['depth'], '.0%')} "
                f"of the way through the layers. The strongest head brings {_span(own['share'], '.0%')} "
                f"of it, and pays {_span(own['attention'], '.0%')} of its attention to the verb. "
                + _neurons(own)
            )
        if blind := sorted(set(stream["model"]) - set(own.get("model", []))):
            lines.append(
                f"{name}: The two versions do not reliably differ in {listed(map(literal, blind))}."
            )
    return lines


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    if "comparison" in run.design:
        return run.facts["comparisons"]
    found = {question: answers(tables["tests"], *test) for question, test in _QUESTIONS.items()}
    return [
        *_clamping(run, tables["items"]),
        *(f"{question} {answer}" for question, answer in found.items() if answer),
        *_where_it_is_carried(tables),
        *(f"`{name}` is left out: {why}." for name, why in run.facts["left_out"].items()),
    ]
