"""The table that psycholinguists keep: one row per item and condition, with a whole sentence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.data import designs, pairs, suites
from gardenpath.data.contrasts import condition_name
from gardenpath.data.downloads import fetch
from gardenpath.data.factors import factor_columns, factor_names, levels_in
from gardenpath.data.formulas import Formula
from gardenpath.data.regions import (
    Divided,
    divide,
    join_regions,
    split_at_bars,
    word_starts,
    words_of,
)
from gardenpath.data.roles import at_bars, merged_order, region_columns
from gardenpath.data.stimuli import (
    LAYOUT,
    OPTIONAL,
    VERSIONS,
    as_items,
    critical_place,
    parse_stimuli,
    stimulus_source,
    version,
)
from gardenpath.data.tables import (
    CellError,
    LayoutError,
    Source,
    Table,
    item_names,
    one_spelling,
    read_table,
    tidy_name,
)
from gardenpath.messages import InputError
from gardenpath.runs.files import split_sheet
from gardenpath.runs.own_columns import beside_own

LAYOUTS = (("condition", "sentence"), ("condition", "region_*"))


@dataclass(frozen=True)
class Sentences:
    own_columns: pd.DataFrame  # carried into the results untouched
    conditions: list[str]
    items: list[str]
    texts: list[str]  # as the model reads them, each knowing where its regions cut it
    regions: list[list[str]]  # the region of each word
    levels: pd.DataFrame = field(default_factory=pd.DataFrame)  # a column for each factor
    predictions: Sequence[Formula] = ()  # a suite's
    metric: str = "sum"  # how its predictions combine a region's tokens
    wide_columns: Sequence[str] = ()  # those that a wide file's conditions came from

    def notes(self) -> list[str]:
        """How the file was understood, where that is not plain."""
        notes = []
        if self.wide_columns:
            notes.append(f"These columns were read as conditions: {', '.join(self.wide_columns)}.")
        filled = set(zip(self.items, self.conditions, strict=True))
        if missing := len(set(self.items)) * len(set(self.conditions)) - len(filled):
            notes.append(f"{missing:,} combinations of an item and a condition have no sentence.")
        return notes

    def words(self, surprisal: pd.DataFrame) -> pd.DataFrame:
        """`word_surprisal` with each word's region."""
        names = [name for each in self.regions for name in each]
        if len(names) != len(surprisal):
            raise InputError(
                f"These sentences have {len(names):,} words, but the table has {len(surprisal):,}. "
                "Give word_surprisal their `texts`, all of them and unchanged."
            )
        return surprisal.assign(region=names)

    def with_own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """The user's columns and then ours, which end in `_model` where their names are taken."""
        own = self.own_columns.iloc[table["sentence_index"].to_numpy()]
        return beside_own(own, table.drop(columns="sentence_index"))


def by_region(words: pd.DataFrame) -> pd.DataFrame:
    """A region's surprisal is the sum over its words, and missing if any of theirs is."""
    groups = words.groupby(["sentence_index", "region"], sort=False)
    table = groups.agg(region_text=("word", " ".join), n_words=("word", "size"))
    return table.assign(surprisal=groups["surprisal"].sum(skipna=False)).reset_index()


def open_sentences(source: Source, factors: str | Sequence[str], *others: Sequence[str]) -> Table:
    """A suite, a long table or a wide one, unless the source has one of the `others` layouts."""
    if isinstance(source, str | Path) and split_sheet(source)[0].suffix.lower() in suites.SUFFIXES:
        return suites.read_suite(source)
    columns = [tidy_name(name) for name in factor_names(factors)]
    layouts: Sequence[Sequence[str]] = LAYOUTS
    if columns:
        layouts = [(*keys, text) for keys in (["item"], columns) for _, text in LAYOUTS]
    optional = (*OPTIONAL, "counterfactual", "condition", "regions", *columns)
    try:
        return read_table(source, *others, *layouts, optional=optional)
    except LayoutError as error:
        try:
            table = read_table(source, *designs.WIDE_LAYOUTS, optional=optional)
        except LayoutError:
            raise error from None
        if table.has(("sentence",), ("region_*",)) and not table.has(("good",), ("condition",)):
            advice = "Or name the columns that tell an item's rows apart, with -p factors a,b."
            raise LayoutError(f"{error} {advice}") from None
        if table.has(("region_*",)) or not (versions := designs.sentence_columns(table.cells)):
            raise LayoutError(f"{error} A wide file has two or more sentence_NAME.") from None
    return designs.stack(table, versions)


