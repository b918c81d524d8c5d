"""C4 to C7, beside what the paper reports about its circuits."""

import pandas as pd

from gardenpath.circuits.attribution import ERROR
from gardenpath.circuits.faithfulness import AT_THRESHOLD
from gardenpath.circuits.labels import HIGH_LAYERS, LOW_LAYERS
from gardenpath.claims.parts import (
    Part,
    at_least,
    beside_first_rule,
    bounded,
    noted,
    on_enough,
    untestable,
    with_dictionaries,
)
from gardenpath.claims.wording import describe_shortfalls, empty_circuit, named
from gardenpath.data.contrasts import SYNTACTIC, UNCLEAR, reading_of, title
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.runs.parameters import PAPER_THRESHOLD
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import (
    POSITIVE,
    PROPORTION,
    gap,
    mean,
    per_set,
    ratio,
    share_per_set,
    side_by_side,
    summarize,
)

# Each circuit's node count and faithfulness.
PAPER = {
    PYTHIA: {"NPZ": (65, 3.48), "NPS": (155, 0.20)},
    GEMMA: {"NPZ": (182, 0.23), "NPS": (179, 0.07)},
}


NEAR_ZERO = 0.5  # a denominator of F below this many logits makes the item's ratio unstable


AUTHORS, OURS = "the authors' labels", "our labeller"


def _words_then_syntax(shares: pd.DataFrame, source: str) -> list[Part]:
    parts = []
    for band, kind in ((LOW_LAYERS, "words"), (HIGH_LAYERS, "syntax")):
        own = shares[shares[["source", "band", "kind"]].eq([source, band, kind]).all(axis=1)]
        share = per_set(own, lambda rows: rows["share"].mean(), PROPORTION)
        text = f"By {source}, the share of features for {kind} in the {band} > 0.5"
        parts.append(bounded("C5", text, share, low=0.5))
    return parts


def depth_claim(shares: pd.DataFrame) -> list[Part]:
    """Our labeller has no label for nouns, verbs or clauses as such, so it cannot judge C5."""
    ours = _words_then_syntax(shares, OURS)
    if AUTHORS in set(shares["source"]):
        return beside_first_rule(_words_then_syntax(shares, AUTHORS), ours)
    why = f"Needs the authors' labels, which are for {PYTHIA} and {GEMMA}: add `-p outside_data True`."
    return untestable(ours, why, analogue=True)


def with_expected_signs(nodes: pd.DataFrame) -> pd.DataFrame:
    """The NP/Z and NP/S nodes whose label belongs to a reading, and whether each one `agrees`."""
    read = nodes.assign(reading=nodes["label"].map(reading_of))
    read = read[read["condition"].isin(["NPZ", "NPS"]) & (read["reading"] != "neither")]
    return read.assign(agrees=(read["effect"] < 0) == (read["reading"] == "GP"))


def sign_claim(nodes: pd.DataFrame) -> Part:
    agree = share_per_set(with_expected_signs(nodes), lambda rows: rows["agrees"])
    return at_least(
        "C6", "share of reading-specific nodes with the expected sign ≥ 0.8", agree, 0.8
    )


def size_claims(
    nodes: pd.DataFrame, curves: pd.DataFrame, model: str, published: bool, threshold: float
) -> list[Part]:
    """C4 and C7, whose figures belong to the published dictionaries and the paper's threshold."""
    parts = []
    zeroed = curves[(curves["ablation"] == "zero") & (curves["size"] == AT_THRESHOLD)]
    for condition, (count, paper_f) in PAPER.get(model, PAPER[PYTHIA]).items():
        name, own = title(condition), nodes[nodes["condition"] == condition]
        rows = zeroed[zeroed["condition"] == condition]
        if rows.empty:
            continue
        size = per_set(own, lambda found: (found["feature"] != ERROR).sum(), POSITIVE)
        text = f"{name}: feature nodes within 25% of {count}"
        parts += on_enough([bounded("C4", text, size, low=0.75 * count, high=1.25 * count)], rows)
        f = side_by_side(rows, "kept", "f")
        side, bound = ("> 1.2", {"low": 1.2}) if paper_f > 1 else ("< 0.8", {"high": 0.8})
        beats = gap(f, "circuit", "random")
        faithful = [
            bounded("C7", f"{name}: F {side}, as published", mean(f, "circuit"), **bound),
            bounded("C7", f"{name}: F minus that of random circuits > 0", beats, low=0),
        ]
        unstable = rows.loc[rows["span"].abs() < NEAR_ZERO, "item"].nunique()
        if unstable:
            faithful = noted(faithful, f"{name}: {unstable} items have a near-zero denominator.")
        parts += faithful
    if published and threshold == PAPER_THRESHOLD.get(model):
        return parts
    option = (
        "-p model gemma-2-2b -p node_threshold 0.12"
        if model == GEMMA
        else "-p dictionaries published"
    )
    command = f"papermill notebooks/circuits.ipynb out.ipynb -p stimuli paper {option}"
    return untestable(parts, f"Needs the published dictionaries and threshold: `{command}`.", True)


