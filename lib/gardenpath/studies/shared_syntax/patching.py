"""Activation patching: run one side of a pair with an activation from the other.

Both directions are run. With L the log-probability of the base label (for NPIs) or half the
margin between the two labels (otherwise), a patch's ODDS is
L(b) - L(b <- s) + L(s <- b) - L(s): zero if it does nothing.

The chapter calls `scorable`, and the functions from `accuracies` on. These take tables of pairs,
and cache a construction at a time so that a stopped run resumes.
"""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial, wraps
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from transformers import DynamicCache

from gardenpath.messages import InputError, progress
from gardenpath.models.architectures import Site, architecture_of, writers_of
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.products import dense_layers, linear, swapped_products
from gardenpath.models.prompts import by_length, pad
from gardenpath.runs.cache import Entry
from gardenpath.sites import select_sites, stream_into
from gardenpath.studies.shared_syntax.pairs import NPI, REGIONS, text_of

BranchEdit = Callable[[Tensor], Tensor]  # on [rows, copies, tokens, width]
Head = tuple[int, int]  # layer, head

_COMPARED_FIRST = 16  # columns, which almost always tell two rows apart
_WORTH_IT = 0.95  # with more distinct rows than this share, copying costs what it saves
_FEWEST_WEIGHTS = 2**16  # a smaller layer multiplies a row sooner than we can compare it
DAS, LEFT_OUT, FULL = "DAS", "DAS, others only", "full vector"
_RELABELLED, _ARBITRARY = "DAS, relabelled", (" dog", " give")
_BATCH, _RATE = 4, 0.005
_JUDGED_TOGETHER = 80  # pairs of sentences


