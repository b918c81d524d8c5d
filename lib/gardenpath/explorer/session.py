"""The explorer without a screen: its one state, and the results that follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path
from pprint import pformat
from typing import NamedTuple

import pandas as pd

from gardenpath.circuits.activity import activity
from gardenpath.circuits.attribution import ERROR, NODE, attribute_prompts
from gardenpath.circuits.clamps import NO_CLAMPS, Clamper, clamp_prompts
from gardenpath.circuits.steering import COPY, Prediction, predict, typed_item
from gardenpath.explorer.atlas import FEATURE, Atlas, Feature
from gardenpath.models.prompts import encode
from gardenpath.runs.parameters import changed

Target = str | Feature  # a label's circuit features, or one feature

TABS = ("Features", "Compare", "Circuit", "Search", "Annotate")
PLAN = [*NODE, "value", "pull"]  # the columns of a table of clamps
ATTRIBUTED = 15  # features listed by their effect
_SENTENCES_KEPT = 16
_EDITS_KEPT = 32  # predictions for each sentence, so that a redraw computes only what has changed
_MODEL_SETTINGS = ("revision", "start_token")
_DICTIONARY_SETTINGS = ("dictionaries", "sites", "corpus", "features", "scale", "seed")


class Swap(NamedTuple):
    """Each sentence takes the other's values of a target, at one word of each."""

    target: Target
    word: str
    other_word: str


@dataclass
class State:
    """All that the user has chosen. A word is named by its place, like `word 6`."""

    sentence: str
    continuations: tuple[str, ...]
    word: str
    feature: Feature  # the one whose card is open
    condition: str  # whose circuit is drawn and annotated
    shade: str = ""  # the label that shades the words; if empty, the open feature does
    tab: str = TABS[0]
    other: str = ""  # the second sentence
    other_word: str = ""

    # By target and word: -1 zeroes, 0 leaves alone, 1 raises to `high` and 2 to twice that.
    steering: dict[tuple[Target, str], float] = field(default_factory=dict)
    swaps: list[Swap] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # that the user gave to words
    rules_file: str = "rules.csv"
    rules_condition: str = ""  # empty means all
    show_python: bool = False

    listing: str = "firing"  # or "estimated" or "exact" effects
    nodes: int = 40  # how many of the circuit's are drawn
    search_by: str = "label"
    query: str = ""
    place: int | None = None  # among the features to annotate; None until that begins

    # By control: the text that was typed into it and refused, and why an action failed.
    typed: dict[str, list[str]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)


def name_of(target: Target) -> str:
    return target if isinstance(target, str) else "{}/{}".format(*target)


class Sentence:
    """What the model makes of one typed sentence. No label or choice of the user's enters here."""

    def __init__(self, atlas: Atlas, text: str, continuations: Sequence[str]) -> None:
        self._lm, self._saes, self._steps = atlas.lm, atlas.saes, atlas.run.scale.steps
        self.item = typed_item(atlas.lm.vocabulary, text, continuations)
        self.text: str = self.item["text"][0]
        self.words = dict(zip(self.item["roles"][0], self.text.split(), strict=True))
        self.unclamped = predict(self._lm, self._saes, self.item, NO_CLAMPS)
        self.edited = lru_cache(_EDITS_KEPT)(self._edited)

    @property
    def last_word(self) -> str:
        return list(self.words)[-1]

    @cached_property
    def active(self) -> pd.DataFrame:
        return activity(self._lm, self._saes, self.item).query("role != 'bos'")

    def activation(self, features: Sequence[Feature]) -> dict[str, float]:
        """The features' summed activation at each word."""
        own = self.active[pd.MultiIndex.from_frame(self.active[FEATURE]).isin(features)]
        totals = own.groupby("role")["activation"].sum()
        return {word: float(totals.get(word, 0.0)) for word in self.words}

    @cached_property
    def effects(self) -> pd.DataFrame:
        """An estimate of what zeroing each feature does to the log odds, largest first."""
        prompts = encode(self._lm.vocabulary, self.item)
        effects = attribute_prompts(self._lm, self._saes, prompts, self._steps)
        features = effects[(effects["feature"] != ERROR) & (effects["role"] != "bos")]
        return features.sort_values("effect", key=abs, ascending=False, kind="stable")

    @cached_property
    def exact(self) -> list[float]:
        """What zeroing each of the first `effects` really does."""
        nodes = self.effects.head(ATTRIBUTED).assign(value=0.0)
        plans = [NO_CLAMPS, *(nodes.iloc[[n]] for n in range(len(nodes)))]
        prompts = encode(self._lm.vocabulary, self.item)
        m = clamp_prompts(self._lm, prompts, Clamper(self._saes, plans))["m"].to_numpy()
        return (m[1:] - m[0]).tolist()

    def _edited(
        self, clamps: tuple[tuple, ...], copies: tuple[tuple, ...], source: "Sentence | None"
    ) -> Prediction:
        if not clamps and not copies:
            return self.unclamped
        plan = pd.DataFrame(list(clamps), columns=PLAN)
        if not copies or source is None:
            return predict(self._lm, self._saes, self.item, plan)
        table = pd.DataFrame(list(copies), columns=COPY)
        return predict(self._lm, self._saes, self.item, plan, copies=table, source=source.item)


