"""Results that pass and fail the claims about recovery and about people."""

import numpy as np
import pandas as pd
from gardenpath.chapters.people import claims as people
from gardenpath.chapters.recovery import claims as recovery
from invented import CANNOT, NO, YES, table


def npz(keys, column, **means):
    spaced = {name.replace("__", " "): value for name, value in means.items()}
    return table(keys, column, spaced).assign(condition="NPZ")


def readiness(intransitive=0.5):
    scores = npz(["version"], "m", garden_path=0, control=1, intransitive_verb=intransitive)
    return recovery.readiness_claims(scores)


def sequel(garden_path=0.5, stated=1):
    scores = npz(["version"], "m", garden_path=garden_path, control=0, misreading_stated=stated)
    return recovery.follow_up_claims(scores)


def fading(at_noun=0.3, later=0.0, firing_later=1.0):
    means = {}
    for role, lean, firing in (("noun", at_noun, 1), ("next_word", later, firing_later)):
        for reading, sign in (("GP", 1), ("non-GP", -1)):
            means[f"{role} control {reading}"] = 0.4 * firing
            means[f"{role} garden_path {reading}"] = (0.4 + sign * lean) * firing
    return recovery.feature_claims(npz(["role", "version", "reading"], "share", **means))


def catching_up(garden_path=0.85, control=0.9):
    parses = npz(["version"], "subject", garden_path=garden_path, control=control)
    return recovery.probe_claims(parses.assign(role="word after"))


def depending(at_noun=0.6, later=0.4, random=0.0):
    means = {"noun syntactic": at_noun, "later_words syntactic": later}
    means |= {"noun random": 0, "later_words random": random}
    return recovery.copy_claims(npz(["where", "features"], "closed", **means).assign(apart=1.0))


def looking_back(garden_path=1.0, control=0.2, other=0.1):
    means = {"garden_path other_word": other, "control other_word": 0.1}
    for word in ("verb", "noun"):
        means |= {f"garden_path {word}": garden_path, f"control {word}": control}
    return recovery.block_claims(npz(["version", "blocked"], "cost", **means))


def digging(long=6, earlier=4):
    effects = {"neither": 4, "ambiguous_phrase": long, "earlier_phrase": earlier}
    means = {f"garden_path {name}": 10 + effect for name, effect in effects.items()}
    means |= {f"control {name}": 10 for name in effects}
    return recovery.length_claims(npz(["version", "lengthened"], "surprisal", **means))


def readers(within=1, between=1):
    """Three structures. The predictors follow people `within` them and `between` them, or oppose."""
    generator, tables = np.random.default_rng(0), []
    for number, condition in enumerate(("NPS", "NPZ", "MVRR")):
        x, y, noise = generator.normal(size=(3, 100))
        outcome, offset = within * (x + y + noise) + 20 * number, between * 20 * number
        columns = {"surprisal": x + offset, "delta_p": x + offset, "balance": y + offset}
        columns |= {"surprisal_3_words": x + offset, "slowdown": outcome, "took_gp": outcome}
        keys = {
            "condition": condition,
            "item": range(100),
            "cluster": np.arange(100) + 100 * number,
        }
        tables.append(pd.DataFrame(keys | columns))
    items = pd.concat(tables, ignore_index=True)
    return people.pooled_claims(people.pooled_correlations(items)) + people.order_claims(items)


CASES = [
    ("RC1", YES, readiness),
    ("RC1", NO, lambda: readiness(intransitive=-0.1)),  # the comma alone would explain it
    ("RC2", YES, sequel),
    ("RC2", NO, lambda: sequel(garden_path=-0.1)),
    ("RC2", CANNOT, lambda: sequel(stated=-0.1)),
    ("RC3", YES, fading),
    ("RC3", NO, lambda: fading(later=0.3)),
    ("RC3", NO, lambda: fading(later=0.3, firing_later=0.1)),  # quieter, but leaning as far
    ("RC3", CANNOT, lambda: fading(at_noun=-0.1)),
    ("RC4", YES, catching_up),
    ("RC4", NO, lambda: catching_up(garden_path=0.6)),
    ("RC4", CANNOT, lambda: catching_up(garden_path=0.1, control=0.1)),
    ("RC5", YES, depending),
    ("RC5", NO, lambda: depending(later=0.02)),
    ("RC5", NO, lambda: depending(random=0.4)),
    ("RC5", CANNOT, lambda: depending(at_noun=0.02, later=0.02)),
    ("RC6", YES, looking_back),
    ("RC6", NO, lambda: looking_back(control=1.0)),
    ("RC6", NO, lambda: looking_back(other=0.9)),
    ("RC7", YES, digging),
    ("RC7", NO, lambda: digging(long=2)),
    ("RC7", NO, lambda: digging(earlier=7)),  # length alone would explain it
    ("H1 H2 H3 H4 H5 H6 H7", YES, readers),
    ("H1 H2 H3 H4 H6 H7", NO, lambda: readers(within=-1)),
    ("H1 H2 H3 H4 H6 H7", YES, lambda: readers(between=-1)),
    ("H5", NO, lambda: readers(between=-1)),
]
