"""Reading a label file in the paper's format."""

import difflib

import pandas as pd

from gardenpath.data.cautions import Caution
from gardenpath.data.contrasts import CLAUSE_END, LABELS, UNCLEAR, WORD
from gardenpath.data.tables import Source, Table, one_spelling, read_table, whole_number
from gardenpath.messages import InputError

FORMAT_VERSION = 1
COLUMNS = ("feature", "category")
_SPELLINGS = {label.lower(): label for label in LABELS} | {
    "": UNCLEAR,
    "word detctor": WORD,
    "end-clause detector": CLAUSE_END,
    "clause end detector": CLAUSE_END,
}


def label_name(text: str) -> str:
    """A built-in label in its usual spelling, or any other text as it is."""
    spelled = text.lower().strip('()"')
    return _SPELLINGS.get(spelled) or _SPELLINGS.get(f"{spelled} detector", text)


def split_features(table: Table, names: pd.Series, column: str) -> pd.DataFrame:
    """The `site` and `feature` in names such as resid_4/14907. Other text is reported."""
    parts = names.str.lower().str.extract(r"^(embed|(?:attn|mlp|resid)_\d+)/(\d{1,9})$")
    for row in parts.index[parts[0].isna()]:
        table.report(row, column, f"{names[row]!r} should look like resid_4/14907")
    return pd.DataFrame({"site": parts[0], "feature": parts[1].fillna("-1").astype(int)})


def feature_names(table: pd.DataFrame) -> pd.Series:
    """Each row's `site` and `feature` as the paper names them: resid_4/14907."""
    return table["site"].astype("str") + "/" + table["feature"].astype("str")


def open_labels(path: Source) -> Table:
    if isinstance(path, pd.DataFrame) and {"site", "feature", "label"} <= set(path.columns):
        # The library's own tables of labels, such as `read_labels` returns.
        numbers = path["feature"].astype("str").map(whole_number, na_action="ignore")
        path = path.assign(
            feature=feature_names(path.assign(feature=numbers)), category=path["label"]
        )
    return read_table(path, COLUMNS, optional=("dictionary", "position", "format"))


def read_labels(path: Source, one_per_feature: bool = True) -> pd.DataFrame:
    """A file's or DataFrame's rows with `site`, `feature` and `label` worked out. The authors' own
    files give a few features different labels at different positions."""
    table = open_labels(path)
    rows = parse_labels(table, one_per_feature)
    table.warn()
    return rows


def parse_labels(table: Table, one_per_feature: bool = True) -> pd.DataFrame:
    rows = table.require_filled(["feature"])
    rows = rows.assign(
        **{c: rows[c].map(whole_number).astype("str") for c in ("position", "format") if c in rows}
    )
    for row, stated in rows.get("format", pd.Series()).items():
        if stated.isdecimal() and int(stated) > FORMAT_VERSION:
            raise InputError(f"{table.name} is in a later format. Upgrade gardenpath to open it.")
        if stated not in ("", str(FORMAT_VERSION)):
            table.report(row, "Format", f"{stated!r} should be {FORMAT_VERSION}, or empty")
    label = one_spelling(rows["category"].map(label_name).astype("str"))
    for row, own in label[~label.isin(LABELS)].drop_duplicates().items():
        for near in difflib.get_close_matches(own.lower(), LABELS, 1, cutoff=0.85):
            doubt = f"{own!r} is read as a label of your own, which no rule for {near!r} will use"
            table.doubts.append(Caution(row, "Category", doubt))  # type: ignore[arg-type]
    rows = rows.assign(**split_features(table, rows["feature"], "Feature"), label=label)
    first: dict[tuple, tuple] = {}
    for row, site, feature, own in rows[["site", "feature", "label"]].dropna().itertuples():
        earlier_row, earlier = first.setdefault((site, feature), (row, own))
        if one_per_feature and earlier != own:
            table.report(row, "Category", f"row {earlier_row} calls this feature {earlier!r}")
    table.raise_problems()
    return rows
