"""Reading features and a probe word by word, copying from the control, and blocking attention."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from gardenpath.chapters.recovery.texts import CONTROL, GARDEN_PATH, LATER, whole
from gardenpath.circuits.activity import prompt_activity
from gardenpath.circuits.edited_surprisal import region_prompts
from gardenpath.circuits.interchange import Copier, Plan, aligned
from gardenpath.data.contrasts import TURN
from gardenpath.messages import progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import Batch, Prompt, batches, pad, with_keys
from gardenpath.probes.probe import S1_HEADS_S2, SHIFT, Probe
from gardenpath.probes.store import open_probe
from gardenpath.saes.store import Dictionaries

WORDS = ("determiner", "noun", *TURN)


def fired_by_word(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, version: str, nodes: pd.DataFrame
) -> pd.DataFrame:
    """Whether each of the nodes' features `fired` at each `role`, wherever it was found."""
    prompts = region_prompts(lm.vocabulary, whole(items, version))
    places = [(each.index, role) for each in prompts for role in WORDS if role in each.roles]
    features = nodes.drop(columns="role").drop_duplicates()
    table = pd.DataFrame(places, columns=["prompt", "role"]).merge(features, how="cross")
    table = table.merge(prompt_activity(lm, saes, prompts), how="left")
    return with_keys(table.assign(fired=table.pop("activation").notna()), items)


def _subject_by_word(probe: Probe, batch: Batch, x: Tensor) -> pd.DataFrame:
    def state(role: str) -> Tensor:
        mask = batch.at(role)[..., None]  # [rows, tokens, 1]
        return (x * mask).sum(1) / mask.sum(1).clamp(min=1)

    noun = state("noun")
    found = {"noun": probe(noun, state("verb")).softmax(-1)[:, SHIFT]}
    highest = noun.new_zeros(len(noun))
    for role in TURN:
        heads_noun = probe(state(role), noun).softmax(-1)[:, S1_HEADS_S2]
        found[role] = highest = highest.maximum(heads_noun * batch.at(role).any(1))
    return pd.concat(
        pd.DataFrame({"prompt": batch.owners, "role": role, "subject": p.cpu().numpy()})
        for role, p in found.items()
    )


def parses_by_word(lm: LanguageModel, site: str, path: Path, items: pd.DataFrame) -> pd.DataFrame:
    """`subject`: at the noun, the probe's probability that it is not yet attached to the verb. After
    it, the highest probability so far that a later word takes it as a dependant."""
    probe, tables = open_probe(lm, path), []
    for version in (GARDEN_PATH, CONTROL):
        prompts = region_prompts(lm.vocabulary.with_start_token(), whole(items, version))
        parts = [
            _subject_by_word(probe, batch, lm.record(batch.ids, [site])[site])
            for batch in batches(prompts, lm.batch_tokens, lm.device)
        ]
        tables.append(with_keys(pd.concat(parts), items).assign(version=version))
    return pd.concat(tables, ignore_index=True)


def run_blocked(lm: LanguageModel, ids: Tensor, readers: Tensor, blocked: Tensor) -> Tensor:
    """Final hidden states, when no reader attends to a blocked token. All three are [rows, tokens].

    The mask replaces the model's own, so the text should be shorter than any sliding window.
    """
    rows, tokens = ids.shape
    mask = lm.causal_mask(~(readers[:, :, None] & blocked[:, None]))
    # OPT would otherwise count its positions from the mask.
    positions = torch.arange(tokens, device=ids.device).expand(rows, -1)
    return lm.run(ids, attention_mask=mask, position_ids=positions)


AT_NOUN, AT_LATER_WORDS = "noun", "later words"


def _places(batch: Batch, sources: Sequence[Prompt]) -> dict[str, Tensor]:
    """As `aligned` gives them. Of the noun's tokens, only the last predicts another word."""
    noun = aligned(batch, sources, "noun")
    row, place = noun[:2]
    is_last = batch.at("turning word")[row, place + 1]
    later = torch.cat([aligned(batch, sources, role) for role in LATER], dim=1)
    return {AT_NOUN: noun[:, is_last], AT_LATER_WORDS: later}


def _divergence(lm: LanguageModel, hidden: Tensor, goal: Tensor, places: Tensor) -> Tensor:
    """[rows]: the KL divergence from `goal` [n, vocabulary], in nats, summed over n places."""
    row, place = places[:2]
    log_probs = lm.logits(hidden[row, place]).log_softmax(-1)
    divergences = (goal.exp() * (goal - log_probs)).sum(-1)
    return divergences.new_zeros(len(hidden)).index_add(0, row, divergences)


def copy_from_control(
    lm: LanguageModel, saes: Dictionaries, items: pd.DataFrame, plans: Mapping[Any, Plan]
) -> pd.DataFrame:
    """How far the garden path's predictions are `apart` from its control's, and how much of that is
    `closed` by copying each plan's `features` from the control. Both are summed over `where`."""
    bases, controls = (
        region_prompts(lm.vocabulary, whole(items, v)) for v in (GARDEN_PATH, CONTROL)
    )
    copiers, tables = {name: Copier(lm, saes, [plan]) for name, plan in plans.items()}, []
    for batch in progress(list(batches(bases, lm.batch_tokens // 4, lm.device)), "Interchanging"):
        sources = [controls[prompt.index] for prompt in batch.prompts]
        control = lm.run(pad([source.ids for source in sources]).to(lm.device))
        unedited = lm.run(batch.ids)
        edited = {name: lm.run(batch.ids, c.edits(batch, sources)) for name, c in copiers.items()}
        for where, places in _places(batch, sources).items():
            goal = lm.logits(control[places[2], places[3]]).log_softmax(-1)
            apart = _divergence(lm, unedited, goal, places)
            for name, hidden in edited.items():
                closed = apart - _divergence(lm, hidden, goal, places)
                columns = {"apart": apart.tolist(), "closed": closed.tolist()}
                keys = {"prompt": batch.owners, "features": name, "where": where}
                tables.append(pd.DataFrame(keys | columns))
    return with_keys(pd.concat(tables), items)


def later_surprisal(
    lm: LanguageModel, items: pd.DataFrame, version: str, blocked: str | None = None
) -> pd.DataFrame:
    """Each item's `bits` for all that follows the turning word, when it and the words after it
    cannot attend to the `blocked` role."""
    prompts, tables = region_prompts(lm.vocabulary, whole(items, version)), []
    for batch in batches(prompts, lm.batch_tokens // 4, lm.device):
        later = torch.stack([batch.at(role) for role in LATER]).any(0)
        hidden = run_blocked(lm, batch.ids, later, batch.at(blocked or "") & batch.in_prompt)
        row, place = (later & ~batch.at("turning word")).nonzero().T
        log_probs = lm.logits(hidden[row, place - 1]).log_softmax(-1)
        bits = -log_probs.gather(1, batch.ids[row, place, None])[:, 0] / math.log(2)
        totals = bits.new_zeros(len(batch.ids)).index_add(0, row, bits)
        tables.append(pd.DataFrame({"prompt": batch.owners, "bits": totals.tolist()}))
    return with_keys(pd.concat(tables), items)
