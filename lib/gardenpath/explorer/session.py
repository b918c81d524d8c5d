"""The explorer without a screen: its one state, and the results that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from pprint import pformat
from typing import NamedTuple

import numpy as np
import pandas as pd

from gardenpath.circuits.steering import COPY, PATCH, Prediction
from gardenpath.data.pairs import are_pairs
from gardenpath.explorer.atlas import FEATURE, Atlas, Feature
from gardenpath.explorer.preparing import Preparation
from gardenpath.explorer.sentence import ATTRIBUTED, PLAN, Prefix, Sentence, partners
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.runs.parameters import changed
from gardenpath.runs.run import Run

Target = str | Feature  # a label's features, or one feature

TABS = ("Patch", "Features", "Compare", "Circuit", "Search", "Annotate")
_SENTENCES_KEPT = 16
_MODEL_SETTINGS = ("revision", "start_token")
_DICTIONARY_SETTINGS = ("dictionaries", "sites", "corpus", "features", "scale", "seed")


class Copy(NamedTuple):
    """What is copied, between a word of the first sentence and a word of the second."""

    target: Target  # for a patch, a site or a head
    word: str
    other_word: str


@dataclass
class State:
    """All that the user has chosen. A word is named by its place, like `word 6`."""

    sentence: str = ""
    cut: int = 0  # how many of its words come before the continuations
    word: str = ""
    other: str = ""  # the second sentence
    other_cut: int = 0
    other_word: str = ""
    continuations: tuple[str, ...] = ()
    tab: str = TABS[0]
    mapped: str = "resid"  # the kind of site in the map of layer by word

    # By target and word: -1 zeroes, 0 leaves alone, 1 raises to `high` and 2 to twice that.
    steering: dict[tuple[Target, str], float] = field(default_factory=dict)
    swaps: list[Copy] = field(default_factory=list)  # of features, both ways
    patches: list[Copy] = field(default_factory=list)  # into the first sentence
    roles: dict[str, str] = field(default_factory=dict)  # that the user gave to words
    rules_file: str = "rules.csv"
    rules_condition: str = ""  # empty means all
    show_python: bool = False

    feature: Feature = ("", 0)  # the one whose card is open
    shade: str = ""  # the label that shades the words; if empty, the open feature does
    listing: str = "firing"  # or "estimated" or "exact" effects
    condition: str = ""  # whose circuit is drawn and annotated
    nodes: int = 40  # how many of the circuit's are drawn
    search_by: str = "label"
    query: str = ""
    place: int | None = None  # among the features to annotate; None until that begins
    # To undo relabelling: each feature's earlier labels, and whether it was reviewed then.
    earlier: dict[Feature, list[tuple[str, bool]]] = field(default_factory=dict)

    # By control: the text that was typed into it and refused, and why an action failed.
    typed: dict[str, list] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def name_of(target: Target) -> str:
    return target if isinstance(target, str) else "{}/{}".format(*target)


class Session:
    """Results are remembered only under all that they depend on, so none can go stale."""

    def __init__(
        self, run: Run, lm: LanguageModel, items: pd.DataFrame, features: Atlas | Preparation
    ) -> None:
        self.run, self.items, self.state = run, items, State()
        self.watchers: list[Callable[[], None]] = []  # called after every action
        # The rules files that are ours to replace, with their bytes and the rules in them.
        self.written: dict[str, tuple[bytes, pd.DataFrame]] = {}
        self.state.rules_file = str(Path(run["annotations"]).with_name("rules.csv"))
        self.state.condition = items["condition"].iloc[0]
        self.use(lm, features)
        try:
            self.open_item(0)
        except InputError as error:
            raise InputError(f"The first item cannot be shown. {error}") from None

    def use(self, lm: LanguageModel, features: Atlas | Preparation) -> None:
        """An atlas takes the place of its preparation once it is ready."""
        self.lm, self.features = lm, features
        atlas = features if isinstance(features, Atlas) else None
        self.sentence = lru_cache(_SENTENCES_KEPT)(partial(Sentence, lm))
        self.prefix = lru_cache(_SENTENCES_KEPT)(partial(Prefix, lm, atlas))
        if atlas:
            strongest = atlas.nodes[FEATURE].itertuples(index=False, name=None)
            self.state.feature = next(strongest, (atlas.saes.sites[0], 0))

    @property
    def has_atlas(self) -> bool:
        return isinstance(self.features, Atlas)

    @property
    def atlas(self) -> Atlas:
        if not isinstance(self.features, Atlas):
            raise InputError("That needs dictionaries, which are not ready. See the Features tab.")
        return self.features

    @property
    def first(self) -> Prefix:
        state = self.state
        return self.prefix(self.sentence(state.sentence).cut(state.cut), state.continuations)

    @property
    def second(self) -> Prefix | None:
        if not (state := self.state).other:
            return None
        return self.prefix(self.sentence(state.other).cut(state.other_cut), state.continuations)

    @property
    def words(self) -> dict[str, str]:
        return self.first.words

    def open_item(self, number: int) -> None:
        """A stimulus, in full if it goes on, and for a minimal pair with its counterfactual."""
        item = self.items.iloc[number]
        self.read_other("")
        self.read(item["sentence_full"] or item["text"], item["continuations"])
        self.cut(len(self.sentence(" ".join(item["text"].split())).words))
        if are_pairs(self.items):
            self.read_other(item["sentence_post"])

    def read(self, text: str, continuations: Sequence[str]) -> None:
        """Take a sentence and its continuations. Edits belong to its words."""
        state, text = self.state, " ".join(text.split())
        endings = tuple(" ".join(ending.split()) for ending in continuations)
        if endings != state.continuations:
            # Attribution is slow, so it waits to be asked again.
            state.continuations, state.listing = endings, "firing"
        if text != state.sentence:
            state.sentence, state.roles = text, {}
            state.steering, state.swaps, state.patches = {}, [], []
            self.cut(self.sentence(text).usual_cut)
        else:
            self._keep_what_fits()

    def read_other(self, text: str) -> None:
        state, text = self.state, " ".join(text.split())
        if text != state.other:
            state.other, state.swaps, state.patches = text, [], []
            self._cut_other_alike()
            self.choose_word(state.word)

    def cut(self, words: int) -> None:
        state = self.state
        state.cut, state.listing = words, "firing"
        self._cut_other_alike()
        self._keep_what_fits()
        self.choose_word(self.first.last_word)

    def cut_other(self, words: int) -> None:
        self.state.other_cut = words
        self._keep_what_fits()
        self.choose_word(self.state.word)

    def _cut_other_alike(self) -> None:
        """At the corresponding word, unless both are beginnings that stand as they were typed."""
        if (state := self.state).other:
            own, other = self.sentence(state.sentence), self.sentence(state.other)
            partner = partners(own.words, other.words).get(state.cut - 1)
            as_typed = state.cut == len(own.words) and not other.is_whole
            state.other_cut = other.usual_cut if partner is None or as_typed else partner + 1

    def _keep_what_fits(self) -> None:
        """Edits go with their words. A second sentence that cannot be scored is set aside."""
        state, words = self.state, self.words
        try:
            theirs = self.second.words if self.second else {}
        except InputError as error:
            state.typed["other"], state.problems["other"] = [state.other], str(error)
            state.other, theirs = "", {}
        state.steering = {key: value for key, value in state.steering.items() if key[1] in words}
        for copies in (state.swaps, state.patches):
            copies[:] = [c for c in copies if c.word in words and c.other_word in theirs]

    def choose_word(self, word: str) -> None:
        """The second sentence follows, to the corresponding word or else to its last."""
        self.state.word, second = word, self.second
        if second:
            self.state.other_word = self.first.partners(second).get(word, second.last_word)

    def members(self, target: Target) -> list[Feature]:
        return self.atlas.groups.get(target, []) if isinstance(target, str) else [target]

    def steered_by(self, target: Target, word: str) -> list[Feature]:
        """A single feature's slider overrides its label's, even at 0."""
        sliders = self.state.steering
        return [own for own in self.members(target) if own == target or (own, word) not in sliders]

    def attribute(self) -> pd.DataFrame:
        return self.atlas.labelled(self.first.effects.head(ATTRIBUTED))

    def queue(self) -> pd.DataFrame:
        """The chosen circuit's features by effect, and whether each is `reviewed`."""
        nodes, done = self.atlas.nodes, self.atlas.annotations.reviewed
        own = nodes[nodes["condition"] == self.state.condition].drop_duplicates(FEATURE)
        return own.assign(reviewed=[name_of(tuple(f)) in done for f in own[FEATURE].to_numpy()])

    def _goal(self, feature: Feature, amount: float) -> float:
        return round(self.atlas.high(*feature) * max(amount, 1), 4) if amount > 0 else 0.0

    def clamps(self) -> tuple[tuple, ...]:
        """Rows with the columns of `PLAN`."""
        return tuple(
            (site, word, n, self._goal((site, n), amount), min(abs(amount), 1.0), amount > 0)
            for (target, word), amount in self.state.steering.items()
            for site, n in (self.steered_by(target, word) if amount else ())
        )

    def movement(self, target: Target, word: str) -> tuple[list[float], list[float]]:
        """A slider's features, summed at each of the word's tokens: unedited, and as it sets them."""
        features, amount = self.steered_by(target, word), self.state.steering[target, word]
        now = self.first.activations(features)[self.first.places(word)].to_numpy(float)
        goals = np.array([self._goal(feature, amount) for feature in features])[:, None]
        goals = np.maximum(now, goals) if amount > 0 else goals
        return now.sum(0).tolist(), (now + min(abs(amount), 1) * (goals - now)).sum(0).tolist()

    def copies(self, into_second: bool = False) -> tuple[tuple, ...]:
        rows = []
        for target, *words in self.state.swaps:
            here, there = reversed(words) if into_second else words
            rows += [(site, here, feature, there) for site, feature in self.members(target)]
        return tuple(rows)

    def steered(self) -> Prediction:
        copies, patches = self.copies(), tuple(self.state.patches)
        source = self.second if copies or patches else None
        return self.first.edited(self.clamps(), copies, patches, source)

    def second_steered(self) -> Prediction | None:
        """Only interchanges reach the second sentence."""
        second, copies = self.second, self.copies(into_second=True)
        return second.edited((), copies, (), self.first) if second else None


