"""All that a user can do in the explorer. An action changes the state, and draws nothing."""

import traceback
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from gardenpath.explorer import rules
from gardenpath.explorer.atlas import SEARCHES, by_name
from gardenpath.explorer.preparing import Preparation
from gardenpath.explorer.session import Copy, Feature, Session, Target, name_of
from gardenpath.messages import InputError

# By name: the function, and the part of the page where its refusal belongs.
ACTIONS: dict[str, tuple[Callable[..., None], str]] = {}
# These boxes keep refused text, and its message, until it is corrected.
_BOXES = ("sentence", "other", "name", "search", "note")


def perform(session: Session, name: str, *arguments: Any) -> None:
    """Do an action wholly or not at all, then take up changes to the label file, and redraw."""
    function, place = ACTIONS[name]
    state = session.state
    if name != "refresh":
        state.problems = {k: v for k, v in state.problems.items() if k in _BOXES and k != place}
        state.typed.pop(place, None)
    before = deepcopy(state)
    try:
        # A feature comes from the page as a list.
        function(session, *(tuple(each) if isinstance(each, list) else each for each in arguments))
        session.steered()
        session.second_steered()
    except (InputError, OSError) as error:
        session.state = before
        before.problems[place] = str(error)
        if place in _BOXES:
            before.typed[place] = list(arguments)
    try:
        session.state.problems.pop("file", None)
        if session.has_atlas:
            session.atlas.annotations.refresh()
    except (InputError, OSError) as error:
        session.state.problems["file"] = (
            f"The labels shown are the last that could be read. {error}"
        )
    for redraw in session.watchers:
        redraw()


def respond(session: Session, message: dict[str, Any]) -> dict[str, Any]:
    """Answer a page's message, even after a fault of ours: the page waits, and must say so."""
    if isinstance(session.features, Preparation) and (atlas := session.features.atlas):
        session.use(atlas.lm, atlas)
        open_tab(session, session.state.tab)
    before = deepcopy(session.state)
    try:
        perform(session, *message["action"])
    except Exception as error:
        traceback.print_exc()
        session.state = before
        return {"answered": message["id"], "failure": f"That failed, with {error!r}."}
    return {"answered": message["id"]}


