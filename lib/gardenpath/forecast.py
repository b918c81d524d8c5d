"""What a run will fetch, train and cost, from the model's configuration alone.

Work is counted in floating-point operations, and timed by one product on this machine. The steps
that chapters share are counted here. A chapter's own is the `work` in its `chapter.toml`: passes of
a token through the model, `fixed`, for each `layer`, for each `word` of the stimuli, for each word
and set of dictionaries (`set_word`) and for each word and draw (`draw_word`). Beside those come
`seconds`, and `all_languages_seconds` for a full run with `language=all`.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
import torch
from huggingface_hub import constants

from gardenpath.circuits.label_files import paper_nodes
from gardenpath.data.sentences import Sentences
from gardenpath.messages import InputError, notice
from gardenpath.models.devices import pick_device, pick_dtype, total_memory
from gardenpath.models.loading import Outline, outline_of
from gardenpath.models.products import linear
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.files import require_disk
from gardenpath.runs.model_names import short_name
from gardenpath.runs.run import Run
from gardenpath.saes.cached_sets import cached_dictionaries
from gardenpath.saes.published import FEATURES, absent_sites
from gardenpath.saes.training import Recipe
from gardenpath.sites import layer_of, select_sites

Stimuli: TypeAlias = pd.DataFrame | Sentences | None

_START_SECONDS = 20  # imports, tables and charts
_TOKENS_A_SENTENCE = 15  # in a treebank
_CHECKED_TOKENS = 5_000  # passes through the model that check a set's fit
_PROBE_STEP = 2.5e9  # operations, with the probe's share of parsing the test sentences
_LIBRARIES_BYTES, _WORKING_BYTES = 2e9, 1.2  # the second is for each of the model's parameters


class Step(NamedTuple):
    what: str
    operations: float = 0
    download: float = 0  # bytes
    disk: float = 0  # bytes that it adds to our cache


@dataclass(frozen=True)
class Forecast:
    steps: list[Step]
    minutes: float
    memory: float  # bytes at the peak
    weights: float  # those of them that hold the model
    device: torch.device

    @property
    def download(self) -> float:
        return sum(step.download for step in self.steps)

    @property
    def disk(self) -> float:
        return self.download + sum(step.disk for step in self.steps)

    @property
    def time(self) -> str:
        if self.minutes >= 90:
            return f"about {self.minutes / 60:.1f} hours"
        return f"about {self.minutes:.0f} minutes" if self.minutes >= 1.5 else "about a minute"

    def __str__(self) -> str:
        lines = [
            step.what + (f" ({step.download / 1e9:.1f} GB)" if step.download else "")
            for step in self.steps
        ]
        totals = (
            f"In all: {self.download / 1e9:.1f} GB to download, {self.disk / 1e9:.1f} GB of disk, "
            f"{self.memory / 1e9:.0f} GB of memory (of {total_memory(self.device) / 1e9:.0f}), and "
            f"{self.time} on this {self.device.type} after any download. Cached steps take less."
        )
        return "\n  ".join([*lines, totals])


@cache
def multiply_rate(device: torch.device, dtype: torch.dtype = torch.float32) -> float:
    """Operations a second, at best, in a dense product whose weights are held in `dtype`."""
    size = 1_024 if device.type == "cpu" else 4_096
    x, weight = torch.ones(size // 2, size, device=device), torch.ones(size, size, device=device)
    weight, seconds = weight.to(dtype), []
    for _ in range(20):
        start = time.perf_counter()
        linear(x, weight)[0, 0].item()
        seconds.append(time.perf_counter() - start)
    return size**3 / min(seconds)


def dictionary_sites(run: Run, n_layers: int) -> list[str]:
    """The authors' circuits need dictionaries only where they have labelled a feature."""
    sites = select_sites(run["sites"], n_layers)
    if not run.uses_authors_circuits:
        return sites
    labelled = set(paper_nodes(short_name(run["model"]))["site"])
    return [site for site in sites if site in labelled] or sites


def _words(given: Stimuli) -> int:
    if given is None:
        return 0
    texts = given.texts if isinstance(given, Sentences) else given["text"]
    return sum(len(text.split()) for text in texts)


