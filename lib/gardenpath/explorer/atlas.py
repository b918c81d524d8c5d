"""Everything known about a run's features, and the ways to find one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from gardenpath import inputs
from gardenpath.circuits.attribution import ERROR
from gardenpath.circuits.cards import FEATURE
from gardenpath.circuits.contexts import Contexts
from gardenpath.circuits.edges import find_edges
from gardenpath.circuits.label_files import Annotations
from gardenpath.circuits.labels import MIN_FIRINGS, assign_labels, firing_profile, labelled
from gardenpath.data.contrasts import UNCLEAR
from gardenpath.data.folds import Fold, transfer
from gardenpath.data.label_table import feature_names
from gardenpath.data.pairs import are_pairs
from gardenpath.data.stimuli import VERSIONS, spaced, version
from gardenpath.data.treebank import CLASSES
from gardenpath.messages import InputError
from gardenpath.models.architectures import architecture_of
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.runs.run import Run
from gardenpath.saes.corpus import sampled_rows
from gardenpath.saes.published import neuronpedia_url
from gardenpath.saes.store import Dictionaries
from gardenpath.searching import search

Feature = tuple[str, int]  # a site, and a number in its dictionary
Context = list[tuple[str, float]]  # tokens, each with a feature's activation on it

_ABOUT = ["label", "evidence", "high"]
_USERS = "your label"  # in place of evidence
_CARDS_KEPT = 256
_TOP_CONTEXTS, _QUANTILES = 5, (0.75, 0.5, 0.25)
_BARS, _NEIGHBOURS = 20, 3  # on a card
_CANDIDATES = 20  # per site: the features with the largest logit, whose rank is then worked out
_PROMOTED = 50  # a token counts as promoted if it ranks this high for a feature


@dataclass(frozen=True)
class Evidence:
    """The part of a feature's card that no label changes."""

    sampled: int  # tokens of the model's own text
    firings: int  # on those tokens
    top: float  # the largest activation among them
    histogram: list[int]  # of activations from 0 to `top`
    top_contexts: list[Context]
    lower_contexts: list[Context]  # at the quartiles
    rates: dict[str, float]  # by role, in the treebank
    promoted: list[str]  # empty if the site does not write to the residual stream
    suppressed: list[str]
    sources: list[list]  # a circuit node's name, and the weight of its edge
    targets: list[list]


