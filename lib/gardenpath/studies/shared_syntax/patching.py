"""The study's measures of a patch, its ways to choose a direction, and its steered judgements.

Both directions are run. With L the log-probability of the base label (for NPIs) or half the
margin between the two labels (otherwise), a patch's ODDS is
L(b) - L(b <- s) + L(s <- b) - L(s): zero if it does nothing. With the margin, that is what
`gp.patch` calls `moved`.

The chapter's functions take tables of pairs, and cache a construction at a time so that a stopped
run resumes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, wraps
from itertools import pairwise, product
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from gardenpath.circuits.patching import Copy, Group, State, along, copies_of, expand
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Prompt, by_length, pad
from gardenpath.models.shortcuts import without_repeats
from gardenpath.runs.cache import Entry
from gardenpath.sites import select_sites, stream_into
from gardenpath.studies.shared_syntax.pairs import NPI, REGIONS, text_of

Head = tuple[int, int]  # layer, head

DAS, LEFT_OUT, FULL = "DAS", "DAS, others only", "full vector"
_RELABELLED, _ARBITRARY = "DAS, relabelled", (" dog", " give")
_KEYS = ["construction", "family", "split", "cluster"]
_KINDS = {"attention": "attn", "MLP": "mlp", "residual": "resid"}
_LAST = REGIONS[-1]
_BATCH, _RATE = 4, 0.005
_UNEMBEDDED_TOGETHER = 128  # tokens
_JUDGED_TOGETHER = 80  # pairs of sentences


def _cached(measure: Callable[..., pd.DataFrame]) -> Callable[..., pd.DataFrame]:
    """The key is the model and all the arguments, which must be tables or plain data."""

    @wraps(measure)
    def remembering(lm: LanguageModel, *inputs: Any) -> pd.DataFrame:
        name = measure.__name__.strip("_")
        entry = Entry("patching", {"model": lm.key, name: inputs}, f"{name} on {lm.name}")
        with without_repeats(lm):
            return entry.table(lambda: measure(lm, *inputs))

    return remembering


def _each_construction(pairs: pd.DataFrame, what: str) -> Iterable[tuple[str, pd.DataFrame]]:
    return progress(pairs.groupby("construction", sort=False), what)


def _single_token(lm: LanguageModel, label: str) -> int:
    first, *rest = lm.vocabulary.continuation("So", label)
    if rest:
        raise InputError(
            f"{label!r} is several tokens for {lm.name}, and patching needs it to be one. Choose another model."
        )
    return first


def scorable(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs whose two labels are single tokens."""
    labels = {*pairs["base_label"], *pairs["source_label"]}
    single = [label for label in labels if len(lm.vocabulary.continuation("So", label)) == 1]
    return pairs[pairs["base_label"].isin(single) & pairs["source_label"].isin(single)]


def _prompt(lm: LanguageModel, side: tuple[str, ...], labels: Sequence[int]) -> Prompt:
    """Only the last token of each region has a role. A side of one region is all `last`."""
    tokens = lm.vocabulary.encode(text_of(side))
    regions = zip(REGIONS[-len(side) :], side, strict=True)
    of_word = [name for name, region in regions for _ in region.split()]
    of_token = [of_word[word] if word >= 0 else "" for word in tokens.words]
    roles = tuple(own if own != after else "" for own, after in pairwise([*of_token, ""]))
    return Prompt(0, tokens.ids, roles, tuple((label,) for label in labels))


def _run(lm: LanguageModel, pairs: pd.DataFrame, sites: Iterable[str] = ()) -> Group:
    """Each base and then its source, unedited, with m for the base's label against the source's."""
    labels = pairs[["base_label", "source_label"]].to_numpy()
    token_of = {label: _single_token(lm, label) for label in set(labels.flat)}
    prompts = [
        _prompt(lm, side, [token_of[label] for label in own])
        for sides, own in zip(pairs[["base", "source"]].to_numpy(), labels, strict=True)
        for side in sides
    ]
    return Group(lm, range(len(pairs)), prompts, list(sites))


def _labels(group: Group) -> Tensor:
    """[2, prompts]: the base's label, and the source's."""
    endings = [prompt.continuations for prompt in group.run.prompts]
    return torch.tensor(endings, device=group.lm.device)[..., 0].T


def _arbitrary_labels(group: Group) -> Tensor:
    tokens = [[_single_token(group.lm, label)] * len(group.m) for label in _ARBITRARY]
    return torch.tensor(tokens, device=group.lm.device)


