"""How much people slow down on the SAP Benchmark's items."""

import pandas as pd
import rdata

from gardenpath.data.downloads import fetch


def slowdowns() -> pd.DataFrame:
    """Each item's `slowdown` in ms, summed over the disambiguating word and the two after it."""
    table = rdata.read_rds(fetch("sapbenchmark/plots/spr/ClassicGP/by_item.rds"))
    table = table.assign(
        condition=table["coef"].astype("str").str.removeprefix("GPE_"),
        item=table["item"].astype(int).astype("str"),
    )
    return table.groupby(["condition", "item"], as_index=False).agg(slowdown=("mean", "sum"))
