"""`causal` on a workbook's second sheet, whose prefixes are not all on one side."""

import gardenpath as gp
import pandas as pd
import pytest
from running import ROOT, in_process, jobs_for, table

SWAP = {"prefix": "counterfactual", "counterfactual": "prefix", "good": "bad", "bad": "good"}
NOUNS = ["cat", "dog", "man", "girl", "ship", "tree", "road", "king", "bird", "door", "lake", "cow"]


def test_clamps_never_cancel_into_a_finding(tmp_path, tiny_folder, lm):
    pairs = pd.read_csv(ROOT / "data_csv/examples/agreement.csv")
    mixed = pairs.mask(pairs["item"] % 2 == 0, pairs.rename(columns=SWAP))
    unrelated = pd.DataFrame(
        {"condition": "nouns", "prefix": f"The {a} saw the", "good": a, "bad": b}
        | {"counterfactual": f"The {b} saw the"}
        for a, b in zip(NOUNS[::2], NOUNS[1::2], strict=True)
    )
    with pd.ExcelWriter(tmp_path / "pairs.xlsx") as book:
        pairs[:1].to_excel(book, sheet_name="practice")
        pd.concat([mixed, unrelated.assign(item=range(6))]).to_excel(book, sheet_name="main")
    given = {"model": tiny_folder, "scale": "smoke", "sites": "resid", "stimuli": "pairs.xlsx#main"}
    in_process(tmp_path, jobs_for(["causal"], **given))

    scores = table(tmp_path, "causal", "items").query("intervention == 'none'")
    turned = scores.query("condition == 'agreement'").groupby("item")["m"].mean()
    singular = gp.score(lm, gp.load_stimuli(pairs[: len(turned)]))
    assert list(turned) == pytest.approx(list(singular["m"]), abs=1e-3)
    claims = table(tmp_path, "causal", "claims")
    withdrawn = claims[claims["note"].str.contains("clamps may cancel", na=False)]
    assert set(withdrawn["verdict"]) == {"untestable"} and "own" in set(withdrawn["claim"])
    assert withdrawn["note"].str.contains("nouns").all()
