import re

import pandas as pd
import pytest
import vl_convert
from gardenpath.chapters.circuits.figures import graph
from gardenpath.claims.parts import at_least, claims_table
from gardenpath.claims.wording import literal
from gardenpath.data.stimuli import load_stimuli
from gardenpath.show.charts import REPEAT, dots, intervals, lines, scatter
from gardenpath.show.figures import as_svg
from gardenpath.show.theme import spec_of
from gardenpath.show.verdicts import evidence_html, markup
from gardenpath.stats.intervals import summarize

CHARTS = {
    "dots": lambda table, x, group: dots(table, x, group, "axis", points=table),
    "lines": lambda table, x, group: lines(table, x, group, "axis"),
    "scatter": lambda table, x, group: scatter(table, x, "value", group, [group]),
    "intervals": lambda table, x, group: intervals(table, x, "axis", group),
}


@pytest.mark.parametrize("chart", CHARTS.values(), ids=CHARTS)
def test_a_columns_name_does_not_change_its_marks(chart):
    table = pd.DataFrame({"a": range(12), "b": list("xy") * 6, "cluster": range(12)})
    table = table.assign(condition="NPZ", value=1.0, low=0.0, high=2.0)

    def marks(x, group):
        spec = chart(table.rename(columns={"a": x, "b": group}), x, group).to_dict()
        return vl_convert.vegalite_to_svg(spec).count("<path aria-label")

    assert marks("r.t[0]", "a:b.c") == marks("a", "b") >= 12


@pytest.mark.parametrize("name", ["dots", "lines", "intervals"])
@pytest.mark.parametrize("repeats", [1, 3])
def test_a_legend_explains_the_marks_of_repeats(name, repeats):
    table = pd.DataFrame({"score": range(24), "group": list("xy") * 12, "cluster": range(24)})
    table = table.assign(condition="NPZ", step=1, repeat=table.index % repeats)
    if name == "dots":
        chart = dots(table, "score", "group", "axis")
    else:
        chart = CHARTS[name](
            summarize(table, "score", ["condition", "group", "step"]), "step", "group"
        )
    drawn = vl_convert.vegalite_to_svg(chart.to_dict())
    assert drawn.count(f">{REPEAT}</text>") == (repeats > 1)


def test_a_circuits_graph_names_every_word():
    roles = ["opener", "lead_in", "pre_verb", "verb", "determiner", "noun"]
    circuit = pd.DataFrame({"role": roles}).assign(site="embed", feature=0, label="word", effect=1)
    edges = pd.DataFrame({"source": ["a"], "target": ["b"], "weight": [1.0]})
    drawn = vl_convert.vegalite_to_svg(graph(circuit, edges, "NPZ", 0.1, load_stimuli()).to_dict())
    assert all(f">{role.replace('_', ' ')}</text>" in drawn for role in roles)


def test_a_control_character_is_drawn_as_its_picture():
    summary = pd.DataFrame({"row": ["a\x0fb"], "condition": "c", "value": 1, "low": 0, "high": 2})
    assert "a␏b" in as_svg(spec_of(intervals(summary, "row", "axis")))


def test_a_users_backticks_stay_text():
    assert markup(f"{literal('a `b` <c>')} and `code`") == (
        "a &#96;b&#96; &lt;c&gt; and <code>code</code>"
    )


def test_a_near_miss_with_no_interval_is_drawn_near_its_bound():
    def gap(value):
        html = evidence_html(claims_table([at_least("C19", "a share", value, 0.5)]), [])[1]
        bound, dot = re.search(r'<rect x="(\d+)".*<circle cx="(\d+)"', html).groups()
        return int(bound) - int(dot)

    assert 0 < gap(0.49) < gap(0.1) / 10
