"""Acceptability judgements, with some heads turned up or down."""

from collections.abc import Mapping, Sequence
from functools import partial
from os.path import commonprefix

import pandas as pd
import torch
from torch import Tensor

from gardenpath.data.downloads import fetch, sources
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import by_length, pad
from gardenpath.sites import stream_into
from gardenpath.studies.shared_syntax.pairs import FILLER_GAP, NPI, text_of
from gardenpath.studies.shared_syntax.patching import Head, heads_site

STRENGTHS, TESTED = (0.8, 1.0, 1.5, 2.0), 1.5


def blimp(count: int) -> pd.DataFrame:
    """The first pairs of each paradigm, as `good` and `bad` sentences."""
    paths = [path for path in sources().index if path.startswith("blimp/")]
    table = pd.concat(
        (pd.read_json(fetch(path), lines=True, nrows=count) for path in paths), ignore_index=True
    )
    family = [
        FILLER_GAP if n.startswith("wh_") else NPI if "npi" in n else "morphology"
        for n in table["UID"]
    ]
    columns = {"UID": "paradigm", "sentence_good": "good", "sentence_bad": "bad"}
    return table.rename(columns=columns)[list(columns.values())].assign(family=family)


def own_judgements(pairs: pd.DataFrame, count: int) -> pd.DataFrame:
    """A gap should be filled only where nothing was fronted, and "ever" needs its licensor."""
    own = pairs[pairs["split"] == "OOD"].groupby("construction", sort=False).head(count)
    base, source = own["base"].map(text_of), own["source"].map(text_of)
    gaps = own["family"] == FILLER_GAP
    good = (source + own["source_label"]).where(gaps, base + own["base_label"])
    bad = (base + own["source_label"]).where(gaps, source + own["base_label"])
    table = {"paradigm": own["construction"], "good": good, "bad": bad, "family": own["family"]}
    return pd.DataFrame(table).reset_index(drop=True)


def judge(
    lm: LanguageModel, sentences: pd.DataFrame, plans: Mapping[str, tuple[Sequence[Head], float]]
) -> pd.DataFrame:
    """Per pair and `plan` (heads, and what they are multiplied by): the `margin` in summed
    log-probability, and whether it is `correct`. Layers below the heads run once."""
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
