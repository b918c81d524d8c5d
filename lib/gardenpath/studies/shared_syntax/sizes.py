"""How much work each value of `scale` does here. Counts are pairs per construction."""

from typing import NamedTuple


class Sizes(NamedTuple):
    train: int
    test: int  # in distribution, and as many again out of it
    heads: int  # training pairs behind the head maps
    sweeps: int  # behind the maps of layers and regions, and the maps with other labels
    das_steps: int
    das_constructions: int  # per family
    judgements: int  # per BLiMP paradigm
    random_triples: int


SIZES = {
    "standard": Sizes(200, 50, 50, 10, 100, 2, 40, 20),
    "smoke": Sizes(6, 3, 3, 2, 2, 1, 2, 2),
    "large": Sizes(200, 50, 200, 200, 100, 8, 1_000, 20),
}
_MANY_HEADS = 200


def sizes_for(scale: str, all_heads: int) -> Sizes:
    """A head map costs a pass for every head, so at `standard` a larger model's get half the pairs."""
    sizes = SIZES[scale]
    if scale == "standard" and all_heads > _MANY_HEADS:
        return sizes._replace(heads=sizes.heads // 2)
    return sizes