def f_is_defined(curves: pd.DataFrame) -> bool:
    """Whether removing every node reliably changes m, in each condition: F divides by that."""
    spans = summarize(curves, "span", ["condition"])
    return bool(((spans["low"] > 0) | (spans["high"] < 0)).all())


def faithfulness_table(curves: pd.DataFrame) -> pd.DataFrame:
    own = curves[(curves["size"] == AT_THRESHOLD) & (curves["kept"] == "circuit")]
    return pd.DataFrame(
        {
            "condition": condition,
            "ablation": ablation,
            "m(model)": rows["m_model"].mean(),
            "m(circuit)": rows["m"].mean(),
            "m(nothing)": rows["m_empty"].mean(),
            "F, mean of ratios": f"{mean(rows, 'f'):.2f}",
            "F, ratio of means": f"{ratio(rows, 'gain', 'span'):.2f}"
            if f_is_defined(rows)
            else "undefined",
            "items with a near-zero denominator": rows.loc[
                rows["span"].abs() < NEAR_ZERO, "item"
            ].nunique(),
        }
        for (condition, ablation), rows in own.groupby(["condition", "ablation"], sort=False)
    )


def is_about_the_paper(run: Run) -> bool:
    """Whether the stimuli have the structures that the claims are about."""
    return "prefixes" in run.design and bool({"NPZ", "NPS"} & set(run.facts["conditions"]))


def has_authors_labels(run: Run) -> bool:
    may_download = run["outside_data"] or "paper" in (run["stimuli"], run["labels"])
    return may_download and run.facts["model"] in PAPER


def judge(run: Run, tables: Tables) -> list[Part]:
    if not is_about_the_paper(run):
        return []
    nodes, published = tables["nodes"], run["dictionaries"] == "published"
    parts = [sign_claim(nodes)]
    if published or not run.has_own_stimuli:
        curves, model = tables["faithfulness"], run.facts["model"]
        parts = size_claims(nodes, curves, model, published, run["node_threshold"]) + parts
    return with_dictionaries(run, parts) + depth_claim(tables["label_shares"])


def _carried(curves: pd.DataFrame) -> str:
    """The numbers that `causal` gives for the same pairs and threshold."""
    own = curves[(curves["size"] == AT_THRESHOLD) & (curves["kept"] == "circuit")]
    size = own.drop_duplicates(["half", "repeat"])["nodes"].mean()
    return (
        f"Found on half of the items it has {size:.0f}, and copying them between a prefix and its "
        f"counterfactual on the other half carries {ratio(own, 'gain', 'span'):z.0%} of the gap in "
        "their log odds."
    )


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    features, lines = tables["nodes"].query(f"feature != {ERROR}"), []
    for condition, curves in tables["faithfulness"].groupby("condition", sort=False):
        labels = features.loc[features["condition"] == condition, "label"]
        size, syntactic = (n / run["repeats"] for n in (len(labels), labels.isin(SYNTACTIC).sum()))
        opening = f"The {named(str(condition))} circuit has {size:.0f} feature"
        if not size:
            lines.append(empty_circuit(str(condition), "node_threshold"))
        elif "pairs" in run.design:
            lines.append(f"{opening}s that differ between the two prefixes. {_carried(curves)}")
        else:
            f = faithfulness_table(curves).set_index("ablation").loc["zero", "F, mean of ratios"]
            kinds = "" if run.has_own_stimuli else f", of which {syntactic:.0f} are syntactic"
            lines.append(
                f"{opening} nodes{kinds}. Its faithfulness, as the paper defines it, is {f!s}."
            )
    if "pairs" not in run.design:
        lines.append("A faithfulness of 1 would explain the whole preference on held-out items.")
    if is_about_the_paper(run) and not run.has_own_stimuli and len(features):
        lines.append(
            f"Our labeller leaves {features['label'].eq(UNCLEAR).mean():.0%} of these features "
            "unclear, and has no label for nouns, verbs or clauses as such."
        )
    if len(exact := tables["exact"]) > 2:
        r = exact["estimated_effect"].corr(exact["exact_effect"])
        lines.append(f"Estimated and exact effects of the top nodes correlate at r = {r:.2f}.")
    return lines + describe_shortfalls(run, parts)
