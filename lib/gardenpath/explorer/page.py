"""The explorer's page as a function of its state: the plain values that its templates show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gardenpath.circuits.edges import node_names
from gardenpath.circuits.labels import HIGH
from gardenpath.data import contrasts
from gardenpath.data.pairs import are_pairs
from gardenpath.data.stimuli import VERSIONS
from gardenpath.explorer import rules
from gardenpath.explorer.atlas import SEARCHES
from gardenpath.explorer.session import TABS, Session, name_of, script
from gardenpath.explorer.templates import TEMPLATES
from gardenpath.messages import InputError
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
_READINGS = ["the garden path", "the other reading"]
_STIMULI = 1_000  # in the menu
_SMALLEST_GAP = 0.01  # in nats; a share of less would be mostly rounding
_LEFT, _TOP, _ROW, _NODE, _NARROWEST, _LETTER = 58, 20, 21, 15, 56, 7  # pixels

# Added here, since the theme is too slow an import for templates.py.
TEMPLATES.globals |= {"gp": GP, "non_gp": NON_GP, "grey": GREY}


def render(session: Session) -> str:
    state, items = session.state, session.items[:_STIMULI]
    names = items["condition"].map(contrasts.title) + " " + items["item"] + ": " + items["text"]
    is_shown = items["text"] == session.first.text
    is_ready = session.has_atlas or state.tab == "Patch"
    return TEMPLATES.get_template("explorer.html").render(
        session=session,
        state=state,
        stimuli=[(str(number), name) for number, name in enumerate(names)],
        stimulus=str(is_shown.argmax()) if is_shown.any() else "",
        python=script(session) if state.show_python else "",
        tab_names=TABS,
        tab=_TAB_CONTENTS[state.tab](session) if is_ready else None,
        name_of=name_of,
        **(_of_features(session) if session.has_atlas else {"atlas": None, "unsaved": {}}),
    )


def _of_features(session: Session) -> dict[str, Any]:
    atlas, state = session.atlas, session.state
    shaded = session.members(state.shade or state.feature)
    shading = []  # for each sentence and word, the shaded features' sum at each token
    for prefix in filter(None, (session.first, session.second)):
        sums = prefix.activations(shaded).sum().to_numpy()
        shading.append({word: sums[prefix.places(word)].tolist() for word in prefix.words})
    values = [value for words in shading for tokens in words.values() for value in tokens]
    table, unsaved = rules.rules_table(session)
    labels = [*contrasts.LABELS, *atlas.annotations.table["Category"].unique()]
    is_known = state.feature in atlas.automatic.index
    return {
        "atlas": atlas,
        "presets": _PRESETS,
        "conditions": [(name, contrasts.title(name)) for name in atlas.items["condition"].unique()],
        "labels": list(dict.fromkeys(labels)),
        "shading": shading,
        # One scale for both sentences, on which a trace of activation looks faint.
        "darkest": max([_usual(session), *values]),
        "roles": rules.word_roles(session),
        "known_roles": rules.stimulus_roles(atlas.items),
        "rules": len(table),
        "unsaved": unsaved,
        "can_replace": state.problems.get("rules", "").endswith(rules.REPLACEABLE),
        "command": rules.causal_command(session) if rules.is_saved(session, table) else "",
        "about": atlas.about(*state.feature),
        "automatic": atlas.automatic.loc[state.feature] if is_known else None,
        "label_colors": _LABEL_COLORS,
    }


def _usual(session: Session) -> float:
    state = session.state
    return 1e-9 if state.shade else session.atlas.high(*state.feature) / HIGH


def _suggestions(session: Session) -> dict[str, Any]:
    """For want of a second sentence: if the first is a stimulus, its other versions."""
    text, versions = session.first.text, session.items.filter([f"sentence_{v}" for v in VERSIONS])
    own = versions[versions.eq(text).any(axis=1)].head(1).to_numpy().ravel()
    return {"suggestions": [each for each in dict.fromkeys(own) if each and each != text]}


def patch(session: Session) -> dict[str, Any]:
    state, first, second = session.state, session.first, session.second
    try:
        session.lm.require_sites()
        if second is None:
            return _suggestions(session)
        if abs(first.unclamped.log_odds - second.unclamped.log_odds) < _SMALLEST_GAP:
            raise InputError(
                "The two sentences give nearly the same log odds, so there is no gap for a copy "
                "to close. Cut them later, or choose other continuations."
            )
        sites = "embed,resid" if state.mapped == "resid" else state.mapped
        layers = _cells(first.patched(second, sites, None))
    except InputError as error:
        return {"problem": str(error)}
    partners = first.partners(second)
    has_heads = any(cell["role"] == state.word for cell in layers[0])
    heads = _cells(first.patched(second, "head", state.word)) if has_heads else []
    uneven = [a for a, b in partners.items() if len(first.places(a)) != len(second.places(b))]
    return {"layers": layers, "heads": heads, "partners": partners, "uneven": uneven}


def _cells(patched: pd.DataFrame) -> list[list]:
    """A map's rows, with the last layer on top. A share is that of the copy into the first."""
    cells = patched.assign(
        share=patched["moved_first"] / patched["gap"],
        both_ways=patched["moved"] / patched["gap"],
        layer=patched["site"].map(layer_of),
    )
    return [row.to_dict("records") for _, row in cells.groupby("layer")][::-1]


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
    """The values at just the tokens that an interchange copies, which are matched from the end."""
    state, first, second = session.state, session.first, session.second
    if second is None:
        return _suggestions(session)
    sides = {"first": (first, state.word), "second": (second, state.other_word)}
    count = min(len(prefix.places(word)) for prefix, word in sides.values())
    values, tokens = {}, []
    for side, (prefix, word) in sides.items():
        places = prefix.places(word)
        pieces = session.lm.vocabulary.pieces([prefix.prompt.ids[place] for place in places])
        alone = len(places) - count
        values[side] = prefix.activations()[places[alone:]].set_axis(range(count), axis=1)
        tokens.append((pieces[:alone], pieces[alone:]))
    if not count:
        return {"labels": [], "features": [], "tokens": tokens}
    both = pd.concat(values, axis=1).fillna(0.0)
    label_of = {each: label for label, own in session.atlas.groups.items() for each in own}
    labels = both.groupby(both.index.map(label_of.get).rename("label")).sum()
    features = session.atlas.labelled(_most_different(both)).to_dict("records")
    return {
        "labels": _most_different(labels).to_dict("records"),
        "features": features,
        "tokens": tokens,
    }


def _most_different(table: pd.DataFrame) -> pd.DataFrame:
    """From a column for each side and token, to a list of values in `first` and in `second`."""
    gap = (table["first"] - table["second"]).abs().max(axis=1)
    # Words with the same prefix differ by rounding alone.
    table = table.loc[gap[gap > 1e-3 * table.max(axis=1)].nlargest(_LISTED).index]
    lists = {side: table[side].to_numpy().tolist() for side in ("first", "second")}
    return pd.DataFrame(lists, table.index).reset_index()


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
    sides = ["the good word", "the bad one"] if are_pairs(atlas.items) else _READINGS
    return {"map": drawn, "edges": lines, "count": len(whole), "sides": sides}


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
    "Patch": patch,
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
