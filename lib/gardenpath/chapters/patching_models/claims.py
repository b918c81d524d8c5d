"""PA4 and PA5, and the sentences that sum up the page."""

import pandas as pd

from gardenpath.claims import carriers
from gardenpath.claims.parts import Part, missing
from gardenpath.claims.wording import listed, literal, named
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.sites import layer_of


def model_claims(sets: pd.DataFrame) -> list[Part]:
    kinds = {"PA4": "head", "PA5": "neuron"}
    if sets["model"].nunique() < 2:
        why = "Run `patching` on at least two models first."
        return [missing(claim, "two models or more", why) for claim in kinds]
    return [
        part
        for claim, kind in kinds.items()
        for (model, condition), own in sets.groupby(["model", "condition"], sort=False)
        for part in carriers.set_claim(claim, f"{model}, {title(str(condition))}", own, kind)
    ]


def judge(run: Run, tables: Tables) -> list[Part]:
    return model_claims(tables["sets"])


def overview(tables: Tables) -> pd.DataFrame:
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


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    if tables["stream"].empty:
        return ["No model has a `patching` run on the built-in items yet."]
    lines, table = [], overview(tables)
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