class _Counter:
    """The steps of one run on one model."""

    def __init__(self, run: Run, model: Outline, words: int) -> None:
        self.run, self.model, self.words = run, model, words
        self.name, self.width = short_name(run["model"]), getattr(model.config, "hidden_size", 512)
        self.n_layers = getattr(model.config, "num_hidden_layers", 1)
        # Time outside the products grows with the width, and they grow with its square.
        overhead = 1 + 0.7 * 512 / max(self.width, 512)
        self.blocks = 2 * model.in_blocks * overhead
        self.head = 2 * self.width * model.config.vocab_size * overhead

    def steps(self) -> Iterator[Step]:
        run, scale = self.run, self.run.scale
        if size := self.model.download:
            yield Step(f"Download {self.model.source}", download=size)
        if run.has_dictionaries:
            features = run["features"] or scale.features_for(self.width)
            tokens, sites = scale.tokens_for(self.width), dictionary_sites(run, self.n_layers)
            if run["dictionaries"] == "published":
                features = FEATURES[self.name]
                yield from self._fetching(sites, features)
            elif run["dictionaries"] == "local":
                yield from self._training(sites, features, tokens, run["repeats"])
            yield self._searching(sites, features)
            streams = [site for site in sites if site.startswith(("embed", "resid"))]
            higher = scale.ladder(run["grid"], self.width)[1:] if "grid" in run.parameters else ()
            for size, text, passes in higher:
                yield from self._training(streams, size, text, sets=1, passes=passes)
            if run.parameters.get("probes") == "local" or "grid" in run.parameters:
                yield self._probing(
                    len(streams), 1 if "grid" in run.parameters else scale.probe_seeds
                )
        work = CHAPTERS[run.notebook].work
        each = work.get("word", 0) + work.get("set_word", 0) * run["repeats"]
        fixed = work.get("fixed", 0) + work.get("layer", 0) * self.n_layers
        tokens = fixed + self.words * (each + work.get("draw_word", 0) * scale.draws)
        yield Step(f"Run {run.notebook}", tokens * (self.blocks + self.head / 2))

    def _fetching(self, sites: list[str], features: int) -> Iterator[Step]:
        if count := len(absent_sites(self.name, sites)):
            size = 2 * 4 * features * self.width * count
            yield Step(f"Download {count} published dictionaries", download=size)

    def _training(
        self, sites: list[str], features: int, tokens: int, sets: int, passes: float = Recipe.passes
    ) -> Iterator[Step]:
        cached = cached_dictionaries().query("model == @self.name and not is_old")
        recipe = rf"\({features} features, .* seed {self.run['seed']}, repeat (\d+)"
        repeats = cached["recipe"].astype("str").str.extract(recipe, expand=False).astype(float)
        found = cached.assign(repeat=repeats)[cached["site"].isin(sites) & (repeats < sets)]
        if count := len(sites) * sets - len(found.drop_duplicates(["site", "repeat"])):
            reading = self._up_to(sites) + (self.blocks + self.head) * (
                self.run["corpus"] == "sampled"
            )
            matrices = 2 * features * self.width * count
            yield Step(
                f"Train {count} dictionaries of {features:,} features, on {tokens:,} tokens",
                tokens * (reading + 1.25 * passes * matrices),  # with the sparse sums
                disk=4 * (matrices + 6 * tokens * self.width),  # with activations, for a time
            )

    def _up_to(self, sites: list[str]) -> float:
        return self.blocks * (max(map(layer_of, sites), default=-1) + 1) / self.n_layers

    def _searching(self, sites: list[str], features: int) -> Step:
        run, operations = self.run, _CHECKED_TOKENS * (self.blocks + self.head)
        if run.uses_authors_circuits:
            return Step("Check the dictionaries", operations)
        encoding = 2 * features * self.width * len(sites)
        labelling = _TOKENS_A_SENTENCE * run.scale.treebank_sentences
        operations += labelling * (self._up_to(sites) + encoding)
        # A step goes forwards and backwards through half the model, on average.
        operations += self.words * run.scale.steps * len(sites) * self.blocks
        return Step("Check, label and search the dictionaries", operations * run["repeats"])

    def _probing(self, sites: int, seeds: int) -> Step:
        scale = self.run.scale
        reading = _TOKENS_A_SENTENCE * scale.probe_sentences * self.blocks
        training = sites * scale.probe_steps * _PROBE_STEP
        return Step(f"Train {sites * seeds} probes", seeds * (reading + training))


def forecast(run: Run, given: Stimuli = None) -> Forecast:
    """`given` is what the run's `stimuli` hold, if it has any."""
    device, work = pick_device(run["device"]), CHAPTERS[run.notebook].work
    seconds = _START_SECONDS + work.get("seconds", 0)
    if run.parameters.get("language") == "all" and run["scale"] != "smoke":
        seconds += work.get("all_languages_seconds", 0)
    if "model" not in run.parameters:
        return Forecast([Step(f"Run {run.notebook}")], seconds / 60, _LIBRARIES_BYTES, 0, device)
    model = outline_of(run["model"], run.revision)
    held = pick_dtype(run["dtype"], device, model.parameters, model.stored)
    steps = list(_Counter(run, model, _words(given)).steps())
    seconds += sum(step.operations for step in steps) / (0.8 * multiply_rate(device, held))
    weights = 4 * model.parameters - (4 - held.itemsize) * model.in_blocks
    memory = weights + _LIBRARIES_BYTES + _WORKING_BYTES * model.parameters
    return Forecast(steps, seconds / 60, memory, weights, device)


def announce(run: Run, given: Stimuli) -> None:
    """Before any large download: say what a long run will cost, and refuse one that cannot fit."""
    expected = forecast(run, given)
    if expected.download or expected.minutes >= 1.5:
        notice(f"this run will:\n  {expected}")
    if expected.weights > (memory := total_memory(expected.device)):
        raise InputError(
            f"The weights of {run['model']} take {expected.weights / 1e9:.1f} GB, and there are "
            f"{memory / 1e9:.1f} GB of memory. Use -p dtype auto, or a smaller model."
        )
    require_disk("The download", expected.download, Path(constants.HF_HUB_CACHE))
