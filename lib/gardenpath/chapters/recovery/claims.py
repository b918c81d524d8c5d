"""RC1 and RC8 to RC10: what happens after the garden path."""

import pandas as pd

from gardenpath.chapters.recovery.method import (
    ALL,
    NOTHING,
    OPPOSING,
    OTHER_WORDS,
    OTHERS,
    RANDOM,
    READING,
    REST,
    RESTORING,
    WHOLE,
)
from gardenpath.chapters.recovery.texts import CONTROL, GARDEN_PATH, INTRANSITIVE
from gardenpath.claims.carriers import head_name
from gardenpath.claims.parts import Part, bounded, missing, on_structure, untestable
from gardenpath.claims.wording import in_words, listed, literal, named
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.stats.intervals import gap, mean, ratio, side_by_side

SOME_BITS = 0.1
UNDONE = 0.5  # the share of the misreading's effect that a repair must cancel

CANNOT_SHOW = (
    "What this cannot show: recovery through the article or the control's cue, which are not copied, "
    "or through a reading that lies off this one direction. These are predictions on model-written "
    "sentences, and not what the model believes."
)


def readiness_claims(readiness: pd.DataFrame) -> list[Part]:
    """Only NP/Z leaves a clause open that a comma would close."""
    rows = readiness[readiness["condition"] == "NPZ"]
    if rows.empty:
        return [missing("RC1", "NP/Z", "These stimuli have no NP/Z items.")]
    wide = side_by_side(rows, "version", "m")
    text = "NP/Z: readiness after the {}, minus that after the garden path > 0"
    parts = [
        bounded("RC1", text.format(other), gap(wide, other, GARDEN_PATH), low=0)
        for other in (CONTROL, INTRANSITIVE)
    ]
    return on_structure(parts, "NP/Z")


def changes(rereading: pd.DataFrame) -> pd.DataFrame:
    """The rows in which something was shown, with their `change` in surprisal from that version's own."""
    is_own, keys = rereading["shown"] == NOTHING, ["condition", "item", "version"]
    own = rereading[is_own][[*keys, "surprisal"]].rename(columns={"surprisal": "own"})
    return rereading[~is_own].merge(own).eval("change = surprisal - own")


def _case(shown: str, through: str = ALL, version: str = GARDEN_PATH) -> str:
    return f"{version}, {shown}, {through}"


def _by_case(rereading: pd.DataFrame) -> pd.DataFrame:
    rows = changes(rereading)
    names = [_case(*own) for own in rows[["shown", "through", "version"]].to_numpy()]
    return side_by_side(rows.assign(case=names), "case", "change")


def rereading_claims(rereading: pd.DataFrame, shifts: pd.DataFrame) -> list[Part]:
    parts = []
    for condition, wide in _by_case(rereading).groupby("condition", sort=False):
        name, opposing = title(str(condition)), _case(READING, OPPOSING)
        wide = wide.assign(passed_on=-wide[_case(READING, OTHERS)])
        saved = gap(wide, _case(RANDOM), _case(READING))
        taken = gap(wide, _case(OTHER_WORDS), _case(OTHER_WORDS, version=CONTROL))
        tests = [
            (
                "RC8",
                "bits saved by the control's reading, beyond a random direction",
                saved,
                SOME_BITS,
            ),
            (
                "RC9",
                "bits lost when the opposing heads get the control's reading",
                mean(wide, opposing),
                SOME_BITS,
            ),
            (
                "RC9",
                "that, over the bits saved when all other heads do",
                ratio(wide, opposing, "passed_on"),
                UNDONE,
            ),
            (
                "RC10",
                "bits lost to another verb and noun, minus the same in the control",
                taken,
                SOME_BITS,
            ),
        ]
        *on_reading, on_words = (
            bounded(claim, f"{name}: {text} > {least}", estimate, low=least)
            for claim, text, estimate, least in tests
        )
        if mean(shifts[shifts["condition"] == condition], "shift").low <= 0:
            why = f"{literal(name)}: the control's noun is not reliably nearer the non-GP reading."
            on_reading = untestable(on_reading, why)
        parts += on_structure([*on_reading, on_words], name)
    return sorted(parts, key=lambda part: ("RC8", "RC9", "RC10").index(part.claim))


def judge(run: Run, tables: Tables) -> list[Part]:
    return rereading_claims(tables["rereading"], tables["shifts"]) + readiness_claims(
        tables["readiness"]
    )


def _pattern(run: Run, condition: str, parts: list[Part]) -> str:
    own = [part for part in parts if part.structure == title(condition)]
    answers = (
        in_words(
            own,
            claim,
            f"shows {what}",
            f"shows no {what}",
            f"may or may not show {what}",
            f"cannot be tested for {what}",
        )
        for claim, what in (("RC9", "repair"), ("RC10", "reanalysis"))
    )
    lingers = in_words(
        own,
        "RC8",
        " The first reading goes on misleading later words.",
        " The first reading makes little difference to later words.",
        " It is unclear whether the first reading misleads later words.",
        " ",
    )
    return f"{named(condition)}: {literal(run.facts['model'])} {', and '.join(answers)}.{lingers}".strip()


def strongest_heads(heads: pd.DataFrame, count: int) -> pd.DataFrame:
    """By condition, those that restore most, with their mean `change` for each thing `shown`."""
    wide = heads.pivot_table("change", ["condition", "site"], "shown", sort=False).reset_index()
    return pd.concat(
        own.nsmallest(count, WHOLE) for _, own in wide.groupby("condition", sort=False)
    )


def _heads(condition: str, rereading: pd.DataFrame, heads: pd.DataFrame) -> str:
    own = side_by_side(rereading[rereading["shown"] == NOTHING], "version", "surprisal")
    wide = _by_case(rereading)
    saved = {name: -wide[_case(name, RESTORING)].mean() for name in (WHOLE, READING, REST)}
    top = listed(map(head_name, strongest_heads(heads, 3)["site"]))
    return (
        f"{named(condition)}: the words after the turning word cost {gap(own, GARDEN_PATH, CONTROL):.1f} "
        f"bits more than in the control. The heads that restore most, led by {top}, save "
        f"{saved[WHOLE]:z.2f} bits when shown the control's noun: {saved[READING]:z.2f} from its reading "
        f"alone, and {saved[REST]:z.2f} from the rest."
    ).replace(" -", " −")


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    conditions, rereading, heads = run.facts["conditions"], tables["rereading"], tables["heads"]
    readiness = in_words(
        parts,
        "RC1",
        "The misreading lingers to the end: the model is less ready to end an NP/Z garden path than "
        "either of its controls.",
        "The model is no less ready to end an NP/Z garden path than one of its controls.",
        "It is unclear whether the model is less ready to end an NP/Z garden path than both controls.",
        "Readiness to end the sentence could not be tested.",
    )
    return [
        *(_pattern(run, name, parts) for name in conditions),
        *(_heads(n, *(t[t["condition"] == n] for t in (rereading, heads))) for n in conditions),
        readiness,
        CANNOT_SHOW,
    ]
