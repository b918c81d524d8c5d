"""Cards that let a person read a feature: what it promotes, and where it fires."""

from typing import Any

import pandas as pd

from gardenpath.circuits.activity import activity
from gardenpath.circuits.attribution import ERROR, NODE
from gardenpath.circuits.checks import require_columns, require_known
from gardenpath.circuits.contexts import Contexts
from gardenpath.data.contrasts import UNCLEAR
from gardenpath.data.describing import continuation_names
from gardenpath.data.pairs import SIDES, are_pairs
from gardenpath.data.roles import words_by_role
from gardenpath.data.stimuli import version
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.runs.parameters import SCALES
from gardenpath.saes.corpus import sampled_rows
from gardenpath.saes.store import Dictionaries

FEATURE = ["site", "feature"]
_TEXTS = ["word", "promotes", "suppresses", "activity", "example", "contexts"]
_CONTEXTS, _ROLES = 3, 2  # on a card


def feature_cards(
    lm: LanguageModel,
    saes: Dictionaries,
    items: pd.DataFrame,
    nodes: pd.DataFrame,
    count: int = 6,
    tokens: int = SCALES["standard"].unseen_tokens,
) -> pd.DataFrame:
    """A row of text for each of the `count` strongest features among a circuit's `nodes`.

    It has the tokens that the feature `promotes` and `suppresses`, its `activity` in each version
    of the items with an `example`, and its top `contexts` and `word` in that many `tokens` of the
    model's own text. ⟦ ⟧ marks where it fires. `gp.show.cards` draws the table.
    """
    require_columns(nodes, [*NODE, "effect"], "The circuit")
    require_known("site with a dictionary named", nodes["site"], saes.sites)
    nodes = nodes[nodes["feature"] != ERROR].sort_values("effect", key=abs, ascending=False)
    labels = nodes["label"].replace(UNCLEAR, "") if "label" in nodes else ""
    cards = nodes.assign(label=labels).groupby(FEATURE, sort=False, as_index=False)
    cards = cards.agg(label=("label", "first"), effect=("effect", "sum"), roles=("role", list))
    cards = cards.sort_values("effect", key=abs, ascending=False, ignore_index=True)[:count]
    if cards.empty:
        return cards.reindex(columns=[*FEATURE, "label", "effect", *_TEXTS])
    contexts = Contexts(lm, saes, sampled_rows(lm, tokens, "unseen"))
    endings = [each[0] for prompt in encode(lm.vocabulary, items) for each in prompt.continuations]
    versions = {name: version(items, own) for own, name in _version_names(items).items()}
    fired = pd.concat(
        activity(lm, saes, own).merge(cards[FEATURE]).assign(version=name)
        for name, own in versions.items()
    )
    texts = []
    for site, feature, roles in cards[[*FEATURE, "roles"]].to_numpy():
        own = fired[(fired["site"] == site) & (fired["feature"] == feature)]
        moved = [", ".join(map(_quoted, each)) for each in contexts.moved(site, feature, endings)]
        word, strongest = _in_own_text(contexts, site, feature)
        texts.append((word, *moved, *_in_items(own, versions, roles[:_ROLES]), strongest))
    return cards.drop(columns="roles").join(pd.DataFrame(texts, columns=_TEXTS))


def _version_names(items: pd.DataFrame) -> dict[str, str]:
    if are_pairs(items):
        return SIDES
    first, second = continuation_names(items)
    return {"ambiguous": "ambiguous", "gp": f"only {first} fits", "post": f"only {second} fits"}


def _quoted(token: str) -> str:
    return f"“{_one_line(token).strip()}”"


def _one_line(text: str) -> str:
    return text.replace("\n", "↵")


def _in_own_text(contexts: Contexts, site: str, feature: int) -> tuple[str, str]:
    """The token on which it fires most, and its strongest contexts."""
    fired = contexts.of(site, feature)
    peaks, words, lines = contexts.peaks(fired, public=True), [], []
    for row, token in peaks[:_CONTEXTS]:
        window = contexts.around(fired, row, token)
        word, top = max(window, key=lambda pair: pair[1])
        words.append(_one_line(word).strip())
        lines.append("…" + "".join(f"⟦{t}⟧" if value > top / 2 else t for t, value in window))
    none = f"It has no context to show in {contexts.rows.numel():,} tokens."
    return max(words, key=words.count, default=""), "\n".join(map(_one_line, lines)) or none


def _in_items(
    fired: pd.DataFrame, versions: dict[str, pd.DataFrame], roles: list[str]
) -> tuple[str, str]:
    """Its mean activation at each role in each version, and the item in which it is highest."""
    lines = []
    for role in roles:
        by_version = []
        for name, items in versions.items():
            own = fired.loc[(fired["role"] == role) & (fired["version"] == name), "activation"]
            by_version.append(f"{name} {own.sum() / len(items):.1f} (fires in {len(own):,})")
        lines.append(f"Mean at “{role.replace('_', ' ')}”: {', '.join(by_version)}")
    strongest = fired[fired["role"].isin(roles)].nlargest(1, "activation").to_dict("records")
    return "\n".join(lines), "\n".join(
        _marked(items, fired[fired["version"] == name], top)
        for top in strongest
        for name, items in versions.items()
    )


def _marked(items: pd.DataFrame, fired: pd.DataFrame, top: dict[Any, Any]) -> str:
    item, here = (
        table[(table["condition"] == top["condition"]) & (table["item"] == top["item"])]
        for table in (items, fired)
    )
    marked = set(here.loc[here["activation"] > top["activation"] / 2, "role"])
    words = words_by_role(*item[["text", "roles"]].iloc[0])
    return " ".join(f"⟦{text}⟧" if role in marked else text for role, text in words.items())
