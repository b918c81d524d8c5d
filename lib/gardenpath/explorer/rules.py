"""The list of edits as a rules file, which `causal` tests on held-out items."""

import shlex
from pathlib import Path

import pandas as pd

from gardenpath.data.rules import COLUMNS, load_rules
from gardenpath.explorer.session import Session, name_of
from gardenpath.messages import InputError
from gardenpath.runs.files import write_csv
from gardenpath.runs.model_names import PYTHIA
from gardenpath.runs.parameters import NOTEBOOKS, changed


def stimulus_roles(items: pd.DataFrame) -> list[str]:
    """In sentence order, as far as the items agree on one."""
    longest_first = sorted(items["roles"], key=lambda roles: -len(set(roles)))
    return list(dict.fromkeys(role for roles in longest_first for role in roles))


def word_roles(session: Session) -> dict[str, str]:
    """The role of each word that has one. A stimulus brings its own, and in any other sentence
    only the last word's is plain: it is where the continuations are read."""
    atlas, first = session.atlas, session.first
    known = {first.last_word: atlas.items["roles"].iloc[0][-1]}
    if first.text in atlas.roles_of:
        known = dict(zip(first.words, atlas.roles_of[first.text], strict=False))
    return {word: role for word, role in (known | session.state.roles).items() if role}


def rules_table(session: Session) -> tuple[pd.DataFrame, dict[object, str]]:
    """A rule for each edit that can be one, and for each other edit the reason why not."""
    state, roles = session.state, word_roles(session)
    unsaved: dict[object, str] = dict.fromkeys(state.swaps, "rules cannot interchange")
    rows: dict[tuple, dict] = {}
    for (target, word), amount in state.steering.items():
        if not amount:
            continue
        if word not in roles:
            unsaved[target, word] = "its word needs a role"
        elif (target, roles[word]) in rows:
            unsaved[target, word] = "an earlier edit moves it at the same role"
        else:
            row = {"condition": state.rules_condition, "role": roles[word], "strength": abs(amount)}
            row["action"] = "raise" if amount > 0 else "zero"
            if isinstance(target, str):
                row["label"] = target
            else:
                row |= {"feature": name_of(target), "dictionary": session.atlas.saes.key[target[0]]}
            rows[target, roles[word]] = dict.fromkeys(COLUMNS, "") | row
    return pd.DataFrame(list(rows.values()), columns=list(COLUMNS)), unsaved


def rules_path(session: Session) -> Path:
    return Path(session.state.rules_file).expanduser()


def save_rules(session: Session) -> None:
    path, (table, _) = rules_path(session), rules_table(session)
    if table.empty:
        raise InputError("No edit can be a rule yet. Move a slider, at a word that has a role.")
    if path.suffix != ".csv" or path.resolve() == session.atlas.annotations.path.resolve():
        raise InputError("Name a .csv file, other than the label file.")
    if path.exists() and path.read_bytes() != session.written.get(path, (None,))[0]:
        raise InputError(
            f"{path} exists, and is not as this explorer left it. Choose another name."
        )
    load_rules(table)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_csv(table, path)
    session.written[path] = path.read_bytes(), table


def is_saved(session: Session, table: pd.DataFrame) -> bool:
    """Whether the named file holds exactly these rules."""
    path = rules_path(session)
    if path not in session.written or not path.exists():
        return False
    content, saved = session.written[path]
    return saved.equals(table) and path.read_bytes() == content


def causal_command(session: Session) -> str:
    """With the same model, dictionaries and labels as are on screen."""
    run, labels = session.atlas.run, session.atlas.annotations.path
    given = {} if run["model"] == PYTHIA else {"model": run["model"]}
    given |= {k: v for k, v in changed(run.parameters).items() if k in NOTEBOOKS["causal"]}
    given |= {"labels": labels} if labels.exists() else {}
    given["rules"] = rules_path(session)
    options = (f"-p {name} {shlex.quote(str(value))}" for name, value in given.items())
    return f"gardenpath run causal {' '.join(options)}"