def _log_probs(lm: LanguageModel, hidden: Tensor, tokens: Tensor) -> Tensor:
    """[n], of one token after each final state [n, width]."""
    pieces = zip(*(each.split(_UNEMBEDDED_TOGETHER) for each in (hidden, tokens)), strict=True)
    return -torch.cat([cross_entropy(lm.logits(h), t, reduction="none") for h, t in pieces])


def _half_margin(lm: LanguageModel, labels: Tensor, hidden: Tensor) -> Tensor:
    """L [plans, prompts], from final states [plans, prompts, width]."""
    return (lm.logits(hidden, labels[0]) - lm.logits(hidden, labels[1])) / 2


def _base_label(lm: LanguageModel, labels: Tensor, hidden: Tensor) -> Tensor:
    """L for NPIs. Both of their labels can be grammatical, so only one is followed."""
    return _log_probs(lm, hidden.flatten(0, 1), labels[0].repeat(len(hidden))).view(len(hidden), -1)


def _odds(tracked: Tensor) -> np.ndarray:
    """[pairs, plans], from L [1 + plans, prompts] whose first row is unedited."""
    change = (tracked[1:] - tracked[0]).T
    return (change[1::2] - change[::2]).cpu().numpy()


@_cached
def _preferences(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    m = _run(lm, pairs).m
    return pd.DataFrame({"right": (m[::2] > m[1::2]).cpu().numpy()})


def accuracies(lm: LanguageModel, pairs: pd.DataFrame) -> dict[str, float]:
    """For each construction, the share of pairs in which the cue moves the model the right way."""
    return {
        name: float(_preferences(lm, own)["right"].mean())
        for name, own in _each_construction(pairs, "Checking")
    }


@_cached
def _patches(
    lm: LanguageModel, pairs: pd.DataFrame, plans: Sequence[tuple[Sequence[str], str]]
) -> pd.DataFrame:
    """ODDS [pairs, plans]. A plan is the sites that are patched together, and their region."""
    copies = [[], *(copies_of(lm, [State(site, role) for site in own]) for own, role in plans)]
    group = _run(lm, pairs, {copy.site for plan in copies for copy in plan})
    measure = _base_label if pairs["family"].iloc[0] == NPI else _half_margin
    labels, wanted = _labels(group), np.ones(len(group.m), bool)
    tracked = group.m.new_zeros(len(copies), len(group.m))
    for numbers in group.passes(copies, wanted):
        tracked[numbers] = measure(lm, labels, group.finals([copies[n] for n in numbers], wanted))
    return pd.DataFrame(_odds(tracked)).rename(columns=str)


def region_maps(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    """Mean ODDS by `construction`, `kind`, `layer` and `region`, at the region's last token."""
    tables = []
    for name, own in _each_construction(pairs, "Patching regions"):
        by_region = zip(REGIONS, zip(*own["base"], *own["source"], strict=True), strict=True)
        regions = [region for region, texts in by_region if all(texts) and region != "lead"]
        cells = [(k, n, region) for region, n, k in product(regions, range(lm.n_layers), _KINDS)]
        plans = [([f"{_KINDS[kind]}_{layer}"], region) for kind, layer, region in cells]
        odds = _patches(lm, own, plans).mean().to_numpy()
        table = pd.DataFrame(cells, columns=["kind", "layer", "region"])
        tables.append(table.assign(odds=odds, construction=name, family=own["family"].iloc[0]))
    return pd.concat(tables)


def head_maps(lm: LanguageModel, pairs: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each construction, ODDS [pairs, layers * heads] of each head alone, at the last token."""
    plans = [([head], _LAST) for head in expand(lm, "head")]
    return {
        name: _patches(lm, own, plans).to_numpy()
        for name, own in _each_construction(pairs, "Patching heads")
    }


def head_sets(
    lm: LanguageModel, pairs: pd.DataFrame, sets: Mapping[str, Sequence[Head]]
) -> pd.DataFrame:
    """For each pair: the ODDS of each named set of heads, and of the `whole` last residual stream."""
    plans = [([f"head_{layer}_{head}" for layer, head in own], _LAST) for own in sets.values()]
    plans.append(([f"resid_{lm.n_layers - 1}"], _LAST))
    odds = pd.DataFrame(np.nan, pairs.index, [*sets, "whole"])
    for _, own in _each_construction(pairs, "Patching sets of heads"):
        odds.loc[own.index] = _patches(lm, own, plans).to_numpy()
    return pairs[_KEYS].join(odds)


def direction_sites(lm: LanguageModel) -> list[str]:
    """Four evenly spaced layers. At the last, any swap would act on the output directly."""
    return select_sites("resid/5", lm.n_layers)[:-1]


def _swaps(sites: Sequence[str], directions: Tensor) -> list[list[Copy]]:
    """A plan for each of the unit directions [sites, fits, width], at the last token."""
    return [
        [Copy(site, _LAST, partial(along, direction))]
        for site, own in zip(sites, directions, strict=True)
        for direction in own
    ]


def _train_das(group: Group, labels: Sequence[Tensor], steps: int, seed: int) -> Tensor:
    """Directions [sites, fits, width] that make each side predict the other's label, with a fit
    for each of the `labels`. The fits are independent, and share their passes.

    This is CausalGym's recipe, which the claims are about: a random start and a cross-entropy
    loss. `gp.learn_direction` starts from the difference of means, one of its rivals here.
    """
    lm, sites, generator = group.lm, group.sites, torch.Generator().manual_seed(seed)
    prompts = np.arange(len(group.m))
    targets = torch.stack(list(labels))[:, 1 - prompts % 2, prompts]  # [fits, prompts]
    start = torch.randn(len(sites), len(labels), lm.width, generator=generator)
    raw = normalize(start, dim=-1).to(lm.device).requires_grad_()
    optimiser = torch.optim.Adam([raw], _RATE)
    epochs = -(-steps * _BATCH // len(prompts))
    order = torch.cat([torch.randperm(len(prompts), generator=generator) for _ in range(epochs)])
    bases_first = np.concatenate([prompts[::2], prompts[1::2]])
    for step, drawn in enumerate(order.split(_BATCH)[:steps]):
        warm_up, decay = (step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps)
        optimiser.param_groups[0]["lr"] = _RATE * min(warm_up, decay, 1)
        batch = bases_first[drawn.numpy()]
        hidden = group.finals(_swaps(sites, normalize(raw, dim=-1)), np.isin(prompts, batch))
        logits = lm.logits(hidden[:, batch].flatten(0, 1))
        optimiser.zero_grad()
        cross_entropy(logits, targets[:, batch].flatten().repeat(len(sites))).backward()
        optimiser.step()
    return normalize(raw.detach(), dim=-1)


def fit_directions(
    lm: LanguageModel,
    own: pd.DataFrame,
    others: pd.DataFrame,
    sites: Sequence[str],
    steps: int,
    seed: int,
) -> dict[str, Tensor]:
    """Each method's unit directions [sites, width], from training pairs."""
    mixed = _run(lm, others.sample(min(len(own), len(others)), random_state=seed), sites)
    group = _run(lm, own, sites)
    das = _train_das(group, [_labels(group), _arbitrary_labels(group)], steps, seed)
    states = torch.stack([group.sides(site, _LAST)[0] for site in sites])  # [sites, prompts, width]
    probe = LogisticRegression(C=0.001 if lm.width <= 512 else 0.0001, max_iter=1_000)
    weights = [torch.tensor(probe.fit(x.cpu().numpy(), [0, 1] * len(own)).coef_[0]) for x in states]
    found = {
        DAS: das[:, 0],
        _RELABELLED: das[:, 1],
        LEFT_OUT: _train_das(mixed, [_labels(mixed)], steps, seed)[:, 0],
        "probe": torch.stack(weights),
        "mean difference": (states[:, 1::2] - states[:, ::2]).mean(1),
        "random": torch.randn(das[:, 0].shape, generator=torch.Generator().manual_seed(seed + 1)),
    }
    return {name: normalize(vectors.to(das), dim=-1) for name, vectors in found.items()}


def evaluate(
    lm: LanguageModel, pairs: pd.DataFrame, sites: Sequence[str], directions: dict[str, Tensor]
) -> pd.DataFrame:
    """Per pair and `method`: `odds` and `selectivity`, as means over the sites and both directions."""
    group = _run(lm, pairs, sites)
    plans = {name: _swaps(sites, own[:, None]) for name, own in directions.items()}
    plans[FULL] = [copies_of(lm, State(site, _LAST)) for site in sites]
    wanted = np.ones(len(group.m), bool)
    finals = {name: group.finals([[], *own], wanted) for name, own in plans.items()}

    def odds(labels: Tensor) -> pd.DataFrame:
        means = {name: _odds(_half_margin(lm, labels, x)).mean(1) for name, x in finals.items()}
        return pd.DataFrame(means, pairs.index)

    real, arbitrary = odds(_labels(group)), odds(_arbitrary_labels(group))
    arbitrary[DAS] = arbitrary[_RELABELLED]  # the other methods never see the labels' words
    arbitrary[LEFT_OUT] = np.float32("nan")
    return pd.concat(
        pairs[_KEYS].assign(method=name, odds=real[name], selectivity=real[name] - arbitrary[name])
        for name in real.columns.drop(_RELABELLED)
    )


@_cached
def _direction_swaps(
    lm: LanguageModel,
    own: pd.DataFrame,
    others: pd.DataFrame,
    tests: pd.DataFrame,
    sites: Sequence[str],
    steps: int,
    seed: int,
) -> pd.DataFrame:
    return evaluate(lm, tests, sites, fit_directions(lm, own, others, sites, steps, seed))


def direction_swaps(
    lm: LanguageModel,
    training: pd.DataFrame,
    tests: pd.DataFrame,
    sites: Sequence[str],
    steps: int,
    seed: int,
) -> pd.DataFrame:
    """For each construction among the `tests`, fit every method's directions on its own `training`
    pairs, or on the rest of its family's, and swap along them."""
    swaps = []
    for name, tested in _each_construction(tests, "Fitting directions"):
        family = training[training["family"] == tested["family"].iloc[0]]
        own = family["construction"] == name
        swaps.append(_direction_swaps(lm, family[own], family[~own], tested, sites, steps, seed))
    return pd.concat(swaps)


@_cached
def _judged(
    lm: LanguageModel,
    sentences: pd.DataFrame,
    plans: Sequence[tuple[str, tuple[Sequence[Head], float]]],
) -> pd.DataFrame:
    """What `judgements` gives. Layers below the heads run once."""
    vocabulary, n_heads = lm.vocabulary.with_start_token(), lm.network.config.num_attention_heads
    ids = [
        [vocabulary.encode(text).ids for text in pair]
        for pair in sentences[["good", "bad"]].to_numpy()
    ]
    lowest = min(layer for _, (heads, _) in plans for layer, _ in heads)

    def scaled(own: list[int], factor: float, x: Tensor) -> Tensor:
        by_head = x.unflatten(-1, (n_heads, -1)).clone()
        by_head[:, :, own] *= factor
        return by_head.flatten(-2)

    tables, lengths = [], [2 * max(map(len, pair)) for pair in ids]
    for group in progress(list(by_length(lengths, lm.batch_tokens // 2)), "Judging"):
        rows = [each for n in group for each in ids[n]]
        tokens = pad(rows).to(lm.device)
        # A pair's common start is equally likely in both, so only the rest is unembedded.
        starts = [len(commonprefix(ids[n])) for n in group for _ in range(2)]
        spots = [(r, t) for r, each in enumerate(rows) for t in range(starts[r], len(each))]
        row, place = tokens.new_tensor(spots).T
        state = lm.record(tokens[:, :-1], [stream_into(lowest)])[stream_into(lowest)]
        for name, (heads, factor) in plans:
            edits = {
                f"heads_{n}": partial(scaled, [h for own, h in heads if own == n], factor)
                for n, _ in heads
            }
            hidden = lm.run(tokens[:, :-1], edits, resume=(lowest, state))[row, place - 1]
            log_probs = _log_probs(lm, hidden, tokens[row, place])
            totals = state.new_zeros(len(rows)).index_add(0, row, log_probs)
            margins = (totals[::2] - totals[1::2]).cpu().numpy()
            tables.append(sentences.iloc[group].assign(plan=name, margin=margins))
    table = pd.concat(tables)[["cluster", "plan", "margin", "paradigm", "family"]]
    return table.assign(correct=(table["margin"] > 0).astype(int)).sort_values(
        "cluster", kind="stable", ignore_index=True
    )


def judgements(
    lm: LanguageModel, sentences: pd.DataFrame, plans: Mapping[str, tuple[Sequence[Head], float]]
) -> pd.DataFrame:
    """Per pair and `plan` (heads, and what they are multiplied by): the `margin` in summed
    log-probability, and whether it is `correct`."""
    numbered = sentences.assign(cluster=sentences.index)  # a cache key leaves out the index
    starts = progress(range(0, len(numbered), _JUDGED_TOGETHER), "Steering")
    pieces = (numbered.iloc[start : start + _JUDGED_TOGETHER] for start in starts)
    return pd.concat(
        (_judged(lm, piece, list(plans.items())) for piece in pieces), ignore_index=True
    )
