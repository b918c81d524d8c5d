"""The behavior chapter's findings and charts, for designs other than the paper's."""

import json

import numpy as np
import pandas as pd
from gardenpath.book.judging import judged
from gardenpath.chapters.behavior import claims, figures
from gardenpath.runs.run import Run
from gardenpath.runs.stored import StoredRun
from running import ROOT, in_process

EXAMPLES = ROOT / "data_csv/examples"


def test_every_designs_finding_follows_from_its_stored_tables(tmp_path, tiny_folder):
    pairs = [("A dog ran.", "Unbelievably dog ran."), ("A cat sat.", "A cat sat.")]
    lines = (json.dumps({"sentence_good": good, "sentence_bad": bad}) for good, bad in pairs)
    (tmp_path / "blimp.jsonl").write_text("\n".join(lines))
    designs = [
        {"stimuli": str(EXAMPLES / "agreement.csv")},
        {"stimuli": "blimp.jsonl"},
        {"stimuli": str(EXAMPLES / "reading.csv"), "factors": "verb,comma"},
    ]
    in_process(tmp_path, [["behavior", design | {"model": tiny_folder}] for design in designs])
    agreement, blimp, reading = runs = StoredRun.under(tmp_path / "results")
    assert [judged(run)[1] for run in runs] == [run.record["summary"] for run in runs]
    assert [set(run.tables()) for run in runs] == [
        {"items", "cells"},
        {"words", "regions", "cells", "predictions"},
        {"words", "regions", "cells", "effects", "simple_effects"},
    ]
    assert "of 24 prefixes" in agreement.record["summary"][0]
    assert "for 1 of 1 items" in blimp.record["summary"][1]
    assert "with a start token" in blimp.record["facts"]["model_used"]
    assert reading.record["facts"]["start_token_added"] == ["opening"]
    assert reading.table("regions")["surprisal"].notna().all()


def test_an_effect_is_named_only_if_it_survives_the_adjustment():
    run = Run.of("behavior", {})
    run.facts["levels"] = {"a": ["x", "y"]}
    effects = pd.DataFrame({"region": [1, 2], "p": [0.001, 0.03], "p_holm": [0.002, 0.06]})
    effects = effects.assign(term="a", value=2.0, low=1.0, high=3.0)
    first, *_ = claims.findings(run, {"effects": effects}, [])
    assert first == "The term a is +2.00 [+1.00, +3.00] bits in region 1."
    first, *_ = claims.findings(run, {"effects": effects[1:]}, [])
    assert "not reliably different" in first


def test_a_charts_size_does_not_grow_with_the_sheet(monkeypatch):
    sizes, said = [], []
    monkeypatch.setattr(figures, "say", said.append)
    monkeypatch.setattr(
        figures,
        "chart",
        lambda drawn, *_: sizes.append(sum(map(len, drawn.to_dict()["datasets"].values()))),
    )
    for rows in (30_000, 90_000):
        number = np.arange(rows)
        regions = {"condition": (number // 1_000).astype(str), "cluster": number % 10}
        regions |= {"region": "1", "surprisal": number % 7}
        figures.show_regions(pd.DataFrame(regions), pd.DataFrame())
    assert sizes[0] == sizes[1] < 1_100
    assert said[-1] == "This shows the first 24 of 90 conditions."