def open_either(source: Source, factors: str | Sequence[str] = ()) -> Table:
    return open_sentences(stimulus_source(source), factors, LAYOUT, *pairs.LAYOUTS)


def parse_either(table: Table, factors: str | Sequence[str] = ()) -> pd.DataFrame | Sentences:
    if table.has(LAYOUT) or pairs.holds_pairs(table):
        return parse_stimuli(table, factors)
    return parse_sentences(table, factors)


def load_either(source: Source, factors: str | Sequence[str] = ()) -> pd.DataFrame | Sentences:
    """Stimuli or whole sentences, whichever the file's or DataFrame's columns say that it holds."""
    table = open_either(source, factors)
    given = parse_either(table, factors)
    table.warn()
    return given


def load_sentences(source: Source, factors: str | Sequence[str] = ()) -> Sentences:
    """Whole sentences from a long or wide table, a SyntaxGym suite or BLiMP's lines.

    `factors` name the columns of a factorial design. Doubtful text gives an `InputWarning`.
    """
    table = open_sentences(source, factors)
    sentences = parse_sentences(table, factors)
    table.warn()
    return sentences


def _design_columns(table: Table, factors: Sequence[str]) -> list[str]:
    """The columns that tell an item's rows apart."""
    own = ["condition", "version"] if isinstance(table, designs.Stacked) else ["condition"]
    return [c for c in dict.fromkeys([*own, *factor_columns(table, factors)]) if c in table.cells]


def parse_sentences(table: Table, factors: str | Sequence[str] = ()) -> Sentences:
    factors = factor_names(factors)
    design, marked = _design_columns(table, factors), region_columns(table, "sentence")
    rows = designs.with_sap_positions(
        table.require_filled([c for c in ("item", *design, "sentence") if c in table.cells])
    )
    for column in design:
        rows[column] = (
            one_spelling(item_names(rows[column])) if factors else one_spelling(rows[column])
        )
    if "item" in rows:
        rows["item"] = item_names(rows["item"])
        table.require_distinct(rows, ["item", *design])
    texts, regions = [], []
    for number, row in zip(rows.index, rows.to_dict("records"), strict=True):
        try:
            text, names = _divided(row, marked)
        except CellError as error:
            table.report(number, *error.args)
            continue
        texts.append(text)
        regions.append(names)
    table.raise_problems()
    if "item" not in rows:
        table.add_items(designs.items_by_order(table, rows[design], texts))
        rows["item"] = table.cells["item"]
    if not isinstance(table, suites.Suite):  # a published one is scored as it stands
        designs.check_repeats(table, rows["item"], rows[design], texts, regions)
    if "sentence" not in rows:
        designs.check_once_merged(table, rows["item"], rows[list(marked.values())])
    designs.check_levels(table, rows["item"], rows[[tidy_name(name) for name in factors]])
    table.raise_problems()
    own = table.original.loc[:, (table.original.columns != "") | table.original.ne("").any()]
    levels = levels_in(rows, factors)
    cells = levels if factors else rows[design]
    sentences = Sentences(
        own, list(map(", ".join, cells.to_numpy())), list(rows["item"]), texts, regions, levels
    )
    if isinstance(table, suites.Suite):
        return replace(sentences, predictions=table.predictions, metric=table.metric)
    return replace(
        sentences, wide_columns=table.versions if isinstance(table, designs.Stacked) else ()
    )


