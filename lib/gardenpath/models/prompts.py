"""Items as tokens, and tokens as padded batches.

An item is a table row with `item`, `condition`, `cluster`, `text`, `roles` (one a word) and
`continuations`. A true `template` column marks text that already holds its special tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gardenpath.models.tokens import Vocabulary
from gardenpath.runs.errors import InputError

KEYS = ["condition", "item", "cluster"]


@dataclass(frozen=True)
class Prompt:
    index: int  # the item's position in its table
    ids: tuple[int, ...]
    roles: tuple[str, ...]  # one a token
    continuations: tuple[tuple[int, ...], ...]

    @property
    def branches(self) -> list[tuple[int, ...]]:
        """The distinct token sequences to feed; one, if each continuation is a single token."""
        return list(dict.fromkeys(self.ids + tokens[:-1] for tokens in self.continuations))


def encode(vocabulary: Vocabulary, items: pd.DataFrame) -> list[Prompt]:
    prompts, problems = [], []
    for index, item in enumerate(items.to_dict("records")):
        text, template = item["text"], item.get("template", False)
        try:
            tokens = vocabulary.encode(text, template=template)
            endings = [vocabulary.continuation(text, c, template) for c in item["continuations"]]
        except InputError as error:
            problems.append(f"{item['condition']} item {item['item']}: {error}")
            continue
        roles = tuple(item["roles"][word] if word >= 0 else "bos" for word in tokens.words)
        prompts.append(Prompt(index, tokens.ids, roles, tuple(endings)))
    if problems:
        raise InputError("\n".join(problems[:40]))
    return prompts


def prompts_key(prompts: Sequence[Prompt]) -> list[tuple]:
    return [(prompt.ids, prompt.roles, prompt.continuations) for prompt in prompts]


def with_keys(table: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Swap a result's `prompt` positions for the items' own keys."""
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
