"""The automata chapter's results in plain sentences."""

from string import digits

import pandas as pd
from automata.fa.dfa import DFA

from gardenpath.claims.parts import SUPPORTED, UNTESTABLE
from gardenpath.claims.wording import listed
from gardenpath.studies.automata.languages import ADDED, GLOBAL, LOCAL
from gardenpath.studies.automata.machines import regular_expression
from gardenpath.studies.automata.networks import PUBLISHED, WIDE
from gardenpath.studies.automata.rules import EASIER_BY, LEARNED, decidable
from gardenpath.studies.automata.sgd import ADAMW, SGD
from gardenpath.studies.automata.trials import BLIND, GUIDED

_ANY_DIGIT = f"({'|'.join(digits)})"


def expressions(true: DFA, found: DFA | None, model: str) -> list[str]:
    """Both automata's regular expressions, each under its own name."""

    def written(dfa: DFA | None) -> str:
        if dfa is not None and dfa.isempty():
            return "none, since it accepts no string"
        pattern = None if dfa is None else regular_expression(dfa)
        return f"`{pattern.replace(_ANY_DIGIT, '[0-9]')}`" if pattern else "too long to print"

    return [
        f"The true language's regular expression: {written(true)}",
        f"That of the automaton recovered from {model}: {written(found)}",
    ]


def _cause_of_gap(procedures: pd.DataFrame) -> str:
    """What AU1's two verdicts say together. Empty if either is lacking."""
    rows = procedures[(procedures["claim"] == "AU1") & (procedures["selection"] == GUIDED)]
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


def _gaps(rates: pd.DataFrame) -> pd.Series:
    """The valid rate on local languages minus that on global ones, for each kind of training."""
    means = rates.groupby("group")[["published", SGD, ADAMW]].mean().reindex([LOCAL, GLOBAL])
    return means.loc[LOCAL] - means.loc[GLOBAL]


def _undertrained(rates: pd.DataFrame) -> pd.DataFrame:
    """The networks that learned their language in the paper, but not with our SGD."""
    return rates[(rates["published"] >= LEARNED) & (rates[SGD] < LEARNED)]


def _hinges_on_undertrained(rates: pd.DataFrame) -> bool:
    """Whether AU1 would go the other way without them."""
    own = rates[rates["model"].isin(PUBLISHED)]
    with_them, without = _gaps(own)[SGD], _gaps(own.drop(_undertrained(own).index))[SGD]
    return pd.notna(without) and (with_them >= EASIER_BY) != (without >= EASIER_BY)


def what_training_explains(rates: pd.DataFrame, procedures: pd.DataFrame) -> list[str]:
    """From `tables.valid_rates` and `tables.procedures`."""
    own, lines = rates[rates["model"].isin(PUBLISHED)], []
    if cause := _cause_of_gap(procedures):
        gaps = 100 * _gaps(own)
        lines.append(
            f"The valid rate on local languages minus that on global ones is {gaps['published']:.0f} "
            f"points as published, {gaps[SGD]:z.0f} with SGD and {gaps[ADAMW]:z.0f} with AdamW. "
            f"So {cause}."
        )
    if len(short := _undertrained(own)):
        lines.append(
            f"Our SGD stays below {LEARNED:.0%} where the paper's did not, for "
            f"{listed(short['model'] + ' on ' + short['language'])}. Its training may differ from "
            "ours in details that we do not know."
        )
    if _hinges_on_undertrained(rates):
        lines.append(
            f"AU1's verdict rests on that shortfall. Over the other networks, the gap with SGD is "
            f"{100 * _gaps(own.drop(short.index))[SGD]:z.0f} points, and the rule asks for "
            f"{100 * EASIER_BY:.0f}."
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


def opening(scores: pd.DataFrame, procedures: pd.DataFrame, rates: pd.DataFrame) -> list[str]:
    """What the paper claimed, what this run found, and how far that reaches."""
    by_method = decidable(scores).groupby("method")["exact"]
    exact = by_method.agg(["sum", "size"]).reindex([GUIDED, BLIND], fill_value=0)
    found = (
        f"We recover the exact language from {exact['sum'][GUIDED]} of {exact['size'][GUIDED]} "
        "networks when the true answer guides the choice, as in the paper, and from "
        f"{exact['sum'][BLIND]} without it"
    )
    if not exact["size"][GUIDED]:
        found = "Real dates do not determine their pattern, so exact recovery is not counted here"
    cause = _cause_of_gap(procedures)
    if cause and _hinges_on_undertrained(rates):
        cause += ", but that would change if we left out what our SGD failed to train"
    return [
        "The paper claims that a language's automaton can be recovered from a network trained on "
        "its strings, and that local languages are easier than those that need a running count.",
        f"{found}; {cause}." if cause else f"{found}.",
        "These networks are about as small as the paper's, so they can test its claims, but they "
        "say little about large models or human languages.",
    ]
