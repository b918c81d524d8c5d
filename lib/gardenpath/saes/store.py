"""A model's dictionaries by site, read on demand. Of a large set, only the rows in use are kept."""

import pickle
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd
import torch
from safetensors import SafetensorError
from torch import Tensor

from gardenpath.messages import InputError
from gardenpath.models.devices import total_memory
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.saes.dictionary import Dictionary
from gardenpath.sites import site_order


@dataclass(frozen=True)
class Stored:
    path: Path
    read: Callable[[Path], Dictionary]
    identity: str  # changes whenever the features do; label files and cache keys carry it


class Dictionaries:
    def __init__(
        self, lm: LanguageModel, source: str, files: Mapping[str, Stored], repeat: int = 0
    ) -> None:
        self.source = source
        self.repeat = repeat  # which of several local sets this is
        self.sites = sorted(files, key=site_order)
        self.files = {site: files[site] for site in self.sites}
        self._lm, self.device = lm, lm.device
        self._whole: dict[str, Dictionary] = {}
        self._sizes: dict[str, int] = {}
        self._rows: dict[str, tuple[Tensor, Dictionary]] = {}  # the kept features, in order

    @property
    def key(self) -> dict[str, str]:
        return {site: stored.identity for site, stored in self.files.items()}

    def __getitem__(self, site: str) -> Dictionary:
        if site not in self._whole:
            size = sum(t.nbytes for sae in self._whole.values() for t in sae.tensors.values())
            if size * len(self.sites) > len(self._whole) * total_memory(self.device) / 6:
                self._whole.clear()  # all of them would not fit, so only the latest is held
            self._whole[site] = self._read(site)
            self._sizes[site] = self._whole[site].n_features
        return self._whole[site]

    def n_features(self, site: str) -> int:
        return self._sizes.get(site) or self[site].n_features

    def narrowed(self, site: str, features: Tensor) -> tuple[Dictionary, Tensor]:
        """A small dictionary that computes `features` exactly, and their indices in it. Their rows
        are kept, so the file is read again only for others."""
        kept = self._rows[site][0] if site in self._rows else features.new_zeros(0)
        if site not in self._rows or not torch.isin(features, kept).all():
            whole = self[site]
            if whole.k:  # features compete, so each needs all the others
                return whole, features
            kept = torch.cat([kept, features.flatten()]).unique()
            self._rows[site] = kept, whole.only(kept)
        wanted, index = features.unique(return_inverse=True)
        return self._rows[site][1].only(torch.searchsorted(kept, wanted)), index

    def keep(self, plans: Iterable[pd.DataFrame]) -> None:
        """Fetch the rows of all these plans' features, with one read of each site's file."""
        nodes = pd.concat(plan[["site", "feature"]] for plan in plans)
        for site, features in nodes.groupby("site")["feature"]:
            real = features[features.between(0, self.n_features(str(site)) - 1)].to_numpy(int)
            self.narrowed(str(site), torch.tensor(real, device=self.device))

    def _read(self, site: str) -> Dictionary:
        if site not in self.files:
            raise InputError(f"No dictionary is loaded for {site}. Widen the sites parameter.")
        stored, width = self.files[site], self._lm.sites[site].width
        try:
            sae = stored.read(stored.path).to(self._lm.device)
        except (KeyError, EOFError, BadZipFile, SafetensorError, pickle.UnpicklingError) as error:
            raise InputError(
                f"{stored.path} is damaged, or holds something other than a dictionary's tensors "
                f"({type(error).__name__}). Replace it with a fresh copy."
            ) from None
        if sae.width != width or sae.w_enc.shape != sae.w_dec.shape:
            raise InputError(
                f"The dictionary {stored.path} is {sae.width} wide, but {site} of {self._lm.name} "
                f"is {width} wide. Use dictionaries that were trained on this model."
            )
        for tensor in (sae.w_enc, sae.b_enc, sae.w_dec, sae.b_dec):
            require_finite(tensor, f"the dictionary for {site}")
        return sae
