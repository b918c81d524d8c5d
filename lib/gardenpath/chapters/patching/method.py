"""The chapter's choices: which items, which sets and which layer, and the neurons' contexts."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from gardenpath import inputs
from gardenpath.circuits.patching import Patcher, State
from gardenpath.claims import carriers
from gardenpath.claims.carriers import EARLY, JUDGED_SIZE, RANDOM, TOP
from gardenpath.claims.wording import named
from gardenpath.data.folds import Fold
from gardenpath.data.pairs import are_pairs
from gardenpath.data.roles import last_role
from gardenpath.data.treebank import load_treebank
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import by_length, pad
from gardenpath.runs.run import Run
from gardenpath.sites import layer_of, unit_of

SIZES = {"head": (1, 3, 10, 30), "neuron": (10, 30, 100, 300, 1_000)}
_DRAWS = 4  # of random sets in each half; its items are shared among them, so they cost as one
_SHOWN = 5  # heads and neurons in a condition's table
_CONTEXTS, _SENTENCES, _CONTEXT_TOKENS = 3, 100, 8

Plans = dict[tuple[str, str, int], list[State]]  # by kind, choice and size


def items(run: Run) -> pd.DataFrame:
    table = inputs.stimuli(run)
    assert isinstance(table, pd.DataFrame)  # the chapter takes no whole sentences
    return table if are_pairs(table) else inputs.items(run)


def last_roles(run: Run, patcher: Patcher) -> dict[str, str]:
    """By condition, the role that most prefixes end in, of those that both versions have."""
    found = {}
    for condition, own in patcher.items.groupby("condition", sort=False):
        shared, role = patcher.roles(own), last_role(own)
        if not shared:
            raise InputError(
                f"The versions of {condition} share no role, so nothing can be copied."
            )
        found[str(condition)] = role = role if role in shared else shared[-1]
        if lacking := int((~patcher.has(role)[patcher.positions(own)]).sum()):
            run.warn(
                f"{lacking} of the {len(own)} items in {named(str(condition))} lack the role "
                f"{role!r} in one version or both, so the tests at that role leave them out."
            )
    run.facts["last_roles"] = found
    return found


def with_role(patcher: Patcher, roles: Mapping[str, str]) -> pd.DataFrame:
    """The items that have their condition's role."""
    conditions = patcher.items["condition"]
    kept = [(conditions == name) & patcher.has(role) for name, role in roles.items()]
    return patcher.items[np.any(kept, axis=0)]


def strongest_heads(patches: pd.DataFrame, condition: str, role: str) -> list[str]:
    return carriers.strongest_heads(patches[patches["condition"] == condition], role, _SHOWN)


def _sizes(kind: str, ranked: pd.DataFrame) -> list[int]:
    return [size for size in SIZES[kind] if size < len(ranked)]


def top_sets(kind: str, ranked: pd.DataFrame, role: str, n_layers: int) -> Plans:
    """The last layer writes almost straight to the output, so neurons are also tried without it."""
    sites = {(TOP, size): ranked["site"][:size] for size in _sizes(kind, ranked)}
    if kind == "neuron" and (TOP, size := JUDGED_SIZE[kind]) in sites:
        sites[EARLY, size] = ranked["site"][ranked["site"].map(layer_of) < n_layers - 1][:size]
    return {(kind, *key): [State(site, role) for site in own] for key, own in sites.items()}


def random_sets(
    kind: str, ranked: pd.DataFrame, role: str, fold: Fold, seed: int
) -> Iterator[tuple[Plans, pd.DataFrame]]:
    """Several draws, each with its part of the held-out items."""
    sites = np.sort(ranked["site"].to_numpy(str))  # so that rounding in the ranks changes nothing
    generator = np.random.default_rng([seed, ord(fold.name[0])])
    for _, part in fold.held_out.groupby(np.arange(len(fold.held_out)) % _DRAWS):
        drawn = {size: generator.choice(sites, size, False) for size in _sizes(kind, ranked)}
        yield (
            {(kind, RANDOM, n): [State(str(s), role) for s in own] for n, own in drawn.items()},
            part,
        )


def named_plans(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """Spread each plan's name, a tuple, over columns."""
    table = table.reset_index(drop=True)
    names = pd.DataFrame(table.pop("plan").tolist(), columns=list(columns))
    return pd.concat([table.iloc[:, :3], names, table.iloc[:, 3:]], axis=1)


def best_layer(patcher: Patcher, means: Sequence[State], discovery: pd.DataFrame) -> State | None:
    """The direction that gradients say carries most, short of the last layer, where it could be
    no more than the two continuations."""
    early = [state for state in means if layer_of(state.site) < patcher.lm.n_layers - 1]
    if not early:
        return None
    positions = patcher.positions(discovery)
    _, gaps = patcher.moves([], positions)
    return early[int((patcher.estimates(early, positions).sum((0, 1)) / gaps.sum()).argmax())]


def strongest_neurons(units: pd.DataFrame) -> pd.DataFrame:
    """By condition, those whose estimates are highest over both halves."""
    neurons = units[units["kind"] == "neuron"]
    means = (neurons.groupby(["condition", "site"], sort=False)["estimate"].sum() / 2).reset_index()
    ranked = means.sort_values("estimate", ascending=False, kind="stable")
    return ranked.groupby("condition").head(_SHOWN).sort_values("condition", kind="stable")


def neuron_contexts(run: Run, lm: LanguageModel, neurons: Sequence[str]) -> pd.DataFrame:
    """Where each neuron is highest and lowest, past the first token, in the built-in grammar."""
    count = min(_SENTENCES, run.scale.unseen_tokens // 30)
    sentences = load_treebank("builtin", _SENTENCES).train[:count]
    ids = [lm.vocabulary.encode(sentence.text).ids for sentence in sentences]
    wholes = {neuron: lm.locate(neuron)[0] for neuron in neurons}
    rows = []
    for group in by_length(list(map(len, ids)), lm.batch_tokens // 4):
        found = lm.record(pad([ids[n] for n in group]).to(lm.device), set(wholes.values()))
        for neuron, site in wholes.items():
            for n, values in zip(group, found[site][..., unit_of(neuron)].tolist(), strict=True):
                rows += [(neuron, ids[n][: t + 1], values[t]) for t in range(1, len(ids[n]))]
    table = pd.DataFrame(rows, columns=["site", "ids", "activation"]).drop_duplicates(
        ["site", "ids"]
    )
    by_site = table.sort_values("activation", kind="stable").groupby("site")
    ends = {"highest": by_site.tail(_CONTEXTS)[::-1], "lowest": by_site.head(_CONTEXTS)}
    table = pd.concat(own.assign(end=end) for end, own in ends.items())

    def text(tokens: Sequence[int]) -> str:
        decode = lm.vocabulary.tokenizer.decode
        before = decode(tokens[-_CONTEXT_TOKENS:-1], skip_special_tokens=True).strip()
        (piece,) = lm.vocabulary.pieces(tokens[-1:])
        return f"{before}{' ' * piece.startswith(' ')}[{piece.strip()}]"

    return table.assign(text=table["ids"].map(text))[["site", "end", "activation", "text"]]
