"""The words behind a table's rows, where its items are the project's own.

Other people's items are never spelled out, since a published table may be shared.
"""

from typing import Any

import pandas as pd

from gardenpath.book.runs import StoredRun
from gardenpath.chapters.recovery.sentences import CONTROL, GARDEN_PATH, prefix_of
from gardenpath.circuits.readings import TURN
from gardenpath.data.benchmarks import multiple_choice
from gardenpath.data.questions import load_questions
from gardenpath.data.stimuli import load_stimuli
from gardenpath.runs.declarations import CHAPTERS
from gardenpath.runs.paths import shipped

_KEYS = ["condition", "item"]
_PAST_THE_PREFIX = {"version", "role", "cost"}  # columns of tables about whole sentences


def _own_rows(run: StoredRun, name: str, table: pd.DataFrame) -> pd.Series:
    given = run.record["parameters"]
    stimuli = given.get("stimuli")
    is_own = {
        "stimuli": stimuli == "builtin",
        "second set": stimuli == "paper",
        "whole sentences": stimuli in ("builtin", "paper"),  # the paper's items have none
        "questions": given.get("questions") == "builtin",
        "runs read": not any("stimuli-" in each for each in run.record.get("runs_read", ())),
        "builtin": True,
        "outside": False,
    }
    source = CHAPTERS[run.notebook].items.get(name, "stimuli")
    if source == "set":
        return table["set"].isin(["builtin", "easy", "MCQA"])
    return pd.Series(is_own[source], table.index)


def _questions() -> pd.DataFrame:
    easy = load_questions(shipped("data_csv") / "easy_questions.csv")
    asked = pd.concat([load_questions("builtin"), easy, multiple_choice()])
    return asked[[*_KEYS, "sentence", "question"]]


def _prefixes(by_verb: bool) -> pd.DataFrame:
    items = load_stimuli()
    if not by_verb:
        return items[_KEYS].assign(sentence=items["text"])
    return pd.concat(
        items[_KEYS].assign(verb=verb, sentence=items[f"sentence_{verb}"])
        for verb in ("ambiguous", "gp", "post")
    )


def _word(item: dict[Any, Any], version: str, role: str) -> str:
    words, roles = prefix_of(item, version)
    in_order = zip(words + item["ending"].split(), [*roles, *TURN], strict=False)
    return " ".join(word for word, own in in_order if own == role)


def _whole_sentences(rows: pd.DataFrame) -> pd.DataFrame:
    keys = rows.filter([*_KEYS, "version", "role"]).drop_duplicates()
    items = {(item["condition"], item["item"]): item for item in load_stimuli().to_dict("records")}
    found = []
    for row in keys.to_dict("records"):
        item = items[row["condition"], row["item"]]
        version = CONTROL if row.get("version") == CONTROL else GARDEN_PATH
        row["sentence"] = item["sentence_control" if version == CONTROL else "sentence_full"]
        if "role" in row:
            row["word"] = _word(item, version, row["role"])
        found.append(row)
    return pd.DataFrame(found)


def with_texts(run: StoredRun, name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Add each row's `sentence`, and its `word` or `question`. All cells are text."""
    if not set(_KEYS) <= set(table) or {"sentence", "text"} & set(table):
        return table
    if "gold" in table:  # a question's name begins with its item's number
        table = table.assign(number=table["item"].str.split().str[0])
    own = table[_own_rows(run, name, table)]
    if own.empty:
        return table
    if "gold" in table:
        texts = _questions()
    elif _PAST_THE_PREFIX & set(table):
        texts = _whole_sentences(own)
    else:
        texts = _prefixes(by_verb="verb" in table)
    added = own.reset_index().merge(texts, validate="many_to_one").set_index("index")
    return table.join(added[texts.columns.difference(table.columns, sort=False)])
