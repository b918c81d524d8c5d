"""Any design in one layout, and the same model with its texts started in each of the field's ways."""

from collections.abc import Iterable, Mapping
from copy import copy

import pandas as pd

from gardenpath import inputs
from gardenpath.chapters.behavior.claims import ACCURACY
from gardenpath.claims.wording import listed, literal
from gardenpath.data.folds import subsample
from gardenpath.data.pairs import SIDES, are_pairs
from gardenpath.data.sentences import Sentences, full_and_control, sap_sentences
from gardenpath.data.stimuli import version, version_names
from gardenpath.data.verbs import in_three_versions, unseen_verbs
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.tokens import START_TOKENS
from gardenpath.runs.own_columns import beside_own, without_own
from gardenpath.runs.run import Run
from gardenpath.stats.effects import cell_means
from gardenpath.stats.intervals import Estimate


def laid_out(
    run: Run, given: pd.DataFrame | Sentences
) -> tuple[dict[str, pd.DataFrame], Sentences]:
    """Prefixes that have two continuations, by the name of their results, and whole sentences that
    have regions. Each has a row for every item and version, and a design may lack either."""
    if isinstance(given, Sentences):
        run.remarks += map(literal, given.notes())
        return {}, given
    prefixes = {"items": _each_version(given)}
    if second_set := inputs.second_set(run):
        prefixes["second_set"] = _each_version(inputs.other_items(run, second_set))
    if not run.has_own_stimuli:
        more = subsample(in_three_versions(unseen_verbs(given), given), run.scale.items)
        prefixes["more_verbs"] = _each_version(more)
    if run["stimuli"] == "paper" and run["outside_data"]:  # the SAP Benchmark completes its items
        given = sap_sentences().merge(given[["condition", "item"]])
    sentences = full_and_control(given)
    if not sentences.texts and not are_pairs(given):
        remedy = "`-p outside_data True`"
        if run.has_own_stimuli:
            remedy = "`sentence_full` and `sentence_control` columns"
        run.remarks.append(
            f"These stimuli have no full sentences, so no surprisal is measured. Add {remedy}."
        )
    return prefixes, sentences


def _each_version(items: pd.DataFrame) -> pd.DataFrame:
    versions = (
        version(items, own).assign(version=name) for own, name in version_names(items).items()
    )
    return pd.concat(versions, ignore_index=True)


def with_versions(scores: pd.DataFrame, prefixes: pd.DataFrame) -> pd.DataFrame:
    """A garden path's versions are named after their `verb`, and a pair's have a right answer."""
    if not are_pairs(prefixes):
        return scores.assign(verb=prefixes["version"])
    towards_right = scores["m"].where(prefixes["version"] == SIDES["gp"], -scores["m"])
    return scores.assign(version=prefixes["version"], correct=towards_right > 0)


def note_design(run: Run, levels: pd.DataFrame, own_columns: Mapping[str, Iterable[str]]) -> None:
    """Each factor's levels, and by table the columns that are the user's and not ours."""
    run.facts["levels"] = {name: list(own.unique()) for name, own in levels.items()}
    own_columns = {"cells": levels.columns, **own_columns}
    run.facts["own_columns"] = {name: list(map(str, own)) for name, own in own_columns.items()}


def with_levels(run: Run, scores: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """Minimal pairs' scores, with their factors."""
    own = levels.drop(columns="condition", errors="ignore")  # the scores have that one
    note_design(run, levels, {"items": own.columns})
    return beside_own(own, scores)


def sentence_cells(sentences: Sentences, regions: pd.DataFrame) -> pd.DataFrame:
    """With no factors, the cells are the conditions."""
    conditions = pd.DataFrame({"condition": sentences.conditions})
    return cell_means(regions, sentences.levels if len(sentences.levels) else conditions)


def pair_cells(scores: pd.DataFrame, levels: pd.DataFrame) -> pd.DataFrame:
    """Each cell's mean m and its accuracy. A counterfactual column doubles the cells."""
    cells = levels if len(levels.columns) else scores[["condition"]]
    if scores["version"].nunique() > 1:
        cells = beside_own(cells, scores[["version"]])
    means, right = (cell_means(scores, cells, column) for column in ("m", "correct"))
    accuracy = without_own(right, cells.columns)[list(Estimate._fields)].set_axis(ACCURACY, axis=1)
    ours = without_own(means, cells.columns).join(accuracy)
    return beside_own(means[cells.columns], ours)


def note_scoring(run: Run, lm: LanguageModel, regions: pd.DataFrame) -> None:
    """Record which regions were given a start token, and say why any has no surprisal."""
    started = regions.loc[regions["after_start_token"], "region"]
    added = run["start_token"] == "default" and not lm.vocabulary.usual.bos
    run.facts["start_token_added"] = names = list(started.unique()) if added else []
    if names and lm.vocabulary.bos:
        run.remarks.append(
            "A prediction includes the first word, so a start token was put before it."
        )
    elif names:
        run.remarks.append(
            f"A region that includes the first word ({literal(listed(names))}) was scored after a "
            "start token. In `words.csv` there is none, so first words are empty."
        )
    if missing := regions["surprisal"].isna().sum():
        reason = "lie inside another region's token"
        if not lm.vocabulary.document_start:
            reason = (
                f"include a first word, which this model has no start token to predict, or {reason}"
            )
        run.warn(f"{missing:,} regions have no surprisal and are left out. They {reason}.")


def under_each_start(lm: LanguageModel) -> dict[str, LanguageModel]:
    """By the value of `start_token`. They share one network and the run's `word_boundary`."""
    models, boundary = {}, "corrected" if lm.vocabulary.corrected else "leading"
    for name in START_TOKENS if lm.vocabulary.document_start else ["default"]:
        models[name] = copy(lm)
        models[name].vocabulary = lm.vocabulary.usual.following(name, boundary)
    return models
