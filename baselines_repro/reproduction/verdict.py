"""Whether our scores bear out a published one. docs/reproducing.md states the same rule in words."""

import math
import statistics
from collections.abc import Sequence

from baselines_repro.reproduction.suite import Published

ABOVE, MATCHES, BELOW, TOO_FEW = "above", "matches", "below", "too few seeds"
LEAST_SEEDS = 3
_STANDARD_ERRORS = 2
# Shares of the published gain over random play. The second keeps noisy seeds from excusing a poor mean.
_LEAST_MARGIN, _MOST_SHORTFALL = 0.05, 1 / 3
RULE = (
    "The margin is two standard errors of the difference between the means, from the spread between runs on both "
    "sides, and at least 5% of the published gain over random play. Where the source gives no such spread, ours stands "
    "in. A mean within the margin matches, but one that falls short by more than a third of the gain is below "
    "whatever the spread. A verdict takes three seeds at the full budget, and a seed that failed counts as random "
    "play."
)


def matching_range(scores: Sequence[float], published: Published, random: float) -> tuple[float, float]:
    """The lowest and highest mean that `matches`, given the spread of these scores."""
    ours = statistics.stdev(scores)
    theirs = ours if published.run_std is None else published.run_std
    error = math.sqrt(ours**2 / len(scores) + theirs**2 / published.seeds)
    gain = published.mean - random
    margin = max(_STANDARD_ERRORS * error, _LEAST_MARGIN * gain)
    return published.mean - min(margin, _MOST_SHORTFALL * gain), published.mean + margin


def judge(
    scores: Sequence[float], published: Published, random: float, failures: int = 0
) -> tuple[str, tuple[float, float] | None]:
    """The verdict, and the range that matches. A seed that failed counts as random play."""
    if len(scores) < LEAST_SEEDS:
        return TOO_FEW, None
    counted = [*scores, *[random] * failures]
    mean, (low, high) = statistics.fmean(counted), matching_range(counted, published, random)
    return BELOW if mean < low else ABOVE if mean > high else MATCHES, (low, high)
