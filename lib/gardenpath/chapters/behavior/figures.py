"""Charts of a reading experiment."""

import altair as alt
import pandas as pd

from gardenpath.show.charts import intervals, lines
from gardenpath.stats.intervals import summarize


def by_region_chart(regions: pd.DataFrame) -> alt.ConcatChart:
    """From `labelled_regions`: a line for each condition, through the sentence."""
    means = summarize(regions.dropna(), "surprisal", ["region", "condition"])
    means = means.assign(panel="Surprisal by region")
    return lines(means, "region", "condition", "surprisal (bits)", "panel", "ordinal")


def effects_chart(effects: pd.DataFrame) -> alt.ConcatChart:
    shown = effects.dropna(subset="value").assign(region="region " + effects["region"])
    return intervals(shown, "region", "effect (bits)", panel="term")
