"""Activation patching: run one side of a pair with an activation from the other.

Both directions are run. With L the log-probability of the base label (for NPIs) or half the
margin between the two labels (otherwise), a patch's ODDS is
L(b) - L(b <- s) + L(s <- b) - L(s): zero if it does nothing.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.messages import InputError
from gardenpath.models.architectures import Site, architecture_of, writers_of
from gardenpath.models.language_model import LanguageModel
from gardenpath.sites import stream_into
from gardenpath.studies.shared_syntax.branches import Branches
from gardenpath.studies.shared_syntax.pairs import NPI, REGIONS, text_of

Head = tuple[int, int]  # layer, head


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
        for copy, heads in enumerate(sets):
            for layer, head in heads:
                chosen[layer, copy, head] = True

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


def prefers_cue(lm: LanguageModel, pairs: pd.DataFrame) -> pd.Series:
    """Whether each pair's base label gains on its source label after the base prefix."""
    patcher = Patcher(lm, pairs)
    base, source = patcher.margin(patcher.branches.final[:, None])[:, 0].chunk(2)
    return pd.Series((base > source).cpu().numpy(), pairs.index)
