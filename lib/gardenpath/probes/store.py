"""Probes for a model's layers: trained once and cached, or read from a folder."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from gardenpath.data.treebank import Sentence
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.streaming import word_states
from gardenpath.probes.decoding import attachment, parse
from gardenpath.probes.probe import Probe, train_probe, training_examples
from gardenpath.runs.cache import Entry
from gardenpath.runs.files import file_hash, fingerprint
from gardenpath.sites import layer_of


def _file_name(site: str) -> str:
    """The names of the authors' released files."""
    return "embeddings.pt" if site == "embed" else f"layer{layer_of(site)}.pt"


def folder_probes(folder: str, sites: Sequence[str]) -> dict[str, Path]:
    paths = {site: Path(folder).expanduser() / _file_name(site) for site in sites}
    if not any(path.exists() for path in paths.values()):
        raise InputError(f"{folder} has no probes. It should hold embeddings.pt, layer0.pt, ….")
    return {site: path for site, path in paths.items() if path.exists()}


def trained_probes(
    lm: LanguageModel,
    sentences: Sequence[Sentence],
    sites: Sequence[str],
    size: str = "small",
    steps: int = 2_500,
    seed: int = 0,
) -> dict[str, Path]:
    """The file of each site's parse probe, training those that the cache lacks."""
    examples, seed = training_examples(sentences), int(seed)  # JSON has no NumPy integers
    text = fingerprint([vars(sentence) for sentence in sentences])
    key = {"model": lm.key, "sentences": text, "size": size, "steps": steps, "seed": seed}
    entries = {site: Entry("probe", {**key, "site": site}, f"{lm.name} {site}") for site in sites}

    def build(site: str, states: Tensor, folder: Path) -> None:
        probe = train_probe(states.to(lm.device), examples, size, steps, seed)
        torch.save(probe.cpu().state_dict(), folder / _file_name(site))

    if missing := [site for site, entry in entries.items() if not entry.ready()]:
        states_by_site = word_states(lm, sentences, missing, for_probes=True)
        for site, states in progress(states_by_site, "Training probes", len(missing)):
            entries[site].get(partial(build, site, states))
    return {site: entry.folder / _file_name(site) for site, entry in entries.items()}


def open_probe(lm: LanguageModel, path: Path) -> Probe:
    return Probe.load(path, lm.width).to(lm.device)


def evaluate_probes(
    lm: LanguageModel, probes: Mapping[str, Path], sentences: Sequence[Sentence]
) -> pd.DataFrame:
    """`attachment` counts by `site`, from beam search over whole sentences. Cached."""

    def build() -> pd.DataFrame:
        tables = []
        states_by_site = word_states(lm, sentences, list(probes), for_probes=True)
        for site, states in progress(states_by_site, "Parsing", len(probes)):
            trees = parse(open_probe(lm, probes[site]), states, sentences)
            tables.append(attachment(sentences, trees).assign(site=site))
        return pd.concat(tables)

    files = {site: file_hash(path) for site, path in probes.items()}
    key = {"model": lm.key, "probes": files, "sentences": [vars(each) for each in sentences]}
    return Entry("parses", key, lm.name).table(build)
