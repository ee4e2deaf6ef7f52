"""Whether our scores bear out a published one: a test of non-inferiority. docs/reproducing.md states it in words."""

import bisect
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from baselines_repro.reproduction.estimates import Sample, margin_of_difference
from baselines_repro.reproduction.suite import Published

ABOVE, MATCHES, INCONCLUSIVE, BELOW, TOO_FEW = "above", "matches", "inconclusive", "below", "too few seeds"
LEAST_SEEDS, MOST_SEEDS = 3, 1000
_SHORTFALL = 0.1  # A share of the published gain over random play.
_CONFIDENCE = 0.95  # One-sided.
RULE = (
    "A row matches only if a one-sided t-test at 95% rules out a shortfall of more than 10% of the published gain over "
    "random play. It is below if the test shows such a shortfall, above if it shows an excess, and otherwise "
    "inconclusive. Where the source gives no spread between runs, its mean is taken as exact. The number of seeds is "
    "fixed before the runs, and a seed that failed counts as random play."
)


class Verdict(NamedTuple):
    word: str
    matching_range: tuple[float, float] | None = None  # The means that would match, at this spread.
    seeds_needed: int | None = None  # To settle an inconclusive row, if its mean and spread stayed as they are.


def judge(scores: Sequence[float], published: Published, random: float, failures: int = 0) -> Verdict:
    """A seed that failed counts as random play."""
    counted = [*scores, *[random] * failures]
    if len(counted) < LEAST_SEEDS or not scores:
        return Verdict(TOO_FEW)
    mean, deviation = statistics.fmean(counted), statistics.stdev(counted)
    theirs = None if published.run_std is None else Sample(published.run_std, published.seeds)
    least = published.mean - _SHORTFALL * (published.mean - random)

    def margin(seeds: int) -> float:
        return margin_of_difference(Sample(deviation, seeds), theirs, _CONFIDENCE)

    now = margin(len(counted))
    matching = (least + now, published.mean + now)
    if mean - now > least:
        return Verdict(ABOVE if mean - now > published.mean + math.ulp(published.mean) else MATCHES, matching)
    if mean + now < least:
        return Verdict(BELOW, matching)
    more = range(len(counted) + 1, MOST_SEEDS + 1)
    enough = bisect.bisect(more, False, key=lambda seeds: margin(seeds) < abs(mean - least))
    return Verdict(INCONCLUSIVE, matching, more[enough] if enough < len(more) else None)