class Session:
    """Results are remembered only under all that they depend on, so none can go stale."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self.sentence = lru_cache(_SENTENCES_KEPT)(partial(Sentence, atlas))
        self.watchers: list[Callable[[], None]] = []  # called after every action
        # The rules files that are ours to replace, with their bytes and the rules in them.
        self.written: dict[Path, tuple[bytes, pd.DataFrame]] = {}
        item = atlas.items.iloc[0]
        continuations = tuple(ending.strip() for ending in item["continuations"])
        first = self.sentence(item["text"], continuations)
        strongest = atlas.nodes[FEATURE].itertuples(index=False, name=None)
        feature = next(strongest, (atlas.saes.sites[0], 0))
        self.state = State(first.text, continuations, first.last_word, feature, item["condition"])
        self.state.rules_file = str(atlas.annotations.path.with_name("rules.csv"))

    @property
    def first(self) -> Sentence:
        return self.sentence(self.state.sentence, self.state.continuations)

    @property
    def second(self) -> Sentence | None:
        state = self.state
        return self.sentence(state.other, state.continuations) if state.other else None

    @property
    def words(self) -> dict[str, str]:
        return self.first.words

    def read(self, text: str, continuations: Sequence[str]) -> None:
        """Take a sentence. If it is refused, the last one stays. Edits belong to its words."""
        state, text = self.state, " ".join(text.split())
        endings = tuple(ending.strip() for ending in continuations)
        new = self.sentence(text, endings)
        if state.other:
            self.sentence(state.other, endings)
        if text != state.sentence:
            state.word, state.steering, state.swaps, state.roles = new.last_word, {}, [], {}
        if (text, endings) != (state.sentence, state.continuations):
            state.listing = "firing"  # attribution is slow, so it waits to be asked again
        state.sentence, state.continuations = text, endings

    def members(self, target: Target) -> list[Feature]:
        return self.atlas.groups.get(target, []) if isinstance(target, str) else [target]

    def attribute(self) -> pd.DataFrame:
        return self.atlas.labelled(self.first.effects.head(ATTRIBUTED))

    def queue(self) -> pd.DataFrame:
        """The chosen circuit's features by effect, and whether each is `reviewed`."""
        nodes, saved = self.atlas.nodes, self.atlas.annotations.table
        own = nodes[nodes["condition"] == self.state.condition].drop_duplicates(FEATURE)
        done = set(saved.loc[saved["Reviewed"].str.strip().str.lower() == "yes", "Feature"])
        names = [f"{site}/{feature}" for site, feature in own[FEATURE].to_numpy()]
        return own.assign(reviewed=[name in done for name in names])

    def clamps(self) -> tuple[tuple, ...]:
        """Rows with the columns of `PLAN`. A single feature's slider overrides its label's."""
        rows: dict[tuple, tuple] = {}
        settings = sorted(self.state.steering.items(), key=lambda each: isinstance(each[0][0], str))
        for (target, word), amount in settings:
            for site, feature in self.members(target) if amount else ():
                value = self.atlas.high(site, feature) * max(amount, 1) if amount > 0 else 0.0
                rows.setdefault((site, word, feature), (round(value, 4), min(abs(amount), 1.0)))
        return tuple((*node, *setting) for node, setting in rows.items())

    def copies(self, into_second: bool = False) -> tuple[tuple, ...]:
        rows = []
        for target, *words in self.state.swaps:
            here, there = reversed(words) if into_second else words
            rows += [(site, here, feature, there) for site, feature in self.members(target)]
        return tuple(rows)

    def steered(self) -> Prediction:
        copies = self.copies()
        return self.first.edited(self.clamps(), copies, self.second if copies else None)

    def second_steered(self) -> Prediction | None:
        """Only interchanges reach the second sentence."""
        second, copies = self.second, self.copies(into_second=True)
        return second.edited((), copies, self.first) if second else None


def script(session: Session) -> str:
    """Python that reproduces the edited predictions. Users keep these scripts, so what they import
    must stay where it is."""
    run, state, clamps, copies = (
        session.atlas.run,
        session.state,
        session.clamps(),
        session.copies(),
    )
    settings = ", ".join(repr(run[name]) for name in _DICTIONARY_SETTINGS)
    given = changed(run.parameters)
    conventions = "".join(f", {name}={given[name]!r}" for name in _MODEL_SETTINGS if name in given)
    lines = [
        "import pandas as pd",
        "from gardenpath.circuits.steering import predict, typed_item",
        "from gardenpath.models.loading import load_model",
        "from gardenpath.saes.loading import load_dictionaries",
        "",
        f"lm = load_model({run['model']!r}, {run['device']!r}, {run['dtype']!r}{conventions})",
        f"saes = load_dictionaries(lm, {settings})",
        f"item = typed_item(lm.vocabulary, {state.sentence!r}, {state.continuations!r})",
        f"rows = {pformat(list(clamps), compact=True)}",
        f"plan = pd.DataFrame(rows, columns={PLAN})",
    ]
    if not copies:
        return "\n".join(
            [*lines, "prediction = predict(lm, saes, item, plan)", "print(prediction)"]
        )
    lines += [
        f"second = typed_item(lm.vocabulary, {state.other!r}, {state.continuations!r})",
        f"rows = {pformat(list(copies), compact=True)}",
        f"copies = pd.DataFrame(rows, columns={COPY})",
        "back = copies.rename(columns={'role': 'source_role', 'source_role': 'role'})",
        "prediction = predict(lm, saes, item, plan, copies=copies, source=second)",
        "second_prediction = predict(lm, saes, second, plan[:0], copies=back, source=item)",
        "print(prediction, second_prediction, sep='\\n')",
    ]
    return "\n".join(lines)
