"""SyntaxGym's suites and BLiMP's pairs: tables of sentences that come with their predictions."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path
from typing import Any

import pandas as pd

from gardenpath.data.delimited import decoded
from gardenpath.data.formulas import WHOLE, Formula, parse_formula
from gardenpath.data.tables import Table, read_table, table_bytes, whole_number
from gardenpath.messages import InputError

SUFFIXES = (".json", ".jsonl")
_METRICS = ("sum", "mean")  # of a region's tokens
_BLIMP_PREDICTION = "(*;%bad%) > (*;%good%)"


@dataclass
class Suite(Table):
    predictions: Sequence[Formula] = ()
    metric: str = "sum"


def read_suite(source: str | Path) -> Suite:
    path = Path(source)
    read = _blimp if path.suffix.lower() == ".jsonl" else _syntaxgym
    rows, predictions, metric = read(decoded(table_bytes(source), path.name), path.name)
    if not rows:
        raise InputError(f"{path.name} has no items.")
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1))
    table = read_table(frame, ("item", "condition", "sentence"))
    return Suite(path.name, table.cells, table.original, predictions=predictions, metric=metric)


def _parsed(text: str, where: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{where} is not valid JSON ({error}). A SyntaxGym suite ends in .json, and BLiMP's "
            "lines in .jsonl."
        ) from None


def _field(record: Any, name: str, kind: Any, where: str) -> Any:
    if not isinstance(record, dict) or name not in record:
        raise InputError(f"{where} has no {name!r}. See the guide for the formats of a suite.")
    if not isinstance(record[name], kind):
        raise InputError(f"{where} has a {name!r} that cannot be {json.dumps(record[name])[:40]}.")
    return record[name]


def _number(record: Any, name: str, where: str) -> int:
    """Other programs may have written it as 1.0, or as text."""
    value = _field(record, name, int | float | str, where)
    if not re.fullmatch(r"\d{1,9}", text := whole_number(str(value).strip())):
        raise InputError(f"{where} has the {name} {value!r}. Give a whole number.")
    return int(text)


def _syntaxgym(text: str, name: str) -> tuple[list[dict], list[Formula], str]:
    suite, rows = _parsed(text, name), []
    for place, item in enumerate(_field(suite, "items", list, name), 1):
        number = _number(item, "item_number", f"{name}, item {place},")
        where = f"{name}, item {number},"
        for condition in _field(item, "conditions", list, where):
            name = _field(condition, "condition_name", str, where)
            regions = _regions(_field(condition, "regions", list, where), f"{where} {name},")
            # SyntaxGym puts a space between any two regions, even before a comma.
            sentence = " ".join(filter(None, regions.values()))
            rows.append({"item": number, "condition": name, "sentence": sentence} | regions)
    metric = _field({"meta": {}} | suite, "meta", dict, name).get("metric", "sum")
    if (metric := str(metric).strip().lower()) not in _METRICS:
        raise InputError(f"{name} has the metric {metric!r}. Use {' or '.join(_METRICS)}.")
    stated = _field({"predictions": []} | suite, "predictions", list, name)
    formulas = [_formula(each, rows, f"{name}, prediction {n}") for n, each in enumerate(stated, 1)]
    return rows, formulas, metric


def _regions(regions: list, where: str) -> dict[str, str]:
    texts = {
        _number(region, "region_number", where): _field(region, "content", str, where)
        for region in regions
    }
    if len(texts) < len(regions):
        raise InputError(f"{where} has two regions with one number. Renumber them.")
    return {f"region_{number}": texts[number].strip() for number in sorted(texts)}


def _formula(prediction: Any, rows: list[dict], where: str) -> Formula:
    text = prediction if isinstance(prediction, str) else _field(prediction, "formula", str, where)
    try:
        formula = parse_formula(text)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    items = dict.fromkeys(row["item"] for row in rows)
    for region, condition in formula.places:
        having = {row["item"] for row in rows if row["condition"].strip() == condition}
        if lacking := [item for item in items if item not in having]:
            raise InputError(
                f"{where} needs the condition {condition!r}, which item {lacking[0]} lacks."
            )
        if region != WHOLE and not any(f"region_{region}" in row for row in rows):
            raise InputError(f"{where} needs region {region}, which no sentence has.")
    return formula


def _blimp(text: str, name: str) -> tuple[list[dict], list[Formula], str]:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        where = f"{name}, line {number},"
        pair = _parsed(line, where)
        is_jblimp = isinstance(pair, dict) and "good_sentence" in pair
        field = "{}_sentence" if is_jblimp else "sentence_{}"
        texts = {name: _field(pair, field.format(name), str, where) for name in ("good", "bad")}
        own = {"item": pair.get("pairID", number), "paradigm": pair.get("UID", "")}
        for (name, text), regions in zip(
            texts.items(), _around_change(*texts.values()), strict=True
        ):
            rows.append(own | {"condition": name, "sentence": text} | regions)
    if len({str(row["paradigm"]) for row in rows}) > 1:  # each numbers its pairs from 0
        rows = [row | {"item": f"{row['paradigm']} {row['item']}"} for row in rows]
    return rows, [parse_formula(_BLIMP_PREDICTION)], "sum"


def _around_change(*sentences: str) -> list[dict[str, str]]:
    """Regions for the words that two sentences share at each end, and for those between."""
    words = [sentence.split() for sentence in sentences]
    start = len(commonprefix(words))
    end = len(commonprefix([each[start:][::-1] for each in words]))
    return [
        {
            "region_before": " ".join(each[:start]),
            "region_changed": " ".join(each[start : len(each) - end]),
            "region_after": " ".join(each[len(each) - end :]),
        }
        for each in words
    ]
