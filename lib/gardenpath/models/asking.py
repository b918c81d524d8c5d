"""Putting two-option questions to a model, with no examples."""

import pandas as pd

from gardenpath.models.language_model import LanguageModel
from gardenpath.models.scoring import score
from gardenpath.models.tokens import Vocabulary
from gardenpath.runs.errors import InputError


def as_prompts(vocabulary: Vocabulary, questions: pd.DataFrame, chat: bool = False) -> pd.DataFrame:
    """Questions as items: the sentence, a space and the question, and then either of `options`
    (by default Yes and No, so that m is positive for Yes)."""
    if chat and not vocabulary.tokenizer.chat_template:
        raise InputError("This model has no chat template. Drop -p chat_template True.")
    rows = []
    for question in questions.to_dict("records"):
        text = f"{question['sentence']} {question['question']}".strip()
        roles = [*question.get("prefix_roles", ())]
        roles += ["rest"] * (len(question["sentence"].split()) - len(roles))
        if chat:
            message = [{"role": "user", "content": text}]
            framed = vocabulary.tokenizer.apply_chat_template(
                message, tokenize=False, add_generation_prompt=True
            )
            words_before = len((framed[: framed.rindex(text)] + "x").split()) - 1
            text, roles = framed, ["template"] * words_before + roles
        roles += ["question"] * (len(text.split()) - len(roles) - 1) + ["answer"]
        space = "" if text[-1].isspace() else " "
        options = tuple(space + option for option in question.get("options", ("Yes", "No")))
        rows.append((text, tuple(roles), options, chat))
    columns = ["text", "roles", "continuations", "template"]
    return questions.join(pd.DataFrame(rows, questions.index, columns))


def graded(scores: pd.DataFrame, prompts: pd.DataFrame) -> pd.DataFrame:
    """Scores with `said_yes` (or chose the first option) and `correct`."""
    table = scores.merge(prompts[["condition", "item", "version", "gold"]])
    said_yes = table["m"] > 0
    correct = said_yes == table["gold"].isin(["Yes", "A"])
    return table.assign(said_yes=said_yes.astype(int), correct=correct.astype(int))


def ask(lm: LanguageModel, questions: pd.DataFrame, chat: bool = False) -> pd.DataFrame:
    """Each question's `p_yes` and `p_no`, and whether the likelier is `correct`."""
    prompts = as_prompts(lm.vocabulary, questions, chat)
    table = graded(score(lm, prompts), prompts).drop(columns="delta_p")
    return table.rename(columns={"p_gp": "p_yes", "p_non_gp": "p_no"})