class Atlas:
    """The features' labels, circuits and contexts. Building one is the slow part of opening."""

    def __init__(
        self, run: Run, lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame
    ) -> None:
        self.run, self.lm, self.saes, self.items = run, lm, saes, items
        scale = run.scale
        self._starting_labels = inputs.labels(run, lm, saes)
        profile = firing_profile(lm, saes, inputs.labelling_sentences(run))
        self.profile = profile.set_index(FEATURE)
        self.automatic = assign_labels(profile).set_index(FEATURE)
        high = self.automatic["high"]
        self._high, self._typical_high = high.to_dict(), high.groupby("site").median().to_dict()
        versions = (version(self.items, name) for name in reversed(VERSIONS))
        self.roles_of = {
            text: roles for table in versions for text, roles in table[["text", "roles"]].to_numpy()
        }
        self.contexts = Contexts(lm, saes, sampled_rows(lm, scale.unseen_tokens, "unseen"))
        whole = transfer(items, items, "all")
        circuits = self._circuits(whole)
        edges = [
            find_edges(lm, saes, fold.discovery, circuit, scale.steps).assign(
                condition=fold.condition
            )
            for fold, circuit in zip(whole, circuits, strict=True)
        ]
        self.nodes = pd.concat(circuits, ignore_index=True).query(f"feature != {ERROR}")
        self.in_circuits = set(_keys(self.nodes))
        self.edges = pd.concat(edges).sort_values("weight", key=abs, ascending=False)
        self._listed = self._to_label()
        self.open_label_file()
        self._labels_from: pd.DataFrame | None = None
        self.evidence = lru_cache(_CARDS_KEPT)(self._evidence)

    def open_label_file(self) -> None:
        path, saes = Path(self.run["annotations"]).expanduser(), self.saes
        self.annotations = Annotations(path, self._listed, saes.key, saes.source == "published")

    def _circuits(self, folds: list[Fold]) -> list[pd.DataFrame]:
        circuits = []
        for found in search(self.run, self.lm, [self.saes], folds):
            # The paper's format wants a token position: take the first item that has the role.
            prompts = encode(self.lm.vocabulary, found.fold.discovery)[::-1]
            places = {role: n for prompt in prompts for n, role in enumerate(prompt.roles)}
            nodes = found.circuit
            if are_pairs(self.items):  # whose own labels differ by role, as a file's cannot
                nodes = labelled(nodes.drop(columns=_ABOUT), self._starting_labels)
            position = nodes["role"].map(places)
            circuits.append(nodes.assign(condition=found.fold.condition, position=position))
        return circuits

    def _to_label(self) -> pd.DataFrame:
        """The nodes, and the other features that `causal` finds on half of the items at a time.
        It takes a feature that a label file lacks to be unclear, and would drop that clamp."""
        try:
            folds = inputs.folds(self.run, self.items)
        except InputError:  # too few items to split, so causal cannot run on them either
            return self.nodes
        halves = pd.concat(self._circuits(folds)).query(f"feature != {ERROR}")
        others = halves[~feature_names(halves).isin(feature_names(self.nodes))]
        return pd.concat([self.nodes, others.drop_duplicates(FEATURE)], ignore_index=True)

    @property
    def labels(self) -> pd.DataFrame:
        """`label`, `evidence` and `high` by feature. As in `causal`, every row of the file counts."""
        self._follow_file()
        return self._labels

    @property
    def groups(self) -> dict[str, list[Feature]]:
        """By their current label: the circuits' features, and any other that the user labelled."""
        self._follow_file()
        return self._groups

    def _follow_file(self) -> None:
        if self._labels_from is not self.annotations.table:
            self._labels_from = self.annotations.table
            self._labels = _overridden(self._starting_labels, self._labels_from)
            self._row_of = {key: n for n, key in enumerate(_keys(self._labels))}
            named = self._labels[self._labels["site"].isin(self.saes.sites)]
            is_reviewed = feature_names(named).isin(self.annotations.reviewed)
            users = named[is_reviewed | (named["evidence"] == _USERS)]
            features = pd.concat([self.nodes[FEATURE], users[FEATURE]]).drop_duplicates()
            features = labelled(features, self._labels)
            self._groups = {
                str(label): list(zip(own["site"], own["feature"], strict=True))
                for label, own in features.groupby("label")
            }

    def labelled(self, nodes: pd.DataFrame) -> pd.DataFrame:
        """Nodes with their current labels, the user's own included."""
        self._follow_file()
        # Joining with every feature's label would take a tenth of a redraw.
        rows = {self._row_of[key] for key in _keys(nodes) if key in self._row_of}
        return labelled(nodes.drop(columns=_ABOUT, errors="ignore"), self._labels.iloc[list(rows)])

    def about(self, site: str, feature: int) -> pd.Series:
        return self.labelled(pd.DataFrame({"site": [site], "feature": [feature]})).iloc[0]

    def note(self, site: str, feature: int) -> str:
        saved = self.annotations.of(site, feature)
        return "" if saved is None else saved["Annotation"].strip()

    def high(self, site: str, feature: int) -> float:
        """What raising a feature means; its site's median if it never fires in the treebank."""
        return float(self._high.get((site, feature)) or self._typical_high[site])

    def link(self, site: str, feature: int) -> str:
        """Neuronpedia knows the published dictionaries only."""
        published = self.saes.source == "published"
        return neuronpedia_url(self.lm.name, site, feature) if published else ""

    def _evidence(self, site: str, feature: int, public: bool = False) -> Evidence:
        """What is `public` is for the book, and skips contexts that may be personal or offensive."""
        fired, rows = self.contexts.of(site, feature), self.contexts.rows
        top = float(fired["activation"].to_numpy().max(initial=0))
        peaks = self.contexts.peaks(fired, public)
        lower = dict.fromkeys(int((1 - q) * len(peaks)) for q in _QUANTILES if peaks)
        known = (site, feature) in self.profile.index
        promoted, suppressed = self.contexts.moved(site, feature)
        return Evidence(
            sampled=rows.numel(),
            firings=len(fired),
            top=top,
            histogram=np.histogram(fired["activation"], _BARS, (0, top))[0].tolist(),
            top_contexts=[self.contexts.around(fired, *peak) for peak in peaks[:_TOP_CONTEXTS]],
            lower_contexts=[self.contexts.around(fired, *peaks[place]) for place in lower],
            rates={c: self.profile[f"rate on {c}"][site, feature] if known else 0 for c in CLASSES},
            promoted=promoted,
            suppressed=suppressed,
            sources=self._neighbours(site, feature, "target", "source"),
            targets=self._neighbours(site, feature, "source", "target"),
        )

    def _neighbours(self, site: str, feature: int, own: str, other: str) -> list[list]:
        """The `other` ends of the strongest edges that have this feature as their `own` end."""
        edges = self.edges[self.edges[own].str.startswith(f"{site}/{feature} at ")]
        return edges.drop_duplicates(other)[[other, "weight"]][:_NEIGHBOURS].to_numpy().tolist()


def _keys(table: pd.DataFrame) -> Iterator[Feature]:
    return zip(table["site"].tolist(), table["feature"].tolist(), strict=True)


