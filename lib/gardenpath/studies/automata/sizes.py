"""How much work each value of `scale` does here."""

from typing import NamedTuple


class Sizes(NamedTuple):
    strings: int  # at most, per language
    steps: int
    samples: int  # for extraction; a fifth as many again choose among its stages
    clusters: tuple[int, ...]
    repeats: int  # of each published language and model
    tomita: int
    random: int  # DFAs


SIZES = {
    "standard": Sizes(50_000, 2_000, 10_000, (5, 10, 20, 40, 80), 3, 7, 3),
    "smoke": Sizes(60, 3, 30, (4,), 1, 1, 0),
    "large": Sizes(50_000, 2_000, 10_000, (5, 10, 20, 40, 80), 3, 7, 30),
}
