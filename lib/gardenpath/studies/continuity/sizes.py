"""How much work each value of `scale` does here."""

from typing import NamedTuple


class Sizes(NamedTuple):
    items: int  # per counting task
    durations: int  # values from 0.1 to 1
    prompts: int  # for shifts, noun pairs and signals
    mixtures: int  # values from 0 to 1
    generations: int
    new_tokens: int


SIZES = {
    "standard": Sizes(40, 10, 50, 16, 12, 30),
    "smoke": Sizes(3, 3, 3, 4, 2, 3),
    "large": Sizes(200, 100, 50, 40, 50, 30),
}
