"""From discovery items to the circuit, rules and clamps that a chapter tests on other items."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from gardenpath import inputs
from gardenpath.circuits.activity import activity
from gardenpath.circuits.attribution import attribute, find_circuit
from gardenpath.circuits.differences import attribute_differences
from gardenpath.circuits.labels import ContrastLabels, label_by_contrast, label_by_side, labelled
from gardenpath.circuits.plans import choose_clamps, derive_contrast
from gardenpath.data.contrasts import CONTRASTS, ROLES, Contrast
from gardenpath.data.folds import Fold
from gardenpath.data.pairs import are_pairs
from gardenpath.data.roles import has_own_roles
from gardenpath.data.rules import rules_for
from gardenpath.data.stimuli import version
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.scoring import score
from gardenpath.runs.files import input_hash
from gardenpath.runs.run import Run
from gardenpath.saes.store import Dictionaries


@dataclass(frozen=True, eq=False)
class Search:
    """What one set of dictionaries finds on one fold's discovery items."""

    saes: Dictionaries
    fold: Fold
    circuit: pd.DataFrame
    contrast: Contrast
    clamps: pd.DataFrame
    audit: pd.DataFrame  # of labels from the user's examples; otherwise empty


def search(
    run: Run, lm: LanguageModel, sets: Sequence[Dictionaries], folds: Sequence[Fold]
) -> list[Search]:
    """The labelled circuit and the clamps of each set of dictionaries, on each fold."""
    found = []
    for saes in sets:
        for fold in folds:
            items, (labels, audit) = _all_discovered(folds, fold), labels_for(run, lm, saes, fold)
            if run.uses_authors_circuits:  # they have already searched and labelled
                nodes = inputs.authors_nodes(run)
                circuit = nodes[(nodes.condition == fold.condition) & nodes.site.isin(saes.sites)]
            else:
                estimate = attribute_differences if are_pairs(items) else attribute
                effects = estimate(lm, saes, items, run.scale.steps)
                circuit = labelled(find_circuit(effects, fold.discovery, run["threshold"]), labels)
            contrast = _contrast_for(run, lm, saes, fold, circuit, items)
            clamps = choose_clamps(circuit, contrast.rules, labels)
            found.append(Search(saes, fold, circuit, contrast, clamps, audit))
    return found


def pooled(test: Callable[[Search], pd.DataFrame], found: Iterable[Search]) -> pd.DataFrame:
    """Each search's results in one table, marked with its `half` and `repeat`."""
    tables = (test(each).assign(half=each.fold.name, repeat=each.saes.repeat) for each in found)
    return pd.concat(tables, ignore_index=True)


def over_sets(
    measure: Callable[[Dictionaries], pd.DataFrame], sets: Iterable[Dictionaries]
) -> pd.DataFrame:
    """Each set's results in one table, marked with its `repeat`."""
    tables = (measure(saes).assign(repeat=saes.repeat) for saes in sets)
    return pd.concat(tables, ignore_index=True)


def _all_discovered(folds: Sequence[Fold], fold: Fold) -> pd.DataFrame:
    """Every fold's discovery items of this condition, which are attributed and cached as one."""
    items = pd.concat(each.discovery for each in folds if each.condition == fold.condition)
    return items.drop_duplicates("item").sort_index()


def labels_for(run: Run, lm: LanguageModel, saes: Dictionaries, fold: Fold) -> ContrastLabels:
    """The user's examples label features without the words of the fold's held-out items. With no
    labels or rules of the user's, minimal pairs label them by their own two sides."""
    if inputs.has_examples(run):
        run.inputs["labels"] = input_hash(run["labels"])
        return label_by_contrast(lm, saes, run["labels"], run["seed"], fold.unseen_texts)
    no_audit = pd.DataFrame(columns=["label", "features", "confirmed", "chance"])
    if are_pairs(fold.discovery) and (run["labels"], run["rules"]) == ("auto", "builtin"):
        return ContrastLabels(label_by_side(lm, saes, fold.discovery), no_audit)
    return ContrastLabels(inputs.labels(run, lm, saes), no_audit)


def _contrast_for(
    run: Run,
    lm: LanguageModel,
    saes: Dictionaries,
    fold: Fold,
    circuit: pd.DataFrame,
    items: pd.DataFrame,
) -> Contrast:
    """The user's rules; failing that, the paper's for its own structures, or derived ones."""
    known = None if has_own_roles(items) else CONTRASTS.get(fold.condition)
    # Clamps oppose the unclamped preference, which involves no feature.
    towards_gp = known.towards_gp if known else bool(score(lm, items)["delta_p"].mean() < 0)
    run.facts.setdefault("towards_gp", {}).setdefault(fold.condition, towards_gp)
    if (own := inputs.rules(run)) is not None:
        return Contrast(fold.condition, ("", ""), towards_gp, rules_for(own, fold.condition))
    if known and run.uses_authors_circuits:
        # The paper describes each category as clamped at one word, wherever it was found.
        return replace(known, rules=tuple(replace(r, found_at=ROLES) for r in known.rules))
    if known:
        return known
    gp, post = (activity(lm, saes, version(fold.discovery, name)) for name in ("gp", "post"))
    return derive_contrast(fold.condition, circuit, gp, post, towards_gp)
