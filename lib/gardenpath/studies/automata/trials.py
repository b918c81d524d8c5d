"""One network on one language: its automata by every method, and their scores."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from automata.fa.dfa import DFA
from joblib import Parallel, delayed, parallel_config

from gardenpath.messages import progress
from gardenpath.runs.cache import Entry, method_version
from gardenpath.studies.automata import baselines, extraction
from gardenpath.studies.automata.extraction import Stage, Tree
from gardenpath.studies.automata.languages import Language, Strings, real_dates, strings_of
from gardenpath.studies.automata.machines import counterexample, precision_and_recall
from gardenpath.studies.automata.networks import ADAMW, SGD, Network, load_network


class Sizes(NamedTuple):
    """How much work a value of `scale` does here."""

    strings: int  # at most, per language
    steps: int
    samples: int  # for extraction; a fifth as many again choose among its stages
    clusters: tuple[int, ...]
    repeats: int  # of each published language and model
    tomita: int
    random: int  # DFAs
    epochs: int = 500  # of the paper's SGD
    sgd_languages: int = 5  # how many of the paper's languages get it, counted from the last


_FULL = Sizes(50_000, 2_000, 10_000, (5, 10, 20, 40, 80), 3, 7, 30)
SIZES = {
    "standard": _FULL,
    "smoke": Sizes(60, 3, 30, (4,), 1, 1, 0, 1, 1),
    "large": _FULL,
}


BLIND, GUIDED = "blind", "guided"
BASELINES = (
    "k-means alone",
    "Louvain",
    "ALERGIA on samples",
    "ALERGIA on training strings",
    "L*",
    "prefix merging",
)
_DENOISING = {
    "no denoising": baselines.RAW,
    "T = 0.5": {"temperature": 0.5},
    "τ = 0.005": {"floor": 0.005},
    "τ = 0.05": {"floor": 0.05},
}


@dataclass
class Trial:
    language: Language
    model: str
    seed: int
    sizes: Sizes
    compared: bool = False  # with the baselines and ablations
    optimiser: str = ADAMW

    @cached_property
    def strings(self) -> Strings:
        return strings_of(self.language, self.sizes.strings, self.seed)

    @cached_property
    def network(self) -> Network:
        length = self.sizes.epochs if self.optimiser == SGD else self.sizes.steps
        training = self.strings.train, self.optimiser, length, self.seed
        return load_network(self.model, self.language, *training)

    def _sampled(self, roots: dict[str, int], stream: int) -> Tree:
        return extraction.sample_tree(
            self.network, self.language.symbols, roots, 3 * self.seed + stream
        )

    @cached_property
    def tree(self) -> Tree:
        return self._sampled({"": self.sizes.samples}, 0)

    @cached_property
    def fresh(self) -> Tree:
        return self._sampled({"": self.sizes.samples // 5}, 1)

    @cached_property
    def _clusterings(self) -> list[np.ndarray]:
        return extraction.clusterings(self.tree, self.sizes.clusters, self.seed)

    def stages(self, **settings: float) -> list[Stage]:
        return extraction.merges(self.tree, self._clusterings, **settings)

    @cached_property
    def usual_stages(self) -> list[Stage]:
        return self.stages()

    @cached_property
    def chosen(self) -> Stage:
        return extraction.blind(self.usual_stages, self.fresh)

    @cached_property
    def automaton(self) -> DFA | None:
        return self.chosen.dfa(self.language.symbols)

    def _rivals(self) -> dict[str, DFA | None]:
        alphabet, unmerged = (
            self.language.symbols,
            [s for s in self.usual_stages if s.size == s.first_size],
        )
        raw = [Stage.counted(self.tree, labels, **baselines.RAW) for labels in self._clusterings]
        rivals = [
            extraction.blind(raw, self.fresh).dfa(alphabet),
            baselines.louvain(self.tree, unmerged[-1], alphabet, self.seed),
            baselines.alergia(self.tree.strings.elements(), alphabet),
            baselines.alergia(self.strings.train[: self.sizes.samples], alphabet),
            baselines.l_star(
                self.network, alphabet, list(self.fresh.strings), self.seed, self.sizes.samples // 2
            ),
            baselines.prefix_merging(self.tree, alphabet),
        ]
        pools = {"no merging": unmerged} | {
            name: self.stages(**own) for name, own in _DENOISING.items()
        }
        for size in self.sizes.clusters:  # a network may have fewer distinct vectors than that
            first = min(size, unmerged[-1].size)
            pools[f"K = {size}"] = [s for s in self.usual_stages if s.first_size == first]
        ablated = {
            name: extraction.blind(pool, self.fresh).dfa(alphabet) for name, pool in pools.items()
        }
        return dict(zip(BASELINES, rivals, strict=True)) | ablated

    def _valid_share(self, tree: Tree) -> float:
        """Strings that never end are invalid, and the empty string does not count."""
        valid = sum(
            n for text, n in tree.strings.items() if text and self.language.dfa.accepts_input(text)
        )
        return valid / max(tree.visits[tree.parents < 0].sum() - tree.strings[""], 1)

    def _exactness(self, dfa: DFA | None) -> dict:
        if dfa is None:
            return {"exact": False, "counterexample": "(too large)", "states": np.inf}
        wrong, (precision, recall) = (
            counterexample(dfa, self.language.dfa),
            precision_and_recall(dfa, self.language.dfa),
        )
        if self.language.name == "mdY":  # real dates are a sliver of what the pattern allows
            dates = real_dates()[::97]
            recall = sum(map(dfa.accepts_input, dates)) / len(dates)
        shown = "" if wrong is None else f"“{wrong}”"
        return {
            "exact": wrong is None,
            "counterexample": shown,
            "states": len(dfa.states),
            "precision": precision,
            "recall": recall,
        }

    def _score(self) -> pd.DataFrame:
        language, generator = self.language, random.Random(self.seed)
        halves = [
            text[: len(text) // 2]
            for text in generator.choices(self.strings.ood, k=self.sizes.samples // 10)
        ]
        test = extraction.tree_of(
            self.network, language.symbols, self.strings.test[: self.sizes.samples // 5]
        )
        network = {
            "network_valid": self._valid_share(self.tree),
            "network_ood": self._valid_share(self._sampled(Counter(halves), 2)),
            "network_nats": test.nats_per_string(test.probabilities),
        }
        rows = [
            {
                "method": name,
                **network,
                "clusters": stage.size,
                "valid": extraction.valid_rate(stage, language),
                "ood": extraction.completion_rate(stage, language, halves),
                "nats": extraction.cross_entropies([stage], test)[0],
                **self._exactness(stage.dfa(language.symbols)),
            }
            for name, stage in (
                (BLIND, self.chosen),
                (GUIDED, extraction.guided(self.usual_stages, language)),
            )
        ]
        rivals = self._rivals() if self.compared else {}
        return pd.DataFrame(
            rows + [{"method": name, **self._exactness(dfa)} for name, dfa in rivals.items()]
        )

    def scores(self) -> pd.DataFrame:
        """One row a method. Cached."""
        key = {
            "language": self.language.key,
            "trial": [self.model, self.seed, self.compared],
            "sizes": self.sizes[:4],
            "epochs of SGD": self.sizes.epochs if self.optimiser == SGD else None,
        }
        entry = Entry(
            "extraction",
            key | {"network": method_version("network")},
            f"{self.model} on {self.language.name}, trained with {self.optimiser}",
        )
        names = {
            "language": self.language.name,
            "group": self.language.group,
            "model": self.model,
            "seed": self.seed,
        }
        table = entry.table(self._score)
        return pd.concat([pd.DataFrame(names, table.index), table], axis=1)


def score_all(trials: list[Trial]) -> pd.DataFrame:
    """These networks are too small to share among threads, so each core takes whole trials."""
    for method in ("network", "extraction"):  # workers would note these in their own processes
        method_version(method)
    workers = min(torch.get_num_threads(), len(trials))
    # Workers would otherwise each take all of a user's OMP_NUM_THREADS, and fight for the cores.
    with parallel_config("loky", inner_max_num_threads=1):
        # Cached trials return at once, which joblib would take as a sign to batch the slow ones.
        parallel = Parallel(workers, return_as="generator", batch_size=1)
    copies = (replace(trial) for trial in trials)  # so that their trees are not kept
    tables = parallel(delayed(Trial.scores)(trial) for trial in copies)
    return pd.concat(progress(tables, "Training and extracting", len(trials)), ignore_index=True)
