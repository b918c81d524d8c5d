"""A model's dictionaries by site, read on demand so that only a few are ever in memory."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

from safetensors import SafetensorError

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
        self._lm = lm
        self._held: dict[str, Dictionary] = {}
        self._room = total_memory(lm.device) // 8

    @property
    def key(self) -> dict[str, str]:
        return {site: stored.identity for site, stored in self.files.items()}

    def __getitem__(self, site: str) -> Dictionary:
        if site in self._held:
            return self._held[site]
        sae = self._read(site)
        # Passes visit sites in a cycle, so keeping the first that fit beats evicting old ones.
        size = sum(tensor.nbytes for tensor in sae.tensors.values())
        if size <= self._room:
            self._room -= size
            self._held[site] = sae
        return sae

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
