"""Putting two-option questions to a model, with no examples."""

from functools import partial

import pandas as pd

from gardenpath.data.questions import easy_questions
from gardenpath.messages import InputError, progress
from gardenpath.models.language_model import LanguageModel
from gardenpath.models.prompts import (
    KEYS,
    Batch,
    Prompt,
    encode,
    prompts_key,
    require_table,
    with_keys,
)
from gardenpath.models.scoring import measures, read_out, score
from gardenpath.models.shortcuts import shortcuts
from gardenpath.models.tokens import Vocabulary
from gardenpath.runs.cache import Entry
from gardenpath.stats.intervals import auc_values

_FIRST_OPTION, _SECOND_OPTION = ("Yes", "A"), ("No", "B")
# Each opens with the sentence, so that its words keep their roles.
PROMPTS = {
    "paper": "{sentence} {question}",
    "instructed": "{sentence} {question} Answer Yes or No.",
    "quiz": "{sentence}\nQuestion: {question}\nAnswer (Yes or No):",
}


def as_prompts(
    vocabulary: Vocabulary, questions: pd.DataFrame, chat: bool = False, prompt: str = "paper"
) -> pd.DataFrame:
    """Questions as items: one of the `PROMPTS`, and then Yes or No, so that m is positive for Yes.
    Questions with `options` of their own are put as they are."""
    if prompt not in PROMPTS:
        raise InputError(f"There is no prompt {prompt!r}. Use one of: {', '.join(PROMPTS)}.")
    require_table(questions, ["sentence", "question"], "questions", "load_questions")
    if chat and not vocabulary.tokenizer.chat_template:
        raise InputError("This model has no chat template. Drop -p chat_template True.")
    rows = []
    for question in questions.to_dict("records"):
        sentence, asked = question["sentence"], question["question"]
        if not (isinstance(sentence, str) and isinstance(asked, str) and asked.strip()):
            raise InputError(
                f"The sentence {sentence!r} and the question {asked!r} should both be text, and "
                "only the sentence may be empty."
            )
        wording = PROMPTS["paper" if "options" in question else prompt]
        text = wording.format(sentence=sentence, question=asked).strip()
        roles = [*question.get("prefix_roles", ())]
        roles += ["rest"] * (len(sentence.split()) - len(roles))
        if chat:
            vocabulary.warn_of_typed_tokens([(repr(text), text)])
            message = [{"role": "user", "content": text}]
            # A model that may think first would otherwise open its thoughts, not its answer.
            framed = vocabulary.tokenizer.apply_chat_template(
                message, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
            words_before = len((framed[: framed.rindex(text)] + "x").split()) - 1
            text, roles = framed, ["template"] * words_before + roles
        roles += ["question"] * (len(text.split()) - len(roles) - 1) + ["answer"]
        ends_in_tag = chat and text.endswith((">", "]"))
        space = "" if ends_in_tag or text[-1].isspace() else " "
        options = tuple(space + option for option in question.get("options", ("Yes", "No")))
        rows.append((text, tuple(roles), options, chat))
    columns = ["text", "roles", "continuations", "template"]
    added = pd.DataFrame(rows, columns=columns)
    return questions.assign(**{column: added[column].array for column in columns})


def graded(scores: pd.DataFrame, prompts: pd.DataFrame) -> pd.DataFrame:
    """Scores with `said_yes` (or chose the first option) and `correct`."""
    table = scores.merge(prompts[["condition", "item", "version", "gold"]])
    said_yes = table["m"] > 0
    correct = said_yes == table["gold"].isin(_FIRST_OPTION)
    return table.assign(said_yes=said_yes.astype(int), correct=correct.astype(int))


def with_auc(answers: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Add `auc`. Over all of a group's answers, its mean is how often a Yes question gets a higher
    m than a No question. Chance is 0.5, however much the model favours one answer."""
    table = answers.reset_index(drop=True)
    groups = (rows for _, rows in table.groupby(by, dropna=False))
    values = [auc_values(rows["m"], rows["gold"].isin(_FIRST_OPTION)) for rows in groups]
    return table.assign(auc=pd.concat(values))


def _check_questions(questions: pd.DataFrame) -> None:
    columns = [*KEYS, "version", "sentence", "question", "gold"]
    require_table(questions, columns, "questions", "load_questions")
    for gold in questions["gold"].unique():
        if gold not in (*_FIRST_OPTION, *_SECOND_OPTION):
            raise InputError(f"A gold answer is {gold!r}. It should be Yes or No, or else A or B.")
    repeated = questions[questions.duplicated(["condition", "item"])]
    if len(repeated):
        condition, item = repeated[["condition", "item"]].iloc[0]
        raise InputError(f"{condition} has more than one item {item!r}. Give each its own name.")


def _score_sharing_prefixes(
    lm: LanguageModel, items: pd.DataFrame, prompts: list[Prompt]
) -> pd.DataFrame:
    """As `score`, but a template or sentence that several prompts open with is run once a batch."""
    if not lm.has_sites:
        return score(lm, items)
    prompts = sorted(prompts, key=lambda prompt: prompt.ids)
    rows = max(2 * lm.batch_tokens // max(len(prompt.ids) for prompt in prompts), 1)
    tables = []
    for start in progress(range(0, len(prompts), rows), "Asking"):
        batch = Batch(prompts[start : start + rows], lm.device)
        with shortcuts(lm, batch, copies=1, alike=True):
            hidden = lm.run(batch.ids)
        log_probs, _ = read_out(lm, batch, hidden)
        indices = [prompt.index for prompt in batch.prompts]
        tables.append(pd.DataFrame({"prompt": indices, **measures(log_probs)}))
    return with_keys(pd.concat(tables), items)


def _cached_scores(lm: LanguageModel, items: pd.DataFrame) -> pd.DataFrame:
    prompts = encode(lm.vocabulary, items)
    key = {"model": lm.key, "prompts": prompts_key(prompts)}
    entry = Entry("answers", key, f"{lm.name}, {len(items)} questions")
    scores = entry.table(partial(_score_sharing_prefixes, lm, items, prompts))
    return scores.assign(**{name: items[name].array for name in KEYS})


def ask(
    lm: LanguageModel, questions: pd.DataFrame, chat: bool = False, prompt: str = "paper"
) -> pd.DataFrame:
    """Each question's `p_yes` and `p_no`, whether the likelier is `correct`, and its part in the
    `auc` of its condition and version. Cached, a condition at a time."""
    _check_questions(questions)
    prompts = as_prompts(lm.vocabulary, questions, chat, prompt)
    groups = prompts.groupby("condition", sort=False, dropna=False)
    scores = pd.concat(_cached_scores(lm, own) for _, own in groups)
    table = graded(prompts[KEYS].merge(scores), prompts).drop(columns="delta_p")
    table = with_auc(table, ["condition", "version"])
    return table.rename(columns={"p_gp": "p_yes", "p_non_gp": "p_no"})


def prompt_trials(lm: LanguageModel, prompt: str, chat: bool) -> pd.DataFrame:
    """That `prompt` and `chat` setting, or for `best` every one, with its scores on the easy questions.

    The first row is the one to use: the highest AUC, then accuracy, then the plainest.
    """
    settings = [(prompt, chat)]
    if prompt == "best":
        chats = (False, True) if lm.vocabulary.tokenizer.chat_template else (False,)
        settings = [(wording, in_chat) for in_chat in chats for wording in PROMPTS]
    rows = []
    for wording, in_chat in settings:
        answers = ask(lm, easy_questions(), in_chat, wording)
        rows.append((wording, in_chat, round(answers["auc"].mean(), 6), answers["correct"].mean()))
    trials = pd.DataFrame(rows, columns=["prompt", "chat", "auc", "accuracy"])
    return trials.sort_values(
        ["auc", "accuracy"], ascending=False, kind="stable", ignore_index=True
    )
