"""The inputs that both sides get. Random dictionaries cost what trained ones do."""

import numpy as np
import pandas as pd
import torch
from gardenpath.data.stimuli import load_stimuli
from gardenpath.models.prompts import encode
from gardenpath.saes.dictionary import Dictionary
from gardenpath.saes.store import Dictionaries, Stored
from torch.nn.functional import normalize

STEPS, DRAWS = 10, 100


def prefixes(lm):
    """24 of six tokens each, as the paper's NP/Z items are."""
    prompts = encode(lm.vocabulary, items := load_stimuli())
    return encode(lm.vocabulary, items[[len(p.ids) == 6 for p in prompts]].head(24))


def dictionaries(lm, features, k=0):
    """Without k they are ReLU, like the published ones, and about 50 features fire a token."""
    w = normalize(torch.randn(features, lm.width, generator=torch.Generator().manual_seed(0)))
    found = {}
    for site, x in lm.record(torch.tensor([p.ids for p in prefixes(lm)]), lm.sites).items():
        mean = x[:, 1:].mean((0, 1))
        # First tokens lie far out along one line, where half of all random features would fire.
        line = normalize(x[:, 0].mean(0) - mean, dim=0)
        w_enc = w - (w @ line)[:, None] * line
        bias = -w_enc @ mean - 3 * (x[:, 1:] - mean).std() * (not k)
        found[site] = Dictionary(w_enc, bias, w, mean, k=k)
    return Dictionaries(lm, "random", {s: Stored(s, found.__getitem__, s) for s in found})


def plans(lm):
    """Like an NP/Z control: two clamps at the noun and one at the verb, at each site from layer 2."""
    places = [(s, role) for s in list(lm.sites)[7:] for role in ("verb", "noun", "noun")]
    table, generator = pd.DataFrame(places, columns=["site", "role"]), np.random.default_rng(0)
    return [
        table.assign(feature=generator.permutation(2048)[: len(table)], value=1.0)
        for _ in range(DRAWS)
    ]
