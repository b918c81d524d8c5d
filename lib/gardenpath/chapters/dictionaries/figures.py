"""The chart of each site's quality."""

import altair as alt
import pandas as pd

from gardenpath.show.charts import lines
from gardenpath.sites import kind_of, layer_of

MEASURES = ["variance_explained", "loss_recovered", "dead"]
_KINDS = {"embed": "residual stream", "resid": "residual stream", "attn": "attention", "mlp": "MLP"}


def quality_chart(by_set: pd.DataFrame) -> alt.ConcatChart:
    values = by_set.melt("site", MEASURES, "measure").groupby(["measure", "site"], sort=False)
    long = values["value"].agg(value="mean", sets=list).reset_index()
    if by_set["repeat"].nunique() == 1:
        del long["sets"]
    long = long.assign(
        layer=long["site"].map(layer_of),
        kind=long["site"].map(kind_of).map(_KINDS),
        measure=long["measure"].str.replace("_", " ").replace("dead", "dead features"),
    )
    return lines(long, "layer", "kind", "share", "measure", "ordinal", (0, 1))