class Branches:
    """Reruns the ends of sentences under many edits, without rerunning or copying their starts.

    The copies are laid end to end as extra tokens. A mask lets each see its sentence's cached start
    and itself, and nothing else.
    """

    def __init__(
        self, lm: LanguageModel, ids: Sequence[Sequence[int]], sites: Sequence[Site]
    ) -> None:
        """`sites` are recorded, in execution order, and hold the streams that reruns start from."""
        self.lm = lm
        self.lengths = torch.tensor([len(each) for each in ids], device=lm.device)
        self.rows = torch.arange(len(ids), device=lm.device)
        self.clean: dict[str, Tensor] = {}  # [rows, tokens, width]
        self._cache = DynamicCache()
        edits = [(site, partial(self.clean.__setitem__, site.name)) for site in sites]
        hidden = lm.tracer.run(pad(ids).to(lm.device), edits, cache=self._cache)
        self.final = hidden[self.rows, self.lengths - 1]  # [rows, width]

    def last(self, site: str) -> Tensor:
        return self.clean[site][self.rows, self.lengths - 1]

    def rerun(
        self,
        after: str,
        copies: int,
        edits: Sequence[tuple[Site, BranchEdit]],
        tokens: int = 1,
        rows: Tensor | None = None,
    ) -> Tensor:
        """Final states [rows, copies, width] from running each row's last `tokens` again, from
        the stream at `after`. An edit at `after` itself applies before the first block."""
        lm, rows = self.lm, self.rows if rows is None else rows
        steps = torch.arange(tokens, device=lm.device)
        places = (self.lengths[rows, None] - tokens + steps).repeat(1, copies)  # [rows, n]
        state = self.clean[after][rows[:, None], places.clamp(min=0)]

        def flat(edit: BranchEdit, x: Tensor) -> Tensor:
            return edit(x.unflatten(1, (copies, tokens))).flatten(1, 2)

        for edit in (edit for site, edit in edits if site.name == after):
            state = flat(edit, state)
        cache = copy.copy(self._cache)
        cache.layers = [copy.copy(layer) for layer in cache.layers]
        cache.batch_select_indices(rows)
        hidden = lm.tracer.run(
            torch.zeros_like(places),
            [(site, partial(flat, edit)) for site, edit in edits if site.name != after],
            resume=(lm.sites[after].layer + 1, state),
            cache=cache,
            position_ids=places.clamp(min=0),
            attention_mask=self._mask(places, tokens),
        )
        return hidden[:, tokens - 1 :: tokens]

    def _mask(self, places: Tensor, tokens: int) -> Tensor:
        """[rows, 1, n, cached + n]. Places before a short row's start are seen only by themselves."""
        cached = torch.arange(self._cache.get_seq_length(), device=places.device)
        fresh = torch.arange(places.shape[1], device=places.device)
        sees_cache = (cached < places[:, :1])[:, None].expand(-1, len(fresh), -1)
        earlier = (fresh[:, None] // tokens == fresh // tokens) & (fresh[:, None] >= fresh)
        sees_own = earlier & ((places >= 0)[:, None] | (fresh[:, None] == fresh))
        hidden = ~torch.cat([sees_cache, sees_own], dim=2)[:, None]
        dtype = self.lm.network.dtype
        return hidden.to(dtype) * torch.finfo(dtype).min


def once_per_row(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`linear`, for x [..., inputs]."""
    if x.requires_grad:  # equal rows may still need different gradients
        return linear(x, weight, bias)
    flat = x.flatten(0, -2)
    starts = flat[:, :_COMPARED_FIRST].contiguous().numpy()
    as_bytes = starts.view(f"V{starts[0].nbytes}")[:, 0]
    _, firsts, source = np.unique(as_bytes, return_index=True, return_inverse=True)
    if len(firsts) <= _WORTH_IT * len(flat):
        distinct, back = flat[torch.from_numpy(firsts)], torch.from_numpy(source)
        if torch.equal(distinct.index_select(0, back), flat):
            return linear(distinct, weight, bias).index_select(0, back).unflatten(0, x.shape[:-1])
    return linear(x, weight, bias)


def without_repeats(lm: LanguageModel) -> AbstractContextManager[None]:
    """Multiply each distinct input of a dense layer once. Sentences from one template begin alike,
    and the copies in a rerun are alike until they are edited."""
    layers = dense_layers(lm.network.base_model)
    return swapped_products(
        {layer: once_per_row for layer, weight in layers if weight.numel() >= _FEWEST_WEIGHTS}
    )


def heads_site(lm: LanguageModel, layer: int) -> Site:
    row = architecture_of(lm.network.config.model_type)
    return Site(f"heads_{layer}", f"{row.blocks}.{layer}.{row.heads}", "input", 0)


def single_token(lm: LanguageModel, label: str) -> int:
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


class Patcher:
    """One construction's pairs. The first half of the rows are bases, and the rest sources."""

    def __init__(self, lm: LanguageModel, pairs: pd.DataFrame, kinds: Iterable[str] = ()) -> None:
        self.lm, self.pairs, self.n_heads = lm, pairs, lm.network.config.num_attention_heads
        self.sides = [*pairs["base"], *pairs["source"]]
        writers = {site.name: site for site in writers_of(lm.network.config)}
        self.sites = {"embed": lm.sites["embed"]}
        for n in range(lm.n_layers):
            block = [
                heads_site(lm, n),
                writers[f"attn_{n}"],
                writers[f"mlp_{n}"],
                lm.sites[f"resid_{n}"],
            ]
            self.sites |= {s.name: s for s in block if s.name.startswith(("resid", *kinds))}
        ids = [lm.vocabulary.encode(text_of(side)).ids for side in self.sides]
        self.branches = Branches(lm, ids, list(self.sites.values()))
        self.other = self.branches.rows.roll(len(pairs))
        labels = pairs[["base_label", "source_label"]]
        numbers = {label: single_token(lm, label) for label in np.unique(labels)}
        self.labels = torch.tensor(labels.map(numbers.get).to_numpy(), device=lm.device).repeat(
            2, 1
        )

    def margin(self, hidden: Tensor, labels: Tensor | None = None) -> Tensor:
        """log p(base label) - log p(source label), for hidden [rows, copies, width]."""
        base, source = (self.labels if labels is None else labels).T[:, :, None]
        return self.lm.logits(hidden, base) - self.lm.logits(hidden, source)

    def _tracked(self, hidden: Tensor) -> Tensor:
        if self.pairs["family"].iloc[0] != NPI:
            return self.margin(hidden) / 2
        label = self.labels[0, 0]  # both NPI labels can be grammatical, so only one is followed
        pieces = hidden.flatten(0, 1).split(128)
        found = [self.lm.logits(piece).log_softmax(-1)[:, label].clone() for piece in pieces]
        return torch.cat(found).view(hidden.shape[:2])

    def across(self, change: Tensor) -> np.ndarray:
        """[pairs, copies], from a change [rows, copies] that should fall on bases and rise on sources."""
        on_base, on_source = change.chunk(2)
        return (on_source - on_base).cpu().numpy()

    def odds(self, hidden: Tensor) -> np.ndarray:
        tracked = self._tracked(torch.cat([self.branches.final[:, None], hidden], dim=1))
        return self.across(tracked[:, 1:] - tracked[:, :1])

    def whole_stream(self) -> np.ndarray:
        """[pairs]: the ODDS of patching the last residual stream, which swaps the two outputs."""
        return self.odds(self.branches.final[self.other, None])[:, 0]

    def head_sets(self, sets: Sequence[Sequence[Head]]) -> np.ndarray:
        """ODDS [pairs, sets] of patching each set's heads together, at the last token."""
        chosen = torch.zeros(self.lm.n_layers, len(sets), self.n_heads, dtype=torch.bool)
        for n, heads in enumerate(sets):
            for layer, head in heads:
                chosen[layer, n, head] = True

        def patch(layer: int, x: Tensor) -> Tensor:
            columns = chosen[layer].repeat_interleave(x.shape[-1] // self.n_heads, 1).to(x.device)
            donor = self.branches.last(f"heads_{layer}")[self.other]
            return torch.where(columns[:, None], donor[:, None, None], x)

        layers = sorted({layer for heads in sets for layer, _ in heads})
        edits = [(self.sites[f"heads_{layer}"], partial(patch, layer)) for layer in layers]
        return self.odds(self.branches.rerun(stream_into(layers[0]), len(sets), edits))

    def head_map(self) -> np.ndarray:
        """ODDS [pairs, layers * heads] of each head alone."""
        by_layer = [
            [[(layer, h)] for h in range(self.n_heads)] for layer in range(self.lm.n_layers)
        ]
        return np.hstack([self.head_sets(sets) for sets in by_layer])

    def region_map(self) -> pd.DataFrame:
        """Mean ODDS by `kind`, `layer` and `region`, patching at the region's last token."""
        rows: list[tuple] = []
        branches = self.branches
        for region, name in list(enumerate(REGIONS))[1:]:
            if not all(side[region] for side in self.sides):
                continue
            starts = (text_of(side[: region + 1]) for side in self.sides)
            places = branches.rows.new_tensor(
                [len(self.lm.vocabulary.encode(t).ids) - 1 for t in starts]
            )
            tokens = int((branches.lengths - places).max())
            slots = places - (branches.lengths - tokens)

            def patch(
                site: str, copy: int, x: Tensor, at: Tensor = places, slot: Tensor = slots
            ) -> Tensor:
                x = x.clone()
                x[branches.rows, copy, slot] = branches.clean[site][self.other, at[self.other]]
                return x

            for layer in range(self.lm.n_layers):
                names = [f"{kind}_{layer}" for kind in ("attn", "mlp", "resid")]
                edits = [
                    (self.sites[site], partial(patch, site, n)) for n, site in enumerate(names)
                ]
                odds = self.odds(branches.rerun(stream_into(layer), 3, edits, tokens)).mean(0)
                rows += zip(
                    ("attention", "MLP", "residual"), [layer] * 3, [name] * 3, odds, strict=True
                )
        return pd.DataFrame(rows, columns=["kind", "layer", "region", "odds"])


def _swapped(
    patcher: Patcher, sites: Sequence[str], directions: Tensor | None, rows: Tensor
) -> Tensor:
    """Final states [rows, sites, fits, width] under h + ((h_other - h) . a) a, for directions a
    [rows or 1, sites, fits, width]. With none, the whole vector is swapped."""
    fits = 1 if directions is None else directions.shape[2]

    def swap(n: int, x: Tensor) -> Tensor:
        own = patcher.branches.last(sites[n])
        change = (own[patcher.other[rows]] - own[rows])[:, None]  # [rows, 1, width]
        if directions is not None:
            change = (change * directions[:, n]).sum(-1, keepdim=True) * directions[:, n]
        before, after = n * fits, (len(sites) - n - 1) * fits
        return x + torch.nn.functional.pad(change, (0, 0, before, after))[:, :, None]

    edits = [(patcher.sites[site], partial(swap, n)) for n, site in enumerate(sites)]
    hidden = patcher.branches.rerun(sites[0], len(sites) * fits, edits, rows=rows)
    return hidden.unflatten(1, (len(sites), fits))


def _arbitrary_labels(patcher: Patcher) -> Tensor:
    tokens = [single_token(patcher.lm, label) for label in _ARBITRARY]
    return patcher.labels.new_tensor(tokens).expand_as(patcher.labels)


def train_das(
    patcher: Patcher, sites: Sequence[str], relabel: bool, steps: int, seed: int
) -> Tensor:
    """Directions [sites, fits, width] that make each side predict the other's label. All are
    independent fits, which share their passes. The second, if `relabel`, is for arbitrary labels."""
    lm, generator = patcher.lm, torch.Generator().manual_seed(seed)
    labels = torch.stack([patcher.labels, _arbitrary_labels(patcher)][: 1 + relabel], dim=1)
    on_base, on_source = labels.chunk(2)
    targets = torch.cat([on_base[..., 1], on_source[..., 0]])  # [rows, fits]
    start = torch.randn(len(sites), 1 + relabel, lm.width, generator=generator)
    raw = normalize(start, dim=-1).to(lm.device).requires_grad_()
    optimiser = torch.optim.Adam([raw], _RATE)
    passes = -(-steps * _BATCH // len(targets))
    order = torch.cat([torch.randperm(len(targets), generator=generator) for _ in range(passes)])
    for step, rows in enumerate(order.to(lm.device).split(_BATCH)[:steps]):
        warm_up, decay = (step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps)
        optimiser.param_groups[0]["lr"] = _RATE * min(warm_up, decay, 1)
        hidden = _swapped(patcher, sites, normalize(raw, dim=-1)[None], rows)
        wanted = targets[rows, None].expand(-1, len(sites), -1)
        optimiser.zero_grad()
        cross_entropy(lm.logits(hidden.flatten(0, 2)), wanted.flatten()).backward()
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
    mixed = others.sample(min(len(own), len(others)), random_state=seed)
    left_out = train_das(Patcher(lm, mixed), sites, False, steps, seed)[:, 0]
    patcher = Patcher(lm, own)
    das, relabelled = train_das(patcher, sites, True, steps, seed).unbind(1)
    states = torch.stack([patcher.branches.last(site) for site in sites])  # [sites, rows, width]
    probe = LogisticRegression(C=0.001 if lm.width <= 512 else 0.0001, max_iter=1_000)
    classes = [0] * len(own) + [1] * len(own)
    weights = [torch.tensor(probe.fit(x.cpu().numpy(), classes).coef_[0]) for x in states]
    bases, sources = states.chunk(2, dim=1)
    found = {
        DAS: das,
        _RELABELLED: relabelled,
        LEFT_OUT: left_out,
        "probe": torch.stack(weights),
        "mean difference": sources.mean(1) - bases.mean(1),
        "random": torch.randn(das.shape, generator=torch.Generator().manual_seed(seed + 1)),
    }
    return {name: normalize(vectors.to(das), dim=-1) for name, vectors in found.items()}


def evaluate(
    lm: LanguageModel, pairs: pd.DataFrame, sites: Sequence[str], directions: dict[str, Tensor]
) -> pd.DataFrame:
    """Per pair and `method`: `odds` and `selectivity`, as means over the sites and both directions."""
    patcher = Patcher(lm, pairs)
    rows, clean = patcher.branches.rows, patcher.branches.final[:, None]
    stacked = torch.stack(list(directions.values()), dim=1)[None]
    hidden = torch.cat([_swapped(patcher, sites, a, rows) for a in (stacked, None)], dim=2)

    def odds(labels: Tensor) -> pd.DataFrame:
        change = patcher.margin(hidden.flatten(1, 2), labels) - patcher.margin(clean, labels)
        by_site = patcher.across(change).reshape(len(pairs), len(sites), -1) / 2
        return pd.DataFrame(by_site.mean(1), pairs.index, [*directions, FULL])

    real, arbitrary = odds(patcher.labels), odds(_arbitrary_labels(patcher))
    arbitrary[DAS] = arbitrary[_RELABELLED]  # the other methods never see the labels' words
    keys = pairs[["construction", "family", "split", "cluster"]]
    return pd.concat(
        keys.assign(method=name, odds=real[name], selectivity=real[name] - arbitrary[name])
        for name in real.columns.drop(_RELABELLED)
    ).assign(selectivity=lambda table: table["selectivity"].mask(table["method"] == LEFT_OUT))


def _margins(
    lm: LanguageModel, sentences: pd.DataFrame, plans: Mapping[str, tuple[Sequence[Head], float]]
) -> pd.DataFrame:
    """What `judgements` gives. Layers below the heads run once."""
    vocabulary, n_heads = lm.vocabulary.with_start_token(), lm.network.config.num_attention_heads
    ids = [
        [vocabulary.encode(text).ids for text in pair]
        for pair in sentences[["good", "bad"]].to_numpy()
    ]
    lowest = min(layer for heads, _ in plans.values() for layer, _ in heads)

    def scaled(own: list[int], factor: float, x: Tensor) -> Tensor:
        by_head = x.unflatten(-1, (n_heads, -1)).clone()
        by_head[:, :, own] *= factor
        return by_head.flatten(-2)

    tables = []
    for group in progress(
        list(by_length([2 * max(map(len, pair)) for pair in ids], lm.batch_tokens // 2)), "Judging"
    ):
        rows = [each for n in group for each in ids[n]]
        tokens = pad(rows).to(lm.device)
        # A pair's common start is equally likely in both, so only the rest is unembedded.
        starts = [len(commonprefix(ids[n])) for n in group for _ in range(2)]
        spots = [(r, t) for r, each in enumerate(rows) for t in range(starts[r], len(each))]
        row, place = tokens.new_tensor(spots).T
        state = lm.record(tokens[:, :-1], [stream_into(lowest)])[stream_into(lowest)]
        for name, (heads, factor) in plans.items():
            layers = sorted({layer for layer, _ in heads})
            edits = [
                (heads_site(lm, n), partial(scaled, [h for own, h in heads if own == n], factor))
                for n in layers
            ]
            hidden = lm.tracer.run(tokens[:, :-1], edits, resume=(lowest, state))[row, place - 1]
            pieces = zip(hidden.split(128), tokens[row, place].split(128), strict=True)
            losses = [
                torch.nn.functional.cross_entropy(lm.logits(h), t, reduction="none")
                for h, t in pieces
            ]
            totals = state.new_zeros(len(rows)).index_add(0, row, -torch.cat(losses))
            margins = (totals[::2] - totals[1::2]).cpu().numpy()
            tables.append(
                pd.DataFrame({"cluster": sentences.index[group], "plan": name, "margin": margins})
            )
    table = pd.concat(tables).join(sentences[["paradigm", "family"]], on="cluster")
    return table.assign(correct=(table["margin"] > 0).astype(int)).sort_values(
        "cluster", kind="stable", ignore_index=True
    )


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


@_cached
def _preferences(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    patcher = Patcher(lm, pairs)
    base, source = patcher.margin(patcher.branches.final[:, None])[:, 0].chunk(2)
    return pd.DataFrame({"right": (base > source).cpu().numpy()})


def accuracies(lm: LanguageModel, pairs: pd.DataFrame) -> dict[str, float]:
    """For each construction, the share of pairs in which the cue moves the model the right way."""
    return {
        name: float(_preferences(lm, own)["right"].mean())
        for name, own in _each_construction(pairs, "Checking")
    }


@_cached
def _region_map(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    return Patcher(lm, pairs, ["attn", "mlp"]).region_map()


def region_maps(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    """Mean ODDS by `construction`, `kind`, `layer` and `region`."""
    return pd.concat(
        _region_map(lm, own).assign(construction=name, family=own["family"].iloc[0])
        for name, own in _each_construction(pairs, "Patching regions")
    )


@_cached
def _single_heads(lm: LanguageModel, pairs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(Patcher(lm, pairs, ["heads"]).head_map()).rename(columns=str)


def head_maps(lm: LanguageModel, pairs: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each construction, ODDS [pairs, layers * heads] of each head alone."""
    return {
        name: _single_heads(lm, own).to_numpy()
        for name, own in _each_construction(pairs, "Patching heads")
    }


@_cached
def _joint_heads(
    lm: LanguageModel, pairs: pd.DataFrame, sets: list[Sequence[Head]]
) -> pd.DataFrame:
    patcher = Patcher(lm, pairs, ["heads"])
    odds = np.column_stack([patcher.head_sets(sets), patcher.whole_stream()])
    return pd.DataFrame(odds).rename(columns=str)


def head_sets(
    lm: LanguageModel, pairs: pd.DataFrame, sets: Mapping[str, Sequence[Head]]
) -> pd.DataFrame:
    """For each pair: the ODDS of each named set of heads, and of the `whole` last residual stream."""
    odds = pd.DataFrame(np.nan, pairs.index, [*sets, "whole"])
    for _, own in _each_construction(pairs, "Patching sets of heads"):
        odds.loc[own.index] = _joint_heads(lm, own, list(sets.values())).to_numpy()
    return pairs[["construction", "family", "split", "cluster"]].join(odds)


def direction_sites(lm: LanguageModel) -> list[str]:
    """Four evenly spaced layers. At the last, any swap would act on the output directly."""
    return select_sites("resid/5", lm.n_layers)[:-1]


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
    plans: list[tuple[str, tuple[Sequence[Head], float]]],
) -> pd.DataFrame:
    return _margins(lm, sentences.set_index("cluster"), dict(plans))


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
