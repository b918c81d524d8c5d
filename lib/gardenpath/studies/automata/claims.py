"""AU1 to AU10, and the results in plain sentences. The paper's own claims use its guided
selection, and the rest are blind unless a rule says otherwise. Intervals are over languages."""

from dataclasses import replace

import pandas as pd

from gardenpath.claims.parts import (
    INCONCLUSIVE,
    SUPPORTED,
    UNTESTABLE,
    Part,
    at_least,
    beside_first_rule,
    bounded,
    claims_table,
    noted,
    share_of,
    untestable,
)
from gardenpath.claims.wording import listed
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import PROPORTION, gap
from gardenpath.studies.automata.languages import ADDED, GLOBAL, LOCAL
from gardenpath.studies.automata.networks import (
    ADAMW,
    HAND_BUILT,
    LSTM,
    NANO,
    PUBLISHED,
    SGD,
    TINY,
    UNTRAINED,
    WIDE,
)
from gardenpath.studies.automata.trials import BASELINES, BLIND, GUIDED

PERFECT = 0.99995  # above this, 10,000 samples would round to 100%
_DECIMALS = 6  # of a stored rate, beyond which no rule may look
ALL_ADDED = 37
EASIER_BY = 0.1  # in valid rate
LEARNED = 0.9  # a network's valid rate, below which it has failed on a language
# The paper's valid rates in percent, for its LSTM, GPT-tiny and GPT-nano.
_PUBLISHED_VALID = {
    "alter": (98.33, 98.51, 99.41),
    "mdY": (92.91, 99.82, 99.94),
    "end0": (99.92, 99.96, 99.96),
    "parity0": (53.37, 70.40, 98.05),
    "div3": (41.25, 56.07, 85.43),
}


def decidable(scores: pd.DataFrame) -> pd.DataFrame:
    """The trained networks, but for mdY's: real dates do not determine its pattern."""
    return scores[~scores["model"].isin([UNTRAINED, HAND_BUILT]) & (scores["language"] != "mdY")]


def perfect(scores: pd.DataFrame) -> pd.DataFrame:
    """Their automata that have a valid rate of 100%."""
    table = decidable(scores)
    return table[table["valid"].round(_DECIMALS) > PERFECT]


def _local_lead(networks: pd.DataFrame, rate: str) -> float:
    """The mean valid rate on local languages minus that on global ones."""
    means = networks.groupby("group")[rate].mean().reindex([LOCAL, GLOBAL])
    return means[LOCAL] - means[GLOBAL]


def _given(parts: list[Part], made: int, needed: int, what: str) -> list[Part]:
    if made >= needed:
        return parts
    why = f"The rule needs {needed} {what}, and {made} were run. `-p language all -p scale standard` runs them all."
    return untestable(parts, why, analogue=made > 0)


def published_claims(scores: pd.DataFrame, selection: str = GUIDED) -> list[Part]:
    """One part for each of AU1 to AU5 and AU10, on networks that were all trained alike."""
    chosen = scores[(scores["method"] == selection) & scores["group"].isin([LOCAL, GLOBAL])]
    main = chosen[chosen["model"].isin(PUBLISHED)]
    cells = main.groupby(["language", "model"])[["ood", "network_ood", "recall"]].mean()
    lead = _local_lead(main, "network_valid")
    gain = (cells["ood"] - cells["network_ood"]).round(_DECIMALS)
    improved = (gain > 0) & (cells["recall"] >= 0.95)
    parts = _given(
        [
            at_least("AU1", f"networks' valid rate, local minus global ≥ {EASIER_BY}", lead, EASIER_BY),
            at_least("AU2", "cells whose OOD rate improves with recall ≥ 0.95, at least 11", improved.sum(), 11),
        ],
        len(cells), 15, "pairs of language and model",
    )  # fmt: skip
    for claim, language, model in (("AU3", "parity0", NANO), ("AU4", "end0", LSTM)):
        exact = main.loc[(main["language"] == language) & (main["model"] == model), "exact"]
        parts += _given(
            [share_of(claim, "runs recovered exactly", exact, 2 / 3)], len(exact), 3, "repeats"
        )
    states = (
        main.set_index(["language", "seed", "model"])["states"]
        .unstack()
        .reindex(columns=[NANO, TINY])
    )
    larger = share_of(
        "AU5", "runs in which GPT-nano's automaton is the larger", states[NANO] > states[TINY], 0.8
    )
    wide = (
        chosen[(chosen["model"] == WIDE) & (chosen["group"] == GLOBAL)]
        .groupby("language")["network_valid"]
        .mean()
    )
    fails = share_of(
        "AU10",
        f"global languages on which the wide LSTM stays below {LEARNED:.0%}",
        wide < LEARNED,
        1,
    )
    return (
        parts
        + _given([larger], len(states), 15, "runs")
        + _given([fails], len(wide), 2, "global languages")
    )


