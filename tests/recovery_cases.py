"""Results that pass and fail the claims about recovery and about people."""

import numpy as np
import pandas as pd
from gardenpath.chapters.people import claims as people
from gardenpath.chapters.recovery import claims as recovery
from gardenpath.chapters.recovery import method
from gardenpath.chapters.recovery.texts import CONTROL, GARDEN_PATH
from invented import CANNOT, NO, YES, table


def npz(keys, column, **means):
    spaced = {name.replace("__", " "): value for name, value in means.items()}
    return table(keys, column, spaced).assign(condition="NPZ")


def readiness(intransitive=0.5):
    scores = npz(["version"], "m", garden_path=0, control=1, intransitive_verb=intransitive)
    return recovery.readiness_claims(scores)


def rereading(lingers=1.0, opposed=0.8, retaken=1.0, in_control=0.2, random=0.0, shift=1.0):
    """Each is a change in surprisal, in bits, when later words are shown something else."""
    changes = {
        (GARDEN_PATH, method.NOTHING, method.ALL): 0,
        (CONTROL, method.NOTHING, method.ALL): 0,
        (GARDEN_PATH, method.READING, method.ALL): -lingers,
        (GARDEN_PATH, method.RANDOM, method.ALL): -random,
        (GARDEN_PATH, method.READING, method.OPPOSING): opposed,
        (GARDEN_PATH, method.READING, method.OTHERS): -1,
        (GARDEN_PATH, method.OTHER_WORDS, method.ALL): retaken,
        (CONTROL, method.OTHER_WORDS, method.ALL): in_control,
    }
    rows = table(["case"], "surprisal", {str(n): 9 + x for n, x in enumerate(changes.values())})
    rows[["version", "shown", "through"]] = [list(changes)[int(n)] for n in rows["case"]]
    shifts = table(["condition"], "shift", {"NPZ": shift})
    return recovery.rereading_claims(rows.drop(columns="case").assign(condition="NPZ"), shifts)


def readers(within=1, between=1, forcing=1):
    """Three structures. The predictors follow people `within` them and `between` them, or oppose."""
    generator, tables = np.random.default_rng(0), []
    for number, condition in enumerate(("NPS", "NPZ", "MVRR")):
        x, y, noise = generator.normal(size=(3, 100))
        outcome, offset = within * (x + y + noise) + 20 * number, between * 20 * number
        columns = {"surprisal": x + offset, "balance": y + offset}
        columns |= {"surprisal_3_words": x + offset, "slowdown": outcome}
        columns |= {"forced_3_words": x + offset + forcing + 0.1 * y}
        keys = {
            "condition": condition,
            "item": range(100),
            "cluster": np.arange(100) + 100 * number,
        }
        tables.append(pd.DataFrame(keys | columns))
    items = pd.concat(tables, ignore_index=True)
    forced = people.size_claims(items) + people.order_claims(items, "H9", people.FORCED)
    return people.pooled_claims(items) + people.order_claims(items) + forced


CASES = [
    ("RC1", YES, readiness),
    ("RC1", NO, lambda: readiness(intransitive=-0.1)),  # the comma alone would explain it
    ("RC8 RC9 RC10", YES, rereading),
    ("RC8", NO, lambda: rereading(lingers=0)),
    ("RC8", NO, lambda: rereading(random=1.0)),
    ("RC9", NO, lambda: rereading(opposed=0)),
    ("RC9", NO, lambda: rereading(opposed=0.3)),  # some heads oppose, but undo little
    ("RC10", NO, lambda: rereading(in_control=1.0)),  # any sentence needs its own words
    ("RC8 RC9", CANNOT, lambda: rereading(shift=-1)),
    ("H1 H4 H5 H8 H9", YES, readers),
    ("H1 H4", NO, lambda: readers(within=-1)),
    ("H1 H4", YES, lambda: readers(between=-1)),
    ("H5 H9", NO, lambda: readers(between=-1)),
    ("H8", NO, lambda: readers(forcing=-1)),
]
