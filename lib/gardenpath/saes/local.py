"""Local dictionaries: trained on first use, one cache entry a site and repeat."""

import operator
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from gardenpath.messages import InputError, progress
from gardenpath.models.devices import total_memory
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.streaming import stream
from gardenpath.runs.cache import METHOD_VERSIONS, Entry, entry_folder
from gardenpath.runs.files import cache_root, fingerprint, lock_for, require_disk
from gardenpath.runs.parameters import Scale
from gardenpath.saes.cached_sets import training_version
from gardenpath.saes.corpus import in_batches, is_start_token, plan_corpus
from gardenpath.saes.dictionary import save_dictionary
from gardenpath.saes.training import Recipe, TrainingRows, train
from gardenpath.sites import site_order

_FEATURES_PER_ACTIVE = 8  # at least, or the code would hardly be sparse
_TOKENS_PER_BATCH_SIZE = 150_000


def _whole_number(name: str, value: int) -> int:
    """A plain int, as a cache key needs, from any integer such as NumPy's."""
    if not hasattr(value, "__index__") or value < 0:
        raise InputError(f"{name}={value!r} is not valid. Use a whole number from 0 up.")
    return operator.index(value)


class LocalSet:
    """The dictionaries that one corpus, width and seed give.

    The seed decides sampled text. Its repeats share that text, and differ in
    their initialisation and in the order of the rows.
    """

    def __init__(
        self,
        lm: LanguageModel,
        sites: list[str],
        source: str | list[str],
        scale: Scale,
        seed: int,
        features: int = 0,
        tokens: int = 0,
        passes: int = 0,
    ) -> None:
        seed = _whole_number("seed", seed)
        features = _whole_number("features", features) or scale.features_for(lm.width)
        if features < _FEATURES_PER_ACTIVE:
            raise InputError(
                f"features={features} is too few: at most one in {_FEATURES_PER_ACTIVE} is active, "
                f"which leaves none. Use {_FEATURES_PER_ACTIVE} or more, or 0 for the default."
            )
        tokens = _whole_number("tokens", tokens) or scale.tokens_for(lm.width)
        self._lm, self._sites = lm, sorted(sites, key=site_order)
        self._corpus = plan_corpus(lm, source, tokens, seed)
        self._text = Path(source).name if isinstance(source, str) else "given text"
        # Every step updates all the weights, so a long text is taken in larger batches.
        batch = Recipe.batch * min(max(self._corpus.tokens // _TOKENS_PER_BATCH_SIZE, 1), 4)
        k = min(Recipe.k, features // _FEATURES_PER_ACTIVE)
        read = float(_whole_number("passes", passes)) or Recipe.passes
        self._recipe = Recipe(features, k, read, batch, seed=seed)
        self._rows_key = {"model": lm.key, "corpus": self._corpus.key}

    def _entry(self, site: str, repeat: int) -> Entry:
        recipe = replace(self._recipe, repeat=_whole_number("repeat", repeat))
        family = self._rows_key | {"recipe": asdict(recipe)}
        name = fingerprint([METHOD_VERSIONS["dictionary"], family])[:8]
        made = (
            f"({recipe.features} features, {self._corpus.tokens} tokens of {self._text}, "
            f"seed {recipe.seed}, repeat {repeat})"
        )
        fields = {"model": self._lm.name, "set": name, "site": site, "recipe": made}
        fields["version"] = training_version()
        about = f"{self._lm.name} set {name} {site} {made}"
        return Entry("dictionary", family | {"site": site}, about, fields)

    def _workers(self) -> int:
        # A step is many small operations, so dictionaries side by side beat threads within one.
        return min(torch.get_num_threads(), 8) if self._lm.device.type == "cpu" else 1

    def files(self, repeats: Sequence[int]) -> list[dict[str, Path]]:
        """For each repeat, every site's file. Those that the cache lacks train in one pass."""
        # A second run waits here, and then finds the first one's work.
        with lock_for(entry_folder(f"training-{fingerprint(self._rows_key)}")):
            missing = {
                site: absent
                for site in self._sites
                if (absent := [r for r in repeats if not self._entry(site, r).ready()])
            }
            if missing:
                self._require_room(sum(map(len, missing.values())))
                self._train(missing)
        return [
            {site: self._entry(site, repeat).folder / f"{site}.safetensors" for site in self._sites}
            for repeat in repeats
        ]

    def _require_room(self, count: int) -> None:
        """Refuse to train what the memory or the disk could not hold."""
        lm, recipe = self._lm, self._recipe
        # Two matrices with their momentum, three while starting or saving, and a batch's scores.
        per_feature = 4 * (7 * lm.width + 2 * recipe.batch) * min(self._workers(), count)
        if recipe.features * per_feature > (memory := total_memory(lm.device)):
            raise InputError(
                f"features={recipe.features} needs {recipe.features * per_feature / 1e9:,.0f} GB "
                f"of memory to train, and there are {memory / 1e9:.0f} GB. Use well under "
                f"{memory // per_feature:,}, or 0 for the default."
            )
        site_bytes = 4 * self._corpus.tokens * lm.width
        weights = 4 * 2 * recipe.features * lm.width * count
        # A layer's three sites, the stream that enters it, and those still being trained on.
        spilled = (4 + self._workers()) * site_bytes
        require_disk(f"Training {count} dictionaries", weights + spilled, cache_root())

    def _training_rows(self, sites: list[str]) -> Iterator[tuple[str, TrainingRows]]:
        lm, text = self._lm, self._corpus.rows(self._lm)
        # Training shuffles only a few pieces at once, so each draws on the whole of the text.
        pieces = in_batches(lm, text[np.random.default_rng(0).permutation(len(text))])
        kept = [~is_start_token(lm, ids) for ids in pieces]
        for site, activations in stream(lm, pieces, sites):
            yield site, TrainingRows(activations, kept)

    def _train(self, missing: dict[str, list[int]]) -> None:
        """`missing` holds the repeats to train at each site."""
        lm, count = self._lm, sum(map(len, missing.values()))
        what = f"Training {count} dictionaries"
        threads, workers = torch.get_num_threads(), self._workers()

        def store(job: tuple[str, int, TrainingRows]) -> None:
            site, repeat, rows = job

            def build(folder: Path) -> None:
                torch.set_num_threads(threads // workers)
                sae = train(rows, replace(self._recipe, repeat=repeat), lm.device)
                require_finite(sae.w_enc, f"the dictionary for {site}")
                save_dictionary(sae, folder / f"{site}.safetensors", site, lm.name, lm.identity)

            self._entry(site, repeat).get(build)

        sites = self._training_rows(list(missing))
        with progress(None, what, count) as bar, ThreadPoolExecutor(workers) as pool:
            while group := list(islice(sites, workers)):
                jobs = [(site, r, rows) for site, rows in group for r in missing[site]]
                try:
                    for _ in pool.map(store, jobs):
                        bar.update()
                finally:
                    torch.set_num_threads(threads)
                del group, jobs  # which frees their files before the next are recorded
