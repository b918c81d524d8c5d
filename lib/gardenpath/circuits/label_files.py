"""Label files: a user's, checked against their dictionaries and edited in place, and the authors'."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gardenpath.circuits.attribution import NODE
from gardenpath.circuits.checks import require_known
from gardenpath.data.contrasts import CLAUSE_END, CONTRASTS, SENTENCE_END, word_roles
from gardenpath.data.downloads import fetch
from gardenpath.data.label_table import (
    FORMAT_VERSION,
    feature_names,
    open_labels,
    parse_labels,
    read_labels,
)
from gardenpath.data.tables import Source, source_name, tidy_name
from gardenpath.messages import InputError
from gardenpath.runs.files import lock_for, unquote_formula, unquote_formulas, write_csv
from gardenpath.runs.model_names import GEMMA, PYTHIA
from gardenpath.saes.cached_sets import set_holding
from gardenpath.saes.published import former_identities

PAPER_HIGH = {PYTHIA: 2.0, GEMMA: 100.0}
_PAPER_WORDS = {"NPZ": 6, "NPS": 5}  # every prefix of the paper's has this many, one token each


def load_labels(path: Source, identities: Mapping[str, str], published: bool) -> pd.DataFrame:
    """A user's labels, one per feature, checked against the loaded dictionaries' `identities`.

    A file with no Dictionary column is taken to describe the published ones, as the paper's do.
    """
    rows = read_labels(path)
    require_dictionaries(rows, source_name(path), identities, published)
    return rows.drop_duplicates(["site", "feature"])


def require_rule_dictionaries(
    rules: pd.DataFrame, name: str, identities: Mapping[str, str], published: bool
) -> None:
    """Rules that name a feature need a dictionary at its site: the stated one, if one is stated."""
    rows = rules[rules["feature"] != ""]
    rows = rows.assign(site=[feature.split("/")[0] for feature in rows["feature"]])
    require_known("site with a dictionary named", rows["site"], identities)
    if len(stated := rows[rows["dictionary"] != ""]):
        require_dictionaries(stated, name, identities, published)


def require_dictionaries(
    rows: pd.DataFrame, name: str, identities: Mapping[str, str], published: bool
) -> None:
    """Each row's `dictionary` must be the one that is loaded at its `site`."""
    stated = rows["dictionary"] if "dictionary" in rows else pd.Series("", rows.index)
    loaded = rows["site"].map(identities)
    wrong = loaded.notna() & (stated != loaded)
    if published:
        for row, site in rows.loc[wrong, "site"].items():
            if not stated[row] or stated[row] in former_identities(site, identities[site]):
                wrong[row] = False
    if wrong.any() or loaded.isna().all():
        row = wrong.idxmax()
        fix = "Use the model, dictionaries, corpus, scale and seed that it was made with."
        if cached := set_holding(stated[row]):
            fix = (
                f"Its dictionaries are in the cache: run `gardenpath cache export FOLDER --set "
                f"{cached}`, and then add -p dictionaries FOLDER."
            )
        raise InputError(
            f"{name}, row {row}, describes the {rows['site'][row]} dictionary "
            f"{stated[row] or 'that was published'}, but this run has "
            f"{identities.get(rows['site'][row], 'none')} there, so its feature numbers would "
            f"mean nothing. {fix}"
        )


def paper_nodes(model: str) -> pd.DataFrame:
    """The authors' hand-labelled nodes for NP/Z and NP/S, with positions turned into roles."""
    tables = []
    for condition, words in _PAPER_WORDS.items():
        path = fetch(f"gp-mechanisms/results/{model}/{condition.lower()}_features.csv")
        rows = read_labels(path, one_per_feature=False)
        roles = word_roles(words, 2)
        if model == GEMMA:  # its positions count the start token
            roles = ("bos", *roles)
        role = rows["position"].astype(int).map(dict(enumerate(roles)))
        tables.append(rows.assign(condition=condition, role=role))
    nodes = pd.concat(tables, ignore_index=True)[["condition", *NODE, "label", "category"]]
    return nodes.assign(effect=float("nan"), evidence="the authors' label", high=PAPER_HIGH[model])


def as_coded(nodes: pd.DataFrame, condition: str) -> pd.DataFrame:
    """The clamps of the authors' script. It matches categories as spelled, clamps rows at their
    own positions except for clause ends, and also raises sentence ends for NP/S."""
    raised = {rule.label: rule.raised for rule in CONTRASTS[condition].rules}
    raised |= {SENTENCE_END: True} if condition == "NPS" else {}
    rows = nodes[nodes["category"].isin(list(raised))]
    ends = rows[rows["category"] == CLAUSE_END]
    rest = rows.drop(ends.index)
    return pd.concat(
        [
            rest.assign(value=rest["high"].where(rest["category"].map(raised).eq(True), 0.0)),
            ends.assign(role="verb", value=ends["high"]),
            *(ends.assign(role=role, value=0.0) for role in ("determiner", "modifier", "noun")),
        ]
    )


_PAPER_COLUMNS = ["Position", "Feature", "Annotation", "Category"]
_COLUMNS = [*_PAPER_COLUMNS, "Condition", "Role", "Reviewed", "Dictionary", "Format"]


