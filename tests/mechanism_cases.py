"""Results that pass and fail the claims about interchange."""

import pandas as pd
from gardenpath.chapters.causal.claims import interchange_claims, pair_claims
from invented import CANNOT, NO, UNSURE, YES, about, table


def copying(gap=1.0, noise=0.002, sets=(0,), **changes):
    shares = {"syntactic": 0.9, "random": 0}
    copied = table(["features"], "moved", shares | changes, noise).assign(condition="NPZ")
    copied["gap"] = about(gap, copied)
    copied = pd.concat(
        copied.assign(repeat=n, moved=copied["moved"] + offset) for n, offset in enumerate(sets)
    )
    return interchange_claims(copied)


def copying_pairs(gap=1.0, noise=0.002, **changes):
    shares = {"circuit": 0.9, "at_shared_words": 0.7, "random": 0.1} | changes
    copied = table(["features"], "moved", shares, noise)
    return pair_claims(copied.assign(condition="a", gap=about(gap, copied)))


def copying_labelled(share, random=0.1):
    return copying_pairs(labelled=share, **{"random,_as_many_as_labelled": random})


CASES = [
    ("I1", YES, copying),
    ("I1", NO, lambda: copying(syntactic=0.27)),
    ("I1", NO, lambda: copying(random=0.8)),
    ("I1", UNSURE, lambda: copying(sets=(-0.4, 0, 0.4))),
    ("I1", CANNOT, lambda: copying(syntactic=0, noise=0)),
    ("I1", CANNOT, lambda: copying(gap=-1.0)),
    ("P1 P2", YES, copying_pairs),
    ("P1", NO, lambda: copying_pairs(circuit=0.4)),
    ("P1", NO, lambda: copying_pairs(random=0.8)),
    ("P2", NO, lambda: copying_pairs(at_shared_words=0.2)),
    ("P2", CANNOT, lambda: copying_pairs(at_shared_words=0, noise=0)),
    ("P1 P2", CANNOT, lambda: copying_pairs(gap=-1.0)),
    ("P3", YES, lambda: copying_labelled(0.8)),
    ("P3", NO, lambda: copying_labelled(0.3)),
    ("P3", NO, lambda: copying_labelled(0.8, random=0.7)),
]
