"""How much work each value of `scale` does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    corpus_tokens: int  # for a model 512 wide; grows with the square root of the width
    expansion: float  # dictionary features per model dimension
    unseen_tokens: int  # text kept from training, to judge dictionaries and show contexts
    treebank_sentences: int
    items: int | None  # per structure; None keeps all
    steps: int  # of integrated gradients
    draws: int  # of each random control
    generated: int  # prefixes per structure
    probe_sentences: int
    probe_steps: int
    test_sentences: int | None


SCALES = {
    "standard": Scale(128_000, 4, 12_000, 2_500, None, 10, 100, 2_000, 8_000, 2_500, None),
    "smoke": Scale(1_200, 0.25, 300, 80, 6, 2, 3, 12, 60, 20, 10),
    "large": Scale(1_280_000, 16, 120_000, 10_000, None, 10, 1_000, 8_000, 50_000, 15_000, None),
}
