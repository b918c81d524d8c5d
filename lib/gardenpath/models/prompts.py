"""Items as tokens, and tokens as padded batches.

An item is a table row with `item`, `condition`, `cluster`, `text`, `roles` (one a word) and
`continuations`. A true `template` column marks text that already holds its special tokens.
Words are divided at spaces, unless `word_starts` gives their character offsets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.data.cautions import listing
from gardenpath.messages import InputError
from gardenpath.models.tokens import WORD_END, Vocabulary

KEYS = ["condition", "item", "cluster"]


@dataclass(frozen=True)
class Prompt:
    index: int  # the item's position in its table
    ids: tuple[int, ...]  # up to the last token that no continuation changes
    roles: tuple[str, ...]  # one a token
    continuations: tuple[tuple[int, ...], ...]
    all_roles: tuple[str, ...] = ()  # its file's, some of which only other items may have

    @property
    def branches(self) -> list[tuple[int, ...]]:
        """The distinct token sequences to feed; one, if each continuation is a single token."""
        return list(dict.fromkeys(self.ids + tokens[:-1] for tokens in self.continuations))


def require_table(table: pd.DataFrame, columns: Sequence[str], what: str, loader: str) -> None:
    """Refuse anything but a DataFrame with rows and these columns, such as `loader` returns."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The {what} should be a DataFrame, not a {type(table).__name__}. {loader} makes one."
        )
    if lacking := [column for column in columns if column not in table]:
        raise InputError(
            f"The {what} lack the columns {', '.join(lacking)}. Pass the table through {loader}."
        )
    if table.empty:
        raise InputError(f"The table of {what} has no rows. Check the filter that made it.")


def encode(vocabulary: Vocabulary, items: pd.DataFrame) -> list[Prompt]:
    require_table(items, ["text", "roles", "continuations"], "items", "load_stimuli")
    prompts: list[Prompt] = []
    problems, plain_texts = [], []
    for index, item in enumerate(items.to_dict("records")):
        name = f"{item.get('condition', '')} item {item.get('item', index)}".strip()
        # Joining tables with and without the column leaves gaps in it, and NaN is true.
        template = pd.notna(item.get("template")) and bool(item["template"])
        text, starts = item["text"], item.get("word_starts")
        starts = starts if isinstance(starts, tuple) else None
        try:
            _check_item(item, starts, len(prompts[0].continuations) if prompts else None)
            tokens, endings = vocabulary.branch(text, item["continuations"], template, starts)
        except InputError as error:
            problems.append(f"{name}: {error}")
            continue
        if not template:
            plain_texts.append((name, " ".join([text, *item["continuations"]])))
        if vocabulary.corrected:
            endings = [(*ending, WORD_END) for ending in endings]
        roles = tuple(item["roles"][word] if word >= 0 else "bos" for word in tokens.words)
        all_roles = item["all_roles"] if _are_texts(item.get("all_roles")) else ()
        prompts.append(Prompt(index, tokens.ids, roles, tuple(endings), tuple(all_roles)))
    if problems:
        raise InputError(listing("Some items cannot be scored:", problems))
    vocabulary.warn_of_typed_tokens(plain_texts)
    return prompts


def describe_joins(vocabulary: Vocabulary, items: pd.DataFrame) -> list[str]:
    """For a run's page: which items are not scored at the end of their prefix, as it stands."""
    prompts = encode(vocabulary, items)
    whole = (vocabulary.encode(text).ids for text in items["text"])
    joined = [prompt for prompt, ids in zip(prompts, whole, strict=True) if prompt.ids != ids]
    if not joined:
        return []
    started = sum(prompt.roles[0] == "bos" and not vocabulary.bos for prompt in joined)
    return [
        f"In {len(joined):,} prefixes, such as item {items['item'].iloc[joined[0].index]}'s, a "
        "continuation joins the last token. They are scored from the last token that stays the same"
        + (f", which for {started:,} is a start token put before them." if started else ".")
    ]


