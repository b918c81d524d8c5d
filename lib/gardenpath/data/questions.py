"""Yes and No questions about sentences, in the paper's format."""

from pathlib import Path

import pandas as pd

from gardenpath.data.contrasts import condition_name
from gardenpath.data.downloads import fetch
from gardenpath.data.stimuli import in_paper_order, load_stimuli
from gardenpath.data.tables import Table, read_table

COLUMNS = ("sentence", "comp_question_yes", "comp_question_no")
_OPTIONAL = ("condition", "ambiguous")
PAPER_FILES = {
    "paper": "gp-mechanisms/data_csv/garden_path_readingcomp.csv",
    "paper, equal length": "gp-mechanisms/data_csv/garden_path_samelen_readingcomp_contrastive.csv",
}
_VERSIONS = dict.fromkeys(["true", "1", "yes", "ambiguous"], "ambiguous")
_VERSIONS |= dict.fromkeys(["false", "0", "no", "unambiguous"], "control")


def load_questions(source: str | Path, known: pd.DataFrame | None = None) -> pd.DataFrame:
    """One row a question: its `sentence`, `version`, `question` and `gold` answer.

    A sentence that begins with one of the `known` stimuli takes that item's `prefix_roles`, and
    shares a `cluster` with others that have its verb.
    """
    if source == "builtin":
        known = load_stimuli()
        asked = known.assign(
            comp_question_yes=known.question_yes, comp_question_no=known.question_no
        )
        sentences = pd.concat(
            asked.assign(sentence=known[f"sentence_{column}"], version=name)
            for column, name in (("full", "ambiguous"), ("control", "control"))
        )
    else:
        path = fetch(PAPER_FILES[str(source)]) if source in PAPER_FILES else source
        sentences = parse_questions(read_table(path, COLUMNS, optional=_OPTIONAL))
    sentences = sentences[["condition", "version", *COLUMNS]].reset_index(drop=True)
    # A sentence and its control are one item, recognised by their shared No question.
    numbers = sentences.groupby("condition")["comp_question_no"].transform(
        lambda q: q.factorize()[0]
    )
    sentences["number"] = numbers.astype(int) + 1
    sentences = _with_prefixes(sentences, known)
    asked = pd.concat(
        sentences.assign(gold=gold, question=sentences[f"comp_question_{gold.lower()}"])
        for gold in ("Yes", "No")
    ).sort_index(kind="stable")
    item = asked["number"].astype("str") + " " + asked["version"] + " " + asked["gold"]
    repeat = item.groupby([asked["condition"].to_numpy(), item.to_numpy()]).cumcount()
    item += repeat.map(lambda n: f" {n + 1}" if n else "").to_numpy()
    return in_paper_order(asked.assign(item=item).drop(columns=list(COLUMNS[1:])))


def parse_questions(table: Table) -> pd.DataFrame:
    rows = table.require_filled([*COLUMNS, *(c for c in _OPTIONAL if c in table.cells)])
    rows = rows.assign(
        **{c: v for c, v in (("condition", "all"), ("ambiguous", "true")) if c not in rows}
    )
    table.require_distinct(rows, COLUMNS)
    version = rows["ambiguous"].str.lower().map(_VERSIONS)
    for row in rows.index[version.isna()]:
        table.report(row, "ambiguous", f"{rows['ambiguous'][row]!r} should be True or False")
    for row in rows.index[rows["comp_question_yes"] == rows["comp_question_no"]]:
        table.report(row, "Comp_Question_No", "it is the same as the Yes question")
    table.raise_problems()
    return rows.assign(condition=rows["condition"].map(condition_name), version=version)


def _with_prefixes(sentences: pd.DataFrame, known: pd.DataFrame | None) -> pd.DataFrame:
    roles_of = {} if known is None else dict(zip(known["text"], known["roles"], strict=True))
    prefix_roles, verb_of = [], {}
    for condition, number, sentence in sentences[["condition", "number", "sentence"]].to_numpy():
        words = sentence.split()
        prefixes = (" ".join(words[:n]) for n in range(len(words), 0, -1))
        roles = next((roles_of[prefix] for prefix in prefixes if prefix in roles_of), ())
        prefix_roles.append(roles)
        if roles:
            verb_of[condition, number] = words[roles.index("verb")]
    items = zip(sentences["condition"], sentences["number"], strict=True)
    groups = pd.Series([f"{item[0]} {verb_of.get(item, item[1])}" for item in items])
    return sentences.assign(prefix_roles=prefix_roles, cluster=groups.factorize()[0])
