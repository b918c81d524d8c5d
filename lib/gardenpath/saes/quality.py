"""How well dictionaries stand in for the activations that they describe."""

from collections.abc import Sequence
from functools import cache, partial

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.streaming import stream
from gardenpath.models.tracing import Edit
from gardenpath.runs.cache import Entry
from gardenpath.saes.corpus import ROW_TOKENS, in_batches, is_start_token
from gardenpath.saes.store import Dictionaries
from gardenpath.sites import layer_of, stream_into


def _ordinary(lm: LanguageModel, ids: Tensor) -> Tensor:
    """[rows, tokens], false at each row's first token and at start tokens anywhere."""
    ordinary = ~is_start_token(lm, ids)
    ordinary[:, 0] = False
    return ordinary


def reconstruction(lm: LanguageModel, saes: Dictionaries, rows: Tensor) -> pd.DataFrame:
    """Per site: `variance_explained`, `active` features a token, and the share that are `dead`.

    First and start tokens are left out: their huge norms would swamp the variance.
    """

    def build() -> pd.DataFrame:
        table = []
        pieces = in_batches(lm, rows)
        for site, spill in progress(stream(lm, pieces, saes.sites), "Checking", len(saes.sites)):
            sae = saes[site]
            kept = [x[_ordinary(lm, ids)] for ids, x in zip(pieces, iter(spill), strict=True)]
            inputs = torch.cat(kept).to(lm.device)
            error, firings = 0.0, torch.zeros(sae.n_features, device=lm.device)
            for x in inputs.split(1024):
                features = sae.encode(x)
                error += float((sae.decode(features) - x).square().sum())
                firings += (features > 0).sum(0)
            explained = 1 - error / float((inputs - inputs.mean(0)).square().sum())
            active, dead = float(firings.sum()) / len(inputs), float((firings == 0).float().mean())
            table.append((site, sae.n_features, explained, active, dead))
        columns = ["site", "features", "variance_explained", "active", "dead"]
        return pd.DataFrame(table, columns=columns)

    key = {"model": lm.key, "saes": saes.key, "rows": rows.tolist()}
    return Entry("quality", key, f"{lm.name} reconstruction").table(build)


def loss_recovered(
    lm: LanguageModel, saes: Dictionaries, rows: Tensor, sites: Sequence[str]
) -> pd.DataFrame:
    """Per site, how far the reconstruction brings next-token loss back from a constant (the
    site's mean) to the model's own: 1 is all the way. First and start tokens stay intact."""

    @cache
    def clean() -> list[tuple[Tensor, dict[str, Tensor]]]:
        """Pieces of the rows, with the stream into each site's layer, so that lower layers run once."""
        entries = {stream_into(max(layer_of(site), 0)) for site in sites}
        pieces = rows.to(lm.device).split(max(lm.batch_tokens // 4 // ROW_TOKENS, 1))
        return [(ids, lm.record(ids, entries)) for ids in pieces]

    def loss(site: str, replacement: Edit | None) -> float:
        def edit(ordinary: Tensor, x: Tensor) -> Tensor | None:
            changed = replacement(x[ordinary]) if replacement else None
            return None if changed is None else x.index_put((ordinary,), changed)

        total, layer = 0.0, layer_of(site)
        for ids, streams in clean():
            resume = (layer, streams[stream_into(layer)]) if layer > 0 else None
            hidden = lm.run(ids, {site: partial(edit, _ordinary(lm, ids))}, resume=resume)
            logits = lm.logits(hidden[:, 1:-1].flatten(0, 1))
            total += len(ids) * float(cross_entropy(logits, ids[:, 2:].flatten()))
        return total / len(rows)

    def losses(site: str) -> tuple[float, float]:
        sae = saes[site]
        spliced = loss(site, lambda x: sae.decode(sae.encode(x)))
        return spliced, loss(site, lambda x: x.mean(0).expand_as(x))

    def build() -> pd.DataFrame:
        measured = [(site, *losses(site)) for site in progress(sites, "Measuring loss")]
        table = pd.DataFrame(measured, columns=["site", "loss_spliced", "loss_mean"])
        table["loss_model"] = loss(sites[-1], None)
        span = table["loss_mean"] - table["loss_model"]
        recovered = (table["loss_mean"] - table["loss_spliced"]) / span
        return table.assign(loss_recovered=recovered.where(span > 0))

    key = {"model": lm.key, "saes": saes.key, "rows": rows.tolist(), "sites": list(sites)}
    return Entry("quality", key, f"{lm.name} loss").table(build)