def _beside(part: Part, name: str, other: Part) -> list[Part]:
    if pd.isna(other.estimate.value):
        return [part]
    return noted([part], f"With {name}: {other.estimate:.3g}, {other.verdict}.")


def paper_claims(scores: pd.DataFrame, with_sgd: pd.DataFrame) -> list[Part]:
    """AU1 is about what the networks learn, so the paper's optimiser decides it. AU2 to AU5 are
    about extraction, and most need the repeats that only AdamW has. AU10 blames the architecture,
    so the wide LSTM must fail under both optimisers."""
    guided, blind, sgd = (
        {part.claim: replace(part, part=f"{optimiser}: {part.part}") for part in parts}
        for optimiser, parts in (
            (ADAMW, published_claims(scores)),
            (ADAMW, published_claims(scores, BLIND)),
            (SGD, published_claims(with_sgd)),
        )
    )
    parts = _beside(sgd["AU1"], ADAMW, guided["AU1"])
    if (lead := _lead_that_would_flip(valid_rates(scores, with_sgd))) is not None:
        why = f"It rests on what our SGD failed to train. Without that, the lead is {lead:.2f}."
        parts = noted([replace(part, verdict=INCONCLUSIVE) for part in parts], why)
    extraction = ("AU2", "AU3", "AU4", "AU5")
    parts += [guided[claim] for claim in extraction]
    first = [guided["AU1"], *(blind[claim] for claim in extraction)]
    return [*beside_first_rule(parts, first), sgd["AU10"], guided["AU10"]]


def general_claims(scores: pd.DataFrame) -> list[Part]:
    table = decidable(scores)
    added = table[(table["group"] == ADDED) & (table["method"] == BLIND)]
    general = [
        share_of(
            "AU6",
            f"{model}: added languages recovered exactly",
            added.loc[added["model"] == model, "exact"],
            0.8,
        )
        for model in (WIDE, NANO)
    ]
    exact = table.assign(cluster=table["language"], exact=table["exact"].astype(float))
    wide = (
        exact.set_index(["cluster", "model", "seed", "method"])["exact"]
        .unstack()
        .reindex(columns=[BLIND, GUIDED, *BASELINES])
        .reset_index()
    )
    blind_lead = gap(wide, BLIND, GUIDED, PROPORTION)
    return [
        *_given(general, added["language"].nunique(), ALL_ADDED, "added languages"),
        bounded("AU7", "exact rate, blind minus guided > −0.1", blind_lead, low=-0.1),
        share_of(
            "AU8",
            "automata with a valid rate of 100% that are exact",
            perfect(scores)["exact"],
            0.95,
        ),
        *(
            bounded(
                "AU9",
                f"exact rate, minus that of {name} > 0",
                gap(wide.dropna(), BLIND, name, PROPORTION),
                low=0,
            )
            for name in BASELINES
        ),
    ]


def judge(run: Run, tables: Tables) -> list[Part]:
    scores = tables["automata"]
    return paper_claims(scores, tables["sgd"]) + general_claims(scores)


def valid_rates(scores: pd.DataFrame, with_sgd: pd.DataFrame) -> pd.DataFrame:
    """For each network that SGD trained, its valid rate as `published` and under each optimiser."""
    keys = ["group", "language", "model"]
    sgd, adamw = (
        table[table["method"] == GUIDED].groupby(keys, sort=False)["network_valid"].mean()
        for table in (with_sgd, scores)
    )
    rates = pd.DataFrame({SGD: sgd, ADAMW: adamw.reindex(sgd.index)}).reset_index()
    published = [
        float("nan") if model == WIDE else _PUBLISHED_VALID[language][PUBLISHED.index(model)] / 100
        for language, model in zip(rates["language"], rates["model"], strict=True)
    ]
    rates.insert(len(keys), "published", published)
    return rates


def procedures(scores: pd.DataFrame, with_sgd: pd.DataFrame) -> pd.DataFrame:
    """AU1 to AU5 and AU10, under each `optimiser` and `selection`."""
    tables = (
        claims_table(published_claims(table, selection))
        .assign(optimiser=optimiser, selection=selection)
        .filter(["claim", "optimiser", "selection", "part", "value", "verdict"])
        for optimiser, table in ((ADAMW, scores), (SGD, with_sgd))
        for selection in (GUIDED, BLIND)
    )
    return pd.concat(tables, ignore_index=True)