def script(session: Session) -> str:
    """Python that reproduces the edited predictions. Users keep these scripts, so what they import
    must stay where it is."""
    run, state, clamps, copies = session.run, session.state, session.clamps(), session.copies()
    settings = ", ".join(repr(run[name]) for name in _DICTIONARY_SETTINGS)
    given = changed(run.parameters)
    conventions = "".join(f", {name}={given[name]!r}" for name in _MODEL_SETTINGS if name in given)

    def item(name: str, prefix: Prefix) -> list[str]:
        return [
            f"text = marks_apart(lm.vocabulary, {prefix.text!r})",
            f"{name} = typed_item(lm.vocabulary, text, {state.continuations!r})",
        ]

    def table(name: str, rows: Sequence[tuple], columns: list[str]) -> list[str]:
        listed = pformat([tuple(row) for row in rows], compact=True)
        return [f"rows = {listed}", f"{name} = pd.DataFrame(rows, columns={columns})"]

    lines = [
        "import pandas as pd",
        "from gardenpath.circuits.steering import marks_apart, predict, typed_item",
        "from gardenpath.models.loading import load_model",
        "from gardenpath.saes.loading import load_dictionaries",
        "",
        f"lm = load_model({run['model']!r}, {run['device']!r}, {run['dtype']!r}{conventions})",
        f"saes = load_dictionaries(lm, {settings})" if clamps or copies else "saes = None",
        *item("item", session.first),
        *table("plan", clamps, PLAN),
    ]
    options = ""
    if session.second and (copies or state.patches):
        lines += item("second", session.second)
        options += ", source=second"
    for name, rows, columns in (("patches", state.patches, PATCH), ("copies", copies, COPY)):
        if rows:
            lines += table(name, rows, columns)
            options += f", {name}={name}"
    lines += [f"prediction = predict(lm, saes, item, plan{options})", "print(prediction)"]
    if copies:
        lines += [
            "back = copies.rename(columns={'role': 'source_role', 'source_role': 'role'})",
            "second_prediction = predict(lm, saes, second, plan[:0], copies=back, source=item)",
            "print(second_prediction)",
        ]
    return "\n".join(lines)
