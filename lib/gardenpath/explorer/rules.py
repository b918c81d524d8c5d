"""The list of edits as a rules file, which `causal` tests on held-out items."""

import shlex
from pathlib import Path

import pandas as pd

from gardenpath.data.rules import COLUMNS, load_rules
from gardenpath.explorer.session import Session, Target, name_of
from gardenpath.messages import InputError
from gardenpath.runs.files import user_path, write_csv
from gardenpath.runs.parameters import NOTEBOOKS, overridden

REPLACEABLE = "already holds other rules. Replace them, or choose another name."


def stimulus_roles(items: pd.DataFrame) -> list[str]:
    """In sentence order, as far as the items agree on one."""
    longest_first = sorted(items["roles"], key=lambda roles: -len(set(roles)))
    return list(dict.fromkeys(role for roles in longest_first for role in roles))


def word_roles(session: Session) -> dict[str, str]:
    """The role of each word that has one. A stimulus brings its own, and in any other sentence
    only the last word's is plain: it is where the continuations are read."""
    atlas, first = session.atlas, session.first
    known = {first.last_word: atlas.items["roles"].iloc[0][-1]}
    if roles := atlas.roles_of.get(first.text):
        # In stimuli, punctuation has the role of the word that it is attached to.
        starts = zip(first.words, first.item["word_starts"][0], strict=True)
        known = {word: roles[first.text.count(" ", 0, start)] for word, start in starts}
    return {word: role for word, role in (known | session.state.roles).items() if role}


def rules_table(session: Session) -> tuple[pd.DataFrame, dict[object, str]]:
    """The rules for each edit that can have any, and for each other edit the reason why not."""
    state, roles = session.state, word_roles(session)
    unsaved: dict[object, str] = dict.fromkeys(state.swaps + state.patches, "rules cannot copy")
    rows: dict[tuple, dict] = {}
    for (target, word), amount in state.steering.items():
        if not amount and not _holds_back(session, target, word):
            continue
        if not (named := _named_by(session, target, word)):
            unsaved[target, word] = "it moves no feature"
        elif word not in roles:
            unsaved[target, word] = "its word needs a role"
        elif any((each, roles[word]) in rows for each in named):
            unsaved[target, word] = "an earlier edit moves it at the same role"
        else:
            rows |= {(t, roles[word]): _rule(session, t, roles[word], amount) for t in named}
    return pd.DataFrame(list(rows.values()), columns=list(COLUMNS)), unsaved


def _holds_back(session: Session, target: Target, word: str) -> bool:
    """Whether this is a feature that its label's slider would move, but for its own."""
    moving = (own for (own, at), amount in session.state.steering.items() if amount and at == word)
    return any(target in session.members(own) for own in moving)


def _named_by(session: Session, target: Target, word: str) -> list[Target]:
    """A rule's label reaches only a circuit's features, so the user's others are named singly."""
    features, in_circuits = session.steered_by(target, word), session.atlas.in_circuits
    outside: list[Target] = [feature for feature in features if feature not in in_circuits]
    return outside if outside == features else [target, *outside]


def _rule(session: Session, target: Target, role: str, amount: float) -> dict:
    row = {"condition": session.state.rules_condition, "role": role, "strength": abs(amount)}
    row["action"] = "raise" if amount > 0 else "zero"
    if isinstance(target, str):
        row["label"] = target
    else:
        row |= {"feature": name_of(target), "dictionary": session.atlas.saes.key[target[0]]}
    return dict.fromkeys(COLUMNS, "") | row


def save_rules(session: Session, replace: bool) -> None:
    """Unless told to `replace` them, it overwrites only rules that this session has saved."""
    name, (table, _) = session.state.rules_file, rules_table(session)
    if table.empty:
        raise InputError("No edit can be a rule yet. Move a slider, at a word that has a role.")
    path, wanted = user_path(name), load_rules(table).to_numpy().tolist()
    try:
        if path.suffix != ".csv" or path.resolve() == session.atlas.annotations.path.resolve():
            raise InputError("Name a .csv file, other than the label file.")
        held = _rules_in(path) if path.exists() else []
        if held != wanted:
            if held and not replace and path.read_bytes() != session.written.get(name, (b"",))[0]:
                raise InputError(f"{path} {REPLACEABLE}")
            path.parent.mkdir(parents=True, exist_ok=True)
            write_csv(table, path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Choose another name."
        ) from None
    session.written[name] = path.read_bytes(), table


def _rules_in(path: Path) -> list:
    try:
        return load_rules(path).to_numpy().tolist()
    except InputError:
        raise InputError(f"{path} exists, and is no file of rules. Choose another name.") from None


def is_saved(session: Session, table: pd.DataFrame) -> bool:
    """Whether the named file holds exactly these rules."""
    name = session.state.rules_file
    if name not in session.written or not user_path(name).is_file():
        return False
    content, saved = session.written[name]
    return saved.equals(table) and user_path(name).read_bytes() == content


def causal_command(session: Session) -> str:
    """With the same model, dictionaries and labels as are on screen."""
    run, labels = session.run, session.atlas.annotations.path
    given = {k: v for k, v in overridden(run.parameters).items() if k in NOTEBOOKS["causal"]}
    given |= {"labels": labels} if labels.exists() else {}
    given["rules"] = user_path(session.state.rules_file)
    options = (f"-p {name} {shlex.quote(str(value))}" for name, value in given.items())
    return f"gardenpath run causal {' '.join(options)}"
