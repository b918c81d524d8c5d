"""From an interval and a bound to a verdict."""

import math
from collections.abc import Iterable

from gardenpath.stats.intervals import Estimate

SUPPORTED, NOT_SUPPORTED = "supported", "not supported"
INCONCLUSIVE, UNTESTABLE = "inconclusive", "untestable"


def between(estimate: Estimate, low: float = -math.inf, high: float = math.inf) -> str:
    """Supported if the whole interval lies strictly inside the bounds; refuted if none does."""
    if any(math.isnan(number) for number in estimate):
        return UNTESTABLE
    if low < estimate.low and estimate.high < high:
        return SUPPORTED
    return NOT_SUPPORTED if estimate.high <= low or estimate.low >= high else INCONCLUSIVE


def holds(condition: bool) -> str:
    return SUPPORTED if condition else NOT_SUPPORTED


def combine(verdicts: Iterable[str]) -> str:
    """A claim is supported only if all its parts are, and one refuted part refutes it."""
    found = set(verdicts) or {UNTESTABLE}
    return next(v for v in (NOT_SUPPORTED, UNTESTABLE, INCONCLUSIVE, SUPPORTED) if v in found)