def _overridden(labels: pd.DataFrame, saved: pd.DataFrame) -> pd.DataFrame:
    saved = saved.drop_duplicates("Feature")
    own = pd.DataFrame(
        [
            (*_feature_named(name), label)
            for name, label in saved[["Feature", "Category"]].to_numpy()
        ],
        columns=[*FEATURE, "own"],
    ).astype({"site": "str", "feature": int, "own": "str"})
    table = labels.merge(own, how="outer")
    changed = table["own"].notna() & (table["own"] != table["label"].fillna(UNCLEAR))
    return table.assign(
        label=table["own"].fillna(table["label"]),
        evidence=table["evidence"].mask(changed, _USERS),
    ).drop(columns="own")


def _feature_named(name: str) -> Feature:
    site, _, number = name.rpartition("/")
    return site, int(number)


def by_name(atlas: Atlas, text: str) -> Feature:
    sites, name = atlas.saes.sites, re.fullmatch(r"(\w+)/(\d{1,9})", text.strip().lower())
    if not name:
        raise InputError(f"Name a feature like {sites[-1]}/7.")
    if name[1] not in sites:
        raise InputError(f"There is no dictionary at {name[1]}. Use one of: {', '.join(sites)}.")
    if int(name[2]) >= (count := atlas.saes[name[1]].n_features):
        raise InputError(f"{name[1]} has features 0 to {count - 1} only.")
    return name[1], int(name[2])


def by_label(atlas: Atlas, text: str) -> pd.DataFrame:
    """The circuits' features come first, by effect, and then the others by how often they fire."""
    labels = atlas.labels
    found = labels[labels["label"].str.contains(text, case=False, regex=False)]
    effects = atlas.nodes["effect"].abs().groupby([atlas.nodes[c] for c in FEATURE]).max()
    found = found.join(effects, FEATURE).join(atlas.profile["firings"], FEATURE)
    found = found.sort_values(["effect", "firings"], ascending=False, kind="stable")
    where = found["effect"].notna().map({True: "in a circuit; ", False: ""}).astype("str")
    return found[FEATURE].assign(detail=where + found["evidence"].fillna(""))


def by_word(atlas: Atlas, text: str) -> pd.DataFrame:
    """A feature's top word has the largest share of its squared activation in the treebank."""
    profile = atlas.profile
    found = profile[profile["word"].str.lower() == text.lower()]
    # One that fired once has all of its activation on one word, which says little.
    found = found.assign(often=found["firings"] >= MIN_FIRINGS)
    found = found.sort_values(["often", "word_share", "firings"], ascending=False).reset_index()
    details = [
        f"{share:.0%} on “{word}”, from {firings:,} firings"
        for share, word, firings in found[["word_share", "word", "firings"]].to_numpy()
    ]
    return found[FEATURE].assign(detail=details)


@lru_cache(16)
def by_token(atlas: Atlas, text: str) -> pd.DataFrame:
    """By the token's rank in each feature's direct logits, among the tokens that cards list."""
    lm, token = atlas.lm, _one_token(atlas, text)
    base = lm.network.base_model
    norm = base.get_submodule(architecture_of(base.config.model_type).final_norm)
    unembedding = lm.network.get_output_embeddings().weight
    own, rivals = unembedding[token].float(), unembedding[atlas.contexts.rows.unique()].float()
    rivals = rivals[(rivals != own).any(1)]
    rows: list[tuple] = []
    for site in filter(atlas.contexts.writes_to_stream, atlas.saes.sites):
        alive = torch.tensor(atlas.profile.query("site == @site").index.get_level_values(1))
        directions = atlas.saes[site].w_dec[alive]
        written = (norm(directions) - norm(-directions)).float()  # as in `lm.direct_logits`
        best = (written @ (own - rivals.mean(0))).topk(min(_CANDIDATES, len(alive)))
        ranks = (written[best.indices] @ (rivals - own).T > 0).sum(1) + 1
        features = alive[best.indices.cpu()].tolist()
        rows += zip(
            [site] * len(ranks), features, ranks.tolist(), best.values.tolist(), strict=True
        )
    found = pd.DataFrame(rows, columns=[*FEATURE, "rank", "logit"]).query(f"rank <= {_PROMOTED}")
    found = found.sort_values(["rank", "logit"], ascending=[True, False], kind="stable")
    (piece,) = lm.vocabulary.pieces([token])
    return found[FEATURE].assign(detail=[f"“{piece}” ranks {rank}" for rank in found["rank"]])


def _one_token(atlas: Atlas, text: str) -> int:
    vocabulary = atlas.lm.vocabulary
    # Spelled as a continuation would be: a word takes a space, and a comma does not.
    tokens = vocabulary.continuation("the", spaced(text, "the"))
    if len(tokens) > 1:
        pieces = " | ".join(vocabulary.pieces(tokens[:8]))
        raise InputError(f"That is {len(tokens)} tokens ({pieces}). Search for the first alone.")
    return tokens[0]


SEARCHES: dict[str, Callable[[Atlas, str], pd.DataFrame]] = {
    "label": by_label,
    "top word": by_word,
    "promoted token": by_token,
}
