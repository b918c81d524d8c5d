"""The table that psycholinguists keep: one row per item and condition, with a whole sentence."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gardenpath.data.contrasts import condition_name
from gardenpath.data.downloads import fetch
from gardenpath.data.stimuli import (
    COLUMNS,
    OPTIONAL,
    CellError,
    as_items,
    critical_place,
    parse_stimuli,
    stimulus_path,
)
from gardenpath.data.tables import Table, one_spelling, read_table

LAYOUTS = (("item", "condition", "sentence"), ("item", "condition", "region_1"))


@dataclass(frozen=True)
class Sentences:
    own_columns: pd.DataFrame  # carried into the results untouched
    conditions: list[str]
    items: list[str]
    texts: list[str]
    regions: list[list[str]]  # the region of each word

    def words(self, surprisal: pd.DataFrame) -> pd.DataFrame:
        """`word_surprisal` with each word's region."""
        return surprisal.assign(region=[name for each in self.regions for name in each])

    def with_own_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        own = self.own_columns.iloc[table["sentence_index"].to_numpy()].reset_index(drop=True)
        ours = table.drop(columns="sentence_index").reset_index(drop=True)
        ours = ours.rename(columns=lambda name: f"{name}_model" if name in own else name)
        return pd.concat([own, ours], axis=1)


def by_region(words: pd.DataFrame) -> pd.DataFrame:
    """A region's surprisal is the sum over its words, and missing if any of theirs is."""
    groups = words.groupby(["sentence_index", "region"], sort=False)
    table = groups.agg(region_text=("word", " ".join), n_words=("word", "size"))
    return table.assign(surprisal=groups["surprisal"].sum(skipna=False)).reset_index()


def load_either(source: str) -> pd.DataFrame | Sentences:
    """Stimuli or whole sentences, whichever the file's columns say that it holds."""
    table = read_table(stimulus_path(source), COLUMNS, *LAYOUTS, optional=(*OPTIONAL, "regions"))
    stimuli = set(COLUMNS) <= set(table.cells)
    return parse_stimuli(table) if stimuli else parse_sentences(table)


def parse_sentences(table: Table) -> Sentences:
    source = ["sentence"] if "sentence" in table.cells else []
    rows = table.require_filled(["item", "condition", *source])
    rows = rows.assign(condition=one_spelling(rows["condition"]))
    table.require_distinct(rows, ["item", "condition"])
    texts, regions = [], []
    for number, row in zip(rows.index, rows.to_dict("records"), strict=True):
        parts = _marked_regions(row)
        words = [word for part in parts.values() for word in part.split()]
        names = [name for name, part in parts.items() for _ in part.split()]
        if not words or (source and words != row["sentence"].replace("|", " ").split()):
            table.report(number, "regions", "joined with spaces, they should be the sentence")
        if critical := row.get("critical_word"):
            try:
                place = critical_place(words, critical)
                names = _around(place, len(words)) if len(parts) == 1 else names
            except CellError as error:
                table.report(number, *error.args)
        elif "critical_word" in row and len(parts) == 1:
            table.report(number, "critical_word", "the cell is empty")
        texts.append(" ".join(words))
        regions.append(names)
    table.raise_problems()
    own = table.original.loc[:, (table.original.columns != "") | table.original.ne("").any()]
    return Sentences(own, list(rows["condition"]), list(rows["item"]), texts, regions)


def _marked_regions(row: dict[Any, str]) -> dict[str, str]:
    """Regions are columns region_1, region_2, ..., or are set apart by | in one cell."""
    columns = {name: text for name, text in row.items() if re.fullmatch(r"region_\d+", name)}
    if columns:
        return {name[7:]: columns[name] for name in sorted(columns, key=lambda n: int(n[7:]))}
    marked = row.get("regions") or row["sentence"]
    return {str(number): part for number, part in enumerate(marked.split("|"), 1)}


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
