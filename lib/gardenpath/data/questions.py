"""Yes and No questions about sentences, in the paper's format."""

import re

import pandas as pd

from gardenpath.data.contrasts import condition_name
from gardenpath.data.downloads import fetch
from gardenpath.data.stimuli import in_paper_order, load_stimuli
from gardenpath.data.tables import Source, Table, one_spelling, read_table, whole_number
from gardenpath.runs.files import shipped

COLUMNS = ("sentence", "comp_question_yes", "comp_question_no")
_OPTIONAL = ("condition", "ambiguous")
PAPER_FILES = {
    "paper": "gp-mechanisms/data_csv/garden_path_readingcomp.csv",
    "paper, equal length": "gp-mechanisms/data_csv/garden_path_samelen_readingcomp_contrastive.csv",
}
_VERSIONS = dict.fromkeys(["true", "1", "yes", "ambiguous"], "ambiguous")
_VERSIONS |= dict.fromkeys(["false", "0", "no", "unambiguous"], "control")
_MARK = re.compile(r"(?<=\w)[\W_]+(un?)?amb(?:ig(?:uous)?)?$", re.IGNORECASE)  # as in NPZ_UAMB


def open_questions(source: Source) -> Table:
    if isinstance(source, str) and source in PAPER_FILES:
        source = fetch(PAPER_FILES[source])
    return read_table(source, COLUMNS, optional=_OPTIONAL)


def load_questions(source: Source, known: pd.DataFrame | None = None) -> pd.DataFrame:
    """One row a question: its `sentence`, `version`, `question` and `gold` answer.

    `source` is "builtin", "paper", a file or a DataFrame. Doubtful text gives an `InputWarning`.
    A sentence that begins with one of the `known` stimuli takes that item's `prefix_roles`, and
    shares a `cluster` with others that have its verb.
    """
    if isinstance(source, str) and source == "builtin":
        known = load_stimuli()
        asked = known.assign(
            comp_question_yes=known.question_yes, comp_question_no=known.question_no
        )
        sentences = pd.concat(
            asked.assign(sentence=known[f"sentence_{column}"], version=name)
            for column, name in (("full", "ambiguous"), ("control", "control"))
        )
    else:
        table = open_questions(source)
        sentences = parse_questions(table)
        table.warn()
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
    if "condition" not in rows:
        rows = rows.assign(condition="all")
    if "ambiguous" not in rows:
        rows = _with_marked_versions(rows)
    table.require_distinct(rows, COLUMNS)
    version = rows["ambiguous"].map(lambda cell: _VERSIONS.get(whole_number(cell.lower())))
    for row in rows.index[version.isna()]:
        table.report(row, "ambiguous", f"{rows['ambiguous'][row]!r} should be True or False")
    for row in rows.index[rows["comp_question_yes"] == rows["comp_question_no"]]:
        table.report(row, "Comp_Question_No", "it is the same as the Yes question")
    table.raise_problems()
    conditions = one_spelling(rows["condition"].map(condition_name))
    return rows.assign(condition=conditions, version=version)


def _with_marked_versions(rows: pd.DataFrame) -> pd.DataFrame:
    """Conditions such as NPZ_AMB and NPZ_UAMB are one condition's sentences and their controls."""
    marks = [_MARK.search(name) for name in rows["condition"]]
    ambiguous = ["false" if mark and mark[1] else "true" for mark in marks]
    if "false" in ambiguous:
        rows = rows.assign(condition=[_MARK.sub("", name) for name in rows["condition"]])
    return rows.assign(ambiguous=ambiguous)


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


def easy_questions() -> pd.DataFrame:
    return load_questions(shipped("data_csv") / "easy_questions.csv")
