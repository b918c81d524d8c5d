"""PA1 to PA3, and the sentences that sum up the chapter."""

import pandas as pd

from gardenpath.claims import carriers
from gardenpath.claims.carriers import JUDGED_SIZE, MOST, RANDOM, percent, set_rows, share
from gardenpath.claims.parts import Part, bounded, missing
from gardenpath.claims.wording import listed, literal, named
from gardenpath.data.contrasts import title
from gardenpath.runs.run import Run, Tables
from gardenpath.sites import layer_of

MEANS, DAS = "difference of means", "DAS"
_PLACES = {
    "before": "the words before the change",
    "changed": "the changed word",
    "between": "the words between the changes",
    "after": "the words after the change",
    "last": "the last word",
    "verb": "the verb",
    "determiner": "the determiner",
    "noun": "the noun",
}


def place(run: Run, patches: pd.DataFrame, role: str) -> str:
    """A region that the user has named means nothing to us, even if it is called `after`."""
    is_ours = run.design == ["prefixes"] or patches["role"].eq("changed").any()
    return _PLACES[role] if is_ours and role in _PLACES else f"region `{literal(role)}`"


def carrier_claims(sets: pd.DataFrame, directions: pd.DataFrame) -> list[Part]:
    parts = []
    for condition, own in sets.groupby("condition", sort=False):
        name = title(str(condition))
        parts += carriers.set_claim("PA1", name, own, "head")
        parts += carriers.set_claim("PA2", name, own, "neuron")
        das = directions[(directions["condition"] == condition) & (directions["method"] == DAS)]
        if das.empty:
            parts.append(missing("PA3", name, "No layer before the last has a direction to learn."))
        else:
            judged = bounded("PA3", f"{name}: the share of DAS > {MOST}", share(das), low=MOST)
            parts += carriers.given_a_gap([judged], das)
    return parts


def judge(run: Run, tables: Tables) -> list[Part]:
    return carrier_claims(tables["sets"], tables["directions"])


def _arrival(run: Run, patches: pd.DataFrame, role: str) -> str:
    stream = carriers.of_kind(patches[patches["role"] == role], "embed", "resid")
    what = "the reading" if run.design == ["prefixes"] else "the contrast"
    site, model = carriers.arrival(stream), literal(run.facts["model"])
    where = place(run, patches, role)
    if site is None:
        return f"In {model}, no single layer at {where} carries half of {what}."
    if site == "embed":
        return f"In {model}, {what} is at {where} from the start, in its embedding."
    return (
        f"In {model}, {what} arrives at {where} in layer {layer_of(site)} (of 0 to "
        f"{run.facts['n_layers'] - 1}): copying the residual stream there carries "
        f"{percent(share(stream[stream['site'] == site]))} of the gap between the two versions."
    )


def _strongest_head(run: Run, patches: pd.DataFrame, attention: pd.DataFrame, role: str) -> str:
    for head in carriers.strongest_heads(patches, role, 1):
        carried = share(patches[(patches["site"] == head) & (patches["role"] == role)])
        read = attention[(attention["site"] == head) & (attention["role"] != "start")]
        weights = read.groupby("role")["attention"].mean()
        return (
            f"The strongest head there, {carriers.head_name(head)}, carries {percent(carried)} "
            f"alone, and pays {weights.max():.0%} of its attention to {place(run, patches, str(weights.idxmax()))}."
        )
    return ""


def _held_out(sets: pd.DataFrame, directions: pd.DataFrame) -> str:
    clauses = [
        f"{size} {kind}s carry {percent(share(chosen))} "
        f"(random ones {share(set_rows(sets, kind, RANDOM)).value:z.0%})".replace("-", "−")
        for kind, size in JUDGED_SIZE.items()
        if len(chosen := set_rows(sets, kind))
    ]
    if len(das := directions[directions["method"] == DAS]):
        layers = " or ".join(map(str, sorted(set(das["site"].map(layer_of)))))
        clauses.append(f"one learned direction in layer {layers} carries {percent(share(das))}")
    return f"On items that did not choose them, {listed(clauses)}." if clauses else ""


def findings(run: Run, tables: Tables, parts: list[Part]) -> list[str]:
    lines, roles = [], run.facts["last_roles"]
    for condition, role in roles.items():
        patches, attention, sets, directions = (
            tables[name][tables[name]["condition"] == condition]
            for name in ("patches", "attention", "sets", "directions")
        )
        if carriers.lacks_gap(sets):
            own = [
                f"{literal(run.facts['model'])} does not reliably tell the two versions apart: the "
                f"gap is {carriers.mean_gap(sets)} nats, so shares of it mean little."
            ]
        else:
            own = [_arrival(run, patches, role), _strongest_head(run, patches, attention, role)]
            own = [" ".join(own).strip(), _held_out(sets, directions)]
        opening = f"{named(condition)}: " if len(roles) > 1 else ""
        lines += [opening + line for line in own if line]
    return lines
