"""Word-by-word surprisal while features are clamped, or copied from another condition."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gardenpath.circuits.checks import require_known, require_roles
from gardenpath.circuits.clamps import Clamper
from gardenpath.circuits.interchange import Copier, Plan
from gardenpath.data.regions import word_starts
from gardenpath.data.sentences import Sentences, continued
from gardenpath.messages import InputError
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Batch, Prompt
from gardenpath.models.surprisal import word_surprisal
from gardenpath.models.tokens import Vocabulary
from gardenpath.models.tracing import Edit
from gardenpath.saes.store import Dictionaries


def surprisal_under(
    lm: LanguageModel,
    saes: Dictionaries,
    sentences: Sentences | pd.DataFrame,
    plans: Mapping[Any, Plan],
    source: str | None = None,
) -> pd.DataFrame:
    """Each word's `surprisal` under each `plan`, with its `item`, `condition` and `region`.

    A plan's roles are the sentences' regions. Stimuli go on as in `sentence_full`, or else with
    their first continuation, whose first word is the `critical` region.

    Plans are clamps, unless a `source` is named: a condition, or for stimuli a version such as
    `post`. Every sentence then copies the plan's features from its own item in that source.
    """
    if not isinstance(plans, Mapping) or not plans:
        raise InputError('Give plans by name, such as {"none": NO_CLAMPS, "mine": plan}.')
    read = sentences if isinstance(sentences, Sentences) else continued(sentences)
    prompts, sources = region_prompts(lm.vocabulary, read), None
    if source is not None and isinstance(sentences, Sentences):
        sources = _in(source, read, prompts)
    elif source is not None and isinstance(sentences, pd.DataFrame):
        sources = region_prompts(lm.vocabulary, continued(sentences, source))
    tables = []
    for name, plan in plans.items():
        if sources is None and not isinstance(plan, pd.DataFrame):
            raise InputError(f"The plan {name!r} copies a state, so it needs a `source`.")
        editor = Clamper(saes, [plan]) if sources is None else Copier(lm, saes, [plan])  # type: ignore[list-item]
        require_roles(editor.roles, (role for each in prompts for role in each.roles))

        def edits(group: list[int], editor: Clamper | Copier = editor) -> dict[str, Edit]:
            batch = Batch([prompts[index] for index in group], lm.device)
            if isinstance(editor, Clamper):
                return editor.edits(batch)
            return editor.edits(batch, [(sources or prompts)[index] for index in group])

        words = read.words(word_surprisal(lm, read.texts, edits))
        tables.append(read.with_own_columns(words.assign(plan=name)))
    return pd.concat(tables, ignore_index=True)


def region_prompts(vocabulary: Vocabulary, sentences: Sentences) -> list[Prompt]:
    """Whole sentences, whose regions are their roles."""
    prompts = []
    for index, (text, regions) in enumerate(zip(sentences.texts, sentences.regions, strict=True)):
        tokens = vocabulary.encode(text, word_starts(text))
        roles = tuple(regions[word] if word >= 0 else "bos" for word in tokens.words)
        prompts.append(Prompt(index, tokens.ids, roles, continuations=((0,),)))  # never read
    return prompts


def _in(condition: str, sentences: Sentences, prompts: list[Prompt]) -> list[Prompt]:
    """For each sentence, the prompt of its item in that condition."""
    require_known("condition", [condition], sentences.conditions)
    rows = zip(sentences.items, sentences.conditions, prompts, strict=True)
    found = [(item, prompt) for item, own, prompt in rows if own == condition]
    if len(by_item := dict(found)) < len(found) or not set(sentences.items) <= set(by_item):
        raise InputError(f"Every item needs exactly one sentence in the source, {condition!r}.")
    return [by_item[item] for item in sentences.items]
