"""Where features fire in a sample of the model's own text."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from torch import Tensor

from gardenpath.circuits.labels import firings
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.streaming import stream
from gardenpath.runs.cache import Entry
from gardenpath.saes.corpus import ROW_TOKENS, in_batches
from gardenpath.saes.store import Dictionaries

_WINDOW, _MOVED = (8, 3), 6  # tokens before a peak and from it on; those promoted or suppressed
# What looks like a name, an address or a phone number, and words of violence or sex.
_UNPUBLISHABLE = re.compile(
    r"[A-Z][a-z]+\.? [A-Z]|\w@\w|\d{3}[- ]\d{3}|(?i:\b(kill|murder|rap[ei]|sex|porn|fuck))"
)


class Contexts:
    def __init__(self, lm: LanguageModel, saes: Dictionaries, rows: Tensor) -> None:
        self.lm, self.saes, self.rows = lm, saes, rows
        # Start tokens, and any token that opens a row, have huge norms and excite most features.
        self._skipped = np.isin(rows.cpu().numpy(), lm.start_tokens)  # [rows, tokens]
        self._skipped[:, 0] = True

        def build(folder: Path) -> None:
            pieces = in_batches(lm, rows)
            for site, spill in progress(
                stream(lm, pieces, saes.sites), "Indexing", len(saes.sites)
            ):
                sae, tables, done = saes[site], [], 0
                for x in iter(spill):
                    table = firings(sae, x.flatten(0, 1))
                    tables.append(table.assign(row=table["row"] + done))
                    done += x.shape[:2].numel()
                pd.concat(tables).to_parquet(folder / f"{site}.parquet", index=False)

        key = {"model": lm.key, "saes": saes.key, "rows": rows.tolist()}
        self._folder = Entry("contexts", key, lm.name).get(build)

    def of(self, site: str, feature: int) -> pd.DataFrame:
        """A feature's `activation` by `row` and `token`, strongest first, without first tokens
        or start tokens."""
        table = pd.read_parquet(
            self._folder / f"{site}.parquet", filters=[("feature", "=", feature)]
        )
        table = table.assign(row=table["row"] // ROW_TOKENS, token=table["row"] % ROW_TOKENS)
        table = table[~self._skipped[table["row"], table["token"]]]
        return table.sort_values("activation", ascending=False, kind="stable")

    def peaks(self, fired: pd.DataFrame, public: bool = False) -> list[list[int]]:
        """Each row of `of` with its strongest token. If `public`, none that may be personal or
        offensive."""
        peaks = fired.drop_duplicates("row")[["row", "token"]].to_numpy().tolist()
        decode = self.lm.vocabulary.tokenizer.decode
        return [p for p in peaks if not (public and _UNPUBLISHABLE.search(decode(self.rows[p[0]])))]

    def around(self, fired: pd.DataFrame, row: int, token: int) -> list[tuple[str, float]]:
        """The tokens near a peak, each with the feature's activation."""
        values = fired[fired["row"] == row].set_index("token")["activation"]
        start = max(token - _WINDOW[0], len(self.lm.vocabulary.bos))
        pieces = self.lm.vocabulary.pieces(self.rows[row, start : token + _WINDOW[1]].tolist())
        return [(piece, float(values.get(n, 0))) for n, piece in enumerate(pieces, start)]

    def writes_to_stream(self, site: str) -> bool:
        return self.lm.sites[site].side != "input" or site == "embed"

    def moved(self, site: str, feature: int, also: Sequence[int] = ()) -> list[list[str]]:
        """The tokens that a feature promotes most, and those that it suppresses, among these rows'
        and `also`: rarer ones have untrained weights. None, unless it writes to the residual stream."""
        if not self.writes_to_stream(site):
            return [[], []]
        logits = self.lm.direct_logits(self.saes[site].w_dec[feature]).cpu()
        seen = np.union1d(self.rows.cpu(), [n for n in also if 0 <= n < len(logits)]).astype(int)
        ranked = seen[logits[seen].argsort(descending=True)].tolist()
        return [self.lm.vocabulary.pieces(own[:_MOVED]) for own in (ranked, ranked[::-1])]
