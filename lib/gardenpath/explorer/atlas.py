"""Everything known about a run's features, and the card that shows it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from gardenpath import inputs
from gardenpath.circuits.attribution import ERROR
from gardenpath.circuits.contexts import Contexts
from gardenpath.circuits.edges import find_edges
from gardenpath.circuits.label_files import Annotations
from gardenpath.circuits.labels import assign_labels, firing_profile, labelled
from gardenpath.data.contrasts import UNCLEAR
from gardenpath.data.folds import Fold, transfer
from gardenpath.data.label_table import feature_names
from gardenpath.data.stimuli import VERSIONS, version
from gardenpath.data.treebank import CLASSES
from gardenpath.explorer import markup
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.runs.run import Run
from gardenpath.saes.corpus import ROW_TOKENS, sampled_rows
from gardenpath.saes.published import neuronpedia_url
from gardenpath.saes.store import Dictionaries
from gardenpath.searching import search

FEATURE = ["site", "feature"]
_ABOUT = ["label", "evidence", "high"]
_CARDS_KEPT = 256
_TOP_CONTEXTS, _QUANTILES, _WINDOW = 5, (0.75, 0.5, 0.25), (8, 3)
# What looks like a name, an address or a phone number, and words of violence or sex.
_UNPUBLISHABLE = re.compile(
    r"[A-Z][a-z]+\.? [A-Z]|\w@\w|\d{3}[- ]\d{3}|(?i:\b(kill|murder|rap[ei]|sex|porn|fuck))"
)


class Atlas:
    def __init__(
        self, run: Run, lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame
    ) -> None:
        self.run, self.lm, self.saes, self.items = run, lm, saes, items
        scale = run.scale
        self._starting_labels = inputs.labels(run, lm, saes)
        profile = firing_profile(lm, saes, inputs.labelling_sentences(run))
        self.profile = profile.set_index(FEATURE)
        high = assign_labels(profile).set_index(FEATURE)["high"]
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
        self.edges = pd.concat(edges).sort_values("weight", key=abs, ascending=False)
        path, published = Path(self.run["annotations"]).expanduser(), saes.source == "published"
        self.annotations = Annotations(path, self._to_label(), saes.key, published)
        self.warnings = run.warnings
        self._labels_from: pd.DataFrame | None = None
        self.evidence = lru_cache(_CARDS_KEPT)(self._evidence)

    def _circuits(self, folds: list[Fold]) -> list[pd.DataFrame]:
        circuits = []
        for found in search(self.run, self.lm, [self.saes], folds):
            # The paper's format wants a token position: take the first item that has the role.
            prompts = encode(self.lm.vocabulary, found.fold.discovery)[::-1]
            places = {role: n for prompt in prompts for n, role in enumerate(prompt.roles)}
            position = found.circuit["role"].map(places)
            circuits.append(found.circuit.assign(condition=found.fold.condition, position=position))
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
    def groups(self) -> dict[str, list[tuple[str, int]]]:
        """The circuits' features, by their current label."""
        self._follow_file()
        return self._groups

    def _follow_file(self) -> None:
        if self._labels_from is not self.annotations.table:
            self._labels_from = self.annotations.table
            self._labels = _overridden(self._starting_labels, self._labels_from)
            self._row_of = {key: n for n, key in enumerate(_keys(self._labels))}
            features = labelled(self.nodes[FEATURE].drop_duplicates(), self._labels)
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

    def high(self, site: str, feature: int) -> float:
        """What raising a feature means; its site's median if it never fires in the treebank."""
        return float(self._high.get((site, feature)) or self._typical_high[site])

    def link(self, site: str, feature: int) -> str:
        """Neuronpedia knows the published dictionaries only."""
        published = self.saes.source == "published"
        return neuronpedia_url(self.lm.name, site, feature) if published else ""

    def writes_to_stream(self, site: str) -> bool:
        return self.lm.sites[site].side != "input" or site == "embed"

    def card(self, site: str, feature: int, public: bool = False) -> str:
        """A `public` card is for the book, and skips contexts that may be personal or offensive."""
        about = self.about(site, feature)
        top = f"<b>{site}/{feature}: {escape(about['label'])}</b> <small>{escape(about['evidence'])}</small>"
        if link := self.link(site, feature):
            top += f' <a href="{link}">Neuronpedia</a>'
        return markup.block(f"<p>{top}</p>", self.evidence(site, feature, public))

    def _evidence(self, site: str, feature: int, public: bool = False) -> str:
        """The part of a card that no label changes."""
        known = (site, feature) in self.profile.index
        rates = [
            (c, self.profile[f"rate on {c}"][site, feature] if known else 0.0) for c in CLASSES
        ]
        right = markup.heading("Firing rate by role, in the treebank") + markup.bars(rates)
        right += self._tokens(site, feature) + self._neighbours(site, feature)
        return markup.columns(self._contexts(site, feature, public), right)

    def _contexts(self, site: str, feature: int, public: bool) -> str:
        fired = self.contexts.of(site, feature)
        if fired.empty:
            return markup.paragraph(
                f"It never fires in {self.contexts.rows.numel():,} sampled tokens."
            )
        top = float(fired["activation"].max())

        def context(row: int, token: int) -> str:
            values, own = np.zeros(ROW_TOKENS), fired[fired["row"] == row]
            values[own["token"]] = own["activation"]
            window = slice(max(token - _WINDOW[0], len(self.lm.vocabulary.bos)), token + _WINDOW[1])
            tokens = self.lm.vocabulary.pieces(self.contexts.rows[row, window].tolist())
            return markup.shaded(tokens, values[window].tolist(), top)

        peaks = fired.drop_duplicates("row")[["row", "token"]].to_numpy()
        if public:
            decode = self.lm.vocabulary.tokenizer.decode
            peaks = peaks[
                [not _UNPUBLISHABLE.search(decode(self.contexts.rows[row])) for row, _ in peaks]
            ]
        lower = dict.fromkeys(int((1 - q) * len(peaks)) for q in _QUANTILES if len(peaks))
        counts, _ = np.histogram(fired["activation"], 20, (0, top))
        return (
            markup.heading("Top contexts, in the model's own text")
            + "".join(context(*peak) for peak in peaks[:_TOP_CONTEXTS])
            + markup.heading("Upper quartile, median and lower quartile")
            + "".join(context(*peaks[place]) for place in lower)
            + markup.heading(f"Fires on {len(fired) / self.contexts.rows.numel():.1%} of tokens")
            + markup.histogram(counts.tolist(), top)
        )

    def _tokens(self, site: str, feature: int) -> str:
        if not self.writes_to_stream(site):
            return markup.paragraph("This site does not write to the residual stream directly.")
        # Tokens that hardly ever occur have untrained weights, and would fill both lists.
        seen = self.contexts.rows.unique()
        logits = self.lm.direct_logits(self.saes[site].w_dec[feature]).cpu()[seen]
        return "".join(
            markup.heading(name)
            + markup.chips(
                self.lm.vocabulary.pieces(seen[(sign * logits).topk(6).indices].tolist())
            )
            for name, sign in (("Promotes, by the direct path", 1), ("Suppresses", -1))
        )

    def _neighbours(self, site: str, feature: int) -> str:
        html = ""
        for name, own, other in (("Fed by", "target", "source"), ("Feeds", "source", "target")):
            edges = self.edges[self.edges[own].str.startswith(f"{site}/{feature} at ")]
            edges = edges.drop_duplicates(other).head(3)
            listed = [
                f"{node} ({weight:+.2f})" for node, weight in edges[[other, "weight"]].to_numpy()
            ]
            html += markup.paragraph(f"{name}: {', '.join(listed) or 'no circuit node'}")
        return markup.heading("Neighbours in the circuit") + html


def _keys(table: pd.DataFrame) -> Iterator[tuple[str, int]]:
    return zip(table["site"].tolist(), table["feature"].tolist(), strict=True)


def _overridden(labels: pd.DataFrame, saved: pd.DataFrame) -> pd.DataFrame:
    saved = saved.drop_duplicates("Feature")
    own = pd.DataFrame(
        [
            (*feature_named(name), label)
            for name, label in saved[["Feature", "Category"]].to_numpy()
        ],
        columns=[*FEATURE, "own"],
    ).astype({"site": "str", "feature": int, "own": "str"})
    table = labels.merge(own, how="outer")
    changed = table["own"].notna() & (table["own"] != table["label"].fillna(UNCLEAR))
    return table.assign(
        label=table["own"].fillna(table["label"]),
        evidence=table["evidence"].mask(changed, "your label"),
    ).drop(columns="own")


def feature_named(name: str) -> tuple[str, int]:
    site, _, number = name.rpartition("/")
    return site, int(number)
