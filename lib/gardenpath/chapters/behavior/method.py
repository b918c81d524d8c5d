"""The same model, with its texts started in each of the field's ways."""

from copy import copy

from gardenpath.models.language_model import LanguageModel
from gardenpath.models.tokens import START_TOKENS, Vocabulary


def under_each_start(lm: LanguageModel) -> dict[str, LanguageModel]:
    """By the value of `start_token`. They share one network and the run's `word_boundary`."""
    tokenizer, models = lm.vocabulary.tokenizer, {}
    plain = Vocabulary.of(tokenizer, lm.vocabulary.context)
    can_add = tokenizer.bos_token_id is not None or tokenizer.eos_token_id is not None
    for name in START_TOKENS if can_add else ["default"]:
        models[name] = copy(lm)
        boundary = "corrected" if lm.vocabulary.corrected else "leading"
        models[name].vocabulary = plain.following(name, boundary)
    return models