def _divided(row: dict[Any, str], columns: Mapping[str, str]) -> tuple[str, list[str]]:
    """A row's text, and the region of each of its words. A `sentence` decides the spacing."""
    parts = {name: row[column] for name, column in columns.items()}
    parts = parts or at_bars(row.get("regions") or row["sentence"])
    written = split_at_bars(row["sentence"]) if "sentence" in row else list(parts.values())
    if not (text := join_regions(written)):
        raise CellError("regions", "they are all empty")
    if not (divided := divide(text, parts)):
        raise CellError("regions", "put together, they should be the sentence")
    text, names = divided
    if critical := row.get("critical_word"):
        place = critical_place(words_of(text), critical)
        if len(parts) == 1:
            names = _around(place, len(names))
    elif "critical_word" in row and len(parts) == 1:
        raise CellError("critical_word", "the cell is empty")
    return text, names


def _around(critical: int, words: int) -> list[str]:
    return ["before"] * critical + ["critical"] + ["after"] * (words - critical - 1)


def sap_sentences() -> pd.DataFrame:
    """The SAP Benchmark's items in the stimulus columns, with the ambiguous prefix only."""
    sap = pd.read_csv(fetch("sapbenchmark/Surprisals/data/items_ClassicGP.csv"))
    cuts = zip(sap["ambiguous"], sap["disambPositionAmb"], strict=True)
    prefixes = pd.DataFrame(
        {
            "after_verb": 2,
            "item": sap["item"].astype("str"),
            "condition": sap["condition"].map(condition_name),
            "sentence_ambiguous": [" ".join(text.split()[: place - 1]) for text, place in cuts],
            "sentence_full": sap["ambiguous"].str.split().str.join(" "),
            "sentence_control": sap["unambiguous"].str.split().str.join(" "),
            "control_position": sap["disambPositionUnamb"],
        }
    )
    return as_items(prefixes)


def continued(items: pd.DataFrame, name: str = "ambiguous") -> Sentences:
    """One version of each prefix, followed by the rest of its full sentence or, without one, by
    its first continuation. The regions are its roles, and then `critical` and `after`."""
    if name not in VERSIONS:
        raise InputError(f"There is no version {name!r}. Use one of: {', '.join(VERSIONS)}.")
    texts, regions = [], []
    for item in version(items, name).to_dict("records"):
        rest = f" {item['ending']}" if item.get("ending") else item["continuations"][0]
        starts = (len(item["text"]) + start for start in word_starts(rest))
        texts.append(Divided(item["text"] + rest, (*word_starts(item["text"]), *starts)))
        regions.append([*item["roles"], *_around(0, len(rest.split()))])
    own = items[["condition", "item", "cluster"]]
    return Sentences(own, list(own["condition"]), list(own["item"]), list(texts), regions)


def full_and_control(items: pd.DataFrame) -> Sentences:
    """Each item's full sentence and its control, with the disambiguating word as critical."""
    rows, texts, regions = [], [], []
    for item in items[items["sentence_full"] != ""].to_dict("records"):
        prefix = len(item["sentence_ambiguous"].split())
        tail = len(item["sentence_full"].split()) - prefix
        control = item.get("control_position", len(item["sentence_control"].split()) - tail + 1) - 1
        for kind, column, place in (("ambiguous", "full", prefix), ("control", "control", control)):
            rows.append((item["condition"], item["item"], item["cluster"], kind))
            texts.append(item[f"sentence_{column}"])
            regions.append(_around(place, len(texts[-1].split())))
    own = pd.DataFrame(rows, columns=["condition", "item", "cluster", "version"])
    return Sentences(own, list(own["condition"]), list(own["item"]), texts, regions)


def labelled_regions(sentences: Sentences, regions: pd.DataFrame) -> pd.DataFrame:
    """`by_region` with each row's `condition` and its item as `cluster`, in reading order."""
    source = regions["sentence_index"].to_list()
    table = regions.assign(
        condition=[sentences.conditions[n] for n in source],
        cluster=[sentences.items[n] for n in source],
    )
    order = merged_order(sentences.regions)
    if all(name.isdecimal() for name in order):
        order.sort(key=int)
    return table.sort_values("region", key=lambda names: names.map(order.index), kind="stable")
