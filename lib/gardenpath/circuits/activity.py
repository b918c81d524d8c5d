"""Which features fire at which role."""

import pandas as pd

from gardenpath.circuits.attribution import NODE
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import batches, encode, with_keys
from gardenpath.models.streaming import stream
from gardenpath.saes.store import Dictionaries


def activity(lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame) -> pd.DataFrame:
    """Each item's `activation` for every active node: the largest over the role's tokens."""
    groups = list(batches(encode(lm.vocabulary, items), lm.batch_tokens, lm.device))
    tables = []
    for site, spill in stream(lm, [batch.ids for batch in groups], saes.sites):
        sae = saes[site]
        for batch, x in zip(groups, iter(spill), strict=True):
            inside = batch.roles != ""
            fired = sae.active(x.to(lm.device)[batch.in_prompt])
            token, feature, activation = (column.cpu().numpy() for column in fired)
            columns = {
                "prompt": batch.owners[inside.nonzero()[0]][token],
                "site": site,
                "role": batch.roles[inside][token],
                "feature": feature,
                "activation": activation,
            }
            tables.append(pd.DataFrame(columns))
    return with_keys(pd.concat(tables).groupby(["prompt", *NODE], as_index=False).max(), items)