def _check_item(
    item: dict[Any, Any], starts: Sequence[int] | None, expected_continuations: int | None
) -> None:
    text, roles, endings = item["text"], item["roles"], item["continuations"]
    if not isinstance(text, str) or not text.strip():
        raise InputError("The prefix is empty, or is not text. Give at least one word.")
    words = len(starts or text.split())
    if not _are_texts(roles) or not _fit(roles, words):
        raise InputError(
            f"{text!r} needs one role for each of its {words} words, but has {roles!r}. "
            "To change the wording, edit the sentence columns and call load_stimuli on the table."
        )
    if not _are_texts(endings):
        raise InputError(f"The continuations should be texts like (',', ' was'), not {endings!r}.")
    if expected_continuations not in (None, len(endings)):
        raise InputError(
            f"It has {len(endings)} continuations, and earlier items have "
            f"{expected_continuations}. Score them separately."
        )


def _fit(roles: Sequence[str], words: int) -> bool:
    """Roles that end in `rest` stand for however many words remain, and so may run over."""
    return len(roles) == words or (len(roles) > words and roles[-1] == "rest")


def _are_texts(cell: Any) -> bool:
    listed = isinstance(cell, list | tuple | np.ndarray) and len(cell) > 0
    return listed and all(isinstance(each, str) and each for each in cell)


def known_roles(prompts: Sequence[Prompt]) -> list[str]:
    return list(dict.fromkeys(role for p in prompts for role in (*p.roles, *p.all_roles)))


def prompts_key(prompts: Sequence[Prompt]) -> list[tuple]:
    return [(prompt.ids, prompt.roles, prompt.continuations) for prompt in prompts]


def with_keys(table: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Swap a result's `prompt` positions for the items' own keys."""
    require_table(items, KEYS, "items", "load_stimuli")
    table = table.sort_values("prompt", kind="stable", ignore_index=True)
    keys = items[KEYS].iloc[table.pop("prompt").to_numpy()].reset_index(drop=True)
    return pd.concat([keys, table], axis=1)


def pad(sequences: Sequence[Sequence[int]], fill: int = 0) -> Tensor:
    longest = max(map(len, sequences))
    return torch.tensor([[*each, *[fill] * (longest - len(each))] for each in sequences])


def by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Positions in groups of similar length, each within `budget` tokens once padded."""
    group: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[position] > budget:
            yield group
            group = []
        group.append(position)
    if group:
        yield group


class Batch:
    """Prompts as rows of tokens, with the places where their continuations are read."""

    def __init__(self, prompts: Sequence[Prompt], device: torch.device) -> None:
        self.prompts = prompts
        rows: list[tuple[int, ...]] = []
        owners, targets, ends = [], [], []
        for number, prompt in enumerate(prompts):
            branches = prompt.branches
            ends.append((len(rows), len(prompt.ids) - 1))
            for column, tokens in enumerate(prompt.continuations):
                row = len(rows) + branches.index(prompt.ids + tokens[:-1])
                for place, token in enumerate(tokens, len(prompt.ids) - 1):
                    targets.append((row, place, token, number * len(prompt.continuations) + column))
            rows += branches
            owners += [prompt] * len(branches)
        self.ids = pad(rows).to(device)  # [rows, tokens]
        self.owners = np.array([prompt.index for prompt in owners])  # [rows]
        length = self.ids.shape[1]
        # Padding and continuations have no role, so nothing edits or scores them.
        self.roles = np.array([[*p.roles, *[""] * (length - len(p.roles))] for p in owners])
        self.targets = torch.tensor(targets, device=device).T  # row, place, token, slot
        self.ends = torch.tensor(ends, device=device).T  # row, place of each prompt's last token

    def at(self, role: str) -> Tensor:
        """[rows, tokens], true at the role's tokens."""
        return torch.from_numpy(self.roles == role).to(self.ids.device)

    @property
    def in_prompt(self) -> Tensor:
        return ~self.at("")

    @property
    def first_rows(self) -> Tensor:
        """[rows, 1], true for one row a prompt: a prompt's rows agree on its own tokens."""
        first = torch.zeros(len(self.ids), 1, dtype=torch.bool, device=self.ids.device)
        return first.index_fill_(0, self.ends[0], True)


def batches(prompts: Sequence[Prompt], budget: int, device: torch.device) -> Iterator[Batch]:
    rows = max(len(prompt.branches) for prompt in prompts)
    lengths = [rows * max(map(len, prompt.branches)) for prompt in prompts]
    for group in by_length(lengths, budget):
        yield Batch([prompts[position] for position in group], device)
