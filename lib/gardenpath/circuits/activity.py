"""Which features fire at which role, singly and as the groups that stand for each reading."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from torch import Tensor

from gardenpath.circuits.attribution import NODE
from gardenpath.data.contrasts import ROLES, reading_of
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import KEYS, Batch, Prompt, batches, encode, with_keys
from gardenpath.models.streaming import stream
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import layer_of

_FEW_TOKENS = 128  # so few fit in memory at every site, and need only one pass


def activity(lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame) -> pd.DataFrame:
    """Each item's `activation` for every active node: the largest over the role's tokens."""
    return with_keys(prompt_activity(lm, saes, encode(lm.vocabulary, items)), items)


def _activations(
    lm: LanguageModel, groups: Sequence[Batch], sites: Sequence[str]
) -> Iterator[tuple[str, Iterable[Tensor]]]:
    """Each site with its activations [rows, tokens, width] for every batch."""
    if len(groups) == 1 and groups[0].ids.numel() <= _FEW_TOKENS:
        return ((site, [x]) for site, x in lm.record(groups[0].ids, sites).items())
    return ((site, iter(spill)) for site, spill in stream(lm, [b.ids for b in groups], sites))


def prompt_activity(
    lm: LanguageModel, saes: Dictionaries, prompts: Sequence[Prompt]
) -> pd.DataFrame:
    groups = list(batches(prompts, lm.batch_tokens, lm.device))
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    for site, by_batch in _activations(lm, groups, saes.sites):
        sae = saes[site]
        for batch, x in zip(groups, by_batch, strict=True):
            inside = batch.roles != ""
            fired = sae.active(x.to(lm.device)[batch.in_prompt])
            token, feature, activation = (column.cpu().numpy() for column in fired)
            columns["prompt"].append(batch.owners[inside.nonzero()[0]][token])
            columns["site"].append(np.full(len(token), site))
            columns["role"].append(batch.roles[inside][token])
            columns["feature"].append(feature)
            columns["activation"].append(activation)
    table = pd.DataFrame({name: np.concatenate(parts) for name, parts in columns.items()})
    return table.groupby(["prompt", *NODE], as_index=False).max()


def reading_features(circuit: pd.DataFrame, n_layers: int) -> pd.DataFrame:
    """The upper layers' nodes whose label belongs to one `reading`, from the verb on.

    Earlier words come before the ambiguity, so their features belong to neither reading.
    """
    nodes = circuit[~circuit["role"].isin(ROLES[: ROLES.index("verb")])]
    nodes = nodes.assign(reading=nodes["label"].map(reading_of))
    upper = nodes["site"].map(layer_of).astype(int) >= n_layers // 2
    return nodes.loc[upper & (nodes["reading"] != "neither"), [*NODE, "reading"]].drop_duplicates()


def group_activity(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, nodes: pd.DataFrame, by: list[str]
) -> pd.DataFrame:
    """Per item and group of nodes: the `share` that are active, and their mean `activation`."""
    table = items[KEYS].merge(nodes, how="cross").merge(activity(lm, saes, items), how="left")
    table = table.fillna({"activation": 0.0}).assign(share=lambda t: t["activation"] > 0)
    return table.groupby([*KEYS, *by], sort=False)[["share", "activation"]].mean().reset_index()