class Annotations:
    """Starts from the labels that `nodes` have. The file is first written at the first change.

    `table` is what was last read, and so what the user was shown. `gaps` describes whatever it
    holds that the file still lacks.
    """

    def __init__(
        self, path: Path, nodes: pd.DataFrame, identities: Mapping[str, str], published: bool
    ) -> None:
        self.path, self._identities, self._published = path, identities, published
        self._fresh = self._rows(nodes)
        self._content = self._file_content()
        self.table, self.gaps = self._read()

    def _rows(self, nodes: pd.DataFrame) -> pd.DataFrame:
        values = [
            nodes.get("position", ""),
            feature_names(nodes),
            "",
            nodes["label"],
            nodes.get("condition", ""),
            nodes.get("role", ""),
            "no",
            nodes["site"].map(self._identities),
            FORMAT_VERSION,
        ]
        return pd.DataFrame(dict(zip(_COLUMNS, values, strict=True))).astype("str")

    def _file_content(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def _read(self) -> tuple[pd.DataFrame, list[str]]:
        """Everything in the file, extra rows and columns too, and then the nodes that it lacks."""
        if not self.path.exists():
            return self._fresh.copy(), []
        table = open_labels(self.path)
        rows, gaps = parse_labels(table), []
        ours = {tidy_name(name): name for name in _COLUMNS}
        saved = table.original.apply(unquote_formulas).rename(
            columns=lambda c: ours.get(tidy_name(c), unquote_formula(c))
        )
        saved = saved.assign(Feature=feature_names(rows), Category=rows["label"])
        if unsigned := self._check_dictionaries(rows):
            saved.loc[unsigned, "Dictionary"] = rows["site"].map(self._identities)
            gaps.append(
                f"Dictionary is empty in {_rows_named(unsigned)}. It is taken to be this run's, as "
                "in the other rows, but causal refuses the file until it is filled."
            )
        lacking = self._fresh[~self._fresh["Feature"].isin(saved["Feature"])]
        if count := lacking["Feature"].nunique():
            gaps.append(
                f"The file lacks {count:,} of the circuits' features. They have their starting "
                "labels here, but causal takes them to be unclear until they are added."
            )
        whole = pd.concat([saved, lacking], ignore_index=True)
        return whole.assign(**{c: "" for c in _COLUMNS if c not in whole}).fillna(""), gaps

    def _check_dictionaries(self, rows: pd.DataFrame) -> list[int]:
        """Refuse another set's labels. Returns the rows that name no set, among rows that do."""
        loaded = rows["site"].isin(list(self._identities))
        empty = rows.get("dictionary", pd.Series("", rows.index)) == ""
        unsigned = empty & loaded & (not self._published and (loaded & ~empty).any())
        require_dictionaries(rows[~unsigned], self.path.name, self._identities, self._published)
        return rows.index[unsigned].tolist()

    def refresh(self) -> None:
        """Take up changes from a spreadsheet or another window."""
        content = self._file_content()
        if content != self._content:
            self.table, self.gaps = self._read()
            self._content = content

    def of(self, site: str, feature: int) -> pd.Series | None:
        rows = self.table[self.table["Feature"] == f"{site}/{feature}"]
        return rows.iloc[0] if len(rows) else None

    @property
    def reviewed(self) -> set[str]:
        """The names of the features that the user has accepted or relabelled."""
        rows = self.table
        return set(rows.loc[rows["Reviewed"].str.strip().str.lower() == "yes", "Feature"])

    def record(self, site: str, feature: int, label: str, reviewed: bool = True) -> None:
        cells = {"Category": label, "Reviewed": "yes" if reviewed else "no"}
        self._change(site, feature, label, cells)

    def record_note(self, site: str, feature: int, label: str, note: str) -> None:
        """`label` is written only if the file does not list the feature yet."""
        self._change(site, feature, label, {"Annotation": note})

    def _change(self, site: str, feature: int, label: str, cells: dict[str, str]) -> None:
        """A cell that someone else has changed since it was last read is never overwritten."""
        name, shown = f"{site}/{feature}", self.of(site, feature)
        with lock_for(self.path):
            self.refresh()
            found = self.of(site, feature)
            for column, value in cells.items():
                before = "" if shown is None else shown[column]
                if found is not None and found[column] not in (before, value):
                    raise InputError(
                        f"{name} was changed in {self.path.name} meanwhile: its {column} is now "
                        f"{found[column]!r}. That is kept, and {value!r} was not saved."
                    )
            table = self.table.copy()
            if found is None:
                node = pd.DataFrame([{"site": site, "feature": feature, "label": label}])
                table = pd.concat([table, self._rows(node)], ignore_index=True).fillna("")
            table.loc[table["Feature"] == name, list(cells)] = list(cells.values())
            self._write(table)

    def complete(self) -> None:
        """Close the file's `gaps`, and change nothing else."""
        with lock_for(self.path):
            self.refresh()
            self._write(self.table)

    def _write(self, table: pd.DataFrame) -> None:
        parse_labels(open_labels(table))  # never write what could not be opened again
        write_csv(table, self.path)
        self.refresh()


def _rows_named(rows: list[int]) -> str:
    return f"row {rows[0]}" + (f" and {len(rows) - 1:,} more" if rows[1:] else "")
