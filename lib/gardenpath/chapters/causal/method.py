"""What the chapter copies between two versions of an item, and how long it will take."""

import inflect
import pandas as pd

from gardenpath import inputs
from gardenpath.chapters.causal.claims import LABELLED, LABELLED_SHARED, SHARED
from gardenpath.circuits.attribution import ERROR, attribution_operations
from gardenpath.circuits.clamps import clamping_operations
from gardenpath.circuits.interchange import interchange
from gardenpath.circuits.label_files import as_coded
from gardenpath.circuits.labels import labelling_operations
from gardenpath.circuits.patching import State
from gardenpath.circuits.plans import STRENGTHS, feature_plans, variations
from gardenpath.data.contrasts import is_telling
from gardenpath.data.folds import Fold
from gardenpath.data.pairs import are_pairs
from gardenpath.data.roles import changed_roles, has_own_roles, last_role, roles_in_order
from gardenpath.data.stimuli import version
from gardenpath.messages import notice
from gardenpath.models.forecast import in_words, minutes_for, pass_cost
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import encode
from gardenpath.runs.parameters import is_path
from gardenpath.runs.run import Run
from gardenpath.saes.local import LocalSet, default_features
from gardenpath.saes.store import Dictionaries
from gardenpath.searching import Search
from gardenpath.sites import layer_of, select_sites

_ANY_NUMBER = {"the", "my", "your", "his", "her", "its", "our", "their"}
_SINGULAR_ENDINGS = ("ss", "is", "us")  # which inflect takes for plurals


_MOST_LABELS = 6  # that are also copied one at a time
_VARIATIONS = 9  # plans beside the controls and strengths: none, all, each rule alone and so on
_COPIES = 60  # the interchanges and the training of DAS cost about as much as this many plans
_CHECKED_TOKENS = 8_000  # passes through the model that check the dictionaries' fit
_FIXED_MINUTES = 0.5  # imports, tables and charts


def clamp_plans(run: Run, found: Search, n_layers: int) -> dict[str, pd.DataFrame]:
    """No clamps, all of them and their parts and, for the authors' labels, their script's own."""
    plans = variations(found.clamps, found.contrast.rules, n_layers)
    if run["labels"] == "paper":
        plans["as coded"] = as_coded(found.circuit, found.fold.condition)
    return plans


def copy_plans(
    circuit: pd.DataFrame, n_layers: int, items: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The first plan is the one under test, which random features are matched to."""
    if are_pairs(items):
        return pair_plans(circuit, n_layers, items)
    return feature_plans(circuit, n_layers, last_role(items))


def pair_plans(
    circuit: pd.DataFrame, n_layers: int, pairs: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The circuit's features at every role, and parts of them. No label is needed."""
    nodes = circuit[circuit["feature"] != ERROR]
    roles = [role for role in roles_in_order(pairs) if role != "bos"]
    return {
        "circuit": nodes,
        "without last layer": nodes[nodes["site"].map(layer_of).astype(int) < n_layers - 1],
        SHARED: nodes[~nodes["role"].isin(changed_roles(pairs))],
        **{f"role {role}": nodes[nodes["role"] == role] for role in roles},
    }


def label_plans(run: Run, circuit: pd.DataFrame, items: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For minimal pairs with the user's labels: the circuit's features that have one, and parts of
    them. Other stimuli already test labelled features."""
    if not (are_pairs(items) and is_path("labels", run["labels"])):
        return {}
    nodes = circuit[circuit["label"].map(is_telling).astype(bool)]
    each = {
        f"label {name}": nodes[nodes["label"] == name] for name in run.facts.get("own_labels", [])
    }
    return {
        LABELLED: nodes,
        LABELLED_SHARED: nodes[~nodes["role"].isin(changed_roles(items))],
        **(each if 1 < len(each) <= _MOST_LABELS else {}),
    }


def state_plans(n_layers: int, role: str = "noun") -> dict[str, State]:
    """The whole residual stream, at each layer."""
    return {f"state at {site}": State(site, role) for site in select_sites("resid", n_layers)}


def where_it_arrives(lm: LanguageModel, saes: Dictionaries, discovery: pd.DataFrame) -> State:
    """The earliest whole state at the last role that carries over half the gap; the last carries all."""
    plans = state_plans(lm.n_layers, last_role(discovery))
    sums = (
        interchange(lm, saes, discovery, plans)
        .groupby("features", sort=False)[["moved", "gap"]]
        .sum()
    )
    names = sums.index[sums["moved"] / sums["gap"] > 0.5]
    return plans[names[0] if len(names) else sums.index[-1]]


def _plural_text(english: inflect.engine, text: str, roles: tuple[str, ...]) -> str | None:
    *words, noun = text.split()
    if "determiner" not in roles or words[roles.index("determiner")].lower() not in _ANY_NUMBER:
        return None
    if not noun.isalpha() or (english.singular_noun(noun) and not noun.endswith(_SINGULAR_ENDINGS)):
        return None
    plural = english.plural_noun(noun)
    return None if plural == noun else " ".join([*words, plural])


def number_pairs(items: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Plural and singular prefixes, row for row, that also differ in their unambiguous verb.

    Each item comes twice, with the verbs either way round, so that their effect cancels. m is
    then log p(were) - log p(was). Items whose noun has no distinct plural are left out.
    """
    if has_own_roles(items):  # nothing says which word is a noun
        return items[:0], items[:0]
    english, plurals, singulars = inflect.engine(), [], []
    for name, other in (("gp", "post"), ("post", "gp")):
        own = version(items, name).assign(continuations=[(" were", " was")] * len(items))
        pairs = zip(own["text"], own["roles"], strict=True)
        texts = pd.Series([_plural_text(english, *pair) for pair in pairs], own.index, "str")
        plurals.append(own.assign(text=texts)[texts.notna()])
        singulars.append(version(own, other)[texts.notna()])
    return pd.concat(plurals, ignore_index=True), pd.concat(singulars, ignore_index=True)


def forecast_run(run: Run, lm: LanguageModel, items: pd.DataFrame, folds: list[Fold]) -> None:
    """With dictionaries to train, nothing after them can be cached. Otherwise any of it may be."""
    sets = run["repeats"]
    sites = select_sites(run["sites"], lm.n_layers)
    features, training = run["features"] or default_features(lm, run.scale), 0.0
    if run["dictionaries"] == "local":
        local = LocalSet(lm, sites, run["corpus"], run.scale, run["seed"], run["features"])
        local.require_room(range(sets))
        training = local.operations(range(sets))
    tested = pd.concat(fold.held_out for fold in folds)
    plans = 3 * run.scale.draws + sets * (len(STRENGTHS) + _VARIATIONS + _COPIES)
    unembedding = 2 * lm.width * lm.network.config.vocab_size
    operations = training + clamping_operations(lm, tested, plans)
    operations += sets * _CHECKED_TOKENS * (pass_cost(lm) + unembedding)
    if run["labels"] != "paper":
        words = sum(len(sentence.forms) for sentence in inputs.labelling_sentences(run))
        operations += sets * labelling_operations(lm, words, features * len(sites), sites)
        prompts = encode(lm.vocabulary, items)
        operations += sets * attribution_operations(lm, prompts, len(sites), run.scale.steps)
    minutes = _FIXED_MINUTES + minutes_for(lm, operations)
    if minutes < 1.5:
        return
    unless = "Its slow steps are then cached." if training else "Cached steps will make that less."
    advice = " To cut that, use a GPU, or fewer draws, items or sites." if minutes >= 90 else ""
    notice(
        f"The whole run will take {in_words(minutes)} on this {lm.device.type}. {unless}{advice}"
    )