def _action(place: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def register(function: Callable[..., None]) -> Callable[..., None]:
        ACTIONS[function.__name__] = function, place
        return function

    return register


def _clear(session: Session, box: str) -> None:
    session.state.typed.pop(box, None)
    session.state.problems.pop(box, None)


def _require_word(words: dict[str, str], word: str) -> None:
    """A click can be on its way while the sentence changes."""
    if word not in words:
        raise InputError(f"The sentence has changed, and has no {word}. Try that again.")


@_action("file")
def refresh(session: Session) -> None:
    """Nothing but what follows every action."""


@_action("sentence")
def read(session: Session, text: str, first: str, second: str) -> None:
    session.read(text, [first, second])


@_action("cut")
def open_item(session: Session, number: str) -> None:
    if number:
        _clear(session, "sentence")
        _clear(session, "other")
        session.open_item(int(number))


@_action("cut")
def cut(session: Session, text: str, words: int) -> None:
    """After that many words, in the sentence that was on screen."""
    if text == session.state.sentence:
        session.cut(words)


@_action("cut")
def cut_other(session: Session, text: str, words: int) -> None:
    if text == session.state.other:
        session.cut_other(words)


@_action("cut")
def pick(session: Session, place: int, word: str) -> None:
    """A word that is already the other continuation changes places with this one."""
    endings = list(session.state.continuations)
    if word == endings[1 - place]:
        endings.reverse()
    endings[place] = word
    session.read(session.state.sentence, endings)
    _clear(session, "sentence")


@_action("edits")
def choose_word(session: Session, word: str) -> None:
    _require_word(session.words, word)
    session.choose_word(word)


@_action("edits")
def prepare(session: Session) -> None:
    if isinstance(session.features, Preparation):
        session.features.start()


@_action("edits")
def open_tab(session: Session, tab: str) -> None:
    session.state.tab = tab
    if tab == "Annotate" and session.has_atlas:
        step(session, 0)


@_action("card")
def open_card(session: Session, feature: Feature, word: str = "") -> None:
    """`word` is where the feature was listed, and so where its slider would act."""
    if word and word != session.state.word:
        choose_word(session, word)
    session.state.feature, session.state.shade = feature, ""
    if session.state.tab == "Patch":  # which has no room for a card
        session.state.tab = "Features"
    _clear(session, "name")


@_action("name")
def look_up(session: Session, name: str) -> None:
    if name.strip():
        open_card(session, by_name(session.atlas, name))


@_action("edits")
def shade(session: Session, label: str) -> None:
    session.state.shade = label


@_action("listing")
def list_features(session: Session, listing: str) -> None:
    session.state.listing = listing
    if listing != "firing":
        session.attribute()


@_action("edits")
def slide(session: Session, target: Target, word: str, amount: float | str) -> None:
    _require_word(session.words, word)
    session.state.steering[target, word] = float(amount)


@_action("edits")
def slide_here(session: Session, target: Target, amount: float | str) -> None:
    """At the word chosen last, even if the page has not yet caught up with that choice."""
    slide(session, target, session.state.word, amount)


@_action("edits")
def add_slider(session: Session, target: Target) -> None:
    session.state.steering.setdefault((target, session.state.word), 0.0)


@_action("edits")
def remove_slider(session: Session, target: Target, word: str) -> None:
    session.state.steering.pop((target, word), None)


@_action("edits")
def reset(session: Session) -> None:
    session.state.steering, session.state.swaps, session.state.patches = {}, [], []


@_action("edits")
def show_python(session: Session, shown: bool) -> None:
    session.state.show_python = shown


@_action("other")
def compare(session: Session, text: str) -> None:
    session.read_other(text)


@_action("compare")
def choose_other_word(session: Session, word: str) -> None:
    _require_word(session.second.words if session.second else {}, word)
    session.state.other_word = word


@_action("compare")
def interchange(session: Session, target: Target, word: str, other_word: str) -> None:
    _add(session, session.state.swaps, Copy(target, word, other_word))


@_action("compare")
def patch(session: Session, site: str, word: str, other_word: str) -> None:
    _add(session, session.state.patches, Copy(site, word, other_word))


def _add(session: Session, copies: list[Copy], copy: Copy) -> None:
    _require_word(session.words, copy.word)
    _require_word(session.second.words if session.second else {}, copy.other_word)
    if copy not in copies:
        copies.append(copy)


@_action("edits")
def remove_copy(session: Session, *copy: Any) -> None:
    for copies in (session.state.swaps, session.state.patches):
        copies[:] = [each for each in copies if each != copy]


@_action("compare")
def map_sites(session: Session, kind: str) -> None:
    session.state.mapped = kind


@_action("rules")
def give_role(session: Session, word: str, role: str) -> None:
    _require_word(session.words, word)
    session.state.roles[word] = role


@_action("rules")
def aim_rules(session: Session, file: str, condition: str) -> None:
    session.state.rules_file, session.state.rules_condition = file.strip(), condition


@_action("rules")
def save_rules(session: Session, replaced: str | None = None) -> None:
    """`replaced` names a file whose own rules the user has agreed to lose."""
    rules.save_rules(session, replaced == session.state.rules_file)


@_action("search")
def search(session: Session, by: str, query: str) -> None:
    if query := query.strip():
        SEARCHES[by](session.atlas, query)
    session.state.search_by, session.state.query = by, query


@_action("circuit")
def choose_circuit(session: Session, condition: str) -> None:
    session.state.condition, session.state.place = condition, None
    if session.state.tab == "Annotate":
        step(session, 0)


@_action("circuit")
def draw_nodes(session: Session, count: int | str) -> None:
    session.state.nodes = int(count)


@_action("card")
def relabel(session: Session, feature: Feature, label: str) -> None:
    annotations, current = session.atlas.annotations, session.atlas.about(*feature)["label"]
    if label.strip() not in ("", current):
        earlier = session.state.earlier.setdefault(feature, [])
        earlier.append((current, name_of(feature) in annotations.reviewed))
        annotations.record(*feature, label.strip())


@_action("card")
def undo_label(session: Session, feature: Feature, changes: int) -> None:
    """`changes` is how many there were on screen, so that a second press undoes no more."""
    if len(earlier := session.state.earlier.get(feature, [])) == changes:
        session.atlas.annotations.record(*feature, *earlier.pop())


@_action("note")
def note(session: Session, feature: Feature, text: str) -> None:
    atlas = session.atlas
    if text.strip() != atlas.note(*feature):
        atlas.annotations.record_note(*feature, atlas.about(*feature)["label"], text.strip())


@_action("annotate")
def accept(session: Session, feature: Feature, label: str) -> None:
    """The button names what it showed, so a second press cannot accept something unseen."""
    if feature != session.state.feature:
        return
    if (current := session.atlas.about(*feature)["label"]) != label:
        raise InputError(
            f"{name_of(feature)} is now labelled {current!r}. Accept again to keep it."
        )
    session.atlas.annotations.record(*feature, label)
    step(session, 1)


@_action("annotate")
def step(session: Session, places: int) -> None:
    queue, state = session.queue(), session.state
    if len(queue):
        if state.place is None:  # resume at the first that is not reviewed
            state.place = int(queue["reviewed"].argmin())
        state.place = (state.place + places) % len(queue)
        node = queue.iloc[state.place]
        open_card(session, (node["site"], int(node["feature"])))


@_action("completion")
def complete_labels(session: Session) -> None:
    session.atlas.annotations.complete()
