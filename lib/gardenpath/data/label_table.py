"""Reading a label file in the paper's format."""

from pathlib import Path

import pandas as pd

from gardenpath.data.contrasts import CLAUSE_END, LABELS, UNCLEAR, WORD
from gardenpath.data.tables import Table, read_table
from gardenpath.runs.errors import InputError

FORMAT_VERSION = 1
COLUMNS = ("feature", "category")
_SPELLINGS = {label.lower(): label for label in LABELS} | {
    "": UNCLEAR,
    "word detctor": WORD,
    "end-clause detector": CLAUSE_END,
    "clause end detector": CLAUSE_END,
}


def feature_names(table: pd.DataFrame) -> pd.Series:
    """Each row's `site` and `feature` as the paper names them: resid_4/14907."""
    return table["site"].astype("str") + "/" + table["feature"].astype("str")


def open_labels(path: str | Path) -> Table:
    return read_table(path, COLUMNS, optional=("dictionary", "position", "format"))


def read_labels(path: str | Path, one_per_feature: bool = True) -> pd.DataFrame:
    """The file's rows with `site`, `feature` and `label` worked out. The authors' own files give
    a few features different labels at different positions."""
    table = open_labels(path)
    rows = table.require_filled(["feature"])
    if "format" in rows and not rows["format"].isin(["", str(FORMAT_VERSION)]).all():
        raise InputError(f"{table.name} is in a later format. Upgrade gardenpath to open it.")
    names = rows["feature"].str.lower().str.extract(r"^(embed|(?:attn|mlp|resid)_\d+)/(\d{1,9})$")
    spelled = rows["category"].str.lower().str.strip('()"')
    label = spelled.map(_SPELLINGS).fillna((spelled + " detector").map(_SPELLINGS))
    for row in names.index[names[0].isna()]:
        table.report(row, "Feature", f"{rows['feature'][row]!r} should look like resid_4/14907")
    for row in label.index[label.isna()]:
        table.report(row, "Category", f"{spelled[row]!r} is not one of: {', '.join(LABELS)}")
    rows = rows.assign(site=names[0], feature=names[1].fillna("-1").astype(int), label=label)
    first: dict[tuple, tuple] = {}
    for row, site, feature, own in rows[["site", "feature", "label"]].dropna().itertuples():
        earlier_row, earlier = first.setdefault((site, feature), (row, own))
        if one_per_feature and earlier != own:
            table.report(row, "Category", f"row {earlier_row} calls this feature {earlier!r}")
    table.raise_problems()
    return rows
