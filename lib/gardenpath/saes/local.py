"""Local dictionaries: trained on first use, one cache entry a site."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path

import torch

from gardenpath.models.forecast import forecast, pass_cost, require_disk
from gardenpath.models.language_model import LanguageModel, require_finite
from gardenpath.models.streaming import Spill, stream
from gardenpath.runs.cache import Entry, entry_folder
from gardenpath.runs.files import fingerprint, lock_for
from gardenpath.runs.paths import cache_root
from gardenpath.runs.progress import progress
from gardenpath.runs.scales import Scale
from gardenpath.saes.corpus import ROW_TOKENS, Corpus, plan_corpus
from gardenpath.saes.native import save_dictionary
from gardenpath.saes.training import Recipe, train


def local_dictionaries(
    lm: LanguageModel, sites: list[str], source: str, scale: Scale, seed: int, features: int = 0
) -> dict[str, Path]:
    """Each site's file, training those that the cache lacks."""
    corpus = plan_corpus(lm, source, round(scale.corpus_tokens * (lm.width / 512) ** 0.5), seed)
    features = features or max(round(scale.expansion * lm.width), 64)
    recipe = Recipe(features, k=min(32, features // 8), seed=seed)
    family = {"model": lm.key, "corpus": corpus.key, "recipe": asdict(recipe)}
    label = f"{lm.name} set {fingerprint(family)[:8]}"
    about = f"({features} features, {corpus.tokens} tokens of {Path(source).name}, seed {seed})"
    entries = {s: Entry("dictionary", family | {"site": s}, f"{label} {s} {about}") for s in sites}
    # A second run waits here, and then finds the first one's work.
    with lock_for(entry_folder(f"training-{fingerprint(family)}")):
        if missing := {site: entry for site, entry in entries.items() if not entry.ready()}:
            _train_all(lm, missing, corpus, recipe)
    return {site: entry.folder / f"{site}.safetensors" for site, entry in entries.items()}


def _train_all(
    lm: LanguageModel, entries: dict[str, Entry], corpus: Corpus, recipe: Recipe
) -> None:
    what, weights = f"Training {len(entries)} dictionaries", recipe.features * lm.width
    spill = 7 * corpus.tokens * lm.width
    require_disk(what, 4 * (2 * weights * len(entries) + spill), cache_root())
    sampling = pass_cost(lm) + 2 * lm.width * lm.network.config.vocab_size
    training = 4 * weights * recipe.passes * len(entries)
    per_token = sampling * (corpus.text_rows is None) + pass_cost(lm) + training
    forecast(lm, what, corpus.tokens * per_token)

    # A step is many small operations, so sites side by side beat threads within one site.
    threads = torch.get_num_threads()
    workers = min(threads, 4) if lm.device.type == "cpu" else 1

    def train_site(site: str, activations: Spill, folder: Path) -> None:
        torch.set_num_threads(threads // workers)
        sae = train(activations, recipe, lm.device)
        require_finite(sae.w_enc, f"the dictionary for {site}")
        save_dictionary(sae, folder / f"{site}.safetensors", site, lm.name, lm.revision)

    def store(job: tuple[str, Spill]) -> None:
        entries[job[0]].get(partial(train_site, *job))

    jobs = stream(lm, corpus.rows(lm).split(max(lm.batch_tokens // ROW_TOKENS, 1)), list(entries))
    with progress(None, what, len(entries)) as bar, ThreadPoolExecutor(workers) as pool:
        while group := list(islice(jobs, workers)):
            try:
                bar.update(len(list(pool.map(store, group))))
            finally:
                torch.set_num_threads(threads)
