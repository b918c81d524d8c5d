"""The explorer's page as a function of its state: the plain values that its templates show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gardenpath.circuits.edges import node_names
from gardenpath.circuits.labels import HIGH
from gardenpath.data import contrasts
from gardenpath.data.stimuli import VERSIONS
from gardenpath.explorer import rules
from gardenpath.explorer.atlas import FEATURE, SEARCHES
from gardenpath.explorer.session import TABS, Session, name_of, script
from gardenpath.explorer.templates import TEMPLATES
from gardenpath.show.theme import GP, GREY, NON_GP
from gardenpath.sites import layer_of

# The labels that always have a slider.
_PRESETS = (*contrasts.PRO_NON_GP, *contrasts.PRO_GP[:2])
# Warm for the garden path's labels and cool for the other reading's.
_LABEL_COLORS = {
    contrasts.OBJECT: GP,
    contrasts.CLAUSE_END: "#E69F00",
    contrasts.SUBJECT: NON_GP,
    contrasts.CP_VERB: "#56B4E9",
    contrasts.IN_CLAUSE: "#CC79A7",
    contrasts.WORD: "#009E73",
}
_LISTED, _PER_CELL, _EDGES_PER_NODE = 25, 4, 2
_LEFT, _TOP, _ROW, _NODE, _NARROWEST, _LETTER = 58, 20, 21, 15, 56, 7  # pixels

# Added here, since the theme is too slow an import for templates.py.
TEMPLATES.globals |= {"gp": GP, "non_gp": NON_GP, "grey": GREY}


def render(session: Session) -> str:
    atlas, state = session.atlas, session.state
    shaded = session.members(state.shade or state.feature)
    sentences = [each for each in (session.first, session.second) if each]
    shading = [sentence.activation(shaded) for sentence in sentences]
    table, unsaved = rules.rules_table(session)
    saved = atlas.annotations.of(*state.feature)
    return TEMPLATES.get_template("explorer.html").render(
        session=session,
        state=state,
        atlas=atlas,
        presets=_PRESETS,
        python=script(session) if state.show_python else "",
        tab_names=TABS,
        tab=_TAB_CONTENTS[state.tab](session),
        conditions=[(name, contrasts.title(name)) for name in atlas.items["condition"].unique()],
        labels=list(
            dict.fromkeys([*contrasts.LABELS, *atlas.annotations.table["Category"].unique()])
        ),
        shading=shading,
        # One scale for both sentences, on which a trace of activation looks faint.
        darkest=max([_usual(session), *(value for each in shading for value in each.values())]),
        roles=rules.word_roles(session),
        known_roles=rules.stimulus_roles(atlas.items),
        rules=len(table),
        unsaved=unsaved,
        command=rules.causal_command(session) if rules.is_saved(session, table) else "",
        about=atlas.about(*state.feature),
        note="" if saved is None else saved["Annotation"],
        name_of=name_of,
        label_colors=_LABEL_COLORS,
    )


def _usual(session: Session) -> float:
    state = session.state
    return 1e-9 if state.shade else session.atlas.high(*state.feature) / HIGH


def features(session: Session) -> dict[str, Any]:
    state = session.state
    if state.listing != "firing":
        effects = session.attribute()
        if state.listing == "exact":
            effects = effects.assign(exact=session.first.exact)
        largest = effects.filter(["effect", "exact"]).abs().max(axis=None)
        return {"effects": effects.to_dict("records"), "largest": largest or 1.0}
    active = session.atlas.labelled(session.first.active)
    active = active.assign(
        syntax=active["label"].isin(contrasts.SYNTACTIC), named=active["label"] != contrasts.UNCLEAR
    )
    active = active.sort_values(["syntax", "named", "activation"], ascending=False, kind="stable")
    layers = {site: f"layer {layer_of(site)}" for site in session.atlas.saes.sites}
    layers |= {"embed": "embed"} if "embed" in layers else {}
    named = active[active["named"]].assign(row=lambda table: table["site"].map(layers))
    named = named.groupby(["role", "row"]).head(_PER_CELL)
    captions = {word: text[:12] for word, text in session.words.items()}
    here = active[active["role"] == state.word]
    return {
        "map": node_map(named, captions, list(dict.fromkeys(layers.values()))),
        "firing": here.head(_LISTED).to_dict("records"),
        "count": len(here),
    }


def compare(session: Session) -> dict[str, Any]:
    state, first, second = session.state, session.first, session.second
    if second is None:
        versions = session.atlas.items.filter([f"sentence_{name}" for name in VERSIONS])
        own = versions[versions.eq(first.text).any(axis=1)].head(1).to_numpy().ravel()
        return {"suggestions": [text for text in own if text and text != first.text]}
    ours, theirs = (
        sentence.active[sentence.active["role"] == word].set_index(FEATURE)["activation"]
        for sentence, word in ((first, state.word), (second, state.other_word))
    )
    both = pd.concat({"first": ours, "second": theirs}, axis=1).fillna(0.0).reset_index()
    both = session.atlas.labelled(both)
    in_circuit = both.merge(session.atlas.nodes[FEATURE].drop_duplicates())
    labels = in_circuit.groupby("label", as_index=False)[["first", "second"]].sum()
    return {"labels": _most_different(labels), "features": _most_different(both)}


def _most_different(table: pd.DataFrame) -> list:
    table = table.assign(gap=(table["first"] - table["second"]).abs())
    # Words with the same prefix differ by rounding alone.
    table = table[table["gap"] > 1e-3 * table[["first", "second"]].max(axis=1)]
    return table.nlargest(_LISTED, "gap").to_dict("records")


def circuit(session: Session) -> dict[str, Any]:
    atlas, state = session.atlas, session.state
    whole = atlas.nodes[atlas.nodes["condition"] == state.condition]
    if whole.empty:
        return {"count": 0}
    nodes = atlas.labelled(whole.head(state.nodes))
    words = {role: word for word, role in rules.word_roles(session).items()}
    nodes = nodes.assign(
        row=nodes["site"],
        name=node_names(nodes),
        word=[words.get(role, "") for role in nodes["role"]],
        size=(nodes["effect"].abs() / nodes["effect"].abs().max()) ** 0.5,
    )
    used = set(nodes["role"])
    roles = dict.fromkeys(["bos", *rules.stimulus_roles(atlas.items), *nodes["role"]])
    captions = {role: role.replace("_", " ") for role in roles if role in used}
    drawn = node_map(nodes, captions, [s for s in atlas.saes.sites if s in set(nodes["site"])])
    ends = {node["name"]: node for node in drawn.nodes}
    edges = atlas.edges[atlas.edges["condition"] == state.condition]
    edges = edges[edges["source"].isin(list(ends)) & edges["target"].isin(list(ends))]
    edges = edges.head(_EDGES_PER_NODE * len(nodes))
    strongest = edges["weight"].abs().max()
    lines = [
        (ends[source], ends[target], weight / strongest)
        for source, target, weight in edges[["source", "target", "weight"]].to_numpy()
    ]
    return {"map": drawn, "edges": lines, "count": len(whole)}


def search(session: Session) -> dict[str, Any]:
    atlas, state = session.atlas, session.state
    if not state.query:
        return {"kinds": list(SEARCHES)}
    found = SEARCHES[state.search_by](atlas, state.query)
    listed = atlas.labelled(found.head(2 * _LISTED)).to_dict("records")
    return {"kinds": list(SEARCHES), "found": listed, "count": len(found)}


def annotate(session: Session) -> dict[str, Any]:
    queue = session.queue()
    if queue.empty:
        return {"count": 0}
    node = session.atlas.labelled(queue.iloc[[session.state.place or 0]]).to_dict("records")
    return {"node": node[0], "count": len(queue), "reviewed": int(queue["reviewed"].sum())}


_TAB_CONTENTS: dict[str, Callable[[Session], dict[str, Any]]] = {
    "Features": features,
    "Compare": compare,
    "Circuit": circuit,
    "Search": search,
    "Annotate": annotate,
}


@dataclass(frozen=True)
class NodeMap:
    """Where to draw nodes: a column for each word or role, and a row for each site or layer."""

    nodes: list[dict[str, Any]]  # each with its `x` and `y`
    columns: list[tuple[str, float, float]]  # a caption, its left edge and its width
    rows: list[tuple[str, float]]
    width: float
    height: float


def node_map(nodes: pd.DataFrame, columns: dict[str, str], rows: Sequence[str]) -> NodeMap:
    """`nodes` have a `role`, which `columns` captions, and a `row`. The last row is at the top."""
    cells = nodes.groupby(["role", "row"])
    slot, count = cells.cumcount(), cells["row"].transform("size")
    fullest = count.groupby(nodes["role"]).max()
    placed, centres, left = [], {}, float(_LEFT)
    for role, caption in columns.items():
        width = max(_NODE * (int(fullest.get(role, 0)) + 0.5), _NARROWEST, _LETTER * len(caption))
        placed.append((caption, left, width))
        centres[role], left = left + width / 2, left + width
    heights = {row: _TOP + _ROW * (n + 0.5) for n, row in enumerate(reversed(rows))}
    nodes = nodes.assign(
        x=nodes["role"].map(centres) + _NODE * (slot - (count - 1) / 2), y=nodes["row"].map(heights)
    )
    records: Any = nodes.sort_values(["x", "y"]).to_dict("records")
    return NodeMap(records, placed, list(heights.items()), left, _TOP + _ROW * len(rows))
