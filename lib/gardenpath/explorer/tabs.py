"""What each of the explorer's tabs shows, as plain values for its template."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from gardenpath.circuits.edges import node_names
from gardenpath.data.contrasts import SYNTACTIC, UNCLEAR
from gardenpath.data.stimuli import VERSIONS
from gardenpath.explorer.atlas import FEATURE
from gardenpath.explorer.node_map import node_map
from gardenpath.explorer.rules import stimulus_roles, word_roles
from gardenpath.explorer.search import SEARCHES
from gardenpath.explorer.session import ATTRIBUTED, Session
from gardenpath.sites import layer_of

_LISTED, _PER_CELL, _EDGES_PER_NODE = 25, 4, 2


def features(session: Session) -> dict[str, Any]:
    state = session.state
    if state.listing != "firing":
        effects = session.attribute()
        if state.listing == "exact":
            effects = effects.assign(exact=session.first.exact(ATTRIBUTED))
        largest = effects.filter(["effect", "exact"]).abs().max(axis=None)
        return {"effects": effects.to_dict("records"), "largest": largest or 1.0}
    active = session.atlas.labelled(session.active)
    active = active.assign(syntax=active["label"].isin(SYNTACTIC), named=active["label"] != UNCLEAR)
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
    words = {role: word for word, role in word_roles(session).items()}
    nodes = nodes.assign(
        row=nodes["site"],
        name=node_names(nodes),
        word=[words.get(role, "") for role in nodes["role"]],
        size=(nodes["effect"].abs() / nodes["effect"].abs().max()) ** 0.5,
    )
    used = set(nodes["role"])
    roles = dict.fromkeys(["bos", *stimulus_roles(atlas.items), *nodes["role"]])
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


CONTENTS: dict[str, Callable[[Session], dict[str, Any]]] = {
    "Features": features,
    "Compare": compare,
    "Circuit": circuit,
    "Search": search,
    "Annotate": annotate,
}
