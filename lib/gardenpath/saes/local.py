"""Local dictionaries: trained on first use, one cache entry a site."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from gardenpath.models.forecast import forecast, pass_cost, require_disk
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.rough import RoughModel
from gardenpath.models.streaming import Spill, stream
from gardenpath.runs.cache import Entry, entry_folder
from gardenpath.runs.files import fingerprint, lock_for
from gardenpath.runs.paths import cache_root
from gardenpath.runs.progress import progress
from gardenpath.runs.scales import Scale
from gardenpath.saes.corpus import in_batches, plan_corpus
from gardenpath.saes.native import save_dictionary
from gardenpath.saes.training import Recipe, train


def default_features(lm: LanguageModel, scale: Scale) -> int:
    return max(round(scale.expansion * lm.width), 64)


class LocalSet:
    """The dictionaries that one corpus, width and seed give."""

    def __init__(
        self,
        lm: LanguageModel,
        sites: list[str],
        source: str | list[str],
        scale: Scale,
        seed: int,
        features: int = 0,
    ) -> None:
        tokens = round(scale.corpus_tokens * (lm.width / 512) ** 0.5)
        features = features or default_features(lm, scale)
        self._lm, self._corpus = lm, plan_corpus(lm, source, tokens, seed)
        self._recipe = Recipe(features, k=min(32, features // 8), seed=seed)
        family = {"model": lm.key, "corpus": self._corpus.key, "recipe": asdict(self._recipe)}
        self._name = fingerprint(family)
        text = Path(source).name if isinstance(source, str) else "given text"
        label = f"{lm.name} set {self._name[:8]}"
        about = f"({features} features, {self._corpus.tokens} tokens of {text}, seed {seed})"
        self._entries = {
            site: Entry("dictionary", family | {"site": site}, f"{label} {site} {about}")
            for site in sites
        }

    def operations(self) -> float:
        """What training those that the cache lacks will cost, as float32 operations."""
        lm, missing = self._lm, sum(not e.folder.exists() for e in self._entries.values())
        sampling = pass_cost(lm) + 2 * lm.width * lm.network.config.vocab_size
        training = 2 * self._recipe.features * lm.width * self._recipe.passes * missing
        per_token = 0.6 * (sampling * (self._corpus.text_rows is None) + pass_cost(lm)) + training
        return self._corpus.tokens * per_token if missing else 0.0

    def files(self) -> dict[str, Path]:
        """Each site's file, training those that the cache lacks."""
        # A second run waits here, and then finds the first one's work.
        with lock_for(entry_folder(f"training-{self._name}")):
            if missing := [site for site, entry in self._entries.items() if not entry.ready()]:
                self._train(missing)
        return {site: e.folder / f"{site}.safetensors" for site, e in self._entries.items()}

    def _train(self, sites: list[str]) -> None:
        lm, recipe, what = self._lm, self._recipe, f"Training {len(sites)} dictionaries"
        numbers = (2 * recipe.features * len(sites) + 7 * self._corpus.tokens) * lm.width
        require_disk(what, 4 * numbers, cache_root())
        forecast(lm, what, self.operations())

        # A step is many small operations, so sites side by side beat threads within one site.
        threads = torch.get_num_threads()
        workers = min(threads, 4) if lm.device.type == "cpu" else 1

        def train_site(site: str, activations: Spill, folder: Path) -> None:
            torch.set_num_threads(threads // workers)
            sae = train(activations, recipe, lm.device)
            require_finite(sae.w_enc, f"the dictionary for {site}")
            save_dictionary(sae, folder / f"{site}.safetensors", site, lm.name, lm.revision)

        def store(job: tuple[str, Spill]) -> None:
            self._entries[job[0]].get(partial(train_site, *job))

        pieces = in_batches(lm, self._corpus.rows(lm))
        jobs = stream(lm, pieces, sites, RoughModel(lm, pieces[0].to(lm.device)))
        with progress(None, what, len(sites)) as bar, ThreadPoolExecutor(workers) as pool:
            while group := list(islice(jobs, workers)):
                try:
                    bar.update(len(list(pool.map(store, group))))
                finally:
                    torch.set_num_threads(threads)