def _cause_of_gap(judged: pd.DataFrame) -> str:
    """What AU1's two verdicts say together. Empty if either is lacking."""
    rows = judged[(judged["claim"] == "AU1") & (judged["selection"] == GUIDED)]
    verdicts = rows.set_index("optimiser")["verdict"]
    if (verdicts == UNTESTABLE).any():
        return ""
    return {
        (True, True): "local languages are easier under both optimisers",
        (True, False): "local languages are easier with the paper's SGD but not with AdamW",
        (False, True): "local languages are easier with AdamW but not with the paper's SGD",
        (False, False): "local languages are not much easier under either optimiser",
    }[verdicts[SGD] == SUPPORTED, verdicts[ADAMW] == SUPPORTED]


def _wide_lstm(rates: pd.DataFrame) -> str:
    wide = rates[rates["model"] == WIDE]
    sgd, adamw = (int((wide[optimiser] >= LEARNED).sum()) for optimiser in (SGD, ADAMW))
    if adamw > sgd:
        cause = "so training explains a failure that could be blamed on the architecture"
    elif sgd:
        cause = "so an LSTM can learn such a language even with the paper's optimiser"
    else:
        cause = "so the optimiser does not explain its failure"
    return (
        f"Of {len(wide)} global languages, the wide LSTM learns {sgd} with SGD and {adamw} with "
        f"AdamW, {cause}."
    )


def _undertrained(rates: pd.DataFrame) -> pd.Series:
    """Whether each network learned its language in the paper, but not with our SGD."""
    return (rates["published"] >= LEARNED) & (rates[SGD] < LEARNED)


def _lead_that_would_flip(rates: pd.DataFrame) -> float | None:
    """AU1's measure without the undertrained networks, if its verdict then goes the other way."""
    own = rates[rates["model"].isin(PUBLISHED)]
    with_them, without = _local_lead(own, SGD), _local_lead(own[~_undertrained(own)], SGD)
    flips = pd.notna(without) and (with_them >= EASIER_BY) != (without >= EASIER_BY)
    return without if flips else None


def what_training_explains(rates: pd.DataFrame, judged: pd.DataFrame) -> list[str]:
    """From `valid_rates` and `procedures`."""
    own, lines = rates[rates["model"].isin(PUBLISHED)], []
    if cause := _cause_of_gap(judged):
        published, sgd, adamw = (100 * _local_lead(own, rate) for rate in ("published", SGD, ADAMW))
        lines.append(
            f"The valid rate on local languages minus that on global ones is {published:.0f} "
            f"points as published, {sgd:z.0f} with SGD and {adamw:z.0f} with AdamW. So {cause}."
        )
    if len(short := own[_undertrained(own)]):
        lines.append(
            f"Our SGD stays below {LEARNED:.0%} where the paper's did not, for "
            f"{listed(short['model'] + ' on ' + short['language'])}. Its training may differ from "
            "ours in details that we do not know."
        )
    if (lead := _lead_that_would_flip(rates)) is not None:
        lines.append(
            f"AU1 is left open by that shortfall. Over the other networks, the gap with SGD is "
            f"{100 * lead:z.0f} points, and the rule asks for {100 * EASIER_BY:.0f}."
        )
    return [*lines, _wide_lstm(rates)]


def added_languages(scores: pd.DataFrame) -> str:
    """AU6 is judged blind, so this says how much the paper's guidance would have helped."""
    exact = scores[scores["group"] == ADDED].groupby("method")["exact"]
    found, tried = exact.sum(), exact.size()[BLIND]
    return (
        f"Of the {tried} networks trained on added languages, {found[BLIND]} give the exact "
        f"automaton with blind selection, and {found[GUIDED]} with guided selection."
    )


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    """What the paper claimed, what this run found, and how far that reaches."""
    scores, with_sgd = tables["automata"], tables["sgd"]
    by_method = decidable(scores).groupby("method")["exact"]
    exact = by_method.agg(["sum", "size"]).reindex([GUIDED, BLIND], fill_value=0)
    found = (
        f"We recover the exact language from {exact['sum'][GUIDED]} of {exact['size'][GUIDED]} "
        "networks when the true answer guides the choice, as in the paper, and from "
        f"{exact['sum'][BLIND]} without it"
    )
    if not exact["size"][GUIDED]:
        found = "Real dates do not determine their pattern, so exact recovery is not counted here"
    cause = _cause_of_gap(procedures(scores, with_sgd))
    if cause and _lead_that_would_flip(valid_rates(scores, with_sgd)) is not None:
        cause += ", but that would change if we left out what our SGD failed to train"
    return [
        "The paper claims that a language's automaton can be recovered from a network trained on "
        "its strings, and that local languages are easier than those that need a running count.",
        f"{found}; {cause}." if cause else f"{found}.",
        "These networks are about as small as the paper's, so they can test its claims, but they "
        "say little about large models or human languages.",
    ]
