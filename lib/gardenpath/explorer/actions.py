"""All that a user can do in the explorer. An action changes the state, and draws nothing."""

import traceback
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from gardenpath.explorer import rules
from gardenpath.explorer.atlas import SEARCHES, by_name
from gardenpath.explorer.session import Feature, Session, Swap, Target, name_of
from gardenpath.messages import InputError

# By name: the function, and the part of the page where its refusal belongs.
ACTIONS: dict[str, tuple[Callable[..., None], str]] = {}
# These boxes keep refused text, and its message, until it is corrected.
_BOXES = ("sentence", "other", "name", "search")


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
        session.atlas.annotations.refresh()
    except (InputError, OSError) as error:
        session.state.problems["file"] = (
            f"The labels shown are the last that could be read. {error}"
        )
    for redraw in session.watchers:
        redraw()


def respond(session: Session, message: dict[str, Any]) -> dict[str, Any]:
    """Answer a page's message, even after a fault of ours: the page waits, and must say so."""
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


@_action("edits")
def choose_word(session: Session, word: str) -> None:
    """The second sentence follows, counting from the end."""
    _require_word(session.words, word)
    session.state.word = word
    if session.second:
        theirs, ours = list(session.second.words), list(session.words)
        session.state.other_word = theirs[max(ours.index(word) - len(ours), -len(theirs))]


@_action("edits")
def open_tab(session: Session, tab: str) -> None:
    session.state.tab = tab
    if tab == "Annotate":
        step(session, 0)


@_action("card")
def open_card(session: Session, feature: Feature, word: str = "") -> None:
    """`word` is where the feature was listed, and so where its slider would act."""
    if word and word != session.state.word:
        choose_word(session, word)
    session.state.feature, session.state.shade = feature, ""
    session.state.typed.pop("name", None)
    session.state.problems.pop("name", None)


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
    session.state.steering, session.state.swaps = {}, []


@_action("edits")
def show_python(session: Session, shown: bool) -> None:
    session.state.show_python = shown


@_action("other")
def compare(session: Session, text: str) -> None:
    state, text = session.state, " ".join(text.split())
    if text != state.other:
        state.other, state.other_word, state.swaps = text, "", []
        choose_word(session, state.word)


@_action("compare")
def choose_other_word(session: Session, word: str) -> None:
    _require_word(session.second.words if session.second else {}, word)
    session.state.other_word = word


@_action("compare")
def interchange(session: Session, target: Target, word: str, other_word: str) -> None:
    _require_word(session.words, word)
    _require_word(session.second.words if session.second else {}, other_word)
    if (swap := Swap(target, word, other_word)) not in session.state.swaps:
        session.state.swaps.append(swap)


@_action("edits")
def remove_swap(session: Session, *swap: Any) -> None:
    session.state.swaps = [each for each in session.state.swaps if each != swap]


@_action("rules")
def give_role(session: Session, word: str, role: str) -> None:
    _require_word(session.words, word)
    session.state.roles[word] = role


@_action("rules")
def aim_rules(session: Session, file: str, condition: str) -> None:
    session.state.rules_file, session.state.rules_condition = file.strip(), condition


@_action("rules")
def save_rules(session: Session) -> None:
    rules.save_rules(session)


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
    if label.strip():
        session.atlas.annotations.record(*feature, label.strip(), None)


@_action("card")
def note(session: Session, feature: Feature, text: str) -> None:
    session.atlas.annotations.record_note(*feature, session.atlas.about(*feature)["label"], text)


@_action("annotate")
def accept(session: Session, feature: Feature, label: str) -> None:
    """The button names what it showed, so a second press cannot accept something unseen."""
    if feature != session.state.feature:
        return
    if (current := session.atlas.about(*feature)["label"]) != label:
        raise InputError(
            f"{name_of(feature)} is now labelled {current!r}. Accept again to keep it."
        )
    session.atlas.annotations.record(*feature, label, None)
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
