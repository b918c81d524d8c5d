"""Finding features by label, by top word, by promoted token or by name."""

import re
from collections.abc import Callable
from functools import lru_cache

import pandas as pd
import torch

from gardenpath.circuits.labels import MIN_FIRINGS
from gardenpath.data.stimuli import spaced
from gardenpath.explorer.atlas import FEATURE, Atlas
from gardenpath.explorer.state import Feature
from gardenpath.messages import InputError
from gardenpath.models.architectures import architecture_of

_CANDIDATES = 20  # per site: the features with the largest logit, whose rank is then worked out
_PROMOTED = 50  # a token counts as promoted if it ranks this high for a feature


def by_name(atlas: Atlas, text: str) -> Feature:
    sites, name = atlas.saes.sites, re.fullmatch(r"(\w+)/(\d{1,9})", text.strip().lower())
    if not name:
        raise InputError(f"Name a feature like {sites[-1]}/7.")
    if name[1] not in sites:
        raise InputError(f"There is no dictionary at {name[1]}. Use one of: {', '.join(sites)}.")
    if int(name[2]) >= (count := atlas.saes[name[1]].n_features):
        raise InputError(f"{name[1]} has features 0 to {count - 1} only.")
    return name[1], int(name[2])


def by_label(atlas: Atlas, text: str) -> pd.DataFrame:
    """The circuits' features come first, by effect, and then the others by how often they fire."""
    labels = atlas.labels
    found = labels[labels["label"].str.contains(text, case=False, regex=False)]
    effects = atlas.nodes["effect"].abs().groupby([atlas.nodes[c] for c in FEATURE]).max()
    found = found.join(effects, FEATURE).join(atlas.profile["firings"], FEATURE)
    found = found.sort_values(["effect", "firings"], ascending=False, kind="stable")
    where = found["effect"].notna().map({True: "in a circuit; ", False: ""}).astype("str")
    return found[FEATURE].assign(detail=where + found["evidence"].fillna(""))


def by_word(atlas: Atlas, text: str) -> pd.DataFrame:
    """A feature's top word has the largest share of its squared activation in the treebank."""
    profile = atlas.profile
    found = profile[profile["word"].str.lower() == text.lower()]
    # One that fired once has all of its activation on one word, which says little.
    found = found.assign(often=found["firings"] >= MIN_FIRINGS)
    found = found.sort_values(["often", "word_share", "firings"], ascending=False).reset_index()
    details = [
        f"{share:.0%} on “{word}”, from {firings:,} firings"
        for share, word, firings in found[["word_share", "word", "firings"]].to_numpy()
    ]
    return found[FEATURE].assign(detail=details)


@lru_cache(16)
def by_token(atlas: Atlas, text: str) -> pd.DataFrame:
    """By the token's rank in each feature's direct logits, among the tokens that cards list."""
    lm, token = atlas.lm, _one_token(atlas, text)
    base = lm.network.base_model
    norm = base.get_submodule(architecture_of(base.config.model_type).final_norm)
    unembedding = lm.network.get_output_embeddings().weight
    own, rivals = unembedding[token].float(), unembedding[atlas.contexts.rows.unique()].float()
    rivals = rivals[(rivals != own).any(1)]
    rows: list[tuple] = []
    for site in filter(atlas.writes_to_stream, atlas.saes.sites):
        alive = torch.tensor(atlas.profile.query("site == @site").index.get_level_values(1))
        directions = atlas.saes[site].w_dec[alive]
        written = (norm(directions) - norm(-directions)).float()  # as in `lm.direct_logits`
        best = (written @ (own - rivals.mean(0))).topk(min(_CANDIDATES, len(alive)))
        ranks = (written[best.indices] @ (rivals - own).T > 0).sum(1) + 1
        features = alive[best.indices.cpu()].tolist()
        rows += zip(
            [site] * len(ranks), features, ranks.tolist(), best.values.tolist(), strict=True
        )
    found = pd.DataFrame(rows, columns=[*FEATURE, "rank", "logit"]).query(f"rank <= {_PROMOTED}")
    found = found.sort_values(["rank", "logit"], ascending=[True, False], kind="stable")
    (piece,) = lm.vocabulary.pieces([token])
    return found[FEATURE].assign(detail=[f"“{piece}” ranks {rank}" for rank in found["rank"]])


def _one_token(atlas: Atlas, text: str) -> int:
    vocabulary = atlas.lm.vocabulary
    # Spelled as a continuation would be: a word takes a space, and a comma does not.
    tokens = vocabulary.continuation("the", spaced(text, "the"))
    if len(tokens) > 1:
        pieces = " | ".join(vocabulary.pieces(tokens[:8]))
        raise InputError(f"That is {len(tokens)} tokens ({pieces}). Search for the first alone.")
    return tokens[0]


SEARCHES: dict[str, Callable[[Atlas, str], pd.DataFrame]] = {
    "label": by_label,
    "top word": by_word,
    "promoted token": by_token,
}
